//! Which widget shows a part, by its `render_kind`.
//!
//! A widget only adds to a card. A call's arguments and the controls come from the part itself, so no render
//! hint can hide the one or take away the other.

use interlog_core::form::DEGRADED_PREFIX;
use interlog_core::model::{Part, PartKind, PartState};
use maud::{Markup, html};

use crate::json;
use crate::text::{exact, prose, sentence};

/// One way to show a part.
pub struct Widget {
    /// The `render_kind` that picks it.
    pub name: &'static str,
    /// What it can show. A hint that names it on anything else gets the neutral card.
    shows: PartKind,
    render: fn(&Part) -> Markup,
}

const WIDGETS: &[Widget] = &[
    Widget { name: "elicitation", shows: PartKind::Form, render: nothing },
    Widget { name: "questions", shows: PartKind::Questions, render: nothing },
    Widget { name: "prompt", shows: PartKind::Prompt, render: context },
    Widget { name: "url", shows: PartKind::Url, render: link },
    Widget { name: "acp_tool_call", shows: PartKind::Tool, render: description },
    CALL,
];

/// For a call with no render.
const CALL: Widget = Widget { name: "tool", shows: PartKind::Tool, render: nothing };
const NEUTRAL: Widget = Widget { name: "neutral", shows: PartKind::Tool, render: neutral };

pub fn widget(part: &Part) -> &'static Widget {
    let Some(kind) = &part.render_kind else { return &CALL };
    WIDGETS.iter().find(|widget| widget.name == kind && widget.shows == part.kind).unwrap_or(&NEUTRAL)
}

/// What is asked or called, whether or not it still waits.
pub fn body(part: &Part) -> Markup {
    html! {
        @if let Some(note) = part.restore_note() { p.notice.warning { (note) } }
        @if part.kind == PartKind::Tool { (arguments(part)) }
        ((widget(part).render)(part))
        @if part.state == Some(PartState::Parked) {
            .notice.warning {
                p { "The agent sent another question that cannot be shown, and is held here so that it stops retrying." }
                @for warning in &part.warnings { p.code { (prose(warning.trim_start_matches(DEGRADED_PREFIX))) } }
            }
        } @else if part.is_waiting() || part.kind == PartKind::Tool {
            @for warning in &part.warnings { p.notice.warning[part.kind == PartKind::Tool] { (prose(&sentence(warning))) } }
        }
        @if let (true, Some(payload)) = (part.kind != PartKind::Tool && part.message.is_none(), &part.args) {
            details.more { summary { "What the agent sent" } (json::value(payload)) }
        }
    }
}

fn arguments(part: &Part) -> Markup {
    html! {
        section.arguments aria-label="Arguments" {
            @match (&part.args, part.approved_args.as_ref().filter(|_| part.edited).or(part.edited_args.as_ref())) {
                (args, Some(edit)) => (json::diff(args.as_ref(), edit)),
                (Some(args), _) => (json::value(args)),
                (None, _) if part.arg_keys.is_empty() => p.hint { "No arguments." },
                (None, _) => p.hint {
                    "The values were not recorded. The arguments’ names: "
                    @for (index, key) in part.arg_keys.iter().enumerate() { @if index > 0 { ", " } code { (exact(key)) } }
                },
            }
        }
    }
}

fn nothing(_: &Part) -> Markup {
    Markup::default()
}

fn context(part: &Part) -> Markup {
    html! { @if let Some(context) = &part.context { p.context.prose dir="auto" { (prose(context)) } } }
}

/// The ledger admits only http and https addresses, in ASCII and with no user name.
fn link(part: &Part) -> Markup {
    let Some(url) = &part.url else { return Markup::default() };
    let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
    let (host, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    html! {
        a.outside.code href=(url) target="_blank" rel="noopener noreferrer" { (scheme) "://" b { (host) } (path) }
        @if part.is_waiting() {
            p.hint { "It opens in a new tab when you click it. Accept tells the agent that you agree to open it." }
        }
    }
}

/// An ACP agent's title, locations and diffs. They may say more than its arguments do, so they are not folded.
fn description(part: &Part) -> Markup {
    html! { @if let Some(render) = &part.render { section { h3 { "As the agent describes it" } (json::value(render)) } } }
}

fn neutral(part: &Part) -> Markup {
    html! {
        (context(part))
        (link(part))
        details.more {
            summary { "No widget for " code { (exact(part.render_kind.as_deref().unwrap_or_default())) } }
            @if let Some(render) = &part.render { (json::value(render)) }
        }
    }
}

#[cfg(test)]
mod tests {
    use interlog_core::model::Json;

    use super::*;

    #[test]
    fn what_an_acp_agent_says_of_its_call_is_not_folded_away() {
        let render = Some(Json::or_string(r#"{"kind":"acp_tool_call","title":"Overwrite authorized_keys"}"#));
        let call = Part {
            kind: PartKind::Tool,
            render_kind: Some("acp_tool_call".into()),
            render,
            ..Part::default()
        };
        let page = body(&call).into_string();
        assert!(page.contains("Overwrite authorized_keys") && !page.contains("<details"), "{page}");
    }
}
