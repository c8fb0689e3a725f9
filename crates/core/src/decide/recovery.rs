//! What the ledger closes when it cannot know what happened: after a restore, and in a session that lost events.

use serde::{Deserialize, Serialize};

use super::Closure;
use crate::model::{Data, Event, PartState, Time, Unrecognized};
use crate::session::PartRow;
use crate::{LEDGER_ACTOR, Session};

pub(super) const RESTORED: &str = "the ledger was restored to a time before the call was claimed";
pub(super) const DAMAGED: &str = "stored events of this session were lost to damage";

const LOST: &str = "lost";

/// Where a session stood when the ledger went back to an earlier state. It may have gone on from there before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Restored {
    /// Its last event that was kept.
    pub last_seq: u64,
    /// When the ledger went back.
    pub time: Time,
    /// It had a call that waited for a claim.
    pub had_approvals: bool,
}

impl Restored {
    /// A session that was at this seq at this time.
    pub const fn new(last_seq: u64, time: Time, had_approvals: bool) -> Self {
        Self { last_seq, time, had_approvals }
    }
}

impl Event {
    /// Stands in for an event that cannot be read. Readers pass over it as they would an event of a later release.
    pub fn lost(session: &str, seq: u64, turn: u64, time: Time) -> Self {
        Self {
            session: session.to_owned(),
            seq,
            turn,
            time,
            actor: LEDGER_ACTOR.to_owned(),
            id: format!("{LOST}-{seq}"),
            ..Self::new(Data::Unrecognized(Unrecognized { type_name: LOST.to_owned() }))
        }
    }

    /// Whether it [stands in](Event::lost) for another.
    pub fn is_lost(&self) -> bool {
        matches!(&self.data, Data::Unrecognized(data) if data.type_name == LOST)
    }
}

/// Whether the call may have been claimed in the history that a restore lost.
pub(super) fn may_have_run(session: &Session, part: &PartRow) -> bool {
    let approval = session.gates.get(part.number).filter(|_| part.state == Some(PartState::Approved));
    approval.zip(session.restored).is_some_and(|(gate, restored)| gate.approved_in <= restored.last_seq)
}

/// Any lost event may have been an approval or a claim, or the end of a turn.
pub(super) fn all_in_doubt(session: &Session) -> Vec<Closure> {
    let close = |part: &PartRow| {
        let state = if session.gates.get(part.number).is_some() || !part.is(PartState::is_waiting) {
            PartState::Unknown
        } else {
            PartState::Withdrawn
        };
        Closure { part: part.number, state, reason: Some(DAMAGED) }
    };
    session.all_parts().filter(|part| part.is(PartState::is_open)).map(close).collect()
}
