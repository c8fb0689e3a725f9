//! What a part is, and where it stands.

use crate::named::named_enum;

named_enum! {
    /// Where a call or question stands. The list is closed: a finer distinction is a field of its own.
    PartState {
        Pending = "pending",
        Parked = "parked",
        Approved = "approved",
        Running = "running",
        Submitted = "submitted",
        Declined = "declined",
        Cancelled = "cancelled",
        Succeeded = "succeeded",
        Failed = "failed",
        Skipped = "skipped",
        Expired = "expired",
        Superseded = "superseded",
        Withdrawn = "withdrawn",
        Unavailable = "unavailable",
        Degraded = "degraded",
        NotHandled = "not_handled",
        Unknown = "unknown",
    }
}

impl PartState {
    /// It waits for a person.
    pub const fn is_waiting(self) -> bool {
        matches!(self, Self::Pending | Self::Parked)
    }

    /// It waits for a person or for a claim, and its deadline runs.
    pub const fn is_held(self) -> bool {
        self.is_waiting() || matches!(self, Self::Approved)
    }

    /// It is held or running; the end of its turn would close it.
    pub const fn is_open(self) -> bool {
        self.is_held() || matches!(self, Self::Running)
    }
}

named_enum! {
    /// What a part is.
    #[derive(Default)]
    PartKind {
        #[default]
        Text = "text",
        Tool = "tool",
        Form = "form",
        Questions = "questions",
        Prompt = "prompt",
        Url = "url",
    }
}

named_enum! {
    /// What became of a tool call, for the code that made it.
    Outcome {
        Succeeded = "succeeded",
        ResultLost = "result_lost",
        Failed = "failed",
        Declined = "declined",
        NotRun = "not_run",
        Unknown = "unknown",
        ..
    }
}
