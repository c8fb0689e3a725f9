//! Single passes over text that is known to be valid JSON. None recurses, so depth is no danger.

/// Each byte, and whether it is outside every string.
fn bytes(text: &str) -> impl Iterator<Item = (u8, bool)> {
    let (mut in_string, mut escaped) = (false, false);
    text.bytes().map(move |byte| {
        let structural = !in_string && byte != b'"';
        in_string ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        (byte, structural)
    })
}

/// How many bytes come before the first that a JSON string must escape.
#[inline]
pub(super) fn plain_length(text: &[u8]) -> usize {
    let must_escape = |byte: &u8| (*byte == b'"') | (*byte == b'\\') | (*byte < b' ');
    // With no branch in a block, the compiler tests its sixteen bytes at once.
    let is_plain = |block: &&[u8; 16]| !block.iter().fold(false, |any, byte| any | must_escape(byte));
    let skipped = 16 * text.as_chunks().0.iter().take_while(is_plain).count();
    skipped + text.iter().skip(skipped).take_while(|byte| !must_escape(byte)).count()
}

/// The length of the string that the text starts with, quotes included, and whether it has escapes.
#[inline]
pub(super) fn string_extent(text: &[u8]) -> Option<(usize, bool)> {
    let (mut end, mut has_escapes) = (1, false);
    loop {
        end += plain_length(text.get(end..)?);
        if text.get(end) == Some(&b'"') {
            return Some((end + 1, has_escapes));
        }
        (end, has_escapes) = (end + 2, true);
    }
}

/// The bytes that are outside every string. Strings are most of a value, and are skipped whole.
fn structure(text: &str) -> impl Iterator<Item = u8> {
    let mut rest = text.as_bytes();
    std::iter::from_fn(move || {
        while rest.first() == Some(&b'"') {
            rest = rest.get(string_extent(rest)?.0..)?;
        }
        rest.split_off_first().copied()
    })
}

/// The text with no spacing, if it has any.
pub(super) fn without_spacing(text: &str) -> Option<String> {
    let is_spacing = |&(byte, structural): &(u8, bool)| structural && byte.is_ascii_whitespace();
    structure(text).find(u8::is_ascii_whitespace)?;
    String::from_utf8(bytes(text).filter(|item| !is_spacing(item)).map(|(byte, _)| byte).collect()).ok()
}

pub(super) fn depth(text: &str) -> usize {
    let (mut level, mut deepest) = (0_usize, 0);
    for byte in structure(text) {
        match byte {
            b'{' | b'[' => level += 1,
            b'}' | b']' => level = level.saturating_sub(1),
            _ => continue,
        }
        deepest = deepest.max(level);
    }
    deepest
}

pub(super) fn indented(compact: &str) -> String {
    let mut out = Vec::with_capacity(compact.len() * 2);
    let (mut level, mut just_opened) = (0_usize, false);
    let new_line = |out: &mut Vec<u8>, level: usize| {
        out.push(b'\n');
        out.resize(out.len() + 2 * level.min(super::MAX_DEPTH), b' ');
    };
    for (byte, structural) in bytes(compact) {
        let closes = structural && matches!(byte, b'}' | b']');
        level = level.saturating_sub(usize::from(closes));
        if closes != just_opened {
            new_line(&mut out, level);
        }
        out.push(byte);
        just_opened = structural && matches!(byte, b'{' | b'[');
        level += usize::from(just_opened);
        match (byte, structural) {
            (b',', true) => new_line(&mut out, level),
            (b':', true) => out.push(b' '),
            _ => {}
        }
    }
    String::from_utf8_lossy(&out).into_owned()
}

/// The text with `\ufffd` for each escape that is half a surrogate pair, if it has any.
pub(super) fn with_whole_characters(text: &str) -> Option<String> {
    const ESCAPE: usize = r"\ud83d".len();
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + ESCAPE)?.strip_prefix(r"\u")?, 16).ok();
    let mut mended = None;
    let mut at = 0;
    while let Some(offset) = text.as_bytes().get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += offset;
        at += match (unit(at), unit(at + ESCAPE)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 2 * ESCAPE,
            (Some(0xD800..=0xDFFF), _) => {
                mended.get_or_insert_with(|| text.to_owned()).replace_range(at..at + ESCAPE, r"\ufffd");
                ESCAPE
            }
            _ => 2,
        };
    }
    mended
}
