//! Exact decimal numbers. A power of ten is never expanded, so `1e999999999` costs what `1` does.

use std::cmp::Ordering;
use std::str::FromStr;

use smallvec::SmallVec;

use crate::Json;

/// In ASCII.
type Digits = SmallVec<[u8; 16]>;

/// `digits` × 10^`power`. Equal numbers have equal fields.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Number {
    negative: bool,
    /// No zero at either end, and none at all for zero.
    digits: Digits,
    power: i128,
}

impl Number {
    /// Reads a JSON number, or a decimal as people write one: `+1`, `.5`, `007`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let negative = text.starts_with('-');
        let (whole, rest) = split_digits(text.strip_prefix(['-', '+']).unwrap_or(text).as_bytes());
        let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), split_digits);
        let exponent: i64 = match rest {
            _ if whole.is_empty() && fraction.is_empty() => return None,
            [] => 0,
            [b'e' | b'E', exponent @ ..] => str::from_utf8(exponent).ok()?.parse().ok()?,
            _ => return None,
        };
        let mut digits: Digits =
            whole.iter().chain(fraction).copied().skip_while(|&digit| digit == b'0').collect();
        let Some(last) = digits.iter().rposition(|&digit| digit != b'0') else {
            return Some(Self::default());
        };
        let power = i128::from(exponent) + (digits.len() - 1 - last) as i128 - fraction.len() as i128;
        digits.truncate(last + 1);
        Some(Self { negative, digits, power })
    }

    pub(crate) fn of(json: &Json) -> Option<Self> {
        Self::parse(json.as_str())
    }

    pub(crate) const fn is_integer(&self) -> bool {
        self.power >= 0
    }

    /// The number as a count, unless it is negative or a fraction. One past the range is as good as endless.
    pub(crate) fn count(&self) -> Option<u64> {
        let count = self.to_i128().and_then(|whole| whole.try_into().ok()).unwrap_or(u64::MAX);
        (!self.negative && self.is_integer()).then_some(count)
    }

    /// The number, if it is an integer that fits.
    pub(crate) fn to_i128(&self) -> Option<i128> {
        let digits: i128 = if self.digits.is_empty() { 0 } else { self.digits_as()? };
        let scale = 10_i128.checked_pow(self.power.try_into().ok()?)?;
        digits.checked_mul(scale * i128::from(self.sign()))
    }

    /// Its whole part, and its fraction in units of the last place, if it is not negative and each has no more
    /// digits than that.
    pub(crate) fn to_fixed(&self, places: u32) -> Option<(u128, u128)> {
        let (mut whole, mut fraction) = (0, 0);
        for (digit, power) in self.digits.iter().rev().zip(self.power..) {
            let (sum, power) =
                if power < 0 { (&mut fraction, power + i128::from(places)) } else { (&mut whole, power) };
            let power = u32::try_from(power).ok().filter(|&power| power < places)?;
            *sum += u128::from(digit - b'0') * 10_u128.pow(power);
        }
        (!self.negative).then_some((whole, fraction))
    }

    /// Whether [`Self::is_multiple_of`] can divide by it: it is positive and has at most 19 digits that count.
    pub(crate) fn is_step(&self) -> bool {
        !self.negative && matches!(self.digits.len(), 1..=19)
    }

    pub(crate) fn is_multiple_of(&self, step: &Self) -> bool {
        let Some(divisor) = step.digits_as::<u64>().map(u128::from) else { return false };
        // Past 64 zeros, more bring no factor that a 64-bit divisor could lack.
        let Ok(zeros) = usize::try_from((self.power - step.power).min(64)) else {
            return self.digits.is_empty();
        };
        let digits = self.digits.iter().map(|digit| digit - b'0').chain(std::iter::repeat_n(0, zeros));
        digits.fold(0, |rest, digit| (rest * 10 + u128::from(digit)) % divisor) == 0
    }

    fn sign(&self) -> i8 {
        if self.negative { -1 } else { i8::from(!self.digits.is_empty()) }
    }

    fn digits_as<T: FromStr>(&self) -> Option<T> {
        str::from_utf8(&self.digits).ok()?.parse().ok()
    }

    fn magnitude(&self) -> (i128, &[u8]) {
        (self.power + self.digits.len() as i128, &self.digits)
    }
}

fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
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
