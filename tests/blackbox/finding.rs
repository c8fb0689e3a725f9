//! Finding text and parts, and showing usage, on the command line and on the pages.

use interlog_tests::{Server, fails, succeeds};
use serde_json::{Value, json};

use crate::stats::{HOSTILE, fill};

const ESCAPE: &str = "\u{1b}[2J";

/// Parameters of a search, each with its value.
type Conditions = &'static [(&'static str, &'static str)];

fn event(kind: &str, data: Value) -> Value {
    json!({"type": kind, "data": data})
}

fn printed(server: &Server, args: &[&str]) -> String {
    succeeds(&mut server.command(args))
}

fn page(server: &Server, path: &str) -> String {
    let (status, page) = server.http().text("GET", path, "");
    assert_eq!(status, 200, "{path}: {page}");
    page
}

/// A turn with a call that was approved and has run, in which every name tries to steer a terminal.
fn fill_with_usage(server: &Server) {
    let call = json!({"call_id": "c", "tool": "refund", "agent": ESCAPE, "require_confirmation": true});
    let say = |delta: &str| event("text", json!({"message_id": "m", "delta": delta}));
    let events = json!([
        event("turn_started", json!({"text": "Where is my parcel?"})),
        say(&format!("{ESCAPE}<b>It is\nOrder 88")),
        say("213, and late."),
        event("tool_started", call),
        event("answer", json!({"part": 4, "action": "accept"})),
        event("tool_claimed", json!({"part": 4})),
        event("tool_ended", json!({"part": 4, "ok": true, "usage": {"cost_usd": 0.1, ESCAPE: 1}})),
        event("turn_ended", json!({"usage": {"cost_usd": 0.2, "input_tokens": 12_000}})),
        event("session_configured", json!({"title": ESCAPE, "labels": {"team": ESCAPE}})),
    ]);
    server.http().append("t%2F1", events);
}

#[test]
fn a_hit_shows_its_place_and_leads_there() {
    let server = Server::start();
    fill_with_usage(&server);
    let found = printed(&server, &["sessions", "--text", "order 88213"]);
    let [place, excerpt, link] = found.lines().collect::<Vec<_>>()[..] else { panic!("{found}") };
    assert!(place.starts_with(r"t/1  \u{1b}[2J · in an agent's message · turn 1 · part 2 · "), "{place}");
    assert_eq!(excerpt, r"  \u{1b}[2J<b>It is Order 88213, and late.");
    let path = "/sessions/t%2F1?part=2&mark=Order%2088213";
    assert_eq!(link, format!("  {}{path}", server.url()));
    assert!(printed(&server, &["sessions", "--text", "PARCEL"]).ends_with("?turn=1&mark=parcel\n"));
    let long = format!("{0} needle {0}", "x".repeat(70));
    server.http().append("long", json!([event("turn_started", json!({"text": long}))]));
    assert!(
        printed(&server, &["sessions", "--text", "needle"])
            .contains(&format!("\n  …{0} needle {0}…\n", "x".repeat(59)))
    );
    assert_eq!(printed(&server, &["sessions", "--text", "order 88214"]), "No sessions.\n");
    assert!(fails(&mut server.command(&["sessions", "--text", &"x".repeat(201)])).contains("200"));

    for query in ["search", "text"] {
        let listed = page(&server, &format!("/sessions?{query}=order+88213"));
        assert!(listed.contains(&path.replace('&', "&amp;")), "{listed}");
        assert!(
            listed.contains(r#"<mark class="hit">Order 88213</mark>"#) && listed.contains("&lt;b&gt;It is")
        );
    }
    assert!(page(&server, &format!("/sessions?search={}", "x".repeat(201))).contains("No session matches"));
}

#[test]
fn the_command_and_the_page_find_the_same_parts() {
    let server = Server::start();
    fill(&server);
    fill_with_usage(&server);
    let searches: [(Conditions, &[&str]); 9] = [
        (&[("decided_by", "local"), ("action", "accept"), ("since", "7d")], &["t/1 4", "a-2 1"]),
        (&[("action", "decline")], &["a-2 4"]),
        (&[("tool", HOSTILE)], &["b-1 1"]),
        (&[("state", "failed"), ("labels", "team=red")], &["a-1 3"]),
        (&[("kind", "prompt"), ("actor", "local")], &["b-1 4"]),
        (&[("agent", ESCAPE)], &["t/1 4"]),
        (&[("tool", "pay"), ("prefix", "b")], &[]),
        (&[("rule", "none")], &[]),
        (&[("until", "1h")], &[]),
    ];
    for (conditions, wanted) in searches {
        let flag = |(name, value): &(&str, &str)| {
            format!("--{}={value}", name.replace('_', "-").replace("labels", "label"))
        };
        let listed = succeeds(server.command(&["parts", "--json"]).args(conditions.iter().map(flag)));
        let parts = listed.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let parts = parts.map(|part| format!("{} {}", part["session"].as_str().unwrap(), part["part"]));
        assert_eq!(Vec::from_iter(parts), wanted, "{conditions:?}");

        let encoded = |value: &str| String::from_iter(value.bytes().map(|byte| format!("%{byte:02X}")));
        let query =
            String::from_iter(conditions.iter().map(|(name, value)| format!("{name}={}&", encoded(value))));
        let listed = page(&server, &format!("/parts?{query}"));
        let links = listed.split("href=\"/sessions/").skip(1).map(|rest| rest.split('"').next().unwrap());
        assert_eq!(Vec::from_iter(links.map(|link| link.replace("%2F", "/").replace("?part=", " "))), wanted);
        assert!(!listed.contains(HOSTILE));
    }
    let newest = server.command(&["parts", "--limit", "1"]).output().unwrap();
    let (table, note) =
        (String::from_utf8(newest.stdout).unwrap(), String::from_utf8(newest.stderr).unwrap());
    assert!(table.lines().count() == 2 && table.contains("succeeded  approved by local  refund"), "{table}");
    assert!(note.contains("--limit 0"), "{note}");
    let (status, refused) = server.http().text("GET", "/parts?state=odd&tool=kept", "");
    assert!(
        status == 400 && refused.contains("state=odd") && refused.contains("value=\"kept\""),
        "{refused}"
    );
}

#[test]
fn usage_is_shown_with_every_digit() {
    let server = Server::start();
    fill_with_usage(&server);
    let [shown, stats, parts] =
        [&["show", "t/1"][..], &["stats"], &["parts"]].map(|args| printed(&server, args));
    assert!(
        shown.contains("used 0.2 cost_usd, 12000 input_tokens") && shown.contains(", 0.1 cost_usd"),
        "{shown}"
    );
    let rows = Vec::from_iter(stats.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")));
    for row in
        ["local 1 1 0 0 0 0ms 0ms", "(all) 1 0.3 12000", "tool refund 1 0.1 -", "agent local - 0.2 12000"]
    {
        assert!(rows.iter().any(|it| it == row), "{row} in {stats}");
    }
    assert!(![shown, stats, parts].concat().contains('\u{1b}'));
    let session = page(&server, "/sessions/t%2F1");
    assert!(
        session.contains("<span>12,000 <bdi dir=\"ltr\">input_tokens") && session.contains("<span>0.1 <bdi")
    );
    assert!(page(&server, "/stats").contains("<td>1</td><td>0.3</td><td>12,000</td>"));
}

#[test]
fn a_long_list_of_the_statistics_is_cut_until_all_is_asked_for() {
    let server = Server::start();
    let call = |n| event("tool_started", json!({"call_id": "c", "tool": "t", "agent": format!("agent-{n}")}));
    server.http().append("s", Value::from_iter((0..20).map(call)));
    let agents = |text: String, mark: &str| text.matches(mark).count();
    assert_eq!(
        [&["stats"][..], &["stats", "--all"]].map(|args| agents(printed(&server, args), "agent-")),
        [15, 20]
    );
    assert_eq!(
        ["/stats", "/stats?all=true"].map(|path| agents(page(&server, path), "agent=agent-")),
        [15, 20]
    );
}
