//! A part in words.

use interlog_core::{Json, Part, PartKind, PartState};

use super::clip;

/// What sort of thing it is.
pub fn kind(part: &Part) -> &'static str {
    match part.kind {
        _ if part.state == Some(PartState::Parked) => "unreadable",
        PartKind::Tool if part.require_confirmation => "approval",
        PartKind::Tool if part.client => "client tool",
        kind => kind.as_str(),
    }
}

/// What it is about, cut to fit a line of a list.
pub fn subject(part: &Part) -> String {
    let tool = part.tool.as_deref().unwrap_or_default();
    let call = format!("{tool} {}", part.args.as_ref().map_or("", Json::as_str));
    clip(part.message.as_deref().unwrap_or(&call), 70)
}
