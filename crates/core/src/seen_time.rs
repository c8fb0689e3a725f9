//! How far a ledger has seen time pass. Retention erases for good, so it must not take the clock's word.

use std::time::Duration;

use crate::model::Time;

/// The latest time that a ledger has reason to believe in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SeenTime(Time);

impl SeenTime {
    /// The longest that a server may be down, or its clock may jump, without a doubt.
    pub const LONGEST_GAP: Duration = Duration::from_secs(7 * 24 * 60 * 60);

    /// As it was last noted.
    pub const fn new(time: Time) -> Self {
        Self(time)
    }

    /// That time.
    pub const fn time(self) -> Time {
        self.0
    }

    /// Moves on by what a steady clock has measured, or to what another server or an operator has vouched for. Then it
    /// follows `now`, unless that is too far ahead; returns whether it did.
    pub fn follow(&mut self, now: Time, elapsed: Duration, vouched: Option<Time>) -> bool {
        let plus =
            |time: Time, span: Duration| time.plus_millis(span.as_millis().try_into().unwrap_or(u64::MAX));
        let expected = plus(self.0, elapsed).max(vouched.unwrap_or_default());
        let is_plausible = now <= plus(expected, Self::LONGEST_GAP);
        self.0 = if is_plausible { now } else { expected };
        is_plausible
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_is_doubted_until_it_is_seen_to_pass_or_vouched_for_or_gone() {
        let (day, days) =
            (|n: u64| Time::from_millis(n * 86_400_000), |n: u64| Duration::from_secs(n * 86_400));
        let mut seen = SeenTime::new(day(100));
        assert!(seen.follow(day(107), days(0), None));
        assert!(seen.follow(day(137), days(30), None));
        assert!(!seen.follow(day(502), days(0), Some(day(137))));
        assert!(!seen.follow(day(512), days(10), None));
        assert!(seen.follow(day(148), days(0), None));
        assert!(!seen.follow(day(156), days(0), None));
        assert!(seen.follow(day(156), days(0), Some(day(156))));
    }
}
