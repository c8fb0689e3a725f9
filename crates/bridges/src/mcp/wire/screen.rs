//! What a host may send. A line that a server could read otherwise than the bridge does is refused,
//! or it could be a harmless message here and a gated call there.

use interlog_core::model::Json;
use rmcp::model::ErrorData;

use super::message::ENVELOPE_KEYS;
use super::{Message, Object, method};

const CALL_KEYS: [&str; 5] = ["name", "arguments", "_meta", "inputResponses", "requestState"];

/// The message, or else the error response to it.
pub fn screen(text: &str) -> Result<Message, Box<Message>> {
    let message = Message::parse(text).map_err(|_| {
        Message::unaddressed(&match text.parse::<Json>() {
            Ok(_) => ErrorData::invalid_request("a message must be a JSON object", None),
            Err(error) => ErrorData::parse_error(format!("the line is not JSON: {error}"), None),
        })
    })?;
    let checked = check_envelope(&message)
        .map_err(|fault| ErrorData::invalid_request(fault, None))
        .and_then(|()| check_call(&message).map_err(|fault| ErrorData::invalid_params(fault, None)));
    match checked {
        Ok(()) => Ok(message),
        Err(error) if message.is_response() => Err(Message::unaddressed(&error).into()),
        Err(error) => Err(message.refuse(&error).into()),
    }
}

fn check_envelope(message: &Message) -> Result<(), String> {
    check_keys(&message.fields, &ENVELOPE_KEYS)?;
    let Some(name) = &message.method else {
        return if message.is_response() { Ok(()) } else { Err("`method` must be a string".into()) };
    };
    if message.fields.has("id") && message.id.is_none() {
        return Err("`id` must be a string or a number".into());
    }
    if name != method::CALL_TOOL && folded(name) == folded(method::CALL_TOOL) {
        return Err(format!("the method must be spelt {:?}", method::CALL_TOOL));
    }
    Ok(())
}

fn check_call(message: &Message) -> Result<(), String> {
    if !message.is(method::CALL_TOOL) {
        return Ok(());
    }
    check_keys(&message.params, &CALL_KEYS)?;
    match message.params.text("name") {
        Some(name) if !name.is_empty() && name.trim() == name && !name.contains(char::is_control) => Ok(()),
        _ => Err("`params.name` must be a tool's name, with no control characters or outer spaces".into()),
    }
}

fn check_keys(object: &Object, known: &[&str]) -> Result<(), String> {
    let keys: Vec<_> = object.entries().map(|(key, _)| (key, folded(key))).collect();
    for name in known {
        let folded_name = folded(name);
        let mut spellings = keys.iter().filter(|(_, key)| *key == folded_name);
        if spellings.next().is_some_and(|(key, _)| key != name) || spellings.next().is_some() {
            return Err(format!("the key {name:?} must come only once, and in just that spelling"));
        }
    }
    Ok(())
}

/// As the laxest readers compare names: Go folds case, even `ſ` into `s`, and C stops at a NUL.
fn folded(name: &str) -> String {
    name.split('\0').next().unwrap_or_default().trim().to_lowercase().to_uppercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn code(line: &str) -> Option<i32> {
        screen(line).err()?.fields.object("error").read("code")
    }

    #[test]
    fn a_line_with_two_readings_is_refused() {
        for (line, expected) in [
            (r#"{"id":1,"method":"tools/call","method":"ping"}"#, -32600),
            (r#"{"id":1,"method":"ping","m\u0065thod":"tools/call"}"#, -32600),
            (r#"{"id":1,"method":"ping","Method":"tools/call"}"#, -32600),
            (r#"{"id":1,"result":{},"METHOD":"tools/call"}"#, -32600),
            (r#"{"id":1,"method":"tools/call","params":{"name":"a"},"paramſ":{"name":"b"}}"#, -32600),
            (r#"{"id":1,"method":"Tools/Call"}"#, -32600),
            (r#"{"id":1,"method":"tools/call\u0000x"}"#, -32600),
            (r#"{"id":1,"method":["tools/call"],"result":1}"#, -32600),
            (r#"{"id":null,"method":"tools/call","params":{"name":"a"}}"#, -32600),
            (r#"{"id":1,"method":"tools/call","params":{"name":"a","name":"b"}}"#, -32602),
            (r#"{"id":1,"method":"tools/call","params":{"name":"a","Arguments":{}}}"#, -32602),
            (r#"{"id":1,"method":"tools/call","params":{"name":["a"]}}"#, -32602),
            (r#"{"id":1,"method":"tools/call","params":{"name":"a\u0000"}}"#, -32602),
            (r#"{"id":1,"method":"tools/call","params":{"name":" a"}}"#, -32602),
            (r#"{"id":1,"method":"tools/call","params":["a",{}]}"#, -32602),
            (r#"{"id":1,"method":"ping"}{"id":2,"method":"tools/call"}"#, -32700),
            (r#"{"id":1,"method":"tools/call","params":{"name":"a","x":NaN}}"#, -32700),
            ("[]", -32600),
        ] {
            assert_eq!(code(line), Some(expected), "{line}");
        }
    }

    #[test]
    fn what_the_bridge_does_not_read_is_not_judged() {
        assert_eq!(
            code(r#"{"id":"a","method":"x/y","params":{"name":1,"name":2},"extra":1,"extra":2}"#),
            None
        );
        assert_eq!(code(r#"{"id":null,"error":{"code":-32700,"message":""}}"#), None);
    }
}
