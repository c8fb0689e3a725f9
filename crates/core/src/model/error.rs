//! The one error that every operation returns, on every transport.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{EventType, Part};
use crate::named::named_enum;

/// The result of an operation on the ledger.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A field's name, and what is wrong with it.
pub type FieldErrors = BTreeMap<String, String>;

named_enum! {
    /// Why a request failed. `proto/interlog/v1/errors.proto` says what to do about each.
    #[non_exhaustive]
    Reason {
        InvalidEvent = "INVALID_EVENT",
        InvalidRequest = "INVALID_REQUEST",
        InvalidAnswer = "INVALID_ANSWER",
        InvalidCursor = "INVALID_CURSOR",
        TooLarge = "TOO_LARGE",
        IdConflict = "ID_CONFLICT",
        SeqConflict = "SEQ_CONFLICT",
        StaleTurn = "STALE_TURN",
        AmbiguousCall = "AMBIGUOUS_CALL",
        AlreadySettled = "ALREADY_SETTLED",
        AwaitingHuman = "AWAITING_HUMAN",
        AlreadyClaimed = "ALREADY_CLAIMED",
        NotApproved = "NOT_APPROVED",
        ArgsMismatch = "ARGS_MISMATCH",
        ToolNotInMode = "TOOL_NOT_IN_MODE",
        MetaShadow = "META_SHADOW",
        SessionClosed = "SESSION_CLOSED",
        SessionNotFound = "SESSION_NOT_FOUND",
        SessionErased = "SESSION_ERASED",
        PartNotFound = "PART_NOT_FOUND",
        NotFound = "NOT_FOUND",
        Unauthenticated = "UNAUTHENTICATED",
        PermissionDenied = "PERMISSION_DENIED",
        ResourceExhausted = "RESOURCE_EXHAUSTED",
        Unavailable = "UNAVAILABLE",
        OutcomeUnknown = "OUTCOME_UNKNOWN",
        DataLoss = "DATA_LOSS",
        Internal = "INTERNAL",
        StaleAnswer = "STALE_ANSWER",
        AwaitingClaim = "AWAITING_CLAIM",
        ApprovalRequired = "APPROVAL_REQUIRED",
        PolicyDenied = "POLICY_DENIED",
        NotAnApprover = "NOT_AN_APPROVER",
        AlreadyVoted = "ALREADY_VOTED",
    }
}

impl Reason {
    /// Whether the same request, with the same ids, may succeed later.
    pub const fn is_transient(self) -> bool {
        matches!(self, Self::ResourceExhausted | Self::Unavailable | Self::OutcomeUnknown)
    }
}

/// A refusal or a failure. Its message may quote a value, so it is never logged.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message} ({reason})")]
pub struct Error {
    /// For programs.
    pub reason: Reason,
    /// For people.
    pub message: String,
    /// The part concerned, as it stands.
    pub part: Option<Box<Part>>,
    /// The fields at fault.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub fields: FieldErrors,
    /// The index in the batch of the event at fault.
    pub event: Option<u32>,
    #[doc(hidden)]
    #[serde(skip)]
    pub _non_exhaustive: (),
}

impl Error {
    /// An error that concerns no one field.
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        let (message, fields) = (message.into(), FieldErrors::new());
        Self { reason, message, part: None, fields, event: None, _non_exhaustive: () }
    }

    /// An error in one field.
    pub fn field(reason: Reason, field: &str, fault: impl Into<String>) -> Self {
        Self::fields(reason, FieldErrors::from([(field.to_owned(), fault.into())]))
    }

    /// An error in several fields.
    pub fn fields(reason: Reason, fields: FieldErrors) -> Self {
        let faults: Vec<_> = fields.iter().map(|(field, fault)| format!("{field}: {fault}")).collect();
        Self { fields, ..Self::new(reason, faults.join("; ")) }
    }

    /// Fails with `DATA_LOSS` unless there are none of these damaged sessions. Each is one of its `fields`.
    pub fn unless_whole(damaged_sessions: impl IntoIterator<Item = String>) -> Result<()> {
        const NAMED: usize = 10;
        let fields: FieldErrors =
            damaged_sessions.into_iter().map(|name| (name, "is damaged".to_owned())).collect();
        let quote = |name: &String| {
            if name.is_empty() { "some that cannot be named".into() } else { format!("{name:?}") }
        };
        let mut names: Vec<_> = fields.keys().take(NAMED).map(quote).collect();
        names.extend((fields.len() > NAMED).then(|| format!("and {} more", fields.len() - NAMED)));
        let message = format!(
            "this is not complete, since stored events of these sessions are damaged: {}",
            names.join(", ")
        );
        if fields.is_empty() { Ok(()) } else { Err(Self { fields, ..Self::new(Reason::DataLoss, message) }) }
    }

    /// Names the event of a batch that is at fault, and its type if that is known.
    pub fn in_event(mut self, index: usize, kind: Option<EventType>) -> Self {
        let kind = kind.map(|kind| format!(" ({kind})")).unwrap_or_default();
        self.message = format!("events[{index}]{kind}: {}", self.message);
        self.event = index.try_into().ok();
        self
    }
}
