//! Exact decimal numbers. A power of ten is never expanded, so `1e999999999` costs what `1` does.

use std::cmp::Ordering;

use crate::Json;

/// `digits` × 10^`power`. Equal numbers have equal fields.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Number {
    negative: bool,
    /// No zero at either end, and none at all for zero.
    digits: String,
    power: i128,
}

impl Number {
    /// Reads a JSON number, or a decimal as people write one: `+1`, `.5`, `007`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let exponent: i64 = exponent.parse().ok()?;
        let magnitude = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
        let (whole, fraction) = magnitude.split_once('.').unwrap_or((magnitude, ""));
        let written = [whole, fraction].concat();
        if written.is_empty() || !written.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let leading = written.trim_end_matches('0');
        let power = i128::from(exponent) + (written.len() - leading.len()) as i128 - fraction.len() as i128;
        Some(match leading.trim_start_matches('0') {
            "" => Self::default(),
            digits => Self { negative: mantissa.starts_with('-'), digits: digits.to_owned(), power },
        })
    }

    pub(super) fn of(json: &Json) -> Option<Self> {
        Self::parse(json.as_str())
    }

    pub(crate) const fn is_integer(&self) -> bool {
        self.power >= 0
    }

    /// The number as a count, unless it is negative or a fraction. One past the range is as good as endless.
    pub(super) fn count(&self) -> Option<u64> {
        let count = self.to_i128().and_then(|whole| whole.try_into().ok()).unwrap_or(u64::MAX);
        (!self.negative && self.is_integer()).then_some(count)
    }

    /// The number, if it is an integer that fits.
    pub(crate) fn to_i128(&self) -> Option<i128> {
        let digits: i128 = if self.digits.is_empty() { 0 } else { self.digits.parse().ok()? };
        let scale = 10_i128.checked_pow(self.power.try_into().ok()?)?;
        digits.checked_mul(scale * i128::from(self.sign()))
    }

    /// Whether [`Self::is_multiple_of`] can divide by it: it is positive and has at most 19 digits that count.
    pub(super) const fn is_step(&self) -> bool {
        !self.negative && matches!(self.digits.len(), 1..=19)
    }

    pub(super) fn is_multiple_of(&self, step: &Self) -> bool {
        let Ok(divisor) = step.digits.parse::<u64>().map(u128::from) else { return false };
        // Past 64 zeros, more bring no factor that a 64-bit divisor could lack.
        let Ok(zeros) = usize::try_from((self.power - step.power).min(64)) else {
            return self.digits.is_empty();
        };
        let digits = self.digits.bytes().map(|digit| digit - b'0').chain(std::iter::repeat_n(0, zeros));
        digits.fold(0, |rest, digit| (rest * 10 + u128::from(digit)) % divisor) == 0
    }

    fn sign(&self) -> i8 {
        if self.negative { -1 } else { i8::from(!self.digits.is_empty()) }
    }

    fn magnitude(&self) -> (i128, &str) {
        (self.power + self.digits.len() as i128, &self.digits)
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        let magnitudes = self.magnitude().cmp(&other.magnitude());
        self.sign().cmp(&other.sign()).then(if self.negative { magnitudes.reverse() } else { magnitudes })
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
