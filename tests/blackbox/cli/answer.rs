use interlog_tests::Server;
use serde_json::json;

use super::*;

fn answer(server: &Server, flags: &[&str]) -> Ran {
    server.sh(&[&["answer", "s", "1", "--json"], flags].concat())
}

fn settled(events: &str, flags: &[&str]) -> Value {
    let server = Server::start();
    server.put("s", events);
    json_lines(&answer(&server, flags).ok()).remove(0)
}

#[test]
fn values_take_the_types_of_their_fields() {
    let flags =
        ["--set=code=007", "--set=count=2", "--set=gift=no", "--set=extras=beans", "--set=extras=milk"];
    let expected = json!({"code": "007", "count": 2, "gift": false, "extras": ["beans", "milk"]});
    assert_eq!(settled(FORM, &flags)["output"]["content"], expected);
}

#[test]
fn a_bad_answer_gets_a_line_for_each_field_and_leaves_the_question_open() {
    let server = Server::start();
    server.put("s", FORM);
    let error = answer(&server, &["--set", "count=9", "--set", "gift=perhaps"]).failed();
    for words in ["INVALID_ANSWER", "\n  code: ", "\n  count: ", "\n  gift: "] {
        assert_has(&error, words);
    }
    answer(&server, &["--content", r#"{"code":"x","count":5}"#]).ok();
}

#[test]
fn an_approval_needs_a_plain_yes_and_an_edit_keeps_the_rest() {
    let server = Server::start();
    server.put("s", APPROVAL);
    assert_eq!(answer(&server, &[]).code, Some(2));
    assert_has(&answer(&server, &["--set", "amount=25"]).failed(), "add --accept");
    assert_has(&answer(&server, &["--accept", "--set", "amuont=25"]).failed(), "no argument \"amuont\"");
    assert_has(&answer(&server, &["--accept", "--set", "amount=101"]).failed(), "INVALID_ANSWER");
    let part = answer(&server, &["--accept", "--set", "amount=25", "--set", "order=7"]).ok();
    assert_has(&part, r#""approved_args":{"order":"7","account":9007199254740993,"amount":25}"#);
}

#[test]
fn an_option_decides_the_action() {
    assert_eq!(settled(OPTIONS, &["--option", "yes"])["state"], "approved");
    let refused = settled(OPTIONS, &["--option", "no", "--message", "not there"]);
    assert_eq!([&refused["state"], &refused["option"], &refused["reason"]], ["declined", "no", "not there"]);
}

#[test]
fn the_losers_of_a_race_see_who_won() {
    let server = Server::start();
    server.put("s", APPROVAL);
    let racers: Vec<_> = (0..4).map(|_| server.job(&["answer", "s", "1", "--accept"])).collect();
    let (won, lost): (Vec<_>, Vec<_>) =
        racers.into_iter().map(Job::finish).partition(|ran| ran.code == Some(0));
    assert_eq!(won.len(), 1);
    for loser in lost {
        assert_has(&loser.failed(), "part 1 was approved by local at ");
    }
}

#[test]
fn the_token_says_who_answers() {
    let server = Server::start();
    server.put("s", APPROVAL);
    let (agent, person) = (server.token("bot", "agent"), server.token("ops", "responder"));
    interlog_tests::eventually("the ledger needs a token", || {
        (server.sh(&["pending"]).code == Some(1)).then_some(())
    });
    assert_has(&answer(&server, &["--accept", "--token", &agent]).failed(), "PERMISSION_DENIED");
    let approved = Job::start(server.line(&["answer", "s", "1", "--accept"]).env("INTERLOG_TOKEN", person));
    assert_has(&approved.finish().ok(), "approved · by ops");
}

#[test]
fn an_approval_says_that_it_stands_and_can_be_taken_back() {
    assert_eq!(settled(APPROVAL, &["--accept", "--once"])["standing"], Value::Null);
    let server = Server::start();
    server.put("s", APPROVAL);
    assert_has(&answer(&server, &["--accept", "--content", "null"]).failed(), "must be a JSON object");
    assert_has(&answer(&server, &["--accept", "--seen-seq", "0"]).failed(), "STALE_ANSWER");
    assert_has(&server.sh(&["answer", "s", "1", "--accept"]).ok(), "also covers identical calls");
    server.put("s", r#"{"type":"session_configured","data":{"title":"TEST"}}"#);
    assert_has(&server.sh(&["show", "s"]).ok(), "Since it was answered: The session’s title changed");
    let revoked = server.sh(&["revoke", "s", "1"]).ok();
    for words in ["approved, never ran", "taken back by local"] {
        assert_has(&revoked, words);
    }
    assert_has(&server.sh(&["revoke", "s", "1"]).failed(), "covers no call");
}
