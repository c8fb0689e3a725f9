//! Sessions that belong to the token that created them.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Principal, Reach, denied};
use crate::model::{Result, Role};

/// The names that have ever had a token with `own_sessions`. It may be revoked: its sessions stay its own.
pub type Owners = Arc<BTreeSet<String>>;

/// Whose a session is: its creator's if that is among the [`Owners`], and otherwise its parent's.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Owner {
    /// It has no event yet.
    Unclaimed,
    /// Neither it nor any session above it has an owner.
    Nobody,
    /// It is this name's.
    Token(String),
}

/// Keeps an agent's batch out of sessions that are not its own.
#[derive(Debug, Clone)]
pub(crate) struct Fence {
    pub owners: Owners,
    /// The sender reaches only its own sessions.
    is_confined: bool,
    /// The owners of other sessions, as far as they have been asked for.
    pub known: Vec<(String, Owner)>,
}

impl Principal {
    /// Whether it reads only the sessions that it owns.
    pub const fn is_confined(&self) -> bool {
        matches!(self.reach, Reach::Own(_))
    }

    /// Checks that it may read a session with this owner.
    pub fn may_read(&self, owner: &Owner) -> Result<()> {
        if self.is_confined() { check(&self.actor, true, owner) } else { Ok(()) }
    }
}

impl Fence {
    pub fn new(sender: &Principal, owners: Owners) -> Option<Self> {
        let is_confined = sender.is_confined();
        (is_confined || sender.role == Role::Agent && !owners.is_empty()).then(|| Self {
            owners,
            is_confined,
            known: Vec::new(),
        })
    }

    pub fn owner_of(&self, session: &str) -> Option<&Owner> {
        self.known.iter().find(|(name, _)| name == session).map(|(_, owner)| owner)
    }

    /// Checks that the sender may name a session with this owner as a parent. One that does not exist may yet become
    /// another's, who could then end its subagents.
    pub fn check_parent(&self, actor: &str, owner: &Owner) -> Result<()> {
        match owner {
            Owner::Unclaimed => {
                Err(denied("where agents own their sessions, a parent must exist before its subagents"))
            }
            owner => self.check(actor, owner),
        }
    }

    /// Checks that the sender may write to a session with this owner.
    pub fn check(&self, actor: &str, owner: &Owner) -> Result<()> {
        check(actor, self.is_confined, owner)
    }
}

fn check(actor: &str, is_confined: bool, owner: &Owner) -> Result<()> {
    match owner {
        Owner::Unclaimed => Ok(()),
        Owner::Token(name) if name == actor => Ok(()),
        _ if is_confined => {
            Err(denied("this token reaches only the sessions that it has created, and their subagents"))
        }
        Owner::Token(_) => Err(denied("the session belongs to another agent's token")),
        Owner::Nobody => Ok(()),
    }
}
