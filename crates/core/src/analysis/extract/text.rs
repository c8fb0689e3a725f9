//! The text of an extract: all of it as one run of bytes, and a list of the passages in that.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, Serializer};

use super::{pack, unsound};
use crate::model::json::Node;
use crate::model::{Data, Event, HitPlace, Json, Result, Time};
use crate::time::millis;

/// A text that goes on from an earlier stretch repeats this much of it, which is more than any phrase can span.
pub(super) const SEAM_BYTES: usize = 4_096;

/// Tools often put JSON in a string, as MCP results do. This many such layers are read as JSON.
const JSON_LAYERS: u8 = 2;

/// Ends each passage. It is not UTF-8, so no phrase reaches across.
const END: u8 = 0xFF;

/// Where one text is from.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Passage {
    pub place: HitPlace,
    pub turn: u64,
    pub part: Option<u64>,
    /// For a text that comes in pieces, this and the time are those of its part's opening.
    pub seq: u64,
    #[serde(with = "millis")]
    pub time: Time,
}

/// One session's texts, in order.
#[derive(Debug, Default)]
pub(super) struct Transcript(BTreeMap<(u64, HitPlace), (Passage, String)>);

impl Transcript {
    /// Goes on with the message that this event opened, or with its call's output, from the end of the text so far.
    pub fn resume(&mut self, opening: &Event, seam: String) {
        let place = piece_of(opening).map_or(HitPlace::Result, |(place, _)| place);
        self.0.insert((opening.seq, place), (Passage::of(opening, place), seam));
    }

    pub fn add(&mut self, event: &Event) {
        let (place, value, words) = match &event.data {
            Data::Text(_) | Data::ToolProgress(_) => return self.join(event),
            Data::TurnStarted(turn) => (HitPlace::Prompt, &None, turn.text.as_ref()),
            Data::ToolStarted(call) => (HitPlace::Arguments, &call.args, None),
            Data::ToolEnded(end) => (HitPlace::Result, &end.output, end.error.as_ref()),
            Data::Elicitation(question) => (HitPlace::Question, &question.payload, None),
            Data::Answer(answer) => (HitPlace::Answer, &answer.content, answer.message.as_ref()),
            Data::Feedback(feedback) => (HitPlace::Feedback, &None, feedback.note.as_ref()),
            Data::ToolRequested(request) => (HitPlace::Feedback, &None, Some(&request.description)),
            // A claim repeats the arguments, and the rest say nothing of the work.
            Data::SessionConfigured(_)
            | Data::TurnEnded(_)
            | Data::RenderHint(_)
            | Data::ToolClaimed(_)
            | Data::PartClosed(_)
            | Data::SessionClosed(_)
            | Data::ApprovalRevoked(_)
            | Data::Unrecognized(_) => return,
        };
        let mut text = value.as_ref().map(in_words).unwrap_or_default();
        if let Some(words) = words {
            text.extend([if text.is_empty() { "" } else { ", " }, words]);
        }
        self.0.insert((event.seq, place), (Passage::of(event, place), text));
    }

    fn join(&mut self, event: &Event) {
        let Some((part, (place, piece))) = event.part.zip(piece_of(event)) else { return };
        let call = self.0.get(&(part, HitPlace::Arguments)).map(|&(call, _)| Passage { place, ..call });
        let passage = call.unwrap_or(Passage::of(event, place));
        self.0.entry((part, place)).or_insert((passage, String::new())).1.push_str(piece);
    }
}

/// What the event adds to a message, or to a call's output so far.
pub(super) fn piece_of(event: &Event) -> Option<(HitPlace, &str)> {
    match &event.data {
        Data::Text(text) => Some((HitPlace::Message, &text.delta)),
        Data::ToolProgress(report) => Some((HitPlace::Result, report.output.as_ref()?)),
        _ => None,
    }
}

impl Passage {
    const fn of(event: &Event, place: HitPlace) -> Self {
        Self { place, turn: event.turn, part: event.part, seq: event.seq, time: event.time }
    }
}

/// A value as one would say it, such as `order: 88213, city: Zürich`: with no quotes, brackets or escapes.
fn in_words(value: &Json) -> String {
    fn write(node: &Node, text: &mut String, layers: u8) {
        if let Some(inner) = (layers > 0).then(|| node.decoded()).flatten() {
            return write(&inner, text, layers - 1);
        }
        let comma = |index| if index == 0 { "" } else { ", " };
        match node {
            Node::Object(entries) => entries.iter().enumerate().for_each(|(index, (key, value))| {
                text.extend([comma(index), key, ": "]);
                write(value, text, layers);
            }),
            Node::Array(items) => items.iter().enumerate().for_each(|(index, item)| {
                text.push_str(comma(index));
                write(item, text, layers);
            }),
            Node::String(scalar) | Node::Number(scalar) => text.push_str(scalar),
            Node::Bool(_) | Node::Null => text.push_str(&node.to_string()),
        }
    }
    let Ok(node) = value.node() else { return value.to_string() };
    let mut text = String::with_capacity(value.as_str().len());
    write(&node, &mut text, JSON_LAYERS);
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
        for (passage, text) in transcript.0.into_values().filter(|(_, text)| !text.is_empty()) {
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
