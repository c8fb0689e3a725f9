//! Bad input gets an error that names the cause, and leaves the session usable.

use interlog_core::{AppendRequest, NewEvent, Reason, Text};
use interlog_tests::{Server, eventually};
use serde_json::{Value, json};

fn text(bytes: usize) -> Value {
    json!({"type": "text", "data": {"message_id": "m", "delta": "x".repeat(bytes)}})
}

fn form(properties: Value) -> Value {
    json!({"type": "elicitation", "data": {"call_id": "q", "kind": "form", "payload": {"message": "?", "requestedSchema": {"properties": properties}}}})
}

fn nested(depth: usize) -> Value {
    let args = (0..depth).fold(json!(1), |inner, _| json!({"a": inner}));
    json!({"type": "tool_started", "data": {"call_id": "c", "tool": "t", "args": args}})
}

#[test]
fn each_limit_admits_its_size_and_refuses_one_more() {
    let server = Server::start_with(&[
        "--max-session-events",
        "1500",
        "--max-waiting-parts",
        "3",
        "--max-text-bytes",
        "5MiB",
    ]);
    let http = server.http();
    let repeated = |event: Value, count: usize| Value::Array(vec![event; count]);
    type Batches = Box<dyn Fn(usize) -> Vec<Value>>;
    let limits: [(&str, usize, Batches); 11] = [
        ("id", 4_352, Box::new(|size| vec![json!([{"id": "i".repeat(size), "type": "turn_started"}])])),
        (
            "call",
            4_096,
            Box::new(|size| {
                vec![json!([{"type": "tool_started", "data": {"call_id": "c".repeat(size), "tool": "t"}}])]
            }),
        ),
        (
            "tool",
            256,
            Box::new(|size| {
                vec![json!([{"type": "tool_started", "data": {"call_id": "c", "tool": "t".repeat(size)}}])]
            }),
        ),
        (
            "event",
            (4 << 20) - r#"{"message_id":"m","delta":""}"#.len(),
            Box::new(|size| vec![json!([text(size)])]),
        ),
        ("batch", 1_000, Box::new(move |size| vec![repeated(text(1), size)])),
        ("depth", 64, Box::new(|size| vec![json!([nested(size)])])),
        (
            "fields",
            200,
            Box::new(|size| {
                vec![json!([form((0..size).map(|n| (format!("f{n}"), json!({"type": "string"}))).collect())])]
            }),
        ),
        (
            "choices",
            1_000,
            Box::new(|size| vec![json!([form(json!({"f": {"enum": (0..size).collect::<Vec<_>>()}}))])]),
        ),
        (
            "session",
            1_500,
            Box::new(move |size| vec![repeated(text(1), 1_000), repeated(text(1), size - 1_000)]),
        ),
        ("waiting", 3, Box::new(move |size| vec![repeated(form(json!({})), size)])),
        ("text", 5 << 20, Box::new(|size| vec![json!([text(3 << 20)]), json!([text(size - (3 << 20))])])),
    ];
    for (name, limit, batches) in limits {
        let last_reply = |size| {
            batches(size)
                .into_iter()
                .map(|batch| http.try_append(&format!("{name}-{size}"), batch))
                .reduce(|_, last| last)
                .unwrap()
        };
        assert_eq!(last_reply(limit).0, 200, "{name}");
        let (status, reply) = last_reply(limit + 1);
        assert_eq!((status, &reply["error"]["reason"]), (413, &json!("TOO_LARGE")), "{name}: {reply}");
    }
    for path in [
        "/v1/sessions?limit=1001",
        "/v1/sessions/tool-256/parts/1?wait_ms=60001",
        &format!("/v1/sessions/{}", "s".repeat(257)),
    ] {
        assert_eq!(http.json("GET", path, "").0, 413, "{path}");
    }
}

#[tokio::test]
async fn a_request_far_past_the_limit_is_too_large_on_every_transport() {
    let server = Server::start_with(&["--max-batch-bytes", "1KiB"]);
    let huge =
        || AppendRequest::new("s", [NewEvent::new(Text { delta: "x".repeat(3 << 20), ..Text::default() })]);
    assert_eq!(server.http().try_append("s", json!([text(3 << 20)])).1["error"]["reason"], "TOO_LARGE");
    assert_eq!(
        server.http().try_append("s", json!([text(600), text(600)])).1["error"]["reason"],
        "TOO_LARGE"
    );
    assert_eq!(server.client().append(huge()).await.unwrap_err().reason, Reason::TooLarge);
    assert_eq!(server.client().appender().send(huge()).await.await.unwrap_err().reason, Reason::TooLarge);
}

#[test]
fn one_stream_too_many_is_refused_until_another_ends() {
    let server = Server::start_with(&["--max-streams", "1", "--heartbeat", "20ms"]);
    let http = server.http();
    let first = http.stream("/v1/tail");
    let (status, reply) = http.json("GET", "/v1/sessions/s/watch", "");
    assert_eq!((status, &reply["error"]["reason"]), (429, &json!("RESOURCE_EXHAUSTED")));
    http.append("s", json!([text(1)]));
    drop(first);
    eventually("the place is free", || http.send("GET", "/v1/tail", &[]).status().is_success().then_some(()));
}

#[test]
fn malformed_requests_are_named_and_store_nothing() {
    let server = Server::start();
    let http = server.http();
    let second = |event: &str| format!(r#"{{"events":[{{"type":"turn_started"}},{event}]}}"#);
    let deep = format!(
        r#"{{"type":"tool_started","data":{{"call_id":"c","tool":"t","args":{}{}}}}}"#,
        "[".repeat(200_000),
        "]".repeat(200_000)
    );
    let bodies = [
        ("".to_owned(), "expected a JSON object"),
        (r#"{"events":["#.to_owned(), "not valid JSON"),
        (r#"{"events":[]}"#.to_owned(), "at least one"),
        (r#"{"events":[],"expectedSeq":1}"#.to_owned(), "expectedSeq"),
        (second(r#"{"data":{}}"#), "events[1]: type: is required"),
        (second(r#"{"type":"text","actor":"ada"}"#), "actor"),
        (
            second(r#"{"type":"text","data":{"message_id":7,"delta":""}}"#),
            "events[1]: message_id: invalid type",
        ),
        (
            second(r#"{"type":"text","data":{"message_id":"\ud83d","delta":"m"}}"#),
            "message_id: holds half a surrogate pair",
        ),
        (second(r#"{"type":"answer","data":{"call_id":"c","action":"accept"}}"#), "call_id"),
        (
            second(r#"{"type":"render_hint","data":{"call_id":"c","render":{"kind":1}}}"#),
            "render: must be an object",
        ),
        (second(&deep), "args: has 200000 levels"),
    ];
    for (body, cause) in bodies {
        let (status, reply) = http.json("POST", "/v1/sessions/s/events", &body);
        assert!(
            [400, 413].contains(&status) && reply["error"]["message"].as_str().unwrap().contains(cause),
            "{cause}: {reply}"
        );
    }
    assert_eq!(http.send("POST", "/v1/sessions/s/events", b"\xff").status(), 400);
    assert_eq!(http.append("s", json!([text(1)]))["last_seq"], 1);

    let paths = [
        ("/v1/sessions/s?atseq=1", 400, "atseq"),
        ("/v1/sessions/s?at_seq=2", 400, "at_seq"),
        ("/v1/sessions/s?page_token=x", 400, "page_token"),
        ("/v1/sessions/s/parts/one", 400, "one"),
        ("/v1/sessions/a%00b", 400, "control"),
        ("/v1/tail?types=tool_begun", 400, "tool_begun"),
        ("/v1/tail?cursor=x", 400, "cursor"),
        ("/v1/sessions/s/lookup", 405, "GET"),
        ("/v1/nothing", 404, "no route"),
    ];
    for (path, expected, cause) in paths {
        let (status, reply) = http.json("GET", path, "");
        assert!(
            status == expected && reply["error"]["message"].as_str().unwrap().contains(cause),
            "{path}: {status} {reply}"
        );
    }
}

#[test]
fn a_bad_message_is_an_invalid_argument_to_generated_and_handwritten_routes_alike() {
    let server = Server::start();
    let past_tonics_own_limit = vec![0; 5 << 20];
    for method in ["Append", "Watch", "Tail"] {
        for message in [&[0xff][..], &past_tonics_own_limit] {
            assert_eq!(server.http().grpc_web_status(method, message), "3", "{method}, {}", message.len());
        }
    }
}

#[test]
fn a_session_name_may_hold_slashes_and_any_letters() {
    let server = Server::start();
    server.http().append("..%2Fa%2Fb%20%C3%A9", json!([text(1)]));
    assert_eq!(server.http().get("/v1/sessions")["sessions"][0]["session"], "../a/b é");
}

#[test]
fn check_form_says_how_a_schema_renders_or_why_it_degrades() {
    let server = Server::start();
    let check = |properties| {
        server
            .http()
            .json(
                "POST",
                "/v1/forms/check",
                &json!({"payload": form(properties)["data"]["payload"]}).to_string(),
            )
            .1
    };
    assert_eq!(
        check(json!({"note": {"type": "string", "format": "textarea"}}))["form"]["fields"][0]["format"],
        "multiline"
    );
    assert!(
        check(json!({"loop": {"$ref": "#/properties/loop"}}))["error"].as_str().unwrap().contains("loop")
    );
    assert_eq!(server.http().get("/v1/sessions")["sessions"], json!([]));
}
