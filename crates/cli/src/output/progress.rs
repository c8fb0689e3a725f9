//! Progress through events, on stderr and on a terminal only.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A counter, which becomes a bar once it is given a length. It clears itself when it is dropped.
pub fn progress(verb: &'static str, is_wanted: bool) -> ProgressBar {
    let bar = if is_wanted { ProgressBar::no_length() } else { ProgressBar::hidden() };
    let style = ProgressStyle::with_template("{msg} {wide_bar} {human_pos} events, {elapsed}");
    bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("━╸ "))
        .with_message(verb)
        .with_finish(ProgressFinish::AndClear)
}
