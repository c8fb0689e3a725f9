use std::io::Write;

use interlog_tests::Server;

use super::*;

fn append_file(server: &Server, session: &str, bytes: impl AsRef<[u8]>, flags: &[&str]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("events.jsonl"), bytes).unwrap();
    Job::start(server.line(&["append", session, "events.jsonl"]).args(flags).current_dir(&folder)).finish()
}

#[test]
fn files_as_people_have_them_give_the_same_session() {
    let server = Server::start();
    let (a, b) = (text("Grüße, "), text("world"));
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    write!(packed, "{a}\n{b}\n").unwrap();
    let files: [Vec<u8>; 3] = [
        format!("\u{feff}{a}\r\n\r\n{b}").into(),
        format!("[\n {a},\n {b}\n]\n").into(),
        packed.finish().unwrap(),
    ];
    for (session, bytes) in ["marked", "array", "packed"].into_iter().zip(files) {
        assert_has(&append_file(&server, session, bytes, &[]).ok(), "Appended 2 events");
        assert_eq!(server.shown(session)["parts"][0]["text"], "Grüße, world");
    }
}

#[test]
fn a_fault_names_its_line_and_the_way_to_go_on() {
    let server = Server::start();
    let file = |third: &str| format!("{}\n\n{}\n{third}\n{}\n", text("a"), text("b"), text("d"));
    let misspelt = r#"{"type":"tool_started","data":{"call_id":"c","tool":"t","require_confirmaton":true}}"#;

    let error = append_file(&server, "s", file(misspelt), &[]).failed();
    for words in ["events.jsonl:4", "require_confirmaton", "Nothing was stored."] {
        assert_has(&error, words);
    }
    assert_has(&server.sh(&["show", "s"]).failed(), "SESSION_NOT_FOUND");

    let refused = r#"{"type":"tool_ended","data":{"call_id":"nobody","ok":true}}"#;
    let error = append_file(&server, "s", file(refused), &["--batch-size", "2"]).failed();
    for words in ["events.jsonl:4 (tool_ended)", "PART_NOT_FOUND", "2 events, through line 3", "--skip 2"] {
        assert_has(&error, words);
    }
    append_file(&server, "s", file(&text("c")), &["--skip", "2"]).ok();
    assert_eq!(server.shown("s")["parts"][0]["text"], "abcd");
}

#[test]
fn a_long_file_with_ids_can_be_appended_twice() {
    let server = Server::start();
    let event = |n| format!(r#"{{"id":"e{n}","type":"text","data":{{"message_id":"m{n}","delta":"x"}}}}"#);
    let file = (0..2_100).map(event).collect::<Vec<_>>().join("\n");
    assert_has(&append_file(&server, "s", &file, &[]).ok(), "Appended 2100 events");
    assert_has(&append_file(&server, "s", &file, &[]).ok(), "Appended 0 events to s (2100 already there)");
    assert_eq!(server.shown("s")["parts"].as_array().unwrap().len(), 2_100, "show fetches every page");
}

#[test]
fn events_from_a_pipe_are_stored_as_they_come() {
    let server = Server::start();
    let mut append = server.job(&["append", "s", "--json"]);
    append.write(text("one"));
    append.stdout.expect(r#""last_seq":1"#);
    append.write(text("two"));
    assert_eq!(json_lines(&append.finish().ok())[1]["results"][0]["seq"], 2);
}
