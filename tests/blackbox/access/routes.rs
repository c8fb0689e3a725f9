//! Every role on every route. A route or an RPC with no row here fails.

use std::collections::BTreeSet;

use interlog_core::model::Role;
use interlog_proto::{Convert, v1};
use interlog_tests::{Http, batch};
use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, MethodDescriptor, Value as Field};
use serde_json::{Value, json};

use super::team::*;

on_both_stores!(each_role_may_use_the_routes_of_its_rows, each_role_may_append_the_events_of_its_rows);

/// `scoped` is an admin with a prefix.
const ALL: &str = "agent responder delegate reader telemetry guest scoped admin";
const MEMBERS: &str = "agent responder delegate reader telemetry scoped admin";
const VISITORS: &str = "agent responder delegate reader guest scoped admin";
const READERS: &str = "agent responder delegate reader scoped admin";
const ANSWERERS: &str = "responder scoped admin";
const KEEPERS: &str = "delegate telemetry scoped admin";
const ADMIN: &str = "admin";
/// Needs no credential.
const PUBLIC: &str = "";

/// The route, its query or its body, its RPC, and who may use it.
const API: &[(&str, &str, &str, &str)] = &[
    ("GET /v1/me", "", "GetCaller", ALL),
    ("GET /v1/sessions", "", "ListSessions", READERS),
    ("GET /v1/sessions/{session}", "", "GetSession", VISITORS),
    ("GET /v1/sessions/{session}/events", "", "ReadEvents", VISITORS),
    ("POST /v1/sessions/{session}/events", FEEDBACK, "Append", "agent responder scoped admin"),
    ("", "", "AppendStream", "agent responder scoped admin"),
    ("POST /v1/sessions/{session}/lookup", r#"{"tool": "t"}"#, "Lookup", READERS),
    ("GET /v1/sessions/{session}/parts/{part}", "", "WaitPart", VISITORS),
    ("GET /v1/sessions/{session}/tools", "", "ListTools", READERS),
    ("GET /v1/sessions/{session}/watch", "", "Watch", VISITORS),
    ("POST /v1/sessions/{session}/guests", r#"{"person": "p"}"#, "CreateGuest", "delegate scoped admin"),
    ("GET /v1/pending", "", "ListPending", VISITORS),
    ("GET /v1/decisions", "", "ListDecisions", READERS),
    ("GET /v1/parts", "", "ListParts", READERS),
    ("GET /v1/stats", "", "GetStats", READERS),
    ("GET /v1/tail", "", "Tail", MEMBERS),
    ("GET /v1/tail", "?include_values=true", "", READERS),
    ("PUT /v1/checkpoints/{name}", r#"{"cursor": ""}"#, "CommitCheckpoint", KEEPERS),
    ("DELETE /v1/checkpoints/{name}", "", "DeleteCheckpoint", KEEPERS),
    ("POST /v1/forms/check", r#"{"payload": {}}"#, "CheckForm", READERS),
    ("GET /v1/policy", "", "GetPolicy", "agent responder delegate reader admin"),
    ("GET /v1/policy/history", "", "ListPolicies", "agent responder delegate reader admin"),
    ("PUT /v1/policy", "# none", "PutPolicy", ADMIN),
    ("POST /v1/policy/try", "{}", "TryPolicy", "scoped admin"),
    ("GET /v1/tokens", "", "ListTokens", ADMIN),
    ("POST /v1/tokens", r#"{"name": "new", "role": "reader"}"#, "CreateToken", ADMIN),
    ("POST /v1/tokens/{name}/rotate", "{}", "RotateToken", ADMIN),
    ("DELETE /v1/tokens/{name}", "", "RevokeToken", ADMIN),
    ("GET /v1/audit", "", "ListAudit", ADMIN),
    ("GET /v1/channels", "", "ListChannels", MEMBERS),
    ("POST /v1/channels", r#"{"holder": "h"}"#, "HoldChannels", "delegate scoped admin"),
    ("DELETE /v1/channels/{name}", "", "DeleteChannel", "delegate scoped admin"),
    ("GET /v1/backup", "", "Backup", ADMIN),
    ("", "", "Import", "scoped admin"),
    ("GET /metrics", "", "", "agent responder delegate reader telemetry admin"),
    ("DELETE /v1/sessions/{session}", "", "EraseSession", "scoped admin"),
];

const PAGES: &[(&str, &str, &str)] = &[
    ("GET /", "", READERS),
    ("GET /inbox/history", "", READERS),
    ("GET /parts", "", READERS),
    ("GET /inbox/review", "?item=s/2", READERS),
    ("POST /inbox/review", "intent=decline", ANSWERERS),
    ("GET /ui/lost", "", PUBLIC),
    ("GET /sessions", "", READERS),
    ("GET /sessions/{session}", "", READERS),
    ("POST /sessions/{session}", "rating=worked", "agent responder scoped admin"),
    ("GET /sessions/{session}/parts/{part}", "", READERS),
    ("POST /sessions/{session}/parts/{part}", "intent=decline", ANSWERERS),
    ("GET /stats", "", READERS),
    ("GET /policy", "", "agent responder delegate reader admin"),
    ("GET /tokens", "", ADMIN),
    ("POST /tokens", "action=revoke&name=nobody", ADMIN),
    ("GET /audit", "", ADMIN),
    ("POST /ui/waiting", "{}", READERS),
    ("POST /ui/live", "{}", READERS),
    ("POST /ui/live/sessions/{session}", "{}", READERS),
    ("POST /ui/live/sessions/{session}/parts/{part}", "{}", READERS),
    ("GET /sign-in/command-line", "?challenge=c", READERS),
    ("POST /sign-in/command-line", "?challenge=c", READERS),
    ("GET /sign-in", "", PUBLIC),
    ("POST /sign-in", "", PUBLIC),
    ("GET /sign-in/provider", "", PUBLIC),
    ("GET /sign-in/callback", "", PUBLIC),
    ("POST /sign-out", "", PUBLIC),
];

const FEEDBACK: &str = r#"{"events": [{"type": "feedback", "data": {"rating": "worked"}}]}"#;

/// A session `s` whose part 2 waits for its guest, and the token of each role.
fn cast(team: &Team) -> Vec<(&'static str, String)> {
    let asked = with(with(call("pay"), "require_confirmation", true), "audience", "requester");
    team.admin().append("s", json!([event("session_configured", json!({"requester": "cy"})), asked]));
    let token = |role| match role {
        "guest" => secret(team.admin().post("/v1/sessions/s/guests", json!({"person": "cy"}))),
        "scoped" => team.token(json!({"name": role, "role": "admin", "session_prefix": "s"})),
        _ => team.token(json!({"name": role, "role": role})),
    };
    assert!(Role::OF_TOKENS.iter().all(|role| ALL.split(' ').any(|it| it == role.as_str())));
    ALL.split(' ').map(|role| (role, token(role))).collect()
}

fn allowed(cast: &[(&str, String)], status: impl Fn(&str) -> u16) -> String {
    assert_eq!([status(""), status("il_wrong")], [401, 401]);
    let roles = cast.iter().filter(|(_, token)| ![401, 403].contains(&status(token)));
    roles.map(|(role, _)| *role).collect::<Vec<_>>().join(" ")
}

fn request(http: Http, route: &str, more: &str) -> u16 {
    let (method, path) = route.split_once(' ').unwrap();
    let path = path.replace("{session}", "s").replace("{part}", "2").replace("{name}", "some");
    let (query, body) = if more.starts_with('?') { (more, "") } else { ("", more) };
    http.send(method, &format!("{path}{query}"), body.as_bytes()).status().as_u16()
}

fn page(http: Http, token: &str, route: &str, more: &str) -> u16 {
    let kind = if more.starts_with('{') { "application/json" } else { "application/x-www-form-urlencoded" };
    let browser = (http.with("host", "localhost").with("cookie", &format!("interlog={token}")))
        .with("sec-fetch-site", "same-origin")
        .with("content-type", kind);
    match request(browser, route, more) {
        303 if route.starts_with("GET") => 401,
        status => status,
    }
}

/// As an HTTP status.
fn rpc(http: Http, method: &MethodDescriptor) -> u16 {
    let append: v1::AppendRequest =
        batch("s", serde_json::from_str::<Value>(FEEDBACK).unwrap()["events"].take()).into_proto();
    let mut request = DynamicMessage::new(method.input());
    for (field, text) in
        [("session", "s"), ("name", "some"), ("person", "p"), ("role", "reader"), ("payload_json", "{}")]
    {
        request.try_set_field_by_name(field, Field::String(text.into())).ok();
    }
    request.try_set_field_by_name("part", Field::U64(2)).ok();
    let bytes = match method.name() {
        "Append" => append.encode_to_vec(),
        "AppendStream" => v1::AppendStreamRequest { batch: Some(append) }.encode_to_vec(),
        _ => request.encode_to_vec(),
    };
    match http.grpc_web(&format!("{}/{}", method.parent_service().full_name(), method.name()), &bytes) {
        Ok(reply)
            if method.name() == "AppendStream" && String::from_utf8_lossy(&reply).contains("may not") =>
        {
            403
        }
        Err((status, _)) if status == "7" => 403,
        Err((status, _)) if status == "16" => 401,
        _ => 200,
    }
}

fn each_role_may_use_the_routes_of_its_rows(start: Start) {
    let team = start(&[]);
    let (cast, mut found, mut wanted) = (cast(&team), Vec::new(), Vec::new());
    let mut check = |what: String, who: &str, status: &dyn Fn(&str) -> u16| {
        found.push(format!("{what}: {}", allowed(&cast, status)));
        wanted.push(format!("{what}: {who}"));
    };
    for &(route, more, who) in PAGES.iter().filter(|(.., who)| *who != PUBLIC) {
        check(route.into(), who, &|token| page(team.last().http(), token, route, more));
    }
    let pool = DescriptorPool::decode(interlog_proto::DESCRIPTOR).unwrap();
    let services = pool.services().filter(|service| service.package_name() == "interlog.v1");
    let methods: Vec<_> = services.flat_map(|service| service.methods().collect::<Vec<_>>()).collect();
    for &(route, more, name, who) in API {
        if !route.is_empty() {
            check(format!("{route} {more}"), who, &|token| request(team.bearer(token), route, more));
        }
        if let Some(method) = methods.iter().find(|method| method.name() == name) {
            check(name.into(), who, &|token| rpc(team.bearer(token), method));
        }
    }
    let wrong: Vec<_> = found.iter().zip(&wanted).filter(|(found, wanted)| found != wanted).collect();
    assert!(wrong.is_empty(), "found, and wanted: {wrong:#?}");

    let rpcs = BTreeSet::from_iter(API.iter().map(|row| row.2).filter(|name| !name.is_empty()));
    assert_eq!(rpcs, methods.iter().map(MethodDescriptor::name).collect());
    let routes = BTreeSet::from_iter(API.iter().map(|row| row.0).chain(PAGES.iter().map(|row| row.0)));
    for path in interlog_server::paths().into_iter().chain(interlog_web::paths()) {
        for route in ["GET", "POST", "PUT", "PATCH", "DELETE"].map(|method| format!("{method} {path}")) {
            if !routes.contains(route.as_str()) {
                assert_eq!(page(team.admin(), &team.root, &route, ""), 405, "{route} needs a row");
            }
        }
    }
    assert_eq!(status(&team.last().http(), "/healthz"), 200);
}

/// The test above holds the rows to the router. `tests/foreign/test_openapi.py` checks what the document says of each.
#[test]
fn the_openapi_document_has_the_routes_of_the_rows_and_needs_no_token() {
    let document = Team::embedded(&[]).last().http().get("/v1/openapi.json");
    let mut documented = BTreeSet::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let route = format!("{} {path}", method.to_uppercase());
            let row = API.iter().find(|row| row.0 == route && !row.2.is_empty());
            assert!(row.is_none_or(|row| operation["operationId"] == row.2), "{route} names another RPC");
            documented.insert(route);
        }
    }
    let rows = API.iter().map(|row| row.0).filter(|route| !route.is_empty());
    assert_eq!(documented, rows.chain(["GET /healthz", "GET /v1/openapi.json"]).map(str::to_owned).collect());
}

fn each_role_may_append_the_events_of_its_rows(start: Start) {
    let team = start(&[]);
    let cast = cast(&team);
    let (agents, close) =
        ("agent scoped admin", |state| event("part_closed", json!({"part": 2, "state": state})));
    let rows = [
        (accept(2), "responder guest scoped admin"),
        (with(accept(2), "on_behalf_of", "cy"), "delegate guest"),
        (with(accept(2), "on_behalf_of", "bo"), "delegate"),
        (event("approval_revoked", json!({"part": 2})), ANSWERERS),
        (close("degraded"), ANSWERERS),
        (close("not_handled"), ANSWERERS),
        (close("withdrawn"), agents),
        (event("feedback", json!({"rating": "worked"})), "agent responder scoped admin"),
        (call("pay"), agents),
        (event("tool_claimed", json!({"part": 2})), agents),
        (event("tool_ended", json!({"part": 2, "ok": true})), agents),
        (
            event("elicitation", json!({"call_id": "q", "kind": "prompt", "payload": {"question": "?"}})),
            agents,
        ),
        (event("text", json!({"message_id": "m", "delta": "hi"})), agents),
        (event("render_hint", json!({"call_id": "pay", "render": {"kind": "card"}})), agents),
        (event("tool_requested", json!({"name": "t", "description": "d"})), agents),
        (event("session_configured", json!({"title": "t"})), agents),
        (event("turn_started", json!({})), agents),
        (event("turn_ended", json!({})), agents),
        (event("session_closed", json!({})), agents),
    ];
    for (event, who) in rows {
        assert_eq!(
            allowed(&cast, |token| team.bearer(token).try_append("s", json!([event])).0),
            who,
            "{event}"
        );
    }
}
