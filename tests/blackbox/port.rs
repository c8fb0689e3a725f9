//! `interlog port`, from a plain socket.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::{Child, Command, Stdio};

use interlog_tests::{Http, PATIENCE, Server, eventually, fails};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

/// A port with an agent's token, and a person with a responder's.
struct Port {
    server: Server,
    process: Child,
    person: Http,
    agent: Http,
}

struct Run(BufReader<UnixStream>);

fn command(server: &Server) -> Command {
    let mut command = server.command(&["port", "--session", "s", "--socket"]);
    command.arg(server.path("port"));
    command
}

impl Port {
    fn start() -> Self {
        Self::start_on(Server::start())
    }

    fn start_on(server: Server) -> Self {
        let (token, log) = (server.token("bridge", "agent"), File::create(server.path("port.log")).unwrap());
        let mut process = command(&server)
            .env("INTERLOG_TOKEN", &token)
            .stdout(Stdio::piped())
            .stderr(log)
            .spawn()
            .unwrap();
        let ready = BufReader::new(process.stdout.take().unwrap()).lines().next();
        let (person, agent) = (server.http().with_token(&server.token("ada", "responder")), server.http());
        let port = Self { server, process, person, agent: agent.with_token(&token) };
        assert!(
            ready.is_some_and(|line| line.unwrap().starts_with("interlog port listening")),
            "{}",
            port.log()
        );
        port
    }

    fn log(&self) -> String {
        fs::read_to_string(self.server.path("port.log")).unwrap()
    }

    fn connect(&self) -> Run {
        let stream = UnixStream::connect(self.server.path("port")).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Run(BufReader::new(stream))
    }

    /// The part of this question, once it is in this state.
    fn part(&self, question: &str, state: &str) -> Value {
        eventually(&format!("{question:?} is {state}"), || {
            let view = self.person.get("/v1/sessions/s");
            let mut parts = view["parts"].as_array()?.iter();
            parts.find(|part| part["message"] == question && part["state"] == state).cloned()
        })
    }

    fn answer(&self, question: &str, mut answer: Value) {
        answer["part"] = self.part(question, "pending")["part"].clone();
        self.person.append("s", json!([{ "type": "answer", "data": answer }]));
    }

    fn accept(&self, question: &str, text: &str) {
        self.answer(question, json!({ "action": "accept", "content": { "answer": text } }));
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

impl Run {
    fn send(&mut self, line: impl std::fmt::Display) {
        self.0.get_mut().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    fn line(&mut self) -> String {
        (&mut self.0).lines().next().unwrap().unwrap()
    }

    fn reason(&mut self) -> String {
        let reply: Value = serde_json::from_str(&self.line()).unwrap();
        assert_eq!(reply["declined"], true, "{reply}");
        reply["reason"].as_str().unwrap().to_owned()
    }
}

#[test]
fn a_question_is_a_prompt_that_any_inbox_answers() {
    let port = Port::start();
    let mut run = port.connect();
    run.send(json!({ "type": "question", "id": 1, "agent": "planner", "model": "m", "run_id": "r",
        "question": "Deploy?", "context": "It is Friday.", "choices": ["Allow", "Deny"], "timeout_ms": 600_000 }));
    let part = port.part("Deploy?", "pending");
    assert_eq!([&part["kind"], &part["agent"], &part["context"]], ["prompt", "planner", "It is Friday."]);
    assert_eq!(part["attributes"], json!({ "model": "m", "run_id": "r" }));
    assert_eq!(part["fields"][0]["choices"][1]["label"], "Deny");
    assert!(part["expires_at"].is_string());
    port.accept("Deploy?", "Only \"staging\"\n");
    assert_eq!(run.line(), r#"{"id":1,"answer":"Only \"staging\"\n"}"#);
}

#[test]
fn ids_are_echoed_as_they_came_and_belong_to_their_run() {
    let port = Port::start();
    let (mut first, mut second) = (port.connect(), port.connect());
    let ids = ["1", r#""1""#, "1.0", "123456789012345678901234567890", r#""""#];
    for id in ids {
        first.send(format!(
            r#"{{"id":{id},"question":{},"context":null,"choices":null,"timeout_ms":-1}}"#,
            json!(id)
        ));
    }
    second.send(json!({ "id": 1, "question": "other", "timeout_ms": 0 }));
    for id in ids.into_iter().rev() {
        assert!(port.part(id, "pending")["expires_at"].is_null());
        port.accept(id, "a");
        assert_eq!(first.line(), format!(r#"{{"id":{id},"answer":"a"}}"#));
    }
    port.accept("other", "b");
    assert_eq!(second.line(), r#"{"id":1,"answer":"b"}"#);
}

#[test]
fn every_other_ending_says_why() {
    let port = Port::start();
    let mut run = port.connect();
    for (answer, reason) in [
        (json!({ "action": "decline", "message": "Not today" }), "Not today"),
        (json!({ "action": "decline" }), "declined"),
        (json!({ "action": "cancel" }), "dismissed"),
    ] {
        run.send(json!({ "id": 1, "question": reason }));
        port.answer(reason, answer);
        assert_eq!(run.reason(), reason);
    }
    run.send(json!({ "id": 2, "question": "slow", "timeout_ms": 0.5 }));
    assert_eq!(run.reason(), "timeout");
    port.part("slow", "expired");
    run.send(json!({ "id": 3, "question": " " }));
    assert!(run.reason().starts_with("elicitation: unsupported payload"));
    port.agent.append("s", json!([{ "type": "session_configured", "data": { "headless": true } }]));
    run.send(json!({ "id": 4, "question": "anyone?" }));
    assert_eq!(run.reason(), "unavailable");
    port.agent.append("s", json!([{ "type": "session_closed" }]));
    run.send(json!({ "id": 5, "question": "late" }));
    assert!(run.reason().contains("SESSION_CLOSED"));
}

#[test]
fn a_line_that_is_no_question_is_logged_and_skipped() {
    let port = Port::start();
    let mut run = port.connect();
    let others = [r#"{"type":"log","id":1,"question":"s3cret"}"#, r#"{"id":[],"question":"s3cret"}"#];
    for line in ["s3cret", "[1,2]", r#"{"id":1}"#, &"x".repeat(17 << 20)].into_iter().chain(others) {
        run.send(line);
    }
    run.0.get_mut().write_all(b"\xff\xfe\n").unwrap();
    run.send(json!({ "id": 1, "question": "Still there?", "timeout_ms": 1e300 }));
    port.accept("Still there?", "yes");
    assert_eq!(run.line(), r#"{"id":1,"answer":"yes"}"#);
    let log = port.log();
    assert!(log.matches("skipped a line").count() == 7 && !log.contains("s3cret"), "{log}");
}

#[test]
fn a_run_that_disconnects_takes_only_its_own_questions() {
    let port = Port::start();
    let (mut leaves, mut stays) = (port.connect(), port.connect());
    stays.send(json!({ "id": 1, "question": "stays" }));
    leaves.send(json!({ "id": 1, "question": "waited" }));
    port.part("waited", "pending");
    leaves.send(json!({ "id": 2, "question": "at once" }));
    drop(leaves);
    port.part("waited", "withdrawn");
    port.part("at once", "withdrawn");
    port.part("stays", "pending");
}

#[test]
fn a_session_whose_turn_has_ended_gets_a_new_one() {
    let port = Port::start();
    port.agent.append("s", json!([{ "type": "turn_started" }, { "type": "turn_ended" }]));
    let mut run = port.connect();
    run.send(json!({ "id": 1, "question": "Again?" }));
    assert_eq!(port.part("Again?", "pending")["turn"], 2);
}

#[test]
fn a_restart_of_the_ledger_loses_nothing_and_delays_no_timeout() {
    let mut port = Port::start();
    let mut run = port.connect();
    run.send(json!({ "id": 1, "question": "before" }));
    port.part("before", "pending");
    port.server.kill();
    run.send(json!({ "id": 2, "question": "during" }));
    run.send(json!({ "id": 3, "question": "hurried", "timeout_ms": 50 }));
    assert_eq!(run.line(), r#"{"id":3,"declined":true,"reason":"timeout"}"#);
    port.server.resume();
    port.person = port.server.http().with_token(&port.server.token("bo", "responder"));
    for (id, question) in [(1, "before"), (2, "during")] {
        port.accept(question, "ok");
        assert_eq!(run.line(), format!(r#"{{"id":{id},"answer":"ok"}}"#));
    }
}

#[test]
fn the_socket_is_private_and_a_signal_tidies_up() {
    let mut port = Port::start();
    assert_eq!(fs::metadata(port.server.path("port")).unwrap().permissions().mode() & 0o777, 0o600);
    let mut run = port.connect();
    run.send(json!({ "id": 1, "question": "open" }));
    port.part("open", "pending");
    kill_process(Pid::from_child(&port.process), Signal::TERM).unwrap();
    assert_eq!(run.reason(), "withdrawn");
    assert!(port.process.wait().unwrap().success());
    port.part("open", "withdrawn");
    assert!(!port.server.path("port").exists());
}

#[test]
fn only_a_dead_socket_is_replaced() {
    let server = Server::start();
    fs::write(server.path("port"), "mine").unwrap();
    assert!(fails(&mut command(&server)).contains("no socket"));
    assert_eq!(fs::read_to_string(server.path("port")).unwrap(), "mine");
    fs::remove_file(server.path("port")).unwrap();

    let live = UnixListener::bind(server.path("port")).unwrap();
    assert!(fails(&mut command(&server)).contains("another program listens"));
    drop(live);
    eventually("the socket is dead", || UnixStream::connect(server.path("port")).err());
    Port::start_on(server).connect();
}
