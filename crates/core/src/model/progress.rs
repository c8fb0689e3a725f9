//! How far a running call is.
#![expect(missing_docs, reason = "each field is documented once, in proto/interlog/v1/views.proto")]

use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize, Serializer};
use serde_with::skip_serializing_none;

use super::growing::growing;
use super::{Data, Event, Time, ToolProgress};

/// An amount of work, in any unit. The ledger takes only those that are finite and not negative.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd, Deserialize)]
pub struct Amount(pub f64);

growing! {
    /// What a call has reported while it ran.
    #[skip_serializing_none]
    #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
    #[serde(default)]
    pub struct CallProgress {
        pub message: Option<String>,
        pub done: Option<Amount>,
        pub total: Option<Amount>,
        pub output: String,
        pub updated_at: Time,
    }

    /// A call's next report.
    #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
    pub struct ProgressDelta {
        pub part: u64,
        pub progress: CallProgress,
    }
}

impl CallProgress {
    /// What this event reports, if it is a report.
    pub fn of(event: &Event) -> Option<Self> {
        let Data::ToolProgress(report) = &event.data else { return None };
        let ToolProgress { message, done, total, output, .. } = report.clone();
        let output = output.unwrap_or_default();
        Some(Self { message, done, total, output, updated_at: event.time, _non_exhaustive: () })
    }

    /// Moves it on by the next report.
    pub fn advance(&mut self, next: Self) {
        self.output.push_str(&next.output);
        self.updated_at = next.updated_at;
        if next.message.is_some() || next.done.is_some() || next.total.is_some() {
            (self.message, self.done, self.total) = (next.message, next.done, next.total);
        }
    }

    /// From 0 to 1, if the total is known.
    pub fn fraction(&self) -> Option<f64> {
        let total = self.total.filter(|total| total.0 > 0.0)?;
        Some((self.done.unwrap_or_default().0 / total.0).clamp(0.0, 1.0))
    }

    /// The amounts and the message in a line, such as `3 of 10 · Copying`.
    pub fn status(&self) -> Option<String> {
        let amounts = match (self.done, self.total) {
            (done, Some(total)) => Some(format!("{} of {total}", done.unwrap_or_default())),
            (done, None) => done.map(|done| done.to_string()),
        };
        let words: Vec<_> =
            amounts.into_iter().chain(self.message.clone().filter(|it| !it.is_empty())).collect();
        (!words.is_empty()).then(|| words.join(" · "))
    }

    /// The last lines of the output, with no line break after them.
    pub fn tail(&self, lines: usize) -> &str {
        let output = self.output.trim_end_matches(['\r', '\n']);
        let cut = output.rmatch_indices('\n').nth(lines.saturating_sub(1));
        cut.and_then(|(at, _)| output.get(at + 1..)).unwrap_or(output)
    }
}

impl ToolProgress {
    /// Whether it replaces the message and the amounts.
    pub(crate) const fn has_status(&self) -> bool {
        self.message.is_some() || self.done.is_some() || self.total.is_some()
    }

    pub(crate) fn output_bytes(&self) -> usize {
        self.output.as_ref().map_or(0, String::len)
    }
}

impl Hash for Amount {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // Adding zero makes minus zero plain zero, which it equals.
        (self.0 + 0.0).to_bits().hash(state);
    }
}

/// A whole number is written as one.
impl Serialize for Amount {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let whole = self.0 as u64;
        if whole as f64 == self.0 {
            serializer.serialize_u64(whole)
        } else {
            serializer.serialize_f64(self.0)
        }
    }
}

/// To two decimal places at most.
impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{:.2}", self.0).trim_end_matches('0').trim_end_matches('.'))
    }
}
