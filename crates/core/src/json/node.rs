//! A JSON value as a tree that borrows from its text.

use std::borrow::Cow;
use std::fmt;

use serde::de::IgnoredAny;

use super::scan::string_extent;

/// No tree is deeper than this, whatever the settings, so recursion over one is safe.
pub const MAX_DEPTH: usize = 128;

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
        Reader { rest: text }.value(depth)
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
                let mut keys: Vec<&str> = entries.iter().map(|(key, _)| key.as_ref()).collect();
                keys.sort_unstable();
                let repeated = keys.array_windows().find(|[a, b]| a == b).map(|[key, _]| *key);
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

impl<'a> From<&'a str> for Node<'a> {
    fn from(text: &'a str) -> Self {
        Self::String(text.into())
    }
}

/// Compact JSON.
impl fmt::Display for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |index: usize| if index == 0 { "" } else { "," };
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Number(text) => f.write_str(text),
            Self::String(text) => write_quoted(f, text),
            Self::Array(items) => {
                f.write_str("[")?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", comma(index))?;
                }
                f.write_str("]")
            }
            Self::Object(entries) => {
                f.write_str("{")?;
                for (index, (key, value)) in entries.iter().enumerate() {
                    f.write_str(comma(index))?;
                    write_quoted(f, key)?;
                    write!(f, ":{value}")?;
                }
                f.write_str("}")
            }
        }
    }
}

fn write_quoted(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    // Not `any`, which stops early and so cannot be vectorised.
    if text.bytes().fold(false, |found, byte| found | matches!(byte, ..b' ' | b'"' | b'\\')) {
        return f.write_str(&serde_json::to_string(text).map_err(|_| fmt::Error)?);
    }
    ["\"", text, "\""].into_iter().try_for_each(|piece| f.write_str(piece))
}

struct Reader<'a> {
    rest: &'a str,
}

impl<'a> Reader<'a> {
    /// The first byte of the next token. The grammar is known to be right, so separators say nothing.
    fn peek(&mut self) -> Result<u8, Flaw> {
        let separators = self.rest.bytes().take_while(|byte| matches!(byte, b',' | b':' | ..=b' ')).count();
        self.take(separators)?;
        self.rest.bytes().next().ok_or(Flaw::Syntax)
    }

    fn take(&mut self, length: usize) -> Result<&'a str, Flaw> {
        let (token, rest) = self.rest.split_at_checked(length).ok_or(Flaw::Syntax)?;
        self.rest = rest;
        Ok(token)
    }

    fn value(&mut self, depth: usize) -> Result<Node<'a>, Flaw> {
        Ok(match self.peek()? {
            b'{' => {
                Node::Object(self.items(depth, |reader| Ok((reader.string()?, reader.value(depth - 1)?)))?)
            }
            b'[' => Node::Array(self.items(depth, |reader| reader.value(depth - 1))?),
            b'"' => Node::String(self.string()?),
            _ => {
                let length = self
                    .rest
                    .bytes()
                    .take_while(|byte| !matches!(byte, b',' | b']' | b'}' | ..=b' '))
                    .count();
                match self.take(length)? {
                    "null" => Node::Null,
                    "true" => Node::Bool(true),
                    "false" => Node::Bool(false),
                    number => Node::Number(number.into()),
                }
            }
        })
    }

    fn items<T>(
        &mut self,
        depth: usize,
        item: impl Fn(&mut Self) -> Result<T, Flaw>,
    ) -> Result<Vec<T>, Flaw> {
        if depth == 0 {
            return Err(Flaw::TooDeep);
        }
        self.take(1)?;
        let mut items = Vec::new();
        while !matches!(self.peek()?, b'}' | b']') {
            items.push(item(self)?);
        }
        self.take(1)?;
        Ok(items)
    }

    fn string(&mut self) -> Result<Cow<'a, str>, Flaw> {
        let (length, has_escapes) = string_extent(self.rest.as_bytes()).ok_or(Flaw::Syntax)?;
        let quoted = self.take(length)?;
        if has_escapes {
            return serde_json::from_str::<String>(quoted).map(Cow::Owned).map_err(|_| Flaw::HalfSurrogate);
        }
        quoted.get(1..length - 1).map(Cow::Borrowed).ok_or(Flaw::Syntax)
    }
}
