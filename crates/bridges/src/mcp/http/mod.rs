//! Streamable HTTP, beneath the wire layer: `remote` reaches a server, and `listener` is reached by hosts.
//!
//! Up to 2025-11-25 a handshake opens a session. From 2026-07-28 each request stands alone, and
//! `mirror`s some of its body in headers. Nothing here judges a call.

pub mod listener;
mod mirror;
pub mod remote;

use hyper::HeaderMap;
use hyper::header::{AsHeaderName, CONTENT_TYPE, HeaderName};
use serde_json::value::RawValue;

const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
const PROTOCOL_VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
const JSON: &str = "application/json";
const EVENTS: &str = "text/event-stream";
const SUBSCRIBE: &str = "subscriptions/listen";
/// How many requests may be open at once, between one host and the bridge or the bridge and its server.
const MOST_REQUESTS: usize = 256;

fn header(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

fn has_type(headers: &HeaderMap, wanted: &str) -> bool {
    let given = header(headers, CONTENT_TYPE).and_then(|value| value.split(';').next());
    given.is_some_and(|given| given.trim().eq_ignore_ascii_case(wanted))
}

/// A body as a line. In JSON a line break can only be spacing, so nothing else changes.
fn one_line(body: &str) -> serde_json::Result<String> {
    Ok(serde_json::from_str::<&RawValue>(body)?.get().replace(['\r', '\n'], " "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_never_becomes_two_lines_or_another_value() {
        assert_eq!(one_line("{\r\n\"a\":\n1.10}\n").unwrap(), r#"{  "a": 1.10}"#);
        assert!(one_line("{}\n{}").is_err());
        assert!(one_line("{\"a\":\"x\ny\"}").is_err());
    }
}
