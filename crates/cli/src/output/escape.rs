//! Keeps other people's text from steering the terminal or hiding from the reader.

pub use interlog_core::hidden::{spelled as safe, spelled_json as safe_json, spelled_lines as safe_lines};
use unicode_width::UnicodeWidthChar;

/// As [`safe`], cut to this many columns with an ellipsis.
pub fn clip(text: &str, columns: usize) -> String {
    let start: String = text.chars().take(columns * 4).collect();
    let mut shown = safe(&start);
    let mut width = 0;
    let end = shown.find(|character: char| {
        width += character.width().unwrap_or(0);
        width > columns
    });
    if end.is_some() || start.len() < text.len() {
        shown.truncate(end.unwrap_or(shown.len()));
        shown.pop();
        shown.push('…');
    }
    shown
}

/// The text as one word of a POSIX shell command that is shown for copying.
pub fn shell_word(text: &str) -> String {
    let plain = |character: char| character.is_ascii_alphanumeric() || "-_./:=@,+".contains(character);
    if !text.is_empty() && text.chars().all(plain) {
        return text.to_owned();
    }
    format!("'{}'", safe(text).replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_become_visible() {
        assert_eq!(safe("a\x1b[2J\r\n\u{9b}\x7f"), r"a\u{1b}[2J\r\n\u{9b}\u{7f}");
        assert_eq!(safe("pay\u{202e}\u{200b}\u{200d}\u{e0041}"), r"pay\u{202e}\u{200b}\u{200d}\u{e0041}");
        assert_eq!(safe_lines("one\r\n\ttwo\rthree"), "one\n    two\\rthree");
    }

    #[test]
    fn ordinary_writing_stays_as_it_is() {
        for text in ["Zoë paid 40 €", "日本語", "❤\u{fe0f}", "👩\u{200d}💻", "می\u{200c}خواهم", r"C:\new"]
        {
            assert_eq!(safe(text), text);
        }
    }

    #[test]
    fn escaped_json_has_the_same_value() {
        let text = "é\u{200d}\u{202e}\u{e0041}\u{7f}\n";
        let shown = safe_json(&serde_json::to_string(text).unwrap());
        assert_eq!(shown, r#""é\u200d\u202e\udb40\udc41\u007f\n""#);
        assert_eq!(serde_json::from_str::<String>(&shown).unwrap(), text);
    }

    #[test]
    fn clipping_counts_columns() {
        assert_eq!(clip("abcdef", 6), "abcdef");
        assert_eq!(clip("abcdefg", 6), "abcde…");
        assert_eq!(clip("日本語の本", 6), "日本…");
    }

    #[test]
    fn a_shell_word_runs_nothing() {
        assert_eq!(shell_word("ticket-42"), "ticket-42");
        assert_eq!(shell_word("it's $(x)"), r"'it'\''s $(x)'");
    }
}
