//! Settling a part that waits. The first settlement wins.

use super::{Refusal, Verdict, reference, refuse};
use crate::admit::{Finding, review};
use crate::gating::Gating;
use crate::model::{Action, Answer, Error, Event, PartClosed, PartState, Reason};
use crate::session::PartRow;
use crate::{Session, wording};

pub(super) fn answer(
    session: &Session,
    answer: &Answer,
    finding: Finding,
    staged: &[Event],
) -> Result<Verdict, Refusal> {
    let part = unsettled(session, answer.part, PartState::is_waiting)?;
    let reviewed = match (finding, staged.iter().rfind(|event| event.seq == part.number)) {
        (_, Some(opening)) => review(opening, answer),
        (Finding::Review(reviewed), None) => *reviewed,
        _ => return Err(Refusal::Unreviewed(part.number)),
    };
    let state = match answer.action {
        Action::Accept if part.gating == Gating::Confirmed => PartState::Approved,
        Action::Accept => PartState::Submitted,
        Action::Decline => PartState::Declined,
        Action::Cancel => PartState::Cancelled,
    };
    Ok(Verdict::moves(part.number, state, reviewed?))
}

pub(super) fn close(session: &Session, closed: &PartClosed) -> Result<Verdict, Refusal> {
    // A runtime may give up an approval that it has not claimed. A UI has no say once a person has decided.
    let closable =
        if closed.state == PartState::Withdrawn { PartState::is_held } else { PartState::is_waiting };
    let part = unsettled(session, closed.part, closable)?;
    Ok(Verdict::moves(part.number, closed.state, wording::closure(closed.state, closed.reason.as_deref())))
}

fn unsettled(session: &Session, number: u64, may_settle: fn(PartState) -> bool) -> Result<&PartRow, Refusal> {
    let part = reference::numbered(session, number)?;
    match part.state.filter(|_| part.gating.needs_a_person()) {
        Some(state) if may_settle(state) => Ok(part),
        Some(state) => already_settled(number, state),
        None => {
            Err(Error::field(Reason::InvalidEvent, "part", format!("part {number} asks nothing of a person"))
                .into())
        }
    }
}

pub(super) fn already_settled<T>(part: u64, state: PartState) -> Result<T, Refusal> {
    refuse(Reason::AlreadySettled, part, format!("part {part} is already {state}"))
}
