//! `interlog otlp`, against a collector that reads only the fields that these tests need.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use interlog_tests::succeeds;
use prost::Message;

use super::*;

#[derive(Message)]
struct Export {
    #[prost(message, repeated, tag = "1")]
    resources: Vec<Resource>,
}

#[derive(Message)]
struct Resource {
    #[prost(message, repeated, tag = "2")]
    scopes: Vec<Scope>,
}

#[derive(Message)]
struct Scope {
    #[prost(message, repeated, tag = "2")]
    spans: Vec<Span>,
}

#[derive(Message)]
struct Span {
    #[prost(message, repeated, tag = "9")]
    attributes: Vec<Pair>,
    #[prost(message, repeated, tag = "11")]
    events: Vec<SpanEvent>,
}

#[derive(Message)]
struct SpanEvent {
    #[prost(string, tag = "2")]
    name: String,
    #[prost(message, repeated, tag = "3")]
    attributes: Vec<Pair>,
}

#[derive(Message)]
struct Pair {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(message, required, tag = "2")]
    value: Any,
}

#[derive(Message)]
struct Any {
    #[prost(string, optional, tag = "1")]
    text: Option<String>,
    #[prost(bool, optional, tag = "2")]
    flag: Option<bool>,
    #[prost(int64, optional, tag = "3")]
    number: Option<i64>,
    #[prost(message, optional, tag = "5")]
    list: Option<List>,
}

#[derive(Message)]
struct List {
    #[prost(message, repeated, tag = "1")]
    items: Vec<Any>,
}

impl Any {
    fn json(&self) -> Value {
        let list = self.list.as_ref().map(|list| list.items.iter().map(Self::json).collect());
        let scalar = self.flag.map(Value::from).or(self.number.map(Value::from));
        list.or(scalar).unwrap_or_else(|| json!(self.text))
    }
}

impl Span {
    /// Its attributes and its `events`, without the prefix `interlog.`.
    fn json(&self) -> Value {
        let short = |name: &str| name.trim_start_matches("interlog.").to_owned();
        let mut span: Value =
            self.attributes.iter().map(|pair| (short(&pair.key), pair.value.json())).collect();
        let event = |event: &SpanEvent| match event.attributes.first() {
            Some(actor) => format!("{} by {}", short(&event.name), actor.value.text()),
            None => short(&event.name),
        };
        span["events"] = self.events.iter().map(event).collect();
        span
    }
}

fn collect(stream: &TcpStream, exports: &Sender<Export>) -> Option<()> {
    let (mut reader, mut writer) = (BufReader::new(stream), stream);
    loop {
        let head: Vec<_> =
            (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok())?;
        let mut body = vec![0; length];
        reader.read_exact(&mut body).ok()?;
        exports.send(Export::decode(&body[..]).unwrap()).ok()?;
        writer
            .write_all(
                b"HTTP/1.1 200 OK\r\ncontent-type: application/x-protobuf\r\ncontent-length: 0\r\n\r\n",
            )
            .ok()?;
    }
}

/// The spans of all that is stored, in the order in which they ended.
fn export(office: &Office, flags: &[&str]) -> Vec<Value> {
    let (listener, (sender, exports)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        listener.incoming().flatten().for_each(|stream| _ = collect(&stream, &sender))
    });
    let mut command = office.ledger.command(&["otlp", "--no-follow", "--protocol", "http/protobuf"]);
    succeeds(
        command.args(["--endpoint", &endpoint]).args(flags).env("INTERLOG_TOKEN", &office.tokens["root"]),
    );
    let scopes = exports.try_iter().flat_map(|export| export.resources).flat_map(|resource| resource.scopes);
    scopes.flat_map(|scope| scope.spans).map(|span| span.json()).collect()
}

fn start(office: &Office, tool: &str, sum: u64, flag: &str) -> Value {
    let call = json!({"call_id": "c", "tool": tool, "args": amount(sum), flag: true});
    office.append("bot", "tool_started", call)["part"].clone()
}

fn run(office: &Office, part: &Value, sum: u64) {
    office.append("bot", "tool_claimed", json!({"part": part, "args": amount(sum)}));
    office.append("bot", "tool_ended", json!({"part": part, "ok": true}));
}

/// A `null` is an attribute that must be absent.
fn has(span: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&span[key], value, "{key} of {span}");
    }
}

#[test]
fn a_span_has_its_rule_and_waits_until_the_last_vote() {
    let office = Office::new();
    let part = start(&office, "refund", 5000, "obey_policy");
    office.accept(&["ann"]);
    office.edit("bob", amount(4000));
    std::thread::sleep(Duration::from_millis(100));
    office.accept(&["ann"]);
    run(&office, &part, 4000);
    let part = start(&office, "refund", 5000, "obey_policy");
    office.accept(&["ann"]);
    office.edit("bob", amount(5));
    run(&office, &part, 5);

    let spans = export(&office, &[]);
    assert!(spans.len() == 2 && spans[0]["wait_ms"].as_u64() >= Some(100), "{spans:?}");
    let events = ["vote by ann", "edited by bob", "vote by bob", "vote by ann", "approved", "running"];
    has(&spans[0], json!({"events": events, "votes": ["bob", "ann"], "approved_by": "ann"}));
    has(&spans[0], json!({"policy.rule": "large", "policy.version": 1, "policy.outcome": "ask"}));
    has(&spans[0], json!({"policy.approvals": 2, "policy.approvers": ["group:finance"]}));
    has(&spans[0], json!({"require_confirmation": true, "policy.decided": null, "policy.breach": null}));
    has(&spans[1], json!({"policy.rule": "small", "policy.approvals": null, "votes": null}));
}

#[test]
fn a_vote_that_is_not_the_last_answers_nothing() {
    let office = Office::new();
    start(&office, "refund", 5000, "obey_policy");
    office.accept(&["ann"]);
    office.append("bot", "session_configured", json!({}));
    let waiting = json!({"state": "pending", "votes": ["ann"], "wait_ms": null, "answered_by": null});
    has(&export(&office, &["--hold-events", "2"])[0], waiting);
}

#[test]
fn the_policys_decisions_are_no_persons() {
    let office = Office::new();
    run(&office, &start(&office, "pay", 5, "require_confirmation"), 5);
    start(&office, "drop_table", 1, "obey_policy");
    for ran in [true, false] {
        let part = start(&office, "refund", 5000, "observed");
        office.append("bot", "tool_ended", json!({"part": part, "ok": ran, "skipped": !ran}));
    }
    let spans = export(&office, &[]);
    for span in &spans {
        has(span, json!({"approved_by": null, "answered_by": null, "wait_ms": null}));
    }
    has(&spans[0], json!({"policy.outcome": "allow", "policy.decided": true}));
    has(&spans[1], json!({"policy.outcome": "deny", "policy.decided": true, "state": "declined"}));
    has(&spans[2], json!({"policy.outcome": "ask", "policy.breach": true, "require_confirmation": null}));
    has(&spans[3], json!({"policy.breach": null}));
}
