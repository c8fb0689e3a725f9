//! An inbox with 10,000 approvals that wait, each in a session of its own, and as many that were decided.

use std::time::Instant;

use anyhow::{Result, ensure};
use interlog_proto::v1::new_event::Data;
use interlog_proto::v1::{self, ListDecisionsRequest, ListPendingRequest};

use crate::Args;
use crate::report::Report;
use crate::systems::{Interlog, System};
use crate::work::Batch;

const SESSIONS: u64 = 10_000;
const PAGE: u32 = 50;

/// On the embedded store, or else on this database.
pub async fn measure(args: &Args, database: Option<&str>, report: &mut Report) -> Result<()> {
    let mut server = Interlog::start(&args.binary, &args.scratch, database)?;
    server.writer().await?.append((0..SESSIONS).map(session).collect()).await?;
    let all = ListPendingRequest { session_prefix: "inbox-".into(), limit: Some(PAGE), ..Default::default() };
    let by_deadline = ListPendingRequest { order: Some(v1::PendingOrder::Deadline.into()), ..all.clone() };
    let search = ListPendingRequest { search: Some("refund team: 3".into()), for_me: true, ..all.clone() };
    let lists = [
        ("first", search.clone(), SESSIONS / 10),
        ("again", search, SESSIONS / 10),
        ("deadline", by_deadline, SESSIONS),
        ("plain", all, SESSIONS),
    ];
    let mut add = |name: &str, started: Instant| {
        let workload = format!("search-{name}{}", if database.is_some() { "-on-postgres" } else { "" });
        report.add(&workload, "ms", "interlog", started.elapsed().as_secs_f64() * 1_000.0);
    };
    for _ in 0..args.rounds() {
        server.kill();
        server.resume()?;
        let mut grpc = server.connect().await?;
        for (name, request, total) in lists.clone() {
            let started = Instant::now();
            let page = grpc.list_pending(request).await?.into_inner();
            add(name, started);
            ensure!(
                (page.parts.len(), page.total) == (PAGE as usize, total),
                "`{name}` found {}",
                page.total
            );
        }
        let request =
            ListDecisionsRequest { limit: Some(PAGE), tool: Some("refund".into()), ..Default::default() };
        let started = Instant::now();
        let page = grpc.list_decisions(request).await?.into_inner();
        add("decisions", started);
        ensure!(page.decisions.len() == PAGE as usize, "the page of decisions is not full");
    }
    Ok(())
}

fn session(number: u64) -> Batch {
    let labels = v1::Labels { values: [("team".into(), (number % 10).to_string())].into() };
    let refund = |call_id: &str| {
        Data::ToolStarted(v1::ToolStarted {
            call_id: call_id.into(),
            tool: "refund".into(),
            args: Some(format!(r#"{{"order":{number},"amount":40,"reason":"The parcel arrived damaged"}}"#)),
            require_confirmation: true,
            expires_in_ms: Some(86_400_000 + number * 7_919 % 86_400_000),
            ..Default::default()
        })
    };
    let events = [
        Data::SessionConfigured(v1::SessionConfigured {
            title: Some(format!("Ticket {number}")),
            labels: Some(labels),
            ..Default::default()
        }),
        Data::TurnStarted(v1::TurnStarted::default()),
        refund("declined"),
        Data::Answer(v1::Answer { part: 3, action: v1::Action::Decline.into(), ..Default::default() }),
        refund("waiting"),
    ];
    let events = events.map(|data| v1::NewEvent { id: None, data: Some(data) }).into();
    Batch { session: format!("inbox-{number}"), first_seq: 1, events }
}
