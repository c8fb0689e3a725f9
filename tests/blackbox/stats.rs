//! Statistics, the search of sessions, their pages, and views at a time.

use std::time::SystemTime;

use interlog_core::Time;
use interlog_tests::{Server, eventually, fails, succeeds};
use serde_json::{Value, json};

/// A name that is markup in a page, a formula in a spreadsheet and a separator in a query.
pub const HOSTILE: &str = "=1+1,\"<b>&x";

fn event(kind: &str, data: Value) -> Value {
    json!({"type": kind, "data": data})
}

fn run(tool: &str, mut end: Value) -> [Value; 2] {
    end["call_id"] = "c".into();
    [
        event("tool_started", json!({"call_id": "c", "tool": tool, "args": {"q": "PRIVATE"}})),
        event("tool_ended", end),
    ]
}

/// Three sessions with every kind of thing that is counted.
pub fn fill(server: &Server) {
    let http = server.http();
    let pay = |reuse: bool, amount: u32| {
        let args = json!({"amount": amount, "account": 9_007_199_254_740_993_u64});
        let call = json!({"call_id": "p", "tool": "pay", "args": args, "require_confirmation": true, "reuse_approval": reuse});
        event("tool_started", call)
    };
    let ask = |kind: &str, payload: Value| {
        event("elicitation", json!({"call_id": "q", "kind": kind, "payload": payload}))
    };
    let missing =
        |description: &str| event("tool_requested", json!({"name": "fax", "description": description}));
    let calls = [
        run("search", json!({"ok": true, "duration_ms": 10, "output": "PRIVATE"})),
        run("search", json!({"ok": false, "duration_ms": 30})),
        run("search", json!({"ok": true, "duration_ms": 20})),
        run("search", json!({"ok": true, "skipped": true})),
    ];
    http.append("a-1", json!(calls.concat()));
    let labelled = event("session_configured", json!({"labels": {"team": "red", "env": "prod"}}));
    let rated = event("feedback", json!({"rating": "failed", "part": 3}));
    http.append(
        "a-1",
        json!([labelled, rated, missing("Old"), missing("Older"), event("session_closed", json!({}))]),
    );
    let edit = json!({"amount": 2, "account": 9_007_199_254_740_993_u64});
    http.append(
        "a-2",
        json!([
            pay(false, 1),
            event("answer", json!({"part": 1, "action": "accept", "content": edit})),
            pay(true, 2),
            pay(false, 3),
            event("answer", json!({"part": 4, "action": "decline"})),
            event("session_configured", json!({"labels": {"team": "blue"}})),
            event("turn_ended", json!({})),
        ]),
    );
    http.append("b-1", json!(run(HOSTILE, json!({"ok": false, "duration_ms": 5}))));
    let secret = json!({"message": "PRIVATE", "requestedSchema": {"properties": {"PRIVATE_token": {"type": "string"}}}});
    let general = event("feedback", json!({"rating": "worked"}));
    http.append(
        "b-1",
        json!([
            ask("form", secret),
            ask("prompt", json!({"question": "PRIVATE?"})),
            general,
            missing("Send one")
        ]),
    );
}

/// A time after everything that is stored, and before everything that will be.
pub fn pause() -> String {
    let after = |time: Time| {
        eventually("the clock moves", || Some(Time::from(SystemTime::now())).filter(|&now| now > time))
    };
    let between = after(SystemTime::now().into());
    after(between);
    between.to_string()
}

fn stats(server: &Server, flags: &[&str]) -> Value {
    serde_json::from_str(&succeeds(server.command(&["stats", "--json"]).args(flags))).unwrap()
}

fn found(server: &Server, flags: &[&str]) -> Vec<String> {
    let listed = succeeds(server.command(&["sessions", "--json", "--order", "name"]).args(flags));
    listed
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["session"].as_str().unwrap().into())
        .collect()
}

#[test]
fn the_figures_are_right_and_the_same_on_both_transports() {
    let server = Server::start();
    assert!(succeeds(&mut server.command(&["stats"])).starts_with("No calls"));
    fill(&server);
    let all = stats(&server, &[]);
    assert_eq!(all, server.http().get("/v1/stats"));
    assert_eq!((&all["sessions"], &all["calls"]), (&json!(3), &json!(8)));
    assert_eq!(
        all["tools"][0],
        json!({"tool": "search", "calls": 4, "succeeded": 2, "failed": 1, "skipped": 1, "failure_rate": 0.25,
               "skip_rate": 0.25, "duration_p50_ms": 20, "duration_p95_ms": 30})
    );
    assert_eq!(
        all["approvals"],
        json!({"asked": 3, "approved": 1, "edited": 1, "declined": 1, "cancelled": 0, "reused": 1,
               "approval_rate": 0.5, "edit_rate": 1.0, "wait_p50_ms": 0, "wait_p95_ms": 0})
    );
    assert_eq!(
        all["questions"][1],
        json!({"kind": "prompt", "asked": 1, "answered": 0, "outcomes": [{"state": "pending", "count": 1}]})
    );
    assert_eq!(all["degradations"], json!([{"reason": "secret", "count": 1}]));
    assert_eq!(all["feedback"][1], json!({"tool": "search", "worked": 0, "partly": 0, "failed": 1}));
    assert_eq!(
        all["missing_tools"],
        json!([{"name": "fax", "requests": 3, "sessions": 2, "description": "Send one"}])
    );
    assert!(!all.to_string().contains("PRIVATE"));
    let printed = succeeds(&mut server.command(&["stats", "--since", "2h"]));
    assert!(
        printed.starts_with("8 calls and 2 questions in 3 sessions.") && printed.contains("25.0%"),
        "{printed}"
    );
}

#[test]
fn a_part_counts_when_it_was_opened_and_a_view_can_be_as_of_a_time() {
    let server = Server::start();
    let (before, [start, end]) = (pause(), run("slow", json!({"ok": false})));
    server.http().append("s", json!([start]));
    let between = pause();
    server.http().append("s", json!([end]));
    assert_eq!(stats(&server, &["--until", &between])["tools"][0]["failed"], 1);
    assert_eq!(stats(&server, &["--since", &between])["calls"], 0);
    assert!(fails(&mut server.command(&["stats", "--since", "1h", "--until", "2h"])).contains("swap them"));

    assert_eq!(
        server.http().get(&format!("/v1/sessions/s?at_time={between}"))["parts"][0]["state"],
        "running"
    );
    assert_eq!(server.http().get(&format!("/v1/sessions/s?at_time={}", pause()))["last_seq"], 2);
    for query in [format!("at_time={before}"), format!("at_time={between}&at_seq=1")] {
        let (status, reply) = server.http().json("GET", &format!("/v1/sessions/s?{query}"), "");
        assert!(status == 400 && reply["error"]["fields"]["at_time"].is_string(), "{reply}");
    }
}

#[test]
fn a_search_finds_sessions_by_label_tool_and_state() {
    let server = Server::start();
    fill(&server);
    let searches: [(&[&str], &[&str]); 14] = [
        (&["--label", "team"], &["a-1", "a-2"]),
        (&["--label", "team=red", "--label", "env=prod"], &["a-1"]),
        (&["--label", "team=re"], &[]),
        (&["--state", "failed"], &["a-1", "b-1"]),
        (&["--state", "failed", "--tool", "search"], &["a-1"]),
        (&["--state", "pending", "--tool", HOSTILE], &[]),
        (&["--state", "pending"], &["b-1"]),
        (&["--state", "waiting"], &["b-1"]),
        (&["--state", "closed"], &["a-1"]),
        (&["--require-confirmation"], &["a-2"]),
        (&["--degradation", "secret", "--kind", "form"], &["b-1"]),
        (&["--feedback-on", "search"], &["a-1"]),
        (&["--requested-tool", "fax", "--prefix", "b-"], &["b-1"]),
        (&["--tool", "search", "--until", "1h"], &[]),
    ];
    for (flags, sessions) in searches {
        assert_eq!(found(&server, flags), sessions, "{flags:?}");
    }
    assert!(
        fails(&mut server.command(&["sessions", "--degradation", "odd"])).contains("not one of invalid_json")
    );

    let http = server.http();
    assert_eq!(http.get("/v1/sessions?labels=team&labels=env%3Dprod")["sessions"][0]["session"], "a-1");
    let first = http.get("/v1/sessions?state=failed&limit=1");
    let token = first["next_page_token"].as_str().unwrap();
    let second = http.get(&format!("/v1/sessions?state=failed&limit=1&page_token={token}"));
    assert_eq!([&first["sessions"][0]["session"], &second["sessions"][0]["session"]], ["a-1", "b-1"]);
    assert!(second["next_page_token"].is_null());
}

#[test]
fn a_token_counts_and_finds_only_what_it_may_read() {
    let server = Server::start();
    fill(&server);
    let create = ["token", "create", "--name", "ana", "--role", "reader", "--session-prefix", "b-"];
    let reader = succeeds(&mut server.command(&create));
    assert_eq!(stats(&server, &["--token", reader.trim()])["calls"], 1);
    assert_eq!(found(&server, &["--token", reader.trim(), "--state", "failed"]), ["b-1"]);
    let telemetry = server.token("otel", "telemetry");
    for flags in [&["--token", reader.trim(), "--prefix", "a-"][..], &["--token", &telemetry]] {
        assert!(fails(server.command(&["stats"]).args(flags)).contains("PERMISSION_DENIED"));
    }
}

#[test]
fn every_row_of_the_page_leads_to_its_sessions() {
    let server = Server::start();
    fill(&server);
    let (status, page) = server.http().text("GET", "/stats", "");
    assert!(status == 200 && page.contains("<svg") && page.contains("&lt;b&gt;"), "{page}");
    assert!(!page.contains(HOSTILE) && !page.contains(" style="));
    let queries = page.split("href=\"/sessions?").skip(1).map(|rest| rest.split('"').next().unwrap());
    let behind = |query: &str| {
        let (_, list) = server.http().text("GET", &format!("/sessions?{}", query.replace("&amp;", "&")), "");
        let is_listed = |name: &&str| list.contains(&format!("href=\"/sessions/{name}\""));
        ["a-1", "a-2", "b-1"].into_iter().filter(is_listed).collect::<Vec<_>>().join(" ")
    };
    let tools = ["a-1", "a-1", "a-2", "b-1", "b-1"];
    let others = ["a-2", "b-1", "b-1", "b-1", "b-1", "b-1", "b-1", "a-1", "a-1 b-1", "a-1", "a-1", "a-2"];
    assert_eq!(queries.map(behind).collect::<Vec<_>>(), [&tools[..], &others].concat());
    assert_eq!(behind("prefix=&labels=team&tool=&state=open"), "a-2");
}
