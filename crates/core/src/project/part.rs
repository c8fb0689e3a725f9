//! A part as the fold of its events.

use crate::access::same_name;
use crate::approval::is_standing;
use crate::digest::ArgsPrint;
use crate::model::{
    Action, Answer, Audience, Data, Elicitation, ElicitationKind, Event, Form, Json, Judgement,
    KEY_ATTRIBUTE, OptionKind, Outcome, Part, PartKind, PartState, Subject, ToolEnded, ToolStarted, Vote,
};
use crate::{LEDGER_ACTOR, wording};

/// What an event puts into a render map.
pub(super) fn render_of(event: &Event) -> Option<Json> {
    match &event.data {
        Data::RenderHint(hint) => Some(hint.render.clone()),
        Data::ToolStarted(call) => call.render.clone(),
        Data::Elicitation(question) => Some(question.kind.render()),
        _ => None,
    }
}

/// A part as its first event leaves it.
pub(crate) fn open(event: &Event) -> Part {
    let ruling = event.ruling();
    let opened = Part {
        session: event.session.clone(),
        part: event.seq,
        turn: event.turn,
        state: event.state,
        opened_at: event.time,
        opened_by: event.actor.clone(),
        render: render_of(event),
        expires_at: ruling.expires_at,
        values_dropped: ruling.values_dropped,
        warnings: ruling.warnings.clone(),
        audience: event.data.audience(),
        ..Part::default()
    };
    let mut part = match event.data.subject() {
        Subject::Text(text) => {
            let text = text.clone();
            let (message_id, channel) = (Some(text.message_id), Some(text.channel.unwrap_or_default()));
            Part { message_id, channel, text: Some(text.delta), agent: text.agent, ..opened }
        }
        Subject::NewCall(call) => open_call(call.clone(), opened),
        Subject::NewQuestion(question) => {
            let form = ruling.form.clone();
            let message = form.as_ref().map(|form| form.message.clone());
            let Form { context, url, fields, warnings, .. } = form.unwrap_or_default();
            let Elicitation { call_id, kind, payload, tool, agent, attributes, .. } = question.clone();
            let asked = Part { message, context, url, fields, warnings, ..opened };
            Part {
                kind: kind.into(),
                call_id: Some(call_id),
                args: payload,
                tool,
                agent,
                attributes,
                ..asked
            }
        }
        Subject::Session | Subject::Part { .. } => opened,
    };
    part.key = part.attributes.get(KEY_ATTRIBUTE).cloned();
    if let Some(rule) = &ruling.policy {
        part.reason = rule.message.clone().filter(|_| event.state == Some(PartState::Declined));
        come_under(&mut part, rule);
    }
    match event.state {
        Some(PartState::Parked) => part.warnings.extend(ruling.error.clone()),
        Some(PartState::Approved) => {
            settle(&mut part, event, LEDGER_ACTOR);
            approve(&mut part, event, ruling.approved_by.clone(), None);
            part.reused_from = ruling.reused_from;
        }
        Some(state) if !state.is_open() => settle(&mut part, event, LEDGER_ACTOR),
        _ => {}
    }
    Part { outcome: outcome(&part, event), ..part }
}

fn outcome(part: &Part, last: &Event) -> Option<Outcome> {
    use PartState::*;
    // A released SDK says so in words.
    let says_so =
        |end: &ToolEnded| end.error.as_ref().is_some_and(|error| error.starts_with(wording::RESULT_LOST));
    let is_lost =
        matches!(&last.data, Data::ToolEnded(end) if end.result_lost || end.output.is_none() && says_so(end));
    Some(match part.state.filter(|_| part.kind == PartKind::Tool)? {
        Pending | Parked | Approved | Running => return None,
        Succeeded if is_lost => Outcome::ResultLost,
        Succeeded | Submitted => Outcome::Succeeded,
        Failed => Outcome::Failed,
        Declined => Outcome::Declined,
        // A person dismissed it, or else the runtime abandoned it.
        Cancelled if part.ended_at.is_none() => Outcome::Declined,
        Cancelled if part.claimed_at.is_some() || !part.require_confirmation => Outcome::Failed,
        Cancelled | Skipped | Expired | Superseded | Withdrawn | Unavailable | Degraded | NotHandled => {
            Outcome::NotRun
        }
        Unknown => Outcome::Unknown,
    })
}

fn open_call(call: ToolStarted, opened: Part) -> Part {
    let ToolStarted { call_id, tool, args, arg_keys, via, agent, attributes, .. } = call;
    let ToolStarted {
        client, require_confirmation, input_schema, options, reuse_approval, effect_key, ..
    } = call;
    let gated = Part {
        kind: PartKind::Tool,
        client,
        require_confirmation,
        input_schema,
        options,
        reuse_approval,
        effect_key,
        ..opened
    };
    Part { call_id: Some(call_id), tool: Some(tool), args, arg_keys, via, agent, attributes, ..gated }
}

/// Moves a call or question on by an event about it.
pub(crate) fn advance(part: &mut Part, event: &Event) {
    if let Data::ApprovalRevoked(_) = event.data {
        (part.standing, part.revoked_by, part.revoked_at) =
            (false, Some(event.voter().name.to_owned()), Some(event.time));
    }
    // A call that a new policy withdraws stays under the rule by which it was approved.
    if let Some(rule) = event.ruling().policy.as_ref().filter(|_| event.state != Some(PartState::Withdrawn)) {
        come_under(part, rule);
    }
    if let Data::Answer(answer @ Answer { action: Action::Accept, .. }) = &event.data {
        accepted(part, event, answer);
    }
    // The end of a call that was settled without running leaves it as it is.
    if event.state.is_none_or(|state| Some(state) == part.state) {
        return;
    }
    if part.is_waiting() {
        part.wait_ms = Some(event.time.millis_since(part.opened_at));
    }
    match &event.data {
        Data::Answer(answer) => answered(part, event, answer),
        Data::ToolClaimed(claim) => (part.claimed_at, part.worker) = (Some(event.time), claim.worker.clone()),
        Data::ToolEnded(end) if event.state != Some(PartState::Withdrawn) => ended(part, event, end),
        Data::PartClosed(_) if part.claimed_at.is_some() => part.error.clone_from(&event.ruling().error),
        Data::PartClosed(closed) => {
            settle(part, event, event.voter().name);
            part.reason.clone_from(&closed.reason);
        }
        Data::ToolEnded(_) | Data::Unrecognized(_) => settle(part, event, &event.actor),
        // These never move a part on.
        Data::SessionConfigured(_)
        | Data::TurnStarted(_)
        | Data::TurnEnded(_)
        | Data::Text(_)
        | Data::RenderHint(_)
        | Data::ToolStarted(_)
        | Data::ToolProgress(_)
        | Data::Elicitation(_)
        | Data::Feedback(_)
        | Data::ToolRequested(_)
        | Data::SessionClosed(_)
        | Data::ApprovalRevoked(_) => {}
    }
    part.state = event.state;
    part.outcome = outcome(part, event);
}

fn come_under(part: &mut Part, rule: &Judgement) {
    if rule.asks() {
        (part.require_confirmation, part.reuse_approval) = (true, false);
        part.options.retain(|option| option.kind != OptionKind::AllowAlways);
    }
    if rule.names_requester() {
        part.audience = Some(Audience::Requester);
    }
    part.policy = Some(Box::new(rule.clone()));
}

/// An edit voids the votes before it, and their rule.
fn accepted(part: &mut Part, event: &Event, answer: &Answer) {
    let (ruling, voter) = (event.ruling(), event.voter());
    if ruling.edited {
        part.edited_by = part.policy.is_some().then(|| voter.name.to_owned());
        (part.edited_args, part.policy, part.votes) =
            (answer.content.clone(), ruling.policy.clone(), Vec::new());
    }
    part.expires_at = ruling.expires_at.or(part.expires_at);
    let counts = part.policy.as_ref().is_some_and(|rule| rule.asks() && rule.may_decide(voter, event.time));
    if counts && !part.has_vote_of(voter.name) {
        part.votes.retain(|void| !same_name(&void.actor, voter.name));
        part.votes.push(Vote {
            actor: voter.name.to_owned(),
            time: event.time,
            message: answer.message.clone(),
            via: via(event),
            groups: voter.groups.to_vec(),
            guest: voter.guest,
            _non_exhaustive: (),
        });
    }
}

pub(crate) fn via(event: &Event) -> Option<String> {
    (event.voter().name != event.actor).then(|| event.actor.clone())
}

fn answered(part: &mut Part, event: &Event, answer: &Answer) {
    settle(part, event, event.voter().name);
    part.option.clone_from(&answer.option);
    part.reason.clone_from(&answer.message);
    if event.state == Some(PartState::Approved) {
        let allows_always = part.chosen_option().is_some_and(|option| option.kind == OptionKind::AllowAlways);
        part.standing =
            part.votes.is_empty() && is_standing(answer, (!part.options.is_empty()).then_some(allows_always));
        // One person may have undone another's edit.
        let is_undone = |edit: &Json| {
            part.edited_by.is_some() && ArgsPrint::of(Some(edit)) == ArgsPrint::of(part.args.as_ref())
        };
        let edit = part.edited_args.clone().filter(|edit| !is_undone(edit));
        approve(part, event, Some(event.voter().name.to_owned()), edit);
    }
}

fn approve(part: &mut Part, event: &Event, by: Option<String>, edit: Option<Json>) {
    (part.edited, part.edited_args) = (edit.is_some(), None);
    part.approved_args = Some(edit.or_else(|| part.args.clone()).unwrap_or_else(Json::empty_object));
    (part.approved_by, part.approved_at) = (by, Some(event.time));
}

fn ended(part: &mut Part, event: &Event, end: &ToolEnded) {
    // A run that was cancelled must not read as if its approver had dismissed it.
    if !part.require_confirmation || event.state == Some(PartState::Cancelled) {
        settle(part, event, &event.actor);
    }
    let ruling = event.ruling();
    part.output = ruling.output.clone().or_else(|| end.output.clone());
    part.error = ruling.error.clone().or_else(|| end.error.clone());
    part.guidance.clone_from(&ruling.guidance);
    part.values_dropped |= ruling.values_dropped;
    part.policy.iter_mut().for_each(|rule| rule.breach &= !end.skipped);
    part.ended_at = Some(event.time);
    part.usage.clone_from(&end.usage);
    part.duration_ms = end.duration_ms.or(ruling.duration_ms);
}

fn settle(part: &mut Part, event: &Event, by: &str) {
    (part.settled_by, part.settled_at) = (Some(by.to_owned()), Some(event.time));
    part.settled_via = via(event);
    (part.output, part.error) = (event.ruling().output.clone(), event.ruling().error.clone());
}

impl From<ElicitationKind> for PartKind {
    fn from(kind: ElicitationKind) -> Self {
        match kind {
            ElicitationKind::Form => Self::Form,
            ElicitationKind::Questions => Self::Questions,
            ElicitationKind::Prompt => Self::Prompt,
            ElicitationKind::Url => Self::Url,
        }
    }
}
