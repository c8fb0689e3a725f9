//! One flipped bit, as users and operators meet it.

use std::fs;

use interlog_tests::{Server, files};

use super::*;
use crate::cli::job::Shell;

/// The claim in the session `hit` has a wrong bit.
fn damaged() -> Server {
    let mut server = Server::start();
    for (session, worker) in [("before", "w"), ("hit", "unlucky"), ("later", "w")] {
        server.http().append(session, json!([pay(1), pay(2), accept(1), claim(1, worker)]));
    }
    assert!(server.terminate().success());
    let segment = server.data().join("log/0000000001.log");
    let mut bytes = fs::read(&segment).unwrap();
    let at = bytes.windows(7).position(|word| word == b"unlucky").unwrap();
    bytes[at] ^= 1;
    fs::write(segment, bytes).unwrap();
    server
}

#[test]
fn whole_sessions_are_served_and_every_list_names_the_one_that_is_not() {
    let mut server = damaged();
    fs::remove_dir_all(server.data().join("index")).unwrap();
    server.resume();
    let http = server.http();
    assert!(server.log().contains(r#"sessions={"hit"}"#), "{}", server.log());
    assert_eq!((http.text("GET", "/healthz", "").0, http.metric("damaged_sessions")), (200, Some(1.0)));
    let error = &http.json("GET", "/v1/sessions/hit", "").1["error"];
    assert!(
        error["reason"] == "DATA_LOSS" && error["message"].as_str().unwrap().contains(r#""hit""#),
        "{error}"
    );
    assert_eq!(refusal(&http, "hit", claim(1, "second")), "DATA_LOSS");

    for (path, list) in [("/v1/pending", "parts"), ("/v1/sessions?tool=pay", "sessions")] {
        let page = http.get(path);
        let names = Vec::from_iter(page[list].as_array().unwrap().iter().map(|item| &item["session"]));
        assert_eq!(
            (names, &page["damaged_sessions"]),
            (vec![&json!("before"), &json!("later")], &json!(["hit"]))
        );
    }
    assert_eq!(http.get("/v1/stats")["damaged_sessions"], json!(["hit"]));
    let feed =
        http.stream("/v1/tail").map(|(_, frame)| frame).take_while(|frame| frame.get("caught_up").is_none());
    let (damage, events): (Vec<_>, Vec<_>) = feed.skip(1).partition(|frame| frame.get("damaged").is_some());
    assert_eq!((&damage[0]["damaged"], events.len()), (&json!({"entries": 1, "sessions": ["hit"]}), 11));
    for page in ["/", "/sessions", "/stats"] {
        assert!(http.text("GET", page, "").1.contains("are damaged: &quot;hit&quot;"), "{page}");
    }

    let backup = server.path("backup").display().to_string();
    for (command, kept) in [
        (&["pending"][..], "later"),
        (&["sessions"], "later"),
        (&["stats"], "pay"),
        (&["export"], "later"),
        (&["backup", &backup], "hit lost 1 event: 4"),
    ] {
        let ran = server.sh(command);
        assert!(
            ran.code == Some(1) && ran.stdout.contains(kept) && ran.stderr.contains("damaged"),
            "{command:?}: {}",
            ran.stderr
        );
    }
    assert!(!server.sh(&["export"]).stdout.contains("hit"));
    http.append("later", json!([accept(2)]));
}

#[test]
fn a_salvaged_ledger_has_no_call_that_could_be_claimed_again() {
    let (old, mut new) = (damaged(), Server::stopped(&[]));
    let before = files(&old.data());
    let report = interlog_tests::succeeds(old.command(&["salvage", "--into"]).arg(new.data()));
    assert!(report.contains("hit lost 1 event: 4") && files(&old.data()) == before, "{report}");
    new.resume();
    let http = new.http();
    assert_eq!([1, 2].map(|number| part(&http, "hit", number)["state"].clone()), ["unknown"; 2]);
    assert_eq!(
        [claim(1, "second"), accept(2), pay(1)].map(|event| refusal(&http, "hit", event)),
        ["SESSION_CLOSED"; 3]
    );
    assert_eq!(http.get("/v1/sessions/hit/events")["events"][3]["type"], "lost");
    assert!(part(&http, "later", 2)["restored_at"].is_string());
    assert!(new.sh(&["show", "hit"]).ok().contains("unknown"));
    new.sh(&["export"]).ok();
    assert_eq!(http.get("/v1/stats")["calls"], 6);
}
