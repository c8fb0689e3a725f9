//! Times and durations. The script rewrites each `<time>` for the reader's zone and keeps it current.

use interlog_core::model::Time;
use maud::{Markup, html};

/// Such as "5 min ago".
pub fn ago(time: Time) -> Markup {
    element(time, "relative")
}

/// Such as "Expires in 5 min".
pub fn deadline(time: Time) -> Markup {
    html! { span.deadline { "Expires " (element(time, "relative")) } }
}

/// Such as "14:05", with the date unless that is today.
pub fn clock(time: Time) -> Markup {
    element(time, "clock")
}

fn element(time: Time, style: &str) -> Markup {
    let utc: String = time.to_string().replace('T', " ").chars().take("1970-01-01 00:00".len()).collect();
    html! { time datetime=(time) data-style=(style) { (utc) " UTC" } }
}

/// Such as "340 ms", "1.2 s" or "3 min 5 s".
pub fn duration(millis: u64) -> String {
    let (minutes, seconds) = (millis / 60_000, millis / 1_000 % 60);
    match millis {
        ..1_000 => format!("{millis} ms"),
        1_000..60_000 => format!("{seconds}.{} s", millis / 100 % 10),
        60_000..3_600_000 => format!("{minutes} min {seconds} s"),
        _ => format!("{} h {} min", minutes / 60, minutes % 60),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_duration_has_at_most_two_units() {
        let shown = [999, 59_999, 60_000, 3_660_000].map(super::duration);
        assert_eq!(shown, ["999 ms", "59.9 s", "1 min 0 s", "1 h 1 min"]);
    }
}
