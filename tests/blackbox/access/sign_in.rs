//! The identity provider's JWTs on the API.

use std::sync::atomic::Ordering::SeqCst;

use interlog_tests::{Server, eventually, fails};
use serde_json::{Value, json};

use super::provider::{KEY, Provider, jwt, now};
use super::team::*;

on_both_stores!(
    people_whom_the_provider_vouches_for_get_their_role_and_count_in_its_groups,
    a_bad_jwt_is_refused_with_its_cause_in_the_log_and_no_secret,
);

const POLICY: &str = r#"
people.ana = { tokens = ["ana-ci"], addresses = ["ana@example.com"] }
rule = [{ name = "pairs", then = "ask", approvers = ["group:oidc/finance", "ana"], approvals = 2 }]
"#;

fn people_whom_the_provider_vouches_for_get_their_role_and_count_in_its_groups(start: Start) {
    let provider = Provider::start();
    let team = start(&provider.flags());
    let person = |name, changes| team.bearer(&provider.jwt(name, changes));
    let role = |name, changes| person(name, changes).json("GET", "/v1/me", "").1["role"].clone();
    assert_eq!(
        [role("boss", json!({})), role("bo", json!({})), role("cy", json!({"groups": []}))],
        ["admin", "responder", "reader"]
    );
    for changes in [
        json!({"groups": null, "email_verified": false}),
        json!({"groups": null, "email_verified": null}),
        json!({"groups": ["sales"], "email": "boss@example.com.example.org"}),
        json!({"groups": null, "email": "boss@example.org@example.com"}),
    ] {
        assert_eq!(status(&person("boss", changes.clone()), "/v1/me"), 403, "{changes}");
    }
    assert_eq!(person("x", json!({"email": "ledger"})).get("/v1/me")["actor"], "oidc:x");

    team.apply(POLICY);
    team.member("bot", "agent").append("s", json!([call("refund")]));
    let say = |name, changes| send(&person(name, changes), "s", accept(1));
    assert_eq!(say("boss", json!({"groups": ["Finance"]})), "403 NOT_AN_APPROVER");
    assert_eq!(say("bo", json!({"email_verified": false})), DENIED);
    assert_eq!(say("ana", json!({})), "pending");
    assert_eq!(say("ana", json!({"email": "renamed@example.com"})), "409 ALREADY_VOTED");
    assert_eq!(send(&team.member("ana-ci", "responder"), "s", accept(1)), "409 ALREADY_VOTED");
    assert_eq!(say("bo", json!({})), "approved");
    assert_eq!(send(&team.admin(), "s", event("tool_claimed", json!({"part": 1}))), "running");
    assert_eq!(team.admin().get("/v1/sessions/s/parts/1")["approved_by"], "bo@example.com");
    assert_eq!(
        team.admin().json("POST", "/v1/tokens", r#"{"name": "bo@example.com", "role": "responder"}"#).0,
        400
    );
}

fn a_bad_jwt_is_refused_with_its_cause_in_the_log_and_no_secret(start: Start) {
    let provider = Provider::start();
    let team = start(&[&provider.flags()[..], &["--heartbeat", "20ms"]].concat());
    let (claims, changed) =
        (provider.claims("ana", json!({})), |changes: Value| provider.jwt("ana", changes));
    let unsigned = jwt(json!({"alg": "none"}), &claims, KEY);
    for (bad, cause) in [
        (changed(json!({"exp": now() - 1})), "has expired"),
        (changed(json!({"exp": null})), "`exp`"),
        (changed(json!({"nbf": now() + 300})), "not valid yet"),
        (changed(json!({"aud": "another"})), "another audience"),
        (changed(json!({"aud": null})), "`aud`"),
        (changed(json!({"iss": "https://example.org"})), "another issuer"),
        (unsigned[..=unsigned.rfind('.').unwrap()].to_owned(), "unsigned"),
        (jwt(json!({"alg": "HS256", "kid": "k"}), &claims, KEY), "unsigned"),
        (jwt(json!({"alg": "EdDSA", "kid": "k"}), &claims, KEY + 1), "signature"),
        (jwt(json!({"alg": "EdDSA", "kid": "other"}), &claims, KEY), "a key that is not"),
    ] {
        let (status, refusal) = team.bearer(&bad).text("GET", "/v1/me", "");
        assert!(status == 401 && refusal.contains(cause), "{cause}: {refusal}");
        let log = eventually(cause, || Some(team.last().log()).filter(|log| log.contains(cause)));
        assert!(!log.contains(bad.split('.').nth(1).unwrap()), "{log}");
    }
    let feed = team.bearer(&changed(json!({"exp": now() + 3}))).stream("/v1/tail");
    assert_eq!(feed.last().unwrap().1["error"]["reason"], "UNAUTHENTICATED");
}

#[test]
fn with_its_provider_down_a_ledger_starts_closed_and_takes_tokens() {
    let provider = Provider::start();
    provider.is_down.store(true, SeqCst);
    let server = Server::start_with(&provider.flags());
    let ana = server.http().with_token(&provider.jwt("ana", json!({})));
    assert_eq!([status(&server.http(), "/v1/pending"), status(&ana, "/v1/pending")], [401, 503]);
    let mut without_it = Server::stopped(&[]);
    assert_eq!(status(&server.http().with_token(&server.token("bot", "agent")), "/v1/pending"), 200);
    provider.is_down.store(false, SeqCst);
    eventually("the provider is asked again", || (status(&ana, "/v1/pending") == 200).then_some(()));

    // A ledger that has had a provider does not fall open when its flags are lost.
    let mut once = Server::start_with(&provider.flags());
    once.terminate();
    std::fs::rename(once.data(), without_it.data()).unwrap();
    without_it.resume();
    assert_eq!(status(&without_it.http(), "/v1/pending"), 401);
}

#[test]
fn the_guests_of_someone_who_has_signed_in_end_when_the_roles_change() {
    let provider = Provider::start();
    let mut before = Server::start_with(&provider.flags());
    let boss = before.http().with_token(&provider.jwt("boss", json!({})));
    let guest = secret(boss.post("/v1/sessions/s/guests", json!({"person": "cy"})));
    before.restart();
    assert_eq!(status(&before.http().with_token(&guest), "/v1/me"), 200);
    before.terminate();

    let mut after =
        Server::stopped(&[&["--oidc-role", "reader=boss@example.com"], &provider.flags()[..]].concat());
    std::fs::rename(before.data(), after.data()).unwrap();
    after.resume();
    assert_eq!(status(&after.http().with_token(&guest), "/v1/me"), 401);
}

#[test]
fn flags_that_would_let_in_nobody_or_anybody_are_refused() {
    for (issuer, role, cause) in [
        ("http://id.example.com", "reader=*@example.com", "https://"),
        ("https://id.example.com", "reader=*", "ROLE=group:NAME"),
        ("https://id.example.com", "guest=group:all", "responder"),
    ] {
        let server =
            Server::stopped(&["--oidc-issuer", issuer, "--oidc-client-id", "c", "--oidc-role", role]);
        assert!(fails(&mut server.serve_command()).contains(cause), "{role}");
    }
    let server = Server::stopped(&["--oidc-issuer", "https://id.example.com", "--oidc-client-id", "c"]);
    assert!(fails(&mut server.serve_command()).contains("--oidc-role"));
}
