use std::process::Stdio;

use interlog_tests::Server;
use rustix::process::Signal;

use super::*;

#[test]
fn show_has_the_view_now_and_at_any_event() {
    let server = Server::start();
    server.put(
        "s",
        &format!(r#"{{"type":"turn_started","data":{{"text":"Refund me"}}}} {} {APPROVAL}"#, text("On it.")),
    );
    server.sh(&["answer", "s", "3", "--accept"]).ok();
    let now = server.sh(&["show", "s"]).ok();
    for words in ["Turn 1 Refund me", "2  On it.", "approval refund  approved", "9007199254740993"] {
        assert_has(&now, words);
    }
    assert_has(&server.sh(&["show", "s", "--at", "3"]).ok(), "approval refund  pending");
    assert_has(&server.sh(&["show", "s", "--at", "2999-01-01"]).ok(), "4 events");
    assert_has(&server.sh(&["show", "s", "--at", "2h"]).failed(), "no event yet");
}

#[test]
fn an_approval_shows_all_of_its_arguments() {
    let server = Server::start();
    let command = format!("{} && rm -r data", "true; ".repeat(2_000));
    server.put("s", &APPROVAL.replace("1042", &command));
    assert_has(&server.sh(&["show", "s"]).ok(), &command);
}

#[test]
fn no_command_lets_an_agents_text_steer_the_terminal() {
    let server = Server::start();
    let events = r#"
        {"type":"session_configured","data":{"title":"@"}}
        {"type":"turn_started","data":{"text":"@"}}
        {"type":"text","data":{"message_id":"m","delta":"@"}}
        {"type":"tool_started","data":{"call_id":"a","tool":"t\u202e","args":{"@":"@"},"require_confirmation":true}}
        {"type":"elicitation","data":{"call_id":"b","kind":"prompt","payload":{"question":"@","context":"@","choices":["@"]}}}
        {"type":"tool_started","data":{"call_id":"c","tool":"t"}}
        {"type":"tool_ended","data":{"call_id":"c","ok":false,"error":"@"}}
        {"type":"feedback","data":{"rating":"failed","note":"@"}}"#;
    let hostile = r"x\u001b[2J\u009b\r\u202e\u200bx";
    server.put("s\u{202e}", &events.replace('@', hostile));
    let mut refused = server.job(&["append", "s"]);
    refused.write(format!(r#"{{"type":"text","data":{{"{hostile}":1}}}}"#));
    let mut outputs = vec![refused.finish().failed()];
    let commands: [&[&str]; 7] = [
        &["show", "s\u{202e}"],
        &["watch", "s\u{202e}", "--no-follow"],
        &["replay", "s\u{202e}"],
        &["tail", "--values", "--no-follow"],
        &["sessions"],
        &["pending"],
        &["answer", "s\u{202e}", "4", "--decline"],
    ];
    outputs.extend(commands.iter().map(|args| server.sh(args).ok()));
    outputs.extend(commands.iter().map(|args| server.sh(&[args, &["--json"][..]].concat()).stdout));
    for output in outputs {
        assert!(!output.contains(['\x1b', '\u{9b}', '\r', '\u{202e}', '\u{200b}']), "{output:?}");
        assert_has(&output, "202e");
    }
}

#[test]
fn watch_starts_before_the_session_and_outlives_a_restart() {
    let mut server = Server::start();
    let mut watch = server.job(&["watch", "s"]);
    watch.stderr.expect("no event yet");
    server.put("s", &text("Hello, "));
    watch.stdout.expect("Hello, ");
    server.restart();
    server.put("s", &format!(r#"{} {{"type":"session_closed"}}"#, text("world")));
    assert_eq!(watch.finish().ok(), "    1  Hello, world\n    3  session closed\n");
}

#[test]
fn replay_plays_every_step_and_stops() {
    let server = Server::start();
    server.put("s", APPROVAL);
    server.sh(&["answer", "s", "1", "--decline"]).ok();
    let played = server.sh(&["replay", "s", "--speed", "1000"]).ok();
    assert!(played.find("pending").unwrap() < played.find("declined").unwrap(), "{played}");
    assert_has(&server.sh(&["replay", "misspelt"]).failed(), "SESSION_NOT_FOUND");
}

#[test]
fn tail_filters_and_keeps_values_out_unless_asked() {
    let server = Server::start();
    server.put("a-1", &format!("{} {APPROVAL}", text("hi")));
    server.put("b-1", APPROVAL);
    let tail = |flags: &[&str]| server.sh(&[&["tail", "--no-follow", "--json"], flags].concat()).ok();
    let all = json_lines(&tail(&[]));
    assert_eq!(all.len(), 3);
    assert_eq!(json_lines(&tail(&["--prefix", "a-", "--type", "tool_started,answer"])), all[1..2]);
    assert_eq!(json_lines(&tail(&["--cursor", all[1]["cursor"].as_str().unwrap()])), all[2..]);
    assert_eq!(tail(&["--from", "now"]), "");
    assert!(!tail(&[]).contains("9007199254740993"));
    assert_has(&tail(&["--values"]), "9007199254740993");
}

#[test]
fn a_checkpoint_is_where_the_next_tail_starts() {
    let server = Server::start();
    server.put("first", &text("a"));
    let mut tail = server.job(&["tail", "--checkpoint", "mine"]);
    tail.stdout.expect("first");
    tail.signal(Signal::INT).ok();
    server.put("second", &text("b"));
    let next = || server.sh(&["tail", "--checkpoint", "mine", "--no-follow", "--json"]).ok();
    assert_eq!(
        json_lines(&next()).iter().map(|frame| &frame["event"]["session"]).collect::<Vec<_>>(),
        ["second"]
    );
    assert_eq!(next(), "");
}

#[test]
fn lists_show_what_waits_and_under_whom() {
    let server = Server::start();
    server.put("root", &text("hi"));
    server.put("child", &format!(r#"{{"type":"session_configured","data":{{"parent":"root"}}}} {FORM}"#));
    server.put("other", APPROVAL);
    let names = |args: &[&str]| -> Vec<Value> {
        json_lines(&server.sh(args).ok()).iter().map(|row| row["session"].clone()).collect()
    };
    assert_eq!(names(&["pending", "--json"]), ["child", "other"]);
    assert_eq!(names(&["pending", "root", "--json"]), ["child"]);
    assert_eq!(names(&["sessions", "--json", "--order", "name", "--limit", "2"]), ["child", "other"]);
    assert_has(&server.sh(&["pending"]).ok(), "Ship it?");
    assert_has(&server.sh(&["sessions"]).ok(), "1 waiting");
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let server = Server::start();
    server.put("s", &text("a"));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let ended = server.line(&["tail"]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((ended.status.code(), ended.stderr), (Some(0), Vec::new()));
}

#[test]
fn a_server_that_is_gone_is_named_with_the_cure() {
    let mut server = Server::start();
    server.kill();
    let error = server.sh(&["sessions"]).failed();
    assert_has(&error, server.url());
    assert_has(&error, "interlog serve");
}
