//! Characters that a reader cannot see, and that a page or a terminal must therefore spell out.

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
