//! The formats of a string: their aliases, and the checks of those that have one.

use email_address::{EmailAddress, Options};
use url::Url;

use super::FieldFormat;

/// The format that an author means by a trimmed, lower-case name.
pub(super) fn named(name: &str) -> Option<FieldFormat> {
    match name {
        "textarea" | "multi-line" | "multi_line" | "longtext" | "long-text" | "long_text" => {
            Some(FieldFormat::Multiline)
        }
        "datetime" => Some(FieldFormat::DateTime),
        "url" => Some(FieldFormat::Uri),
        "crontab" => Some(FieldFormat::Cron),
        canonical => canonical.parse().ok(),
    }
}

/// What to tell a person whose text does not have the format.
pub(super) fn fault(format: FieldFormat, text: &str) -> Option<&'static str> {
    let (fits, fault) = match format {
        FieldFormat::Date => (date(text).is_some(), "must be a date that exists, written like 2027-01-31"),
        FieldFormat::DateTime => (
            date_time(text).is_some(),
            "must be a date and time with a zone, like 2027-01-31T09:00:00Z or 2027-01-31T09:00:00+02:00",
        ),
        FieldFormat::Email => (is_email(text), "must be an email address, like name@example.com"),
        FieldFormat::Uri => (uri(text).is_some(), "must be a whole address, like https://example.com/page"),
        FieldFormat::Multiline | FieldFormat::Cron => return None,
    };
    (!fits).then_some(fault)
}

/// Numbers of fixed widths between separators. Date libraries take far more spellings than RFC 3339 does.
fn numbers<const N: usize>(text: &str, separator: char, widths: [usize; N]) -> Option<[i16; N]> {
    let mut parts = text.split(separator);
    let mut numbers = [0; N];
    for (number, width) in numbers.iter_mut().zip(widths) {
        *number = parts.next().filter(|part| part.len() == width && is_digits(part))?.parse().ok()?;
    }
    parts.next().is_none().then_some(numbers)
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn date(text: &str) -> Option<jiff::civil::Date> {
    let [year, month, day] = numbers(text, '-', [4, 2, 2])?;
    jiff::civil::Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()
}

fn date_time(text: &str) -> Option<()> {
    let (day, rest) = text.split_once(['T', 't'])?;
    date(day)?;
    let (clock, offset) = match rest.strip_suffix(['Z', 'z']) {
        Some(clock) => (clock, "00:00"),
        None => rest.split_once(['+', '-'])?,
    };
    let (clock, fraction) = clock.split_once('.').unwrap_or((clock, "0"));
    let time = numbers(clock, ':', [2, 2, 2])?;
    let offset = numbers(offset, ':', [2, 2])?;
    matches!((time, offset, is_digits(fraction)), ([..24, ..60, ..60], [..24, ..60], true)).then_some(())
}

fn is_email(text: &str) -> bool {
    let options = Options::default().with_required_tld().without_display_text();
    EmailAddress::parse_with_options(text, options).is_ok()
}

/// An absolute URI. The parser would quietly mend spaces and backslashes, which the reader of the text may not.
pub(super) fn uri(text: &str) -> Option<Url> {
    let needs_mending = text.contains(|c: char| c.is_whitespace() || c.is_control() || c == '\\');
    if needs_mending { None } else { Url::parse(text).ok() }
}
