//! One JSON-RPC message, with the line that it came in.

use std::hash::{Hash, Hasher};

use interlog_core::model::Json;
use rmcp::model::{ErrorData, JsonRpcVersion2_0, ResultType};
use serde::Serialize;
use serde_json::value::RawValue;
use uuid::Uuid;

use super::{Object, fingerprint, json, meta};

pub(super) const ENVELOPE_KEYS: [&str; 6] = ["jsonrpc", "id", "method", "params", "result", "error"];
const OWN_ID_PREFIX: &str = "interlog-";

/// A request's id. A peer may echo it in another spelling, which is still the same id.
#[derive(Debug, Clone, Serialize)]
#[serde(transparent)]
pub struct Id(Json);

impl Id {
    /// None unless it is a string or a number.
    pub fn of(value: &Json) -> Option<Self> {
        value
            .as_str()
            .starts_with(|first| matches!(first, '"' | '-' | '0'..='9'))
            .then(|| Self(value.clone()))
    }

    /// For a request of the bridge's own.
    pub fn own() -> Self {
        Self(Json::string(&format!("{OWN_ID_PREFIX}{}", Uuid::new_v4())))
    }

    pub fn is_own(&self) -> bool {
        self.0.to_plain_text().strip_prefix(OWN_ID_PREFIX).is_some_and(|rest| Uuid::try_parse(rest).is_ok())
    }
}

impl PartialEq for Id {
    fn eq(&self, other: &Self) -> bool {
        fingerprint(self) == fingerprint(other)
    }
}

impl Eq for Id {}

impl Hash for Id {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

/// A request, a notification or a response. Unless it is changed, it goes out as it came in.
#[derive(Debug, Clone)]
pub struct Message {
    line: String,
    pub fields: Object,
    pub id: Option<Id>,
    pub method: Option<String>,
    pub params: Object,
}

/// The messages of a line that is a JSON array.
pub fn batch_items(line: &str) -> Option<Vec<&str>> {
    let items: Vec<&RawValue> = serde_json::from_str(line).ok()?;
    Some(items.into_iter().map(RawValue::get).collect())
}

/// A call's arguments, with `{}` for each spelling of none that the ledger takes for it.
pub fn arguments(given: Option<&Json>) -> Json {
    let given = given.filter(|args| !args.node().is_ok_and(|args| args.is_nothing()));
    given.cloned().unwrap_or_else(Json::empty_object)
}

impl Message {
    /// Reads any JSON object.
    pub fn parse(line: &str) -> serde_json::Result<Self> {
        // JSON takes a carriage return as spacing, but some readers end a line there, and would see
        // a message in the middle of this one.
        Ok(Self::with_line(serde_json::from_str(line)?, line.replace('\r', " ")))
    }

    fn with_line(fields: Object, line: String) -> Self {
        let id = fields.get("id").and_then(Id::of);
        Self { line, id, method: fields.text("method"), params: fields.object("params"), fields }
    }

    pub fn new(fields: Object) -> Self {
        let line = json(&fields).into();
        Self::with_line(fields, line)
    }

    fn envelope(id: Option<&Id>) -> Object {
        Object::new().with("jsonrpc", &JsonRpcVersion2_0).with_optional("id", id)
    }

    /// A request of the bridge's own.
    pub fn request(method: &str, params: &Object) -> Self {
        Self::new(Self::envelope(Some(&Id::own())).with("method", method).with("params", params))
    }

    pub fn notification(method: &str, params: &Object) -> Self {
        Self::new(Self::envelope(None).with("method", method).with("params", params))
    }

    /// The response to a request whose id is not known.
    pub fn unaddressed(error: &ErrorData) -> Self {
        Self::new(Self::envelope(None).with("id", &()).with("error", error))
    }

    /// A response to this request, in its revision of the protocol.
    pub fn respond(&self, result: &impl Serialize) -> Self {
        let mut result = Object::of(&json(result)).unwrap_or_default();
        if self.revision().is_some() && !result.has("resultType") {
            result = result.with("resultType", &ResultType::COMPLETE);
        }
        Self::new(Self::envelope(self.id.as_ref()).with("result", &result))
    }

    /// An error response to this request.
    pub fn refuse(&self, error: &ErrorData) -> Self {
        Self::new(Self::envelope(None).with("id", &self.id).with("error", error))
    }

    pub fn line(&self) -> &str {
        &self.line
    }

    pub fn is(&self, method: &str) -> bool {
        self.method.as_deref() == Some(method)
    }

    pub fn is_request(&self) -> bool {
        self.method.is_some() && self.id.is_some()
    }

    pub fn is_response(&self) -> bool {
        !self.fields.has("method") && (self.fields.has("result") || self.fields.has("error"))
    }

    /// Whether it is a message, and not a log in JSON with a key such as `method` or `error`.
    /// One that leaves out `jsonrpc` must be unmistakable.
    pub fn is_json_rpc(&self) -> bool {
        if let Some(version) = self.fields.get("jsonrpc") {
            return version.to_plain_text() == "2.0" && (self.method.is_some() || self.is_response());
        }
        let has_object = |key| self.fields.read::<Object>(key).is_some();
        let is_whole = match self.method {
            Some(_) => self.id.is_some() || has_object("params"),
            None => self.is_response() && self.id.is_some() && (has_object("result") || has_object("error")),
        };
        is_whole && self.fields.entries().all(|(key, _)| ENVELOPE_KEYS.contains(&key))
    }

    /// A response's result; empty for an error.
    pub fn result(&self) -> Object {
        self.fields.object("result")
    }

    pub fn meta(&self) -> Object {
        self.params.object("_meta")
    }

    /// The revision that a request names, as each one does from 2026-07-28 on.
    pub fn revision(&self) -> Option<String> {
        self.meta().text(meta::PROTOCOL_VERSION)
    }

    /// The `params` of a request of the bridge's own, in this one's revision.
    pub fn revision_params(&self) -> Object {
        let revision = self.meta().only(&[meta::PROTOCOL_VERSION, meta::CLIENT_CAPABILITIES]);
        Object::new().with_optional("_meta", Some(&revision).filter(|meta| !meta.is_empty()))
    }

    /// The request that a cancellation names.
    pub fn cancelled_id(&self) -> Option<Id> {
        Id::of(self.params.get("requestId")?)
    }

    pub fn with_id(&self, id: Option<&Id>) -> Self {
        if self.id.as_ref() == id { self.clone() } else { Self::new(self.fields.clone().with("id", &id)) }
    }

    pub fn edit_params(&self, change: impl FnOnce(Object) -> Object) -> Self {
        self.edit("params", change)
    }

    pub fn edit_result(&self, change: impl FnOnce(Object) -> Object) -> Self {
        self.edit("result", change)
    }

    fn edit(&self, key: &str, change: impl FnOnce(Object) -> Object) -> Self {
        let fields = self.fields.clone().edit(key, change);
        if fields.get(key) == self.fields.get(key) { self.clone() } else { Self::new(fields) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_the_same_in_any_spelling_and_only_then() {
        let id = |text: &str| Id::of(&text.parse().unwrap()).unwrap();
        assert_eq!(id("1.0"), id("1"));
        assert_eq!(id(r#""\u00e9""#), id(r#""é""#));
        assert_ne!(id("1"), id(r#""1""#));
        assert_ne!(id("9007199254740993"), id("9007199254740992"));
    }

    #[test]
    fn an_edit_that_changes_nothing_keeps_the_line() {
        let line = r#"{ "method": "m", "params": { "a": 1 }, "id": 7 }"#;
        let message = Message::parse(line).unwrap();
        assert_eq!(
            message.edit_params(|params| params.without("b")).with_id(message.id.as_ref()).line(),
            line
        );
    }
}
