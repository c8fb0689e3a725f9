//! The text of an extract: all of it as one run of bytes, and a list of the passages in that.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, Serializer};

use super::{pack, unsound};
use crate::model::json::Node;
use crate::model::{Data, Event, HitPlace, Json, Result, Time};
use crate::time::millis;

/// A text that goes on from an earlier stretch repeats this much of it, which is more than any phrase can span.
const SEAM_BYTES: usize = 4_096;

/// Ends each passage. It is not UTF-8, so no phrase reaches across.
const END: u8 = 0xFF;

/// Where one text is from.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Passage {
    pub place: HitPlace,
    pub turn: u64,
    pub part: Option<u64>,
    /// Of its first piece.
    pub seq: u64,
    #[serde(with = "millis")]
    pub time: Time,
}

/// One session's texts, by the seq at which each begins.
#[derive(Debug, Default)]
pub(super) struct Transcript {
    texts: BTreeMap<u64, (Passage, String)>,
    /// The seq at which each part's running text begins.
    running: BTreeMap<u64, u64>,
}

impl Transcript {
    /// Keeps the end of a text that may go on.
    pub fn recall(&mut self, event: &Event) {
        if let Some(text) = self.join(event)
            && text.len() > 2 * SEAM_BYTES
        {
            text.drain(..text.floor_char_boundary(text.len() - SEAM_BYTES));
        }
    }

    pub fn add(&mut self, event: &Event) {
        let (place, value, words) = match &event.data {
            Data::Text(_) | Data::ToolProgress(_) => return drop(self.join(event)),
            Data::TurnStarted(turn) => (HitPlace::Prompt, &None, &turn.text),
            Data::ToolStarted(call) => (HitPlace::Arguments, &call.args, &None),
            Data::ToolEnded(end) => (HitPlace::Result, &end.output, &end.error),
            Data::Elicitation(question) => (HitPlace::Question, &question.payload, &None),
            Data::Answer(answer) => (HitPlace::Answer, &answer.content, &answer.message),
            Data::Feedback(feedback) => (HitPlace::Feedback, &None, &feedback.note),
            // A claim repeats the arguments, and the rest say nothing of the work.
            Data::SessionConfigured(_)
            | Data::TurnEnded(_)
            | Data::RenderHint(_)
            | Data::ToolClaimed(_)
            | Data::PartClosed(_)
            | Data::ToolRequested(_)
            | Data::SessionClosed(_)
            | Data::ApprovalRevoked(_)
            | Data::Unrecognized(_) => return,
        };
        let mut text = value.as_ref().map(in_words).unwrap_or_default();
        if let Some(words) = words {
            text.extend([if text.is_empty() { "" } else { ", " }, words]);
        }
        self.texts.insert(event.seq, (Passage::of(event, place), text));
    }

    /// Adds a piece of a message, or of a call's output so far, to the pieces before it.
    fn join(&mut self, event: &Event) -> Option<&mut String> {
        let (place, piece) = match &event.data {
            Data::Text(text) => (HitPlace::Message, &text.delta),
            Data::ToolProgress(report) => (HitPlace::Result, report.output.as_ref()?),
            _ => return None,
        };
        let seq = *self.running.entry(event.part?).or_insert(event.seq);
        let (_, text) = self.texts.entry(seq).or_insert_with(|| (Passage::of(event, place), String::new()));
        text.push_str(piece);
        Some(text)
    }
}

impl Passage {
    const fn of(event: &Event, place: HitPlace) -> Self {
        Self { place, turn: event.turn, part: event.part, seq: event.seq, time: event.time }
    }
}

/// A value as one would say it, such as `order: 88213, city: Zürich`: with no quotes, brackets or escapes.
fn in_words(value: &Json) -> String {
    fn write(node: &Node, text: &mut String) {
        let comma = |index| if index == 0 { "" } else { ", " };
        match node {
            Node::Object(entries) => entries.iter().enumerate().for_each(|(index, (key, value))| {
                text.extend([comma(index), key, ": "]);
                write(value, text);
            }),
            Node::Array(items) => items.iter().enumerate().for_each(|(index, item)| {
                text.push_str(comma(index));
                write(item, text);
            }),
            Node::String(scalar) | Node::Number(scalar) => text.push_str(scalar),
            Node::Bool(_) | Node::Null => text.push_str(&node.to_string()),
        }
    }
    let Ok(node) = value.node() else { return value.to_string() };
    let mut text = String::with_capacity(value.as_str().len());
    write(node.decoded().as_ref().unwrap_or(&node), &mut text);
    text
}

/// A passage with its session, as a place in the list of names, and the offset of its text.
type Entry = (usize, usize, Passage);

#[derive(Default)]
pub(super) struct Writer {
    bytes: Vec<u8>,
    sessions: Vec<String>,
    entries: Vec<Entry>,
}

impl Writer {
    pub fn add(&mut self, session: &str, transcript: Transcript) {
        for (passage, text) in transcript.texts.into_values().filter(|(_, text)| !text.is_empty()) {
            self.entries.push((self.sessions.len(), self.bytes.len(), passage));
            self.bytes.extend(text.as_bytes());
            self.bytes.push(END);
        }
        self.sessions.push(session.to_owned());
    }

    pub fn pack(&self) -> Result<Vec<u8>> {
        struct Whole<'a>(&'a [u8]);
        impl Serialize for Whole<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_bytes(self.0)
            }
        }
        pack(&(Whole(&self.bytes), &self.sessions, &self.entries))
    }
}

/// The text section. Its list is decoded only once something is found.
pub struct Texts<'a> {
    pub bytes: &'a [u8],
    list: &'a [u8],
}

impl<'a> Texts<'a> {
    pub(super) fn read(section: &'a [u8]) -> Result<Self> {
        postcard::take_from_bytes(section).map(|(bytes, list)| Self { bytes, list }).map_err(unsound)
    }

    /// Each passage with its session and its text. Those of one session are together, and in order.
    pub fn passages(&self) -> Result<Vec<(&'a str, Passage, &'a [u8])>> {
        let (sessions, entries): (Vec<&str>, Vec<Entry>) =
            postcard::from_bytes(self.list).map_err(unsound)?;
        let ends = entries.iter().skip(1).map(|&(_, start, _)| start).chain([self.bytes.len()]);
        let passage = |(&(session, start, passage), end): (&Entry, usize)| {
            Some((*sessions.get(session)?, passage, self.bytes.get(start..end)?.strip_suffix(&[END])?))
        };
        entries
            .iter()
            .zip(ends)
            .map(passage)
            .collect::<Option<_>>()
            .ok_or_else(|| unsound("a passage is cut"))
    }
}
