//! The columns of the table of parts, for every format. New ones go at the end.

use interlog_core::analysis::Row;
use interlog_core::model::{Json, Time};

/// A column's type, and how to get its value.
#[derive(Clone, Copy)]
pub enum Column {
    Text(fn(&Row) -> Option<String>),
    Number(fn(&Row) -> Option<u64>),
    Time(fn(&Row) -> Option<Time>),
    Flag(fn(&Row) -> bool),
}

pub const COLUMNS: &[(&str, Column)] = &[
    ("session", Column::Text(|row| Some(row.part.session.clone()))),
    ("turn", Column::Number(|row| Some(row.part.turn))),
    ("part", Column::Number(|row| Some(row.part.part))),
    ("kind", Column::Text(|row| Some(row.part.kind.to_string()))),
    ("tool", Column::Text(|row| row.part.tool.clone())),
    ("state", Column::Text(|row| text(&row.part.state))),
    ("opened_at", Column::Time(|row| Some(row.part.opened_at))),
    ("opened_by", Column::Text(|row| Some(row.part.opened_by.clone()))),
    ("wait_ms", Column::Number(|row| row.part.wait_ms)),
    ("duration_ms", Column::Number(|row| row.part.duration_ms)),
    ("settled_by", Column::Text(|row| row.part.settled_by.clone())),
    ("settled_at", Column::Time(|row| row.part.settled_at)),
    ("ended_at", Column::Time(|row| row.part.ended_at)),
    ("answer", Column::Text(|row| text(&row.answer))),
    ("require_confirmation", Column::Flag(|row| row.part.require_confirmation)),
    ("approved_by", Column::Text(|row| row.part.approved_by.clone())),
    ("edited", Column::Flag(|row| row.part.edited)),
    ("reused_from", Column::Number(|row| row.part.reused_from)),
    ("degradation", Column::Text(|row| text(&row.degradation))),
    ("client", Column::Flag(|row| row.part.client)),
    ("call_id", Column::Text(|row| row.part.call_id.clone())),
    ("agent", Column::Text(|row| row.part.agent.clone())),
    ("via", Column::Text(|row| row.part.via.clone())),
    ("worker", Column::Text(|row| row.part.worker.clone())),
    ("attributes", Column::Text(|row| text(&Json::of(&row.part.attributes).ok()))),
    ("arg_keys", Column::Text(|row| text(&Json::of(&row.part.arg_keys).ok()))),
    ("args", Column::Text(|row| text(&row.part.args))),
    ("edited_args", Column::Text(|row| text(&row.edited_args))),
    ("output", Column::Text(|row| text(&row.part.output))),
    ("error", Column::Text(|row| row.part.error.clone())),
    ("policy_version", Column::Number(|row| Some(row.part.policy.as_ref()?.version))),
    ("policy_rule", Column::Text(|row| Some(row.part.policy.as_ref()?.rule.clone()))),
    ("policy_outcome", Column::Text(|row| Some(row.part.policy.as_ref()?.outcome.to_string()))),
    ("policy_breach", Column::Flag(|row| row.part.policy.as_ref().is_some_and(|rule| rule.breach))),
    ("approvers", Column::Text(|row| names(&row.part.policy.as_ref()?.approvers))),
    ("approvals", Column::Number(|row| Some(row.part.policy.as_ref()?.approvals))),
    ("votes", Column::Text(|row| names(&Vec::from_iter(row.part.standing_votes().map(|vote| &vote.actor))))),
    ("votes_needed", Column::Number(|row| row.part.policy.as_ref().map(|_| row.part.votes_needed()))),
    ("settled_via", Column::Text(|row| row.part.settled_via.clone())),
    ("imported_by", Column::Text(|row| Some(row.part.imported.as_ref()?.by.clone()))),
    ("imported_at", Column::Time(|row| Some(row.part.imported.as_ref()?.at))),
];

fn text(value: &Option<impl ToString>) -> Option<String> {
    value.as_ref().map(ToString::to_string)
}

/// As a JSON list, unless there are none.
fn names(names: &[impl serde::Serialize]) -> Option<String> {
    text(&Json::of(names).ok().filter(|_| !names.is_empty()))
}
