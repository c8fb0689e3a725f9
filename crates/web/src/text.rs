//! Other people's text. Maud escapes it; these also show the characters that would hide or reorder it.

use interlog_core::hidden::{is_hidden, is_hidden_in_prose};
use maud::{Markup, html};

/// Text that is read: a message, a label, an error.
pub fn prose(text: &str) -> Markup {
    marked(text, is_hidden_in_prose)
}

/// Text in which every character counts: a name, an argument, a link. It cannot reorder its neighbours.
pub fn exact(text: &str) -> Markup {
    html! { bdi dir="ltr" { (marked(text, is_hidden)) } }
}

/// As [`prose`], for a place that takes no elements.
pub fn plain(text: &str) -> String {
    let piece = |(seen, hidden): (&str, Option<char>)| {
        format!("{seen}{}", hidden.map(|hidden| format!("‹{}›", code_point(hidden))).unwrap_or_default())
    };
    pieces(text, is_hidden_in_prose).map(piece).collect()
}

/// The text as runs of visible characters, each with the hidden one that ends it.
pub fn split_at_hidden(text: &str) -> impl Iterator<Item = (&str, Option<char>)> {
    pieces(text, is_hidden)
}

fn pieces(text: &str, is_hidden: fn(char) -> bool) -> impl Iterator<Item = (&str, Option<char>)> {
    text.split(is_hidden)
        .zip(text.chars().filter(move |character| is_hidden(*character)).map(Some).chain([None]))
}

fn marked(text: &str, is_hidden: fn(char) -> bool) -> Markup {
    html! {
        @for (seen, hidden) in pieces(text, is_hidden) {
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
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// Such as `10,000`.
pub fn grouped(count: u64) -> String {
    if count < 1_000 { count.to_string() } else { format!("{},{:03}", grouped(count / 1_000), count % 1_000) }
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
