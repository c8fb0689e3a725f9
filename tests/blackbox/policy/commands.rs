//! `interlog policy`, `serve --policy`, and what the other commands show of a policy.

use std::fs;

use interlog_tests::fails;

use super::*;
use crate::cli::job::Shell;

fn file(server: &Server, content: impl AsRef<[u8]>) -> String {
    fs::write(server.path("policy.toml"), content).unwrap();
    server.path("policy.toml").display().to_string()
}

#[test]
fn check_needs_no_server_and_names_the_place_of_a_fault() {
    let server = Server::stopped(&[]);
    let check = |content: &[u8]| "http://127.0.0.1:1".sh(&["policy", "check", &file(&server, content)]);
    let windows = format!("\u{FEFF}{}", example().replace('\n', "\r\n"));
    assert!(check(windows.as_bytes()).ok().contains("4 rules and 2 groups"));
    let misspelt = windows.replace("group:finance", "group:finanse");
    assert!(
        check(misspelt.as_bytes()).failed().contains("policy.toml: line 16, column 14: there is no group")
    );
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(check(&utf16).failed().contains("not in UTF-8") && check(b"\n").failed().contains("is empty"));
    let shadowed =
        check(format!("{}[[rule]]\nname = 'late'\ntool = 'refund'\nthen = 'deny'", example()).as_bytes());
    assert!(shadowed.code == Some(0) && shadowed.stderr.contains("can never match"), "{shadowed:?}");
}

#[test]
fn serve_applies_its_file_once_and_does_not_start_with_a_bad_one() {
    let mut server = Server::stopped(&[]);
    server.env = vec![("INTERLOG_POLICY", file(&server, "[[rule]]\nname = 'r'").into())];
    assert!(fails(&mut server.serve_command()).contains("missing field `then`") && !server.data().exists());
    file(&server, example());
    server.resume();
    server.restart();
    assert_eq!(server.sh(&["policy", "show"]).ok(), example());
    let newer = file(&server, "# none");
    assert!(
        server
            .sh(&["policy", "apply", &newer, "--expected-version", "7"])
            .failed()
            .contains("version 1, not 7")
    );
    assert!(server.sh(&["policy", "apply", &newer]).ok().contains("Version 2 is in force"));
    let history = server.sh(&["policy", "history"]).ok();
    let appliers = history.lines().map(|line| line.split_whitespace().nth(2).unwrap());
    assert_eq!(Vec::from_iter(appliers), ["BY", "local", "ledger"]);
}

#[test]
fn try_counts_what_each_rule_would_do_and_changes_nothing() {
    let server = Server::start();
    let (http, mut text, mut gated) = (server.http(), refund(0), refund(500));
    (text["data"]["args"]["amount"], gated["data"]["require_confirmation"]) = (json!("5000"), json!(true));
    http.append("s", json!([refund(10), refund(20), gated, text]));
    http.append("private", json!([configured(json!({"capture": "keys_only"})), refund(10)]));
    let policy = file(&server, example());
    let trial: Value =
        serde_json::from_str(&server.sh(&["policy", "try", &policy, "--since", "30d", "--json"]).ok())
            .unwrap();
    let figures = |rule: &Value| ["allow", "ask", "deny", "differ"].map(|name| rule[name].as_u64().unwrap());
    assert_eq!(
        Vec::from_iter(trial["rules"].as_array().unwrap().iter().map(figures)),
        [[2, 0, 1, 1], [0; 4], [0, 1, 0, 1], [0; 4], [0; 4]]
    );
    assert_eq!((&trial["unjudged"], &trial["rules"][0]["examples"][0]["part"]), (&json!(1), &json!(4)));
    let printed = server.sh(&["policy", "try", &policy]).ok();
    assert!(
        printed.contains("a string is compared with a number") && printed.contains("allow → deny"),
        "{printed}"
    );
    assert!(server.sh(&["policy", "try", &policy, "--until", "1h"]).ok().starts_with("Of 0 calls"));
    assert_eq!(http.get("/v1/policy")["version"], 0);
}

#[test]
fn the_rule_the_votes_and_who_is_needed_are_shown_counted_exported_and_imported() {
    let server = Server::start();
    server.http().text("PUT", "/v1/policy", example());
    server
        .http()
        .append("s", json!([configured(json!({"requester": "finance-3"})), refund(5_000), refund(1)]));
    let [first, second] = ["finance-1", "finance-2"].map(|name| server.token(name, "responder"));
    let sh = |token: &str, words: &[&str]| server.sh(&[words, &["--token", token]].concat());
    sh(&first, &["answer", "s", "2", "--accept", "--set", "amount=4000"]).ok();
    let shown = sh(&first, &["show", "s"]).ok();
    for wanted in [
        "“large refunds”",
        r#"edited to {"amount":4000}"#,
        "Accepted by finance-1.",
        "Still needed: finance-2.",
    ] {
        assert!(shown.contains(wanted), "{wanted} is not in {shown}");
    }
    let root = server.token("root", "admin");
    sh(&root, &["policy", "apply", &file(&server, example().replace("finance-2", "finance-4"))]).ok();
    assert!(sh(&first, &["show", "s"]).ok().contains("Still needed: finance-4."));
    sh(&root, &["policy", "apply", &file(&server, example())]).ok();
    let stats = sh(&first, &["stats"]).ok();
    assert_eq!(
        stats.lines().find(|line| line.starts_with("large")).unwrap().replace(' ', ""),
        "largerefunds000010111-"
    );
    let table = sh(&first, &["export", "--format", "csv"]).ok();
    assert!(
        table.contains(r#"1,large refunds,ask,false,"[""group:finance""]",2,"[""finance-1""]",1"#),
        "{table}"
    );

    assert!(sh(&second, &["answer", "s", "2", "--accept"]).failed().contains("--seen-seq"));
    let approved = sh(&second, &["answer", "s", "2", "--accept", "--seen-seq", "4"]).ok();
    assert!(approved.contains("edited and approved by finance-1 and finance-2"), "{approved}");
    let other = Server::start();
    let events = file(&other, sh(&first, &["export"]).ok());
    other.sh(&["import", &events]).ok();
    assert_eq!(
        other.http().get("/v1/sessions/s")["parts"],
        server.http().with_token(&first).get("/v1/sessions/s")["parts"]
    );
}
