//! `interlog inbox` in a pseudo-terminal.

use std::fs::File;
use std::io::Write;
use std::os::fd::{AsFd, OwnedFd};

use interlog_tests::Server;
use serde_json::{Value, json};

use crate::cli::job::{Guard, Printed, Shell};
use crate::cli::{APPROVAL, FORM, OPTIONS};

const DOWN: &str = "\x1b[B";

struct Inbox {
    keyboard: File,
    screen: Printed,
    child: Guard,
}

impl Inbox {
    fn open(server: &Server, flags: &[&str]) -> Self {
        let (pty, pts) = pty_process::blocking::open().unwrap();
        pty.resize(pty_process::Size::new(40, 100)).unwrap();
        let mut command = server.line(&["inbox"]);
        command.args(flags).env("NO_COLOR", "1");
        let child = Guard(pty_process::blocking::Command::from(command).spawn(pts).unwrap());
        let keyboard = File::from(pty.as_fd().try_clone_to_owned().unwrap());
        Self { keyboard, screen: Printed::from(File::from(OwnedFd::from(pty))), child }
    }

    /// Waits until the form shows this text, then types. `↓` is the arrow key.
    #[track_caller]
    fn on(&mut self, shown: &str, keys: &str) -> &mut Self {
        self.screen.expect(shown);
        self.keyboard.write_all(keys.replace('↓', DOWN).as_bytes()).unwrap();
        self
    }

    /// Everything that it printed, given that it ends well and gives the terminal back.
    fn finish(mut self) -> String {
        let printed = self.screen.all();
        assert!(self.child.0.wait().unwrap().success(), "{printed}");
        let modes = rustix::termios::tcgetattr(&self.keyboard).unwrap().local_modes;
        assert!(modes.contains(rustix::termios::LocalModes::ICANON | rustix::termios::LocalModes::ECHO));
        printed
    }
}

/// The part that these events open, after a person has gone through it.
fn answered(events: &str, keys: impl FnOnce(&mut Inbox)) -> Value {
    let server = Server::start();
    server.put("s", events);
    let mut inbox = Inbox::open(&server, &["--no-follow"]);
    keys(&mut inbox);
    inbox.finish();
    server.shown("s")["parts"][0].take()
}

fn elicitation(kind: &str, payload: Value) -> String {
    json!({"type": "elicitation", "data": {"call_id": "q", "kind": kind, "payload": payload}}).to_string()
}

#[test]
fn a_form_shows_the_ledgers_objection_and_keeps_the_rest() {
    let part = answered(FORM, |inbox| {
        inbox.on("1/4", "007\r9\r↓\r ↓↓ \r").on("❯ Submit", "\r").on("✗", "\x7f3\r").on("❯ Submit", "\r");
    });
    assert_eq!(
        part["output"]["content"],
        json!({"code": "007", "count": 3, "gift": true, "extras": ["beans", "milk"]})
    );
}

#[test]
fn a_choice_follows_the_cursor_and_other_takes_text() {
    let options = json!([{"label": "A", "description": "first"}, {"label": "B", "description": "second"}]);
    let questions = json!({"questions": [
        {"header": "One", "question": "Which?", "options": options},
        {"header": "Many", "question": "Which ones?", "options": options, "multiSelect": true},
    ]});
    let part = answered(&elicitation("questions", questions), |inbox| {
        inbox.on("(•) A", "↓").on("(•) B", "\r ↓↓docs too\r\r");
    });
    assert_eq!(part["output"]["message"], "[One] Which? -> B\n[Many] Which ones? -> A; Other: \"docs too\"");
}

#[test]
fn a_pasted_line_break_is_text_and_not_enter() {
    let part = answered(&elicitation("prompt", json!({"question": "Notes?"})), |inbox| {
        inbox.on("Enter next", "\x1b[200~one\r\rtwo\x1b[201~\r\r");
    });
    assert_eq!(part["output"]["answer"], "one\n\ntwo");
}

#[test]
fn a_stray_enter_approves_nothing() {
    let part = answered(APPROVAL, |inbox| {
        inbox.on("9007199254740993", "").on("Approve", "\r\r\ry\r↓↓↓\r").on("Why not?", "too much\r");
    });
    assert_eq!([&part["state"], &part["reason"]], ["declined", "too much"]);
}

#[test]
fn an_approval_can_be_edited_within_its_schema() {
    let part = answered(APPROVAL, |inbox| {
        inbox.on("Approve", "↓↓\r\r\r0\r").on("Approving runs it with", "↓\r").on("✗", "\x15");
        inbox.on("amount", "25\r").on("Approving runs it with", "↓\r");
    });
    assert_eq!(
        part["approved_args"],
        json!({"order": "1042", "account": 9_007_199_254_740_993_u64, "amount": 25})
    );
}

#[test]
fn options_links_and_client_tools_are_answered_too() {
    let chosen = answered(OPTIONS, |inbox| _ = inbox.on("[allow once] Fine", "↓\r"));
    assert_eq!([&chosen["state"], &chosen["option"]], ["approved", "yes"]);

    let link = elicitation("url", json!({"message": "Sign in", "url": "https://example.com/in?a=1"}));
    let opened = answered(&link, |inbox| _ = inbox.on("https://example.com/in?a=1", "").on("Decline", "↓\r"));
    assert_eq!(opened["state"], "submitted");

    let call = r#"{"type":"tool_started","data":{"call_id":"c","tool":"locate","client":true}}"#;
    let located = answered(call, |inbox| _ = inbox.on("Result", "{\"lat\": 52}\r↓\r"));
    assert_eq!(located["output"], json!({"lat": 52}));
}

#[test]
fn esc_dismisses_but_skipping_and_quitting_leave_it_open() {
    for (keys, state) in [("\x1b", "cancelled"), ("↓↓↓↓\r", "pending"), ("\x03", "pending")] {
        assert_eq!(answered(APPROVAL, |inbox| _ = inbox.on("Approve", keys))["state"], state);
    }
}

#[test]
fn it_follows_new_parts_and_gives_way_to_another_answer() {
    let mut server = Server::start();
    let mut inbox = Inbox::open(&server, &[]);
    inbox.on("Nothing waits", "↓\r");
    server.restart();
    server.put("first", &APPROVAL.replace("1042", r"\u001b]0;x\u202e"));
    server.put("second", APPROVAL);
    inbox.on("Approve", "");
    server.sh(&["answer", "first", "1", "--decline"]).ok();
    inbox.on("part 1 was declined by local", "").on("second", "").on("Approve", "\x03");
    let printed = inbox.finish();
    assert!(printed.contains(r"\u001b]0;x\u202e") && !printed.contains("\x1b]"), "{printed}");
    assert_eq!(server.shown("second")["parts"][0]["state"], "pending");
}

#[test]
fn with_no_terminal_it_says_so() {
    let server = Server::start();
    assert!(server.sh(&["inbox"]).failed().contains("needs a terminal"));
}

#[test]
fn an_approval_of_a_card_that_has_changed_is_refused_and_the_change_is_shown() {
    let server = Server::start();
    server.put("s", APPROVAL);
    let mut inbox = Inbox::open(&server, &["--no-follow"]);
    inbox.on("Approve", "↓");
    server.put("s", r#"{"type":"session_configured","data":{"title":"TEST"}}"#);
    inbox.on("❯ Approve", "\r").on("title changed from nothing to “TEST”", "");
    assert_eq!(server.shown("s")["parts"][0]["state"], "pending");
    inbox.on("was not recorded", "↓\r");
    inbox.finish();
    let part = &server.shown("s")["parts"][0];
    assert_eq!((&part["state"], &part["standing"]), (&json!("approved"), &Value::Null));
}

#[test]
fn a_vote_leaves_the_call_to_others_and_is_for_the_arguments_on_the_screen() {
    let server = Server::start();
    server.http().text("PUT", "/v1/policy", "[[rule]]\nname = 'three'\nthen = 'ask'\napprovals = 3");
    server.http().append("s", json!([crate::policy::refund(5_000)]));
    let [first, second] = ["first", "second"].map(|name| server.token(name, "responder"));
    let mut inbox = Inbox::open(&server, &["--no-follow", "--token", &second]);
    inbox.screen.expect("Still needed: 3 more.");
    server.sh(&["answer", "s", "1", "--accept", "--set", "amount=4000", "--token", &first]).ok();
    inbox.on("Approve", "↓\r").on(r#"edited to {"amount":4000}"#, "").on("was not recorded", "↓\r");
    assert!(inbox.finish().contains("Accepted by first, second."));
    let part = server.http().with_token(&first).get("/v1/sessions/s/parts/1");
    assert_eq!((&part["state"], &part["edited_args"]), (&json!("pending"), &json!({"amount": 4_000})));
}

#[test]
fn the_option_at_the_cursor_shows_its_preview() {
    let options = json!([{"label": "Grid", "preview": "[a][b]"}, {"label": "List", "preview": "- a\n- b"}]);
    let payload = json!({"questions": [{"header": "Layout", "question": "Which?", "options": options}]});
    let part = answered(&elicitation("questions", payload), |inbox| {
        inbox.on("│ [a][b]", "↓").on("│ - b", "\r").on("❯ Submit", "\r");
    });
    assert_eq!(part["output"]["answers"][0]["selectedLabels"], json!(["List"]));
}

#[test]
fn a_config_card_is_applied_or_rejected() {
    let args = json!({"before": {"replicas": 2}, "after": {"replicas": 3}});
    let data = json!({"call_id": "c", "tool": "scale", "args": args, "render": {"kind": "config-card"}, "require_confirmation": true});
    let part = answered(&json!({"type": "tool_started", "data": data}).to_string(), |inbox| {
        inbox.on("+ replicas: 3", "").on("Reject", "↓").on("❯ Apply", "\r");
    });
    assert_eq!(part["state"], "approved");
}
