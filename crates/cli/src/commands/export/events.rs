//! Events as JSON Lines.

use std::io::Write;
use std::ops::Not;

use interlog_core::analysis::Period;
use interlog_core::model::{Event, Imported, SessionInfo};
use serde::Serialize;

use super::Sink;
use crate::output::safe_json;

pub struct Lines<'a> {
    pub out: &'a mut (dyn Write + Send),
    pub period: Period,
    pub keys_only: bool,
    pub is_terminal: bool,
    pub imported: Option<Imported>,
    pub written: u64,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    event: Event,
    /// On every line, so that `import` refuses any piece of such a file.
    #[serde(skip_serializing_if = "Not::not")]
    keys_only: bool,
    /// Of the session, and no part of the event.
    #[serde(skip_serializing_if = "Option::is_none")]
    imported: Option<&'a Imported>,
}

impl Sink for Lines<'_> {
    fn begin_session(&mut self, session: &SessionInfo) {
        self.imported.clone_from(&session.imported);
    }

    fn event(&mut self, event: Event) -> anyhow::Result<()> {
        // The events of a batch share one time, so a period never splits one.
        if !self.period.holds(event.time) {
            return Ok(());
        }
        let event = if self.keys_only { event.without_values() } else { event };
        let line = serde_json::to_string(&Line {
            event,
            keys_only: self.keys_only,
            imported: self.imported.as_ref(),
        })?;
        let line = if self.is_terminal { safe_json(&line) } else { line };
        self.written += 1;
        Ok(writeln!(self.out, "{line}")?)
    }

    fn end_session(&mut self) -> anyhow::Result<()> {
        Ok(())
    }

    fn finish(self: Box<Self>) -> anyhow::Result<u64> {
        Ok(self.written)
    }
}
