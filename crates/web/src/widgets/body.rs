//! What a part asks, calls or returns, whether or not it still waits.
//!
//! The core says which widgets a call has, and which arguments they leave out. Those are always shown, so no render
//! hint can hide one.

use interlog_core::form::DEGRADED_PREFIX;
use interlog_core::model::{Json, Part, PartKind, PartState};
use interlog_core::render::Rendering;
use maud::{Markup, html};

use super::shapes::{self, Fidelity};
use crate::text::{exact, gist, prose, sentence};
use crate::{json, markdown};

/// The lines of a running call's output that are shown.
const TAIL_LINES: usize = 200;

pub fn render(part: &Part) -> Markup {
    html! {
        @if let Some(note) = part.restore_note() { p.notice.warning { (note) } }
        @if part.kind == PartKind::Tool { (call(part)) }
        @if let Some(context) = &part.context { .context.markdown { (markdown::render(context)) } }
        (link(part))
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

/// What the built-in `display` tool shows, if this is a call of it.
pub fn display(part: &Part) -> Option<Markup> {
    let rendering = (part.kind == PartKind::Tool).then(|| Rendering::of(part)).filter(|it| it.is_display)?;
    Some(html! {
        .shown.stack {
            (shapes::render(&rendering.call?, Fidelity::Readable))
            @if let Some(others) = &rendering.other_args { (json::value(others)) }
        }
    })
}

fn call(part: &Part) -> Markup {
    let Rendering { call, legend, other_args, described, .. } = Rendering::of(part);
    let edit = part.approved_args.as_ref().filter(|_| part.edited).or(part.edited_args.as_ref());
    html! {
        section.arguments aria-label="Arguments" {
            h3 { "Arguments" }
            @if let Some(widget) = &call { (shapes::render(widget, Fidelity::Exact)) }
            @if let Some(legend) = &legend { p.hint { (prose(&sentence(legend))) } }
            @match (edit, &other_args) {
                (Some(edit), _) => (json::diff(part.args.as_ref(), edit)),
                (None, Some(others)) => (json::value(others)),
                (None, None) if call.is_some() => {}
                (None, None) if part.arg_keys.is_empty() || part.args.is_some() => p.hint { "None." },
                (None, None) => p.hint {
                    "The values were not recorded. The arguments’ names: "
                    @for (index, key) in part.arg_keys.iter().enumerate() { @if index > 0 { ", " } code { (exact(key)) } }
                },
            }
        }
        // It may say more than the arguments do, so it is not folded.
        @if !described.is_empty() {
            section.described {
                h3 { "As the agent describes it" }
                @for widget in &described { (shapes::render(widget, Fidelity::Readable)) }
            }
        }
    }
}

/// The call's widget as it would be with these arguments.
pub fn edited(part: &Part, args: &Json) -> Markup {
    let mut part = part.clone();
    part.edited_args = Some(args.clone());
    let Rendering { call, legend, .. } = Rendering::of(&part);
    html! {
        @if let Some(widget) = &call {
            .arguments {
                h3 { "The call with your changes" }
                (shapes::render(widget, Fidelity::Exact))
                @if let Some(legend) = &legend { p.hint { (prose(&sentence(legend))) } }
            }
        }
    }
}

pub fn attributes(part: &Part) -> Markup {
    html! {
        @if !part.attributes.is_empty() {
            p.facts.attributes { @for (name, value) in &part.attributes { span { (exact(name)) ": " b { (exact(value)) } } } }
        }
    }
}

/// How far a running call has got, for the line that is always in view.
pub fn progress(part: &Part) -> Markup {
    let Some(progress) = part.progress.as_ref().filter(|_| part.state == Some(PartState::Running)) else {
        return Markup::default();
    };
    let status = progress.status().unwrap_or_else(|| progress.tail(1).to_owned());
    html! {
        span.progress {
            @if let Some(fraction) = progress.fraction() { progress value=(format!("{fraction:.3}")) aria-label="Progress" {} }
            span dir="auto" { (prose(&gist(&status))) }
        }
    }
}

/// What a call has returned, or has written so far.
pub fn output(part: &Part) -> Markup {
    let Some(output) = part.output.as_ref().filter(|_| part.kind == PartKind::Tool) else {
        let Some(progress) = part.progress.as_ref().filter(|it| !it.output.is_empty()) else {
            return Markup::default();
        };
        let tail = progress.tail(TAIL_LINES);
        return html! {
            section {
                h3 { "Output so far" @if tail.trim_end().len() < progress.output.trim_end().len() { ": the last " (TAIL_LINES) " lines" } }
                .values.code { (prose(tail)) }
            }
        };
    };
    html! {
        section.output {
            h3 { "Output" }
            @let Rendering { result, other_output, .. } = Rendering::of(part);
            @if let Some(widget) = &result { (shapes::render(widget, Fidelity::Readable)) }
            @if let Some(rest) = other_output.as_ref().or(result.is_none().then_some(output)) { (json::value(rest)) }
        }
    }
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
        let page = super::render(&call).into_string();
        assert!(page.contains("Overwrite authorized_keys") && !page.contains("<details"), "{page}");
    }
}
