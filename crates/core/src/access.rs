//! Who may do what. Every transport's requests pass this one check.

use crate::model::{Data, Error, PartState, Reason, Result};
use crate::named::named_enum;

/// The actor of the ledger's own events. No token may have this name.
pub const LEDGER_ACTOR: &str = "ledger";

/// The actor of every request to a ledger with no token. No token may have this name.
pub const LOCAL_ACTOR: &str = "local";

named_enum! {
    /// What a token is for.
    Role {
        Agent = "agent",
        Responder = "responder",
        Reader = "reader",
        Telemetry = "telemetry",
        Admin = "admin",
    }
}

/// Something that a role may or may not do.
#[derive(Debug, Clone, Copy)]
pub enum Operation<'a> {
    /// Append this event.
    Append(&'a Data),
    /// See sessions and their values, in the feed or elsewhere.
    Read,
    /// See what holds no values: the plain feed, and metrics.
    Observe,
    /// Commit or delete a checkpoint.
    Checkpoint,
    /// Erase, back up, import, or change the policy.
    Administer,
}

/// Who is asking, as the credential says.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Caller {
    /// Recorded on every event that the caller appends.
    pub actor: String,
    /// What the caller may do.
    pub role: Role,
    /// The caller reaches only sessions whose name starts with this.
    pub session_prefix: String,
}

impl Caller {
    /// A caller with a role over all sessions.
    pub fn new(actor: impl Into<String>, role: Role) -> Self {
        Self { actor: actor.into(), role, session_prefix: String::new() }
    }

    /// Whoever reaches a ledger that has no token.
    pub fn local() -> Self {
        Self::new(LOCAL_ACTOR, Role::Admin)
    }

    /// Checks the role.
    pub fn may(&self, operation: Operation) -> Result<()> {
        let allowed = match (self.role, operation) {
            (Role::Admin, _) | (_, Operation::Observe) => true,
            (role, Operation::Append(data)) => senders(data).contains(&role),
            (Role::Agent | Role::Responder | Role::Reader, Operation::Read) => true,
            (Role::Telemetry, Operation::Checkpoint) => true,
            _ => false,
        };
        if allowed {
            return Ok(());
        }
        let deed = match operation {
            Operation::Append(Data::PartClosed(closed)) => format!("close a part as {}", closed.state),
            Operation::Append(data) => format!("append `{}` events", data.event_type()),
            Operation::Read | Operation::Observe => "read sessions or their values".to_owned(),
            Operation::Checkpoint => "change checkpoints".to_owned(),
            Operation::Administer => "administer the ledger".to_owned(),
        };
        Err(Error::new(
            Reason::PermissionDenied,
            format!("a token with the {} role may not {deed}", self.role),
        ))
    }

    /// Checks that a name is under the caller's prefix. The empty name stands for the whole ledger.
    pub fn may_reach(&self, name: &str) -> Result<()> {
        if name.starts_with(&self.session_prefix) {
            return Ok(());
        }
        let message = format!("this token reaches only names that start with {:?}", self.session_prefix);
        Err(Error::new(Reason::PermissionDenied, message))
    }

    /// The part of a listing's prefix that the caller may see.
    pub fn narrow(&self, prefix: &str) -> Result<String> {
        if self.session_prefix.starts_with(prefix) {
            return Ok(self.session_prefix.clone());
        }
        self.may_reach(prefix).map(|()| prefix.to_owned())
    }
}

/// Who may append an event, beside an admin.
fn senders(data: &Data) -> &'static [Role] {
    match data {
        Data::Answer(_) | Data::ApprovalRevoked(_) => &[Role::Responder],
        Data::PartClosed(closed) if matches!(closed.state, PartState::Degraded | PartState::NotHandled) => {
            &[Role::Responder]
        }
        Data::Feedback(_) => &[Role::Agent, Role::Responder],
        Data::SessionConfigured(_)
        | Data::TurnStarted(_)
        | Data::TurnEnded(_)
        | Data::Text(_)
        | Data::RenderHint(_)
        | Data::ToolStarted(_)
        | Data::ToolClaimed(_)
        | Data::ToolEnded(_)
        | Data::Elicitation(_)
        | Data::PartClosed(_)
        | Data::ToolRequested(_)
        | Data::SessionClosed(_) => &[Role::Agent],
        Data::Unrecognized(_) => &[],
    }
}
