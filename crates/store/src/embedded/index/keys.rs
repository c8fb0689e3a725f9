//! The keys of the index. The first byte says what a key is for.

use std::ops::Range;

use interlog_core::model::Time;

use crate::backend::Answered;
pub use crate::embedded::table::Key;

/// How far the last checkpoint that was begun goes. It is written first.
pub const BEGUN: &[u8] = b"<";
/// How far the last checkpoint that was finished goes. It is written last.
pub const FINISHED: &[u8] = b">";

pub const ANSWER: u8 = b'a';
pub const CHUNK: u8 = b'c';
pub const HOLDING: u8 = b'h';
pub const LANDMARK: u8 = b'l';
pub const LIVE: u8 = b'n';
pub const CHILD: u8 = b'p';
pub const RECORD: u8 = b's';
pub const CREATED: u8 = b't';

/// Never part of UTF-8, so it ends a name, and sorts after every name with the same beginning.
const END: &[u8] = &[0xFF];

/// A key of a kind that has one for each session: [`RECORD`], [`LIVE`] or [`HOLDING`].
pub fn named(kind: u8, session: &str) -> Key {
    [&[kind], session.as_bytes()].concat()
}

pub fn chunk(session: &str, number: u64) -> Key {
    [&[CHUNK], session.as_bytes(), END, &number.to_be_bytes()].concat()
}

pub fn child(parent: &str, child: &str) -> Key {
    [&[CHILD], parent.as_bytes(), END, child.as_bytes()].concat()
}

pub fn created(time: Time, session: &str) -> Key {
    [&[CREATED], time.as_millis().to_be_bytes().as_slice(), session.as_bytes()].concat()
}

/// No name has a NUL, so these sort by name before seq.
pub fn answer(time: Time, session: &str, seq: u64) -> Key {
    [&[ANSWER], time.as_millis().to_be_bytes().as_slice(), session.as_bytes(), &[0], &seq.to_be_bytes()]
        .concat()
}

/// The reverse of [`answer`].
pub fn answered(key: &[u8]) -> Option<Answered> {
    let (time, rest) = key.strip_prefix(&[ANSWER])?.split_first_chunk()?;
    let (session, seq) = rest.split_last_chunk()?;
    let (time, seq) = (Time::from_millis(u64::from_be_bytes(*time)), u64::from_be_bytes(*seq));
    Some(Answered { time, session: name(session.strip_suffix(&[0])?, 0), seq })
}

pub fn landmark(position: u64) -> Key {
    [&[LANDMARK], position.to_be_bytes().as_slice()].concat()
}

/// The keys that go on from `prefix` with a name or a time.
pub fn under(prefix: Key) -> Range<Key> {
    let end = [&prefix, END].concat();
    prefix..end
}

/// The first key after this one.
pub fn after(key: &[u8]) -> Key {
    [key, &[0]].concat()
}

/// The name that ends a key whose other parts have this length.
pub fn name(key: &[u8], start: usize) -> String {
    String::from_utf8_lossy(key.get(start..).unwrap_or_default()).into_owned()
}

/// A key, for a person to read.
pub fn describe(key: &[u8]) -> String {
    let Some((kind, rest)) = key.split_first() else { return "an empty key".into() };
    let first = name(rest.split(|byte| END.contains(byte)).next().unwrap_or_default(), 0);
    match *kind {
        ANSWER => format!("an answer in session {:?}", answered(key).unwrap_or_default().session),
        CHUNK => format!("the locations of events of session {first:?}"),
        HOLDING => format!("the note that session {first:?} has open parts"),
        LIVE => format!("the name of session {first:?}"),
        CHILD => format!("a child of session {first:?}"),
        RECORD => format!("the summary of session {first:?}"),
        CREATED => format!("the time of creation of session {:?}", name(rest, 8)),
        LANDMARK => {
            format!("the feed's position {}", rest.first_chunk().map_or(0, |it| u64::from_be_bytes(*it)))
        }
        _ => format!("the key {}", key.escape_ascii()),
    }
}
