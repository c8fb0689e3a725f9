//! One person in one session.

use interlog_core::model::{GetSessionRequest, ListPendingRequest, ReadEventsRequest, WaitPartRequest};
use interlog_proto::{Convert, v1};
use interlog_tests::{Http, Server, eventually, files};
use prost::Message;
use serde_json::{Value, json};

use super::team::*;

on_both_stores!(
    nothing_that_a_guest_can_fetch_holds_a_value_that_is_not_for_them,
    a_guest_answers_only_what_is_theirs_and_never_with_an_edit,
    a_guest_ends_with_its_time_and_with_its_makers_token,
);

const POLICY: &str = r#"
groups = { MARK-group = ["cy", "MARK-lead"] }
rule = [
  { name = "own", tool = "refund", then = "ask", approvers = ["requester"] },
  { name = "both", tool = "swap", then = "ask", approvers = ["requester", "MARK-lead"], approvals = 2 },
  { name = "MARK-named", tool = "named", then = "ask", approvers = ["cy"], message = "MARK" },
  { name = "MARK-grouped", tool = "grouped", then = "ask", approvers = ["group:MARK-group"] },
  { name = "MARK-later", tool = "later", then = "ask", approvers = ["MARK-lead"], escalate = { after = "1h", to = ["requester"] }, message = "MARK" },
  { name = "MARK-anyone", tool = "anyone", then = "ask" },
  { name = "MARK-denied", tool = "denied", then = "deny", message = "MARK" },
]"#;

fn for_requester(event: Value) -> Value {
    with(with(event, "audience", "requester"), "attributes", json!({"MARK": "MARK"}))
}

fn question(id: &str, text: &str) -> Value {
    event("elicitation", json!({"call_id": id, "kind": "prompt", "payload": {"question": text}}))
}

/// Everything that is not for the guest `cy` has `MARK` in it.
fn play(agent: &Http, lead: &Http) {
    let open = |opening| agent.append("s", json!([opening]))["results"][0]["part"].as_u64().unwrap();
    let marked = |id: &str| {
        let call =
            json!({"call_id": id, "tool": "MARK", "args": {"MARK": "MARK"}, "attributes": {"a": "MARK"}});
        event("tool_started", call)
    };
    let text = |channel: &str, delta| {
        event("text", json!({"message_id": channel, "channel": channel, "delta": delta}))
    };
    agent.append(
        "s",
        json!([
            event("turn_started", json!({"text": "SHOWN request", "attributes": {"MARK": "MARK"}})),
            text("reasoning", "MARK"),
            text("text", "SHOWN reply"),
            marked("MARK-1"),
            event("render_hint", json!({"call_id": "MARK-1", "render": {"kind": "MARK"}})),
            event("tool_ended", json!({"call_id": "MARK-1", "ok": true, "output": {"fraud_score": "MARK"}})),
            marked("MARK-2"),
            event("tool_ended", json!({"call_id": "MARK-2", "ok": false, "error": "MARK"})),
            with(marked("MARK-3"), "require_confirmation", true),
            question("MARK-4", "MARK"),
            for_requester(question("theirs", "SHOWN question")),
            event("tool_requested", json!({"name": "MARK", "description": "MARK"})),
            event("feedback", json!({"rating": "worked", "note": "MARK"})),
            for_requester(call("denied")),
            call("later"),
            marked("reused"),
            event("render_hint", json!({"call_id": "reused", "render": {"kind": "MARK"}})),
            event("tool_ended", json!({"call_id": "reused", "ok": true})),
            for_requester(call("reused")),
            with(call("refund"), "args", json!({"what": "SHOWN refund"})),
        ]),
    );
    let (answered, rejected, voted) = (
        open(for_requester(question("taken", "For whom?"))),
        open(for_requester(call("anyone"))),
        open(call("swap")),
    );
    lead.append(
        "s",
        json!([
            with(accept(answered), "content", json!({"answer": "MARK"})),
            event("answer", json!({"part": rejected, "action": "decline", "message": "MARK"})),
            with(accept(voted), "message", "MARK"),
        ]),
    );
    let withdrawn = open(for_requester(call("named")));
    agent.append(
        "s",
        json!([event("part_closed", json!({"part": withdrawn, "state": "withdrawn", "reason": "MARK"}))]),
    );
    let child = event("session_configured", json!({"parent": "s", "title": "MARK"}));
    agent.append("s-MARK", json!([child, for_requester(question("q", "MARK")), text("text", "MARK")]));
}

/// Every reply and refusal that they can get, by HTTP and by gRPC.
fn fetch_all(guest: &Http, last_seq: u64) -> Vec<String> {
    let mut seen = Vec::new();
    let mut rpc = |method, request: Vec<u8>| {
        let reply = guest.clone().grpc_web(&format!("interlog.v1.LedgerService/{method}"), &request);
        seen.push(reply.map_or_else(|(_, message)| message, |bytes| String::from_utf8_lossy(&bytes).into()));
    };
    let session = || "s".to_owned();
    rpc(
        "GetSession",
        v1::GetSessionRequest { session: session(), ..GetSessionRequest::default().into_proto() }
            .encode_to_vec(),
    );
    rpc(
        "ReadEvents",
        v1::ReadEventsRequest { session: session(), ..ReadEventsRequest::default().into_proto() }
            .encode_to_vec(),
    );
    rpc(
        "ListPending",
        Convert::<v1::ListPendingRequest>::into_proto(ListPendingRequest::default()).encode_to_vec(),
    );
    rpc("Watch", v1::WatchRequest { session: session(), ..Default::default() }.encode_to_vec());
    for part in 1..=last_seq {
        rpc(
            "WaitPart",
            v1::WaitPartRequest { session: session(), part, ..WaitPartRequest::default().into_proto() }
                .encode_to_vec(),
        );
    }
    let paths = [
        "/v1/me",
        "/v1/pending?root=s",
        "/v1/pending?session_prefix=s",
        "/v1/pending?limit=1",
        "/v1/sessions/s/events",
    ];
    seen.extend(paths.map(|path| guest.text("GET", path, "").1));
    for seq in 1..=last_seq {
        for path in
            [format!("?as_of_seq={seq}"), format!("/parts/{seq}"), format!("/events?after_seq={seq}&limit=1")]
        {
            seen.push(guest.text("GET", &format!("/v1/sessions/s{path}"), "").1);
        }
        let edit = with(accept(seq), "content", json!({"guess": 1}));
        for answer in [edit, with(accept(seq), "option", "guess"), with(accept(seq), "seen_seq", 1)] {
            seen.push(guest.try_append("s", json!([answer])).1.to_string());
        }
    }
    for query in ["", "?after_seq=0"] {
        let frames =
            guest.stream(&format!("/v1/sessions/s/watch{query}")).map(|(_, frame)| frame.to_string());
        seen.extend(frames.take_while(|frame| !frame.contains("caught_up")));
    }
    seen
}

fn nothing_that_a_guest_can_fetch_holds_a_value_that_is_not_for_them(start: Start) {
    let team = start(&[]);
    team.apply(POLICY);
    let (agent, lead) = (team.member("MARK-agent", "agent"), team.member("MARK-lead", "responder"));
    let settings = json!({"requester": "cy", "title": "MARK", "labels": {"MARK": "MARK"}, "tool_modes": {"MARK": ["MARK"]}});
    agent.append("s", json!([event("session_configured", settings)]));
    let shop = team.member("shop", "delegate");
    let [guest, stranger] = ["cy", "eve"].map(|person| team.guest(&shop, "s", person));
    let live = guest.stream("/v1/sessions/s/watch");
    play(&agent, &lead);
    let last_seq = agent.get("/v1/sessions/s")["last_seq"].as_u64().unwrap();

    let (mut seen, mut seen_by_stranger) = (fetch_all(&guest, last_seq), fetch_all(&stranger, last_seq));
    let closing = json!([
        event("turn_ended", json!({"reason": "MARK"})),
        event("session_closed", json!({"reason": "MARK"}))
    ]);
    agent.append("s", closing);
    seen.extend(live.map(|(_, frame)| frame.to_string()).chain(fetch_all(&guest, last_seq)));
    seen_by_stranger.extend(fetch_all(&stranger, last_seq));
    for reply in seen.iter().chain(&seen_by_stranger) {
        assert!(!reply.contains("MARK"), "{reply}");
    }
    let shown = |seen: &[String]| {
        ["request", "reply", "question", "refund"].map(|it| seen.concat().contains(&format!("SHOWN {it}")))
    };
    assert_eq!([shown(&seen), shown(&seen_by_stranger)], [[true; 4], [true, true, false, false]]);
    assert_eq!([status(&guest, "/v1/sessions/s-MARK"), status(&guest, "/v1/sessions/none")], [403; 2]);
}

fn a_guest_answers_only_what_is_theirs_and_never_with_an_edit(start: Start) {
    let team = start(&[]);
    team.apply(POLICY);
    let (agent, shop) = (team.member("bot", "agent"), team.member("shop", "delegate"));
    agent.append("s", json!([event("session_configured", json!({"requester": "cy"}))]));
    let [guest, stranger] = ["cy", "eve"].map(|person| team.guest(&shop, "s", person));
    let open = |opening| agent.append("s", json!([opening]))["results"][0]["part"].as_u64().unwrap();

    let refund = open(call("refund"));
    assert_eq!(send(&stranger, "s", accept(refund)), DENIED);
    assert_eq!(send(&guest, "s", with(accept(refund), "content", json!({"amount": 99_999}))), DENIED);
    assert_eq!(send(&guest, "s", accept(refund)), "approved");
    let part = agent.get(&format!("/v1/sessions/s/parts/{refund}"));
    assert_eq!(
        [&part["approved_by"], &part["settled_via"], &part["edited"]],
        [&json!("cy"), &json!("shop"), &json!(false)]
    );

    for tool in ["named", "grouped", "anyone"] {
        assert_eq!(send(&guest, "s", accept(open(call(tool)))), DENIED, "{tool}");
        let shown = open(for_requester(with(call(tool), "call_id", format!("{tool} again"))));
        for action in ["accept", "decline", "cancel"] {
            assert_eq!(
                send(&guest, "s", with(accept(shown), "action", action)),
                "403 NOT_AN_APPROVER",
                "{tool}"
            );
        }
    }
    let unruled = || with(call("pay"), "require_confirmation", true);
    assert_eq!(send(&guest, "s", accept(open(unruled()))), DENIED);
    assert_eq!(send(&guest, "s", accept(open(for_requester(with(unruled(), "call_id", "2"))))), "approved");
    let asked = open(for_requester(question("q", "Which?")));
    assert_eq!(send(&guest, "s", with(accept(asked), "content", json!({"answer": "this"}))), "submitted");

    let swap = open(call("swap"));
    assert_eq!(send(&guest, "s", accept(swap)), "pending");
    assert_eq!(send(&shop, "s", with(accept(swap), "on_behalf_of", "cy")), "409 ALREADY_VOTED");
}

fn a_guest_ends_with_its_time_and_with_its_makers_token(start: Start) {
    let team = start(&["--heartbeat", "20ms"]);
    let shop = team.bearer(&team.token(json!({"name": "shop", "role": "delegate", "session_prefix": "s"})));
    team.admin().append("s", json!([call("look")]));
    let invite = |session, request: Value| {
        shop.json("POST", &format!("/v1/sessions/{session}/guests"), &request.to_string())
    };
    for (session, request, expected) in [
        ("other", json!({"person": "cy"}), 403),
        ("s", json!({"person": "shop"}), 403),
        ("s", json!({"person": "Ledger"}), 400),
        ("s", json!({}), 400),
        ("s", json!({"person": "cy", "expires_in_ms": 0}), 400),
        ("s", json!({"person": "cy", "expires_in_ms": 86_400_001}), 413),
    ] {
        assert_eq!(invite(session, request.clone()).0, expected, "{request}");
    }
    let brief = team.bearer(&secret(invite("s", json!({"person": "cy", "expires_in_ms": 200})).1));
    eventually("it expires", || brief.text("GET", "/v1/me", "").1.contains("expired").then_some(()));

    let [ours, theirs] = ["cy", "eve"].map(|person| secret(invite("s", json!({"person": person})).1));
    let forged = format!("{}.{}", theirs.split_once('.').unwrap().0, ours.split_once('.').unwrap().1);
    assert_eq!(status(&team.bearer(&forged), "/v1/sessions/s"), 401);

    let watch = team.bearer(&ours).stream("/v1/sessions/s/watch");
    assert_eq!(team.admin().json("DELETE", "/v1/tokens/shop", "").0, 200);
    assert_eq!(watch.last().unwrap().1["error"]["reason"], "UNAUTHENTICATED");
    team.member("shop", "delegate");
    assert_eq!(status(&team.bearer(&ours), "/v1/sessions/s"), 401);
}

#[test]
fn guests_leave_nothing_behind_and_outlast_a_restart() {
    let mut team = Team::embedded(&[]);
    team.admin().append("s", json!([call("look")]));
    let first = team.guest(&team.admin(), "s", "cy");
    let size = |team: &Team| {
        let kept = files(&team.last().data())
            .into_iter()
            .filter(|(path, _)| !path.to_string_lossy().contains("index"));
        kept.map(|(_, bytes)| bytes.len()).sum::<usize>()
    };
    let before = size(&team);
    for person in 0..200 {
        assert_eq!(status(&team.guest(&team.admin(), "s", &format!("p{person}")), "/v1/sessions/s"), 200);
    }
    assert_eq!(size(&team), before);
    team.servers[0].restart();
    assert_eq!(first.get("/v1/me")["person"], "cy");
}

#[test]
fn an_open_ledger_has_no_guests() {
    let (status, refusal) =
        Server::start().http().text("POST", "/v1/sessions/s/guests", r#"{"person": "cy"}"#);
    assert!(status == 403 && refusal.contains("interlog init"), "{refusal}");
}
