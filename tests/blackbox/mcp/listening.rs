//! `--listen`: the test plays hosts that connect by URL.

use std::net::TcpStream;
use std::time::Instant;

use interlog_tests::Http;
use rustix::process::{Pid, Signal, kill_process};

use super::remote::{Site, Visit};
use super::*;
use crate::bridges::{DENY_ALL, Office};

const HANDSHAKE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"capabilities":{}}}"#;
const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

struct Listener {
    bridge: Bridge,
    address: String,
}

/// A request whose reply is read when the test wants it. Dropping it breaks the connection.
struct Open(BufReader<TcpStream>);

impl Listener {
    fn start(ledger: &Server, flags: &[&str]) -> Self {
        let bridge = Bridge::spawn(Bridge::command(ledger, &[&["--listen", "127.0.0.1:0"], flags].concat()));
        let url = bridge.host.line();
        let address = url.split_once("://").unwrap().1.replace("/mcp", "");
        Self { bridge, address }
    }

    /// It gates `pay`, and starts its server for the first host.
    fn proxy(ledger: &Server) -> Self {
        let pipes = ["server", "server.out"].map(|name| ledger.path(name).display().to_string());
        succeeds(Command::new("mkfifo").args(&pipes));
        Self::start(ledger, &["--confirm", "pay", "--", "sh", "-c", PIPES, &pipes[0], &pipes[1]])
    }

    fn http(&self) -> Http {
        Http::new(&format!("http://{}/mcp", self.address)).with("content-type", "application/json")
    }

    fn open(&self, headers: &str, body: impl std::fmt::Display) -> Open {
        let (mut socket, body) = (TcpStream::connect(&self.address).unwrap(), body.to_string());
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let head =
            format!("POST /mcp HTTP/1.1\r\nhost: {}\r\ncontent-type: application/json\r\n", self.address);
        let request =
            format!("{head}connection: close\r\n{headers}content-length: {}\r\n\r\n{body}", body.len());
        socket.write_all(request.as_bytes()).unwrap();
        Open(BufReader::new(socket))
    }

    /// A call of 2026-07-28, which always has the id and the progress token 1.
    fn call(&self, token: &str, tool: &str, arguments: Value) -> Open {
        let params = modern(json!({"name": tool, "arguments": arguments, "_meta": {"progressToken": 1}}));
        let mirrored =
            format!("mcp-protocol-version: 2026-07-28\r\nmcp-method: tools/call\r\nmcp-name: {tool}\r\n");
        self.open(&format!("{mirrored}authorization: Bearer {token}\r\n"), call(1, params))
    }
}

impl Open {
    /// The next message of a JSON body or a stream.
    fn read(&mut self) -> Value {
        // A stream that is kept alive never lets the socket time out.
        let began = Instant::now();
        let mut lines = (&mut self.0).lines().map(Result::unwrap).take_while(|_| began.elapsed() < PATIENCE);
        let message = |line: String| {
            serde_json::from_str(line.trim_start_matches("data: ")).ok().filter(Value::is_object)
        };
        lines.find_map(message).expect("the reply has ended")
    }

    fn result(mut self) -> Value {
        std::iter::repeat_with(|| self.read()).find(|message| message["method"].is_null()).unwrap()["result"]
            .clone()
    }

    /// Breaks the connection, and waits until the bridge has closed its end.
    fn hang_up(mut self) {
        self.0.get_ref().shutdown(std::net::Shutdown::Write).unwrap();
        self.0.read_to_end(&mut Vec::new()).unwrap();
    }
}

fn call(id: u64, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
}

fn server(ledger: &Server) -> Peer {
    let reader = File::open(ledger.path("server")).unwrap();
    Peer::new(reader, File::options().write(true).open(ledger.path("server.out")).unwrap())
}

fn status(host: &Http, body: &str) -> u16 {
    host.text("POST", "", body).0
}

fn begin(host: &Http) -> String {
    host.send("POST", "", HANDSHAKE.as_bytes()).headers()["mcp-session-id"].to_str().unwrap().to_owned()
}

/// A listener that gates `pay`, and the remote server behind it.
struct Shop {
    listener: Listener,
    site: Site,
    ledger: Server,
}

impl Shop {
    fn start(flags: &[&str]) -> Self {
        let (ledger, site) = (Server::start(), Site::new());
        let listener =
            Listener::start(&ledger, &[&["--confirm", "pay", "--url", &site.url()], flags].concat());
        Self { listener, site, ledger }
    }

    /// The header of a new session, once there is room for it.
    fn begin(&self) -> String {
        let host = self.listener.http();
        let try_to =
            move || host.send("POST", "", HANDSHAKE.as_bytes()).headers().get("mcp-session-id").cloned();
        let beginning = std::thread::spawn(move || eventually("a session begins", try_to));
        self.site.expect("initialize").respond(json!({"protocolVersion": "2025-11-25"}));
        format!("mcp-session-id: {}\r\n", beginning.join().unwrap().to_str().unwrap())
    }

    fn pay(&self, session: &str) -> Open {
        self.listener.open(session, call(7, json!({"name": "pay"})))
    }

    /// A session's first call, as its host and the server have it once it is approved.
    fn run_pay(&self, session: &str) -> (Open, Visit) {
        let host = self.pay(session);
        self.site.list_pay();
        approve(&self.ledger);
        self.site.expect("ping").respond(json!({}));
        (host, self.site.expect("tools/call"))
    }

    /// The same, after its host's connection has broken.
    fn leave_pay_running(&self, session: &str) -> Visit {
        let (host, running) = self.run_pay(session);
        host.hang_up();
        let ping = self.listener.open(session, PING);
        self.site.expect("ping").respond(json!({}));
        ping.result();
        running
    }
}

#[test]
fn only_a_token_that_may_record_calls_is_let_in_and_it_acts_in_a_session_of_its_own() {
    let mut ledger = Server::start();
    let create =
        |flags: &[&str]| succeeds(ledger.command(&["token", "create", "--role", "agent"]).args(flags));
    let (bot, far) =
        (create(&["--name", "bot", "--own-sessions"]), create(&["--name", "far", "--session-prefix", "x"]));
    let (other, ana) = (ledger.token("other", "agent"), ledger.token("ana", "responder"));
    let (listener, choosy) =
        (Listener::start(&ledger, &["--token", &other]), Listener::start(&ledger, &["--allow-token", "bot"]));
    let host = |token: &str| listener.http().with_token(token.trim());
    assert_eq!(
        listener.http().send("POST", "", HANDSHAKE.as_bytes()).headers()["www-authenticate"],
        "Bearer"
    );
    assert_eq!(
        ["wrong", &ana, &far, &bot].map(|token| status(&host(token), HANDSHAKE)),
        [401, 403, 403, 200]
    );
    assert_eq!(
        [&other, &bot].map(|token| status(&choosy.http().with_token(token.trim()), HANDSHAKE)),
        [403, 200]
    );

    let session = begin(&host(&bot));
    let in_session = |token: &str| host(token).with("mcp-session-id", &session);
    assert_eq!([&bot, &other].map(|token| status(&in_session(token), PING)), [200, 404]);

    let mut asking = listener.call(bot.trim(), "request_input", form("Where?"));
    asking.read();
    let events = ledger.http().with_token(&ana).get("/v1/sessions/s%2Fbot/events");
    assert!(events["events"].as_array().unwrap().iter().all(|event| event["actor"] == "bot"), "{events}");
    succeeds(&mut ledger.command(&["token", "revoke", "bot"]));
    assert_eq!(status(&in_session(&bot), PING), 401);

    ledger.kill();
    assert_eq!(status(&host(&other), HANDSHAKE), 503);
}

#[test]
fn a_foreign_origin_is_refused_and_an_open_ledger_is_kept_to_its_machine() {
    let ledger = Server::start();
    let listener = Listener::start(&ledger, &["--allow-origin", "https://app.example.com"]);
    let own = format!("http://{}", listener.address);
    let cases = [
        ("origin", "https://other.example.com", 403, 403),
        ("origin", "null", 403, 403),
        ("origin", "https://app.example.com", 200, 200),
        ("origin", &own, 200, 200),
        ("host", "mcp.example.com", 403, 200),
        ("x-forwarded-for", "192.0.2.1", 403, 200),
    ];
    for (name, value, when_open, _) in cases {
        assert_eq!(status(&listener.http().with(name, value), HANDSHAKE), when_open, "{value}");
    }
    let host = listener.http().with_token(&ledger.token("bot", "agent"));
    for (name, value, _, with_token) in cases {
        assert_eq!(status(&host.clone().with(name, value), HANDSHAKE), with_token, "{value}");
    }
    let rebound = host.with("host", "other.example.com").with("origin", "http://other.example.com");
    assert_eq!(status(&rebound, HANDSHAKE), 403);
}

#[test]
fn a_request_that_cannot_be_read_in_one_way_is_refused() {
    let ledger = Server::start();
    let listener = Listener::start(&ledger, &[]);
    let alone = listener.http().with("mcp-protocol-version", "2026-07-28").with("mcp-method", "tools/call");
    let (book, named) = (call(1, book()).to_string(), |name| alone.clone().with("mcp-name", name));
    for (host, body, code) in [
        (alone.clone(), &*book, -32020),
        (named("pay"), &book, -32020),
        (named("book").with("mcp-name", "pay"), &book, -32020),
        (named("book"), &book.replace(r#""name""#, r#""name":"pay","name""#), -32602),
        (named("book"), &format!("{book}\n{book}"), -32700),
        (named("book"), PING, -32602),
        (listener.http(), PING, -32600),
    ] {
        let (status, reply) = host.json("POST", "", body);
        assert_eq!((status, &reply["error"]["code"]), (400, &json!(code)), "{body}: {reply}");
    }
    assert_eq!(status(&Http::new(&format!("http://{}/mcp", listener.address)), PING), 415);
    assert_eq!(listener.http().text("GET", "", "").0, 405);
    let mut socket = TcpStream::connect(&listener.address).unwrap();
    let head = "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n";
    socket.write_all(format!("{head}content-length: 16777217\r\n\r\n").as_bytes()).unwrap();
    assert!(BufReader::new(socket).lines().next().unwrap().unwrap().contains("413"));
}

#[test]
fn hosts_whose_ids_collide_each_get_their_own_progress_and_result() {
    let ledger = Server::start();
    let listener = Listener::proxy(&ledger);
    let hosts = [1, 2].map(|seats| listener.call("", "book", json!({"seats": seats})));
    let mut server = server(&ledger);
    for call in [server.read(), server.read()] {
        let (token, seats) =
            (&call["params"]["_meta"]["progressToken"], &call["params"]["arguments"]["seats"]);
        let params = json!({"progressToken": token, "progress": seats});
        server.send(json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params}));
        server.respond(&call, text(&seats.to_string()));
    }
    for (seats, mut host) in (1..).zip(hosts) {
        assert_eq!(host.read()["params"], json!({"progressToken": 1, "progress": seats}));
        let response = host.read();
        assert_eq!((&response["id"], text_of(&response["result"], 0)), (&json!(1), &*seats.to_string()));
    }
}

#[test]
fn a_closed_stream_cancels_a_running_call_and_leaves_an_approval_open() {
    let ledger = Server::start();
    let listener = Listener::proxy(&ledger);
    let running = listener.call("", "book", json!({}));
    let mut server = server(&ledger);
    let id = server.read()["id"].clone();
    running.hang_up();
    assert_eq!(server.read()["params"], json!({"requestId": id}));

    let mut held = listener.call("", "pay", json!({"amount": 9}));
    list_pay(&mut server);
    assert!(held.read()["params"]["message"].as_str().unwrap().contains("approve the call"));
    held.hang_up();
    let repeat = listener.call("", "pay", json!({"amount": 9}));
    approve_five(&ledger);
    let call = server.read();
    assert_eq!(call["params"]["arguments"], json!({"amount": 5}));
    server.respond(&call, text("paid"));
    assert_eq!(text_of(&repeat.result(), 0), "paid");
    await_states(&ledger, &["cancelled", "succeeded"]);
}

#[test]
fn in_a_session_a_broken_connection_cancels_no_running_call_and_a_repeat_gets_its_result() {
    let ledger = Server::start();
    let mut listener = Listener::proxy(&ledger);
    let host = listener.http();
    let beginning = std::thread::spawn(move || begin(&host));
    let mut server = server(&ledger);
    server.respond(&server.read(), json!({}));
    let session = format!("mcp-session-id: {}\r\n", beginning.join().unwrap());
    let pay = |id| listener.open(&session, call(id, json!({"name": "pay"})));

    let first = pay(7);
    list_pay(&mut server);
    approve(&ledger);
    let call = server.read();
    first.hang_up();
    let ping = listener.open(&session, PING);
    let next = server.read();
    assert_eq!(next["method"], "ping");
    server.respond(&next, json!({}));
    assert_eq!(ping.result(), json!({}));
    server.respond(&call, text("paid"));
    await_states(&ledger, &["succeeded"]);
    assert_eq!(text_of(&pay(8).result(), 0), "paid");

    kill_process(Pid::from_child(&listener.bridge.process), Signal::TERM).unwrap();
    assert_eq!(server.next_line(), None);
    assert!(listener.bridge.exit().success());
}

#[test]
fn a_result_that_nobody_heard_goes_to_the_first_repeat_in_any_session() {
    for is_new_session_first in [true, false] {
        let shop = Shop::start(&[]);
        let (old, new) = (shop.begin(), shop.begin());
        shop.leave_pay_running(&old).respond(text("paid"));
        await_states(&shop.ledger, &["succeeded"]);
        let repeat = |in_new_session: bool| {
            let host = shop.pay(if in_new_session { &new } else { &old });
            if in_new_session {
                shop.site.list_pay();
            }
            host
        };
        assert_eq!(text_of(&repeat(is_new_session_first).result(), 0), "paid");
        let _second = repeat(!is_new_session_first);
        await_states(&shop.ledger, &["succeeded", "pending"]);
    }
}

#[test]
fn a_session_makes_way_only_when_the_call_of_its_disconnected_host_has_ended() {
    let shop = Shop::start(&["--max-sessions", "1"]);
    let running = shop.leave_pay_running(&shop.begin());
    assert_eq!(status(&shop.listener.http(), HANDSHAKE), 503);
    running.respond(text("paid"));
    let session = shop.begin();
    let repeat = shop.pay(&session);
    shop.site.list_pay();
    assert_eq!(text_of(&repeat.result(), 0), "paid");

    // Nothing runs for a call that waits for a person.
    let held = shop.pay(&session);
    pending(&shop.ledger);
    held.hang_up();
    shop.begin();
}

#[test]
fn a_lost_call_ends_no_turn_in_which_another_host_has_a_call_running() {
    let shop = Shop::start(&[]);
    let (paying, booking) = (shop.begin(), shop.begin());
    let (host, running) = shop.run_pay(&paying);
    let lost = shop.listener.open(&booking, call(1, json!({"name": "book"})));
    drop(shop.site.expect("tools/call"));
    assert_eq!(lost.result()["isError"], true);
    assert_eq!(states(&shop.ledger), ["running", "running"]);
    running.respond(text("paid"));
    assert_eq!(text_of(&host.result(), 0), "paid");
    await_states(&shop.ledger, &["succeeded", "unknown"]);
}

fn pings(count: u64) -> String {
    Value::from_iter((0..count).map(|n| json!({"jsonrpc": "2.0", "id": 100 + n, "method": "ping"})))
        .to_string()
}

#[test]
fn a_disconnected_request_counts_towards_the_limit_until_its_response() {
    let ledger = Server::start();
    let listener = Listener::proxy(&ledger);
    let host = listener.http();
    let beginning = std::thread::spawn(move || begin(&host));
    let mut server = server(&ledger);
    server.respond(&server.read(), json!({}));
    let session = beginning.join().unwrap();
    let batch = listener.open(&format!("mcp-session-id: {session}\r\n"), pings(256));
    let requests: Vec<_> = (0..256).map(|_| server.read()).collect();
    batch.hang_up();
    let host = listener.http().with("mcp-session-id", &session);
    let ping = || host.send("POST", "", PING.as_bytes()).status();
    assert_eq!(ping(), 429);
    server.respond(&requests[0], json!({}));
    eventually("there is room", || (ping() == 200).then_some(()));
}

#[test]
fn a_long_batch_is_refused_whatever_it_holds() {
    let ledger = Server::start();
    let listener = Listener::start(&ledger, &[]);
    let host = listener.http().with("mcp-session-id", &begin(&listener.http()));
    let notifications = json!(vec![json!({"method": "test/mark"}); 257]).to_string();
    assert_eq!([pings(256), pings(257), notifications].map(|batch| status(&host, &batch)), [200, 413, 413]);
}

#[test]
fn the_policy_binds_a_host_that_connects_by_url() {
    let office = Office::with_no_policy();
    office.apply(DENY_ALL);
    let listener = Listener::proxy(&office.ledger);
    let denied = listener.call(&office.tokens["bot"], "book", json!({}));
    let mut server = server(&office.ledger);
    list_pay(&mut server);
    assert_eq!(denied.result()["isError"], true);
    drop(listener);
    assert_eq!(server.next_line(), None);
}

#[test]
fn sessions_are_bounded_and_only_an_idle_one_makes_way() {
    let ledger = Server::start();
    let listener = Listener::start(&ledger, &["--max-sessions", "1"]);
    let in_session = |session: &str| listener.http().with("mcp-session-id", session);
    let (first, second) = (begin(&listener.http()), begin(&listener.http()));
    assert_eq!([&first, &second].map(|session| status(&in_session(session), PING)), [404, 200]);
    let listening = in_session(&second).send("GET", "", &[]);
    assert_eq!(status(&listener.http(), HANDSHAKE), 503);
    assert_eq!(in_session(&second).text("DELETE", "", "").0, 200);
    assert!(std::io::read_to_string(listening.into_body().into_reader()).is_ok());
    assert_eq!([status(&in_session(&second), PING), status(&listener.http(), HANDSHAKE)], [404, 200]);
}

#[test]
fn a_server_that_cannot_start_fails_its_session_and_not_the_listener() {
    let ledger = Server::start();
    let listener = Listener::start(&ledger, &["--", "no-such-mcp-server"]);
    assert_eq!([status(&listener.http(), HANDSHAKE), status(&listener.http(), HANDSHAKE)], [502, 502]);
    await_log(&ledger, "cannot start the MCP server");
}

#[test]
fn one_bridge_reaches_another_by_tls_only_if_it_trusts_the_certificate() {
    let ledger = Server::start();
    let [cert, key, other] = ["cert", "key", "other"].map(|name| ledger.path(name).display().to_string());
    let [identity, stranger] =
        ["127.0.0.1", "localhost"].map(|name| rcgen::generate_simple_self_signed([name.into()]).unwrap());
    for (file, pem) in [
        (&cert, identity.cert.pem()),
        (&key, identity.signing_key.serialize_pem()),
        (&other, stranger.cert.pem()),
    ] {
        std::fs::write(file, pem).unwrap();
    }
    let listener = Listener::start(&ledger, &["--tls-cert", &cert, "--tls-key", &key]);
    let ping = |trusted: &str| {
        let mut command = Bridge::command(&ledger, &["--url", &format!("https://{}/mcp", listener.address)]);
        command.env("SSL_CERT_FILE", trusted).env_remove("SSL_CERT_DIR");
        let mut bridge = Bridge::spawn(command);
        bridge.host.send(HANDSHAKE);
        bridge.host.line()
    };
    assert!(ping(&cert).contains("serverInfo"));
    assert!(ping(&other).contains("invalid peer certificate"));
}
