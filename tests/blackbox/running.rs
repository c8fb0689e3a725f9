//! Progress and widgets, from the sender to each reader.

use interlog_client::{Call, Claim, RunError};
use interlog_core::Limits;
use interlog_core::model::{Json, SessionConfigured};
use interlog_tests::{Server, files_holding, succeeds};
use serde_json::{Value, json};

use crate::access::team::*;

on_both_stores!(progress_reaches_readers_and_exports_but_no_guest_and_no_plain_feed);

fn report(data: Value) -> Value {
    with(event("tool_progress", data), "call_id", "build")
}

fn progress_reaches_readers_and_exports_but_no_guest_and_no_plain_feed(start: Start) {
    let team = start(&[]);
    let (bot, ada) = (team.member("bot", "agent"), team.member("ada", "responder"));
    let opening = [
        event("session_configured", json!({"requester": "cy"})),
        with(call("build"), "audience", "requester"),
    ];
    bot.append("s", json!(opening));
    bot.append(
        "s",
        json!([report(json!({"message": "MARK", "done": 0.5, "total": 4, "output": "MARK 1\n"}))]),
    );
    let cut = r#"{"events":[{"type":"tool_progress","data":{"part":2,"output":"MARK \ud83d"}}]}"#;
    assert_eq!(bot.text("POST", "/v1/sessions/s/events", cut).0, 200);
    assert_eq!(send(&ada, "s", report(json!({}))), DENIED);

    let mut progress = ada.get("/v1/sessions/s/parts/2")["progress"].take();
    progress["updated_at"].take();
    let expected = json!({"message": "MARK", "done": 0.5, "total": 4, "output": "MARK 1\nMARK \u{fffd}", "updated_at": null});
    assert_eq!(progress, expected);
    let so_far = |frames: interlog_tests::Sse| {
        frames.map(|it| it.1).take_while(|it| it.get("caught_up").is_none()).collect::<Value>()
    };
    let change = so_far(ada.stream("/v1/sessions/s/watch?after_seq=3"))[0]["update"]["change"].take();
    assert_eq!(
        (&change["progress"]["progress"]["output"], &change["part"]),
        (&json!("MARK \u{fffd}"), &Value::Null)
    );

    let (guest, feed) =
        (team.guest(&team.admin(), "s", "cy"), so_far(ada.stream("/v1/tail?types=tool_progress")));
    assert_eq!(feed[1]["event"]["data"], json!({"call_id": "build", "done": 0.5, "total": 4}));
    let of_guest = ["", "/events", "/parts/2"].map(|path| guest.get(&format!("/v1/sessions/s{path}")));
    for read in of_guest.into_iter().chain([so_far(guest.stream("/v1/sessions/s/watch?after_seq=0")), feed]) {
        assert!(read.to_string().contains("build") && !read.to_string().contains("MARK"), "{read}");
    }

    let (other, file) = (Server::start(), team.last().path("export.jsonl"));
    std::fs::write(&file, succeeds(&mut team.command(&["export"]))).unwrap();
    succeeds(other.command(&["import"]).arg(&file));
    assert_eq!(
        other.http().get("/v1/sessions/s/parts/2")["progress"],
        ada.get("/v1/sessions/s/parts/2")["progress"]
    );
    assert_ne!(files_holding(&other.data(), "MARK"), [""; 0]);
    assert_eq!(other.http().text("DELETE", "/v1/sessions/s", "").0, 200);
    assert_eq!(files_holding(&other.data(), "MARK"), [""; 0]);
}

#[tokio::test]
async fn the_rust_sdk_joins_reports_and_sends_the_last_before_the_end() {
    let server = Server::start();
    let turn = server.client().session("s").turn("m").await.unwrap();
    let work = async |_: Json, claim: Claim| {
        claim.progress.message("Compiling");
        for done in 1..=2_000 {
            claim.progress.amount(done.into(), Some(2_000.0));
            claim.progress.output(&"x".repeat(1_000));
        }
        Err::<(), _>("the linker failed")
    };
    assert!(matches!(
        turn.run(Call::new("build", &json!({})).unwrap(), work).await,
        Err(RunError::Failed(_))
    ));
    let view = server.client().api().view("s", None).await.unwrap();
    let progress = view.parts[0].progress.as_ref().unwrap();
    assert_eq!(progress.status().unwrap(), "2000 of 2000 · Compiling");
    assert_eq!((progress.output.len(), view.last_seq), (Limits::PARTIAL_OUTPUT_BYTES, 4));
}

#[tokio::test]
async fn the_rust_sdk_displays_once_however_often_it_is_replayed() {
    let server = Server::start();
    let (client, card) = (server.client(), json!({"title": "Order 1042", "fields": {"Total": 40}}));
    let off = client.session("off").turn("m").await.unwrap().display(&card).await;
    assert!(off.unwrap_err().to_string().contains("meta_tools"));
    let on = SessionConfigured { meta_tools: Some(vec!["display".into()]), ..Default::default() };
    client.api().record("s", on).await.unwrap();
    for _ in 0..2 {
        client.session("s").turn("m").await.unwrap().display(&card).await.unwrap();
    }
    let shown = succeeds(&mut server.command(&["show", "s"]));
    assert!(shown.ends_with("\n    3  Order 1042\n       Total  40\n"), "{shown}");
}

#[test]
fn the_terminal_draws_widgets_and_progress_and_lets_no_text_steer_it() {
    let server = Server::start();
    let asked = |tool: &str, kind: Option<&str>, args: Value| {
        let render = kind.map(|kind| json!({"kind": kind}));
        event(
            "tool_started",
            json!({"call_id": tool, "tool": tool, "args": args, "render": render, "require_confirmation": true}),
        )
    };
    let long: String = (0..60).map(|line| format!("line {line}\n")).collect();
    let edit = json!({"path": "a\u{1b}[2J", "old_string": format!("{long}\told"), "new_string": format!("{long}\told "), "force": true});
    server.http().append(
        "s",
        json!([
            asked("edit", None, edit),
            asked("shell", Some("command"), json!({"command": "ls\nrm -r \u{202e}x", "cwd": "/srv"})),
            asked(
                "pay",
                Some("table"),
                json!({"columns": ["To", "Amount"], "rows": [["Zoë", 40], ["5", 1250]]})
            ),
            asked(
                "tune",
                Some("config-card"),
                json!({"before": {"a": {"b": 1, "c": 2}}, "after": {"a": {"b": 1, "c": 3}}})
            ),
            call("build"),
            report(json!({"message": "Linking", "done": 3, "total": 4, "output": "one\ntw"})),
            report(json!({"output": "o \u{1b}[2J\n"})),
        ]),
    );
    let [shown, replayed] = [&["show", "s"][..], &["watch", "s", "--after", "0", "--no-follow"]]
        .map(|args| succeeds(&mut server.command(args)));
    for expected in [
        "a\\u{1b}[2J  +1 -1\n         line 0\n",
        "  line 30\n",
        "- ⇥   old\n       + ⇥   old·\n       {\"force\":true}\n",
        "$ ls\n       > rm -r \\u{202e}x\n       in /srv\n",
        "To   Amount\n       Zoë      40\n       \"5\"    1250\n",
        "  a.b: 1\n       - a.c: 2\n       + a.c: 3\n",
        "│ one\n",
        "███████████████░░░░░ 3 of 4 · Linking\n",
        "o \\u{1b}[2J\n",
    ] {
        assert!(shown.contains(expected) && replayed.contains(expected), "{expected}\n{shown}\n{replayed}");
    }
}
