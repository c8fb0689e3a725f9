//! `interlog stats`

mod groups;

use std::time::Duration;

use interlog_core::analysis::Degradation;
use interlog_core::model::{ApprovalStats, Error, GetStatsRequest, GetStatsResponse, QuestionStats};

use crate::connection::Connection;
use crate::flags::{self, Scope};
use crate::output::{self, Cell, Table, count, paint, style};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scope: Scope,
    /// Only sessions with this label. May be repeated
    #[arg(long = "label", value_name = "NAME[=VALUE]")]
    labels: Vec<String>,
    /// Add a trend, with a row for each stretch of this length, such as 1h or 1d
    #[arg(long, value_name = "DURATION", value_parser = flags::duration)]
    step: Option<Duration>,
    /// List every person, agent, label, day and name of usage, and not only the largest or latest
    #[arg(long)]
    all: bool,
    /// Print the figures as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let Scope { prefix, since, until } = args.scope;
    let (labels, step_ms) = (args.labels, args.step.map(flags::millis));
    let request =
        GetStatsRequest { session_prefix: prefix, since, until, labels, step_ms, ..Default::default() };
    let stats = args.connection.client()?.get_stats(request).await?;
    if args.json { output::json(&stats) } else { print(&stats, args.all) }?;
    Ok(Error::unless_whole(stats.damaged_sessions)?)
}

fn print(stats: &GetStatsResponse, all: bool) -> anyhow::Result<()> {
    if stats.sessions == 0 && stats.usage.is_empty() {
        return output::line("No calls, questions or feedback to count.");
    }
    let asked = stats.questions.iter().map(|kind| kind.asked).sum();
    let (calls, questions) = (count(stats.calls, "call"), count(asked, "question"));
    output::line(format_args!("{calls} and {questions} in {}.", count(stats.sessions, "session")))?;
    print_calls(stats)?;
    print_rules(stats)?;
    print_asking(stats)?;
    print_remarks(stats)?;
    groups::print(stats, all)?;
    print_trend(stats)?;
    if stats.truncated {
        output::note(
            "\nOnly the largest rows are listed. For all of them, query `interlog export --format parquet`.",
        );
    }
    Ok(())
}

fn print_calls(stats: &GetStatsResponse) -> anyhow::Result<()> {
    section("Tools", ["TOOL", "CALLS", "FAILED", "SKIPPED", "P50", "P95"], &stats.tools, |tool| {
        let [p50, p95] = [tool.duration_p50_ms, tool.duration_p95_ms].map(millis);
        [
            Cell::new(&tool.tool),
            Cell::number(tool.calls),
            rate(tool.failure_rate),
            rate(tool.skip_rate),
            p50,
            p95,
        ]
    })
}

fn print_rules(stats: &GetStatsResponse) -> anyhow::Result<()> {
    let headings = [
        "RULE", "ALLOWED", "DENIED", "ERRORS", "BREACHES", "ASKED", "APPROVED", "WAITING", "VOTES", "NEEDED",
        "WAIT P50",
    ];
    section("Policy", headings, &stats.rules, |it| {
        let figures = [
            it.allowed,
            it.denied,
            it.errors,
            it.breaches,
            it.asked,
            it.approved,
            it.waiting,
            it.votes,
            it.votes_needed,
        ];
        let mut cells = std::iter::once(Cell::new(&it.rule))
            .chain(figures.map(Cell::number))
            .chain([millis(it.wait_p50_ms)]);
        std::array::from_fn(|_| cells.next().unwrap_or_else(|| Cell::new("")))
    })
}

fn print_asking(stats: &GetStatsResponse) -> anyhow::Result<()> {
    let total = Some(&stats.approvals).filter(|_| stats.approvals_by_tool.len() > 1);
    let approvals: Vec<_> = stats.approvals_by_tool.iter().chain(total).collect();
    let headings = ["TOOL", "ASKED", "APPROVED", "EDITED", "REUSED", "WAIT P50", "WAIT P95"];
    section("Approvals", headings, &approvals, |approvals| approval_row(approvals))?;
    let headings = ["KIND", "ASKED", "ANSWERED", "WAIT P50", "WAIT P95", "OUTCOMES"];
    section("Questions", headings, &stats.questions, question_row)?;
    section("Degradations", ["REASON", "PARTS", "MEANING"], &stats.degradations, |kind| {
        let meaning = kind.reason.parse().map_or("", Degradation::meaning);
        [Cell::new(&kind.reason), Cell::number(kind.count), Cell::styled(meaning, style::DIM)]
    })
}

fn print_remarks(stats: &GetStatsResponse) -> anyhow::Result<()> {
    section("Feedback", ["TOOL", "WORKED", "PARTLY", "FAILED"], &stats.feedback, |feedback| {
        let tool = match feedback.tool.as_str() {
            "" => Cell::styled("(no tool)", style::DIM),
            tool => Cell::new(tool),
        };
        [tool, Cell::number(feedback.worked), Cell::number(feedback.partly), Cell::number(feedback.failed)]
    })?;
    section("Missing tools", ["NAME", "REQUESTS", "SESSIONS", "DESCRIPTION"], &stats.missing_tools, |tool| {
        let description = Cell::new(output::clip(&tool.description, 60));
        [Cell::new(&tool.name), Cell::number(tool.requests), Cell::number(tool.sessions), description]
    })
}

fn print_trend(stats: &GetStatsResponse) -> anyhow::Result<()> {
    let headings = ["FROM", "CALLS", "FAILED", "QUESTIONS", "ASKED", "APPROVED", "DECLINED", "WAIT P50"];
    section("Trend", headings, &stats.trend, |it| {
        let [calls, failed, questions, asked, approved, declined] =
            [it.calls, it.failed, it.questions, it.asked, it.approved, it.declined].map(Cell::number);
        [
            Cell::new(it.start.to_string()),
            calls,
            failed,
            questions,
            asked,
            approved,
            declined,
            millis(it.wait_p50_ms),
        ]
    })
}

fn approval_row(approvals: &ApprovalStats) -> [Cell; 7] {
    [
        approvals.tool.as_ref().map_or_else(|| Cell::styled("(all)", style::DIM), Cell::new),
        Cell::number(approvals.asked),
        rate(approvals.approval_rate),
        rate(approvals.edit_rate),
        Cell::number(approvals.reused),
        millis(approvals.wait_p50_ms),
        millis(approvals.wait_p95_ms),
    ]
}

fn question_row(questions: &QuestionStats) -> [Cell; 6] {
    let outcomes: Vec<_> =
        questions.outcomes.iter().map(|outcome| format!("{} {}", outcome.count, outcome.state)).collect();
    [
        Cell::new(questions.kind.as_str()),
        Cell::number(questions.asked),
        Cell::number(questions.answered),
        millis(questions.wait_p50_ms),
        millis(questions.wait_p95_ms),
        Cell::new(outcomes.join(", ")),
    ]
}

/// A table under a title, unless it would be empty.
fn section<T, const N: usize>(
    title: &str,
    headings: [&str; N],
    items: &[T],
    row: impl Fn(&T) -> [Cell; N],
) -> anyhow::Result<()> {
    if items.is_empty() {
        return Ok(());
    }
    let mut table = Table::new(headings);
    items.iter().for_each(|item| table.row(row(item)));
    output::line(format_args!("\n{}", paint(style::NAME, title)))?;
    table.print_or("")
}

fn rate(rate: Option<f64>) -> Cell {
    Cell::number(rate.map_or("-".into(), |rate| format!("{:.1}%", 100.0 * rate)))
}

fn millis(millis: Option<u64>) -> Cell {
    Cell::number(millis.map_or("-".into(), output::millis))
}
