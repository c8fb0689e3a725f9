//! Settling a part that waits, and taking an approval back. The first settlement wins.

use super::{Closure, Refusal, Verdict, reference, refuse};
use crate::admit::{Finding, review};
use crate::gating::Gating;
use crate::model::{Action, Answer, ApprovalRevoked, Error, Event, PartClosed, PartState, Reason};
use crate::session::PartRow;
use crate::{Session, wording};

pub(super) fn answer(
    session: &Session,
    answer: &Answer,
    finding: Finding,
    staged: &[Event],
) -> Result<Verdict, Refusal> {
    let part = unsettled(session, answer.part, PartState::is_waiting)?;
    if let (Action::Accept, Some(seen_seq)) = (answer.action, answer.seen_seq) {
        check_seen(session, part.number, seen_seq)?;
    }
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

fn check_seen(session: &Session, part: u64, seen_seq: u64) -> Result<(), Refusal> {
    session
        .check_seq("seen_seq", seen_seq)
        .map_err(|error| Error { reason: Reason::InvalidEvent, ..error })?;
    let change = match (session.rendered_at(part), session.head.retitled_at) {
        _ if part > seen_seq => format!("part {part} was opened"),
        (rendered, _) if rendered > seen_seq => format!("event {rendered} changed the render of part {part}"),
        (_, retitled) if retitled > seen_seq => {
            format!("event {retitled} changed the session's title or labels")
        }
        _ => return Ok(()),
    };
    refuse(
        Reason::StaleAnswer,
        part,
        format!("{change} after event {seen_seq}, which the person saw; show it again"),
    )
}

pub(super) fn revoke(session: &Session, revoked: &ApprovalRevoked) -> Result<Verdict, Refusal> {
    let named = reference::numbered(session, revoked.part)?.number;
    let part = session.gates.get(named).and_then(|gate| gate.reused_from).unwrap_or(named);
    let Some(gate) = session.gates.get(part).filter(|gate| gate.approved_args.is_some()) else {
        return refuse(Reason::NotApproved, part, format!("part {part} has no approval to take back"));
    };
    let reason = Some("a person took the approval back");
    let withdraw = |part: &PartRow| Closure { part: part.number, state: PartState::Withdrawn, reason };
    let after: Vec<_> = session.resting_on(part).map(withdraw).collect();
    let offered = session.offered_approval(gate);
    if after.is_empty() && offered != Some(part) {
        let later = offered
            .map(|later| format!(", but that of part {later} covers identical ones"))
            .unwrap_or_default();
        let message = format!("the approval of part {part} covers no call that is yet to run{later}");
        return refuse(Reason::AlreadySettled, part, message);
    }
    Ok(Verdict { part: Some(part), after, ..Verdict::default() })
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
