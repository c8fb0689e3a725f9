//! Reading events from JSON. What is sent is read strictly, since a misspelt guard must not be dropped. What was
//! stored or received may be from a later release, and what is new in it is passed over.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::value::{RawValue, to_raw_value};

use super::data::event_types;
use super::event::EventJson;
use super::json::{Flaw, with_cause};
use super::{
    Data, Error, Event, EventType, Json, NewEvent, PartState, Reason, Result, Ruling, Text, Unrecognized,
};
use crate::named::UnknownName;

impl NewEvent {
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
        let Envelope { id, r#type, data } = read_object(text, Reason::InvalidEvent)?;
        let data = Data::from_json(EventType::from_field(&r#type)?, data.map_or("{}", RawValue::get))?;
        Ok(Self { id, ..Self::new(data) })
    }
}

impl EventType {
    /// Reads an event's `type`.
    pub fn from_field(name: &str) -> Result<Self> {
        name.parse()
            .map_err(|unknown: UnknownName| Error::field(Reason::InvalidEvent, "type", unknown.to_string()))
    }
}

macro_rules! readers {
    ($($name:ident = $text:literal),+) => {
        fn read_data(kind: EventType, text: &str) -> Result<Data> {
            match kind {
                $(EventType::$name => read_object(text, Reason::InvalidEvent).map(Data::$name),)+
                EventType::Unrecognized => Err(Error::field(Reason::InvalidEvent, "type", "is not known")),
            }
        }

        const fn fields_of(kind: EventType) -> &'static [&'static str] {
            match kind {
                $(EventType::$name => super::$name::FIELDS,)+
                EventType::Unrecognized => &[],
            }
        }
    };
}

event_types!(readers);

/// A [`PermissionOption`](super::PermissionOption), read without refusing a later field.
#[derive(Serialize, Deserialize)]
struct KnownOption {
    id: String,
    name: String,
    kind: String,
}

impl Data {
    /// Reads the `data` of an event of the given type. An error names the field.
    pub fn from_json(kind: EventType, text: &str) -> Result<Self> {
        read_data(kind, text).or_else(|error| {
            if kind == EventType::Text {
                return text_with_halves(text).ok_or(error)?.map(Self::Text);
            }
            let mended =
                text.parse::<Json>().ok().filter(|_| kind.only_reports()).and_then(|json| json.mended());
            read_data(kind, mended.ok_or(error)?.as_str())
        })
    }

    /// As [`Data::from_json`], but passing over a type or a field that is not known.
    fn from_later_json(type_name: &str, text: &str) -> Result<Self> {
        let Ok(kind) = type_name.parse() else {
            return Ok(Self::Unrecognized(Unrecognized { type_name: type_name.to_owned() }));
        };
        Self::from_json(kind, text).or_else(|error| {
            let known = serde_json::from_str(text).and_then(|mut fields: BTreeMap<String, Box<RawValue>>| {
                fields.retain(|name, _| fields_of(kind).contains(&name.as_str()));
                if let Some(options) = fields.get_mut("options") {
                    *options = to_raw_value(&serde_json::from_str::<Vec<KnownOption>>(options.get())?)?;
                }
                serde_json::to_string(&fields)
            });
            Self::from_json(kind, &known.map_err(|_| error)?)
        })
    }
}

/// Reads a text whose `delta` holds half a surrogate pair, which no string can.
fn text_with_halves(json: &str) -> Option<Result<Text>> {
    let mut fields: BTreeMap<String, Json> = serde_json::from_str(json).ok()?;
    let delta = fields.get_mut("delta")?;
    let sent = std::mem::replace(delta, delta.mended()?);
    let text = read_object(&serde_json::to_string(&fields).ok()?, Reason::InvalidEvent);
    Some(text.map(|text: Text| text.with_halves_of(&sent)))
}

impl Event {
    /// Reads a stored event that is to be stored again, so that nothing in its data may be passed over.
    pub fn from_json(text: &str) -> Result<Self> {
        let json: EventJson<String, &RawValue, Box<Ruling>> = read_object(text, Reason::InvalidEvent)?;
        let data = Data::from_json(EventType::from_field(&json.r#type)?, json.data.get())?;
        let unknown = |name: UnknownName| Error::field(Reason::InvalidEvent, "state", name.to_string());
        let state = json.state.as_deref().map(str::parse).transpose().map_err(unknown)?;
        Ok(json.into_event(data, state))
    }
}

impl<'de> Deserialize<'de> for Event {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = EventJson::<String, Box<RawValue>, Box<Ruling>>::deserialize(deserializer)?;
        let data = Data::from_later_json(&json.r#type, json.data.get());
        let state = json.state.as_deref().map(|name| name.parse().unwrap_or(PartState::Unknown));
        Ok(json.into_event(data.map_err(|error| de::Error::custom(error.message))?, state))
    }
}

impl<Raw> EventJson<String, Raw, Box<Ruling>> {
    fn into_event(self, data: Data, state: Option<PartState>) -> Event {
        let Self {
            session,
            seq,
            turn,
            time,
            actor,
            id,
            part,
            ruling,
            continues,
            r#type: _,
            state: _,
            data: _,
        } = self;
        Event {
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
            _non_exhaustive: (),
        }
    }
}

/// Reads a JSON object into a struct. An error has the given reason and names the field at fault.
pub fn read_object<'a, T: Deserialize<'a>>(text: &'a str, reason: Reason) -> Result<T> {
    // Serde would also take an array as a struct's fields in order.
    if !text.trim_start().starts_with('{') {
        return Err(Error::new(reason, "expected a JSON object"));
    }
    serde_json::from_str(text).map_err(|plain| {
        // Tracking the path is slow, so it is done only to explain a failure.
        let tracked = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text));
        let path =
            tracked.err().map(|error| error.path().to_string()).filter(|path| path != "." && path != "?");
        let plain = with_cause(plain, text);
        let whole = plain.to_string();
        let fault = whole.rsplit_once(" at line ").map_or(whole.as_str(), |(fault, _)| fault);
        let named = fault.strip_prefix("missing field `").and_then(|rest| rest.strip_suffix('`'));
        match (path, named) {
            (None, Some(field)) => Error::field(reason, field, "is required"),
            (Some(path), _) if fault.ends_with("hex escape") => {
                Error::field(reason, &path, Flaw::HalfSurrogate.to_string())
            }
            (Some(path), _) if plain.is_data() => Error::field(reason, &path, fault),
            _ if plain.is_data() => Error::new(reason, fault),
            _ => Error::new(reason, format!("not valid JSON: {whole}")),
        }
    })
}
