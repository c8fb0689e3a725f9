//! `--url`: the test plays a remote server, one connection at a time.

use std::collections::HashMap;
use std::net::{TcpListener, TcpStream};

use interlog_tests::{fails, files_holding};

use super::*;
use crate::bridges::{DENY_ALL, Office};

const SECRET: &str = "s3cret-of-the-shop";
const UNKNOWN: &str = "may or may not have taken effect";

pub struct Site(TcpListener);

/// A request, and the connection that waits for its reply.
pub struct Visit {
    line: String,
    headers: HashMap<String, String>,
    body: String,
    socket: TcpStream,
}

impl Site {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self(listener)
    }

    pub fn url(&self) -> String {
        format!("http://{}/mcp", self.0.local_addr().unwrap())
    }

    fn command(&self, ledger: &Server) -> Command {
        let url = format!("{}?key={SECRET}", self.url());
        let mut command = Bridge::command(ledger, &["--no-meta-tools", "--confirm", "pay", "--url", &url]);
        command.args(["--bearer-env", "SHOP", "--header-env", "X-Key=SHOP"]).env("SHOP", SECRET);
        command
    }

    fn bridge(&self, ledger: &Server) -> Bridge {
        Bridge::spawn(self.command(ledger))
    }

    fn visit(&self) -> Visit {
        let (socket, _) = eventually("the bridge connects", || self.0.accept().ok());
        socket.set_nonblocking(false).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut reader = BufReader::new(&socket);
        let mut head = (&mut reader).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let line = head.next().unwrap();
        let pair = |line: String| line.split_once(": ").map(|(name, value)| (name.into(), value.into()));
        let headers: HashMap<String, String> = head.filter_map(pair).collect();
        let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
        let body = std::io::read_to_string(reader.take(length)).unwrap();
        Visit { line, headers, body, socket }
    }

    /// The next request, which must have this method.
    pub fn expect(&self, method: &str) -> Visit {
        let visit = self.visit();
        assert_eq!(visit.json()["method"], method, "{}", visit.body);
        visit
    }

    pub fn list_pay(&self) {
        let schema = json!({"properties": {"amount": {"type": "integer", "x-mcp-header": "Amount"}}});
        self.expect("tools/list").respond(json!({"tools": [{"name": "pay", "inputSchema": schema}]}));
    }

    /// Opens a session of 2025-11-25 that has no stream of its own.
    fn shake_hands(&self, session: &str) {
        let handshake = self.expect("initialize");
        assert!(!handshake.headers.contains_key("mcp-session-id"));
        let response = handshake.response(json!({"protocolVersion": "2025-11-25"}));
        handshake.reply(200, &format!("mcp-session-id: {session}\r\n"), &response);
        self.expect("notifications/initialized").reply(202, "", "");
    }

    fn in_session(&self, ledger: &Server) -> Bridge {
        let mut bridge = self.bridge(ledger);
        bridge.host.request(0, "initialize", json!({"protocolVersion": "2025-11-25", "capabilities": {}}));
        bridge.host.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        self.shake_hands("one");
        self.visit().reply(405, "", "");
        bridge.host.result(0);
        bridge
    }

    /// Shows that the bridge has sent nothing else.
    fn sync(&self, bridge: &mut Bridge) {
        bridge.host.request(99, "test/mark", modern(json!({})));
        self.expect("test/mark").respond(json!({}));
        bridge.host.result(99);
    }
}

impl Visit {
    fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    fn response(&self, result: Value) -> String {
        format!("{:#}", json!({"jsonrpc": "2.0", "id": self.json()["id"], "result": result}))
    }

    pub fn respond(self, result: Value) {
        let response = self.response(result);
        self.reply(200, "", &response);
    }

    fn reply(mut self, status: u16, headers: &str, body: &str) {
        let head = format!("HTTP/1.1 {status} -\r\ncontent-type: application/json\r\n{headers}");
        self.socket
            .write_all(format!("{head}content-length: {}\r\n\r\n{body}", body.len()).as_bytes())
            .unwrap();
    }

    fn stream(mut self, events: &str) -> TcpStream {
        let reply = format!("HTTP/1.1 200 -\r\ncontent-type: text/event-stream\r\n\r\n{events}");
        self.socket.write_all(reply.as_bytes()).unwrap();
        self.socket
    }
}

fn pay(amount: u64) -> Value {
    modern(json!({"name": "pay", "arguments": {"amount": amount}}))
}

#[test]
fn an_approved_call_is_claimed_and_sent_with_headers_that_follow_the_edit() {
    let (ledger, site) = (Server::start(), Site::new());
    let mut bridge = site.bridge(&ledger);
    bridge.host.request(1, "tools/call", pay(500));
    site.list_pay();
    approve_five(&ledger);
    site.expect("server/discover").respond(json!({}));
    let call = site.expect("tools/call");
    assert_eq!(states(&ledger), ["running"]);
    assert_eq!(call.json()["params"]["arguments"], json!({"amount": 5}));
    let names =
        ["mcp-protocol-version", "mcp-method", "mcp-name", "mcp-param-amount", "x-key", "authorization"];
    let values = ["2026-07-28", "tools/call", "pay", "5", SECRET, &format!("Bearer {SECRET}")];
    assert_eq!(names.map(|name| call.headers[name].as_str()), values);
    let result = r#"{"content":[],"structuredContent":{"n":9007199254740993123,"x":1.10}}"#;
    call.stream(&format!(
        ": hello\r\n\r\ndata: {{\"jsonrpc\":\"2.0\",\"id\":1,\r\ndata: \"result\":{result}}}\r\n\r\n"
    ));
    assert!(bridge.host.line().contains(r#""n":9007199254740993123,"x":1.10"#));
    assert_eq!(states(&ledger), ["succeeded"]);
}

#[test]
fn a_lost_response_is_an_unknown_outcome_and_the_call_is_not_sent_again() {
    let (ledger, site) = (Server::start(), Site::new());
    let mut bridge = site.bridge(&ledger);
    let faults: [fn(Visit); 4] = [
        drop,
        |call| drop(call.stream("id: 1\ndata: {\"jsonrpc\":\"2.0\",\n")),
        |call| call.reply(504, "", "Gateway Timeout"),
        |call| call.reply(200, "", "<html>"),
    ];
    for (round, fault) in faults.into_iter().enumerate() {
        bridge.host.request(1, "tools/call", pay(5));
        if round == 0 {
            site.list_pay();
        }
        approve(&ledger);
        site.expect("server/discover").respond(json!({}));
        fault(site.expect("tools/call"));
        let result = bridge.host.result(1);
        assert!(result["isError"] == true && text_of(&result, 0).contains(UNKNOWN), "{result}");
        await_states(&ledger, &vec!["unknown"; round + 1]);
        let turn = || ledger.http().get("/v1/sessions/s")["turn"].clone();
        eventually("the next turn starts", || (turn() == round + 2).then_some(()));
        site.sync(&mut bridge);
    }
    assert!(!log(&ledger).contains(SECRET));
    assert_eq!(files_holding(&ledger.data(), SECRET), [""; 0]);
}

#[test]
fn a_lost_response_costs_no_other_call_its_approval() {
    let (ledger, site) = (Server::start(), Site::new());
    let mut bridge = site.bridge(&ledger);
    bridge.host.request(1, "tools/call", pay(5));
    site.list_pay();
    pending(&ledger);
    bridge.host.request(2, "tools/call", book());
    drop(site.expect("tools/call"));
    assert!(text_of(&bridge.host.result(2), 0).contains(UNKNOWN));
    approve(&ledger);
    site.expect("server/discover").respond(json!({}));
    site.expect("tools/call").respond(text("paid"));
    assert_eq!(text_of(&bridge.host.result(1), 0), "paid");
    await_states(&ledger, &["succeeded", "unknown"]);
}

#[test]
fn an_approval_is_not_spent_on_a_server_that_is_away() {
    let (ledger, site) = (Server::start(), Site::new());
    let mut bridge = site.bridge(&ledger);
    bridge.host.request(1, "tools/call", pay(5));
    site.list_pay();
    approve(&ledger);
    site.expect("server/discover").reply(503, "", "");
    assert!(text_of(&bridge.host.result(1), 0).contains("needs no new approval"));
    assert_eq!(states(&ledger), ["approved"]);
    bridge.host.request(2, "tools/call", pay(5));
    site.expect("server/discover").respond(json!({}));
    site.expect("tools/call").respond(text("paid"));
    assert_eq!(text_of(&bridge.host.result(2), 0), "paid");
}

#[test]
fn an_approval_is_not_spent_on_a_server_that_is_silent() {
    let (ledger, site) = (Server::start(), Site::new());
    let mut bridge = site.bridge(&ledger);
    bridge.host.request(1, "tools/call", pay(5));
    site.list_pay();
    approve(&ledger);
    let _unanswered = site.expect("server/discover");
    assert!(text_of(&bridge.host.result(1), 0).contains("needs no new approval"));
    assert_eq!(states(&ledger), ["approved"]);
}

#[test]
fn an_approval_is_not_spent_on_a_server_that_refuses_the_check_unless_it_lacks_the_method() {
    let (ledger, site) = (Server::start(), Site::new());
    let mut bridge = site.in_session(&ledger);
    let refuse = |status, code: i32, message: &str| {
        let probe = site.expect("ping");
        let error = json!({"code": code, "message": message});
        let response = json!({"jsonrpc": "2.0", "id": probe.json()["id"], "error": error});
        probe.reply(status, "", &response.to_string());
    };
    bridge.host.call(1, "pay", &json!({}));
    site.list_pay();
    approve(&ledger);
    for status in [400, 200] {
        refuse(status, -32000, "No valid session ID");
        let result = bridge.host.result(1);
        assert!(text_of(&result, 0).contains("No valid session ID"), "{result}");
        assert_eq!(states(&ledger), ["approved"]);
        bridge.host.call(1, "pay", &json!({}));
    }
    refuse(200, -32601, "Method not found");
    site.expect("tools/call").respond(text("paid"));
    assert_eq!(text_of(&bridge.host.result(1), 0), "paid");
}

#[test]
fn a_refusal_is_a_failure_that_quotes_no_secret_and_no_redirect_is_followed() {
    let (ledger, site) = (Server::start(), Site::new());
    let mut bridge = site.in_session(&ledger);
    let quoting = json!({"jsonrpc": "2.0", "id": 1, "error": {"code": 1, "message": SECRET}}).to_string();
    for (status, body, words) in
        [(401, &*quoting, "check --bearer-env"), (307, "", "redirects are not followed")]
    {
        bridge.host.call(1, "book", &json!({}));
        site.expect("tools/call").reply(status, "location: /elsewhere\r\n", body);
        let result = bridge.host.result(1);
        assert!(text_of(&result, 0).contains(words) && !result.to_string().contains(SECRET), "{result}");
    }
    site.sync(&mut bridge);
    assert_eq!(states(&ledger), ["failed", "failed"]);
    assert!(!log(&ledger).contains(SECRET));
}

#[test]
fn a_denied_call_never_reaches_the_server() {
    let (office, site) = (Office::with_no_policy(), Site::new());
    office.apply(DENY_ALL);
    let mut command = site.command(&office.ledger);
    command.env("INTERLOG_TOKEN", &office.tokens["bot"]);
    let mut bridge = Bridge::spawn(command);
    bridge.host.request(1, "tools/call", book());
    site.list_pay();
    assert_eq!(bridge.host.result(1)["isError"], true);
    site.sync(&mut bridge);
}

#[test]
fn a_session_that_has_ended_is_renewed_but_no_call_is_sent_twice() {
    let (ledger, site) = (Server::start(), Site::new());
    let mut bridge = site.in_session(&ledger);
    bridge.host.call(1, "book", &json!({}));
    let call = site.expect("tools/call");
    assert_eq!(
        [&call.headers["mcp-session-id"], &call.headers["mcp-protocol-version"]],
        ["one", "2025-11-25"]
    );
    call.reply(404, "", "");
    site.shake_hands("two");
    site.visit().reply(405, "", "");
    assert!(text_of(&bridge.host.result(1), 0).contains("had ended its session"));

    bridge.host.call(2, "pay", &json!({}));
    site.list_pay();
    approve(&ledger);
    site.expect("ping").reply(404, "", "");
    site.shake_hands("three");
    for visit in [site.visit(), site.visit()] {
        if visit.line.starts_with("GET") { visit.reply(405, "", "") } else { visit.respond(json!({})) }
    }
    site.expect("tools/call").respond(text("paid"));
    assert_eq!(text_of(&bridge.host.result(2), 0), "paid");

    bridge.host.writer = None;
    let farewell = site.visit();
    assert!(farewell.line.starts_with("DELETE") && farewell.headers["mcp-session-id"] == "three");
    farewell.reply(200, "", "");
    assert!(bridge.exit().success());
}

#[test]
fn a_stream_with_ids_is_taken_up_where_it_broke() {
    let (ledger, site) = (Server::start(), Site::new());
    let mut bridge = site.in_session(&ledger);
    bridge.host.call(1, "book", &json!({}));
    site.expect("tools/call").stream("id: e7\nretry: 1\ndata:\n\n");
    let again = site.visit();
    assert!(again.line.starts_with("GET") && again.headers["last-event-id"] == "e7");
    again.stream(&format!("data: {}\n\n", json!({"jsonrpc": "2.0", "id": 1, "result": text("booked")})));
    assert_eq!(text_of(&bridge.host.result(1), 0), "booked");
}

#[test]
fn without_a_session_a_cancellation_closes_the_stream() {
    let (ledger, site) = (Server::start(), Site::new());
    let mut bridge = site.bridge(&ledger);
    bridge.host.request(1, "tools/call", book());
    site.list_pay();
    let mut stream = site.expect("tools/call").stream("");
    bridge.host.cancel(1);
    let end = stream.read(&mut [0]).map_err(|error| error.kind());
    assert!(matches!(end, Ok(0) | Err(std::io::ErrorKind::ConnectionReset)), "{end:?}");
    await_states(&ledger, &["cancelled"]);
    site.sync(&mut bridge);
}

#[test]
fn a_wrong_flag_is_refused_without_quoting_it() {
    let (ledger, site) = (Server::stopped(&[]), Site::new());
    let address = site.0.local_addr().unwrap();
    let url = format!("http://{address}");
    for (flags, words) in [
        (&["--url", &format!("ftp://{address}/{SECRET}")][..], "must be one like"),
        (&["--url", &format!("http://ana:{SECRET}@{address}")], "no user or password"),
        (&["--url", &url, "--bearer-env", SECRET], "must name an environment variable"),
        (&["--url", &url, "--header-env", &format!("X-Key: {SECRET}")], "HEADER=VARIABLE"),
        (&["--url", &url, "--header-env", "Mcp-Name=SHOP"], "the bridge's own"),
        (&["--url", &url, "--bearer-env", "INTERLOG_TOKEN"], "the ledger's tokens"),
        (&["--url", &url, "--", "cat"], "cannot be used with"),
        (&["--bearer-env", "SHOP", "--", "cat"], "cannot be used with"),
    ] {
        let said = fails(ledger.command(&["mcp", "--session", "s"]).args(flags).env("SHOP", SECRET));
        assert!(said.contains(words) && !said.contains(SECRET), "{said}");
    }
}
