//! Figures over time, as columns.

use interlog_core::model::TrendPoint;
use maud::{Markup, html};

use crate::text::grouped;
use crate::widgets::chart::{Slice, Tone, columns, legend};
use crate::widgets::time;

/// The latest steps that are drawn.
const DRAWN: usize = 60;

/// `step` names how long each column is.
pub fn render(trend: &[TrendPoint], step: &str) -> Markup {
    let trend = trend.get(trend.len().saturating_sub(DRAWN)..).unwrap_or_default();
    let calls = |it: &TrendPoint| {
        vec![
            Slice::new("not failed", it.calls.saturating_sub(it.failed), Tone::Accent),
            Slice::new("failed", it.failed, Tone::Bad),
        ]
    };
    let approvals = |it: &TrendPoint| {
        vec![
            Slice::new("approved", it.approved, Tone::Good),
            Slice::new("rejected", it.declined, Tone::Bad),
            Slice::new("other", it.asked.saturating_sub(it.approved + it.declined), Tone::Plain),
        ]
    };
    let waits = |it: &TrendPoint| vec![Slice::new("wait", it.wait_p50_ms.unwrap_or_default(), Tone::Warning)];
    html! {
        section.figures {
            header { h2 { "Over time" } p.hint { "One column for each " (step) } }
            .trends {
                (chart("Tool calls", trend, calls, grouped))
                (chart("Approvals asked", trend, approvals, grouped))
                (chart("Median wait for a person", trend, waits, time::duration))
            }
        }
    }
}

fn chart(
    title: &str,
    trend: &[TrendPoint],
    slices: fn(&TrendPoint) -> Vec<Slice>,
    unit: fn(u64) -> String,
) -> Markup {
    let stacks = Vec::from_iter(trend.iter().map(|point| (point.start, slices(point))));
    let highest =
        stacks.iter().map(|(_, stack)| stack.iter().map(|slice| slice.count).sum()).max().unwrap_or(0);
    let (Some((start, first)), Some((end, _))) = (stacks.first(), stacks.last()) else {
        return Markup::default();
    };
    html! {
        figure {
            figcaption { b { (title) } span.hint { "up to " (unit(highest)) } }
            (columns(title, &stacks, highest, unit))
            p.axis { (time::clock(*start)) (time::clock(*end)) }
            (legend(first))
        }
    }
}
