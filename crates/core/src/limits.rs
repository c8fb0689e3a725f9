//! Every limit on what a request may hold.

use crate::model::{Error, Json, Reason, Result};

const MIB: usize = 1 << 20;

/// Past any of these a request gets `TOO_LARGE`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Limits {
    /// Bytes in a name.
    pub name_bytes: usize,
    /// Bytes of text and JSON in one event.
    pub event_bytes: usize,
    /// Events in one batch.
    pub batch_events: usize,
    /// Bytes of text and JSON in one batch.
    pub batch_bytes: usize,
    /// Nesting of a JSON value, up to [`crate::model::json::MAX_DEPTH`].
    pub json_depth: usize,
    /// Fields in a form.
    pub form_fields: usize,
    /// Choices in a field.
    pub field_choices: usize,
    /// Events in a session. Those that settle or close always fit.
    pub session_events: u64,
    /// Parts of a session that wait for a person or for a claim.
    pub waiting_parts: usize,
    /// Bytes in one text part.
    pub text_bytes: usize,
    /// Items in one page.
    pub page_items: usize,
    /// Bytes in one page, which always has room for one item.
    pub page_bytes: usize,
    /// Milliseconds in one wait.
    pub wait_ms: u64,
}

impl Limits {
    /// No setting allows more events in a batch, so a transport may refuse more without decoding them.
    pub const MOST_BATCH_EVENTS: usize = 10_000;

    /// Bytes in a session's settings as a whole, which each `session_configured` stores anew.
    pub const SETTINGS_BYTES: usize = 256 << 10;

    /// Bytes in the id of a call, a message or an option, unless a name may have more. A model's provider makes these.
    pub const ID_BYTES: usize = 4 << 10;

    /// Bytes in the partial output of one call, all of which its part holds.
    pub const PARTIAL_OUTPUT_BYTES: usize = MIB;

    /// The limits unless a setting changes them.
    pub const DEFAULT: Self = Self {
        name_bytes: 256,
        event_bytes: 4 * MIB,
        batch_events: 1_000,
        batch_bytes: 16 * MIB,
        json_depth: 64,
        form_fields: 200,
        field_choices: 1_000,
        session_events: 1_000_000,
        waiting_parts: 1_000,
        text_bytes: 16 * MIB,
        page_items: 1_000,
        page_bytes: 16 * MIB,
        wait_ms: 60_000,
    };

    /// Checks the name of a session or a checkpoint. These stand in URLs, so dot segments are out.
    pub fn check_name(&self, what: &str, name: &str) -> Result<()> {
        within(what, name.len(), self.name_bytes, "bytes")?;
        let fault = match name {
            "" => "must not be empty",
            "." | ".." => "must not be `.` or `..`",
            _ if name.contains(char::is_control) => "must not hold control characters",
            _ => return Ok(()),
        };
        Err(Error::field(Reason::InvalidRequest, what, fault))
    }

    pub(crate) fn id_bytes(&self) -> usize {
        Self::ID_BYTES.max(self.name_bytes)
    }

    /// The size of a page for which a request asked. Zero, like none, means the most allowed.
    pub fn page_size(&self, asked: Option<u32>) -> Result<usize> {
        match asked {
            None | Some(0) => Ok(self.page_items),
            Some(asked) => within("limit", asked as usize, self.page_items, "items").map(|()| asked as usize),
        }
    }

    /// Checks how many events a batch has.
    pub fn check_batch_length(&self, events: usize) -> Result<()> {
        within("events", events, self.batch_events, "events")
    }

    /// What the ledger works out can dwarf what was sent: a `$ref` is expanded, a default filled in.
    pub(crate) fn check_stored_bytes(&self, bytes: usize) -> Result<()> {
        within(
            "events",
            bytes,
            self.batch_bytes.saturating_mul(2),
            "bytes or more with their forms, outputs and settings",
        )
    }

    /// Checks the length of a wait.
    pub fn check_wait(&self, wait_ms: u64) -> Result<()> {
        within("wait_ms", wait_ms, self.wait_ms, "ms")
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self::DEFAULT
    }
}

pub(crate) fn within<N: PartialOrd + std::fmt::Display>(
    field: &str,
    size: N,
    limit: N,
    unit: &str,
) -> Result<()> {
    if size <= limit {
        return Ok(());
    }
    Err(Error::field(Reason::TooLarge, field, format!("has {size} {unit}; the limit is {limit}")))
}

pub(crate) fn within_depth(field: &str, value: &Json, limits: &Limits, unit: &str) -> Result<()> {
    value.depth_past(limits.json_depth).map_or(Ok(()), |depth| within(field, depth, limits.json_depth, unit))
}
