//! Interlog beside Valkey and PostgreSQL, on the same work.

use std::time::Instant;

use anyhow::Result;

use crate::latency::{self, Latencies};
use crate::report::Report;
use crate::systems::{Ceiling, Interlog, Postgres, Readable, System, Unary, Valkey};
use crate::throughput::{self, Load};
use crate::work::{self, EVENTS_IN_A_TURN, SESSIONS, Script};
use crate::{Args, conflict, disk, hook, policy, python, search};

pub const SUBJECTS: [&str; 3] = ["interlog", "valkey", "postgres"];

const LOADS: [(&str, Load); 5] = [
    ("single", Load::SINGLE),
    ("concurrent", Load::CONCURRENT),
    ("batch", Load::BATCH),
    ("pipelined", Load::PIPELINED),
    ("pipelined-singly", Load::PIPELINED_SINGLY),
];
const UNARY_LOADS: [(&str, Load); 3] =
    [("single-unary", Load::SINGLE), ("concurrent-unary", Load::CONCURRENT), ("batch-unary", Load::BATCH)];
const ON_POSTGRES: &str = "concurrent-on-postgres";

const FEED_EVENTS: usize = SESSIONS * EVENTS_IN_A_TURN;

/// A running system, and how far its sessions have come.
struct Subject<'a> {
    name: &'static str,
    system: &'a dyn System,
    scripts: Vec<Script>,
}

impl<'a> Subject<'a> {
    /// Every session gets a turn before anything is timed.
    async fn new(name: &'static str, system: &'a dyn System) -> Result<Self> {
        let mut scripts = work::scripts("session", SESSIONS);
        throughput::fill(system, &mut scripts, 1).await?;
        Ok(Self { name, system, scripts })
    }
}

pub async fn compare(args: &Args) -> Result<Report> {
    let interlog = Interlog::start(&args.binary, &args.scratch, None)?;
    let valkey = match installed(args, "Valkey or Redis", Valkey::program(), Valkey::INSTALL) {
        Some(program) => Some(Valkey::start(&program, &args.scratch).await?),
        None => None,
    };
    let postgres = installed(args, "PostgreSQL", interlog_cluster::programs(), interlog_cluster::INSTALL);
    let postgres = postgres.map(|_| Postgres::start(&args.scratch)).transpose()?;
    let ceiling = (!args.alone).then(Ceiling::start).transpose()?;

    let mut readables: Vec<(_, &dyn Readable)> = vec![("interlog", &interlog)];
    readables.extend(valkey.iter().map(|valkey| ("valkey", valkey as &dyn Readable)));
    let mut subjects = Vec::new();
    for &(name, system) in &readables {
        if args.wants("tail") {
            fill_feed(system).await?;
        }
        subjects.push(Subject::new(name, system).await?);
    }
    if let Some(ceiling) = &ceiling {
        subjects.push(Subject::new("tonic", ceiling).await?);
    }
    if let Some(postgres) = &postgres {
        subjects.push(Subject::new("postgres", postgres).await?);
    }

    // Interleaved, so that a slow minute of the machine does not fall on one system.
    let mut report = Report::default();
    for round in 0..args.rounds() {
        appends(args, &mut subjects, &Unary(&interlog), &mut report).await?;
        reads(args, &readables, round, &mut report).await?;
        if args.wants("sync") {
            let rate = disk::sync_rate(&args.scratch, work::payload_bytes() as usize, args.run_time())?;
            report.add("sync", "syncs/s", "disk", rate);
        }
    }
    if let (Some(postgres), Some(plain), true) = (&postgres, subjects.last_mut(), args.wants(ON_POSTGRES)) {
        let server = Interlog::start(&args.binary, &args.scratch, Some(&postgres.url()))?;
        let mut ours = Subject::new("interlog", &server).await?;
        postgres.checkpoint()?;
        for _ in 0..args.rounds() {
            measure(args, ON_POSTGRES, Load::CONCURRENT, &mut ours, &mut report).await?;
            measure(args, ON_POSTGRES, Load::CONCURRENT, plain, &mut report).await?;
        }
    }
    if args.wants("search") {
        search::measure(args, None, &mut report).await?;
        if let Some(postgres) = &postgres {
            search::measure(args, Some(&postgres.url()), &mut report).await?;
        }
    }
    if let Some(postgres) = postgres.filter(|_| args.wants("conflict")) {
        conflict::measure(args, &postgres.url(), &mut report).await?;
    }
    if args.wants("policy") {
        policy::measure(args, &mut report).await?;
    }
    if args.wants("hook") {
        hook::measure(args, &mut report)?;
    }
    if args.wants("python") {
        python::measure(args, &interlog, &mut report)?;
    }
    Ok(report)
}

fn installed<T>(args: &Args, name: &str, found: Option<T>, install: &str) -> Option<T> {
    if found.is_none() && !args.alone {
        eprintln!("{name} is missing, and is left out. To measure it: {install}");
    }
    found.filter(|_| !args.alone)
}

async fn fill_feed(system: &dyn Readable) -> Result<()> {
    for scripts in work::scripts("feed", SESSIONS).chunks_mut(500) {
        system
            .add_to_feed(scripts.iter_mut().map(|script| script.next_batch(EVENTS_IN_A_TURN)).collect())
            .await?;
    }
    Ok(())
}

async fn appends(
    args: &Args,
    subjects: &mut [Subject<'_>],
    unary: &Unary<'_>,
    report: &mut Report,
) -> Result<()> {
    for (workload, load) in LOADS.into_iter().filter(|(workload, _)| args.wants(workload)) {
        for subject in &mut *subjects {
            measure(args, workload, load, subject, report).await?;
        }
    }
    for (workload, load) in UNARY_LOADS.into_iter().filter(|(workload, _)| args.wants(workload)) {
        if let Some(Subject { name, scripts, .. }) = subjects.first_mut() {
            report.add(
                workload,
                "events/s",
                name,
                throughput::rate(unary, scripts, load, args.run_time()).await?,
            );
        }
    }
    for Subject { name, system, scripts } in subjects.iter_mut().filter(|_| args.wants("ack")) {
        add_latencies(report, "ack", name, &latency::of_appends(*system, scripts, args.run_time()).await?);
    }
    Ok(())
}

async fn measure(
    args: &Args,
    workload: &str,
    load: Load,
    subject: &mut Subject<'_>,
    report: &mut Report,
) -> Result<()> {
    let rate = throughput::rate(subject.system, &mut subject.scripts, load, args.run_time()).await?;
    report.add(workload, "events/s", subject.name, rate);
    Ok(())
}

async fn reads(
    args: &Args,
    readables: &[(&'static str, &dyn Readable)],
    round: usize,
    report: &mut Report,
) -> Result<()> {
    for &(name, system) in readables.iter().filter(|_| args.wants("watch")) {
        let scripts = work::scripts(&format!("watched-{round}"), latency::WATCHERS);
        add_latencies(report, "watch", name, &latency::of_watchers(system, scripts, args.run_time()).await?);
    }
    for &(name, system) in readables.iter().filter(|_| args.wants("tail")) {
        let started = Instant::now();
        system.read_feed(FEED_EVENTS).await?;
        report.add("tail", "events/s", name, FEED_EVENTS as f64 / started.elapsed().as_secs_f64());
    }
    Ok(())
}

fn add_latencies(report: &mut Report, workload: &str, subject: &'static str, latencies: &Latencies) {
    for (name, quantile) in [("p50", 0.5), ("p99", 0.99)] {
        report.add(&format!("{workload}-{name}"), "ms", subject, latencies.millis(quantile));
    }
}
