//! Tokens by API, and a team's first day.

use interlog_tests::{Server, eventually, fails, files_holding, succeeds};
use serde_json::{Value, json};

use super::team::*;

on_both_stores!(
    an_admin_makes_lists_and_revokes_tokens_from_afar,
    a_rotated_token_keeps_its_name_and_both_secrets_work_for_a_time,
);

fn an_admin_makes_lists_and_revokes_tokens_from_afar(start: Start) {
    let team = start(&[]);
    let token = |args: &[&str]| {
        let mut command = team.command(&["token", "--server", team.servers[0].url()]);
        command.args(args).env("INTERLOG_DATA", team.last().path("unused"));
        command
    };
    let flags = [
        "create",
        "--name",
        "bot/1",
        "--role",
        "agent",
        "--own-sessions",
        "--session-prefix",
        "a-",
        "--expires-in",
        "1h",
    ];
    let secret = succeeds(&mut token(&flags));
    let bot = team.bearer(secret.trim());
    let me = bot.get("/v1/me");
    assert_eq!(
        [&me["actor"], &me["session_prefix"], &me["own_sessions"]],
        [&json!("bot/1"), &json!("a-"), &json!(true)]
    );
    assert!(fails(&mut token(&flags)).contains("revoke it first"));
    assert!(succeeds(&mut token(&["list"])).contains("bot/1"));
    let listed = team.admin().get("/v1/tokens").to_string();
    assert!(!listed.contains(secret.trim()) && !listed.contains("hash"), "{listed}");

    bot.append("a-1", json!([with(call("pay"), "require_confirmation", true)]));
    assert_eq!(team.admin().json("DELETE", "/v1/tokens/bot%2F1?withdraw=true", "").0, 200);
    assert_eq!(status(&bot, "/v1/me"), 401);
    assert_eq!(team.admin().get("/v1/sessions/a-1/parts/1?wait_ms=30000")["state"], "withdrawn");
    assert!(fails(&mut token(&["revoke", "bot/1"])).contains("no active token"));
    assert!(!team.last().path("unused").exists());

    for (request, field) in [
        (json!({"role": "agent"}), "name"),
        (json!({"name": "x"}), "role"),
        (json!({"name": "x", "role": "guest"}), "role"),
        (json!({"name": "x", "role": "boss"}), "one of agent"),
        (json!({"name": "x", "role": "reader", "own_sessions": true}), "own_sessions"),
        (json!({"name": "x", "role": "reader", "expires_in_ms": 0}), "expires_in_ms"),
        (json!({"name": "x", "role": "reader", "prefix": "a"}), "prefix"),
    ] {
        let (status, refusal) = team.admin().text("POST", "/v1/tokens", &request.to_string());
        assert!(status == 400 && refusal.contains(field), "{request}: {refusal}");
    }
}

fn a_rotated_token_keeps_its_name_and_both_secrets_work_for_a_time(start: Start) {
    let team = start(&[]);
    let first = team.bearer(&team.token(json!({"name": "bot", "role": "agent", "own_sessions": true})));
    first.append("s", json!([call("look")]));
    let rotate = |request| team.bearer(&secret(team.admin().post("/v1/tokens/bot/rotate", request)));
    let second = rotate(json!({}));
    assert_eq!([send(&first, "s", call("a")), send(&second, "s", call("b"))], ["running"; 2]);

    let third = rotate(json!({"overlap_ms": 100}));
    eventually("the old secrets end", || {
        ([&first, &second].map(|it| status(it, "/v1/me")) == [401; 2]).then_some(())
    });
    let fourth = rotate(json!({}));
    assert_eq!([&third, &fourth].map(|it| it.get("/v1/me")["actor"].clone()), ["bot"; 2]);
    team.admin().json("DELETE", "/v1/tokens/bot", "");
    assert_eq!([status(&third, "/v1/me"), status(&fourth, "/v1/me")], [401; 2]);
}

#[test]
fn one_command_sets_up_a_ledger_where_agents_keep_apart_and_every_call_waits() {
    let mut server = Server::stopped(&[]);
    assert!(fails(&mut server.command(&["init", "--person", "ana,ledger"])).contains("ledger"));
    let printed =
        succeeds(&mut server.command(&["init", "--person", "ana", "--agent", "one, two", "--json"]));
    let secrets = printed.lines().map(|line| secret(serde_json::from_str::<Value>(line).unwrap()));
    let secrets: [String; 4] = Vec::from_iter(secrets).try_into().unwrap();
    assert!(fails(&mut server.command(&["init"])).contains("set up already"));
    server.resume();

    let [admin, one, two, ana] = secrets.each_ref().map(|secret| server.http().with_token(secret));
    assert_eq!(status(&server.http(), "/v1/pending"), 401);
    assert_eq!(send(&one, "s", call("anything")), "pending");
    assert_eq!([send(&one, "s", accept(1)), send(&two, "s", call("other"))], [DENIED; 2]);
    assert_eq!(send(&ana, "s", accept(1)), "approved");
    assert_eq!(admin.get("/v1/tokens")["tokens"].as_array().unwrap().len(), 4);
    assert_eq!(files_holding(&server.data(), &secrets[0]), [""; 0]);
}

#[test]
fn the_api_and_the_command_line_work_under_a_path() {
    let team = Team::embedded(&["--public-url", "https://example.com/team/interlog/"]);
    let url = format!("{}/team/interlog/", team.last().url());
    let run = |args: &[&str]| succeeds(team.command(args).env("INTERLOG_SERVER", &url));
    team.admin().append("s", json!([with(call("pay"), "require_confirmation", true)]));
    assert!(run(&["pending"]).contains("pay"));
    run(&["answer", "s", "1", "--accept"]);
    assert_eq!(team.admin().get("/team/interlog/v1/sessions/s/parts/1")["state"], "approved");
    assert_eq!(status(&team.admin(), "/team/interlogs/v1/me"), 404);
    let response = team.last().http().send("GET", "/team/interlog/sessions", &[]);
    assert_eq!(response.headers()["location"], "/team/interlog/sign-in?next=%2Fteam%2Finterlog%2Fsessions");
}
