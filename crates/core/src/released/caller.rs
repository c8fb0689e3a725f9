//! A [`Principal`] as it was first released: a name, one of five roles, and a prefix.

use crate::access::{LOCAL_ACTOR, Permission, Principal, Reach, denied};
use crate::model::{self, Data, Result};
use crate::named::named_enum;

named_enum! {
    /// What a token is for. [`model::Role`] has every role.
    Role {
        Agent = "agent",
        Responder = "responder",
        Reader = "reader",
        Telemetry = "telemetry",
        Admin = "admin",
    }
}

/// Something that a role may or may not do. [`Permission`] has them all.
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

    /// As [`Principal::may`].
    pub fn may(&self, operation: Operation) -> Result<()> {
        Principal::from(self).may(match operation {
            Operation::Append(data) => Permission::Append(data),
            Operation::Read => Permission::Read,
            Operation::Observe => Permission::Observe,
            Operation::Checkpoint => Permission::Checkpoint,
            Operation::Administer => Permission::Administer,
        })
    }

    /// Checks that a name is under the caller's prefix. The empty name stands for the whole ledger.
    pub fn may_reach(&self, name: &str) -> Result<()> {
        Principal::from(self).may_reach(name)
    }

    /// As [`Principal::narrow`].
    pub fn narrow(&self, prefix: &str) -> Result<String> {
        Principal::from(self).narrow(prefix)
    }
}

impl From<Role> for model::Role {
    fn from(role: Role) -> Self {
        role.as_str().parse().unwrap_or_default()
    }
}

impl From<&Caller> for Principal {
    fn from(caller: &Caller) -> Self {
        Self {
            reach: Reach::Prefix(caller.session_prefix.clone()),
            ..Self::new(&caller.actor, caller.role.into())
        }
    }
}

/// It fails rather than drop a limit.
impl TryFrom<Principal> for Caller {
    type Error = model::Error;

    fn try_from(Principal { actor, role, reach, .. }: Principal) -> Result<Self> {
        match (role.as_str().parse(), reach) {
            (Ok(role), Reach::Prefix(session_prefix)) => Ok(Self { actor, role, session_prefix }),
            _ => Err(denied("this program knows only the roles and the reach of the first release")),
        }
    }
}
