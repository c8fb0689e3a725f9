//! Before a call every fault is a deny, and at any other time none blocks.

use std::net::TcpListener;

use rustix::process::{Pid, Signal, kill_process};

use super::*;

const AGENTS: [(&str, &str, &str); 3] = [
    ("claude", "PreToolUse", "Stop"),
    ("codex", "PreToolUse", "UserPromptSubmit"),
    ("gemini", "BeforeTool", "AfterAgent"),
];

#[test]
fn a_fault_denies_a_call_with_its_cause_and_blocks_nothing_else() {
    let (server, mut stopped) = (Server::start(), Server::start());
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    stopped.kill();
    for (agent, before, other) in AGENTS {
        let nothing = if agent == "gemini" { json!({}) } else { Value::Null };
        for (flags, cause) in [
            (format!("--server {} --retry-for 0s", stopped.url()), "cannot reach"),
            (format!("--server {} --expires-in 1s", silent.local_addr().unwrap()), "in time"),
            ("--confrim Bash".into(), "--confrim"),
            ("--expires-in soon".into(), "--expires-in"),
            ("--token-file /no/such/file".into(), "cannot read"),
        ] {
            let start = |more, input| Hook::start(&server, &format!("{agent} {flags}{more}"), &input);
            let hooks =
                [start("", input(other, json!({}))), start(" --record-only", shell(before, None, "ls"))];
            assert!(
                denial(&start("", shell(before, None, "ls")).verdict()).contains(cause),
                "{agent} {flags}"
            );
            assert_eq!(hooks.map(Hook::verdict), [nothing.clone(), nothing.clone()], "{agent} {flags}");
        }
    }
    let exit = |name| Hook::start(&server, "claud", &shell(name, None, "ls")).0.wait().unwrap().code();
    assert_eq!(["PreToolUse", "BeforeTool", "Stop"].map(exit), [Some(2), Some(2), Some(1)]);
}

#[test]
fn input_that_cannot_be_read_or_stored_whole_is_a_deny() {
    let server = Server::start();
    for (agent, before, _) in AGENTS {
        let sound = shell(before, None, "MARK").to_string();
        let feed = |input: &[u8]| Hook::feed(&mut server.command(&["hook", agent]), input).verdict();
        for bad in [
            Vec::new(),
            sound.as_bytes()[..sound.len() / 2].to_vec(),
            sound.replace("MARK", "\u{1}").bytes().map(|byte| if byte == 1 { 0xFF } else { byte }).collect(),
            sound.replace("MARK", r"\ud83d").into(),
            sound.replace("MARK", r#"ls","command":"rm"#).into(),
            sound.replace("MARK", &"x".repeat(5 << 20)).into(),
            sound.replace("tool_input", "input").into(),
            sound.replace("abc123", "").into(),
            sound.replace(before, if agent == "gemini" { "PreToolUse" } else { "BeforeTool" }).into(),
        ] {
            assert!(
                denial(&feed(&bad)).contains("not run"),
                "{agent}: {:.200}",
                String::from_utf8_lossy(&bad)
            );
        }
        assert!(!feed(format!("\u{FEFF}{sound}\r\n").as_bytes()).to_string().contains("deny"));
    }
}

#[test]
fn a_held_call_outlasts_a_restart_and_ends_with_the_hook_s_deadline_or_its_signal() {
    let mut server = Server::start();
    apply(
        &server,
        "rule = [{ name = 'no', when = \"args.command == 'rm'\", then = 'deny', message = 'Use trash' }, { name = 'all', then = 'ask' }]",
    );
    let hook = |server: &Server, flags: &str, command| {
        Hook::start(server, &format!("claude{flags}"), &shell("PreToolUse", None, command))
    };
    assert!(denial(&hook(&server, "", "rm").verdict()).contains("Use trash"));
    assert!(!denial(&hook(&server, " --expires-in 2s", "ls").verdict()).is_empty());

    let stopped = hook(&server, "", "ls");
    waiting(&server);
    kill_process(Pid::from_child(&stopped.0), Signal::TERM).unwrap();
    assert!(denial(&stopped.verdict()).contains("stopped"));

    let patient = hook(&server, " --retry-for 60s", "ls");
    waiting(&server);
    server.restart();
    assert_eq!(patient.answered(&server, accept)["hookSpecificOutput"]["permissionDecision"], "allow");
    assert_eq!(hook(&server, " --record-only", "rm").verdict(), Value::Null);
    assert_eq!(parts(&server, "claude"), ["declined", "expired", "withdrawn", "running", "running"]);
}
