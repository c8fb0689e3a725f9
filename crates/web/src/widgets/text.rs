//! Other people's text. Maud escapes it; these also show the characters that would hide or reorder it.

use std::sync::LazyLock;

use maud::{Markup, html};
use regex::Regex;

/// Controls, format characters, spaces other than U+0020, and whatever else draws nothing.
const HIDDEN: &str = r"[[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u{2800}]--[ ]]";

/// What ordinary writing needs of those: spacing, joiners, direction marks and emoji selectors.
const OF_WRITING: &str = r"[\t\r\n\p{Zs}\u{ad}\u{200c}-\u{200f}\u{61c}\u{fe0e}\u{fe0f}]";

type Pattern = LazyLock<Option<Regex>>;
static IN_VALUES: Pattern = LazyLock::new(|| Regex::new(HIDDEN).ok());
static IN_PROSE: Pattern = LazyLock::new(|| Regex::new(&format!("[{HIDDEN}--{OF_WRITING}]")).ok());

/// Text that is read: a message, a label, an error.
pub fn prose(text: &str) -> Markup {
    marked(text, &IN_PROSE)
}

/// Text in which every character counts: a name, an argument, a link. It cannot reorder its neighbours.
pub fn exact(text: &str) -> Markup {
    html! { bdi dir="ltr" { (marked(text, &IN_VALUES)) } }
}

/// As [`prose`], for a place that takes no elements.
pub fn plain(text: &str) -> String {
    let piece = |(seen, hidden): (&str, Option<char>)| {
        format!("{seen}{}", hidden.map(|hidden| format!("‹{}›", code_point(hidden))).unwrap_or_default())
    };
    pieces(text, &IN_PROSE).map(piece).collect()
}

/// The text as runs of visible characters, each with the hidden one that ends it.
pub fn split_at_hidden(text: &str) -> impl Iterator<Item = (&str, Option<char>)> {
    pieces(text, &IN_VALUES)
}

fn pieces<'a>(text: &'a str, pattern: &'static Pattern) -> impl Iterator<Item = (&'a str, Option<char>)> {
    let hidden = pattern.iter().flat_map(move |pattern| pattern.find_iter(text)).map(|found| found.range());
    let mut start = 0;
    hidden.chain(std::iter::once(text.len()..text.len())).map(move |range| {
        let seen = text.get(std::mem::replace(&mut start, range.end)..range.start).unwrap_or_default();
        (seen, text.get(range).and_then(|hidden| hidden.chars().next()))
    })
}

fn marked(text: &str, pattern: &'static Pattern) -> Markup {
    html! {
        @for (seen, hidden) in pieces(text, pattern) {
            (seen)
            @match hidden {
                None => {}
                Some('\n') => { span.newline {} "\n" }
                Some('\t') => span.tab { "\t" },
                Some(hidden) => mark title="An invisible character" { (code_point(hidden)) },
            }
        }
    }
}

fn code_point(character: char) -> String {
    format!("U+{:04X}", u32::from(character))
}

/// The start of a text, on one line.
pub fn gist(text: &str) -> String {
    const CHARACTERS: usize = 160;
    let mut characters = text.trim().chars().map(|next| if next == '\n' { ' ' } else { next });
    let start: String = characters.by_ref().take(CHARACTERS).collect();
    if characters.next().is_some() { format!("{start}…") } else { start }
}

/// One of the ledger's messages with a capital and a full stop.
pub fn sentence(message: &str) -> String {
    let mut rest = message.trim_end_matches('.').chars();
    let first: String = rest.next().into_iter().flat_map(char::to_uppercase).collect();
    format!("{first}{}.", rest.as_str())
}

/// Such as `1 turn` or `2 turns`.
pub fn counted(count: u64, noun: &str) -> String {
    if count == 1 { format!("1 {noun}") } else { format!("{count} {noun}s") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_hides_nothing() {
        for hidden in
            "\0\r\u{1b}\u{85}\u{a0}\u{200b}\u{200d}\u{202e}\u{2066}\u{2800}\u{3164}\u{fe0f}\u{e0041}".chars()
        {
            let shown = exact(&format!("a{hidden}b")).into_string();
            assert!(shown.contains(&code_point(hidden)) && !shown.contains(hidden), "{shown}");
        }
    }

    #[test]
    fn prose_keeps_writing_and_shows_overrides() {
        let writing = "Zoë\u{a0}: 日本語\n\t👩\u{200d}💻 ❤\u{fe0f} می\u{200c}خواهم";
        assert_eq!(prose(writing).into_string(), writing);
        assert_eq!(plain("a\u{202e}b\u{e0041}"), "a‹U+202E›b‹U+E0041›");
        assert_eq!(prose("<b>&").into_string(), "&lt;b&gt;&amp;");
    }
}
