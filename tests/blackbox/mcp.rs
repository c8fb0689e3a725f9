//! `interlog mcp`, line by line. Each test plays the host, the person and, for a proxy, the server.

mod approvals;
mod edits;
mod faults;
mod host_forms;
mod listening;
mod passing;
mod policy;
mod questions;
mod remote;
mod serving;
mod tasks;
mod time_limits;

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};

use interlog_tests::{PATIENCE, Server, eventually, succeeds};
use serde_json::{Value, json};

/// A server that is only a pair of named pipes, with the test at their other ends.
pub const PIPES: &str = r#"env >"$0.env"; exec 3<&0; cat <&3 >"$0" & exec cat "$1""#;

/// One end of a stream of lines.
pub struct Peer {
    writer: Option<Box<dyn Write>>,
    lines: Receiver<String>,
}

impl Peer {
    pub fn new(reader: impl Read + Send + 'static, writer: impl Write + 'static) -> Self {
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            BufReader::new(reader).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { writer: Some(Box::new(writer)), lines }
    }

    pub fn send(&mut self, line: impl std::fmt::Display) {
        self.writer.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    fn next_line(&self) -> Option<String> {
        let line = self.lines.recv_timeout(PATIENCE);
        assert_ne!(line, Err(RecvTimeoutError::Timeout), "gave up waiting for a line");
        line.ok()
    }

    fn line(&self) -> String {
        self.next_line().expect("the stream has ended")
    }

    pub fn read(&self) -> Value {
        serde_json::from_str(&self.line()).unwrap()
    }

    pub fn request(&mut self, id: u64, method: &str, params: Value) {
        self.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
    }

    fn call(&mut self, id: u64, tool: &str, arguments: &Value) {
        self.request(id, "tools/call", json!({"name": tool, "arguments": arguments}));
    }

    fn cancel(&mut self, id: u64) {
        self.send(
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}),
        );
    }

    pub fn respond(&mut self, request: &Value, result: Value) {
        self.send(json!({"jsonrpc": "2.0", "id": request["id"], "result": result}));
    }

    /// The next message, which must be the result of this request.
    pub fn result(&self, id: u64) -> Value {
        let response = self.read();
        assert!(response["id"] == id && response["result"].is_object(), "{response}");
        response["result"].clone()
    }
}

/// A running bridge. Killed when dropped.
struct Bridge {
    process: Child,
    host: Peer,
}

impl Bridge {
    fn spawn(mut command: Command) -> Self {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { host: Peer::new(process.stdout.take().unwrap(), process.stdin.take().unwrap()), process }
    }

    fn command(ledger: &Server, flags: &[&str]) -> Command {
        let mut command = ledger.command(&["mcp", "--session", "s"]);
        let log = File::options().create(true).append(true).open(ledger.path("bridge.log")).unwrap();
        command.args(flags).stderr(log);
        command
    }

    fn serve(ledger: &Server) -> Self {
        Self::spawn(Self::command(ledger, &[]))
    }

    /// A proxy that gates `pay*`, and its server.
    fn proxy(ledger: &Server) -> (Self, Peer) {
        Self::proxy_of(ledger, "server", Self::command(ledger, &["--confirm", "pay*"]))
    }

    fn proxy_of(ledger: &Server, name: &str, mut command: Command) -> (Self, Peer) {
        let pipes = [ledger.path(name), ledger.path(&format!("{name}.out"))];
        pipes.iter().for_each(|pipe| drop(std::fs::remove_file(pipe)));
        succeeds(Command::new("mkfifo").args(&pipes));
        command.args(["--", "sh", "-c", PIPES]).args(&pipes);
        let bridge = Self::spawn(command);
        let reader = File::open(&pipes[0]).unwrap();
        (bridge, Peer::new(reader, File::options().write(true).open(&pipes[1]).unwrap()))
    }

    /// Shows that the bridge has read all that the host has sent, and has sent the server nothing.
    fn sync(&mut self, server: &Peer) {
        let mark = r#"{"jsonrpc":"2.0","method":"test/mark"}"#;
        self.host.send(mark);
        assert_eq!(server.line(), mark);
    }

    fn exit(&mut self) -> ExitStatus {
        eventually("the bridge exits", || self.process.try_wait().unwrap())
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

/// Adds what each request carries from 2026-07-28 on.
fn modern(mut params: Value) -> Value {
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!("2026-07-28");
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
    params
}

fn form(message: &str) -> Value {
    json!({"message": message, "requestedSchema": {"type": "object", "properties": {"city": {"type": "string"}}}})
}

fn elicit(message: &str) -> Value {
    json!({"method": "elicitation/create", "params": form(message)})
}

fn input_required(requests: Value) -> Value {
    json!({"resultType": "input_required", "inputRequests": requests, "requestState": "opaque"})
}

fn book() -> Value {
    modern(json!({"name": "book", "arguments": {"seats": 2}}))
}

fn text(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

fn text_of(result: &Value, block: usize) -> &str {
    result["content"][block]["text"].as_str().unwrap_or_else(|| panic!("no block {block} in {result}"))
}

/// Answers the bridge's own `tools/list`, which it sends before the first gated call.
fn list_pay(server: &mut Peer) {
    let request = server.read();
    assert_eq!(request["method"], "tools/list");
    let schema = json!({"type": "object", "properties": {"amount": {"type": "integer"}}});
    server.respond(&request, json!({"tools": [{"name": "pay", "inputSchema": schema}]}));
}

fn parts(ledger: &Server) -> Vec<Value> {
    ledger.http().json("GET", "/v1/sessions/s", "").1["parts"].as_array().cloned().unwrap_or_default()
}

fn states(ledger: &Server) -> Vec<String> {
    parts(ledger).iter().map(|part| part["state"].as_str().unwrap().to_owned()).collect()
}

fn await_states(ledger: &Server, expected: &[&str]) {
    eventually(&format!("the parts are {expected:?}"), || (states(ledger) == expected).then_some(()));
}

/// The first part that waits, once there is one.
fn pending(ledger: &Server) -> Value {
    eventually("a part waits", || parts(ledger).into_iter().find(|part| part["state"] == "pending"))
}

fn answer(ledger: &Server, part: &Value, mut data: Value) {
    data["part"] = part["part"].clone();
    ledger.http().append("s", json!([{"type": "answer", "data": data}]));
}

fn approve(ledger: &Server) {
    answer(ledger, &pending(ledger), json!({"action": "accept"}));
}

/// What the model is told after [`approve_five`].
const EDITED: &str = r#"A person changed the arguments of this call to: {"amount":5}"#;

fn approve_five(ledger: &Server) {
    answer(ledger, &pending(ledger), json!({"action": "accept", "content": {"amount": 5}}));
}

fn city(name: &str) -> Value {
    json!({"action": "accept", "content": {"city": name}})
}

fn configure(ledger: &Server, data: Value) {
    ledger.http().append("s", json!([{"type": "session_configured", "data": data}]));
}

fn log(ledger: &Server) -> String {
    std::fs::read_to_string(ledger.path("bridge.log")).unwrap()
}

fn await_log(ledger: &Server, words: &str) {
    eventually(&format!("the bridge logs {words:?}"), || log(ledger).contains(words).then_some(()));
}

#[test]
fn a_servers_log_cannot_steer_the_terminal() {
    let ledger = Server::start();
    let mut bridge =
        Bridge::spawn(Bridge::command(&ledger, &["--", "sh", "-c", r"printf '\033[2Jhello\n' >&2"]));
    bridge.exit();
    let log = std::fs::read_to_string(ledger.path("bridge.log")).unwrap();
    assert!(log.contains(r"server: \u{1b}[2Jhello"), "{log}");
}
