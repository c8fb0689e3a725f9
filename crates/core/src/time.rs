//! Points in time. The core never reads a clock; callers pass the time in.

use std::fmt;
use std::str::FromStr;
use std::time::{SystemTime, UNIX_EPOCH};

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A point in time, to the millisecond. Its text is RFC 3339 in UTC, and sorts as the time does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(u64);

impl Time {
    /// Early in the year 9999, which every language's date type can still hold.
    pub const MAX: Self = Self(253_370_764_800_000);

    /// How far the clocks of one ledger's servers may differ.
    pub const SKEW_MS: u64 = 60_000;

    /// The time this long after 1970, or [`Time::MAX`].
    pub fn from_millis(millis: u64) -> Self {
        Self(millis).min(Self::MAX)
    }

    /// Milliseconds since 1970.
    pub const fn as_millis(self) -> u64 {
        self.0
    }

    /// This much later, or [`Time::MAX`].
    pub fn plus_millis(self, millis: u64) -> Self {
        Self::from_millis(self.0.saturating_add(millis))
    }

    /// Whether it is further ahead of the clock than servers whose clocks are kept in step could explain.
    pub fn is_far_ahead_of(self, now: Self) -> bool {
        self > now.plus_millis(Self::SKEW_MS)
    }

    /// Reads an end of a range as people write it: RFC 3339, a date (its first moment in UTC), or an age such as `7d`.
    pub fn parse_bound(text: &str, now: Self) -> Result<Self, String> {
        let text = text.trim();
        let age = || {
            let age = u64::try_from(humantime::parse_duration(text).ok()?.as_millis()).ok()?;
            Some(Self(now.0.saturating_sub(age)))
        };
        let exact = text.parse().or_else(|_| format!("{text}T00:00:00Z").parse()).ok();
        exact.or_else(age).ok_or_else(|| "expected a time like 2026-03-01, 2026-03-01T09:30:00Z or 2h".into())
    }

    /// Milliseconds since `earlier`; zero if that is not earlier.
    pub const fn millis_since(self, earlier: Self) -> u64 {
        self.0.saturating_sub(earlier.0)
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        let since_epoch = time.duration_since(UNIX_EPOCH).unwrap_or_default();
        Self::from_millis(since_epoch.as_millis().try_into().unwrap_or(u64::MAX))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let timestamp = Timestamp::from_millisecond(self.0.cast_signed()).unwrap_or(Timestamp::MAX);
        write!(f, "{timestamp:.3}")
    }
}

impl FromStr for Time {
    type Err = jiff::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(Self::from_millis(text.parse::<Timestamp>()?.as_millisecond().try_into().unwrap_or(0)))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

/// For a frozen state. A time's own form is text.
pub(crate) mod millis {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::Time;

    pub fn serialize<S: Serializer>(time: &Time, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(time.as_millis())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Time, D::Error> {
        u64::deserialize(deserializer).map(Time::from_millis)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_has_a_fixed_width_and_reads_back() {
        assert_eq!(Time::from_millis(1_000).to_string(), "1970-01-01T00:00:01.000Z");
        assert_eq!("1970-01-01T01:00:01.5+01:00".parse::<Time>().unwrap(), Time::from_millis(1_500));
    }

    #[test]
    fn a_far_deadline_stays_a_date() {
        assert_eq!(Time::from_millis(5).plus_millis(u64::MAX).to_string(), "9999-01-01T00:00:00.000Z");
    }
}
