//! What a person can do with a part from a message, and the answer that each button stands for.

use interlog_core::form::clipped;
use interlog_core::hidden::spelled;
use interlog_core::model::{Action, Answer, Choice, Field, FieldType, Json, OptionKind, Part};

use crate::context::Sight;
use crate::handle::{Act, Handle, key_of};

const MOST_CHOICES: usize = 12;
const LABEL_CHARS: usize = 32;

#[derive(Debug)]
pub(crate) struct Button {
    pub label: String,
    pub handle: Handle,
}

/// Only what was shown whole can be accepted.
pub(super) fn of(Sight { part, seen_seq, .. }: &Sight, is_whole: bool) -> Vec<Button> {
    let (mut acts, no) = match part.require_confirmation {
        true => (approvals(part), "Reject"),
        false => (answers(part), "Decline"),
    };
    acts.retain(|_| is_whole);
    acts.extend([(Act::Reject, no.to_owned()), (Act::Explain, format!("{no} with a reason"))]);
    let button =
        |(act, label)| Button { label, handle: Handle { act, seen_seq: *seen_seq, key: key_of(part) } };
    acts.into_iter().map(button).collect()
}

/// The answer of one of a part's buttons, with what the person has typed. An approval is always for one call.
pub(crate) fn answer(part: &Part, act: Act, typed: &str) -> Option<Answer> {
    let of_kind = |kind| part.options.iter().find(|option| option.kind == kind);
    let reject = || part.answer(Action::Decline, of_kind(OptionKind::RejectOnce));
    let submit = |field: &Field, value: Json| {
        let content = Json::new(format!("{{{}:{value}}}", Json::string(&field.name))).ok()?;
        Some(Answer { content: Some(content), ..part.answer(Action::Accept, None) })
    };
    match act {
        Act::Approve => Some(Answer { once: true, ..part.answer(Action::Accept, None) }),
        Act::Allow(index) => Some(part.answer(Action::Accept, Some(part.options.get(index)?))),
        Act::Reject => Some(reject()),
        Act::Explain => Some(Answer { message: Some(typed.to_owned()), ..reject() }),
        Act::Choose(index) => {
            only_field(part).and_then(|it| submit(it, choices(it).into_iter().nth(index)?.1))
        }
        Act::Write => only_field(part).and_then(|field| match field.r#type {
            FieldType::String => submit(field, Json::string(typed)),
            _ => submit(field, Json::or_string(typed)),
        }),
    }
}

/// An option's name is the agent's, and must not hide that it approves.
fn approvals(part: &Part) -> Vec<(Act, String)> {
    let once = part.options.iter().enumerate().filter(|(_, option)| option.kind == OptionKind::AllowOnce);
    match Vec::from_iter(once.take(MOST_CHOICES)).as_slice() {
        _ if part.options.is_empty() => vec![(Act::Approve, "Approve".into())],
        [(index, _)] => vec![(Act::Allow(*index), "Approve".into())],
        several if several.iter().any(|(_, option)| is_long(&option.name)) => Vec::new(),
        several => several
            .iter()
            .map(|(index, it)| (Act::Allow(*index), format!("Approve: {}", label(&it.name))))
            .collect(),
    }
}

fn answers(part: &Part) -> Vec<(Act, String)> {
    let Some(field) = only_field(part) else { return Vec::new() };
    let choices = choices(field);
    let is_cut = choices.iter().any(|(text, _)| is_long(text));
    let button = |(index, (text, _)): (usize, &(&str, Json))| {
        (Act::Choose(index), if is_cut { format!("{}. {}", index + 1, label(text)) } else { label(text) })
    };
    let mut acts = Vec::from_iter(choices.iter().enumerate().map(button));
    if choices.is_empty() || field.allow_other {
        acts.push((Act::Write, if choices.is_empty() { "Answer" } else { "Something else" }.into()));
    }
    acts
}

/// Anything more takes the page.
fn only_field(part: &Part) -> Option<&Field> {
    let [field] = part.fields.as_slice() else { return None };
    (!field.multiple && field.choices.len() <= MOST_CHOICES).then_some(field)
}

fn choices(field: &Field) -> Vec<(&str, Json)> {
    if field.r#type == FieldType::Boolean && field.choices.is_empty() {
        return vec![("Yes", Json::or_string("true")), ("No", Json::or_string("false"))];
    }
    field.choices.iter().map(|Choice { label, value, .. }| (label.as_str(), value.clone())).collect()
}

fn label(text: &str) -> String {
    if text.trim().is_empty() { "(blank)".into() } else { clipped(&spelled(text), LABEL_CHARS).into_owned() }
}

fn is_long(text: &str) -> bool {
    spelled(text).chars().count() > LABEL_CHARS
}
