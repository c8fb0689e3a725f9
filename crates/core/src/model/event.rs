//! An event on its way in, and as it is stored.
#![expect(missing_docs, reason = "each field is documented once, in proto/interlog/v1/events.proto")]

use std::collections::BTreeMap;
use std::ops::Not;

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_with::skip_serializing_none;

use super::growing::growing;
use super::{Capture, Data, Form, Json, Judgement, PartState, Person, TextMap, Time, Voter, json};

/// An event on its way in.
#[derive(Debug, Clone, PartialEq)]
pub struct NewEvent {
    pub id: Option<String>,
    pub data: Data,
    #[doc(hidden)]
    pub _non_exhaustive: (),
}

impl NewEvent {
    /// An event whose id is left to the client library or the ledger.
    pub fn new(data: impl Into<Data>) -> Self {
        Self { id: None, data: data.into(), _non_exhaustive: () }
    }

    /// An event that is safe to send again, even from another process.
    pub fn with_id(id: impl Into<String>, data: impl Into<Data>) -> Self {
        Self { id: Some(id.into()), ..Self::new(data) }
    }
}

impl Serialize for NewEvent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        if let Some(id) = &self.id {
            map.serialize_entry("id", id)?;
        }
        map.serialize_entry("type", self.data.type_name())?;
        map.serialize_entry("data", &self.data)?;
        map.end()
    }
}

/// An event as it is stored.
#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    pub session: String,
    pub seq: u64,
    pub turn: u64,
    pub time: Time,
    pub actor: String,
    pub id: String,
    pub data: Data,
    pub part: Option<u64>,
    pub state: Option<PartState>,
    pub continues: bool,
    /// Boxed, since most events have none.
    pub ruling: Option<Box<Ruling>>,
    #[doc(hidden)]
    pub _non_exhaustive: (),
}

impl Event {
    /// An event with this data, and every other field empty.
    pub fn new(data: impl Into<Data>) -> Self {
        Self {
            session: String::new(),
            seq: 0,
            turn: 0,
            time: Time::default(),
            actor: String::new(),
            id: String::new(),
            data: data.into(),
            part: None,
            state: None,
            continues: false,
            ruling: None,
            _non_exhaustive: (),
        }
    }

    /// Whether this event opened its part.
    pub fn opens_part(&self) -> bool {
        self.part == Some(self.seq)
    }

    /// The person whose decision it is, or else its actor.
    pub fn voter(&self) -> Voter<'_> {
        let actor = Voter { name: &self.actor, groups: &[], guest: false };
        self.ruling().person.as_deref().map_or(actor, Person::voter)
    }

    /// What the ledger worked out about it; empty if nothing.
    pub fn ruling(&self) -> &Ruling {
        Ruling::or_none(&self.ruling)
    }
}

growing! {
    /// What the ledger worked out about an event. It is stored, so that later rules never change history.
    #[skip_serializing_none]
    #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
    #[serde(default)]
    pub struct Ruling {
        pub form: Option<Form>,
        #[serde(deserialize_with = "json::null_is_a_value")]
        pub output: Option<Json>,
        pub error: Option<String>,
        pub expires_at: Option<Time>,
        pub reused_from: Option<u64>,
        pub approved_by: Option<String>,
        pub duration_ms: Option<u64>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub guidance: Vec<Guidance>,
        #[serde(skip_serializing_if = "Not::not")]
        pub values_dropped: bool,
        pub settings: Option<Settings>,
        #[serde(skip_serializing_if = "Not::not")]
        pub edited: bool,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub warnings: Vec<String>,
        pub policy: Option<Box<Judgement>>,
        pub judged_under: Option<String>,
        pub person: Option<Box<Person>>,
    }

    /// A session's settings as a whole.
    #[skip_serializing_none]
    #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
    #[serde(default)]
    pub struct Settings {
        pub title: Option<String>,
        pub parent: Option<String>,
        pub labels: TextMap,
        pub headless: bool,
        pub capture: Capture,
        pub mode: Option<String>,
        pub tool_modes: BTreeMap<String, Vec<String>>,
        pub meta_tools: Vec<String>,
        pub requester: Option<String>,
    }
}

impl Ruling {
    /// Nothing was worked out.
    pub const NONE: Self = Self {
        form: None,
        output: None,
        error: None,
        expires_at: None,
        reused_from: None,
        approved_by: None,
        duration_ms: None,
        guidance: Vec::new(),
        values_dropped: false,
        settings: None,
        edited: false,
        warnings: Vec::new(),
        policy: None,
        judged_under: None,
        person: None,
        _non_exhaustive: (),
    };

    /// As an event holds it.
    #[inline]
    pub fn boxed(self) -> Option<Box<Self>> {
        (self != Self::NONE).then(|| Box::new(self))
    }

    #[inline]
    pub(crate) fn or_none(boxed: &Option<Box<Self>>) -> &Self {
        static NONE: Ruling = Ruling::NONE;
        boxed.as_deref().unwrap_or(&NONE)
    }
}

impl Default for Ruling {
    fn default() -> Self {
        Self::NONE
    }
}

/// A suggestion to the model that comes with a result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Guidance {
    pub tool: String,
    pub reason: String,
    pub when: String,
}

/// An event's JSON form. Serde's tagged enums would lose the raw JSON inside `data`.
#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
pub(super) struct EventJson<Text, Data, Ruling> {
    pub session: Text,
    pub seq: u64,
    pub turn: u64,
    pub time: Time,
    pub actor: Text,
    pub id: Text,
    pub r#type: Text,
    pub part: Option<u64>,
    pub state: Option<Text>,
    pub data: Data,
    pub ruling: Option<Ruling>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub continues: bool,
}

impl Serialize for Event {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self {
            session,
            seq,
            turn,
            time,
            actor,
            id,
            data,
            part,
            state,
            continues,
            ruling,
            _non_exhaustive,
        } = self;
        let json = EventJson {
            session: session.as_str(),
            seq: *seq,
            turn: *turn,
            time: *time,
            actor,
            id,
            r#type: data.type_name(),
            part: *part,
            state: state.map(PartState::as_str),
            data,
            ruling: ruling.as_deref(),
            continues: *continues,
        };
        json.serialize(serializer)
    }
}
