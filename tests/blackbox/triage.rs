//! Finding what waits, what was decided and which sessions belong together, on both stores.

use interlog_core::model::ListPendingRequest;
use interlog_proto::{Convert, v1};
use interlog_tests::{Http, succeeds};
use prost::Message;
use serde_json::{Value, json};

use crate::access::team::*;

on_both_stores!(
    what_waits_is_filtered_and_counted_and_follows_each_change,
    the_order_by_deadline_holds_across_pages,
    for_me_follows_votes_edits_and_groups,
    a_guests_search_and_count_tell_nothing_that_they_are_not_shown,
    decisions_are_listed_newest_first_and_filtered,
    sessions_are_found_as_people_write_and_by_their_parent,
    a_prefixed_token_never_learns_a_parent_outside_its_prefix,
    statistics_take_labels_and_give_a_trend,
);

fn configured(data: Value) -> Value {
    event("session_configured", data)
}

fn gated(tool: &str, args: Value) -> Value {
    event("tool_started", json!({"call_id": tool, "tool": tool, "args": args, "require_confirmation": true}))
}

fn prompt(question: &str) -> Value {
    event("elicitation", json!({"call_id": "q", "kind": "prompt", "payload": {"question": question}}))
}

fn decline(part: u64) -> Value {
    with(accept(part), "action", "decline")
}

/// Every item of a list, read two at a time.
fn items(http: &Http, list: &str, query: &str) -> Vec<Value> {
    let (mut items, mut totals, mut token) = (Vec::new(), Vec::new(), Some(String::new()));
    while let Some(next) = token {
        let page = http.get(&format!("/v1/{list}?limit=2&{query}&page_token={next}"));
        items.extend(page[if list == "pending" { "parts" } else { list }].as_array().unwrap().clone());
        totals.extend(page["total"].as_u64());
        token = page["next_page_token"].as_str().map(str::to_owned);
    }
    assert!(totals.iter().all(|total| *total == items.len() as u64), "{query}: {totals:?} for {items:?}");
    assert_eq!(totals.is_empty(), list != "pending");
    items
}

fn name(part: &Value) -> String {
    format!("{}#{}", part["session"].as_str().unwrap(), part["part"])
}

fn waiting(http: &Http, query: &str) -> String {
    items(http, "pending", query).iter().map(name).collect::<Vec<_>>().join(" ")
}

fn sessions(http: &Http, query: &str) -> String {
    let found = items(http, "sessions", query);
    found.iter().map(|info| info["session"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

fn what_waits_is_filtered_and_counted_and_follows_each_change(start: Start) {
    let team = start(&[]);
    let (shop, ops, ada) =
        (team.member("shop", "agent"), team.member("ops", "agent"), team.member("ada", "responder"));
    let red = configured(json!({"title": "Büro refund", "labels": {"team": "red", "region": "blue"}}));
    shop.append(
        "a",
        json!([red, gated("refund", json!({"order": 1042, "to": "Zoë"})), prompt("Which warehouse?")]),
    );
    let blue = configured(json!({"labels": {"team": "blue", "region": "red"}}));
    ops.append(
        "b",
        json!([blue, with(gated("deploy", json!({})), "agent", "planner"), gated("refund", json!({}))]),
    );
    ops.append("c", json!([prompt("Ship?")]));
    for (query, expected) in [
        ("", "a#2 a#3 b#2 b#3 c#1"),
        ("tool=refund+", "a#2 b#3"),
        ("tool=&search=+&labels=", "a#2 a#3 b#2 b#3 c#1"),
        ("actor=ops", "b#2 b#3 c#1"),
        ("actor=ops&tool=refund", "b#3"),
        ("agent=planner", "b#2"),
        ("kind=prompt", "a#3 c#1"),
        ("labels=team:+red+", "a#2 a#3"),
        ("labels=team&labels=region=red", "b#2 b#3"),
        ("search=team:+red", "a#2 a#3"),
        ("search=B%C3%9CRO+warehouse", "a#3"),
        ("search=order:+1042+zo%C3%AB", "a#2"),
        ("search=nothing", ""),
        ("session_prefix=b&kind=tool", "b#2 b#3"),
        ("root=c&search=ship", "c#1"),
    ] {
        assert_eq!(waiting(&ada, query), expected, "{query}");
    }
    assert_eq!(status(&ada, "/v1/pending?kind=text"), 400);
    let request: v1::ListPendingRequest =
        ListPendingRequest { tool: Some("refund".into()), limit: Some(1), ..Default::default() }.into_proto();
    let reply =
        ada.clone().grpc_web("interlog.v1.LedgerService/ListPending", &request.encode_to_vec()).unwrap();
    let reply = v1::ListPendingResponse::decode(&reply[..]).unwrap();
    assert_eq!((reply.parts.len(), reply.total), (1, 2));

    ada.append("a", json!([accept(2)]));
    ops.append("c", json!([configured(json!({"labels": {"team": "red"}})), gated("refund", json!({}))]));
    assert_eq!(waiting(&ada, "labels=team=red"), "a#3 c#1 c#3");
    assert_eq!(team.admin().text("DELETE", "/v1/sessions/a", "").0, 200);
    assert_eq!(waiting(&ada, "labels=team=red"), "c#1 c#3");
    assert_eq!(succeeds(&mut team.command(&["pending", "--tool", "refund", "--count"])), "2\n");

    let own = team.bearer(&team.token(json!({"name": "own", "role": "agent", "own_sessions": true})));
    own.append("d", json!([gated("refund", json!({}))]));
    assert_eq!([waiting(&own, ""), waiting(&own, "tool=refund")], ["d#1", "d#1"]);
}

fn the_order_by_deadline_holds_across_pages(start: Start) {
    let team = start(&[]);
    let (http, within) = (team.admin(), |hours: u64| with(prompt("?"), "expires_in_ms", hours * 3_600_000));
    http.append("a", json!([prompt("?"), within(9), within(2), prompt("?")]));
    http.append("b", json!([within(5), within(1), prompt("?")]));
    assert_eq!(waiting(&http, "order=deadline"), "b#2 a#3 b#1 a#2 a#1 a#4 b#3");
    assert_eq!(waiting(&http, "order=deadline&search=b"), "b#2 b#1 b#3");
    for (from, to) in [("age", "deadline"), ("deadline", "age")] {
        let page = http.get(&format!("/v1/pending?limit=1&order={from}"));
        let token = page["next_page_token"].as_str().unwrap();
        assert_eq!(status(&http, &format!("/v1/pending?order={to}&page_token={token}")), 400);
    }
}

fn for_me_follows_votes_edits_and_groups(start: Start) {
    let team = start(&[]);
    let policy = |finance: &str| {
        team.apply(&format!(
            "groups = {{ finance = [{finance}] }}
            rule = [{{ name = 'large', tool = 'refund', when = 'args.amount > 100', then = 'ask', approvers = ['group:finance'], approvals = 2 }}]"
        ));
    };
    policy("'ada', 'bob'");
    let [ada, bob, cy] = ["ada", "bob", "cy"].map(|name| team.member(name, "responder"));
    let bot = team.member("bot", "agent");
    bot.append("s", json!([call("refund"), gated("refund", json!({"amount": 5})), prompt("?")]));
    let theirs = || [&ada, &bob, &cy].map(|person| waiting(person, "for_me=true"));
    assert_eq!(theirs(), ["s#1 s#2 s#3", "s#1 s#2 s#3", "s#2 s#3"]);
    assert_eq!(waiting(&bot, "for_me=true"), "");

    ada.append("s", json!([accept(1)]));
    assert_eq!(theirs(), ["s#2 s#3", "s#1 s#2 s#3", "s#2 s#3"]);
    assert_eq!(send(&bob, "s", with(accept(2), "content", json!({"amount": 777}))), "pending");
    assert_eq!(theirs(), ["s#2 s#3", "s#1 s#3", "s#3"]);
    assert_eq!(waiting(&cy, "search=777"), "s#2");
    policy("'ada', 'cy'");
    assert_eq!(theirs(), ["s#2 s#3", "s#3", "s#1 s#2 s#3"]);
}

fn a_guests_search_and_count_tell_nothing_that_they_are_not_shown(start: Start) {
    let team = start(&[]);
    let settings = configured(json!({"requester": "cy", "title": "fraud", "labels": {"risk": "high"}}));
    let theirs = with(prompt("Your address?"), "audience", "requester");
    team.admin().append("s", json!([settings, prompt("Is it fraud?"), prompt("Sure?"), theirs]));
    let guest = team.guest(&team.admin(), "s", "cy");
    for query in ["", "search=address", "for_me=true", "order=deadline"] {
        assert_eq!(waiting(&guest, query), "s#4", "{query}");
    }
    for query in ["search=fraud", "labels=risk", "actor=root"] {
        assert_eq!(waiting(&guest, query), "", "{query}");
    }
}

fn decisions_are_listed_newest_first_and_filtered(start: Start) {
    let team = start(&[]);
    let (ada, bob, desk) =
        (team.member("ada", "responder"), team.member("bob", "responder"), team.member("desk", "delegate"));
    let red = configured(json!({"title": "Refunds", "labels": {"team": "red"}}));
    let decoy = gated("deploy", json!({"a": 1, "type": "answer", "z": 1}));
    team.admin().append("a", json!([red, gated("refund", json!({})), decoy]));
    team.admin().append("b", json!([gated("refund", json!({})), gated("refund", json!({}))]));
    ada.append("a", json!([with(accept(2), "content", json!({"amount": 1}))]));
    bob.append("a", json!([with(decline(3), "message", "Not on a Friday")]));
    desk.append("b", json!([with(accept(1), "on_behalf_of", "ada")]));
    bob.append("b", json!([accept(2)]));
    team.admin().append("a", json!([event("turn_started", json!({}))]));

    let decided = |http, query| {
        items(http, "decisions", query).iter().map(|it| name(&it["part"])).collect::<Vec<_>>().join(" ")
    };
    for (query, expected) in [
        ("", "b#2 b#1 a#3 a#2"),
        ("mine=true", "b#1 a#2"),
        ("person=bob", "b#2 a#3"),
        ("action=decline", "a#3"),
        ("tool=refund&labels=team:+red", "a#2"),
        ("session_prefix=a&since=1h", "a#3 a#2"),
        ("until=1h", ""),
    ] {
        assert_eq!(decided(&ada, query), expected, "{query}");
    }
    let all = items(&ada, "decisions", "");
    let facts = |it: &Value| {
        json!([it["person"], it["via"], it["edited"], it["message"], it["title"], it["part"]["state"]])
    };
    assert_eq!(facts(&all[1]), json!(["ada", "desk", false, null, null, "approved"]));
    assert_eq!(facts(&all[2]), json!(["bob", null, false, "Not on a Friday", "Refunds", "declined"]));
    assert_eq!(facts(&all[3]), json!(["ada", null, true, null, "Refunds", "superseded"]));
    let printed = succeeds(&mut team.command(&["decisions", "--action", "decline"]));
    assert!(printed.lines().count() == 2 && printed.contains("Not on a Friday"), "{printed}");

    let narrow = team.bearer(&team.token(json!({"name": "narrow", "role": "reader", "session_prefix": "b"})));
    let own = team.bearer(&team.token(json!({"name": "own", "role": "agent", "own_sessions": true})));
    assert_eq!([decided(&narrow, ""), decided(&own, "")], ["b#2 b#1", ""]);
    assert_eq!(team.admin().text("DELETE", "/v1/sessions/b", "").0, 200);
    assert_eq!(decided(&ada, ""), "a#3 a#2");
}

fn sessions_are_found_as_people_write_and_by_their_parent(start: Start) {
    let team = start(&[]);
    let http = team.admin();
    http.append(
        "a",
        json!([configured(json!({"title": "Quarterly Report", "labels": {"team": "red"}})), call("search")]),
    );
    for (child, parent) in [("b", "a"), ("c", "b"), ("d", "a"), ("e", "a"), ("f", "elsewhere")] {
        http.append(
            child,
            json!([configured(json!({"parent": parent, "labels": {"team": "blue", "was": "red"}}))]),
        );
    }
    http.append("c", json!([prompt("Which quarter?")]));
    http.append("d", json!([event("session_closed", json!({}))]));
    for (query, expected) in [
        ("labels=team:+red", "a"),
        ("labels=team+%3D+red+&tool=search+", "a"),
        ("search=team:+red", "a"),
        ("search=report+quarter+", "a"),
        ("since=7d&until=2999-01-01&search=report", "a"),
        ("until=7d", ""),
        ("parent=a", "b d e"),
        ("parent=a&order=newest", "e d b"),
        ("parent=a&session_state=closed", "d"),
        ("root=a", "a b c d e"),
        ("root=a&parent=b", "c"),
    ] {
        assert_eq!(sessions(&http, query), expected, "{query}");
    }
    let (code, refusal) = http.json("GET", "/v1/sessions?since=last+week", "");
    assert!(code == 400 && refusal["error"]["fields"]["since"].as_str().unwrap().contains("2h"), "{refusal}");

    let shown = succeeds(&mut team.command(&["show", "a"]));
    let expected = "Subagents\n  b  open · 1 event\n    c  1 waiting · 2 events\n        2  prompt Which quarter?\n  d  closed · 2 events\n  e  open · 1 event\n";
    assert!(shown.ends_with(expected), "{shown}");
    assert!(!succeeds(&mut team.command(&["show", "e"])).contains("Subagents"));
}

fn a_prefixed_token_never_learns_a_parent_outside_its_prefix(start: Start) {
    let team = start(&[]);
    team.admin().append(
        "team-1",
        json!([configured(json!({"parent": "MERGER"})), gated("pay", json!({})), accept(2), prompt("?")]),
    );
    team.admin().append("team-2", json!([configured(json!({"parent": "team-1"}))]));
    let narrow =
        team.bearer(&team.token(json!({"name": "narrow", "role": "admin", "session_prefix": "team-"})));
    let all_that_is_read = |http: &Http, session: &str| {
        let streamed = |path: String| {
            http.stream(&path)
                .map(|(_, frame)| frame)
                .take_while(|it| it.get("caught_up").is_none())
                .collect()
        };
        let path = format!("/v1/sessions/{session}");
        [
            http.get(&format!("/v1/sessions?session_prefix={session}")),
            http.get(&format!("/v1/sessions?root={session}&search={session}")),
            http.get(&path),
            http.get(&format!("{path}/events")),
            streamed(format!("{path}/watch")),
            streamed(format!("{path}/watch?after_seq=0")),
            streamed(format!("/v1/tail?session_prefix={session}")),
            streamed(format!("/v1/tail?session_prefix={session}&include_values=true")),
        ]
        .map(|read: Value| read.to_string())
    };
    assert!(all_that_is_read(&team.admin(), "team-1").iter().all(|read| read.contains("MERGER")));
    assert!(all_that_is_read(&narrow, "team-2").iter().all(|read| read.contains(r#""parent":"team-1""#)));
    let others = ["/v1/pending", "/v1/decisions", "/sessions", "/sessions/team-1"]
        .map(|path| narrow.text("GET", path, "").1);
    for read in all_that_is_read(&narrow, "team-1").into_iter().chain(others) {
        assert!(!read.contains("MERGER"), "{read}");
    }
    for query in ["parent=MERGER", "root=MERGER", "parent=guess"] {
        assert_eq!(status(&narrow, &format!("/v1/sessions?{query}")), 403);
    }
    let token = team.token(json!({"name": "exporter", "role": "reader", "session_prefix": "team-"}));
    let exported = succeeds(team.command(&["export"]).env("INTERLOG_TOKEN", token));
    assert!(exported.contains("team-2") && !exported.contains("MERGER"), "{exported}");
}

fn statistics_take_labels_and_give_a_trend(start: Start) {
    let team = start(&[]);
    let (http, pay) = (team.admin(), || gated("pay", json!({})));
    let failed = event("tool_ended", json!({"call_id": "search", "ok": false}));
    let red = configured(json!({"labels": {"team": "red"}}));
    http.append("a", json!([red, pay(), pay(), accept(2), decline(3), call("search"), failed, prompt("?")]));
    http.append("b", json!([pay()]));
    assert_eq!(http.get("/v1/stats?labels=team:+red")["calls"], 3);

    let mut trend = http.get("/v1/stats?labels=team&since=150m&step_ms=3600000")["trend"].take();
    let calls: Vec<_> = trend.as_array().unwrap().iter().map(|point| point["calls"].clone()).collect();
    assert_eq!(calls, [0, 0, 3]);
    trend[2]["start"].take();
    let last = json!({"start": null, "calls": 3, "failed": 1, "questions": 1, "asked": 2, "approved": 1, "declined": 1, "wait_p50_ms": 0});
    assert_eq!(trend[2], last);
    assert_eq!(
        [status(&http, "/v1/stats?step_ms=0"), status(&http, "/v1/stats?since=7d&step_ms=1000")],
        [400, 413]
    );
    let printed = succeeds(&mut team.command(&["stats", "--label", "team=red", "--step", "1d"]));
    assert!(printed.starts_with("3 calls") && printed.contains("T00:00:00.000Z      3       1"), "{printed}");
}
