//! Statistics. Each row leads to the sessions behind it.

use axum::extract::Query;
use interlog_core::analysis::Degradation;
use interlog_core::model::{
    ApprovalStats, Error, FeedbackStats, GetStatsRequest, GetStatsResponse, PartState, QuestionStats, Reason,
    Time, ToolStats,
};
use maud::{Markup, html};
use serde::Deserialize;

use crate::layout::{Page, STATISTICS};
use crate::links;
use crate::problem::Reply;
use crate::text::{counted, exact, prose};
use crate::viewer::Viewer;
use crate::widgets::chart::{Slice, Tone, bar, legend};
use crate::widgets::damage_notice;
use crate::widgets::time::duration;

const HOUR_MS: u64 = 60 * 60 * 1_000;

/// Each range's name in the address, its label, and how many hours it reaches back.
const RANGES: [(&str, &str, Option<u64>); 5] = [
    ("1h", "Hour", Some(1)),
    ("24h", "Day", Some(24)),
    ("7d", "Week", Some(7 * 24)),
    ("30d", "Month", Some(30 * 24)),
    ("all", "All time", None),
];
const USUAL_RANGE: &str = "7d";

#[derive(Deserialize)]
pub struct Choice {
    range: Option<String>,
    #[serde(default)]
    prefix: String,
}

/// What the page counts, which its links pass on.
struct Scope<'a> {
    prefix: Option<&'a str>,
    since: Option<String>,
}

pub async fn show(viewer: Viewer, Query(choice): Query<Choice>) -> Reply {
    let range = choice.range.as_deref().unwrap_or(USUAL_RANGE);
    let unknown = || Error::field(Reason::InvalidRequest, "range", "must be 1h, 24h, 7d, 30d or all");
    let (.., hours) = RANGES.into_iter().find(|(name, ..)| *name == range).ok_or_else(unknown)?;
    let now = Time::from(std::time::SystemTime::now());
    let since = hours.map(|hours| Time::from_millis(now.as_millis().saturating_sub(hours * HOUR_MS)));
    let request =
        GetStatsRequest { session_prefix: choice.prefix.clone(), since, until: None, ..Default::default() };
    let stats = viewer.engine.get_stats(&viewer.caller, request).await?;
    let prefix = Some(choice.prefix.as_str()).filter(|prefix| !prefix.is_empty());
    let scope = Scope { prefix, since: since.map(|since| since.to_string()) };
    let content = html! {
        .heading {
            h1 { "Statistics" }
            form role="search" action=(links::to("/stats")) {
                input type="hidden" name="range" value=(range);
                input type="search" name="prefix" value=[prefix] placeholder="Session starts with…" aria-label="Session starts with";
            }
        }
        nav.ranges aria-label="Range of time" {
            @for (name, label, _) in RANGES {
                a href=(links::with("/stats", &[("range", Some(name)), ("prefix", prefix)])) aria-current=[(name == range).then_some("true")] { (label) }
            }
        }
        (damage_notice(&stats.damaged_sessions))
        @if stats.sessions == 0 {
            .empty {
                h2 { "Nothing to count in this range" }
                p { "Calls, questions and feedback show up here as agents record them." }
            }
        } @else {
            (totals(&stats)) (scope.calls(&stats)) (rules(&stats)) (scope.people(&stats)) (scope.remarks(&stats))
            @if stats.truncated { p.notice { "Only the largest rows are listed. An export has them all." } }
        }
    };
    Ok(Page::new("Statistics").within(STATISTICS, &viewer.caller).render(content))
}

fn totals(stats: &GetStatsResponse) -> Markup {
    let figures = [
        ("Sessions", stats.sessions.to_string()),
        ("Tool calls", stats.calls.to_string()),
        ("Questions", stats.questions.iter().map(|kind| kind.asked).sum::<u64>().to_string()),
        ("Approved", percent(stats.approvals.approval_rate)),
        ("Of those edited", percent(stats.approvals.edit_rate)),
    ];
    html! { dl.totals { @for (name, figure) in figures { div { dt { (name) } dd { (figure) } } } } }
}

fn rules(stats: &GetStatsResponse) -> Markup {
    let lines = stats.rules.iter().map(|rule| Line {
        name: exact(&rule.rule),
        link: links::to("/policy"),
        slices: vec![
            Slice::new("allowed", rule.allowed, Tone::Good),
            Slice::new("asked", rule.asked, Tone::Accent),
            Slice::new("denied", rule.denied, Tone::Bad),
        ],
        figures: [rule.calls, rule.votes, rule.votes_needed, rule.errors, rule.breaches]
            .map(|count| count.to_string()),
        remark: None,
    });
    table("Policy", "Rule", ["Calls", "Votes", "Still needed", "Errors", "Breaches"], lines)
}

/// One row of a table: a name that leads to its sessions, a bar, and figures.
struct Line<const N: usize> {
    name: Markup,
    link: String,
    slices: Vec<Slice>,
    figures: [String; N],
    remark: Option<Markup>,
}

impl Scope<'_> {
    fn calls(&self, stats: &GetStatsResponse) -> Markup {
        let headings = ["Calls", "Failed", "Skipped", "p50", "p95"];
        table("Tools", "Tool", headings, stats.tools.iter().map(|tool| self.tool(tool)))
    }

    fn people(&self, stats: &GetStatsResponse) -> Markup {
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
            (table("Approvals", "Tool", ["Asked", "Approved", "Edited", "Wait p50", "Wait p95"], approvals))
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
        Line {
            name: exact(tool),
            link: self.link(&[("tool", tool), ("require_confirmation", "true")]),
            slices: vec![
                Slice::new("approved or reused", approved - edited + reused, Tone::Good),
                Slice::new("edited", edited, Tone::Accent),
                Slice::new("refused", declined + cancelled, Tone::Bad),
                Slice::new("undecided", asked - approved - reused - declined - cancelled, Tone::Plain),
            ],
            figures: [
                asked.to_string(),
                percent(approvals.approval_rate),
                percent(approvals.edit_rate),
                span(approvals.wait_p50_ms),
                span(approvals.wait_p95_ms),
            ],
            remark: None,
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
            name: html! { (kind) },
            link: self.link(&[("kind", kind.as_str())]),
            slices: vec![
                Slice::new("submitted", submitted, Tone::Good),
                Slice::new("refused", answered - submitted, Tone::Bad),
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
                @for outcome in outcomes { a href=(link(outcome.state)) { (outcome.count) " " (outcome.state) } " " }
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

    /// The sessions that meet these conditions within the page's scope.
    fn link(&self, conditions: &[(&str, &str)]) -> String {
        let scope = [("prefix", self.prefix), ("since", self.since.as_deref())];
        let conditions = conditions.iter().map(|&(name, value)| (name, Some(value)));
        links::with("/sessions", &conditions.chain(scope).collect::<Vec<_>>())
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

fn percent(rate: Option<f64>) -> String {
    rate.map_or("–".into(), |rate| format!("{:.1}%", 100.0 * rate))
}

fn span(millis: Option<u64>) -> String {
    millis.map_or("–".into(), duration)
}
