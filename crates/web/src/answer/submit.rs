//! Taking a posted answer to the ledger.

use interlog_core::input_schema;
use interlog_core::model::{Action, AppendRequest, Error, Part, Reason, Result};

use super::{Attempt, EPOCH, Edit, Posted, SEEN_SEQ, Step};
use crate::viewer::Viewer;

/// Returns what to show, unless the answer has been recorded. An error means that its outcome is not known.
pub async fn submit(viewer: &Viewer, session: &str, number: u64, posted: Posted) -> Result<Option<Attempt>> {
    if viewer.is_outdated(posted.get(EPOCH)) {
        // The same number may be another part's by now.
        let error =
            Error::new(Reason::StaleAnswer, "the ledger was restored after this was shown; nothing was sent");
        return Ok(Some(Attempt { error: Some(error), ..Attempt::default() }));
    }
    let part = viewer.part(session, number).await?;
    let error = match posted.step(&part) {
        Ok(Step::Append(data)) => {
            match viewer
                .engine
                .append(&viewer.caller, AppendRequest::new(session, [posted.event(*data)]))
                .await
            {
                Ok(_) => return Ok(None),
                // The form stays as it is, so that sending it again repeats the event's id.
                Err(error) if error.reason.is_transient() => return Err(error),
                Err(error) => Some(error),
            }
        }
        Ok(Step::Show) => check_edit(viewer, &part, &posted).await.err(),
        Err(error) => Some(error),
    };
    let is_too_late = error.as_ref().is_some_and(|error| error.reason != Reason::InvalidAnswer);
    let was_recorded = is_too_late && was_recorded(viewer, session, number, &posted).await?;
    Ok(Some(Attempt { error: error.filter(|_| !was_recorded), posted, was_recorded }))
}

/// So that nobody reviews an edit that the ledger would refuse.
async fn check_edit(viewer: &Viewer, part: &Part, posted: &Posted) -> Result<()> {
    let (Some(schema), Some(edit)) = (part.input_schema.clone(), Edit::of(part, posted)?) else {
        return Ok(());
    };
    let checked =
        viewer.engine.in_turn(&viewer.caller, move || input_schema::validate(&schema, &edit.args)).await?;
    checked.map_err(|faults| Error::fields(Reason::InvalidAnswer, faults))
}

/// Whether an earlier answer from the same form, of which the person may never have heard, stands.
async fn was_recorded(viewer: &Viewer, session: &str, number: u64, posted: &Posted) -> Result<bool> {
    let seen_seq = posted.get(SEEN_SEQ).and_then(|seq| seq.parse().ok());
    let Some((prefix, seen_seq)) = posted.id_prefix().zip(seen_seq) else { return Ok(false) };
    let since = viewer.events(session, seen_seq, usize::MAX).await?.events;
    let part = viewer.part(session, number).await?;
    let has_voted = viewer.engine.person(&viewer.caller).is_ok_and(|person| part.has_vote_of(&person.name));
    let stands = !part.is_waiting() || has_voted && posted.action(&part).is_ok_and(|it| it == Action::Accept);
    Ok(stands && since.iter().any(|event| event.part == Some(number) && event.id.starts_with(&prefix)))
}
