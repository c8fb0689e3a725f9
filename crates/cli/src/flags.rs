//! Values of flags that several commands take.

use std::time::Duration;

use interlog_core::analysis::Period;
use interlog_core::model::Time;

use crate::output::now;

/// Which sessions, and which stretch of time.
#[derive(clap::Args, Clone)]
pub struct Scope {
    /// Only sessions whose name starts with this
    #[arg(long, default_value = "", hide_default_value = true)]
    pub prefix: String,
    /// From this time on: a date (UTC), RFC 3339, or an age such as 2h
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub since: Option<Time>,
    /// Before this time
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub until: Option<Time>,
}

impl Scope {
    /// The stretch of time.
    pub fn period(&self) -> interlog_core::model::Result<Period> {
        Period::new(self.since, self.until)
    }
}

/// Reads `90s`, `10m` or `1h30m`. A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let seconds = text.trim().parse().map(Duration::from_secs);
    seconds
        .or_else(|_| humantime::parse_duration(text))
        .map_err(|_| "expected one like 90s, 10m or 2h".into())
}

/// A length of time as the API takes it.
pub fn millis(time: Duration) -> u64 {
    time.as_millis().try_into().unwrap_or(u64::MAX)
}

/// Reads RFC 3339, a date (its first moment in UTC), or an age such as `2h`.
pub fn time(text: &str) -> Result<Time, String> {
    Time::parse_bound(text, now())
}

/// The size of page to ask for, so that a short list does not read a long one. Any other is left to the ledger.
pub fn page_size(limit: Option<usize>) -> Option<u32> {
    limit.filter(|limit| *limit <= 100).and_then(|limit| limit.try_into().ok())
}

/// Reads a factor such as `2`, `0.5` or `10x`.
pub fn speed(text: &str) -> Result<f64, &'static str> {
    text.trim_end_matches('x').parse().ok().filter(|&speed| speed > 0.0).ok_or("expected a number above 0")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_a_date_an_instant_or_an_age() {
        assert_eq!(time("2026-03-01").unwrap().to_string(), "2026-03-01T00:00:00.000Z");
        assert_eq!(time("2026-03-01T09:30:00+01:00").unwrap().to_string(), "2026-03-01T08:30:00.000Z");
        let two_hours_ago = time("2h").unwrap();
        assert_eq!(now().millis_since(two_hours_ago) / 3_600_000, 2);
        assert!(time("01/02/2026").is_err() && time("2026-03-01T09:30:00").is_err());
    }
}
