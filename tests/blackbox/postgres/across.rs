//! What is done through one server holds on the other.

use interlog_tests::{Http, eventually};
use serde_json::{Value, json};

use super::{Fleet, question, text};
use crate::extracts;

fn reason(reply: (u16, Value)) -> Value {
    reply.1["error"]["reason"].clone()
}

fn decline(part: u64) -> Value {
    json!({"type": "answer", "data": {"part": part, "action": "decline"}})
}

fn state(http: &Http, session: &str, part: u64, wait_ms: u64) -> Value {
    http.get(&format!("/v1/sessions/{session}/parts/{part}?wait_ms={wait_ms}"))["state"].clone()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_refusal_duplicate_lookup_or_read_rests_on_a_stale_cache() {
    let fleet = Fleet::start();
    let (a, b) = (fleet.a.http(), fleet.b.http());
    let call = json!({"id": "call", "type": "tool_started", "data": {"call_id": "c", "tool": "t", "require_confirmation": true}});
    let approve = json!({"type": "answer", "data": {"part": 1, "action": "accept"}});
    // Each check has a session of its own, which `a` last saw while its call was pending.
    let stale = |session: &str, news: Value| {
        a.append(session, json!([call]));
        b.append(session, news);
        format!("/v1/sessions/{session}")
    };
    for round in 0..10 {
        let name = |check| format!("{check}-{round}");
        stale(&name("refusal"), json!([approve]));
        a.append(&name("refusal"), json!([{"type": "tool_claimed", "data": {"part": 1}}]));

        stale(&name("duplicate"), json!([approve]));
        let retry = &a.append(&name("duplicate"), json!([call]))["results"][0];
        assert_eq!((&retry["duplicate"], &retry["state"]), (&json!(true), &json!("approved")));

        let path = stale(&name("lookup"), json!([{"type": "turn_started", "data": {"supersede": true}}]));
        assert_eq!(a.json("POST", &format!("{path}/lookup"), r#"{"tool": "t"}"#), (200, json!({})));

        assert_eq!(a.get(&stale(&name("view"), json!([approve])))["last_seq"], 2);
        stale(&name("part"), json!([decline(1)]));
        assert_eq!(state(&a, &name("part"), 1, 0), "declined");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn watching_waiting_the_feed_the_inbox_and_statistics_follow_the_other_server() {
    let fleet = Fleet::start();
    let (a, b) = (fleet.a.http(), fleet.b.http());
    let mut watch = b.stream("/v1/sessions/s/watch").filter_map(|(id, _)| id);
    let mut feed = b.stream("/v1/tail").filter(|(_, frame)| frame["event"].is_object());
    a.append("s", json!([question(None)]));
    assert_eq!(b.get("/v1/pending")["parts"][0]["session"], "s");
    assert!(watch.any(|seq| seq == "1"));
    let cursor = feed.next().unwrap().0;
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| state(&b, "s", 1, 50_000));
        a.append("s", json!([decline(1)]));
        assert_eq!(waiting.join().unwrap(), "declined");
    });
    assert_eq!((watch.next().as_deref(), &feed.next().unwrap().1["event"]["seq"]), (Some("2"), &json!(2)));
    assert_eq!(b.get("/v1/pending")["parts"], json!([]));
    assert_eq!(b.get("/v1/stats")["questions"][0]["asked"], 1);
    assert_eq!(b.get("/v1/sessions")["sessions"][0]["last_seq"], 2);

    assert_eq!(b.json("PUT", "/v1/checkpoints/mine", &json!({"cursor": cursor}).to_string()).0, 200);
    assert_eq!(a.stream("/v1/tail?checkpoint=mine").nth(1).unwrap().1["event"]["seq"], 2);
    assert!(
        a.text("GET", "/metrics", "").1.contains(r#"interlog_checkpoint_lag_entries{checkpoint="mine"} 1"#)
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn each_deadline_fires_once_and_also_when_its_server_is_gone() {
    let mut fleet = Fleet::start();
    let servers = [fleet.a.http(), fleet.b.http()];
    let expires = |session: &str| {
        assert_eq!(state(&servers[1], session, 1, 50_000), "expired");
        assert_eq!(servers[1].get(&format!("/v1/sessions/{session}/events"))["last_seq"], 2);
    };
    let sessions: Vec<_> = (0..40).map(|number| format!("s{number}")).collect();
    for (session, server) in sessions.iter().zip(servers.iter().cycle()) {
        server.append(session, json!([question(Some(1_200))]));
    }
    sessions.iter().for_each(|session| expires(session));
    servers[0].append("left", json!([question(Some(500))]));
    fleet.a.kill();
    expires("left");
    assert_eq!(fleet.database.sql("SELECT count(*) FROM interlog.entries").unwrap(), "82");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_subagent_is_withdrawn_whichever_server_saw_what() {
    let fleet = Fleet::start();
    let (a, b) = (fleet.a.http(), fleet.b.http());
    let adoption = json!({"type": "session_configured", "data": {"parent": "root"}});
    a.append("asking", json!([adoption]));
    b.append("asking", json!([question(None)]));
    a.append("adopted", json!([text("first")]));
    b.append("adopted", json!([adoption]));
    a.append("root", json!([{"type": "session_closed"}]));
    assert_eq!(reason(b.try_append("asking", json!([decline(2)]))), "ALREADY_SETTLED");
    assert_eq!(a.append("adopted", json!([question(None)]))["results"][0]["state"], "withdrawn");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_token_works_and_stops_working_on_every_server_at_once() {
    let fleet = Fleet::start();
    let status = |token: &str| {
        [&fleet.a, &fleet.b].map(|server| server.http().with_token(token).json("GET", "/v1/pending", "").0)
    };
    assert_eq!(status(""), [200, 200]);
    let token = fleet.token(&["create", "--name", "ada", "--role", "reader"]);
    assert_eq!((status(""), status(&token)), ([401, 401], [200, 200]));
    assert!(fleet.token(&["list", "--json"]).contains(r#""name":"ada""#));
    assert!(!fleet.database.client("pg_dump", &[]).unwrap().contains(&token));
    assert_eq!(status(&token), [200, 200]);
    fleet.token(&["revoke", "ada"]);
    assert_eq!(status(&token), [401, 401]);
    assert!(!fleet.a.data().exists());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_erasure_reaches_the_other_server_and_leaves_no_value_in_the_database() {
    let fleet = Fleet::start();
    let (a, b) = (fleet.a.http(), fleet.b.http());
    b.append("s", json!([text("PLANTED"), question(None)]));
    let watch = b.stream("/v1/sessions/s/watch");
    let holds_value = || fleet.database.client("pg_dump", &[]).unwrap().contains("PLANTED");
    assert!(holds_value());
    assert_eq!(a.json("DELETE", "/v1/sessions/s", "").0, 200);
    assert_eq!(reason(b.json("GET", "/v1/sessions/s/parts/2", "")), "SESSION_ERASED");
    assert_eq!(reason(b.try_append("s", json!([text("PLANTED")]))), "SESSION_ERASED");
    assert_eq!(watch.last().unwrap().1, json!({"end": {"reason": "erased"}}));
    assert!(!holds_value());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn retention_on_both_servers_leaves_one_tombstone_a_session() {
    let fleet = Fleet::start_with(&["--retain", "1s"]);
    for number in 0..10 {
        fleet.a.http().append(&number.to_string(), json!([text("old")]));
    }
    let count =
        |seqs| fleet.database.sql(&format!("SELECT count(*) FROM interlog.entries WHERE {seqs}")).unwrap();
    eventually("all is erased", || (count("seq > 0") == "0").then_some(()));
    assert_eq!(count("seq = 0"), "10");
    assert_eq!(fleet.b.http().get("/v1/sessions")["sessions"], json!([]));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn key_order_big_numbers_and_nul_come_back_from_the_other_server() {
    let fleet = Fleet::start();
    let args = r#"{"z":"\u0000","a":12345678901234567890123.10,"m":1e999}"#;
    let call =
        format!(r#"{{"type":"tool_started","data":{{"call_id":"c\u0000","tool":"t","args":{args}}}}}"#);
    assert_eq!(
        fleet.a.http().text("POST", "/v1/sessions/s/events", &format!(r#"{{"events":[{call}]}}"#)).0,
        200
    );
    for path in ["/v1/sessions/s", "/v1/sessions/s/events"] {
        let (_, reply) = fleet.b.http().text("GET", path, "");
        assert!(reply.contains(args) && reply.contains(r#""c\u0000""#), "{reply}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn servers_share_their_extracts_and_an_erasure_reaches_those() {
    let fleet = Fleet::start();
    let servers = [fleet.a.http(), fleet.b.http()];
    let both_find = |names: &[&str]| {
        std::thread::scope(|scope| {
            servers.iter().for_each(|http| drop(scope.spawn(|| extracts::assert_finds(http, names))))
        });
    };
    let a_row_holds = |text| {
        let rows = fleet.database.sql("SELECT encode(text, 'hex') FROM interlog.extracts").unwrap();
        let byte = |pair| u8::from_str_radix(str::from_utf8(pair).unwrap(), 16).unwrap();
        rows.lines().any(|hex| extracts::holds(&Vec::from_iter(hex.as_bytes().chunks(2).map(byte)), text))
    };
    extracts::fill(&servers[0], &servers[1]);
    both_find(&["ada", "bob", "cy"]);
    assert!(a_row_holds("iban-bob"));

    assert_eq!(servers[0].json("DELETE", "/v1/sessions/bob", "").0, 200);
    assert!(!a_row_holds("iban-bob"));
    both_find(&["ada", "cy"]);
    assert!(a_row_holds("iban-ada") && !a_row_holds("iban-bob"));

    fleet.database.sql("UPDATE interlog.extracts SET rows = '', text = text || 'x'").unwrap();
    both_find(&["ada", "cy"]);
}
