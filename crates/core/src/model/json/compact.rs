//! Recognises the JSON that nearly every client sends, several times as quickly as serde_json checks it.

use super::scan::plain_length;

const LEVELS: usize = 32;

/// What follows the token that a text starts with, if it starts with one.
type Rest<'a> = Option<&'a [u8]>;

/// Whether the text is valid JSON with no spacing. A deep value gets `false` all the same.
pub(super) fn is_compact(text: &str) -> bool {
    value(text.as_bytes(), LEVELS).is_some_and(<[u8]>::is_empty)
}

fn value(text: &[u8], levels: usize) -> Rest<'_> {
    match text {
        [b'"', ..] => string(text),
        [b'{', b'}', rest @ ..] | [b'[', b']', rest @ ..] => Some(rest),
        [b'{', rest @ ..] => {
            items(rest, b'}', |text| value(string(text)?.strip_prefix(b":")?, levels.checked_sub(1)?))
        }
        [b'[', rest @ ..] => items(rest, b']', |text| value(text, levels.checked_sub(1)?)),
        [b'n', ..] => text.strip_prefix(b"null"),
        [b't', ..] => text.strip_prefix(b"true"),
        [b'f', ..] => text.strip_prefix(b"false"),
        _ => number(text),
    }
}

fn items(mut text: &[u8], end: u8, item: impl Fn(&[u8]) -> Rest<'_>) -> Rest<'_> {
    loop {
        match item(text)? {
            [b',', rest @ ..] => text = rest,
            rest => return rest.strip_prefix(&[end]),
        }
    }
}

fn string(text: &[u8]) -> Rest<'_> {
    let mut text = text.strip_prefix(b"\"")?;
    loop {
        text = match text.get(plain_length(text)..)? {
            [b'"', rest @ ..] => return Some(rest),
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', rest @ ..] => rest,
            [b'\\', b'u', a, b, c, d, rest @ ..] if [*a, *b, *c, *d].iter().all(u8::is_ascii_hexdigit) => {
                rest
            }
            _ => return None,
        };
    }
}

fn number(text: &[u8]) -> Rest<'_> {
    let magnitude = text.strip_prefix(b"-").unwrap_or(text);
    let after_whole = magnitude.strip_prefix(b"0").or_else(|| digits(magnitude))?;
    match after_whole.strip_prefix(b".").map_or(Some(after_whole), digits)? {
        [b'e' | b'E', b'+' | b'-', rest @ ..] | [b'e' | b'E', rest @ ..] => digits(rest),
        rest => Some(rest),
    }
}

fn digits(text: &[u8]) -> Rest<'_> {
    let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    text.get(count..).filter(|_| count > 0)
}
