//! Statistics. Each row leads to the sessions or the parts behind it.

mod groups;
mod trends;

use interlog_core::analysis::Degradation;
use interlog_core::model::{
    ApprovalStats, FeedbackStats, GetStatsRequest, GetStatsResponse, PartState, QuestionStats, ToolStats,
};
use maud::{Markup, html};

use crate::layout::{Page, STATISTICS};
use crate::links;
use crate::params::Params;
use crate::problem::Reply;
use crate::text::{counted, exact, grouped, prose};
use crate::viewer::Viewer;
use crate::widgets::chart::{Slice, Tone, bar, legend};
use crate::widgets::time::duration;
use crate::widgets::{damage_notice, form, words};

const MINUTE_MS: u64 = 60 * 1_000;

/// Each range's name in the address, and its label.
const RANGES: [(&str, &str); 5] =
    [("1h", "Hour"), ("24h", "Day"), ("7d", "Week"), ("30d", "Month"), ("all", "All time")];
const USUAL_RANGE: &str = "7d";

/// The steps of a trend, each with its name and its length in minutes, and the most that a chart has.
const STEPS: [(&str, u64); 6] = [
    ("5 minutes", 5),
    ("hour", 60),
    ("6 hours", 6 * 60),
    ("day", 24 * 60),
    ("week", 7 * 24 * 60),
    ("30 days", 30 * 24 * 60),
];
const MOST_STEPS: u64 = 40;

/// What the page counts, which its links pass on.
struct Scope(Params);

pub async fn show(viewer: Viewer, params: Params) -> Reply {
    let range = params.get("since").or(params.get("range")).unwrap_or(USUAL_RANGE);
    let scope =
        params.only(&["prefix", "labels", "until"]).with("since", Some(range).filter(|it| *it != "all"));
    let (since, until) = (scope.time("since")?, scope.time("until")?);
    let end = until.unwrap_or_else(|| std::time::SystemTime::now().into());
    let minutes = since.map(|since| end.millis_since(since) / MINUTE_MS);
    let [.., longest] = STEPS;
    let fits = |(_, step): &(&str, u64)| minutes.is_some_and(|minutes| minutes <= step * MOST_STEPS);
    let (step, step_minutes) = STEPS.into_iter().find(fits).unwrap_or(longest);
    let request = GetStatsRequest {
        session_prefix: params.text("prefix").unwrap_or_default(),
        labels: params.list("labels"),
        since,
        until,
        step_ms: Some(step_minutes * MINUTE_MS),
        ..Default::default()
    };
    let mut stats = viewer.engine.get_stats(&viewer.caller, request).await?;
    // A range of whole steps ends with one that has only just begun.
    stats.trend.pop_if(|last| last.calls + last.questions == 0 && end.millis_since(last.start) < MINUTE_MS);
    let here = links::to("/stats");
    let filters = params.only(&["prefix", "labels"]);
    let tab = |(name, label)| {
        (label, filters.with("range", Some(name)).on(&here), name == range && until.is_none())
    };
    let scope = Scope(scope);
    let content = html! {
        .heading { h1 { "Statistics" } (form::tabs("Range of time", RANGES.map(tab))) }
        form.filters role="search" action=(here) {
            (params.only(&["range"]).hidden())
            details.more open[params.has_any(&["prefix", "labels", "since", "until"])] {
                summary { "Filters" }
                .fields {
                    (form::text(&params, "labels", "Label", "team: red"))
                    (form::text(&params, "prefix", "Session starts with", ""))
                    (form::range(&params))
                    button { "Filter" }
                }
            }
        }
        (damage_notice(&stats.damaged_sessions))
        @if stats.sessions == 0 && stats.usage.is_empty() {
            .empty {
                h2 { "Nothing to count in this range" }
                p { "Calls, questions and feedback show up here as agents record them." }
            }
        } @else {
            (scope.totals(&stats)) (trends::render(&stats.trend, step))
            (scope.calls(&stats)) (scope.rules(&stats)) (scope.asking(&stats)) (scope.remarks(&stats))
            (groups::render(&scope, &stats, &params))
            @if stats.truncated { p.notice { "Only the largest rows are listed. An export has them all." } }
        }
    };
    Ok(Page::new("Statistics").within(STATISTICS, &viewer.caller).render(content))
}

/// One row of a table: a name that leads to what it counts, a bar, and figures.
struct Line<const N: usize> {
    name: Markup,
    link: String,
    slices: Vec<Slice>,
    figures: [String; N],
    remark: Option<Markup>,
}

impl Scope {
    fn totals(&self, stats: &GetStatsResponse) -> Markup {
        let ApprovalStats { approved, edited, declined, cancelled, .. } = stats.approvals;
        let decided = approved + declined + cancelled;
        let rejections = self.0.with("action", Some("decline")).on(&links::to("/inbox/history"));
        let failed = stats.tools.iter().map(|tool| tool.failed).sum::<u64>();
        let questions = |count: fn(&QuestionStats) -> u64| stats.questions.iter().map(count).sum::<u64>();
        let figures = [
            ("Sessions", grouped(stats.sessions), String::new(), None),
            ("Tool calls", grouped(stats.calls), format!("{} failed", grouped(failed)), None),
            (
                "Questions",
                grouped(questions(|it| it.asked)),
                format!("{} answered", grouped(questions(|it| it.answered))),
                None,
            ),
            (
                "Approved",
                percent(stats.approvals.approval_rate),
                format!("{} of {}", grouped(approved), counted(decided, "decision")),
                None,
            ),
            (
                "Edited",
                percent(stats.approvals.edit_rate),
                format!("{} of {}", grouped(edited), counted(approved, "approval")),
                None,
            ),
            ("Rejected", grouped(declined), format!("of {}", counted(decided, "decision")), Some(rejections)),
        ];
        html! {
            dl.totals {
                @for (name, figure, basis, link) in figures {
                    div {
                        dt { (name) }
                        dd { @if let Some(link) = link { a href=(link) aria-label={ (figure) " rejected" } { (figure) } } @else { (figure) } small { (basis) } }
                    }
                }
            }
        }
    }

    fn calls(&self, stats: &GetStatsResponse) -> Markup {
        let headings = ["Calls", "Failed", "Skipped", "p50", "p95"];
        let note = "Failed and Skipped are shares of the calls that succeeded, failed or were skipped. \
                    Half of the calls took no longer than p50, and 95% no longer than p95.";
        noted(table("Tools", "Tool", headings, stats.tools.iter().map(|tool| self.tool(tool))), note)
    }

    fn rules(&self, stats: &GetStatsResponse) -> Markup {
        let lines = stats.rules.iter().map(|rule| {
            let [calls, votes, needed, errors, breaches] =
                [rule.calls, rule.votes, rule.votes_needed, rule.errors, rule.breaches]
                    .map(|count| count.to_string());
            Line {
                name: exact(&rule.rule),
                link: self.parts("rule", &rule.rule),
                slices: vec![
                    Slice::new("allowed", rule.allowed, Tone::Good),
                    Slice::new("asked", rule.asked, Tone::Accent),
                    Slice::new("denied", rule.denied, Tone::Bad),
                ],
                figures: [calls, votes, needed, errors, breaches, span(rule.wait_p50_ms)],
                remark: None,
            }
        });
        table("Policy", "Rule", ["Calls", "Votes", "Still needed", "Errors", "Breaches", "Wait p50"], lines)
    }

    fn asking(&self, stats: &GetStatsResponse) -> Markup {
        let degradations = stats.degradations.iter().map(|kind| Line {
            name: html! { (kind.reason.parse().map_or(kind.reason.as_str(), |fault| Degradation::meaning(fault))) },
            link: self.link(&[("degradation", &kind.reason)]),
            slices: vec![Slice::new("not shown", kind.count, Tone::Warning)],
            figures: [kind.count.to_string()],
            remark: None,
        });
        let approvals = stats.approvals_by_tool.iter().map(|approvals| self.approval(approvals));
        let questions = stats.questions.iter().map(|questions| self.question(questions));
        html! {
            (noted(
                table("Approvals", "Tool", ["Asked", "Approved", "Edited", "Wait p50", "Wait p95"], approvals),
                "Approved is a share of the calls that were approved, rejected or dismissed. Edited is a share of the approved.",
            ))
            (table("Questions", "Kind", ["Asked", "Answered", "Wait p50", "Wait p95"], questions))
            (table("Could not be shown", "Reason", ["Parts"], degradations))
        }
    }

    fn remarks(&self, stats: &GetStatsResponse) -> Markup {
        let missing = stats.missing_tools.iter().map(|tool| Line {
            name: exact(&tool.name),
            link: self.link(&[("requested_tool", &tool.name)]),
            slices: vec![Slice::new("requests", tool.requests, Tone::Accent)],
            figures: [tool.requests.to_string(), tool.sessions.to_string()],
            remark: Some(prose(&tool.description)),
        });
        let feedback = stats.feedback.iter().map(|feedback| self.feedback(feedback));
        html! {
            (table("Feedback", "Tool", ["Worked", "Partly", "Failed"], feedback))
            (table("Missing tools", "Name", ["Requests", "Sessions"], missing))
        }
    }

    fn tool(&self, tool: &ToolStats) -> Line<5> {
        let ToolStats { calls, succeeded, failed, skipped, .. } = *tool;
        let failures = self.link(&[("tool", &tool.tool), ("kind", "tool"), ("state", "failed")]);
        Line {
            name: exact(&tool.tool),
            link: self.link(&[("tool", &tool.tool), ("kind", "tool")]),
            slices: vec![
                Slice::new("succeeded", succeeded, Tone::Good),
                Slice::new("failed", failed, Tone::Bad),
                Slice::new("skipped", skipped, Tone::Warning),
                Slice::new("other", calls - succeeded - failed - skipped, Tone::Plain),
            ],
            figures: [
                calls.to_string(),
                percent(tool.failure_rate),
                percent(tool.skip_rate),
                span(tool.duration_p50_ms),
                span(tool.duration_p95_ms),
            ],
            remark: (failed > 0).then(|| html! { a href=(failures) { (counted(failed, "failure")) } }),
        }
    }

    fn approval(&self, approvals: &ApprovalStats) -> Line<5> {
        let ApprovalStats { asked, approved, edited, declined, cancelled, reused, .. } = *approvals;
        let tool = approvals.tool.as_deref().unwrap_or_default();
        let rejections = self.0.with("action", Some("decline")).with("tool", Some(tool));
        Line {
            name: exact(tool),
            link: self.link(&[("tool", tool), ("require_confirmation", "true")]),
            slices: vec![
                Slice::new("approved or reused", approved - edited + reused, Tone::Good),
                Slice::new("edited", edited, Tone::Accent),
                Slice::new("rejected or dismissed", declined + cancelled, Tone::Bad),
                Slice::new("undecided", asked - approved - reused - declined - cancelled, Tone::Plain),
            ],
            figures: [
                asked.to_string(),
                percent(approvals.approval_rate),
                percent(approvals.edit_rate),
                span(approvals.wait_p50_ms),
                span(approvals.wait_p95_ms),
            ],
            remark: (declined > 0).then(|| html! { a href=(rejections.on(&links::to("/inbox/history"))) { (counted(declined, "rejection")) } }),
        }
    }

    fn question(&self, questions: &QuestionStats) -> Line<4> {
        let QuestionStats { kind, asked, answered, ref outcomes, .. } = *questions;
        let count = |test: fn(PartState) -> bool| {
            outcomes.iter().filter(|outcome| test(outcome.state)).map(|outcome| outcome.count).sum::<u64>()
        };
        let (submitted, waiting) =
            (count(|state| state == PartState::Submitted), count(PartState::is_waiting));
        let link = |state: PartState| self.link(&[("kind", kind.as_str()), ("state", state.as_str())]);
        Line {
            name: html! { (words::KINDS.iter().find(|(it, _)| *it == kind).map_or("", |(_, name)| name)) },
            link: self.link(&[("kind", kind.as_str())]),
            slices: vec![
                Slice::new("answered", submitted, Tone::Good),
                Slice::new("declined or dismissed", answered - submitted, Tone::Bad),
                Slice::new("waiting", waiting, Tone::Accent),
                Slice::new("never answered", asked - answered - waiting, Tone::Plain),
            ],
            figures: [
                asked.to_string(),
                answered.to_string(),
                span(questions.wait_p50_ms),
                span(questions.wait_p95_ms),
            ],
            remark: Some(html! {
                @for outcome in outcomes { a href=(link(outcome.state)) { (outcome.count) " " (words::state(outcome.state).to_lowercase()) } " " }
            }),
        }
    }

    fn feedback(&self, feedback: &FeedbackStats) -> Line<3> {
        let FeedbackStats { ref tool, worked, partly, failed } = *feedback;
        Line {
            name: if tool.is_empty() {
                html! { i { "No tool named" } }
            } else {
                exact(tool)
            },
            link: self.link(&[("feedback_on", tool)]),
            slices: vec![
                Slice::new("worked", worked, Tone::Good),
                Slice::new("partly", partly, Tone::Warning),
                Slice::new("failed", failed, Tone::Bad),
            ],
            figures: [worked, partly, failed].map(|count| count.to_string()),
            remark: None,
        }
    }

    /// The parts that meet this condition within the page's scope.
    fn parts(&self, name: &str, value: &str) -> String {
        self.0.with(name, Some(value)).on(&links::to("/parts"))
    }

    /// The sessions that meet these conditions within the page's scope.
    fn link(&self, conditions: &[(&str, &str)]) -> String {
        let params =
            conditions.iter().fold(self.0.clone(), |params, (name, value)| params.with(name, Some(value)));
        params.on(&links::to("/sessions"))
    }
}

/// A section whose bars share one scale, or nothing if it has no lines.
fn table<const N: usize>(
    title: &str,
    subject: &str,
    headings: [&str; N],
    lines: impl Iterator<Item = Line<N>>,
) -> Markup {
    let lines: Vec<_> = lines.collect();
    let Some(first) = lines.first() else { return html! {} };
    let scale = lines.iter().map(|line| line.slices.iter().map(|slice| slice.count).sum()).max().unwrap_or(0);
    html! {
        section.figures {
            header { h2 { (title) } (legend(&first.slices)) }
            .scroller tabindex="0" role="group" aria-label=(title) { table {
                thead { tr { th scope="col" { (subject) } @for heading in headings { th scope="col" { (heading) } } } }
                tbody { @for line in &lines {
                    tr {
                        th scope="row" {
                            a href=(line.link) { (line.name) (bar(&line.slices, scale)) }
                            @if let Some(remark) = &line.remark { p.hint { (remark) } }
                        }
                        @for figure in &line.figures { td { (figure) } }
                    }
                } }
            } }
        }
    }
}

/// A table, if there is one, with a note on what its figures are of.
fn noted(table: Markup, note: &str) -> Markup {
    html! { @if !table.0.is_empty() { (table) p.hint.note { (note) } } }
}

fn percent(rate: Option<f64>) -> String {
    rate.map_or("–".into(), |rate| format!("{:.1}%", 100.0 * rate))
}

fn span(millis: Option<u64>) -> String {
    millis.map_or("–".into(), duration)
}
