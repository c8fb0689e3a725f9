//! What a turn or a call has used up, in exact numbers.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::AddAssign;
use std::str::FromStr;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Json;
use super::json::number::Number;

/// Quantities by name, such as `input_tokens` or `cost_usd`.
pub type Usage = BTreeMap<String, Quantity>;

/// Room for every digit of a float down to 10^-19, since runtimes work out their costs in floats.
const PLACES: u32 = 36;
const ONE: u128 = 10_u128.pow(PLACES);

/// A decimal that is not negative, and is summed with no rounding. In JSON it is a number, or a string that holds one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity {
    whole: u128,
    /// In units of the last place.
    fraction: u128,
}

/// Text that is no [`Quantity`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("must be a number that is not negative, with at most 36 digits on either side of its point")]
#[non_exhaustive]
pub struct BadQuantity;

impl Quantity {
    /// The most that one event may report, so that no sum overflows.
    pub(crate) const MOST: Self = Self { whole: u64::MAX as u128, fraction: 0 };

    /// How much more it is than the other, unless it is less.
    pub fn checked_sub(self, other: Self) -> Option<Self> {
        let borrow = u128::from(self.fraction < other.fraction);
        let whole = self.whole.checked_sub(other.whole)?.checked_sub(borrow)?;
        Some(Self { whole, fraction: self.fraction + borrow * ONE - other.fraction })
    }
}

impl From<u64> for Quantity {
    fn from(whole: u64) -> Self {
        Self { whole: whole.into(), fraction: 0 }
    }
}

impl AddAssign for Quantity {
    fn add_assign(&mut self, more: Self) {
        let fraction = self.fraction.saturating_add(more.fraction);
        let carry = u128::from(fraction >= ONE);
        self.whole = self.whole.saturating_add(more.whole).saturating_add(carry);
        self.fraction = fraction - carry * ONE;
    }
}

impl FromStr for Quantity {
    type Err = BadQuantity;

    fn from_str(text: &str) -> Result<Self, BadQuantity> {
        let (whole, fraction) = Number::parse(text).and_then(|it| it.to_fixed(PLACES)).ok_or(BadQuantity)?;
        Ok(Self { whole, fraction })
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let padded = format!("{}.{:0places$}", self.whole, self.fraction, places = PLACES as usize);
        f.pad(padded.trim_end_matches('0').trim_end_matches('.'))
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match serializer.is_human_readable() {
            true => Json::or_string(&self.to_string()).serialize(serializer),
            false => (self.whole, self.fraction).serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match deserializer.is_human_readable() {
            true => Json::deserialize(deserializer)?.to_plain_text().parse().map_err(D::Error::custom),
            false => Deserialize::deserialize(deserializer).map(|(whole, fraction)| Self { whole, fraction }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum(terms: &[&str]) -> String {
        let mut sum = Quantity::default();
        terms.iter().for_each(|term| sum += serde_json::from_str(term).unwrap());
        serde_json::to_string(&sum).unwrap()
    }

    #[test]
    fn sums_are_exact() {
        assert_eq!(sum(&["0.1", "0.2"]), "0.3");
        assert_eq!(sum(&["0.75", "\"0.25\"", "9e1", "9"]), "100");
        assert_eq!(
            sum(&["9007199254740993", "1.2300000000000001e-7"]),
            "9007199254740993.00000012300000000000001"
        );
        assert_eq!(sum(&["0", "-0.0"]), "0");
    }

    #[test]
    fn differences_are_exact() {
        let less =
            |one: &str, other: &str| one.parse::<Quantity>().unwrap().checked_sub(other.parse().unwrap());
        assert_eq!(
            [less("1.1", "0.3"), less("2", "2"), less("0.1", "0.3")],
            ["0.8", "0", "-"].map(|it| it.parse().ok())
        );
    }

    #[test]
    fn what_cannot_be_kept_exactly_is_refused() {
        for text in ["-1", "1e36", "1e-37", "1e999999999", "NaN", "", "1,5", "true"] {
            assert_eq!(text.parse::<Quantity>(), Err(BadQuantity), "{text}");
        }
    }
}
