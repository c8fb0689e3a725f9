//! Which part an event means.

use super::{Refusal, Verdict};
use crate::Session;
use crate::digest::Digest;
use crate::form::quoted;
use crate::gating::Gating;
use crate::model::{Error, Reason, RenderHint, Result};
use crate::session::PartRow;

pub(crate) fn numbered(session: &Session, number: u64) -> Result<&PartRow> {
    session
        .part(number)
        .ok_or_else(|| Error::field(Reason::PartNotFound, "part", format!("there is no part {number}")))
}

/// The call that an event names by `part`, or else by `call_id`.
pub(super) fn call<'a>(
    session: &'a Session,
    call_id: Option<&str>,
    part: Option<u64>,
) -> Result<&'a PartRow> {
    let Some(number) = part else {
        let call_id = call_id.unwrap_or_default();
        let missing = || {
            Error::field(Reason::PartNotFound, "call_id", format!("no call has the id {}", quoted(call_id)))
        };
        return newest(session, call_id)?.ok_or_else(missing);
    };
    let part = numbered(session, number)?;
    if part.gating == Gating::Text {
        return Err(Error::field(
            Reason::InvalidEvent,
            "part",
            format!("part {number} is a text, not a call"),
        ));
    }
    if call_id.is_some_and(|call_id| Digest::of(call_id) != part.call) {
        return Err(Error::field(Reason::InvalidEvent, "call_id", format!("is not the id of part {number}")));
    }
    Ok(part)
}

fn newest<'a>(session: &'a Session, call_id: &str) -> Result<Option<&'a PartRow>> {
    let Some(call) = session.calls.get(Digest::of(call_id)) else { return Ok(None) };
    if call.open > 1 {
        let message = format!("{} open calls have the id {}; name one by `part`", call.open, quoted(call_id));
        return Err(Error::new(Reason::AmbiguousCall, message));
    }
    Ok(session.part(call.newest))
}

/// A hint by call id stays in the current turn, where its call may be yet to come.
pub(super) fn place_hint(session: &Session, hint: &RenderHint) -> Result<Verdict, Refusal> {
    let part = match (&hint.call_id, hint.part) {
        (Some(call_id), None) => {
            newest(session, call_id)?.filter(|part| part.number > session.current_turn().start)
        }
        (call_id, part) => Some(call(session, call_id.as_deref(), part)?),
    };
    Ok(Verdict { part: part.map(|part| part.number), ..Verdict::default() })
}
