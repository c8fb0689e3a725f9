//! Events that open a part, and the state in which it opens.

use super::{Case, Context, Refusal, Verdict};
use crate::admit::{Finding, Judged};
use crate::digest::Digest;
use crate::form::DEGRADED_PREFIX;
use crate::gating::Gating;
use crate::limits::within;
use crate::model::{
    Capture, Elicitation, Error, Judgement, PartState, PolicyOutcome, Reason, Result, Ruling, Text,
    ToolStarted,
};
use crate::tools::DISPLAY;
use crate::{LEDGER_ACTOR, Session, render, wording};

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

pub(super) fn start_call(case: Case, call: &ToolStarted, finding: Finding) -> Result<Verdict, Refusal> {
    let Case { session, event, context, .. } = case;
    let settings = session.settings();
    if settings.has_meta_tool(&call.tool) {
        if call.tool == DISPLAY && Gating::of(&event.data) == Gating::Plain {
            settings.check_mode(DISPLAY)?;
            return Ok(display(session, call));
        }
        let message = format!("{:?} is the name of a meta tool that this session has enabled", call.tool);
        return Err(Error::new(Reason::MetaShadow, message).into());
    }
    settings.check_mode(&call.tool)?;
    let Judged { rule, under, is_past_stopping, .. } = event.judged.as_deref().cloned().unwrap_or_default();
    let (mut policy, fault) =
        rule.map(|rule| rule.opened_at(context.now)).map(|rule| (rule.judgement, rule.fault)).unzip();
    let (part, gating, fault) = (session.last_seq() + 1, event.gating(), fault.flatten());
    let values_dropped = gating == Gating::Plain && settings.capture == Capture::KeysOnly;
    if let Some(rule) = policy.as_deref_mut().filter(|rule| rule.outcome != PolicyOutcome::Allow) {
        rule.breach = is_past_stopping;
        if !is_past_stopping && !call.obeys_policy() {
            return Err(stopped(rule, fault.as_deref()).into());
        }
        if !is_past_stopping && rule.outcome == PolicyOutcome::Deny {
            let error = Some(wording::denial(rule, fault.as_deref()));
            return Ok(Verdict::moves(
                part,
                PartState::Declined,
                Ruling { error, values_dropped, policy, ..Ruling::NONE },
            ));
        }
    }
    if !gating.needs_a_person() {
        return Ok(Verdict::moves(
            part,
            PartState::Running,
            Ruling { values_dropped, policy, ..Ruling::NONE },
        ));
    }
    let (reused_from, approved_by) = match &policy {
        Some(rule) if rule.asks() => (None, None),
        Some(_) => (None, Some(LEDGER_ACTOR.to_owned())),
        None => standing_approval(case, call).unzip(),
    };
    let state = if approved_by.is_some() { PartState::Approved } else { PartState::Pending };
    let expires_in_ms = policy.iter().filter_map(|rule| rule.expires_in_ms).chain(call.expires_in_ms).min();
    let warnings = if let Finding::Warnings(warnings) = finding { warnings } else { Vec::new() };
    let ruling = Ruling { reused_from, approved_by, warnings, policy, judged_under: under, ..Ruling::NONE };
    hold(session, state, ruling, expires_in_ms, context)
}

/// Nothing runs, so no rule has a say. What cannot be shown is the model's mistake, and is recorded as a failure.
fn display(session: &Session, call: &ToolStarted) -> Verdict {
    let (state, ruling) = match render::displayed(call.args.as_ref()) {
        Ok(_) => (PartState::Succeeded, Ruling { output: Some(wording::displayed()), ..Ruling::NONE }),
        Err(fault) => (
            PartState::Failed,
            Ruling { error: Some(format!("Nothing was shown: {fault}.")), ..Ruling::NONE },
        ),
    };
    Verdict::moves(session.last_seq() + 1, state, ruling)
}

/// What a sender is told that would run a call which the rule stops.
pub(super) fn stopped(rule: &Judgement, fault: Option<&str>) -> Error {
    if rule.outcome == PolicyOutcome::Deny {
        return Error::new(Reason::PolicyDenied, wording::denial(rule, fault));
    }
    let message = format!(
        "the policy's rule {:?} needs this call approved, so do not run it; send it with `obey_policy`, and wait",
        rule.rule
    );
    Error::new(Reason::ApprovalRequired, message)
}

/// The part whose approval covers this call too, and who gave it.
fn standing_approval(case: Case, call: &ToolStarted) -> Option<(u64, String)> {
    let args = case.event.prints.args.unwrap_or_default();
    let decision =
        case.session.decision(Digest::of(&call.tool), args.loose).filter(|_| call.reuse_approval)?;
    let (approved_args, by) = decision.reusable.as_ref()?;
    (*approved_args == args.exact).then(|| (decision.part, by.to_string()))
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
        let Ruling { form, warnings, policy, .. } = ruling.clone();
        Verdict::moves(part, state, Ruling { form, warnings, policy, ..wording::closure(state, reason) })
    };
    if context.orphaned {
        return Ok(closed(PartState::Withdrawn, Some(super::closing::ORPHANED)));
    }
    if session.current_turn().end.is_some() {
        return Ok(closed(PartState::Withdrawn, Some("the turn had already ended")));
    }
    // What the policy allows needs nobody to be there.
    if session.settings().headless && ruling.policy.as_ref().is_none_or(|rule| rule.asks()) {
        return Ok(closed(PartState::Unavailable, None));
    }
    within("session", session.held_parts() + 1, context.limits.waiting_parts, "waiting parts with this one")?;
    let expires_at = expires_in_ms.map(|millis| context.now.plus_millis(millis));
    Ok(Verdict::moves(part, state, Ruling { expires_at, ..ruling }))
}
