//! A call as an agent of the Agent Client Protocol presents it.

use super::source::{self, Source};
use super::{Card, Widget, shapes};
use crate::model::Json;
use crate::model::json::Node;

/// The kind of the bridge's renders.
pub(super) const KIND: &str = "acp_tool_call";

/// Its title, each item of its content, and whatever else the render holds.
pub(super) fn description(render: &Node) -> Vec<Widget> {
    let Node::Object(entries) = render else { return Vec::new() };
    let (mut widgets, mut others) = (Vec::new(), Vec::new());
    for (key, value) in entries {
        match (key.as_ref(), value) {
            ("kind", _) => {}
            ("title", Node::String(title)) => {
                widgets.push(Widget::Card(Card { title: Some(title.to_string()), ..Card::default() }));
            }
            ("content", Node::Array(items)) => {
                widgets.extend(items.iter().map(|item| {
                    diff(item).or_else(|| text(item)).unwrap_or_else(|| Widget::Json(item.into()))
                }))
            }
            _ => others.push((key.clone(), value.clone())),
        }
    }
    widgets.extend((!others.is_empty()).then(|| Widget::Json(Json::from(&Node::Object(others)))));
    widgets
}

/// Content that is one diff. It stands in for the arguments and the output of a call that gives none.
pub(super) fn lone_diff(source: &mut Source) -> Option<Widget> {
    let read = |content: &Node| match content {
        Node::Array(items) if items.len() == 1 => diff(items.first()?),
        _ => None,
    };
    source.take(&["content"], read).or_else(|| source.take_all(read))
}

fn diff(item: &Node) -> Option<Widget> {
    (item.get("type")?.as_str()? == "diff").then_some(())?;
    let read =
        |source: &mut Source| source.text(&["type"]).and_then(|_| shapes::diff(source)).map(Widget::Diff);
    source::draw(&item.into(), None, read).filter(|drawn| drawn.rest.is_none()).map(|drawn| drawn.widget)
}

fn text(item: &Node) -> Option<Widget> {
    let block =
        item.get("content").filter(|block| block.get("type").and_then(Node::as_str) == Some("text"))?;
    Some(Widget::Card(Card { text: Some(source::text(block.get("text")?)?), ..Card::default() }))
}
