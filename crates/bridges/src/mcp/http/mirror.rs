//! The headers that repeat parts of a request's body, from 2026-07-28 on. They are always made from
//! the body, so they follow a person's edit, and a gateway cannot be told one thing and the gate another.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::HeaderMap;
use hyper::header::{HeaderName, HeaderValue};
use interlog_core::model::Json;
use serde_json::Value;

use super::{PROTOCOL_VERSION, header};
use crate::mcp::wire::{Message, Object, method};

const METHOD: HeaderName = HeaderName::from_static("mcp-method");
const NAME: HeaderName = HeaderName::from_static("mcp-name");
const ANNOTATION: &str = "x-mcp-header";
const ENCODED: (&str, &str) = ("=?base64?", "?=");
/// Keywords whose values are data, in which a key may have any name.
const DATA: [&str; 4] = ["const", "default", "enum", "examples"];

/// For each tool that has been listed, the arguments that go in headers.
#[derive(Default)]
pub struct Mirrors(HashMap<String, Vec<Param>>);

struct Param {
    header: HeaderName,
    path: Vec<String>,
}

impl Mirrors {
    /// Takes in an entry of `tools/list`. An error says why a client must not offer the tool.
    pub fn learn(&mut self, tool: &Object) -> Result<(), String> {
        let (name, mut params) = (tool.text("name").unwrap_or_default(), Vec::new());
        self.0.remove(&name);
        collect(&tool.read("inputSchema").unwrap_or_default(), Some(&[]), &mut params)?;
        if !params.is_empty() {
            self.0.insert(name, params);
        }
        Ok(())
    }

    /// The headers to send with a request.
    pub fn headers(&self, request: &Message) -> HeaderMap {
        let values = self.values(request).into_iter();
        values.filter_map(|(name, value)| Some((name, encode(&value?)?))).collect()
    }

    /// Whether a request's headers say what its body does.
    pub fn check(&self, request: &Message, headers: &HeaderMap) -> Result<(), String> {
        for (name, wanted) in self.values(request) {
            let agrees = match (wanted, headers.get_all(&name).iter().count()) {
                (None, 0) => true,
                (Some(wanted), 1) => header(headers, &name).and_then(decode) == Some(wanted),
                _ => false,
            };
            if !agrees {
                return Err(format!("the header {name} must come once, and say what the body does"));
            }
        }
        Ok(())
    }

    fn values(&self, request: &Message) -> Vec<(HeaderName, Option<String>)> {
        let named_by = match request.method.as_deref() {
            Some(method::CALL_TOOL | method::GET_PROMPT) => Some("name"),
            Some(method::READ_RESOURCE) => Some("uri"),
            Some(other) if other.starts_with("tasks/") => Some("taskId"),
            _ => None,
        };
        let name = named_by.and_then(|key| request.params.text(key));
        let params =
            name.as_ref().filter(|_| request.is(method::CALL_TOOL)).and_then(|name| self.0.get(name));
        let mut values = vec![(PROTOCOL_VERSION, request.revision()), (METHOD, request.method.clone())];
        values.extend(params.into_iter().flatten().map(|param| (param.header.clone(), param.value(request))));
        values.extend(name.map(|name| (NAME, Some(name))));
        values
    }
}

impl Param {
    fn value(&self, call: &Message) -> Option<String> {
        let inside = |value: Json, key: &String| Object::of(&value)?.get(key).cloned();
        let value = self.path.iter().try_fold(call.params.get("arguments")?.clone(), inside)?;
        match value.read().ok()? {
            Value::String(text) => Some(text),
            Value::Bool(flag) => Some(flag.to_string()),
            // `42.0` is the integer 42.
            Value::Number(number) if number.is_f64() => number.as_f64().map(|number| number.to_string()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        }
    }
}

/// `path` is None once anything but `properties` has led here.
fn collect(schema: &Value, path: Option<&[String]>, params: &mut Vec<Param>) -> Result<(), String> {
    let keywords = match schema {
        Value::Object(keywords) => keywords,
        Value::Array(schemas) => return schemas.iter().try_for_each(|schema| collect(schema, None, params)),
        _ => return Ok(()),
    };
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            (ANNOTATION, _) => {
                let param = param(schema, value, path, params);
                params.push(param.map_err(|fault| format!("its {ANNOTATION} {value} {fault}"))?);
            }
            ("properties", Value::Object(properties)) => {
                for (name, property) in properties {
                    let path = path.map(|path| [path, std::slice::from_ref(name)].concat());
                    collect(property, path.as_deref(), params)?;
                }
            }
            (keyword, _) if DATA.contains(&keyword) => {}
            _ => collect(value, None, params)?,
        }
    }
    Ok(())
}

fn param(
    schema: &Value,
    name: &Value,
    path: Option<&[String]>,
    known: &[Param],
) -> Result<Param, &'static str> {
    let name = name.as_str().filter(|name| !name.is_empty());
    let header = name.and_then(|name| HeaderName::try_from(format!("mcp-param-{name}")).ok());
    let header = header.ok_or("is no header's name")?;
    let path = path.filter(|path| !path.is_empty()).ok_or("is not on a plain property")?.to_vec();
    let is_primitive = |kind: &Value| matches!(kind.as_str(), Some("string" | "integer" | "boolean"));
    let has_text = match schema.get("type") {
        Some(Value::Array(kinds)) => kinds.iter().all(|kind| is_primitive(kind) || kind == "null"),
        kind => kind.is_some_and(is_primitive),
    };
    if !has_text {
        return Err("is not on a string, an integer or a boolean");
    }
    if known.iter().any(|other| other.header == header) {
        return Err("comes twice");
    }
    Ok(Param { header, path })
}

fn encoded_part(text: &str) -> Option<&str> {
    text.strip_prefix(ENCODED.0)?.strip_suffix(ENCODED.1)
}

fn encode(text: &str) -> Option<HeaderValue> {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~')) && text.trim() == text;
    if is_plain && encoded_part(text).is_none() {
        return text.try_into().ok();
    }
    [ENCODED.0, &BASE64_STANDARD.encode(text), ENCODED.1].concat().try_into().ok()
}

fn decode(value: &str) -> Option<String> {
    let Some(encoded) = encoded_part(value) else { return Some(value.to_owned()) };
    String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn learn(properties: &str) -> Result<Mirrors, String> {
        let tool = format!(r#"{{"name":"t","inputSchema":{{"properties":{properties}}}}}"#);
        let mut mirrors = Mirrors::default();
        mirrors.learn(&serde_json::from_str(&tool).unwrap()).map(|()| mirrors)
    }

    #[test]
    fn a_value_is_encoded_as_in_the_specifications_examples() {
        for (text, value) in [
            ("us-west1", "us-west1"),
            ("Hello, 世界", "=?base64?SGVsbG8sIOS4lueVjA==?="),
            (" padded ", "=?base64?IHBhZGRlZCA=?="),
            ("line1\nline2", "=?base64?bGluZTEKbGluZTI=?="),
            ("=?base64?literal?=", "=?base64?PT9iYXNlNjQ/bGl0ZXJhbD89?="),
        ] {
            assert_eq!(encode(text).unwrap(), value);
            assert_eq!(decode(value).unwrap(), text);
        }
    }

    #[test]
    fn only_a_plain_property_may_be_mirrored() {
        for properties in [
            r#"{"a":{"type":"number","x-mcp-header":"A"}}"#,
            r#"{"a":{"type":"string","x-mcp-header":"A B"}}"#,
            r#"{"a":{"items":{"type":"string","x-mcp-header":"A"}}}"#,
            r#"{"a":{"anyOf":[{"properties":{"b":{"type":"string","x-mcp-header":"A"}}}]}}"#,
            r#"{"a":{"type":"string","x-mcp-header":"A"},"b":{"type":"string","x-mcp-header":"a"}}"#,
        ] {
            assert!(learn(properties).is_err(), "{properties}");
        }
        assert!(learn(r#"{"x-mcp-header":{"default":{"x-mcp-header":1}}}"#).is_ok());
    }

    #[test]
    fn a_header_must_be_there_just_if_its_argument_is() {
        let mirrors = learn(r#"{"a":{"properties":{"n":{"type":"integer","x-mcp-header":"N"}}}}"#).unwrap();
        let call = |arguments| {
            let line =
                format!(r#"{{"method":"tools/call","params":{{"name":"t","arguments":{arguments}}}}}"#);
            Message::parse(&line).unwrap()
        };
        let (with, without) = (call(r#"{"a":{"n":42.0}}"#), call(r#"{"a":{"n":null}}"#));
        assert_eq!(mirrors.headers(&with)["mcp-param-n"], "42");
        assert!(mirrors.check(&with, &mirrors.headers(&with)).is_ok());
        assert!(mirrors.check(&with, &mirrors.headers(&without)).is_err());
        assert!(mirrors.check(&without, &mirrors.headers(&with)).is_err());
    }
}
