//! What is delivered, and that it is, whatever fails.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering::SeqCst};

use interlog_client::webhook::read_notice;
use interlog_tests::{Fake, Reply, Request, Server, eventually, fails, succeeds};
use serde_json::json;

use super::*;
use crate::access::team::{Start, accept};

on_both_stores!(
    each_way_to_stop_waiting_is_told_once,
    nothing_is_lost_to_an_outage_and_a_kill_and_a_standby_takes_over,
);

/// Answers with whatever status it is set to.
struct Receiver {
    fake: Fake,
    status: Arc<AtomicU16>,
}

impl Receiver {
    fn answering(status: u16) -> Self {
        let status = Arc::new(AtomicU16::new(status));
        let current = status.clone();
        Self { fake: Fake::start(move |_| Reply::status(current.load(SeqCst))), status }
    }

    fn channel(&self, name: &str, more: &str) -> String {
        channel(name, self.fake.url(), more)
    }

    /// Each verified notice as `session type state`, once there are this many different ones.
    fn told(&self, count: usize) -> Vec<String> {
        eventually(&format!("{count} notices have come"), || {
            let told = Vec::from_iter(self.fake.requests().iter().map(summary));
            (BTreeSet::from_iter(&told).len() >= count).then_some(told)
        })
    }
}

fn channel(name: &str, url: &str, more: &str) -> String {
    format!(
        "[[channel]]\nname = '{name}'\ntype = 'webhook'\nurl = '{url}/hook'\nsecret_file = 'secret'\n{more}\n"
    )
}

fn summary(request: &Request) -> String {
    let headers = request.headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
    let notice = read_notice(request.body.as_bytes(), &headers.collect(), &SECRET.parse().unwrap()).unwrap();
    format!("{} {} {}", notice.data.session, notice.r#type, notice.data.state.map_or("-", |it| it.as_str()))
}

fn each_way_to_stop_waiting_is_told_once(start: Start) {
    let (team, all, refunds) = (start(&[]), Receiver::answering(204), Receiver::answering(200));
    let http = team.admin();
    team.apply(
        "[[rule]]\nname = 'slow'\ntool = 'slow'\nthen = 'ask'\napprovers = ['a']\nescalate = { after = '1s', to = ['b'] }",
    );
    http.append("history", json!([gated("pay"), accept(1)]));
    http.append("before", json!([gated("pay")]));
    let picky = refunds.channel(
        "refunds",
        "when = \"tool == 'refund' && args.amount > 100\"\non = ['part.settled']\nvalues = true",
    );
    let settings =
        Settings::new(&format!("public_url = 'https://example.com/il/'\n{}{picky}", all.channel("all", "")));
    let _notifier = settings.run(&team, &delegate(&team));

    let (end, claim) = (|| event("turn_ended", json!({})), event("tool_claimed", json!({"part": 2})));
    let turn = || event("turn_started", json!({}));
    http.append("plain", json!([call("read"), event("tool_ended", json!({"part": 1, "ok": true}))]));
    http.append("a%2Fb", json!([gated("refund")]));
    http.append("a%2Fb", json!([with(accept(1), "content", json!({"amount": 50}))]));
    http.append(
        "asked",
        json!([prompt(json!({"question": "?"})), event("answer", json!({"part": 1, "action": "decline"}))]),
    );
    http.append("expired", json!([with(gated("pay"), "expires_in_ms", 50)]));
    http.append(
        "given-up",
        json!([gated("pay"), event("tool_ended", json!({"part": 1, "ok": false, "cancelled": true}))]),
    );
    http.append("lost", json!([turn(), gated("pay"), accept(2), claim, end()]));
    http.append("slow", json!([call("slow")]));
    http.append("superseded", json!([gated("pay"), event("turn_started", json!({"supersede": true}))]));
    http.append("unclaimed", json!([gated("pay"), accept(1)]));
    eventually("time passes", || {
        (http.get("/v1/sessions/expired/parts/1")["state"] == "expired").then_some(())
    });
    http.append("unclaimed", json!([event("part_closed", json!({"part": 1, "state": "withdrawn"}))]));

    let expected = [
        "a/b part.waiting pending",
        "a/b part.settled approved",
        "asked part.waiting pending",
        "asked part.settled declined",
        "before part.waiting pending",
        "expired part.waiting pending",
        "expired part.settled expired",
        "given-up part.waiting pending",
        "given-up part.settled withdrawn",
        "lost part.waiting pending",
        "lost part.settled approved",
        "lost call.unknown unknown",
        "slow part.waiting pending",
        "slow part.escalated pending",
        "superseded part.waiting pending",
        "superseded part.settled superseded",
        "unclaimed part.waiting pending",
        "unclaimed part.settled approved",
    ];
    all.told(expected.len());
    channel_is(&http, "all", |it| it["backlog"] == 0 && it["sent"].as_u64() >= Some(expected.len() as u64));
    let mut told = all.told(0);
    told.sort_by_key(|notice| notice.split(' ').next().map(str::to_owned));
    assert_eq!(told, expected);

    let body = all.fake.requests().into_iter().find(|it| summary(it) == expected[0]).unwrap().json();
    let link = "https://example.com/il/sessions/a%2Fb/parts/1";
    assert_eq!(
        body["data"],
        json!({"session": "a/b", "part": 1, "kind": "tool", "tool": "refund", "state": "pending", "link": link})
    );
    assert_eq!(refunds.told(1), ["a/b part.settled approved"]);
    assert_eq!(refunds.fake.requests()[0].json()["data"]["values"]["approved_args"], json!({"amount": 50}));
}

fn nothing_is_lost_to_an_outage_and_a_kill_and_a_standby_takes_over(start: Start) {
    let (team, flaky, sound) = (start(&[]), Receiver::answering(503), Receiver::answering(200));
    let (http, token) = (team.admin(), delegate(&team));
    let settings = Settings::new(&(flaky.channel("flaky", "") + &sound.channel("sound", "")));
    let (first, second) = (settings.run(&team, &token), settings.run(&team, &token));
    assert!(second.log().contains("standing by"));

    (0..20).for_each(|number| drop(http.append(&format!("s{number}"), json!([gated("pay"), accept(1)]))));
    assert_eq!(sound.told(40).len(), 40, "only one notifier sends, and a dead channel holds up no other");
    let stuck = channel_is(&http, "flaky", |it| it["backlog"] == 40 && it["failures"] != 0);
    assert!(stuck["fault"].as_str().unwrap().contains("503") && first.log().contains("503"));
    assert_eq!(http.metric("notice_backlog{channel=\"flaky\"}"), Some(40.0));
    assert!(fails(&mut team.command(&["channels", "--forget", "flaky"])).contains("holds"));

    drop(first);
    http.append("meanwhile", json!([gated("pay"), accept(1)]));
    let tried = flaky.fake.requests().len();
    flaky.status.store(200, SeqCst);
    assert_eq!(channel_is(&http, "flaky", |it| it["sent"] == 42 && it["backlog"] == 0).get("fault"), None);
    let attempts = flaky.fake.requests();
    let named = |some: &[Request]| {
        BTreeSet::from_iter(some.iter().map(|it| (summary(it), it.header("webhook-id").to_owned())))
    };
    assert_eq!([named(&attempts).len(), named(&attempts[tried..]).len()], [42, 42], "an id stays the same");

    second.terminate();
    assert!(succeeds(&mut team.command(&["channels"])).contains("none"));
    succeeds(&mut team.command(&["channels", "--forget", "flaky"]));
}

#[test]
fn within_the_server_it_goes_on_after_a_kill_and_from_what_waits_after_a_restore() {
    let receiver = Receiver::answering(500);
    let settings = Settings::new(&receiver.channel("wake", ""));
    let mut server = Server::start_with(&["--notify", &settings.path()]);
    server.http().append("s", json!([gated("pay"), accept(1)]));
    server.kill();
    receiver.status.store(200, SeqCst);
    server.resume();
    assert_eq!(receiver.told(2).last().unwrap(), "s part.settled approved");
    assert!(receiver.fake.requests()[0].body.contains(&format!("{}/sessions/s/parts/1", server.url())));

    server.http().append("waits", json!([gated("pay")]));
    let (backup, kept) = (server.path("backup").display().to_string(), server.path("channels.json"));
    succeeds(&mut server.command(&["backup", &backup]));
    server.http().append("undone", json!([gated("pay")]));
    receiver.told(4);
    assert!(server.terminate().success());
    std::fs::rename(server.data().join("channels.json"), &kept).unwrap();
    std::fs::remove_dir_all(server.data()).unwrap();
    succeeds(&mut server.command(&["restore", &backup]));
    // As with PostgreSQL, where the channels' states come back too.
    std::fs::rename(&kept, server.data().join("channels.json")).unwrap();
    let before = receiver.fake.requests().len();
    server.resume();
    let again = eventually("it begins anew", || receiver.fake.requests().get(before).map(summary));
    assert_eq!(again, "waits part.waiting pending");
}

#[test]
fn a_backlog_past_the_outbox_waits_in_the_feed() {
    let (team, receiver) = (Team::embedded(&[]), Receiver::answering(503));
    let settings = Settings::new(&receiver.channel("wake", "on = ['part.waiting']"));
    let (http, _notifier) = (team.admin(), settings.run(&team, &delegate(&team)));
    for session in 0..14 {
        let calls = Vec::from_iter((0..100).map(|number| gated(&format!("t{number}"))));
        http.append(&format!("{session:0256}"), calls.into());
    }
    let full = channel_is(&http, "wake", |it| it["backlog"].as_u64() > Some(1_200));
    assert!(full["backlog"].as_u64() < Some(1_400));
    receiver.status.store(200, SeqCst);
    channel_is(&http, "wake", |it| it["sent"] == 1_400);
}

#[test]
fn one_notice_that_breaks_the_receiver_holds_up_no_other() {
    let team = Team::embedded(&[]);
    let fake = Fake::start(|request| Reply::status(if request.body.contains("poison") { 502 } else { 200 }));
    let _notifier = Settings::new(&channel("wake", fake.url(), "")).run(&team, &delegate(&team));
    team.admin().append("poison", json!([gated("pay")]));
    channel_is(&team.admin(), "wake", |it| it["failures"] != 0);
    team.admin().append("sound", json!([gated("pay"), accept(1)]));
    channel_is(&team.admin(), "wake", |it| it["sent"] == 2 && it["backlog"] == 1);
}

#[test]
fn a_redirect_is_not_followed_and_a_test_says_what_went_wrong() {
    let (team, sound, gone) = (Team::embedded(&[]), Receiver::answering(200), Receiver::answering(410));
    let elsewhere = format!("{}/elsewhere", sound.fake.url());
    let moved = Fake::start(move |_| Reply::status(307).with("location", &elsewhere));
    let channels = [sound.channel("sound", ""), gone.channel("gone", ""), channel("moved", moved.url(), "")];
    let settings = Settings::new(&channels.concat());

    let output = settings.command(&team, &delegate(&team)).arg("--test").output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1));
    for (line, words) in
        report.lines().zip(["sound: sent to 127.0.0.1", "410 Gone", "redirects are not followed"])
    {
        assert!(line.contains(words), "{report}");
    }
    assert_eq!((report.lines().count(), sound.told(1)), (3, vec![" notice.test -".to_owned()]));
    assert_eq!(team.admin().get("/v1/channels")["channels"], json!([]));

    let reader = team.token(json!({"name": "reader", "role": "reader"}));
    assert!(fails(&mut settings.command(&team, &reader)).contains("--role delegate"));
    let broken = Settings::new(&sound.channel("sound", "when = 'tool =='"));
    assert!(fails(&mut broken.command(&team, &reader)).contains("notify.toml: line 6"));
}

#[test]
fn a_token_s_prefix_bounds_the_notices_and_names_the_channel() {
    let (team, receiver) = (Team::embedded(&[]), Receiver::answering(200));
    let token = team.token(json!({"name": "red", "role": "delegate", "session_prefix": "red-"}));
    team.admin().append("blue-1", json!([gated("pay")]));
    let _notifier = Settings::new(&receiver.channel("wake", "")).run(&team, &token);
    ["blue-2", "red-1"].iter().for_each(|session| drop(team.admin().append(session, json!([gated("pay")]))));
    channel_is(&team.admin(), "red-wake", |it| it["sent"] != 0);
    assert_eq!(receiver.told(1), ["red-1 part.waiting pending"]);
}
