//! Conditions as people type them. Spaces around one do not count, and a blank one is no condition.

use crate::limits::within;
use crate::model::json::Node;
use crate::model::{Error, PartKind, Reason, Result, TextMap};

/// The most words or labels in one search, each of which is looked for in every candidate.
const MOST_TERMS: usize = 32;

/// Labels that a session must all have.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LabelFilter(Vec<String>);

impl LabelFilter {
    /// Each is `NAME=VALUE`, `NAME: VALUE`, or `NAME` for any value.
    pub fn new(asked: &[String]) -> Self {
        Self(asked.iter().filter_map(|label| given(Some(label))).collect())
    }

    /// Whether every session passes.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A label's name may itself hold `=` or `:`, so the condition is not split ahead.
    pub fn passes(&self, labels: &TextMap) -> bool {
        self.0.iter().all(|asked| {
            labels.iter().any(|(name, value)| {
                let Some(rest) = asked.strip_prefix(name.trim()).map(str::trim_start) else { return false };
                rest.is_empty() || rest.strip_prefix(['=', ':']).map(str::trim_start) == Some(value.trim())
            })
        })
    }
}

/// Words that must all be found, in any letter case.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Words(Vec<String>);

impl Words {
    /// A word that ends in a colon takes the next along, so `team: red` does not find a blue team in a red region.
    pub fn new(search: Option<&str>) -> Result<Self> {
        let mut words: Vec<String> = Vec::new();
        for word in search.unwrap_or_default().to_lowercase().split_whitespace() {
            match words.last_mut().filter(|last| last.ends_with(':')) {
                Some(last) => last.extend([" ", word]),
                None => words.push(word.to_owned()),
            }
        }
        within("search", words.len(), MOST_TERMS, "words").map(|()| Self(words))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn are_in(&self, texts: &[&Haystack]) -> bool {
        self.0.iter().all(|word| texts.iter().any(|text| text.0.contains(word)))
    }
}

/// Text in which [`Words`] are looked for: in lower case, with a line for each piece.
#[derive(Debug, Clone, Default)]
pub(super) struct Haystack(String);

impl Haystack {
    pub fn of_session(name: &str, title: Option<&str>, labels: &TextMap) -> Self {
        let mut haystack = Self::default();
        [name].into_iter().chain(title).for_each(|text| haystack.add(text, usize::MAX));
        for (name, value) in labels {
            haystack.add(&format!("{name}: {value}\n{name}:{value}\n{name}={value}"), usize::MAX);
        }
        haystack
    }

    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    /// Adds as much as fits before it has `most` bytes.
    pub fn add(&mut self, text: &str, most: usize) {
        self.push(text, "\n", most);
    }

    /// Adds a value's keys and scalars as `key: value`, with no quotes or escapes.
    pub fn add_value(&mut self, value: &Node, most: usize) {
        match value {
            Node::Object(entries) => entries.iter().for_each(|(key, value)| {
                self.push(key, ": ", most);
                self.add_value(value, most);
            }),
            Node::Array(items) => items.iter().for_each(|item| self.add_value(item, most)),
            Node::String(text) | Node::Number(text) => self.add(text, most),
            Node::Bool(_) | Node::Null => self.add(&value.to_string(), most),
        }
    }

    fn push(&mut self, text: &str, end: &str, most: usize) {
        if let room @ 1.. = most.saturating_sub(self.0.len()) {
            self.0.extend([&text.split_at(text.floor_char_boundary(room)).0.to_lowercase(), end]);
        }
    }
}

/// The condition, unless it is blank.
pub(super) fn given(text: Option<&String>) -> Option<String> {
    text.map(|text| text.trim()).filter(|text| !text.is_empty()).map(str::to_owned)
}

/// Whether a name meets a condition that [`given`] has read.
pub(super) fn is_named(asked: &Option<String>, name: Option<&str>) -> bool {
    asked.as_deref().is_none_or(|asked| name.map(str::trim) == Some(asked))
}

pub(super) fn check_kind(kind: Option<PartKind>) -> Result<()> {
    let fault = || Error::field(Reason::InvalidRequest, "kind", "must be `tool` or a kind of question");
    if kind == Some(PartKind::Text) { Err(fault()) } else { Ok(()) }
}
