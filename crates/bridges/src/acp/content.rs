//! Content blocks as text. JavaScript may cut a string in the middle of a character, which is no error here.

use interlog_core::model::{Data, EventType, Json, Text};
use serde::de::Visitor;
use serde::{Deserialize, Deserializer, Serialize};

/// A content block of any type.
#[derive(Deserialize)]
pub(super) struct Block {
    r#type: String,
    text: Option<Json>,
    uri: Option<String>,
    resource: Option<Resource>,
}

#[derive(Deserialize)]
struct Resource {
    uri: String,
}

impl Block {
    /// Its text, or else a mention of what it is.
    pub fn into_text(self) -> String {
        let text = self.text.and_then(|text| text.read::<Lossy>().ok());
        match (text, self.uri.or(self.resource.map(|resource| resource.uri))) {
            (Some(text), _) => text.0,
            (None, Some(uri)) => format!("[{}: {uri}]", self.r#type),
            (None, None) => format!("[{}]", self.r#type),
        }
    }

    /// As a piece of a stream. Half a character at either end is kept, for the ledger to join.
    pub fn into_delta(self) -> Text {
        let read = |text| Data::from_json(EventType::Text, &format!(r#"{{"message_id":"","delta":{text}}}"#));
        match self.text.as_ref().map(read) {
            Some(Ok(Data::Text(text))) => text,
            _ => Text { delta: self.into_text(), ..Text::default() },
        }
    }
}

/// A string with U+FFFD for half a surrogate pair.
#[derive(Clone, PartialEq, Serialize)]
pub(super) struct Lossy(pub String);

impl<'de> Deserialize<'de> for Lossy {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Bytes;
        impl Visitor<'_> for Bytes {
            type Value = Lossy;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Lossy, E> {
                Ok(Lossy(String::from_utf8_lossy(bytes).into_owned()))
            }
        }
        from.deserialize_bytes(Bytes)
    }
}
