//! Settling a part that waits, and taking an approval back. The first settlement wins; an accept may be
//! only a vote towards one.

use super::{Case, Closure, Refusal, Sender, Verdict, about, reference, refuse};
use crate::access::denied;
use crate::admit::{Finding, Judged, judge_edit, review};
use crate::approval::{Accept, Gate};
use crate::model::{
    Action, Answer, ApprovalRevoked, Error, Event, Judgement, PartClosed, PartState, Person, Reason, Ruling,
};
use crate::policy::Match;
use crate::session::PartRow;
use crate::{Session, wording};

pub(super) fn answer(
    case: Case,
    person: &Person,
    answer: &Answer,
    finding: Finding,
    staged: &[Event],
) -> Result<Verdict, Refusal> {
    if person.guest && matches!(case.envelope.sender, Sender::Live(_)) {
        check_guest(case, person, answer)?;
    }
    let part = unsettled(case.session, answer.part, PartState::is_waiting)?;
    let (number, gate) = (part.number, case.session.gates.get(part.number));
    let rule = check_decider(case, person, number)?;
    if answer.action == Action::Accept {
        check_edit_seen(gate, number, answer.seen_seq)?;
        answer.seen_seq.map_or(Ok(()), |seen_seq| check_seen(case.session, number, seen_seq))?;
    }
    let opening = staged.iter().rfind(|event| event.seq == number);
    let reviewed = match (finding, opening) {
        (_, Some(opening)) => review(opening, answer),
        (Finding::Review(reviewed), None) => *reviewed,
        _ => return Err(Refusal::Unreviewed(number)),
    }?;
    let state = match (answer.action, gate) {
        (Action::Accept, Some(gate)) => {
            // The review knows only the arguments as they were sent.
            let given = case.event.prints.args.map(|args| args.exact);
            let edits =
                gate.edit.map_or(reviewed.edited, |edit| given.is_some_and(|given| given != edit.args.exact));
            return if edits {
                edit(case, person, part, gate, answer, opening)
            } else {
                vote(case, person, gate, answer, rule)
            };
        }
        (Action::Accept, None) => PartState::Submitted,
        (Action::Decline, _) => PartState::Declined,
        (Action::Cancel, _) => PartState::Cancelled,
    };
    Ok(Verdict::moves(number, state, reviewed))
}

/// It comes before all else, and is the same for a part that is hidden and one that is not there.
fn check_guest(case: Case, guest: &Person, answer: &Answer) -> Result<(), Error> {
    let (session, given) = (case.session, case.event.prints.args.map(|args| args.exact));
    let requester = session.settings().requester.as_deref();
    let fault = match session.gates.get(answer.part) {
        _ if !requester.is_some_and(|requester| case.people().are_one(requester, &guest.name)) => {
            "answer unless they are the session's requester"
        }
        _ if !session.part(answer.part).is_some_and(|part| part.is_for_requester) => {
            "answer a part that is not meant for them"
        }
        Some(gate) if given.is_some_and(|given| given != gate.current_args().exact) => "edit a call",
        Some(gate) if gate.allows_always(answer) => "allow a call always",
        _ => return Ok(()),
    };
    Err(denied(format!("a guest may not {fault}")))
}

/// Accepts the arguments as they stand.
fn vote(
    case: Case,
    person: &Person,
    gate: &Gate,
    answer: &Answer,
    rule: Option<Judgement>,
) -> Result<Verdict, Refusal> {
    let (people, rule) = (case.people(), rule.map(|rule| Match::stored(Box::new(rule))));
    let state = gate.weigh(&Accept {
        answer,
        actor: case.envelope.actor,
        person,
        people,
        time: case.time(),
        edits: false,
        rule: rule.as_ref(),
    });
    let policy = rule.map(|rule| rule.judgement).filter(|regrouped| Some(&**regrouped) != gate.rule());
    Ok(Verdict::moves(answer.part, state.map_err(about(answer.part))?, Ruling { policy, ..Ruling::NONE }))
}

/// Accepts other arguments, which are judged afresh. `opening` is there if this batch has opened the call.
fn edit(
    case: Case,
    person: &Person,
    part: &PartRow,
    gate: &Gate,
    answer: &Answer,
    opening: Option<&Event>,
) -> Result<Verdict, Refusal> {
    let Judged { rule, under, .. } = match (case.event.judged.as_deref(), case.envelope.policy, opening) {
        (_, Some(policy), Some(opening)) => {
            judge_edit(policy, opening, case.session.settings(), answer.content.as_ref())?
        }
        (Some(judged), ..) => judged.clone(),
        (None, None, _) => Judged::default(),
        (None, Some(_), None) => {
            return Err(Error::new(Reason::Internal, "an edit was admitted unjudged").into());
        }
    };
    let accept = Accept {
        answer,
        actor: case.envelope.actor,
        person,
        people: case.people(),
        time: case.time(),
        edits: true,
        rule: rule.as_ref(),
    };
    let state = gate.weigh(&accept).map_err(about(part.number))?;
    let policy = rule.map(|rule| rule.judgement);
    let allowed = policy.as_ref().and_then(|rule| rule.expires_in_ms);
    let expires_at =
        allowed.map(|millis| case.context.now.plus_millis(millis)).filter(|&sooner| sooner < part.deadline);
    Ok(Verdict::moves(
        part.number,
        state,
        Ruling { edited: true, policy, judged_under: under, expires_at, ..Ruling::NONE },
    ))
}

/// Fails if the part is held under a rule that leaves it to others. Returns that rule, with the groups as they are now.
fn check_decider(case: Case, person: &Person, part: u64) -> Result<Option<Judgement>, Refusal> {
    let Some(mut rule) = case.session.gates.get(part).and_then(Gate::rule).cloned() else { return Ok(None) };
    match (case.envelope.policy, case.event.judged.as_deref()) {
        (Some(policy), _) => policy.name_people(&mut rule),
        // An import cannot tell who was in the groups. A vote that found them changed has them.
        (None, Some(Judged { rule: stored, under, .. })) => {
            let regrouped = stored.as_ref().filter(|_| under.is_none());
            return Ok(Some(regrouped.map_or(rule, |stored| (*stored.judgement).clone())));
        }
        (None, None) => {}
    }
    Gate::check_decider(&rule, person.voter(), case.time()).map_err(about(part))?;
    Ok(Some(rule))
}

/// Fails if giving this call up would be a way to get round its approvers.
pub(super) fn check_withdrawer(case: Case, part: u64) -> Result<(), Refusal> {
    match case.session.gates.get(part) {
        Some(gate) if gate.rule().is_some() && !gate.is_its_runtime(case.envelope.actor, case.event.role) => {
            check_decider(case, &case.person()?, part).map(drop)
        }
        _ => Ok(()),
    }
}

/// An inbox that sends no `seen_seq` may show the arguments as they were sent.
fn check_edit_seen(gate: Option<&Gate>, part: u64, seen_seq: Option<u64>) -> Result<(), Refusal> {
    match gate.and_then(|gate| gate.edit) {
        Some(edit) if seen_seq < Some(edit.seq) => {
            let message = format!(
                "event {} edited the arguments of part {part}; show them, and send a `seen_seq` that includes it",
                edit.seq
            );
            refuse(Reason::StaleAnswer, part, message)
        }
        _ => Ok(()),
    }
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

pub(super) fn revoke(case: Case, person: &Person, revoked: &ApprovalRevoked) -> Result<Verdict, Refusal> {
    let session = case.session;
    let named = reference::numbered(session, revoked.part)?.number;
    let part = session.gates.get(named).and_then(|gate| gate.reused_from).unwrap_or(named);
    let Some(gate) = session.gates.get(part).filter(|gate| gate.approved_args.is_some()) else {
        return refuse(Reason::NotApproved, part, format!("part {part} has no approval to take back"));
    };
    check_decider(case, person, part)?;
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

/// A runtime may give up an approval that it has not claimed.
pub(super) fn withdraw(case: Case, closed: &PartClosed) -> Result<Verdict, Refusal> {
    let part = unsettled(case.session, closed.part, PartState::is_held)?;
    check_withdrawer(case, part.number).map(|()| closure(closed))
}

/// A UI has no say once a person has decided.
pub(super) fn close(case: Case, person: &Person, closed: &PartClosed) -> Result<Verdict, Refusal> {
    let part = unsettled(case.session, closed.part, PartState::is_waiting)?;
    check_decider(case, person, part.number).map(|_| closure(closed))
}

fn closure(closed: &PartClosed) -> Verdict {
    Verdict::moves(closed.part, closed.state, wording::closure(closed.state, closed.reason.as_deref()))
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
