//! The columns of the table of parts, for every format. New ones go at the end.

use interlog_core::model::{Json, PartKind, TextMap, Time};

use super::table::{Kind, Record};

/// A column's type, and how to get its value.
#[derive(Clone, Copy)]
pub enum Column {
    Text(fn(&Record) -> Option<String>),
    Number(fn(&Record) -> Option<u64>),
    Time(fn(&Record) -> Option<Time>),
    Flag(fn(&Record) -> bool),
}

pub const COLUMNS: &[(&str, Column)] = &[
    ("session", Column::Text(|it| Some(it.row.part.session.clone()))),
    ("turn", Column::Number(|it| Some(it.row.part.turn))),
    ("part", Column::Number(|it| Some(it.row.part.part))),
    (
        "kind",
        Column::Text(|it| {
            Some(if it.kind == Kind::Turn { "turn" } else { it.row.part.kind.as_str() }.into())
        }),
    ),
    ("tool", Column::Text(|it| it.row.part.tool.clone())),
    ("state", Column::Text(|it| text(&it.row.part.state))),
    ("opened_at", Column::Time(|it| Some(it.row.part.opened_at))),
    ("opened_by", Column::Text(|it| Some(it.row.part.opened_by.clone()))),
    ("wait_ms", Column::Number(|it| it.row.part.wait_ms)),
    ("duration_ms", Column::Number(|it| it.row.part.duration_ms)),
    ("settled_by", Column::Text(|it| it.row.part.settled_by.clone())),
    ("settled_at", Column::Time(|it| it.row.part.settled_at)),
    ("ended_at", Column::Time(|it| it.row.part.ended_at)),
    ("answer", Column::Text(|it| text(&it.row.answer))),
    ("require_confirmation", Column::Flag(|it| it.row.part.require_confirmation)),
    ("approved_by", Column::Text(|it| it.row.part.approved_by.clone())),
    ("edited", Column::Flag(|it| it.row.part.edited)),
    ("reused_from", Column::Number(|it| it.row.part.reused_from)),
    ("degradation", Column::Text(|it| text(&it.row.degradation))),
    ("client", Column::Flag(|it| it.row.part.client)),
    ("call_id", Column::Text(|it| it.row.part.call_id.clone())),
    ("agent", Column::Text(|it| it.row.part.agent.clone())),
    ("via", Column::Text(|it| it.row.part.via.clone())),
    ("worker", Column::Text(|it| it.row.part.worker.clone())),
    ("attributes", Column::Text(|it| text(&Json::of(&it.row.part.attributes).ok()))),
    ("arg_keys", Column::Text(|it| text(&Json::of(&it.row.part.arg_keys).ok()))),
    ("args", Column::Text(|it| text(&it.row.part.args))),
    ("edited_args", Column::Text(|it| text(&it.row.edited_args))),
    ("output", Column::Text(|it| text(&it.row.part.output))),
    ("error", Column::Text(|it| it.row.part.error.clone())),
    ("policy_version", Column::Number(|it| Some(it.row.part.policy.as_ref()?.version))),
    ("policy_rule", Column::Text(|it| Some(it.row.part.policy.as_ref()?.rule.clone()))),
    ("policy_outcome", Column::Text(|it| Some(it.row.part.policy.as_ref()?.outcome.to_string()))),
    ("policy_breach", Column::Flag(|it| it.row.part.policy.as_ref().is_some_and(|rule| rule.breach))),
    ("approvers", Column::Text(|it| list(&it.row.part.policy.as_ref()?.approvers))),
    ("approvals", Column::Number(|it| Some(it.row.part.policy.as_ref()?.approvals))),
    ("votes", Column::Text(|it| list(&Vec::from_iter(it.row.part.standing_votes().map(|vote| &vote.actor))))),
    ("votes_needed", Column::Number(|it| it.row.part.policy.as_ref().map(|_| it.row.part.votes_needed()))),
    ("settled_via", Column::Text(|it| it.row.part.settled_via.clone())),
    ("imported_by", Column::Text(|it| Some(it.row.part.imported.as_ref()?.by.clone()))),
    ("imported_at", Column::Time(|it| Some(it.row.part.imported.as_ref()?.at))),
    ("decisions", Column::Text(decisions)),
    ("labels", Column::Text(|it| text(&it.labels))),
    ("usage", Column::Text(usage)),
    ("role", Column::Text(|it| text(&role(it)))),
    ("channel", Column::Text(|it| text(&it.row.part.channel))),
    ("text", Column::Text(|it| it.row.part.text.clone())),
];

fn decisions(Record { row, .. }: &Record) -> Option<String> {
    let decisions = row.responses.iter().map(|it| {
        let wait_ms = it.time.millis_since(row.part.opened_at);
        serde_json::json!({"person": it.person, "action": it.action, "edited": it.edited, "wait_ms": wait_ms})
    });
    list(&Vec::from_iter(decisions))
}

/// Each amount is a string, since readers of JSON, DuckDB among them, take a number with a point for a float.
fn usage(record: &Record) -> Option<String> {
    let usage = &record.row.part.usage;
    let amounts: TextMap = usage.iter().map(|(name, amount)| (name.clone(), amount.to_string())).collect();
    text(&Json::of(&amounts).ok().filter(|_| !amounts.is_empty()))
}

fn role(record: &Record) -> Option<&'static str> {
    match record.kind {
        Kind::Request => Some("user"),
        Kind::Part if record.row.part.kind == PartKind::Text => Some("assistant"),
        Kind::Part | Kind::Turn => None,
    }
}

fn text(value: &Option<impl ToString>) -> Option<String> {
    value.as_ref().map(ToString::to_string)
}

/// As a JSON list, unless there are none.
fn list(items: &[impl serde::Serialize]) -> Option<String> {
    text(&Json::of(items).ok().filter(|_| !items.is_empty()))
}
