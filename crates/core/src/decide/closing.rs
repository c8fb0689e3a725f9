//! Endings that the ledger brings about itself.

use super::{Closure, Context, Refusal, Verdict, recovery, refuse};
use crate::admit::Inherited;
use crate::limits::within;
use crate::model::json::json_bytes;
use crate::model::{Error, PartState, Reason, Ruling, SessionConfigured, TurnStarted};
use crate::session::PartRow;
use crate::{Limits, Session};

pub(super) const ORPHANED: &str = "the parent session has ended";
pub(super) const CLOCK_WENT_BACK: &str = "the clock went back after its deadline was set";

pub(super) fn start_turn(session: &Session, turn: &TurnStarted) -> Result<Verdict, Refusal> {
    if !turn.supersede
        && let Some(part) = session.open_parts().find(|part| part.is(PartState::is_waiting))
    {
        let message =
            format!("part {} waits for a person; settle it first, or send `supersede`", part.number);
        return refuse(Reason::AwaitingHuman, part.number, message);
    }
    if turn.keep_approved
        && let Some(part) = session.open_parts().find(|part| part.state == Some(PartState::Approved))
    {
        let message =
            format!("part {} is approved and has not run; run it or withdraw it first", part.number);
        return refuse(Reason::AwaitingClaim, part.number, message);
    }
    Ok(close_all(session, PartState::Superseded, None))
}

pub(super) fn end_run(session: &Session, reason: &'static str) -> Verdict {
    close_all(session, PartState::Withdrawn, Some(reason))
}

fn close_all(session: &Session, held_becomes: PartState, reason: Option<&'static str>) -> Verdict {
    let mut parts: Vec<_> = session.open_parts().collect();
    // Approved parts first: with only those left, the session would look due to resume.
    parts.sort_by_key(|part| part.state != Some(PartState::Approved));
    let close = |part: &PartRow| match part.state {
        Some(PartState::Running) => Closure { part: part.number, state: PartState::Unknown, reason: None },
        _ => Closure { part: part.number, state: held_becomes, reason },
    };
    Verdict { before: parts.into_iter().map(close).collect(), ..Verdict::default() }
}

pub(super) fn configure(
    session: &Session,
    change: &SessionConfigured,
    inherited: Option<&Inherited>,
) -> Result<Verdict, Refusal> {
    let mut settings = session.settings().changed_by(change);
    let inherited = Inherited::requester_for(inherited, &settings);
    settings.requester = settings.requester.or(inherited.map(str::to_owned));
    for (whose, other) in [("", change.requester.as_deref()), ("the parent's ", inherited)] {
        if let Some((own, other)) =
            settings.requester.as_deref().zip(other).filter(|(own, other)| own != other)
        {
            let fault = format!("is {own:?} for good, and cannot be {whose}{other:?}");
            return Err(Error::field(Reason::InvalidEvent, "requester", fault).into());
        }
    }
    within("data", json_bytes(&settings), Limits::SETTINGS_BYTES, "bytes with the session's other settings")?;
    let stranded = session.open_parts().filter(|part| settings.headless && part.is(PartState::is_waiting));
    let after = stranded
        .map(|part| Closure { part: part.number, state: PartState::Unavailable, reason: None })
        .collect();
    Ok(Verdict {
        after,
        ruling: Ruling { settings: Some(settings), ..Ruling::NONE }.boxed(),
        ..Verdict::default()
    })
}

/// The held parts that may have run already, whose deadline has passed, or whose root has ended.
pub(super) fn overdue(session: &Session, context: &Context) -> Vec<Closure> {
    let close = |part: &PartRow| {
        let (state, reason) = match part {
            _ if recovery::may_have_run(session, part) => (PartState::Unknown, Some(recovery::RESTORED)),
            _ if part.deadline <= context.now => (PartState::Expired, None),
            // Nothing tells how much of its time is left.
            _ if part.timed_from.is_far_ahead_of(context.now) => (PartState::Expired, Some(CLOCK_WENT_BACK)),
            _ if context.orphaned => (PartState::Withdrawn, Some(ORPHANED)),
            _ => return None,
        };
        Some(Closure { part: part.number, state, reason })
    };
    session.open_parts().filter(|part| part.is(PartState::is_held)).filter_map(close).collect()
}
