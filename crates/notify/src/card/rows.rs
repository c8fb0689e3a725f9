//! The facts of a part, one to a row.

use interlog_core::hidden::{spelled, spelled_json, spelled_lines};
use interlog_core::model::json::Node;
use interlog_core::model::{Field, Json, OptionKind, Part, PartKind, PartState, PermissionOption, Time};

use super::{Row, deciders};
use crate::context::Sight;

/// Past this, spacing would take room that the value needs.
const PRETTY_BYTES: usize = 1_000;

const CHECK_FIRST: &str = "It may or may not have taken effect. Check before it is made again.";

type Rows = Vec<(&'static str, Option<String>)>;

pub(super) fn of(sight: &Sight, with_values: bool) -> Vec<Row> {
    let part = &sight.part;
    let claim = part.agent.as_ref().map(|agent| format!(" (says it is {agent})")).unwrap_or_default();
    let mut rows = vec![
        ("By", line(deciders(part))),
        ("Asked by", line(Some(format!("{}{claim}", part.opened_by)))),
        ("Session", line(Some(&part.session))),
        ("Title", line(sight.settings.title.as_ref().filter(|_| with_values))),
        ("For", line(sight.settings.requester.as_ref())),
        ("Tool", line(part.tool.as_ref().filter(|_| part.kind == PartKind::Tool))),
    ];
    if with_values {
        rows.extend(if part.kind == PartKind::Tool { call(part) } else { question(part) });
        rows.push(("Reason", prose(part.reason.as_ref())));
    }
    rows.extend([
        ("Rule", lines(part.policy_notes(crate::now()))),
        ("Deadline", part.expires_at.filter(|_| part.is_waiting()).map(clock)),
        ("Warning", lines(warnings(sight, with_values))),
    ]);
    let row =
        |(label, text): (_, Option<String>)| Some(Row { label, text: text.filter(|it| !it.is_empty())? });
    rows.into_iter().filter_map(row).collect()
}

fn call(part: &Part) -> Rows {
    let is_edited = part.edited || part.edited_args.is_some();
    let args = part.approved_args.as_ref().or(part.current_args());
    // An agent may put the title or the diff of what it asks for there.
    let says_more = |render: &&Json| matches!(render.node(), Ok(Node::Object(keys)) if keys.len() > 1);
    vec![
        (if is_edited { "Edited arguments" } else { "Arguments" }, Some(args.map_or("none".into(), exact))),
        ("Description", part.render.as_ref().filter(|_| part.is_waiting()).filter(says_more).map(exact)),
        ("Options", lines(part.options.iter().filter(|_| part.is_waiting()).filter_map(option))),
    ]
}

/// Of those that a button may choose.
fn option(option: &PermissionOption) -> Option<String> {
    match option.kind {
        OptionKind::AllowOnce => Some(format!("Approve: {}", option.name)),
        OptionKind::RejectOnce => Some(format!("Reject: {}", option.name)),
        OptionKind::AllowAlways | OptionKind::RejectAlways => None,
    }
}

fn question(part: &Part) -> Rows {
    let mut rows = vec![
        ("Question", prose(part.message.as_ref())),
        ("Context", prose(part.context.as_ref())),
        ("Address", line(part.url.as_ref())),
    ];
    match part.fields.as_slice() {
        [field] if part.kind == PartKind::Prompt => rows.push(("Choices", choices(field))),
        [field] => rows.extend([("Asks for", line(Some(about(field)))), ("Choices", choices(field))]),
        fields => rows.push(("Asks for", lines(fields.iter().map(about)))),
    }
    rows.push((
        "Answer",
        part.output.as_ref().filter(|_| part.state == Some(PartState::Submitted)).map(exact),
    ));
    rows
}

fn about(field: &Field) -> String {
    field.description.as_ref().map_or_else(|| field.label.clone(), |text| format!("{}: {text}", field.label))
}

fn choices(field: &Field) -> Option<String> {
    lines((1..).zip(&field.choices).map(|(number, choice)| match &choice.description {
        Some(description) => format!("{number}. {} — {description}", choice.label),
        None => format!("{number}. {}", choice.label),
    }))
}

fn warnings(Sight { part, settings, .. }: &Sight, with_values: bool) -> Vec<String> {
    let mut warnings = Vec::from_iter(part.restore_note());
    warnings.extend(part.imported.as_ref().map(|imported| format!("This session was {imported}.")));
    warnings.extend((part.state == Some(PartState::Unknown)).then(|| CHECK_FIRST.to_owned()));
    if with_values && part.is_waiting() {
        warnings.extend(part.warnings.iter().cloned());
        warnings.extend(
            part.alterations(settings.title.as_deref(), &settings.labels).iter().map(ToString::to_string),
        );
    }
    warnings
}

/// JSON of the same value, in which a service that decodes HTML's entities finds none.
fn exact(value: &Json) -> String {
    let text =
        spelled_json(&if value.as_str().len() > PRETTY_BYTES { value.to_string() } else { value.pretty() });
    ["amp;", "lt;", "gt;"]
        .iter()
        .fold(text, |text, name| text.replace(&format!("&{name}"), &format!("\\u0026{name}")))
}

fn line(text: Option<impl AsRef<str>>) -> Option<String> {
    text.map(|text| spelled(text.as_ref()))
}

fn lines(texts: impl IntoIterator<Item = String>) -> Option<String> {
    Some(Vec::from_iter(texts.into_iter().map(|text| spelled(&text))).join("\n"))
}

fn prose(text: Option<&String>) -> Option<String> {
    text.map(|text| spelled_lines(text.trim()))
}

fn clock(time: Time) -> String {
    format!("{:.19} UTC", time.to_string().replace('T', " "))
}
