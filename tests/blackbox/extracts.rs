//! Statistics and searches on a ledger that is long enough to have stored extracts.

use std::path::PathBuf;

use futures_util::{StreamExt, stream};
use interlog_core::analysis::{Phrase, Scope, Section};
use interlog_tests::{Http, Server, eventually, files};
use serde_json::{Value, json};

const SESSIONS: [&str; 3] = ["ada", "bob", "cy"];

fn event(kind: &str, data: Value) -> Value {
    json!({"type": kind, "data": data})
}

/// Each session begins a call and a message, and finishes them only after the feed has moved on by two extracts.
pub fn fill(one: &Http, other: &Http) {
    for name in SESSIONS {
        let call = json!({"call_id": "p", "tool": "pay", "args": {"to": format!("iban-{name}")}, "require_confirmation": true});
        let begun = [
            event("session_configured", json!({"labels": {"team": "red"}})),
            event("tool_started", call),
            event("text", json!({"message_id": "m", "delta": format!("{name} paid for Ord")})),
        ];
        one.append(name, json!(begun));
    }
    assert_eq!(other.get("/v1/stats")["approvals"]["approved"], 0);
    for round in 0..40 {
        let call = event("tool_started", json!({"call_id": "c", "tool": "read"}));
        let end =
            json!({"call_id": "c", "ok": true, "output": "-".repeat(300_000), "usage": {"cost_usd": 0.1}});
        one.append(&format!("bulk-{}", round % 4), json!([call, event("tool_ended", end)]));
    }
    for name in SESSIONS {
        let finished = [
            event("text", json!({"message_id": "m", "delta": "er 88213."})),
            event("answer", json!({"part": 2, "action": "accept"})),
            event("tool_claimed", json!({"part": 2})),
            event("tool_ended", json!({"part": 2, "ok": true})),
        ];
        other.append(name, json!(finished));
    }
    one.append("cy", json!([event("session_configured", json!({"labels": {"team": "blue"}}))]));
}

/// Every kind of answer shows these of [`SESSIONS`], and no others.
#[track_caller]
pub fn assert_finds(http: &Http, names: &[&str]) {
    let column = |path: &str, list: &str, key: &str| {
        let page = http.get(path);
        assert_eq!(page.get("next_page_token"), None, "{path}");
        let mut values =
            Vec::from_iter(page[list].as_array().unwrap().iter().map(|it| it.pointer(key).cloned()));
        values.sort_by_key(|value| format!("{value:?}"));
        json!(values)
    };
    let stats = http.get("/v1/stats");
    assert_eq!(
        (&stats["calls"], &stats["approvals"]["approved"]),
        (&json!(40 + names.len()), &json!(names.len()))
    );
    assert_eq!(stats["usage"], json!({"cost_usd": 4}));
    assert_eq!(column("/v1/stats", "labels", "/calls"), json!([1, names.len() - 1]));
    assert_eq!(column("/v1/sessions?tool=pay&state=succeeded", "sessions", "/session"), json!(names));
    assert_eq!(column("/v1/sessions?state=pending", "sessions", "/session"), json!([]));
    assert_eq!(column("/v1/parts?action=accept", "parts", "/session"), json!(names));
    assert_eq!(column("/v1/parts?labels=team=blue", "parts", "/state"), json!(["succeeded"]));
    assert_eq!(column("/v1/sessions?text=IBAN-", "sessions", "/hit/after"), json!(names));
    let before = Vec::from_iter(names.iter().map(|name| format!("{name} paid for ")));
    assert_eq!(column("/v1/sessions?text=order+88213", "sessions", "/hit/before"), json!(before));
}

/// Whether a packed text section has this in it.
pub fn holds(packed: &[u8], text: &str) -> bool {
    let phrase = Phrase::new(Some(&text.into()), Default::default()).unwrap().unwrap();
    !phrase.find(&Section::unpack(packed).unwrap(), &Scope::default()).unwrap().0.is_empty()
}

fn extract_files(server: &Server) -> Vec<(PathBuf, Vec<u8>)> {
    files(&server.data().join("index/extracts")).into_iter().collect()
}

/// They are compressed, so a search of their bytes would prove nothing.
fn a_file_holds(server: &Server, text: &str) -> bool {
    extract_files(server).iter().any(|(_, bytes)| {
        let (rows_bytes, halves) = bytes.split_first_chunk().unwrap();
        holds(&halves[u64::from_le_bytes(*rows_bytes) as usize..], text)
    })
}

#[test]
fn extracts_outlast_a_crash_are_made_again_if_harmed_and_lose_an_erased_session() {
    let mut server = Server::start();
    fill(&server.http(), &server.http());
    assert_finds(&server.http(), &SESSIONS);
    let made = extract_files(&server);
    assert!(made.len() >= 2 && a_file_holds(&server, "iban-bob"), "{} extracts", made.len());

    server.kill();
    let [(first, _), (second, bytes), ..] = &made[..] else { unreachable!() };
    let folder = server.data().join("index/extracts");
    std::fs::remove_file(folder.join(first)).unwrap();
    std::fs::write(folder.join(second), &bytes[..bytes.len() / 2]).unwrap();
    std::fs::write(folder.join("cut-short.tmp"), "iban-bob").unwrap();
    server.resume();
    assert_finds(&server.http(), &SESSIONS);
    assert!(extract_files(&server).iter().map(|(path, _)| path).eq(made.iter().map(|(path, _)| path)));
    assert!(a_file_holds(&server, "iban-bob") && !a_file_holds(&server, "nowhere"));

    assert_eq!(server.http().json("DELETE", "/v1/sessions/bob", "").0, 200);
    assert_finds(&server.http(), &["ada", "cy"]);
    assert!(a_file_holds(&server, "iban-ada") && !a_file_holds(&server, "iban-bob"));
}

#[test]
fn extracts_are_made_before_anyone_asks() {
    let server = Server::start();
    let deltas = vec![event("text", json!({"message_id": "m", "delta": "-"})); 500];
    (0..9).for_each(|session| drop(server.http().append(&session.to_string(), json!(deltas))));
    eventually("an extract", || std::fs::read_dir(server.data().join("index/extracts")).ok()?.next()?.ok());
}

#[test]
fn a_confined_token_finds_only_its_own_text_and_parts() {
    let server = Server::start();
    let token = |name, reach: &[&str]| {
        let mut create = server.command(&["token", "create", "--name", name, "--role", "agent", "--data"]);
        server.http().with_token(interlog_tests::succeeds(create.arg(server.data()).args(reach)).trim())
    };
    let readers =
        [("a-1", token("a", &["--session-prefix", "a-"])), ("b-1", token("b", &["--own-sessions"]))];
    for (session, http) in &readers {
        http.append(
            session,
            json!([event("tool_started", json!({"call_id": "c", "tool": "t", "args": "needle"}))]),
        );
    }
    for (session, http) in &readers {
        for (path, list) in [("/v1/sessions?text=needle", "sessions"), ("/v1/parts", "parts")] {
            let found = http.get(path)[list].as_array().unwrap().clone();
            assert_eq!(Vec::from_iter(found.iter().map(|it| &it["session"])), [session]);
        }
        assert_eq!(http.get("/v1/stats")["agents"].as_array().unwrap().len(), 1);
    }
}

#[test]
fn a_word_that_is_in_more_sessions_than_hits_are_kept_for_has_a_hit_in_each() {
    let server = Server::start();
    let said = |session: u32| {
        let data = json!({"message_id": "m", "delta": format!("common {session}")});
        interlog_tests::batch(&format!("{session:05}"), json!([event("text", data)]))
    };
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let client = server.client();
        let appends = stream::iter(0..5_500).map(|session| client.append(said(session))).buffered(200);
        appends.for_each(async |reply| drop(reply.unwrap())).await;
    });
    for order in ["name", "newest"] {
        let page = server.http().get(&format!("/v1/sessions?text=common&order={order}&limit=1000"));
        let sessions = page["sessions"].as_array().unwrap();
        let is_its_own = |it: &Value| {
            it["hit"]["after"] == format!(" {}", it["session"].as_str().unwrap().parse::<u32>().unwrap())
        };
        assert!(sessions.len() == 1_000 && sessions.iter().all(is_its_own));
    }
}
