//! JSON that keeps its key order and its exact numbers.
//!
//! A [`Json`] is valid, compact text. To look inside, parse it into a [`Node`]. Neither goes through
//! `serde_json::Value`, which rounds big numbers and drops repeated keys.

mod canonical;
mod compact;
mod node;
pub(crate) mod number;
mod scan;
mod size;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

pub(crate) use canonical::{Strings, hash_node};
pub use node::{Flaw, Node};
pub(crate) use size::json_bytes;

/// No tree is deeper than this, whatever the settings, so recursion over one is safe.
pub const MAX_DEPTH: usize = 128;

/// A JSON value as compact text. `==` compares the text.
#[derive(Clone)]
pub struct Json(Box<str>);

impl Json {
    /// Checks the text and drops its spacing.
    pub fn new(text: String) -> serde_json::Result<Self> {
        if compact::is_compact(&text) {
            return Ok(Self(text.into()));
        }
        serde_json::from_str::<IgnoredAny>(&text).map_err(|error| with_cause(error, &text))?;
        Ok(Self::from_valid(text.into()))
    }

    /// The JSON of any serialisable value.
    pub fn of<T: Serialize + ?Sized>(value: &T) -> serde_json::Result<Self> {
        serde_json::to_string(value).and_then(Self::new)
    }

    /// A JSON string that holds this text.
    pub fn string(text: &str) -> Self {
        Self::from(&Node::from(text))
    }

    /// `{}`
    pub fn empty_object() -> Self {
        Self::from(&Node::Object(Vec::new()))
    }

    /// The text as JSON if it is JSON, or else as a JSON string: what a model wrote is never lost.
    pub fn or_string(text: &str) -> Self {
        text.parse().unwrap_or_else(|_| Self::string(text))
    }

    fn from_valid(text: Box<str>) -> Self {
        Self(scan::without_spacing(&text).map_or(text, Into::into))
    }

    /// The compact text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether it is `null`.
    pub fn is_null(&self) -> bool {
        self.as_str() == "null"
    }

    /// The value as a tree.
    pub fn node(&self) -> Result<Node<'_>, Flaw> {
        Node::read(self.as_str(), MAX_DEPTH)
    }

    /// Reads the value into a type of the caller's.
    pub fn read<'a, T: Deserialize<'a>>(&'a self) -> serde_json::Result<T> {
        serde_json::from_str(self.as_str())
    }

    /// A string's own text, and any other value's JSON.
    pub fn to_plain_text(&self) -> String {
        self.read().unwrap_or_else(|_| self.as_str().to_owned())
    }

    /// The value indented by two spaces a level, with its numbers and escapes as they are.
    pub fn pretty(&self) -> String {
        scan::indented(self.as_str())
    }

    /// The `kind` of a render.
    pub(crate) fn render_kind(&self) -> Option<String> {
        Some(self.node().ok()?.get("kind")?.as_str()?.to_owned())
    }

    /// A render that has only its kind.
    pub(crate) fn render_of_kind(kind: &str) -> Self {
        Self::from(&Node::object([("kind", kind.into())]))
    }

    /// Its levels of nesting, if they are more than the limit.
    pub(crate) fn depth_past(&self, limit: usize) -> Option<usize> {
        let brackets = |block: &[u8]| block.iter().map(|&byte| u8::from(byte | 0x20 == b'{')).sum::<u8>();
        // Few values have that many brackets at all, and those are quickly counted.
        let most: usize = self.0.as_bytes().chunks(255).map(|block| usize::from(brackets(block))).sum();
        (most > limit).then(|| scan::depth(&self.0)).filter(|&depth| depth > limit)
    }

    /// The value with U+FFFD for each half of a surrogate pair, if it has any.
    pub(crate) fn mended(&self) -> Option<Self> {
        Self::new(scan::with_whole_characters(self.as_str())?).ok()
    }
}

impl From<&Node<'_>> for Json {
    fn from(node: &Node) -> Self {
        let mut text = String::with_capacity(node.rough_length());
        // A node is written as valid JSON unless its number was made by hand from something else.
        node.write(&mut text).ok().and_then(|()| Self::new(text).ok()).unwrap_or_else(|| Self("null".into()))
    }
}

impl From<Json> for String {
    fn from(json: Json) -> Self {
        json.0.into()
    }
}

impl FromStr for Json {
    type Err = serde_json::Error;

    fn from_str(text: &str) -> serde_json::Result<Self> {
        Self::new(text.to_owned())
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

/// Key order and the spelling of numbers and escapes do not count.
impl Hash for Json {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.node() {
            Ok(node) => hash_node(&node, Strings::Verbatim, state),
            Err(_) => self.as_str().hash(state),
        }
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if !serializer.is_human_readable() {
            return serializer.serialize_bytes(self.0.as_bytes());
        }
        self.read::<&RawValue>().map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::from_valid(Box::<RawValue>::deserialize(deserializer)?.into()))
    }
}

/// Where serde_json only passes over a value, it takes a trailing comma for a missing key or item. Where it builds
/// the value, it says what is wrong.
pub(crate) fn with_cause(error: serde_json::Error, text: &str) -> serde_json::Error {
    let place = |error: &serde_json::Error| (error.line(), error.column());
    let built = error.is_syntax().then(|| serde_json::from_str::<serde_json::Value>(text).err()).flatten();
    built.filter(|built| place(built) == place(&error)).unwrap_or(error)
}

/// For a field in which null differs from absence.
pub(crate) fn null_is_a_value<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Json>, D::Error> {
    Json::deserialize(from).map(Some)
}

#[cfg(test)]
mod tests;
