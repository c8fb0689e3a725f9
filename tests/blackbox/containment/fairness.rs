//! A token's limits, and what is done about one that has gone wrong.

use std::io::Write;
use std::net::TcpStream;

use interlog_tests::{Server, eventually, succeeds};

use super::*;

#[test]
fn one_tokens_late_uploads_leave_room_for_everyone_and_are_counted() {
    let server = Server::start_with(&["--max-batch-bytes", "1MiB", "--max-queue-bytes", "8MiB"]);
    let (noisy, quiet) =
        (server.token("noisy", "agent"), server.http().with_token(&server.token("quiet", "agent")));
    let upload = |_| {
        let mut socket = TcpStream::connect(server.address()).unwrap();
        let head = format!(
            "POST /v1/sessions/s/events HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {noisy}\r\n"
        );
        write!(socket, "{head}content-length: {}\r\n\r\n{}", (1 << 20) + 1, " ".repeat(1 << 20)).unwrap();
        socket
    };
    let _uploads = Vec::from_iter((0..8).map(upload));
    eventually("some are refused", || quiet.metric(r#"token_refusals_total{token="noisy",limit="intake"}"#));
    eventually("the others are read", || {
        quiet.metric("intake_bytes").filter(|bytes| *bytes >= f64::from(1 << 20))
    });
    quiet.append("q", json!([{"type": "turn_started", "data": {"text": "x".repeat(900_000)}}]));
    server.http().with_token(&noisy).append("small", json!([pay(1)]));
    assert!(server.log().contains("refusing requests of a token"));
}

#[test]
fn a_token_past_its_rate_is_refused_and_no_other() {
    let server = Server::start_with(&["--max-token-rate", "1"]);
    let [noisy, quiet] =
        ["noisy", "quiet"].map(|name| server.http().with_token(&server.token(name, "agent")));
    noisy.append("s", vec![json!({"type": "turn_started"}); 600].into());
    assert_eq!(refusal(&noisy, "s", pay(1)), "RESOURCE_EXHAUSTED");
    quiet.append("s", json!([pay(1)]));
    let figures =
        [r#"token_events_total{token="noisy"}"#, r#"token_refusals_total{token="noisy",limit="rate"}"#];
    assert_eq!(figures.map(|name| quiet.metric(name)), [Some(600.0), Some(1.0)]);
}

#[test]
fn a_token_has_a_limit_on_waiting_parts_over_all_sessions_and_restarts() {
    let mut server = Server::start_with(&["--max-token-waiting-parts", "3"]);
    let [noisy, admin] = [("noisy", "agent"), ("ada", "admin")].map(|(name, role)| server.token(name, role));
    let (noisy, admin) = (server.http().with_token(&noisy), server.http().with_token(&admin));
    ["a", "b", "c"].iter().for_each(|session| drop(noisy.append(session, json!([pay(1)]))));
    assert_eq!(refusal(&noisy, "d", pay(1)), "RESOURCE_EXHAUSTED");
    admin.append("d", json!([pay(1)]));
    noisy.append("e", json!([{"type": "turn_started"}]));

    assert!(server.terminate().success());
    server.resume();
    eventually("they are counted", || {
        admin.metric(r#"token_waiting_parts{token="noisy"}"#).filter(|count| *count == 3.0)
    });
    assert_eq!(refusal(&noisy, "d", pay(1)), "RESOURCE_EXHAUSTED");
    admin.append("a", json!([accept(1)]));
    eventually("there is room", || (noisy.try_append("d", json!([pay(2)])).0 == 200).then_some(()));
}

/// `token` runs `interlog token` on the server's store.
pub fn revoking_withdraws(http: &Http, token: impl Fn(&[&str]) -> String) {
    let create =
        |name, role| http.clone().with_token(token(&["create", "--name", name, "--role", role]).trim());
    let (noisy, admin) = (create("noisy", "agent"), create("ada", "admin"));
    for session in 0..30 {
        noisy.append(&format!("s{session}"), (0..90).map(pay).collect());
    }
    admin.append("s0", json!([accept(1), pay(7)]));
    token(&["revoke", "noisy"]);
    token(&["revoke", "noisy", "--withdraw"]);
    let left = eventually("one part is left", || {
        Some(admin.get("/v1/pending")["parts"].clone()).filter(|it| it[1].is_null())
    });
    assert_eq!(left[0]["opened_by"], "ada");
    assert_eq!(
        [refusal(&admin, "s0", claim(1, "w")), refusal(&admin, "s1", accept(1))],
        ["NOT_APPROVED", "ALREADY_SETTLED"]
    );
    assert_eq!(part(&admin, "s1", 1)["reason"], "the token that asked was revoked");
}

#[test]
fn what_a_revoked_token_has_left_waiting_can_be_withdrawn() {
    let server = Server::start();
    revoking_withdraws(&server.http(), |args| succeeds(server.command(&["token"]).args(args)));
}
