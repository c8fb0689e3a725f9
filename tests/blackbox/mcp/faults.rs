//! A server that breaks, a ledger that goes away, and a command line that is wrong.

use interlog_tests::fails;
use rustix::process::{Pid, Signal, kill_process};

use super::*;

#[test]
fn a_crash_ends_the_turn_and_leaves_no_process() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    bridge.host.call(1, "book", &json!({}));
    server.read();
    server.request(1, "elicitation/create", form("Where?"));
    pending(&ledger);
    bridge.host.call(2, "pay", &json!({}));
    list_pay(&mut server);
    await_states(&ledger, &["running", "pending", "pending"]);
    server.writer = None;
    let responses = [bridge.host.line(), bridge.host.line()].concat();
    assert!(responses.contains("ended without answering") && responses.contains("stopping"), "{responses}");
    assert_eq!(bridge.exit().code(), Some(1));
    assert_eq!((bridge.host.next_line(), server.next_line()), (None, None));
    assert_eq!(states(&ledger), ["unknown", "withdrawn", "withdrawn"]);
    assert!(log(&ledger).contains("server ended"));

    let (mut bridge, server) = Bridge::proxy(&ledger);
    bridge.host.call(1, "book", &json!({}));
    server.read();
    assert_eq!(parts(&ledger)[3]["turn"], 2);
}

#[test]
fn a_line_that_is_no_message_is_logged_and_dropped() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    server.send("\x1b[2JListening on stdio");
    bridge.host.call(1, "book", &json!({}));
    let call = server.read();
    let noise = [
        "42",
        "[]",
        "[1, 2]",
        r#"{"level":"info"}"#,
        r#"{"error":"no cache"}"#,
        r#"{"method":"GET"}"#,
        r#"{"id":1,"result":"ok"}"#,
        r#"{"level":"debug","id":1,"result":{}}"#,
        r#"{"level":"debug","id":1,"method":"tools/call","params":{}}"#,
        r#"{"jsonrpc":"2.0","id":1}"#,
        r#"{"jsonrpc":"2.0","id":1,"result":{"#,
    ];
    noise.iter().for_each(|line| server.send(line));
    server.send("é".repeat(5000));
    server.writer.as_mut().unwrap().write_all(b"caf\xe9\n").unwrap();
    server.respond(&call, text("booked"));
    assert_eq!(bridge.host.result(1), text("booked"));

    let log = log(&ledger);
    let cut = format!(" {}…\n", "é".repeat(100));
    for logged in noise.into_iter().chain([r"\u{1b}[2JListening on stdio", "is not UTF-8", &cut]) {
        assert!(log.contains(logged), "{logged} is not in {log}");
    }
}

#[test]
fn a_signal_ends_a_running_call_and_leaves_a_held_one_open() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    bridge.host.call(1, "book", &json!({}));
    server.read();
    bridge.host.call(2, "pay", &json!({}));
    list_pay(&mut server);
    pending(&ledger);
    kill_process(Pid::from_child(&bridge.process), Signal::TERM).unwrap();
    assert!(bridge.exit().success());
    assert_eq!(server.next_line(), None);
    await_states(&ledger, &["cancelled", "pending"]);
}

#[test]
fn a_ledger_restart_loses_nothing() {
    let mut ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    bridge.host.call(1, "pay", &json!({}));
    list_pay(&mut server);
    pending(&ledger);
    ledger.restart();
    approve(&ledger);
    let request = server.read();
    ledger.kill();
    server.respond(&request, text("paid"));
    assert_eq!(bridge.host.result(1), text("paid"));
    bridge.host.call(2, "add", &json!({}));
    server.respond(&server.read(), text("2"));
    assert_eq!(bridge.host.result(2), text("2"));
    ledger.resume();
    await_states(&ledger, &["succeeded", "succeeded"]);
    assert_eq!(parts(&ledger)[1]["output"], text("2"));
}

#[test]
fn with_the_ledger_unreachable_a_gated_call_does_not_run() {
    let mut ledger = Server::start();
    ledger.kill();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    bridge.host.call(1, "pay", &json!({}));
    list_pay(&mut server);
    let result = bridge.host.result(1);
    assert!(result["isError"] == true && text_of(&result, 0).contains("cannot reach the ledger"), "{result}");
    bridge.sync(&server);
}

#[test]
fn a_wrong_command_line_names_its_cure() {
    let ledger = Server::start();
    let fault = |flags: &[&str]| fails(ledger.command(&["mcp", "--session", "s"]).args(flags));
    assert!(fault(&["--", "interlog-no-such-server"]).contains("cannot start the MCP server"));
    assert!(fault(&["--", "sh", "-c", "exit 3"]).contains("exit status: 3"));
    assert!(fault(&["--confirm", "pay"]).contains("<COMMAND|--url <URL>>"));
    assert!(fault(&["--confirm", "pay,refund", "--", "true"]).contains("repeat --confirm"));
}
