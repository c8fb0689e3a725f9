//! JSON for people: whole, with exact numbers and no hidden character.

use std::time::Duration;

use interlog_core::json::Node;
use interlog_core::model::Json;
use maud::{Markup, html};
use similar::{ChangeTag, TextDiff};

use crate::text::{exact, split_at_hidden};

/// Past this a value is shown as compact text: markup and indentation would multiply its size.
const RICH_BYTES: usize = 256 << 10;

/// Past this the diff is still right, but may not be the shortest.
const DIFF_TIME: Duration = Duration::from_millis(200);

/// An object as a row for each key, and anything else as it is.
pub fn value(json: &Json) -> Markup {
    match json.node().ok().filter(|_| json.as_str().len() <= RICH_BYTES) {
        Some(Node::Object(entries)) if !entries.is_empty() => html! {
            dl.values.code { @for (key, value) in &entries { dt { (exact(key)) } dd { (outer(value)) } } }
        },
        Some(node) => html! { .values.code { (outer(&node)) } },
        None => html! { .values.code { (source(json)) } },
    }
}

/// A value on its own, as in a cell.
pub fn inline(json: &Json) -> Markup {
    json.node()
        .ok()
        .filter(|_| json.as_str().len() <= RICH_BYTES)
        .map_or_else(|| html! { (source(json)) }, |node| outer(&node))
}

/// A string reads best without JSON's escapes. The stylesheet adds its quotes.
fn outer(node: &Node) -> Markup {
    match node {
        Node::String(text) => html! { span.string { (exact(text)) } },
        _ => inner(node, 0),
    }
}

fn inner(node: &Node, depth: usize) -> Markup {
    let line = |depth: usize| format!("\n{}", "  ".repeat(depth));
    let is_scalar = |node: &Node| !matches!(node, Node::Array(_) | Node::Object(_));
    // With its quotes escaped, no text can pass for the structure around it.
    let escaped = |text: &str| exact(&text.replace('\\', r"\\").replace('"', r#"\""#));
    html! {
        @match node {
            Node::String(text) => span.string { (escaped(text)) },
            Node::Array(items) if items.iter().all(is_scalar) => {
                "[" @for (index, item) in items.iter().enumerate() { @if index > 0 { ", " } (inner(item, depth)) } "]"
            }
            Node::Array(items) => {
                "["
                @for (index, item) in items.iter().enumerate() {
                    @if index > 0 { "," } (line(depth + 1)) (inner(item, depth + 1))
                }
                (line(depth)) "]"
            }
            Node::Object(entries) if !entries.is_empty() => {
                "{"
                @for (index, (key, value)) in entries.iter().enumerate() {
                    @if index > 0 { "," } (line(depth + 1)) span.key { "\"" (escaped(key)) "\"" } ": " (inner(value, depth + 1))
                }
                (line(depth)) "}"
            }
            literal => span.literal { (literal) },
        }
    }
}

/// JSON text with the same value, in which only hidden characters are escaped, however the sender spelt it.
pub fn source(json: &Json) -> String {
    let respelt = json.node().map_or_else(|_| json.clone(), |node| Json::from(&node));
    let text = if respelt.as_str().len() <= RICH_BYTES { respelt.pretty() } else { respelt.into() };
    let mut source = String::with_capacity(text.len());
    for (seen, hidden) in split_at_hidden(&text) {
        source.push_str(seen);
        match hidden {
            // Outside a string, since JSON has no raw line break inside one.
            Some('\n') => source.push('\n'),
            Some(hidden) => {
                source.extend(hidden.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
            }
            None => {}
        }
    }
    source
}

/// The source, broken after each `\n` of a string, so that a text is compared by its own lines.
fn unfolded(json: &Json) -> String {
    let source = source(json);
    if json.as_str().len() > RICH_BYTES {
        return source;
    }
    // An `n` after an escaped backslash is only a letter.
    Vec::from_iter(source.split(r"\\").map(|run| run.replace(r"\n", "\\n\n"))).join(r"\\")
}

/// Every line of both, with those that differ marked.
pub fn diff(before: Option<&Json>, after: &Json) -> Markup {
    let (before, after) = (unfolded(before.unwrap_or(&Json::empty_object())), unfolded(after));
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&before, &after);
    html! {
        .diff.code role="group" aria-label="Changes to the arguments" {
            @for change in diff.iter_all_changes() {
                @let line = change.value().trim_end_matches('\n');
                @match change.tag() {
                    ChangeTag::Equal => div { (line) },
                    ChangeTag::Delete => del { (line) },
                    ChangeTag::Insert => ins { (line) },
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn source_has_the_same_value_and_hides_nothing() {
        let json: Json = "{\"a\":\"\\u00e9\u{202e}\u{e0041}\\n\",\"n\":1.10}".parse().unwrap();
        let shown = source(&json);
        assert_eq!(shown, "{\n  \"a\": \"é\\u202e\\udb40\\udc41\\n\",\n  \"n\": 1.10\n}");
        assert_eq!(Node::parse(&shown), json.node());
    }

    #[test]
    fn a_changed_text_is_compared_by_its_own_lines() {
        let text = |line: &str| format!(r#"["a\n{line}\nc:\\new\\\nd"]"#).parse::<Json>().unwrap();
        let shown = diff(Some(&text("b")), &text("B")).into_string();
        assert!(shown.contains(r"<del>b\n</del><ins>B\n</ins><div>c:\\new\\\n</div>"), "{shown}");
    }

    #[test]
    fn a_nested_string_cannot_pass_for_two() {
        let shown = value(&r#"[ "a\", \"b" ]"#.parse().unwrap()).into_string();
        assert!(shown.contains(r"a\&quot;, \&quot;b"), "{shown}");
    }

    #[test]
    fn a_huge_value_is_whole_and_does_not_swell() {
        let json: Json = format!("[{}\"end\"]", "[[1]],".repeat(RICH_BYTES / 4)).parse().unwrap();
        let shown = value(&json).into_string();
        assert!(shown.contains("end") && shown.len() < json.as_str().len() + 100);
    }
}
