//! Stacked bars. Their sizes are SVG attributes, since the page's policy allows no inline style.

use interlog_core::model::Time;
use maud::{Markup, html};

/// A colour of the stylesheet.
#[derive(Clone, Copy)]
pub enum Tone {
    Good,
    Bad,
    Warning,
    Accent,
    Plain,
}

/// One piece of a bar.
pub struct Slice {
    name: &'static str,
    pub count: u64,
    class: &'static str,
}

impl Slice {
    pub const fn new(name: &'static str, count: u64, tone: Tone) -> Self {
        let class = match tone {
            Tone::Good => "tone-good",
            Tone::Bad => "tone-bad",
            Tone::Warning => "tone-warning",
            Tone::Accent => "tone-accent",
            Tone::Plain => "tone-plain",
        };
        Self { name, count, class }
    }
}

/// A bar on which `scale` is the full width. It repeats the figures beside it, so screen readers skip it.
pub fn bar(slices: &[Slice], scale: u64) -> Markup {
    let percent = |count: u64| format!("{:.2}%", 100.0 * count as f64 / scale.max(1) as f64);
    html! {
        svg.meter width="100%" height="8" aria-hidden="true" {
            @for (start, slice) in stacked(slices) {
                rect class=(slice.class) x=(percent(start)) width=(percent(slice.count)) height="8" {
                    title { (slice.count) " " (slice.name) }
                }
            }
        }
    }
}

/// A stack of slices for each time, on which `scale` is the full height.
pub fn columns(label: &str, stacks: &[(Time, Vec<Slice>)], scale: u64, unit: fn(u64) -> String) -> Markup {
    const LEAST_COLUMNS: usize = 8;
    let height = |count: u64| 100.0 * count as f64 / scale.max(1) as f64;
    let empty = LEAST_COLUMNS.saturating_sub(stacks.len());
    html! {
        svg.columns viewBox={ "0 0 " ((empty + stacks.len()) * 10) " 100" } preserveAspectRatio="none" role="img" aria-label=(label) {
            @for (column, (start, slices)) in (empty..).zip(stacks) {
                @for (top, slice) in stacked(slices).map(|(below, slice)| (below + slice.count, slice)) {
                    rect class=(slice.class) x=(column * 10 + 1) width="8" y=(format!("{:.1}", 100.0 - height(top)))
                        height=(format!("{:.1}", height(slice.count))) {
                        title { (unit(slice.count)) " " (slice.name) ", from " (start) }
                    }
                }
            }
        }
    }
}

/// Each slice that is not empty, with the sum of those before it.
fn stacked(slices: &[Slice]) -> impl Iterator<Item = (u64, &Slice)> {
    let filled = slices.iter().filter(|slice| slice.count > 0);
    filled.scan(0, |start, slice| Some((std::mem::replace(start, *start + slice.count), slice)))
}

/// What the colours of such bars mean, if they have several.
pub fn legend(slices: &[Slice]) -> Markup {
    html! {
        @if slices.len() > 1 {
            p.legend aria-hidden="true" { @for slice in slices { span class=(slice.class) { (slice.name) } } }
        }
    }
}
