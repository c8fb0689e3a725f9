//! Going on past a ledger's damage, and saying what it took.

use interlog_core::model::{Error, Reason, Result};
use interlog_store::embedded::Losses;

use crate::output::{self, count, paint, safe, style};

/// The most seqs that are listed for one session.
const SEQS: usize = 10;

/// A list that lacks damaged sessions ends with an error. This ends it quietly, and keeps the error for later.
pub fn past_damage<T>(next: Result<Option<T>>, damage: &mut Option<Error>) -> Result<Option<T>> {
    match next {
        Err(error) if error.reason == Reason::DataLoss && !error.fields.is_empty() => {
            *damage = Some(error);
            Ok(None)
        }
        next => next,
    }
}

/// A line for each session that has lost events.
pub fn print_losses(losses: &Losses) -> anyhow::Result<()> {
    for (session, seqs) in &losses.sessions {
        let mut listed: Vec<_> = seqs.iter().take(SEQS).map(u64::to_string).collect();
        listed.extend((seqs.len() > SEQS).then(|| "…".to_owned()));
        let (name, events) = (paint(style::BAD, safe(session)), count(seqs.len() as u64, "event"));
        output::line(format_args!("{name} lost {events}: {}", listed.join(", ")))?;
    }
    if losses.unattributed > 0 {
        let events = count(losses.unattributed, "more event");
        output::line(format_args!(
            "Up to {events} of sessions that cannot be told were lost. Any session may lack its last events."
        ))?;
    }
    Ok(())
}
