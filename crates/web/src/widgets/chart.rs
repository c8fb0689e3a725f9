//! Stacked bars. Their sizes are SVG attributes, since the page's policy allows no inline style.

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
    let placed = slices
        .iter()
        .filter(|slice| slice.count > 0)
        .scan(0, |start, slice| Some((std::mem::replace(start, *start + slice.count), slice)));
    html! {
        svg.bar width="100%" height="8" aria-hidden="true" {
            @for (start, slice) in placed {
                rect class=(slice.class) x=(percent(start)) width=(percent(slice.count)) height="8" {
                    title { (slice.count) " " (slice.name) }
                }
            }
        }
    }
}

/// What the colours of such bars mean, if they have several.
pub fn legend(slices: &[Slice]) -> Markup {
    html! {
        @if slices.len() > 1 {
            p.legend aria-hidden="true" { @for slice in slices { span class=(slice.class) { (slice.name) } } }
        }
    }
}
