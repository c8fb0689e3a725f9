//! The widgets that show a call, read once for every inbox.
//!
//! A render only chooses a shape. The widget for a call is filled from its own arguments, and whatever it does not
//! show exactly is handed back beside it. What a render says itself is the agent's word, and is kept apart.

mod acp;
mod config;
mod diff;
mod shapes;
mod source;
#[cfg(test)]
mod tests;

pub use config::{Config, Setting};
pub use diff::{Diff, DiffLine, Mark};
pub use shapes::{Card, Command, Table};
use source::Source;

use crate::LEDGER_ACTOR;
use crate::model::json::Node;
use crate::model::{Json, Part, PartKind, PartState};
use crate::tools::DISPLAY;

/// The ledger reads them with the session locked.
const DISPLAY_BYTES: usize = 64 << 10;

/// The keys of a render that say how to draw and not what, and the MCP bridge's receipts.
const DIRECTIONS: [&str; 5] = ["kind", "names", "of", "delivered", "returned"];

/// Something to draw. Its text is as the agent sent it, so escape it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Widget {
    /// A change to a text.
    Diff(Diff),
    /// A command line.
    Command(Command),
    /// Rows and columns.
    Table(Table),
    /// A title, a text and some facts.
    Card(Card),
    /// A change to nested settings.
    Config(Config),
    /// Any value.
    Json(Json),
    /// Formatted text.
    Markdown(String),
}

/// How to show a tool call.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Rendering {
    /// Drawn from the arguments in force, which are a person's edit if there is one, and from nothing else.
    pub call: Option<Widget>,
    /// Which argument fills which field of `call`, where the render chose that. Show it, or a swap could mislead.
    pub legend: Option<String>,
    /// The arguments that `call` does not show, and on an approval those that it renames. Always show them.
    pub other_args: Option<Json>,
    /// What the agent says of the call. Nothing holds it to that.
    pub described: Vec<Widget>,
    /// Drawn from the output, and shown in its place.
    pub result: Option<Widget>,
    /// What `result` leaves of the output.
    pub other_output: Option<Json>,
    /// It is a call of the built-in `display` tool, so `call` is all that there is to show.
    pub is_display: bool,
}

impl Rendering {
    /// It is empty for a part that is no tool call.
    pub fn of(part: &Part) -> Self {
        if part.kind != PartKind::Tool {
            return Self::default();
        }
        if let Some(widget) = is_display(part).then(|| displayed(part.args.as_ref()).ok()).flatten() {
            return Self { call: Some(widget), is_display: true, ..Self::default() };
        }
        let args = part.approved_args.as_ref().filter(|_| part.edited).or(part.current_args());
        let render = part.render.as_ref().and_then(|render| render.node().ok()).unwrap_or(Node::Null);
        let (kind, names) =
            (render.get("kind").and_then(Node::as_str).unwrap_or_default(), render.get("names"));
        let is_of_output = render.get("of").and_then(Node::as_str) == Some("output");

        let shaped = |source: &mut Source| shapes::read(kind, source);
        let is_decided = part.require_confirmation || part.client;
        let checked = |source: &mut Source| {
            source.check_names(shapes::fields(kind));
            source.keeps_renamed = is_decided;
            shaped(source)
        };
        let chosen = args.filter(|_| !is_of_output).and_then(|args| source::draw(args, names, checked));
        let drawn = chosen
            .or_else(|| source::draw(args?, None, |it| shapes::edit(it).or_else(|| acp::lone_diff(it))));
        let mut rendering = Self { other_args: args.cloned(), ..Self::default() };
        match drawn {
            // Formatting can hide text, so for whoever decides it is only a preview.
            Some(drawn) if matches!(drawn.widget, Widget::Markdown(_)) && is_decided => {
                rendering.described.push(drawn.widget);
            }
            Some(drawn) => {
                (rendering.call, rendering.other_args, rendering.legend) =
                    (Some(drawn.widget), drawn.rest, drawn.legend);
            }
            None => {}
        }
        let said = if kind == acp::KIND { acp::description(&render) } else { description(kind, &render) };
        rendering.described.extend(said.into_iter().filter(|widget| Some(widget) != rendering.call.as_ref()));

        let result =
            part.output.as_ref().filter(|_| part.ended_at.is_some()).and_then(|output| match is_of_output {
                true => source::draw(output, names, shaped),
                false => {
                    source::draw(output, None, acp::lone_diff).filter(|_| part.via.as_deref() == Some("acp"))
                }
            });
        if let Some(drawn) = result {
            (rendering.result, rendering.other_output) = (Some(drawn.widget), drawn.rest);
        }
        rendering
    }
}

/// No token may have the ledger's name, so no other call passes for one.
fn is_display(part: &Part) -> bool {
    part.tool.as_deref() == Some(DISPLAY)
        && part.state == Some(PartState::Succeeded)
        && part.settled_by.as_deref() == Some(LEDGER_ACTOR)
        && !part.require_confirmation
}

/// What the `display` tool shows for these arguments, or else what to tell the model.
pub(crate) fn displayed(args: Option<&Json>) -> Result<Widget, String> {
    if args.is_some_and(|args| args.as_str().len() > DISPLAY_BYTES) {
        return Err(format!("the arguments have more than {DISPLAY_BYTES} bytes; show less at a time"));
    }
    let whole = |kind| source::draw(args?, None, |it| shapes::read(kind, it)).filter(|it| it.rest.is_none());
    whole("table").or_else(|| whole("card")).map(|drawn| drawn.widget).ok_or_else(|| {
        let columns = shapes::MOST_COLUMNS;
        format!(
            "give either a card, with any of `title`, `text` and `fields` (an object), or a table, with `rows` \
             (a list of lists) and any of `title` and `columns` (up to {columns} strings), and nothing else"
        )
    })
}

/// What a render says beside its directions: in its own shape if that fits, and otherwise as it is.
fn description(kind: &str, render: &Node) -> Vec<Widget> {
    let Node::Object(entries) = render else { return Vec::new() };
    let said: Vec<_> =
        entries.iter().filter(|(key, _)| !DIRECTIONS.contains(&key.as_ref())).cloned().collect();
    if said.is_empty() {
        return Vec::new();
    }
    let said = Json::from(&Node::Object(said));
    match source::draw(&said, None, |source| shapes::read(kind, source)) {
        Some(drawn) => [drawn.widget].into_iter().chain(drawn.rest.map(Widget::Json)).collect(),
        None => vec![Widget::Json(said)],
    }
}
