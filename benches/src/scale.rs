//! Interlog against itself: a large ledger beside a small one, a busy server beside a quiet one.

use std::time::Instant;

use anyhow::{Result, ensure};
use interlog_proto::v1::ListPendingRequest;

use crate::report::Report;
use crate::systems::{Interlog, System};
use crate::throughput::{self, Load};
use crate::work::{self, EVENTS_IN_A_TURN, SESSIONS};
use crate::{Args, analysis, cache, fairness};

/// With this many in each active session, the ledger gains 2 million events.
const TURNS: usize = 20;
const RESTARTS: usize = 3;
/// Calls that are timed for one sample.
const CALLS: usize = 200;
const INBOX_PAGE: usize = 100;

pub async fn measure(args: &Args) -> Result<Report> {
    let mut report = Report::default();
    for (subject, generations) in [("2M", 1), ("20M", 10)] {
        if args.wants(subject) {
            size(args, subject, generations, &mut report).await?;
        }
    }
    if args.wants("length") {
        length(args, &mut report).await?;
    }
    if args.wants("idle") {
        idle_watchers(args, &mut report).await?;
    }
    if args.wants("waiting") {
        waiting_questions(args, &mut report).await?;
    }
    if args.wants("fairness") {
        fairness::measure(args, &mut report).await?;
    }
    if args.wants("cache") {
        cache::measure(args, &mut report).await?;
    }
    analysis::measure(args, &mut report).await?;
    Ok(report)
}

fn start(args: &Args) -> Result<Interlog> {
    Interlog::start(&args.binary, &args.scratch, None)
}

/// One generation of sessions is active at a time, and the last one is timed.
async fn size(args: &Args, subject: &'static str, generations: usize, report: &mut Report) -> Result<()> {
    let (mut server, mut rate) = (start(args)?, 0.0);
    for generation in 0..generations {
        let mut scripts = work::scripts(&format!("session-{generation}"), SESSIONS);
        rate = throughput::fill(&server, &mut scripts, TURNS).await?;
    }
    report.add("size-append", "events/s", subject, rate);
    report.add("size-memory", "MB", subject, server.peak_memory()? as f64 / 1e6);
    server.kill();
    let payload = (generations * SESSIONS * TURNS * EVENTS_IN_A_TURN) as f64 * work::payload_bytes();
    report.add("size-disk", "x payload", subject, server.disk_bytes()? as f64 / payload);
    for restart in 0..RESTARTS {
        server.kill();
        let started = Instant::now();
        server.resume()?;
        report.add("size-ready", "s", subject, started.elapsed().as_secs_f64());
        // Or the next start would find all its work done.
        throughput::fill(&server, &mut work::scripts(&format!("restart-{restart}"), SESSIONS), 1).await?;
    }
    Ok(())
}

/// The short sessions are many, so that appending to them leaves them short.
async fn length(args: &Args, report: &mut Report) -> Result<()> {
    let server = start(args)?;
    let (mut writer, mut grpc) = (server.writer().await?, server.connect().await?);
    let mut subjects = [("100", work::scripts("short", CALLS)), ("100k", work::scripts("long", 1))];
    for ((_, scripts), hundreds) in subjects.iter_mut().zip([1, 1_000]) {
        for script in scripts {
            writer.append((0..hundreds).map(|_| script.next_batch(100)).collect()).await?;
        }
    }
    for _ in 0..args.rounds() {
        for (subject, scripts) in &mut subjects {
            let calls_each = CALLS / scripts.len();
            let started = Instant::now();
            for script in &mut *scripts {
                for _ in 0..calls_each * EVENTS_IN_A_TURN {
                    writer.append(vec![script.next_batch(1)]).await?;
                }
            }
            report.add("length-append", "ms", subject, millis_each(started, CALLS * EVENTS_IN_A_TURN));
            let started = Instant::now();
            for script in scripts.iter().cycle().take(CALLS) {
                ensure!(
                    grpc.lookup(script.lookup()).await?.get_ref().part.is_some(),
                    "a lookup found nothing"
                );
            }
            report.add("length-lookup", "ms", subject, millis_each(started, CALLS));
        }
    }
    Ok(())
}

async fn idle_watchers(args: &Args, report: &mut Report) -> Result<()> {
    let (quiet, watched) = (start(args)?, start(args)?);
    let mut watches = Vec::new();
    for scripts in work::scripts("idle", 10_000).chunks(100) {
        let mut grpc = watched.connect().await?;
        for script in scripts {
            watches.push(Interlog::watch(&mut grpc, &script.session).await?);
        }
    }
    append_rates(args, "idle-append", [("none", &quiet), ("10k", &watched)], report).await
}

async fn waiting_questions(args: &Args, report: &mut Report) -> Result<()> {
    let (few, many) = (start(args)?, start(args)?);
    let servers = [("100", &few), ("100k", &many)];
    for ((_, server), sessions) in servers.iter().zip([10, 10_000]) {
        let questions = work::scripts("asking", sessions).into_iter().map(|script| script.into_questions(10));
        server.writer().await?.append(questions.collect()).await?;
    }
    append_rates(args, "waiting-append", servers, report).await?;
    let first_page = ListPendingRequest { limit: Some(INBOX_PAGE as u32), ..Default::default() };
    for _ in 0..args.rounds() {
        for (subject, server) in servers {
            let (mut grpc, started) = (server.connect().await?, Instant::now());
            for _ in 0..CALLS {
                let page = grpc.list_pending(first_page.clone()).await?.into_inner();
                ensure!(page.parts.len() == INBOX_PAGE, "the inbox's first page is not full");
            }
            report.add("waiting-inbox", "ms", subject, millis_each(started, CALLS));
        }
    }
    Ok(())
}

async fn append_rates(
    args: &Args,
    workload: &str,
    servers: [(&'static str, &Interlog); 2],
    report: &mut Report,
) -> Result<()> {
    let mut subjects = servers.map(|(subject, server)| (subject, server, work::scripts("session", SESSIONS)));
    for _ in 0..args.rounds() {
        for (subject, server, scripts) in &mut subjects {
            let rate = throughput::rate(*server, scripts, Load::CONCURRENT, args.run_time()).await?;
            report.add(workload, "events/s", subject, rate);
        }
    }
    Ok(())
}

fn millis_each(started: Instant, calls: usize) -> f64 {
    started.elapsed().as_secs_f64() * 1_000.0 / calls as f64
}
