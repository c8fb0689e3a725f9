//! Characters that a reader cannot see, and that a page or a terminal must therefore spell out.

use std::fmt::Write;
use std::sync::LazyLock;

use regex_syntax::hir::{Class, ClassUnicodeRange, HirKind};

/// Controls, format characters, spaces other than U+0020, and whatever else draws nothing.
static HIDDEN: LazyLock<Vec<ClassUnicodeRange>> =
    LazyLock::new(|| ranges(r"[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u{2800}]"));

/// Spacing, joiners, direction marks and emoji selectors.
static OF_WRITING: LazyLock<Vec<ClassUnicodeRange>> =
    LazyLock::new(|| ranges(r"[\t\r\n\p{Zs}\u{ad}\u{200c}-\u{200f}\u{61c}\u{fe0e}\u{fe0f}]"));

/// Whether the character draws nothing, and is not a plain space.
pub fn is_hidden(character: char) -> bool {
    if character.is_ascii() { character.is_ascii_control() } else { contains(&HIDDEN, character) }
}

/// Whether it is hidden, and ordinary writing has no need of it.
pub fn is_hidden_in_prose(character: char) -> bool {
    is_hidden(character) && !contains(&OF_WRITING, character)
}

/// The text on one line, with control, bidi and invisible characters as escapes.
pub fn spelled(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    let mut after_glyph = false;
    for character in text.chars() {
        let hidden = is_hidden(character);
        if hidden && !(after_glyph && shapes_a_glyph(character)) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
        after_glyph = !hidden && !character.is_ascii();
    }
    shown
}

/// As [`spelled`], but line breaks stay, and a tab is four spaces.
pub fn spelled_lines(text: &str) -> String {
    let text = text.replace("\r\n", "\n").replace('\t', "    ");
    text.split('\n').map(spelled).collect::<Vec<_>>().join("\n")
}

/// JSON text that has the same value, with every hidden character as a `\u` escape.
pub fn spelled_json(json: &str) -> String {
    let mut shown = String::with_capacity(json.len());
    for character in json.chars() {
        // In valid JSON a line break is spacing, and any other hidden character is inside a string.
        if character != '\n' && is_hidden(character) {
            for unit in character.encode_utf16(&mut [0; 2]) {
                let _ = write!(shown, "\\u{unit:04x}");
            }
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Emoji, Persian and the Indic scripts need one of these after a visible character.
const fn shapes_a_glyph(character: char) -> bool {
    matches!(character, '\u{200c}' | '\u{200d}' | '\u{fe0e}' | '\u{fe0f}')
}

fn ranges(class: &str) -> Vec<ClassUnicodeRange> {
    match regex_syntax::parse(class).map(|class| class.into_kind()) {
        Ok(HirKind::Class(Class::Unicode(class))) => class.ranges().to_vec(),
        _ => Vec::new(),
    }
}

fn contains(ranges: &[ClassUnicodeRange], character: char) -> bool {
    ranges
        .get(ranges.partition_point(|range| range.end() < character))
        .is_some_and(|range| range.start() <= character)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_draws_nothing_is_hidden_and_prose_keeps_its_joiners() {
        assert!("\x1b\u{202e}\u{3164}\u{2800}\u{e0041}\u{e000}".chars().all(is_hidden_in_prose));
        assert!("\n\u{a0}\u{200d}\u{fe0f}".chars().all(|it| is_hidden(it) && !is_hidden_in_prose(it)));
        assert!(!"a é日👩".chars().any(is_hidden));
    }
}
