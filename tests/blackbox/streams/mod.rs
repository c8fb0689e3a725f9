//! Every reader sees the same history, whatever happens to the server.

pub mod checkers;
pub mod load;

use std::future::ready;
use std::io::Write;
use std::net::TcpStream;

use futures_util::StreamExt;
use interlog_core::TailRequest;
use interlog_tests::{Server, eventually, succeeds};
use serde_json::{Value, json};
use tokio::task::block_in_place;

use self::checkers::broken_promises;
use self::load::Load;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_promises_hold_across_kills_restarts_and_a_lost_index() {
    let mut server = Server::start_with(&["--heartbeat", "5ms"]);
    let mut load = Load::start(vec![server.client()]);
    let disturbances: [fn(&mut Server); 4] = [
        Server::kill,
        |server| assert!(server.terminate().success()),
        |server| {
            server.kill();
            std::fs::remove_dir_all(server.data().join("index")).unwrap();
        },
        Server::kill,
    ];
    for (round, disturb) in disturbances.into_iter().enumerate() {
        load.progress().await;
        if round == 1 {
            load.add_readers();
        }
        block_in_place(|| {
            disturb(&mut server);
            server.resume();
        });
    }
    load.progress().await;
    let history = load.finish().await;
    assert!(history.acknowledged.len() >= 300);
    assert_eq!(broken_promises(&history), []);
    assert!(server.terminate().success());
    succeeds(&mut server.command(&["verify"]));
}

fn text(delta: &str) -> Value {
    json!({"type": "text", "data": {"message_id": "m", "delta": delta}})
}

/// The one key of a frame beside its cursor.
fn kind(frame: &Value) -> String {
    frame.as_object().unwrap().keys().find(|key| *key != "cursor").unwrap().clone()
}

#[test]
fn a_watch_over_sse_starts_before_its_session_and_ends_with_it() {
    let server = Server::start();
    let mut frames = server.http().stream("/v1/sessions/s/watch");
    assert_eq!(frames.next().unwrap().1["snapshot"]["last_seq"], 0);
    assert_eq!(frames.next().unwrap(), (None, json!({"caught_up": {"seq": 0}})));
    server.http().append("s", json!([text("a"), text("b"), {"type": "session_closed"}]));
    let (ids, frames): (Vec<_>, Vec<_>) = frames.unzip();
    assert_eq!(ids, [Some("1".into()), Some("2".into()), Some("3".into()), None]);
    assert_eq!(frames[1]["update"]["change"]["delta"], json!({"part": 1, "text": "b"}));
    assert_eq!(frames[3], json!({"end": {"reason": "closed"}}));

    let resumed = server.http().with("last-event-id", "2").stream("/v1/sessions/s/watch?after_seq=0");
    assert_eq!(resumed.map(|(_, frame)| kind(&frame)).collect::<Vec<_>>(), ["update", "caught_up", "end"]);
    assert_eq!(server.http().json("GET", "/v1/sessions/s/watch?after_seq=4", "").0, 400);
}

#[test]
fn the_feed_filters_hides_values_and_resumes_from_a_checkpoint_after_a_kill() {
    let mut server = Server::start();
    let http = server.http();
    http.append("a-1", json!([text("first"), {"type": "turn_started"}]));
    http.append("b-1", json!([text("other")]));
    http.append("a-2", json!([text("second")]));
    let read = |query: &str| -> Vec<Value> {
        let frames = http.stream(&format!("/v1/tail?{query}")).map(|(_, frame)| frame);
        frames.take_while(|frame| kind(frame) != "caught_up").filter(|frame| kind(frame) == "event").collect()
    };
    let deltas = |frames: Vec<Value>| {
        frames.iter().map(|frame| frame["event"]["data"]["delta"].clone()).collect::<Value>()
    };
    let plain = read("types=text&session_prefix=a-");
    let body = json!({"cursor": plain[0]["cursor"]}).to_string();
    assert_eq!(deltas(plain), json!(["", ""]));
    assert_eq!(http.json("PUT", "/v1/checkpoints/mine", &body).0, 200);

    server.restart();
    let query = "types=text&include_values=true&checkpoint=mine";
    assert_eq!(deltas(read(query)), json!(["other", "second"]));
    assert_eq!(http.json("DELETE", "/v1/checkpoints/mine", "").0, 200);
    assert_eq!(deltas(read(query)), json!(["first", "other", "second"]));
    assert_eq!(deltas(read("from=now")), json!([]));
    assert_eq!(
        Server::start().http().json("PUT", "/v1/checkpoints/mine", &body).1["error"]["reason"],
        "INVALID_CURSOR"
    );
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_feed_over_grpc_is_the_feed_over_http_whether_or_not_it_is_decoded() {
    let server = Server::start();
    let http = server.http();
    for session in ["a", "b", "gone"] {
        let call = json!({"type": "tool_started", "data": {"call_id": "c", "tool": "t", "args": {"n": 1.5}}});
        http.append(session, json!([text(&"long ".repeat(9_000)), call, {"type": "turn_started"}]));
    }
    assert_eq!(http.json("DELETE", "/v1/sessions/gone", "").0, 200);
    for (include_values, prefix, count) in [(true, "", 9), (false, "", 9), (true, "b", 4)] {
        let path = format!("/v1/tail?include_values={include_values}&session_prefix={prefix}");
        let frames = http.stream(&path).map(|(_, frame)| frame).filter(|frame| kind(frame) != "heartbeat");
        let expected: Vec<_> = frames.take_while(|frame| kind(frame) != "caught_up").collect();
        assert_eq!(expected.len(), count);
        let request = TailRequest { include_values, session_prefix: prefix.into(), ..TailRequest::default() };
        let frames = server.client().tail(request).map(|frame| json!(frame.unwrap()));
        let items = frames.filter(|frame| ready(kind(frame) != "heartbeat")).take(count);
        assert_eq!(items.collect::<Vec<_>>().await, expected);
    }
}

#[test]
fn sigterm_ends_streams_and_waits_and_exits_cleanly() {
    let mut server = Server::start_with(&["--max-streams", "3"]);
    let http = server.http();
    http.append(
        "s",
        json!([{"type": "tool_started", "data": {"call_id": "c", "tool": "t", "client": true}}]),
    );
    let (watch, tail) = (http.stream("/v1/sessions/s/watch"), http.stream("/v1/tail"));
    std::thread::scope(|scope| {
        let wait = |millis: u32| http.json("GET", &format!("/v1/sessions/s/parts/1?wait_ms={millis}"), "");
        let waiting = scope.spawn(move || {
            eventually("the wait gets its place", || Some(wait(60_000)).filter(|reply| reply.0 == 200))
        });
        eventually("the wait has the last place", || (wait(1).0 == 429).then_some(()));
        assert!(server.terminate().success());
        assert_eq!(waiting.join().unwrap().1["state"], "pending");
    });
    assert_eq!(watch.last().unwrap().1, json!({"end": {"reason": "shutdown"}}));
    assert_eq!(tail.last().unwrap().1["error"]["reason"], "UNAVAILABLE");
}

#[test]
fn stalled_readers_hold_up_nobody_and_hold_little_memory() {
    const READERS: usize = 20;
    const MIB_WRITTEN: usize = 16;
    let mut server = Server::start();
    let stall = |path: &str| {
        let mut socket = TcpStream::connect(server.address()).unwrap();
        write!(socket, "GET {path} HTTP/1.1\r\nhost: localhost\r\n\r\n").unwrap();
        socket
    };
    let paths = ["/v1/sessions/s/watch", "/v1/tail?include_values=true"];
    let _stalled: Vec<_> = paths.iter().cycle().take(READERS).map(|path| stall(path)).collect();
    let (http, chunk) = (server.http(), "x".repeat(64 << 10));
    let before = server.peak_memory();
    for _ in 0..MIB_WRITTEN {
        http.append("s", Value::Array(vec![text(&chunk); 16]));
    }
    let last_seq = (16 * MIB_WRITTEN).to_string();
    assert!(http.stream("/v1/sessions/s/watch?after_seq=250").any(|(id, _)| id.as_ref() == Some(&last_seq)));
    // Buffering for each reader would take 320 MiB, less what the kernel's socket buffers hold.
    assert!(server.peak_memory().zip(before).is_none_or(|(after, before)| after - before < 100 << 20));
    assert!(server.terminate().success());
}
