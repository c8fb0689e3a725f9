//! Claiming a call and ending it. One worker gets to act, and only with what was approved.

use super::settling::{already_settled, check_withdrawer};
use super::{Case, Context, Refusal, Verdict, about, reference, refuse};
use crate::access::People;
use crate::admit::Admitted;
use crate::approval::{Gate, Shortfall};
use crate::digest::Digest;
use crate::gating::Gating;
use crate::limits::within;
use crate::model::{
    Capture, Data, Error, Judgement, PartState, PolicyOutcome, Reason, Result, Ruling, ToolClaimed,
    ToolEnded, ToolProgress,
};
use crate::policy::Policy;
use crate::session::PartRow;
use crate::tools::AGENT_FEEDBACK;
use crate::{Limits, Session, wording};

pub(super) fn claim(case: Case, claim: &ToolClaimed) -> Result<Verdict, Refusal> {
    let Case { session, event, envelope, .. } = case;
    let part = reference::call(session, claim.call_id.as_deref(), claim.part)?;
    let number = part.number;
    match session.gates.get(number) {
        Some(gate) if gate.claimed => {
            refuse(Reason::AlreadyClaimed, number, format!("part {number} is already claimed"))
        }
        Some(gate) if part.state == Some(PartState::Approved) => {
            gate.check_args(number, event.prints.args.map(|args| args.exact)).map_err(about(number))?;
            match shortfall(session, event, envelope.policy)? {
                Some((_, Shortfall { reason, .. })) => refuse(Reason::NotApproved, number, reason),
                None => Ok(Verdict::moves(number, PartState::Running, Ruling::NONE)),
            }
        }
        _ => not_approved(part),
    }
}

/// A call that outlives its turn is unknown, and may still say how it is doing.
pub(super) fn report(session: &Session, report: &ToolProgress) -> Result<Verdict, Refusal> {
    let part = reference::call(session, report.call_id.as_deref(), report.part)?;
    let number = part.number;
    match part.state {
        Some(PartState::Running | PartState::Unknown) => {
            check_worker(number, session.gates.get(number), &report.worker, "report on")?;
        }
        Some(state) if !state.is_held() => return already_settled(number, state),
        _ => return refuse(Reason::NotApproved, number, format!("part {number} is not running")),
    }
    let values_dropped = drops_values(session, part);
    if !values_dropped {
        let bytes = part.text_bytes as usize + report.output_bytes();
        within("output", bytes, Limits::PARTIAL_OUTPUT_BYTES, "bytes with the call's earlier output")?;
    }
    let ruling = Ruling { values_dropped, ..Ruling::NONE }.boxed();
    Ok(Verdict { part: Some(number), ruling, ..Verdict::default() })
}

fn drops_values(session: &Session, part: &PartRow) -> bool {
    part.gating == Gating::Plain && (part.values_dropped || session.settings().capture == Capture::KeysOnly)
}

pub(super) fn end(case: Case, end: &ToolEnded) -> Result<Verdict, Refusal> {
    let Case { session, event, envelope, context } = case;
    let part = reference::call(session, end.call_id.as_deref(), end.part)?;
    let (number, gate, mut breach) = (part.number, session.gates.get(part.number), None);
    let Some(state) = part.state else { return not_approved(part) };
    match state {
        _ if part.has_ended => return already_settled(number, state),
        PartState::Running | PartState::Unknown => check_worker(number, gate, &end.worker, "end")?,
        // An end implies the claim, but names no arguments. So after an edit it can only give the call up.
        PartState::Approved if !(end.cancelled && gate.is_some_and(Gate::is_edited)) => {
            gate.map_or(Ok(()), |gate| gate.check_args(number, None)).map_err(about(number))?;
            breach =
                shortfall(session, event, envelope.policy)?.map(|(_, it)| in_breach(it, envelope.policy));
        }
        _ if end.cancelled && state.is_held() => {
            check_withdrawer(case, number)?;
            let ruling = wording::closure(PartState::Withdrawn, end.error.as_deref());
            return Ok(Verdict::moves(number, PartState::Withdrawn, ruling));
        }
        _ if end.cancelled => return Ok(Verdict::moves(number, state, Ruling::NONE)),
        _ => return not_approved(part),
    }
    Ok(finish(session, part, end, breach, context))
}

/// The approved call that this event claims, and why the policy in force does not let it run.
pub(super) fn shortfall(
    session: &Session,
    event: &Admitted,
    policy: Option<&Policy>,
) -> Result<Option<(u64, Shortfall)>> {
    let claimed = policy.and_then(|policy| session.claimed_anew(event, policy));
    let Some((part, gate)) = claimed.filter(|(_, gate)| gate.approved_args.is_some()) else {
        return Ok(None);
    };
    let judged =
        event.judged.as_ref().filter(|judged| judged.basis == Some((part, gate.current_args().exact)));
    let unjudged = || {
        Error::new(
            Reason::InvalidEvent,
            "the call must be judged again; name it by `part`, in a batch of its own",
        )
    };
    Ok(gate
        .shortfall(judged.ok_or_else(unjudged)?.rule.as_ref(), People::of(policy))
        .map(|shortfall| (part, shortfall)))
}

/// With no rule, it is the sender's own wish for an approval that was passed over.
fn in_breach(shortfall: Shortfall, policy: Option<&Policy>) -> Box<Judgement> {
    let version = policy.map_or(0, Policy::version);
    let unruled = || Judgement { version, outcome: PolicyOutcome::Ask, approvals: 1, ..Judgement::default() };
    Box::new(Judgement { breach: true, ..shortfall.rule.map_or_else(unruled, |rule| *rule) })
}

fn finish(
    session: &Session,
    part: &PartRow,
    end: &ToolEnded,
    breach: Option<Box<Judgement>>,
    context: &Context,
) -> Verdict {
    let state = match end {
        ToolEnded { cancelled: true, .. } => PartState::Cancelled,
        ToolEnded { skipped: true, .. } => PartState::Skipped,
        ToolEnded { ok: true, .. } => PartState::Succeeded,
        ToolEnded { ok: false, .. } => PartState::Failed,
    };
    let settings = session.settings();
    let values_dropped = drops_values(session, part);
    let stripped = values_dropped.then(|| crate::redact::keys_only(end.clone().into()));
    let stored = if let Some(Data::ToolEnded(stripped)) = &stripped { stripped } else { end };
    let is_guided = state == PartState::Failed && settings.offers(AGENT_FEEDBACK);
    let ruling = Ruling {
        values_dropped,
        policy: breach,
        duration_ms: end
            .duration_ms
            .is_none()
            .then(|| context.now.max(session.head.time).millis_since(part.since)),
        guidance: if is_guided { wording::failure_guidance() } else { Vec::new() },
        ..wording::run_result(stored, state)
    };
    Verdict::moves(part.number, state, ruling)
}

pub(super) fn ends_an_unknown_call(session: &Session, data: &Data) -> bool {
    let Data::ToolEnded(end) = data else { return false };
    reference::call(session, end.call_id.as_deref(), end.part)
        .is_ok_and(|part| part.state == Some(PartState::Unknown))
}

fn check_worker(part: u64, gate: Option<&Gate>, sender: &Option<String>, deed: &str) -> Result<(), Refusal> {
    match gate.and_then(|gate| gate.worker) {
        Some(worker) if Some(worker) != sender.as_ref().map(Digest::of) => refuse(
            Reason::AlreadyClaimed,
            part,
            format!("only the worker that claimed part {part} may {deed} it"),
        ),
        _ => Ok(()),
    }
}

fn not_approved<T>(part: &PartRow) -> Result<T, Refusal> {
    let message =
        match part.state.filter(|&state| part.gating == Gating::Confirmed || state == PartState::Declined) {
            Some(state) => format!("part {} is {state}, not approved", part.number),
            None => format!("part {} is not a call that takes an approval", part.number),
        };
    refuse(Reason::NotApproved, part.number, message)
}
