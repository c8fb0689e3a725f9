//! The figures by person, agent, label and day, and the usage of each.

use std::iter::once;

use interlog_core::model::{GetStatsResponse, GroupStats, Usage};

use super::{millis, section};
use crate::output::{self, Cell, aligned, clip, paint, style};

/// The rows of one list, and the columns of usage, that are printed without `--all`.
const ROWS: usize = 15;
const COLUMNS: usize = 8;
const NAME_WIDTH: usize = 60;

pub fn print(stats: &GetStatsResponse, all: bool) -> anyhow::Result<()> {
    let (rows, columns) = if all { (usize::MAX, usize::MAX) } else { (ROWS, COLUMNS) };
    let headings =
        ["PERSON", "DECISIONS", "ACCEPTED", "EDITED", "DECLINED", "DISMISSED", "WAIT P50", "WAIT P95"];
    section("By person", headings, first(&stats.people, rows), |it| {
        let [decisions, accepted, edited, declined, cancelled] =
            [it.decisions, it.accepted, it.edited, it.declined, it.cancelled].map(Cell::number);
        let [p50, p95] = [it.wait_p50_ms, it.wait_p95_ms].map(millis);
        [name(&it.person), decisions, accepted, edited, declined, cancelled, p50, p95]
    })?;
    let days = stats.days.get(stats.days.len().saturating_sub(rows)..).unwrap_or_default();
    let lists = [("agent", first(&stats.agents, rows)), ("label", first(&stats.labels, rows)), ("day", days)];
    for (by, groups) in lists {
        let headings =
            [&by.to_uppercase(), "CALLS", "FAILED", "QUESTIONS", "ASKED", "APPROVED", "DECLINED", "WAIT P50"];
        section(&format!("By {by}"), headings, groups, row)?;
    }
    let tools = first(&stats.usage_by_tool, rows).iter().map(|it| ("tool", &it.tool, &it.usage));
    let rules = stats.rules.iter().map(|it| ("rule", &it.rule, &it.usage));
    let groups =
        lists.into_iter().flat_map(|(by, groups)| groups.iter().map(move |it| (by, &it.name, &it.usage)));
    print_usage(&stats.usage, tools.chain(rules).chain(groups), columns)?;
    let lengths = [
        stats.people.len(),
        stats.agents.len(),
        stats.labels.len(),
        stats.days.len(),
        stats.usage_by_tool.len(),
    ];
    if lengths.into_iter().any(|length| length > rows) || stats.usage.len() > columns {
        output::note("\nSome lists are cut short. `--all` prints them whole.");
    }
    Ok(())
}

fn row(it: &GroupStats) -> [Cell; 8] {
    let [calls, failed, questions, asked, approved, declined] =
        [it.calls, it.failed, it.questions, it.asked, it.approved, it.declined].map(Cell::number);
    [name(&it.name), calls, failed, questions, asked, approved, declined, millis(it.wait_p50_ms)]
}

/// A column for each name of usage, and a row for the total and for each share of it.
fn print_usage<'a>(
    total: &Usage,
    shares: impl Iterator<Item = (&'a str, &'a String, &'a Usage)>,
    columns: usize,
) -> anyhow::Result<()> {
    if total.is_empty() {
        return Ok(());
    }
    let names = || total.keys().take(columns);
    let row = |by: &str, subject: Cell, usage: &Usage| {
        let amounts =
            names().map(|name| Cell::number(usage.get(name).map_or("-".into(), ToString::to_string)));
        Vec::from_iter([Cell::styled(by, style::DIM), subject].into_iter().chain(amounts))
    };
    let headings = ["BY", "NAME"].into_iter().chain(names().map(String::as_str));
    let headings = Vec::from_iter(headings.map(|heading| Cell::styled(heading, style::DIM)));
    let shares =
        shares.filter(|(_, _, usage)| !usage.is_empty()).map(|(by, it, usage)| row(by, name(it), usage));
    let rows = Vec::from_iter(once(headings).chain([row("(all)", Cell::new(""), total)]).chain(shares));
    output::line(format_args!("\n{}\n{}", paint(style::NAME, "Usage"), aligned(&rows).join("\n")))
}

fn first<T>(items: &[T], most: usize) -> &[T] {
    items.get(..most).unwrap_or(items)
}

fn name(name: &str) -> Cell {
    Cell::new(clip(name, NAME_WIDTH))
}
