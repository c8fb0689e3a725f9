use std::collections::BTreeSet;

use interlog_tests::Server;
use rustix::process::Signal;

use super::*;

fn demo(flags: &[&str]) -> Job {
    Job::start(interlog_tests::interlog(&["demo", "--listen", "127.0.0.1:0"]).args(flags))
}

#[test]
fn the_scripted_demo_goes_through_every_kind_of_interaction() {
    let mut server = Server::stopped(&[]);
    for _ in 0..2 {
        assert_has(
            &demo(&["--auto", "--data", server.data().to_str().unwrap()]).finish().ok(),
            "scripted responder",
        );
    }
    server.restart();
    let sessions = ["demo", "demo-courier", "demo-nightly"].map(|session| server.shown(session));
    let parts: Vec<_> = sessions.iter().flat_map(|view| view["parts"].as_array().unwrap()).collect();
    let all = |key: &str| -> BTreeSet<_> { parts.iter().filter_map(|part| part[key].as_str()).collect() };
    assert_eq!(all("kind"), ["form", "prompt", "questions", "text", "tool", "url"].into());
    let reached = ["degraded", "expired", "failed", "submitted", "succeeded", "superseded", "unavailable"];
    assert_eq!(all("state"), reached.into());
    assert!(all("channel").contains("reasoning") && all("render_kind").contains("table"));
    for key in ["reused_from", "option", "input_schema"] {
        assert!(parts.iter().any(|part| !part[key].is_null()), "no part has {key}");
    }
    assert!(parts.iter().any(|part| part["client"] == true));
    assert_has(&server.sh(&["tail", "--no-follow"]).ok(), "parked");
    assert_eq!(sessions[0]["meta_events"].as_array().unwrap().len(), 2);
    assert_eq!(sessions[1]["settings"]["parent"], "demo");
    let repair = server.shown("demo-repair");
    for tool in ["display", "edit_file", "run", "configure_service"] {
        assert_eq!(states(&repair, tool), ["succeeded"], "{tool}");
    }
    let governed = server.shown("demo-policy");
    assert_eq!(governed["parts"][0]["votes"].as_array().unwrap().len(), 2);
    assert_eq!(
        [states(&governed, "issue_voucher"), states(&governed, "delete_customer_record")],
        [["succeeded"], ["declined"]]
    );
    assert_eq!(
        server.shown("demo-2")["last_seq"],
        sessions[0]["last_seq"],
        "a second run has its own session"
    );
}

/// Answers each invitation until the story ends, and returns the main session.
fn play(answer: impl Fn(&str) -> Ran) -> Value {
    let mut demo = demo(&["--speed", "100"]);
    demo.stdout.expect("Inbox: ");
    let url = demo.stdout.expect("/\n");
    loop {
        let line = demo.stdout.expect("\n");
        if line.contains("The story is over") {
            break;
        }
        if let Some(args) = line.trim().strip_prefix("interlog answer ") {
            answer(args).ok();
        }
    }
    let view = url.shown("demo");
    demo.signal(Signal::INT).ok();
    view
}

fn states(view: &Value, tool: &str) -> Vec<Value> {
    let calls = view["parts"].as_array().unwrap().iter().filter(|part| part["tool"] == tool);
    calls.map(|part| part["state"].clone()).collect()
}

#[test]
fn the_commands_that_the_demo_prints_work_as_pasted() {
    let program = interlog_tests::binary();
    let paste = |args: &str| {
        Job::start(
            std::process::Command::new("sh").args(["-c", &format!("\"$0\" answer {args}")]).arg(&program),
        )
        .finish()
    };
    let view = play(paste);
    assert_eq!(states(&view, "refund"), ["succeeded"]);
    assert_eq!(states(&view, "read_customer_record"), ["succeeded", "succeeded"]);
}

#[test]
fn the_demo_takes_no_for_an_answer() {
    let view = play(|args| {
        let words: Vec<_> = args.split(' ').collect();
        words[words.len() - 1].sh(&["answer", words[0], words[1], "--decline"])
    });
    assert_eq!(states(&view, "refund"), ["declined"]);
    assert!(states(&view, "ship_replacement").is_empty());
}
