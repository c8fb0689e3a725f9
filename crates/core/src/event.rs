//! An event on its way in, and as it is stored.
#![expect(missing_docs, reason = "each field is documented once, in proto/interlog/v1/events.proto")]

use std::ops::Not;

use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::value::RawValue;
use serde_with::skip_serializing_none;

use crate::{Data, EventType, Form, Json, PartState, Reason, Result, Settings, Time, json};

/// An event on its way in.
#[derive(Debug, Clone, PartialEq)]
pub struct NewEvent {
    pub id: Option<String>,
    pub data: Data,
}

impl NewEvent {
    /// An event whose id is left to the client library or the ledger.
    pub fn new(data: impl Into<Data>) -> Self {
        Self { id: None, data: data.into() }
    }

    /// An event that is safe to send again, even from another process.
    pub fn with_id(id: impl Into<String>, data: impl Into<Data>) -> Self {
        Self { id: Some(id.into()), data: data.into() }
    }

    /// Reads `{id?, type, data?}`. An error names the field.
    pub fn from_json(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Envelope<'a> {
            id: Option<String>,
            r#type: String,
            #[serde(borrow)]
            data: Option<&'a RawValue>,
        }
        let envelope: Envelope = json::read_object(text, Reason::InvalidEvent)?;
        let kind = EventType::from_field(&envelope.r#type)?;
        Ok(Self { id: envelope.id, data: Data::from_json(kind, envelope.data.map_or("{}", RawValue::get))? })
    }
}

impl Serialize for NewEvent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        if let Some(id) = &self.id {
            map.serialize_entry("id", id)?;
        }
        map.serialize_entry("type", &self.data.event_type())?;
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
}

impl Event {
    /// Whether this event opened its part.
    pub fn opens_part(&self) -> bool {
        self.part == Some(self.seq)
    }

    /// What the ledger worked out about it; empty if nothing.
    pub fn ruling(&self) -> &Ruling {
        Ruling::or_none(&self.ruling)
    }
}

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
struct Stored<Text, Data, Ruling> {
    session: Text,
    seq: u64,
    turn: u64,
    time: Time,
    actor: Text,
    id: Text,
    r#type: EventType,
    part: Option<u64>,
    state: Option<PartState>,
    data: Data,
    ruling: Option<Ruling>,
    #[serde(default, skip_serializing_if = "Not::not")]
    continues: bool,
}

impl Serialize for Event {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { session, actor, id, data, ruling, .. } = self;
        let Self { seq, turn, time, part, state, continues, .. } = *self;
        let (r#type, ruling) = (data.event_type(), ruling.as_deref());
        Stored { session, seq, turn, time, actor, id, r#type, part, state, data, ruling, continues }
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Event {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Stored { session, seq, turn, time, actor, id, r#type, part, state, data, ruling, continues } =
            Stored::<String, Box<RawValue>, Box<Ruling>>::deserialize(deserializer)?;
        let data = Data::from_json(r#type, data.get()).map_err(|error| de::Error::custom(error.message))?;
        Ok(Self { session, seq, turn, time, actor, id, data, part, state, continues, ruling })
    }
}
