//! Runs the examples in `cases/` over HTTP and over gRPC. `cases/README.md` gives their format.

use std::collections::BTreeMap;
use std::time::Duration;

use interlog_client::Api;
use interlog_core::json;
use interlog_core::model::{
    AppendRequest, Error, GetSessionRequest, Json, LookupRequest, NewEvent, ReadEventsRequest, Reason,
};
use interlog_proto::v1;
use interlog_tests::{Http, Server};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub const FILES: [&str; 5] = [
    include_str!("../cases/core.json"),
    include_str!("../cases/rules.json"),
    include_str!("../cases/forms.json"),
    include_str!("../cases/keys.json"),
    include_str!("../cases/consent.json"),
];

#[test]
fn every_case_passes_over_http() {
    let server = Server::start();
    run_all(&[Transport::Http(server.http())]);
}

#[test]
fn every_case_passes_over_grpc() {
    let server = Server::start();
    run_all(&[Transport::grpc(&server)]);
}

#[derive(Deserialize)]
struct Case<'a> {
    name: String,
    #[serde(borrow)]
    steps: Vec<&'a RawValue>,
}

/// Requests stay raw JSON, since key order and big numbers are among the things tested.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    append: Option<Vec<Json>>,
    #[serde(default)]
    with: BTreeMap<String, u64>,
    lookup: Option<Json>,
    part: Option<u64>,
    get: Option<String>,
    sleep_ms: Option<u64>,
    reply: Option<Value>,
    refused: Option<Value>,
}

/// Runs every case, taking the transports in turn for its steps.
pub fn run_all(transports: &[Transport]) {
    let cases: Vec<Case> =
        FILES.iter().flat_map(|file| serde_json::from_str::<Vec<Case>>(file).unwrap()).collect();
    assert!(cases.len() > 70);
    let run = |(index, case): (usize, &Case)| {
        Some(format!("{}: {}", case.name, run(transports, &format!("case-{index}"), case).err()?))
    };
    let failures: Vec<_> = cases.iter().enumerate().filter_map(run).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn run(transports: &[Transport], session: &str, case: &Case) -> Result<(), String> {
    let mut parts = BTreeMap::<String, Value>::new();
    for ((number, step), transport) in (1..).zip(&case.steps).zip(transports.iter().cycle()) {
        let text = parts.iter().fold(step.get().to_owned(), |text, (id, part)| {
            text.replace(&format!("\"@{id}\""), &part.to_string())
        });
        let step: Step = serde_json::from_str(&text).unwrap();
        if let Some(millis) = step.sleep_ms {
            std::thread::sleep(Duration::from_millis(millis));
            continue;
        }
        let at = format!("step {number}");
        match (transport.send(session, &step), &step.refused) {
            (Err(error), Some(wanted)) => matches(wanted, &error, &at)?,
            (Ok(reply), None) => {
                matches(step.reply.as_ref().unwrap_or(&json!({})), &reply, &at)?;
                for (index, event) in step.append.iter().flatten().enumerate() {
                    if let Some(id) = event.read::<Value>().unwrap()["id"].as_str() {
                        parts.insert(id.to_owned(), reply["results"][index]["part"].clone());
                    }
                }
            }
            (outcome, _) => return Err(format!("{at}: {outcome:?}")),
        }
    }
    Ok(())
}

pub fn matches(wanted: &Value, got: &Value, at: &str) -> Result<(), String> {
    let test = |name| wanted.get(name).and_then(Value::as_str);
    let holds = match (wanted, got) {
        _ if let Some(prefix) = test("$prefix") => got.as_str().is_some_and(|text| text.starts_with(prefix)),
        _ if let Some(text) = test("$contains") => got.to_string().contains(text),
        _ if let Some(text) = test("$lacks") => !got.is_null() && !got.to_string().contains(text),
        (Value::Object(wanted), Value::Object(_)) => {
            return wanted
                .iter()
                .try_for_each(|(key, value)| matches(value, &got[key], &format!("{at}.{key}")));
        }
        (Value::Array(wanted), Value::Array(got)) if wanted.len() == got.len() => {
            return (0..got.len())
                .try_for_each(|index| matches(&wanted[index], &got[index], &format!("{at}[{index}]")));
        }
        (_, Value::Null) => [json!(null), json!(false), json!([])].contains(wanted),
        _ => wanted == got,
    };
    if holds { Ok(()) } else { Err(format!("{at}: wanted {wanted}, got {got}")) }
}

pub enum Transport {
    Http(Http),
    Grpc(tokio::runtime::Runtime, Api),
}

impl Transport {
    pub fn grpc(server: &Server) -> Self {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let client = runtime.block_on(async { server.client().api().clone() });
        Self::Grpc(runtime, client)
    }

    /// The reply or the error, as HTTP spells it.
    fn send(&self, session: &str, step: &Step) -> Result<Value, Value> {
        match self {
            Self::Http(http) => over_http(http, &format!("/v1/sessions/{session}"), step),
            Self::Grpc(runtime, client) => {
                runtime.block_on(over_grpc(client, session.to_owned(), step)).map_err(|error| json!(error))
            }
        }
    }
}

fn over_http(http: &Http, session: &str, step: &Step) -> Result<Value, Value> {
    let (status, reply) = match step {
        Step { append: Some(events), with, .. } => {
            let guards: String = with.iter().map(|(name, value)| format!(r#","{name}":{value}"#)).collect();
            let body = format!(r#"{{"events":{}{guards}}}"#, serde_json::to_string(events).unwrap());
            http.json("POST", &format!("{session}/events"), &body)
        }
        Step { lookup: Some(lookup), .. } => http.json("POST", &format!("{session}/lookup"), lookup.as_str()),
        Step { part: Some(part), .. } => http.json("GET", &format!("{session}/parts/{part}"), ""),
        Step { get, .. } => http.json("GET", &format!("{session}{}", get.as_ref().unwrap()), ""),
    };
    assert!(status == 200 || (400..500).contains(&status), "{status}: {reply}");
    if status == 200 { Ok(reply) } else { Err(reply["error"].clone()) }
}

async fn over_grpc(client: &Api, session: String, step: &Step) -> Result<Value, Error> {
    Ok(match (step, step.get.as_deref()) {
        (Step { append: Some(events), with, .. }, _) => {
            let Ok(events) = events.iter().map(|event| NewEvent::from_json(event.as_str())).collect() else {
                return Err(send_malformed(client, session, &events[0].read().unwrap()).await);
            };
            let (expected_seq, turn) = (with.get("expected_seq").copied(), with.get("turn").copied());
            json!(
                client
                    .append(AppendRequest { session, events, expected_seq, turn, ..Default::default() })
                    .await?
            )
        }
        (Step { lookup: Some(lookup), .. }, _) => {
            json!(
                client
                    .lookup(LookupRequest {
                        session,
                        ..json::read_object(lookup.as_str(), Reason::Internal)?
                    })
                    .await?
            )
        }
        (Step { part: Some(part), .. }, _) => json!(client.part(&session, *part).await?),
        (_, Some("/events")) => {
            json!(client.read_events(ReadEventsRequest { session, ..Default::default() }).await?)
        }
        (_, Some("/tools")) => json!({"tools": client.list_tools(&session).await?}),
        (_, query) => {
            let at_seq = query.unwrap().strip_prefix("?at_seq=").map(|seq| seq.parse().unwrap());
            json!(client.get_session(GetSessionRequest { session, at_seq, ..Default::default() }).await?)
        }
    })
}

/// Sends what protobuf makes of an event that the typed client cannot express, so that the server does the
/// refusing: an unknown type is an empty oneof, and an unknown field or name is an unknown number.
async fn send_malformed(client: &Api, session: String, event: &Value) -> Error {
    #[derive(prost::Message)]
    struct Nested {
        #[prost(string, tag = "1")]
        name: String,
        #[prost(bytes, optional, tag = "2")]
        events: Option<Vec<u8>>,
        #[prost(bytes, optional, tag = "7")]
        tool_started: Option<Vec<u8>>,
        #[prost(bytes, optional, tag = "13")]
        feedback: Option<Vec<u8>>,
    }
    use prost::Message;
    const UNKNOWN_FIELD: [u8; 3] = [0xF8, 0x06, 1];

    let text = |name| event["data"][name].as_str().unwrap_or_default().to_owned();
    let mut call = v1::ToolStarted { call_id: text("call_id"), tool: text("tool"), ..Default::default() }
        .encode_to_vec();
    call.extend(event["data"].get("requires_confirmation").map_or(&[][..], |_| &UNKNOWN_FIELD));
    let event = Nested {
        tool_started: (event["type"] == "tool_started").then_some(call),
        feedback: (event["type"] == "feedback")
            .then(|| v1::Feedback { rating: 99, ..Default::default() }.encode_to_vec()),
        ..Nested::default()
    };
    let request = Nested { name: session, events: Some(event.encode_to_vec()), ..Nested::default() };
    let channel =
        tonic::transport::Endpoint::from_shared(client.server().to_owned()).unwrap().connect().await.unwrap();
    let mut grpc = tonic::client::Grpc::new(channel);
    grpc.ready().await.unwrap();
    let path = "/interlog.v1.LedgerService/Append".parse().unwrap();
    let codec = tonic_prost::ProstCodec::<Nested, v1::AppendResponse>::default();
    interlog_proto::from_status(&grpc.unary(tonic::Request::new(request), path, codec).await.unwrap_err())
}
