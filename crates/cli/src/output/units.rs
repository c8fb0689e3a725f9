//! Times and counts as people say them.

use std::time::SystemTime;

use interlog_core::model::{Time, Usage};

/// This machine's time.
pub fn now() -> Time {
    SystemTime::now().into()
}

/// A duration, such as `340ms`, `1.2s` or `3m 5s`.
pub fn millis(millis: u64) -> String {
    let seconds = millis / 1_000;
    match seconds {
        0 => format!("{millis}ms"),
        1..60 => format!("{seconds}.{}s", millis % 1_000 / 100),
        60..3_600 => format!("{}m {}s", seconds / 60, seconds % 60),
        _ => format!("{}h {}m", seconds / 3_600, seconds % 3_600 / 60),
    }
}

/// A past time, such as `5m ago`.
pub fn ago(time: Time) -> String {
    format!("{} ago", roughly(now().millis_since(time)))
}

/// A coming time, such as `in 2h`.
pub fn until(time: Time) -> String {
    format!("in {}", roughly(time.millis_since(now())))
}

/// A number with its noun, such as `1 event` or `2 events`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Such as `used 0.02 cost_usd, 1200 input_tokens`, unless there is none. The names are not yet safe to print.
pub fn used(usage: &Usage) -> Option<String> {
    let amounts = Vec::from_iter(usage.iter().map(|(name, amount)| format!("{amount} {name}")));
    (!amounts.is_empty()).then(|| format!("used {}", amounts.join(", ")))
}

fn roughly(millis: u64) -> String {
    match millis / 1_000 {
        seconds @ 0..120 => format!("{seconds}s"),
        seconds @ 120..7_200 => format!("{}m", seconds / 60),
        seconds @ 7_200..172_800 => format!("{}h", seconds / 3_600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_take_a_fitting_unit() {
        assert_eq!([340, 1_250, 185_000, 7_500_000].map(millis), ["340ms", "1.2s", "3m 5s", "2h 5m"]);
        assert_eq!([90_000, 600_000, 10_800_000, 259_200_000].map(roughly), ["90s", "10m", "3h", "3d"]);
    }
}
