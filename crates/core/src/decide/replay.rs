//! An event that the session has already, and what its sender may do about the call.

use crate::admit::Admitted;
use crate::gating::Gating;
use crate::model::{AppendResult, Capture, Data, Error, EventType, PartState, PolicyOutcome, Reason, Result};
use crate::session::{Identity, Marks};
use crate::{Session, wording};

/// How an event of a batch comes to have a seq.
#[derive(Debug, Clone, Copy)]
pub(super) enum Placement {
    /// It was appended now.
    New(u64),
    /// It was appended by an earlier try with the same id.
    Retry(u64),
    /// Another event opened the same call, as this part.
    Repeat { part: u64, args_differ: bool },
}

impl Placement {
    pub fn result(self, session: &Session) -> AppendResult {
        let (seq, is_senders, args_differ) = match self {
            Self::New(seq) | Self::Retry(seq) => (seq, true, false),
            Self::Repeat { part, args_differ } => (part, false, args_differ),
        };
        let row = session.event(seq);
        let part = row.and_then(|row| session.part(row.part));
        let began_the_run = row.zip(part).is_some_and(|(row, part)| {
            let is_free =
                part.gating == Gating::Plain && matches!(part.judged, None | Some(PolicyOutcome::Allow));
            row.kind == EventType::ToolClaimed || (part.number == seq && is_free)
        });
        let (state, is_guided) =
            (part.and_then(|part| part.state), row.is_some_and(|row| row.marks.has(Marks::GUIDED)));
        AppendResult {
            seq,
            turn: session.turn_at(seq),
            part: row.map(|row| row.part).filter(|&part| part != 0),
            state,
            duplicate: !matches!(self, Self::New(_)),
            guidance: if is_guided { wording::failure_guidance() } else { Vec::new() },
            may_run: is_senders && began_the_run && state == Some(PartState::Running),
            args_differ,
            dropped: session.dropped.get(seq).cloned().unwrap_or_default(),
            _non_exhaustive: (),
        }
    }
}

/// The call that an event's `effect_key` finds.
pub(super) fn same_effect(session: &Session, event: &Admitted) -> Option<Placement> {
    matches!(&event.data, Data::ToolStarted(call) if call.effect_key.is_some()).then_some(())?;
    let effect = session.live_effect(&Identity::of(&event.data, &event.prints)?)?;
    let args_differ = effect.args.is_some_and(|args| args != event.prints.args.unwrap_or_default().exact);
    Some(Placement::Repeat { part: effect.part, args_differ })
}

/// The call of this turn that an event's `key` or `occurrence` finds.
pub(super) fn same_call(session: &Session, event: &Admitted) -> Result<Option<Placement>> {
    let Some(call) = Identity::of(&event.data, &event.prints) else { return Ok(None) };
    let (field, nth) = match call.occurrence {
        Some(nth) => ("occurrence", nth),
        None if call.has_key => ("key", 0),
        None => return Ok(None),
    };
    let invalid = |fault: String| Err(Error::field(Reason::InvalidEvent, field, fault));
    let stripped = || invalid("cannot be used on a call whose values keys_only capture drops".to_owned());
    let (gating, found) = (Gating::of(&event.data), session.repeat(&call, nth));
    // A call that the policy holds keeps its values.
    let is_plain = found
        .map_or(event.gating(), |part| if gating == Gating::Plain { part.gating } else { gating })
        == Gating::Plain;
    if is_plain && session.settings().capture == Capture::KeysOnly {
        // A denial has no effect to repeat, so it need not be found again.
        let rule = event.judged.as_ref().and_then(|judged| judged.rule.as_ref());
        return if rule.is_some_and(|it| it.judgement.outcome == PolicyOutcome::Deny) {
            Ok(None)
        } else {
            stripped()
        };
    }
    match found {
        Ok(part) if part.values_dropped => stripped(),
        Ok(part) if part.sent_as == gating => {
            check_obeyed(session, event, part.number)?;
            Ok(Some(Placement::Repeat { part: part.number, args_differ: false }))
        }
        Ok(part) => invalid(format!(
            "names part {}, which has the same arguments but is gated differently",
            part.number
        )),
        // Its sender has also counted the calls that the effect key found.
        Err(count) if nth == count || call.effect_key.is_some() => Ok(None),
        Err(count) => invalid(format!("is {nth}, but the next such call in this turn is number {count}")),
    }
}

/// A sender that does not wait for the ledger's word would take a call that the policy has stopped for one to run.
pub(super) fn check_obeyed(session: &Session, event: &Admitted, found: u64) -> Result<()> {
    let (Data::ToolStarted(call), Some(part)) = (&event.data, session.part(found)) else { return Ok(()) };
    let (reason, verb) = match part.judged.filter(|_| !call.obeys_policy()) {
        Some(PolicyOutcome::Ask) if part.gating == Gating::Confirmed => (Reason::ApprovalRequired, "holds"),
        Some(PolicyOutcome::Deny) if part.state == Some(PartState::Declined) => {
            (Reason::PolicyDenied, "denied")
        }
        _ => return Ok(()),
    };
    Err(Error::new(
        reason,
        format!("this call is part {found}, which the policy {verb}; do not run it without `obey_policy`"),
    ))
}
