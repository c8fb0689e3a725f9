//! One token does the worst that its limits allow. Does that slow another's question, or a person's answer?

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::Result;
use hdrhistogram::Histogram;
use interlog_proto::v1::{self, new_event::Data};
use serde_json::{Value, json};
use tonic::Request;
use uuid::Uuid;

use crate::Args;
use crate::report::Report;
use crate::systems::{Grpc, Interlog};

/// A question and its answer come this often, whatever the last ones took.
const PERIOD: Duration = Duration::from_millis(10);
const WARM_UP: Duration = Duration::from_millis(500);

/// Requests that are sent again and again, each to a new session.
struct Flood {
    name: &'static str,
    connections: usize,
    events: fn() -> Value,
    /// The last byte never comes.
    stalls: bool,
}

const FLOODS: [Flood; 4] = [
    Flood { name: "patterns", connections: 9, events: costly_forms, stalls: false },
    Flood { name: "uploads", connections: 8, events: largest_batch, stalls: true },
    Flood { name: "batches", connections: 10, events: largest_batch, stalls: false },
    Flood { name: "cards", connections: 4, events: cards, stalls: false },
];

pub async fn measure(args: &Args, report: &mut Report) -> Result<()> {
    for _ in 0..args.rounds() {
        for flood in &FLOODS {
            let server = Interlog::start(&args.binary, &args.scratch, None)?;
            let tokens = [server.token("quiet", "agent")?, server.token("person", "responder")?];
            let (noisy, mut grpc) = (server.token("noisy", "agent")?, server.connect().await?);
            let idle = latencies(&mut grpc, &tokens, args.run_time()).await?;
            let _flooding = flood.start(server.address(), &noisy);
            tokio::time::sleep(WARM_UP).await;
            let during = latencies(&mut grpc, &tokens, args.run_time()).await?;
            for ((what, idle), during) in ["append", "answer"].into_iter().zip(idle).zip(during) {
                let millis = |latencies: &Histogram<u64>, quantile| {
                    latencies.value_at_quantile(quantile) as f64 / 1_000.0
                };
                report.add(&format!("idle-{what}-p50"), "ms", "interlog", millis(&idle, 0.5));
                for (name, quantile) in [("p50", 0.5), ("p99", 0.99)] {
                    report.add(
                        &format!("{}-{what}-{name}", flood.name),
                        "ms",
                        "interlog",
                        millis(&during, quantile),
                    );
                }
            }
        }
    }
    Ok(())
}

/// Of a question in a new session and of its answer, in microseconds. A refusal fails the run.
async fn latencies(grpc: &mut Grpc, tokens: &[String; 2], time: Duration) -> Result<[Histogram<u64>; 2]> {
    let (mut latencies, end) = ([Histogram::new(3)?, Histogram::new(3)?], Instant::now() + time);
    let mut ticks = tokio::time::interval(PERIOD);
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Skip);
    while Instant::now() < end {
        ticks.tick().await;
        let call = v1::ToolStarted {
            call_id: "c".into(),
            tool: "pay".into(),
            require_confirmation: true,
            ..Default::default()
        };
        let answer = v1::Answer { part: 1, action: v1::Action::Accept.into(), ..Default::default() };
        let session = Uuid::now_v7().to_string();
        for ((data, token), latencies) in
            [Data::ToolStarted(call), Data::Answer(answer)].into_iter().zip(tokens).zip(&mut latencies)
        {
            let events = vec![v1::NewEvent { data: Some(data), id: None }];
            let mut request =
                Request::new(v1::AppendRequest { session: session.clone(), events, ..Default::default() });
            request.metadata_mut().insert("authorization", format!("Bearer {token}").parse()?);
            let started = Instant::now();
            grpc.append(request).await?;
            // A slow one stands for the ticks that it has missed, too.
            latencies
                .record_correct(started.elapsed().as_micros().try_into()?, PERIOD.as_micros().try_into()?)?;
        }
    }
    Ok(latencies)
}

/// Stops the flood when it is dropped.
struct Flooding(Arc<AtomicBool>);

impl Drop for Flooding {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

impl Flood {
    /// On threads of its own, with a body that is made once, so that it takes little from the measured client.
    fn start(&self, address: &str, token: &str) -> Flooding {
        static SESSIONS: AtomicU64 = AtomicU64::new(0);
        let (is_over, body) =
            (Arc::new(AtomicBool::new(false)), Arc::new(json!({"events": (self.events)()}).to_string()));
        for _ in 0..self.connections {
            let (is_over, body, address, token) =
                (is_over.clone(), body.clone(), address.to_owned(), token.to_owned());
            let length = body.len() + usize::from(self.stalls);
            let post = move || {
                let (mut socket, session) = (TcpStream::connect(&address)?, SESSIONS.fetch_add(1, Relaxed));
                let head = format!(
                    "POST /v1/sessions/flood-{session}/events HTTP/1.1\r\nhost: localhost\r\n\
                     authorization: Bearer {token}\r\ncontent-length: {length}\r\n\r\n"
                );
                socket.write_all(head.as_bytes()).and_then(|()| socket.write_all(body.as_bytes()))?;
                socket.read(&mut [0; 64 << 10])
            };
            std::thread::spawn(move || {
                while !is_over.load(Relaxed) {
                    post().ok();
                }
            });
        }
        Flooding(is_over)
    }
}

fn costly_forms() -> Value {
    let form = |number: usize| {
        let field = |field| {
            (
                format!("f{field}"),
                json!({"type": "string", "pattern": format!(r"^\p{{L}}{{1,900}}{}$", 6 * number + field)}),
            )
        };
        let payload =
            json!({"message": "?", "requestedSchema": {"properties": (0..6).map(field).collect::<Value>()}});
        json!({"type": "elicitation", "data": {"call_id": "q", "kind": "form", "payload": payload}})
    };
    (0..500).map(form).collect()
}

fn largest_batch() -> Value {
    vec![json!({"type": "turn_started", "data": {"text": "x".repeat((4 << 20) - 100)}}); 4].into()
}

fn cards() -> Value {
    vec![json!({"type": "tool_started", "data": {"call_id": "c", "tool": "pay", "require_confirmation": true}}); 900].into()
}
