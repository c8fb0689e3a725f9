//! A clock that jumps. `cargo xtask test clock` runs those that need libfaketime.

use std::fs;

use interlog_tests::{Server, eventually, succeeds};

use super::*;
use crate::cli::doctor::{assert_finds, doctor};

/// A stopped server whose wall clock is as far ahead as [`set_clock`] says.
fn with_a_false_clock(flags: &[&str]) -> Server {
    let mut libraries =
        fs::read_dir("/usr/lib").unwrap().map(|it| it.unwrap().path().join("faketime/libfaketimeMT.so.1"));
    let mut server = Server::stopped(flags);
    server.env = vec![
        ("LD_PRELOAD", libraries.find(|library| library.exists()).unwrap()),
        ("FAKETIME_TIMESTAMP_FILE", server.path("clock")),
        ("FAKETIME_NO_CACHE", "1".into()),
        ("FAKETIME_DONT_FAKE_MONOTONIC", "1".into()),
    ];
    set_clock(&server, "+0");
    server
}

fn set_clock(server: &Server, offset: &str) {
    fs::write(server.path("clock.new"), offset).unwrap();
    fs::rename(server.path("clock.new"), server.path("clock")).unwrap();
}

fn expiring(millis: u64) -> Value {
    let mut call = pay(millis);
    call["data"]["expires_in_ms"] = millis.into();
    call
}

fn until_held_is(http: &Http, value: f64) {
    eventually("retention has made up its mind", || {
        http.metric("retention_held").filter(|held| *held == value)
    });
}

#[test]
#[ignore = "needs libfaketime"]
fn deadlines_and_times_are_right_again_once_the_clock_is() {
    let mut server = with_a_false_clock(&[]);
    server.resume();
    let http = server.http();
    let year = |session| {
        http.append(session, json!([{"type": "turn_started"}]));
        part(&http, session, http.append(session, json!([expiring(600_000)]))["last_seq"].as_u64().unwrap())["opened_at"].as_str().unwrap()[..4].to_owned()
    };
    let right = year("first");
    set_clock(&server, "+3y");
    assert_ne!(year("touched"), right);
    eventually("the timer has seen the jump", || {
        (part(&http, "first", 2)["state"] == "expired").then_some(())
    });
    set_clock(&server, "+0");
    assert!(year("fresh").parse::<u32>().unwrap() <= right.parse::<u32>().unwrap() + 1);

    let settled =
        |number| http.get(&format!("/v1/sessions/touched/parts/{number}?wait_ms=30000"))["state"].clone();
    assert_eq!(settled(2), "expired");
    let late = http.append("touched", json!([expiring(100)]))["last_seq"].as_u64().unwrap();
    assert_eq!([settled(late), refusal(&http, "touched", accept(late))], ["expired", "ALREADY_SETTLED"]);
    assert!(http.metric("clock_setbacks_total") == Some(1.0) && server.log().contains("jumped back"));
}

#[test]
#[ignore = "needs libfaketime"]
fn no_start_with_a_clock_that_is_a_year_ahead_erases_anything() {
    let mut server = with_a_false_clock(&["--retain", "90d"]);
    server.resume();
    server.http().append("fresh", json!([pay(1)]));
    set_clock(&server, "+1y");
    for session in ["with", "the", "wrong-clock"] {
        server.restart();
        until_held_is(&server.http(), 1.0);
        server.http().append(session, json!([pay(1)]));
    }
    set_clock(&server, "+0");
    until_held_is(&server.http(), 0.0);
    assert_eq!(part(&server.http(), "fresh", 1)["state"], "pending");
}

#[test]
#[ignore = "needs libfaketime"]
fn what_was_written_while_the_clock_was_a_year_behind_is_not_taken_for_old() {
    let mut server = with_a_false_clock(&["--retain", "90d"]);
    for offset in ["+0", "-1y"] {
        set_clock(&server, offset);
        server.resume();
        server.http().append(&format!("at{}", &offset[1..]), json!([pay(1)]));
        server.kill();
    }
    set_clock(&server, "+0");
    succeeds(&mut server.command(&["confirm-clock"]));
    server.resume();
    assert_eq!(server.http().get("/v1/sessions/at1y/parts/1?wait_ms=1000")["state"], "pending");
}

#[test]
fn after_a_long_gap_retention_waits_for_the_operator() {
    let mut server = Server::stopped(&["--retain", "1s"]);
    fs::create_dir(server.data()).unwrap();
    fs::write(server.data().join("notes.json"), r#"{"version": 1, "seen_time": "2020-01-01T00:00:00Z"}"#)
        .unwrap();
    server.resume();
    let http = server.http();
    http.append("s", json!([pay(1)]));
    until_held_is(&http, 1.0);
    // Long enough for two rounds of retention, which would end this wait with an error.
    assert_eq!(http.get("/v1/sessions/s/parts/1?wait_ms=3000")["state"], "pending");
    assert!(server.log().contains("interlog confirm-clock"));
    succeeds(&mut server.command(&["confirm-clock"]));
    eventually("it is erased", || (http.json("GET", "/v1/sessions/s", "").0 == 410).then_some(()));
}

#[test]
#[ignore = "needs libfaketime"]
fn the_doctor_sees_a_false_clock() {
    let mut server = with_a_false_clock(&[]);
    let token = server.token("ada", "admin");
    server.resume();
    set_clock(&server, "+2h");
    assert_finds(doctor(&server, &["--token", &token]), 3, &["clock warning", "ahead of"]);
}
