//! Tokens, roles, and who an open ledger talks to.

#[macro_use]
pub mod team;

mod audit;
mod guests;
mod ownership;
mod people;
mod provider;
mod routes;
mod sign_in;
mod tokens;

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use interlog_client::Client;
use interlog_core::{NewEvent, Reason};
use interlog_proto::{Convert, v1};
use interlog_tests::{Http, Server, batch, eventually, fails, files_holding, succeeds};
use prost::Message;
use serde_json::{Value, json};

fn pay() -> Value {
    json!({"type": "tool_started", "data": {"call_id": "c", "tool": "pay", "require_confirmation": true}})
}

fn approve() -> Value {
    json!({"type": "answer", "data": {"part": 1, "action": "accept"}})
}

/// The gRPC status of an append over gRPC-Web.
fn grpc_web_append(http: Http, session: &str, event: Value) -> String {
    let request: v1::AppendRequest = batch(session, json!([event])).into_proto();
    http.grpc_web_status("Append", &request.encode_to_vec())
}

#[tokio::test]
async fn an_agent_cannot_approve_on_any_transport_and_the_actor_is_the_token() {
    let server = Server::start();
    let (agent, ada) = (server.token("bot", "agent"), server.token("ada", "responder"));
    let client = server.client_as(&agent);
    client.append(batch("s", json!([pay()]))).await.unwrap();

    let own_approval = || batch("s", json!([approve()]));
    assert_eq!(client.append(own_approval()).await.unwrap_err().reason, Reason::PermissionDenied);
    assert_eq!(
        client.appender().send(own_approval()).await.await.unwrap_err().reason,
        Reason::PermissionDenied
    );
    assert_eq!(server.http().with_token(&agent).try_append("s", json!([pay(), approve()])).0, 403);
    assert_eq!(grpc_web_append(server.http().with_token(&agent), "s", approve()), "7");
    assert_eq!(grpc_web_append(server.http(), "s", approve()), "16");
    assert_eq!(server.client().append(own_approval()).await.unwrap_err().reason, Reason::Unauthenticated);

    assert_eq!(grpc_web_append(server.http().with_token(&ada), "s", approve()), "0");
    let part = client.part("s", 1).await.unwrap();
    assert_eq!((part.opened_by.as_str(), part.approved_by.as_deref()), ("bot", Some("ada")));
    assert_eq!(files_holding(&server.data(), &agent), [""; 0]);
}

#[tokio::test]
async fn a_revoked_token_stops_at_once_also_on_its_streams() {
    let server = Server::start_with(&["--heartbeat", "20ms"]);
    let token = server.token("bot", "agent");
    let (http, appender) = (server.http().with_token(&token), server.client_as(&token).appender());
    appender.send(batch("s", json!([pay()]))).await.await.unwrap();
    let watch = http.stream("/v1/sessions/s/watch");

    let elsewhere =
        interlog_tests::fails(server.command(&["token", "revoke", "bot", "--data"]).arg(server.path("typo")));
    assert!(elsewhere.contains("no data folder") && !server.path("typo").exists(), "{elsewhere}");
    succeeds(&mut server.command(&["token", "revoke", "bot"]));
    assert_eq!(watch.last().unwrap().1["error"]["reason"], "UNAUTHENTICATED");
    assert_eq!(
        appender.send(batch("s", json!([pay()]))).await.await.unwrap_err().reason,
        Reason::Unauthenticated
    );
    assert!(http.json("GET", "/v1/pending", "").1["error"]["message"].as_str().unwrap().contains("revoked"));
    assert_eq!(server.http().json("GET", "/v1/pending", "").0, 401, "the ledger does not fall open");
    let listed: Value =
        serde_json::from_str(&succeeds(&mut server.command(&["token", "list", "--json"]))).unwrap();
    assert_eq!(
        (&listed["name"], &listed["state"], listed.get("hash")),
        (&json!("bot"), &json!("revoked"), None)
    );
}

#[test]
fn a_token_can_expire_and_be_held_to_a_prefix() {
    let server = Server::start();
    let create = |flags: &[&str]| {
        let secret = succeeds(server.command(&["token", "create", "--role", "admin"]).args(flags));
        server.http().with_token(secret.strip_suffix('\n').unwrap())
    };
    let (brief, all) = (create(&["--name", "brief", "--expires-in", "1s"]), create(&["--name", "all"]));
    let team = create(&["--name", "team", "--session-prefix", "team-"]);
    all.append("other", json!([pay()]));
    team.append("team-1", json!([pay()]));

    assert_eq!(team.try_append("other", json!([approve()])).0, 403);
    assert_eq!(
        team.try_append("team-1", json!([{"type": "session_configured", "data": {"parent": "other"}}])).0,
        403
    );
    for path in [
        "/v1/sessions/other",
        "/v1/pending?root=other",
        "/v1/sessions?session_prefix=o",
        "/v1/backup",
        "/metrics",
    ] {
        assert_eq!(team.text("GET", path, "").0, 403, "{path}");
    }
    let feed: Value = team
        .stream("/v1/tail")
        .map(|(_, frame)| frame)
        .take_while(|frame| frame.get("caught_up").is_none())
        .collect();
    for shown in [team.get("/v1/sessions"), team.get("/v1/pending"), feed] {
        assert!(shown.to_string().contains("team-1") && !shown.to_string().contains("\"other\""), "{shown}");
    }
    eventually("the token expires", || {
        brief.text("GET", "/v1/pending", "").1.contains("expired").then_some(())
    });
    assert!(
        fails(&mut server.command(&["token", "create", "--name", "ledger", "--role", "admin"]))
            .contains("ledger")
    );
}

#[test]
fn an_open_ledger_says_so_and_refuses_foreign_hosts_and_origins() {
    let server = Server::start_with(&["--allow-origin", "https://App.example/"]);
    assert!(server.log().contains("loopback only"));
    let status = |name, value: &str| server.http().with(name, value).try_append("s", json!([pay()])).0;
    for (name, value) in [
        ("host", "evil.example"),
        ("host", "127.0.0.1.evil.example"),
        ("origin", "https://evil.example"),
        ("origin", "null"),
    ] {
        assert_eq!(status(name, value), 403, "{name}: {value}");
    }
    assert_eq!(status("origin", "http://127.0.0.1:1"), 403);
    assert_eq!(
        [
            status("host", "localhost:7420"),
            status("origin", server.url()),
            status("origin", "https://app.example")
        ],
        [200; 3]
    );

    let preflight = |origin| {
        let asking = server.http().with("origin", origin).with("access-control-request-method", "POST");
        asking
            .send("OPTIONS", "/interlog.v1.LedgerService/Append", &[])
            .headers()
            .contains_key("access-control-allow-origin")
    };
    assert_eq!([preflight("https://app.example"), preflight("https://evil.example")], [true, false]);

    let token = server.token("ada", "admin");
    assert_eq!(
        server.http().with("host", "ledger.example").with_token(&token).text("GET", "/v1/pending", "").0,
        200
    );
}

#[tokio::test]
async fn tls_serves_a_client_that_trusts_the_certificate() {
    let folder = tempfile::tempdir().unwrap();
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let (cert, key) = (folder.path().join("cert.pem"), folder.path().join("key.pem"));
    std::fs::write(&cert, identity.cert.pem()).unwrap();
    std::fs::write(&key, identity.signing_key.serialize_pem()).unwrap();
    let server =
        Server::start_with(&["--tls-cert", cert.to_str().unwrap(), "--tls-key", key.to_str().unwrap()]);
    assert!(server.url().starts_with("https://"));

    let event = NewEvent::from_json(&pay().to_string()).unwrap();
    Client::builder(server.url()).ca_cert(&cert).build().unwrap().append_event("s", event).await.unwrap();
    assert!(
        fails(&mut server.command(&["sessions", "--retry-for", "0s"])).to_lowercase().contains("certificate")
    );
}

#[test]
fn a_token_that_is_revoked_in_mid_request_approves_nothing() {
    let server = Server::start();
    let (ada, admin) =
        (server.token("ada", "responder"), server.http().with_token(&server.token("ops", "admin")));
    admin.append("s", json!([pay()]));
    let body = json!({"events": [approve()]}).to_string();
    let mut socket = TcpStream::connect(server.address()).unwrap();
    let head = format!(
        "host: localhost\r\nauthorization: Bearer {ada}\r\ncontent-length: {}\r\nexpect: 100-continue",
        body.len()
    );
    write!(socket, "POST /v1/sessions/s/events HTTP/1.1\r\n{head}\r\n\r\n").unwrap();
    let mut statuses =
        BufReader::new(&socket).lines().map(Result::unwrap).filter(|line| line.starts_with("HTTP/"));
    assert_eq!(statuses.next().unwrap(), "HTTP/1.1 100 Continue");

    succeeds(&mut server.command(&["token", "revoke", "ada"]));
    (&socket).write_all(body.as_bytes()).unwrap();
    assert_eq!(statuses.next().unwrap(), "HTTP/1.1 401 Unauthorized");
    assert_eq!(admin.get("/v1/sessions/s/parts/1")["state"], "pending");
}
