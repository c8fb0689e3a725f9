//! Claiming a call and ending it. One worker gets to act, and only with what was approved.

use super::settling::already_settled;
use super::{Context, Refusal, Verdict, reference, refuse};
use crate::admit::Admitted;
use crate::digest::Digest;
use crate::gating::Gating;
use crate::model::{Capture, Data, PartState, Reason, Ruling, ToolClaimed, ToolEnded};
use crate::session::{Gate, PartRow};
use crate::tools::AGENT_FEEDBACK;
use crate::{Session, wording};

pub(super) fn claim(session: &Session, claim: &ToolClaimed, event: &Admitted) -> Result<Verdict, Refusal> {
    let part = reference::call(session, claim.call_id.as_deref(), claim.part)?;
    let number = part.number;
    match session.gates.get(number) {
        Some(gate) if gate.claimed => {
            refuse(Reason::AlreadyClaimed, number, format!("part {number} is already claimed"))
        }
        Some(gate) if part.state == Some(PartState::Approved) => {
            check_args(number, gate, event.prints.args.map(|args| args.exact))?;
            Ok(Verdict::moves(number, PartState::Running, Ruling::NONE))
        }
        _ => not_approved(part),
    }
}

pub(super) fn end(session: &Session, end: &ToolEnded, context: &Context) -> Result<Verdict, Refusal> {
    let part = reference::call(session, end.call_id.as_deref(), end.part)?;
    let (number, gate) = (part.number, session.gates.get(part.number));
    let Some(state) = part.state else { return not_approved(part) };
    match state {
        _ if part.has_ended => return already_settled(number, state),
        PartState::Running | PartState::Unknown => check_worker(number, gate, end)?,
        // An end implies the claim, but names no arguments. So after an edit it can only give the call up.
        PartState::Approved if !(end.cancelled && gate.is_some_and(Gate::is_edited)) => {
            gate.map_or(Ok(()), |gate| check_args(number, gate, None))?;
        }
        _ if end.cancelled && state.is_held() => {
            let ruling = wording::closure(PartState::Withdrawn, end.error.as_deref());
            return Ok(Verdict::moves(number, PartState::Withdrawn, ruling));
        }
        _ if end.cancelled => return Ok(Verdict::moves(number, state, Ruling::NONE)),
        _ => return not_approved(part),
    }
    Ok(finish(session, part, end, context))
}

fn finish(session: &Session, part: &PartRow, end: &ToolEnded, context: &Context) -> Verdict {
    let state = match end {
        ToolEnded { cancelled: true, .. } => PartState::Cancelled,
        ToolEnded { skipped: true, .. } => PartState::Skipped,
        ToolEnded { ok: true, .. } => PartState::Succeeded,
        ToolEnded { ok: false, .. } => PartState::Failed,
    };
    let settings = session.settings();
    let values_dropped =
        part.gating == Gating::Plain && (part.values_dropped || settings.capture == Capture::KeysOnly);
    let stripped = values_dropped.then(|| crate::redact::keys_only(end.clone().into()));
    let stored = if let Some(Data::ToolEnded(stripped)) = &stripped { stripped } else { end };
    let is_guided = state == PartState::Failed && settings.offers(AGENT_FEEDBACK);
    let ruling = Ruling {
        values_dropped,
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

fn check_args(part: u64, gate: &Gate, named: Option<Digest>) -> Result<(), Refusal> {
    let fault = match named {
        Some(_) if named != gate.approved_args => "these are not the arguments that were approved",
        None if gate.is_edited() => "the arguments were edited, so a claim must name them",
        _ => return Ok(()),
    };
    refuse(Reason::ArgsMismatch, part, format!("{fault}; claim with the `approved_args` of part {part}"))
}

fn check_worker(part: u64, gate: Option<&Gate>, end: &ToolEnded) -> Result<(), Refusal> {
    match gate.and_then(|gate| gate.worker) {
        Some(worker) if Some(worker) != end.worker.as_ref().map(Digest::of) => refuse(
            Reason::AlreadyClaimed,
            part,
            format!("only the worker that claimed part {part} may end it"),
        ),
        _ => Ok(()),
    }
}

fn not_approved<T>(part: &PartRow) -> Result<T, Refusal> {
    let message = match part.state.filter(|_| part.gating == Gating::Confirmed) {
        Some(state) => format!("part {} is {state}, not approved", part.number),
        None => format!("part {} is not a call that takes an approval", part.number),
    };
    refuse(Reason::NotApproved, part.number, message)
}
