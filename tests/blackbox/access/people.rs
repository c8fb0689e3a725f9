//! Delegates, and several credentials of one person.

use serde_json::json;

use super::team::*;

on_both_stores!(
    a_delegate_answers_for_people_under_the_policy,
    two_credentials_of_one_person_are_one_voter,
    nobody_takes_the_name_of_another,
);

const POLICY: &str = r#"
[people.ana]
tokens = ["ana-laptop", "ana-phone"]
addresses = ["Ana@example.com"]
accounts = ["slack:U1"]

[groups]
finance = ["ana", "bo"]

[[rule]]
name = "pairs"
tool = "refund"
then = "ask"
approvers = ["group:finance"]
approvals = 2
exclude_requester = true
"#;

fn a_delegate_answers_for_people_under_the_policy(start: Start) {
    let team = start(&[]);
    team.apply(POLICY);
    let agent = team.member("bot", "agent");
    let shop = team.bearer(&team.token(json!({"name": "shop", "role": "delegate", "session_prefix": "s"})));
    let say = |session, part, person: &str| send(&shop, session, with(accept(part), "on_behalf_of", person));
    for session in ["s", "other"] {
        let plain = with(call("pay"), "require_confirmation", true);
        agent.append(
            session,
            json!([event("session_configured", json!({"requester": "cy"})), call("refund"), plain]),
        );
    }
    assert_eq!([send(&shop, "s", accept(3)), say("s", 3, "shop"), say("other", 3, "zed")], [DENIED; 3]);
    assert_eq!([say("s", 3, "ledger"), say("s", 3, "")], ["400 INVALID_EVENT"; 2]);
    assert_eq!(say("s", 3, "zed"), "approved");
    assert_eq!(
        [say("s", 2, "zed"), say("s", 2, "ana"), say("s", 2, "bo")],
        ["403 NOT_AN_APPROVER", "pending", "approved"]
    );

    let part = agent.get("/v1/sessions/s/parts/2");
    assert_eq!(
        [&part["approved_by"], &part["votes"][0]["actor"], &part["votes"][0]["via"]],
        ["bo", "ana", "shop"]
    );
    let answer = &agent.get("/v1/sessions/s/events")["events"][3];
    assert_eq!([&answer["actor"], &answer["data"]["on_behalf_of"]], ["shop", "zed"]);
    assert_eq!(send(&agent, "s", event("tool_claimed", json!({"part": 2}))), "running");
}

fn two_credentials_of_one_person_are_one_voter(start: Start) {
    let team = start(&[]);
    team.apply(POLICY);
    let (agent, shop) = (team.member("bot", "agent"), team.member("shop", "delegate"));
    let [laptop, phone, bo] = ["ana-laptop", "ana-phone", "bo"].map(|name| team.member(name, "responder"));
    let ask = |session, requester: &str| {
        agent.append(
            session,
            json!([event("session_configured", json!({"requester": requester})), call("refund")]),
        )
    };
    ask("s", "cy");
    assert_eq!(
        [send(&laptop, "s", accept(2)), send(&phone, "s", accept(2))],
        ["pending", "409 ALREADY_VOTED"]
    );
    for name in ["ana", "ANA@example.com", "slack:U1", "ana-phone"] {
        assert_eq!(send(&shop, "s", with(accept(2), "on_behalf_of", name)), "409 ALREADY_VOTED", "{name}");
    }
    assert_eq!(phone.get("/v1/me")["person"], "ana");
    team.apply(&POLICY.replace("people.ana", "people.anna").replace(r#"["ana", "#, r#"["ana", "anna", "#));
    assert_eq!(send(&laptop, "s", accept(2)), "409 ALREADY_VOTED", "a new name is no new voter");
    team.apply(POLICY);
    assert_eq!(send(&bo, "s", accept(2)), "approved");

    team.apply(&POLICY.replace(r#""bo"]"#, r#""bo", "di"]"#));
    ask("own", "ana@example.com");
    assert_eq!(send(&phone, "own", accept(2)), "403 NOT_AN_APPROVER");

    // Two voters who turn out to be one have not approved.
    team.apply(
        &POLICY
            .replace(r#""ana-phone"]"#, r#""ana-phone", "bo"]"#)
            .replace(r#"["ana", "bo"]"#, r#"["ana", "di"]"#),
    );
    assert_ne!(send(&agent, "s", event("tool_claimed", json!({"part": 2}))), "running");
}

fn nobody_takes_the_name_of_another(start: Start) {
    let team = start(&[]);
    let early = team.member("ana", "responder");
    team.apply(POLICY);
    team.admin()
        .append("s", json!([event("session_configured", json!({"requester": "cy"})), call("refund")]));
    assert_eq!(send(&early, "s", accept(2)), DENIED);
    for name in ["ledger", "LEDGER", "local", "ana@example.com", "slack:U1", " bo", "b\u{200b}o"] {
        let request = json!({"name": name, "role": "responder"}).to_string();
        assert_eq!(team.admin().json("POST", "/v1/tokens", &request).0, 400, "{name}");
    }
    for (policy, cause) in [
        ("[people.ledger]", "is not a person"),
        ("[people.a]\ntokens = ['t']\n[people.b]\ntokens = ['t']", "already"),
        ("[people.a]\naddresses = ['x@y']\n[people.b]\naddresses = ['X@y']", "already"),
        ("[people.a]\naccounts = ['U1']", "SERVICE:ID"),
        ("[groups]\n'oidc/ops' = ['a']", "leave it out"),
    ] {
        let (status, refusal) = team.admin().text("PUT", "/v1/policy", policy);
        assert!(status == 400 && refusal.contains(cause) && refusal.contains("line"), "{refusal}");
    }
}
