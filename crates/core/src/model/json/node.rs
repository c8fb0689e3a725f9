//! A JSON value as a tree that borrows from its text.

use std::borrow::Cow;
use std::fmt;

use serde::de::IgnoredAny;
use smallvec::SmallVec;

use super::MAX_DEPTH;
use super::scan::{plain_length, string_extent};

/// A JSON value. Objects keep their order and any repeated key; numbers keep their text.
#[derive(Debug, Clone, PartialEq)]
pub enum Node<'a> {
    /// `null`
    Null,
    /// `true` or `false`
    Bool(bool),
    /// A number as it was written.
    Number(Cow<'a, str>),
    /// A string, with its escapes decoded.
    String(Cow<'a, str>),
    /// A list.
    Array(Vec<Node<'a>>),
    /// Keys and values, in order.
    Object(Vec<(Cow<'a, str>, Node<'a>)>),
}

/// Why text is not a tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    /// It is not JSON.
    #[error("is not valid JSON")]
    Syntax,
    /// It is nested too deeply.
    #[error("is nested too deeply")]
    TooDeep,
    /// It has an escape that is no character.
    #[error("holds half a surrogate pair, such as an emoji that was cut in two")]
    HalfSurrogate,
}

impl<'a> Node<'a> {
    /// Parses any text.
    pub fn parse(text: &'a str) -> Result<Self, Flaw> {
        Self::parse_within(text, MAX_DEPTH)
    }

    pub(super) fn parse_within(text: &'a str, depth: usize) -> Result<Self, Flaw> {
        serde_json::from_str::<IgnoredAny>(text).map_err(|_| Flaw::Syntax)?;
        Self::read(text, depth)
    }

    /// Builds the tree of text whose grammar serde_json has already checked.
    pub(super) fn read(text: &'a str, depth: usize) -> Result<Self, Flaw> {
        let mut reader = Reader { text, at: 0, flaw: None };
        let node = reader.value(depth);
        reader.flaw.map_or(Ok(node), Err)
    }

    /// An object with these entries.
    pub fn object(entries: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::Object(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    /// The first value under a key, if this is an object that has it.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::Object(entries) = self else { return None };
        entries.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// The text, if this is a string.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// The object or array that this string holds as JSON text, if it is such a string.
    pub fn decoded(&self) -> Option<Node<'_>> {
        self.decoded_within(MAX_DEPTH)
    }

    pub(super) fn decoded_within(&self, depth: usize) -> Option<Node<'_>> {
        Node::parse_within(self.as_str().filter(|_| self.may_hold_json())?, depth).ok()
    }

    /// Whether it is one of the ways beside `{}` in which providers and languages spell "no arguments".
    pub fn is_nothing(&self) -> bool {
        match self {
            Self::Null => true,
            Self::String(text) => text.trim().is_empty(),
            Self::Array(items) => items.is_empty(),
            Self::Bool(_) | Self::Number(_) | Self::Object(_) => false,
        }
    }

    /// Whether any string in the tree starts as a JSON object or array does.
    pub(crate) fn may_hold_json(&self) -> bool {
        match self {
            Self::String(text) => text.trim_start().starts_with(['{', '[']),
            Self::Array(items) => items.iter().any(Self::may_hold_json),
            Self::Object(entries) => entries.iter().any(|(_, value)| value.may_hold_json()),
            _ => false,
        }
    }

    /// A key that some object in the tree has twice.
    pub fn repeated_key(&self) -> Option<&str> {
        match self {
            Self::Array(items) => items.iter().find_map(Self::repeated_key),
            Self::Object(entries) => {
                let sorted = by_key(entries);
                let repeated =
                    sorted.array_windows().find(|[a, b]| a.0 == b.0).map(|&[(key, _), _]| key.as_ref());
                repeated.or_else(|| entries.iter().find_map(|(_, value)| value.repeated_key()))
            }
            _ => None,
        }
    }

    /// A copy that borrows nothing.
    pub fn into_owned(self) -> Node<'static> {
        let own = |text: Cow<str>| Cow::Owned(text.into_owned());
        match self {
            Self::Null => Node::Null,
            Self::Bool(value) => Node::Bool(value),
            Self::Number(text) => Node::Number(own(text)),
            Self::String(text) => Node::String(own(text)),
            Self::Array(items) => Node::Array(items.into_iter().map(Self::into_owned).collect()),
            Self::Object(entries) => {
                Node::Object(entries.into_iter().map(|(key, value)| (own(key), value.into_owned())).collect())
            }
        }
    }
}

/// An object's entries in the order of their keys. Most objects are small enough to need no allocation.
pub(super) fn by_key<'e, V>(entries: &'e [(Cow<'e, str>, V)]) -> SmallVec<[&'e (Cow<'e, str>, V); 8]> {
    let mut sorted: SmallVec<[_; 8]> = entries.iter().collect();
    sorted.sort_by(|(a, _), (b, _)| a.bytes().cmp(b.bytes()));
    sorted
}

impl<'a> From<&'a str> for Node<'a> {
    fn from(text: &'a str) -> Self {
        Self::String(text.into())
    }
}

/// Compact JSON.
impl fmt::Display for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f)
    }
}

impl Node<'_> {
    pub(super) fn write(&self, out: &mut impl fmt::Write) -> fmt::Result {
        let comma = |out: &mut dyn fmt::Write, index| if index == 0 { Ok(()) } else { out.write_char(',') };
        match self {
            Self::Null => out.write_str("null"),
            Self::Bool(value) => out.write_str(if *value { "true" } else { "false" }),
            Self::Number(text) => out.write_str(text),
            Self::String(text) => write_quoted(out, text),
            Self::Array(items) => {
                out.write_char('[')?;
                for (index, item) in items.iter().enumerate() {
                    comma(out, index)?;
                    item.write(out)?;
                }
                out.write_char(']')
            }
            Self::Object(entries) => {
                out.write_char('{')?;
                for (index, (key, value)) in entries.iter().enumerate() {
                    comma(out, index)?;
                    write_quoted(out, key)?;
                    out.write_char(':')?;
                    value.write(out)?;
                }
                out.write_char('}')
            }
        }
    }

    /// Of its text, if nothing in it is escaped.
    pub(super) fn rough_length(&self) -> usize {
        match self {
            Self::Null | Self::Bool(_) => "false".len(),
            Self::Number(text) => text.len(),
            Self::String(text) => text.len() + 2,
            Self::Array(items) => 2 + items.iter().map(|item| item.rough_length() + 1).sum::<usize>(),
            Self::Object(entries) => {
                2 + entries.iter().map(|(key, value)| key.len() + value.rough_length() + 4).sum::<usize>()
            }
        }
    }
}

fn write_quoted(out: &mut impl fmt::Write, text: &str) -> fmt::Result {
    if plain_length(text.as_bytes()) < text.len() {
        return out.write_str(&serde_json::to_string(text).map_err(|_| fmt::Error)?);
    }
    out.write_char('"')?;
    out.write_str(text)?;
    out.write_char('"')
}

/// The first flaw is kept here, and ends the text. Returning it instead would copy each node several times.
struct Reader<'a> {
    text: &'a str,
    at: usize,
    flaw: Option<Flaw>,
}

impl<'a> Reader<'a> {
    fn fail(&mut self, flaw: Flaw) {
        self.flaw.get_or_insert(flaw);
        self.at = self.text.len();
    }

    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    /// The first byte of the next token. The grammar is known to be right, so separators say nothing.
    fn peek(&mut self) -> Option<u8> {
        while let b',' | b':' | ..=b' ' = self.rest().first()? {
            self.at += 1;
        }
        self.rest().first().copied()
    }

    fn take(&mut self, length: usize) -> &'a str {
        self.at += length;
        self.text.get(self.at - length..self.at).unwrap_or_default()
    }

    fn value(&mut self, depth: usize) -> Node<'a> {
        match self.peek() {
            Some(b'{') => {
                Node::Object(self.items(depth, |reader| (reader.string(), reader.value(depth - 1))))
            }
            Some(b'[') => Node::Array(self.items(depth, |reader| reader.value(depth - 1))),
            Some(b'"') => Node::String(self.string()),
            _ => {
                let token =
                    self.rest().iter().take_while(|byte| !matches!(byte, b',' | b']' | b'}' | ..=b' '));
                match self.take(token.count()) {
                    "null" => Node::Null,
                    "true" => Node::Bool(true),
                    "false" => Node::Bool(false),
                    number => Node::Number(number.into()),
                }
            }
        }
    }

    fn items<T>(&mut self, depth: usize, item: impl Fn(&mut Self) -> T) -> Vec<T> {
        if depth == 0 {
            self.fail(Flaw::TooDeep);
        }
        self.at += 1;
        let has_next = |reader: &mut Self| !matches!(reader.peek(), None | Some(b'}' | b']'));
        let mut items = if has_next(self) { Vec::with_capacity(4) } else { Vec::new() };
        while has_next(self) {
            items.push(item(self));
        }
        self.at += 1;
        items
    }

    #[inline]
    fn string(&mut self) -> Cow<'a, str> {
        match string_extent(self.rest()) {
            Some((length, false)) => self.take(length).get(1..length - 1).unwrap_or_default().into(),
            extent => self.unescaped(extent.map_or(0, |(length, _)| length)).into(),
        }
    }

    fn unescaped(&mut self, length: usize) -> String {
        serde_json::from_str(self.take(length))
            .inspect_err(|_| self.fail(Flaw::HalfSurrogate))
            .unwrap_or_default()
    }
}
