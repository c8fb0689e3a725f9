use std::process::Stdio;

use interlog_tests::Server;
use rustix::process::Signal;

use super::*;

/// Asks as part 1 of the session `ask-ID`, and returns once the question waits.
fn asking(server: &Server, id: &str, flags: &[&str]) -> Job {
    let mut job = server.job(&[&["ask", "Well?", "--id", id], flags].concat());
    job.stderr.expect(&format!("{}/sessions/ask-{id}/parts/1", server.url()));
    job
}

#[test]
fn each_kind_prints_its_answer_and_nothing_else() {
    let server = Server::start();
    let schema = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&schema, "\u{feff}{\"properties\": {\"n\": {\"type\": \"integer\"}}}").unwrap();
    let cases: [(&str, &[&str], &str, &str); 4] = [
        ("text", &[], "--set=answer={\"a\":\t1}", "{\"a\":\t1}\n"),
        ("choice", &["--choice", "eu", "--choice", "us"], "--set=answer=us", "us\n"),
        ("yes", &["--confirm"], "--accept", "yes\n"),
        (
            "form",
            &["--schema", schema.path().to_str().unwrap()],
            "--set=n=9007199254740993",
            "{\"n\":9007199254740993}\n",
        ),
    ];
    for (id, flags, answer, printed) in cases {
        let job = asking(&server, id, flags);
        server.sh(&["answer", &format!("ask-{id}"), "1", answer]).ok();
        assert_eq!(job.finish().ok(), printed);
    }
}

#[test]
fn each_outcome_has_its_exit_code() {
    let server = Server::start();
    let endings = [
        (3, r#"{"type":"answer","data":{"part":1,"action":"decline"}}"#),
        (4, r#"{"type":"answer","data":{"part":1,"action":"cancel"}}"#),
        (6, r#"{"type":"turn_started","data":{"supersede":true}}"#),
        (8, r#"{"type":"part_closed","data":{"part":1,"state":"not_handled"}}"#),
    ];
    for (code, ending) in endings {
        let job = asking(&server, &code.to_string(), &["--confirm"]);
        server.put(&format!("ask-{code}"), ending);
        let ran = job.finish();
        assert_eq!((ran.code, ran.stdout.as_str()), (Some(code), ""));
    }
    assert_eq!(server.sh(&["ask", "Well?", "--expires-in", "1ms"]).code, Some(5));
    server.put("night", r#"{"type":"session_configured","data":{"headless":true}}"#);
    assert_eq!(server.sh(&["ask", "Well?", "--session", "night"]).code, Some(7));
    assert_eq!(server.sh(&["ask", "Well?", "--confirm", "--choice", "a"]).code, Some(2));
    assert_has(&server.sh(&["ask", " "]).failed(), "nothing was asked");
}

#[test]
fn a_closed_pipe_does_not_turn_a_no_into_a_yes() {
    let server = Server::start();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut ask = server.line(&["ask", "Well?", "--json", "--expires-in", "1ms"]);
    assert_eq!(ask.stdout(writer).stderr(Stdio::null()).status().unwrap().code(), Some(5));
}

#[test]
fn a_rerun_with_the_id_asks_nothing_twice() {
    let mut server = Server::start();
    assert_eq!(asking(&server, "job", &[]).signal(Signal::TERM).code, Some(143));
    let again = asking(&server, "job", &[]);
    server.restart();
    server.sh(&["answer", "ask-job", "1", "--set", "answer=go"]).ok();
    assert_eq!(again.finish().ok(), "go\n");
    assert_eq!(server.sh(&["ask", "Well?", "--id", "job"]).ok(), "go\n");
    assert_has(&server.sh(&["ask", "Something else?", "--id", "job"]).failed(), "another question");
    assert_eq!(server.shown("ask-job")["last_seq"], 2);
}

#[test]
fn ctrl_c_withdraws_the_question() {
    let server = Server::start();
    assert_eq!(asking(&server, "x", &[]).signal(Signal::INT).code, Some(130));
    assert_eq!(server.shown("ask-x")["parts"][0]["state"], "withdrawn");
}

#[test]
fn a_schemas_warnings_and_faults_reach_its_author() {
    let (server, folder) = (Server::start(), tempfile::tempdir().unwrap());
    let ask = |schema: &str| {
        let file = folder.path().join("schema.json");
        std::fs::write(&file, schema).unwrap();
        server.sh(&["ask", "Well?", "--expires-in", "1ms", "--schema", file.to_str().unwrap()]).stderr
    };
    assert_has(&ask(r#"{"properties":{"n":{"type":"integer","not":{"const":1}}}}"#), "`not` is not enforced");
    assert_has(&ask(r#"{"properties":{"n":{},}}"#), "trailing comma");
}
