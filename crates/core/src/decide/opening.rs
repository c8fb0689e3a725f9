//! Events that open a part, and the state in which it opens.

use super::{Context, Refusal, Verdict};
use crate::admit::{Admitted, Finding};
use crate::digest::Digest;
use crate::form::DEGRADED_PREFIX;
use crate::gating::Gating;
use crate::limits::within;
use crate::model::{Capture, Elicitation, Error, PartState, Reason, Result, Ruling, Text, ToolStarted};
use crate::{Session, wording};

pub(super) fn complete_character(session: &Session, text: &mut Text) {
    if let Some(part) = text.low_surrogate.and_then(|_| session.text_part(text)) {
        text.join(part.high_surrogate);
    }
}

pub(super) fn add_text(session: &Session, text: &Text, context: &Context) -> Result<Verdict, Refusal> {
    let known = session.text_part(text);
    let bytes = known.map_or(0, |part| part.text_bytes as usize) + text.delta.len();
    within("delta", bytes, context.limits.text_bytes, "bytes with the rest of its text part")?;
    Ok(Verdict { part: Some(known.map_or(session.last_seq() + 1, |part| part.number)), ..Verdict::default() })
}

pub(super) fn start_call(
    session: &Session,
    call: &ToolStarted,
    event: &Admitted,
    finding: Finding,
    context: &Context,
) -> Result<Verdict, Refusal> {
    let settings = session.settings();
    if settings.has_meta_tool(&call.tool) {
        let message = format!("{:?} is the name of a meta tool that this session has enabled", call.tool);
        return Err(Error::new(Reason::MetaShadow, message).into());
    }
    settings.check_mode(&call.tool)?;
    if !Gating::of(&event.data).needs_a_person() {
        let ruling = Ruling { values_dropped: settings.capture == Capture::KeysOnly, ..Ruling::NONE };
        return Ok(Verdict::moves(session.last_seq() + 1, PartState::Running, ruling));
    }
    let args = event.prints.args.unwrap_or_default();
    let decision = session.decision(Digest::of(&call.tool), args.loose).filter(|_| call.reuse_approval);
    let (state, ruling) =
        match decision.and_then(|decision| Some((decision.part, decision.reusable.as_ref()?))) {
            Some((part, (approved_args, by))) if *approved_args == args.exact => (
                PartState::Approved,
                Ruling { reused_from: Some(part), approved_by: Some(by.to_string()), ..Ruling::NONE },
            ),
            _ => (PartState::Pending, Ruling::NONE),
        };
    let warnings = if let Finding::Warnings(warnings) = finding { warnings } else { Vec::new() };
    hold(session, state, Ruling { warnings, ..ruling }, call.expires_in_ms, context)
}

pub(super) fn ask(
    session: &Session,
    question: &Elicitation,
    finding: Finding,
    context: &Context,
) -> Result<Verdict, Refusal> {
    session.settings().check_mode(question.tool.as_deref().unwrap_or_default())?;
    let (state, ruling) = match finding {
        // Parking the second bad payload of a turn stops a model's retry loop.
        Finding::Form(Err(reason)) if session.head.degraded_in_turn => {
            (PartState::Parked, Ruling { error: Some(format!("{DEGRADED_PREFIX}{reason}")), ..Ruling::NONE })
        }
        Finding::Form(Err(reason)) => {
            let ruling = wording::closure(PartState::Degraded, Some(&reason));
            return Ok(Verdict::moves(session.last_seq() + 1, PartState::Degraded, ruling));
        }
        Finding::Form(Ok(form)) => (PartState::Pending, Ruling { form: Some(*form), ..Ruling::NONE }),
        _ => return Err(Error::new(Reason::Internal, "a question was admitted unread").into()),
    };
    hold(session, state, ruling, question.expires_in_ms, context)
}

/// Opens a part that waits, unless nobody could settle it or act on it.
fn hold(
    session: &Session,
    state: PartState,
    ruling: Ruling,
    expires_in_ms: Option<u64>,
    context: &Context,
) -> Result<Verdict, Refusal> {
    let part = session.last_seq() + 1;
    let closed = |state, reason| {
        let (form, warnings) = (ruling.form.clone(), ruling.warnings.clone());
        Verdict::moves(part, state, Ruling { form, warnings, ..wording::closure(state, reason) })
    };
    if context.orphaned {
        return Ok(closed(PartState::Withdrawn, Some(super::closing::ORPHANED)));
    }
    if session.current_turn().end.is_some() {
        return Ok(closed(PartState::Withdrawn, Some("the turn had already ended")));
    }
    if session.settings().headless {
        return Ok(closed(PartState::Unavailable, None));
    }
    within("session", session.held_parts() + 1, context.limits.waiting_parts, "waiting parts with this one")?;
    let expires_at = expires_in_ms.map(|millis| context.now.plus_millis(millis));
    Ok(Verdict::moves(part, state, Ruling { expires_at, ..ruling }))
}
