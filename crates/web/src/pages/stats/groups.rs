//! The figures by person, agent, label and day, and the usage of each.

use interlog_core::model::{GetStatsResponse, GroupStats, PersonStats, Time, Usage};
use maud::{Markup, html};

use super::{Line, Scope, span, table};
use crate::links;
use crate::params::Params;
use crate::text::{counted, exact};
use crate::widgets::amount;
use crate::widgets::chart::{Slice, Tone};

/// The rows of one list, and the columns of usage, that are shown until someone asks for all.
const ROWS: usize = 15;
const COLUMNS: usize = 8;
const DAY_MS: u64 = 24 * 60 * 60 * 1_000;

/// Something that has a share of the usage.
struct Share<'a> {
    name: &'a str,
    link: String,
    usage: &'a Usage,
}

pub fn render(scope: &Scope, stats: &GetStatsResponse, params: &Params) -> Markup {
    let (rows, columns) = if params.flag("all") { (usize::MAX, usize::MAX) } else { (ROWS, COLUMNS) };
    let agents = stats.agents.iter().map(|it| (it, scope.parts("agent", &it.name)));
    let labels =
        stats.labels.iter().map(|it| (it, scope.0.and("labels", &it.name).on(&links::to("/sessions"))));
    let days = stats.days.iter().rev().map(|it| (it, day(scope, &it.name)));
    let lists: [(_, _, Vec<_>); 3] = [
        ("By agent", "Agent", agents.take(rows).collect()),
        ("By label", "Label", labels.take(rows).collect()),
        ("By day", "Day, in UTC", days.take(rows).collect()),
    ];
    let tools = stats.usage_by_tool.iter().take(rows).map(|it| Share {
        name: &it.tool,
        link: scope.parts("tool", &it.tool),
        usage: &it.usage,
    });
    let rules = stats.rules.iter().map(|it| Share {
        name: &it.rule,
        link: scope.parts("rule", &it.rule),
        usage: &it.usage,
    });
    let mut shares: Vec<(_, Vec<_>)> = vec![("By tool", tools.collect()), ("By rule", rules.collect())];
    for (title, _, groups) in &lists {
        let groups =
            groups.iter().map(|(it, link)| Share { name: &it.name, link: link.clone(), usage: &it.usage });
        shares.push((title, groups.collect()));
    }
    let lengths = [
        stats.people.len(),
        stats.agents.len(),
        stats.labels.len(),
        stats.days.len(),
        stats.usage_by_tool.len(),
    ];
    let is_cut = lengths.into_iter().any(|length| length > rows) || stats.usage.len() > columns;
    let people = stats.people.iter().take(rows).map(|it| person(scope, it));
    html! {
        (table("By person", "Person", ["Decisions", "Edited", "Wait p50", "Wait p95"], people))
        @for (title, subject, groups) in &lists {
            (table(title, subject, ["Calls", "Failed", "Questions", "Asked", "Approved", "Rejected", "Wait p50"], groups.iter().map(group)))
        }
        (usage(&stats.usage, shares, columns))
        @if is_cut {
            p.hint.note { "Some lists are cut short. " a href=(params.with("all", Some(true)).on(&links::to("/stats"))) { "Show them whole" } }
        }
    }
}

/// The parts of so much of a day as is in the page's range.
fn day(Scope(scope): &Scope, name: &str) -> String {
    let mut params = scope.clone();
    if let Ok(start) = Time::parse_bound(name, Time::default()) {
        let end = start.plus_millis(DAY_MS);
        let bound = |name| scope.time(name).ok().flatten();
        params = params
            .with(
                "since",
                Some(
                    bound("since")
                        .filter(|since| *since > start)
                        .map_or(name.to_owned(), |it| it.to_string()),
                ),
            )
            .with("until", Some(bound("until").map_or(end, |until| until.min(end))));
    }
    params.on(&links::to("/parts"))
}

fn person(scope: &Scope, it: &PersonStats) -> Line<4> {
    let theirs = Scope(scope.0.with("decided_by", Some(&it.person)));
    let actions = [
        ("accept", it.accepted, "accept"),
        ("decline", it.declined, "rejection"),
        ("cancel", it.cancelled, "dismissal"),
    ];
    Line {
        name: exact(&it.person),
        link: scope.parts("decided_by", &it.person),
        slices: vec![
            Slice::new("approved or answered", it.accepted, Tone::Good),
            Slice::new("rejected or declined", it.declined, Tone::Bad),
            Slice::new("dismissed", it.cancelled, Tone::Plain),
        ],
        figures: [
            it.decisions.to_string(),
            it.edited.to_string(),
            span(it.wait_p50_ms),
            span(it.wait_p95_ms),
        ],
        remark: Some(html! {
            @for (action, count, noun) in actions {
                @if count > 0 { a href=(theirs.parts("action", action)) { (counted(count, noun)) } " " }
            }
        }),
    }
}

fn group((it, link): &(&GroupStats, String)) -> Line<7> {
    let [calls, failed, questions, asked, approved, declined] =
        [it.calls, it.failed, it.questions, it.asked, it.approved, it.declined]
            .map(|count| count.to_string());
    Line {
        name: exact(&it.name),
        link: link.clone(),
        slices: vec![
            Slice::new("calls not failed", it.calls.saturating_sub(it.failed), Tone::Accent),
            Slice::new("failed", it.failed, Tone::Bad),
            Slice::new("questions", it.questions, Tone::Plain),
        ],
        figures: [calls, failed, questions, asked, approved, declined, span(it.wait_p50_ms)],
        remark: None,
    }
}

/// A column for each name of usage, and a row for the total and for each share of it.
fn usage(total: &Usage, mut shares: Vec<(&str, Vec<Share>)>, columns: usize) -> Markup {
    let names = Vec::from_iter(total.keys().take(columns));
    let amounts = |usage: &Usage| html! { @for &name in &names { td { (usage.get(name).map_or("–".into(), |it| amount(*it))) } } };
    shares.iter_mut().for_each(|(_, shares)| shares.retain(|share| !share.usage.is_empty()));
    html! {
        @if !total.is_empty() {
            section #usage.figures {
                header { h2 { "Usage" } p.hint { "Tools and rules have what calls used. The others also have what turns did." } }
                .scroller tabindex="0" role="group" aria-label="Usage" { table {
                    thead { tr { th scope="col" { "Of" } @for name in &names { th scope="col" { (exact(name)) } } } }
                    tbody { tr.total { th scope="row" { "Everything" } (amounts(total)) } }
                    @for (title, shares) in shares.iter().filter(|(_, shares)| !shares.is_empty()) {
                        tbody {
                            tr { th scope="rowgroup" colspan=(names.len() + 1) { (title) } }
                            @for share in shares { tr { th scope="row" { a href=(share.link) { (exact(share.name)) } } (amounts(share.usage)) } }
                        }
                    }
                } }
            }
        }
    }
}
