//! Statistics and searches at 2 and 20 million events, beside DuckDB and ripgrep on an export and beside an older release.

mod ledger;

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Instant, SystemTime};

use anyhow::{Result, ensure};
use interlog_proto::v1::{GetStatsRequest, ListPartsRequest, ListSessionsRequest};

use self::ledger::{Author, PARTS_IN_A_TURN, TURNS};
use crate::Args;
use crate::report::Report;
use crate::systems::Interlog;
use crate::work::SESSIONS;

/// No session has it, though each has its first word many times.
const PHRASE: &str = "order 882130017";

pub async fn measure(args: &Args, report: &mut Report) -> Result<()> {
    if args.wants("analysis") {
        side_by_side(args, report).await?;
    }
    if args.wants("analysis-20M") {
        for (subject, generations) in [("2M", 1), ("20M", 10)] {
            last_hour(args, subject, generations, report).await?;
        }
    }
    Ok(())
}

/// Times a piece of work in milliseconds.
async fn time(
    report: &mut Report,
    row: &str,
    subject: &'static str,
    work: impl Future<Output = Result<()>>,
) -> Result<()> {
    let started = Instant::now();
    work.await?;
    report.add(&format!("analysis-{row}"), "ms", subject, started.elapsed().as_secs_f64() * 1_000.0);
    Ok(())
}

async fn side_by_side(args: &Args, report: &mut Report) -> Result<()> {
    let (mut servers, exports) = (Vec::new(), tempfile::tempdir_in(&args.scratch)?);
    for (subject, binary) in [("interlog", Some(&args.binary)), ("baseline", args.baseline.as_ref())] {
        let Some(binary) = binary else { continue };
        let server = Interlog::start(binary, &args.scratch, None)?;
        Author::new().fill(&server, 0, 0..TURNS).await?;
        // It makes the extracts that the appends left no time for.
        time(report, "first-stats", subject, stats(&server, None, TURNS)).await?;
        servers.push((subject, server));
    }
    let Some((_, ours)) = servers.first() else { return Ok(()) };
    for file in ["parts.parquet", "events.jsonl"] {
        let url = format!("http://{}", ours.address());
        run(
            exports.path(),
            Command::new(std::path::absolute(&args.binary)?)
                .args(["export", "--server", &url, "--out", file]),
            0,
        )?;
    }
    let [duckdb, rg] = [("duckdb", "duckdb-cli"), ("rg", "ripgrep")].map(|(program, package)| {
        let hint = |_: &_| eprintln!("{program} is left out: micromamba install -c conda-forge {package}");
        which::which(program).inspect_err(hint).ok()
    });
    for _ in 0..args.rounds() {
        for (subject, server) in &servers {
            time(report, "stats", subject, stats(server, None, TURNS)).await?;
            let by_tool = ListSessionsRequest { tool: Some("none".into()), ..Default::default() };
            time(report, "no-tool", subject, find_nothing(server, by_tool)).await?;
        }
        let by_text = ListSessionsRequest { text: Some(PHRASE.into()), ..Default::default() };
        time(report, "no-text", "interlog", find_nothing(ours, by_text)).await?;
        time(report, "parts", "interlog", first_parts(ours)).await?;
        if let Some(duckdb) = &duckdb {
            let query = async {
                run(exports.path(), Command::new(duckdb).args(["-c", include_str!("stats.sql")]), 0)
            };
            time(report, "stats", "duckdb", query).await?;
        }
        if let Some(rg) = &rg {
            let search =
                async { run(exports.path(), Command::new(rg).args(["-icF", PHRASE, "events.jsonl"]), 1) };
            time(report, "no-text", "ripgrep", search).await?;
        }
    }
    report.add("analysis-memory", "MB", "interlog", ours.peak_memory()? as f64 / 1e6);
    for (subject, server) in &servers {
        report.add("analysis-disk", "MB", subject, server.disk_bytes()? as f64 / 1e6);
    }
    Ok(())
}

/// The last turn of every active session stands for the last hour: 100,000 events.
async fn last_hour(
    args: &Args,
    subject: &'static str,
    generations: usize,
    report: &mut Report,
) -> Result<()> {
    let (server, mut author) = (Interlog::start(&args.binary, &args.scratch, None)?, Author::new());
    for generation in 1..generations {
        author.fill(&server, generation, 0..TURNS).await?;
    }
    author.fill(&server, 0, 0..TURNS - 1).await?;
    // Times are kept to the millisecond.
    tokio::time::sleep(std::time::Duration::from_millis(5)).await;
    let since = SystemTime::now();
    author.fill(&server, 0, TURNS - 1..TURNS).await?;
    let all_turns = generations as u64 * TURNS;
    time(report, "size-first-stats", subject, stats(&server, None, all_turns)).await?;
    for _ in 0..args.rounds() {
        time(report, "size-last-hour", subject, stats(&server, Some(since), 1)).await?;
        time(report, "size-stats", subject, stats(&server, None, all_turns)).await?;
    }
    report.add("analysis-size-memory", "MB", subject, server.peak_memory()? as f64 / 1e6);
    Ok(())
}

async fn stats(server: &Interlog, since: Option<SystemTime>, turns: u64) -> Result<()> {
    let request = GetStatsRequest { since: since.map(Into::into), ..Default::default() };
    let stats = server.connect().await?.get_stats(request).await?.into_inner();
    let parts = stats.calls + stats.questions.iter().map(|kind| kind.asked).sum::<u64>();
    ensure!(parts == SESSIONS as u64 * turns * PARTS_IN_A_TURN, "the statistics count {parts} parts");
    Ok(())
}

/// It follows every page, however many are empty.
async fn find_nothing(server: &Interlog, mut request: ListSessionsRequest) -> Result<()> {
    let mut grpc = server.connect().await?;
    loop {
        let page = grpc.list_sessions(request.clone()).await?.into_inner();
        ensure!(page.sessions.is_empty(), "a search found a session");
        request.page_token = page.next_page_token;
        if request.page_token.is_none() {
            return Ok(());
        }
    }
}

async fn first_parts(server: &Interlog) -> Result<()> {
    let request = ListPartsRequest { tool: Some("send_mail".into()), limit: Some(50), ..Default::default() };
    let page = server.connect().await?.list_parts(request).await?.into_inner();
    ensure!(page.parts.len() == 50, "the page of parts is not full");
    Ok(())
}

fn run(folder: &Path, command: &mut Command, expected_code: i32) -> Result<()> {
    let output = command.current_dir(folder).stdout(Stdio::null()).output()?;
    ensure!(
        output.status.code() == Some(expected_code),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}
