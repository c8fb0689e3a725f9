//! Events that another ledger stored. `apply` trusts the log, so each must be one that the rules could have
//! produced from the events before it.
//!
//! Forms and answers are not read again, no policy is evaluated, and wording is not compared: those are history, and a newer reader
//! must not refuse an older ledger's.

use super::{Context, Envelope, Refusal, Sender, Verdict, closing, decide, numbered, recovery, replay};
use crate::admit::{Admitted, Finding, Inherited, Judged, check_event_id, check_name, normalise};
use crate::digest::{ArgsPrint, Digest, Prints};
use crate::limits::within;
use crate::model::json::json_bytes;
use crate::model::{
    Data, Elicitation, Error, Event, Json, KEY_ATTRIBUTE, PartClosed, PartState, Reason, Result, Role,
    Ruling, Time, ToolStarted,
};
use crate::policy::Match;
use crate::{LEDGER_ACTOR, Limits, Session, access};

/// How far another machine's clock may be ahead. A session's time never goes back, so one from the far
/// future would date all later events.
const CLOCK_SKEW_MS: u64 = 60 * 60 * 1_000;

impl Event {
    /// Whether the two differ at most in how their JSON is spelt.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let print = |event: &Self| Json::of(event).ok().map(Digest::of);
        self == other || print(self).is_some_and(|own| Some(own) == print(other))
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        let names = self.session.len() + self.actor.len() + self.id.len();
        let ruling = self.ruling.as_ref().map_or(0, |ruling| size_of::<Ruling>() + json_bytes(ruling));
        size_of::<Self>() + names + json_bytes(&self.data) + ruling
    }
}

impl Session {
    /// Checks that a stored event can be the next one, and folds it in.
    pub fn import(&mut self, event: &Event, limits: &Limits, now: Time) -> Result<()> {
        self.check_recognized()?;
        check_form(event, limits)?;
        let prints = Prints::of(&event.id, &event.actor, &event.data);
        self.check_place(event, &prints, now)?;
        if event.opens_part() || (event.state.is_none() && !is_ending(&event.data)) {
            within("session", event.seq, limits.session_events, "events with this one")?;
        }
        let verdict = match &event.data {
            Data::PartClosed(closed) if event.actor == LEDGER_ACTOR => {
                self.own_closure(closed, event.time)?
            }
            _ if self.reuses_for_no_arguments(event, &prints) => {
                Verdict::moves(event.seq, PartState::Approved, event.ruling().clone())
            }
            _ => self.decide_again(event, prints, limits)?,
        };
        check_verdict(event, &verdict)?;
        self.all_or_nothing(|session| {
            session.apply(event, &prints);
            Ok(())
        })
    }

    fn check_place(&self, event: &Event, prints: &Prints, now: Time) -> Result<()> {
        agree("seq", Some(event.seq), Some(self.last_seq() + 1))?;
        let turn = self.turn() + u64::from(matches!(event.data, Data::TurnStarted(_)));
        agree("turn", Some(event.turn), Some(turn))?;
        if event.time < self.head.time {
            return invalid("time", format!("is before that of the event before it, {}", self.head.time));
        }
        if event.time > now.plus_millis(CLOCK_SKEW_MS) {
            return invalid("time", format!("is in the future; the ledger's clock says {now}"));
        }
        match self.ids.get(prints.id) {
            Some(seq) => invalid("id", format!("belongs to event {seq} already")),
            None => Ok(()),
        }
    }

    fn own_closure(&self, closed: &PartClosed, time: Time) -> Result<Verdict> {
        let part = numbered(self, closed.part)?;
        let is_possible = match closed.state {
            PartState::Expired if closed.reason.as_deref() == Some(closing::CLOCK_WENT_BACK) => {
                part.is(PartState::is_held) && part.deadline < Time::MAX
            }
            PartState::Expired => part.is(PartState::is_held) && part.deadline <= time,
            PartState::Superseded | PartState::Withdrawn => part.is(PartState::is_held),
            PartState::Unavailable => part.is(PartState::is_waiting),
            PartState::Unknown if closed.reason.as_deref() == Some(recovery::RESTORED) => {
                part.state == Some(PartState::Approved)
            }
            PartState::Unknown => part.state == Some(PartState::Running),
            _ => false,
        };
        if !is_possible {
            return invalid(
                "state",
                format!("the ledger cannot close part {} as {} here", closed.part, closed.state),
            );
        }
        Ok(Verdict::moves(closed.part, closed.state, Ruling::NONE))
    }

    /// The first release told `{}` from other ways to give no arguments, so a decision on one left the others alone.
    fn reuses_for_no_arguments(&self, event: &Event, prints: &Prints) -> bool {
        let (Data::ToolStarted(call), none) = (&event.data, ArgsPrint::of(None)) else { return false };
        let given = event.ruling().reused_from.and_then(|part| self.gates.get(part));
        call.reuse_approval
            && prints.args == Some(none)
            && given.is_some_and(|gate| {
                gate.tool == Digest::of(&call.tool) && gate.approved_args == Some(none.exact)
            })
    }

    fn decide_again(&self, event: &Event, prints: Prints, limits: &Limits) -> Result<Verdict> {
        let finding = match &event.data {
            Data::Elicitation(_) => {
                Finding::Form(event.ruling().form.clone().map(Box::new).ok_or_else(String::new))
            }
            Data::Answer(answer) => {
                let asked =
                    self.gates.get(answer.part).filter(|_| event.state.is_some_and(PartState::is_held));
                // The first release told `{}` from other ways to give no arguments.
                let was_edit = event.ruling().edited && answer.content == Some(Json::empty_object());
                let edited = asked
                    .zip(prints.args)
                    .is_some_and(|(gate, given)| was_edit || gate.args.exact != given.exact);
                Finding::Review(Box::new(Ok(Ruling { edited, ..Ruling::NONE })))
            }
            _ => Finding::None,
        };
        // The sender's role is not stored, and a responder's is the one that no mode restricts.
        let mut admitted = Admitted {
            id: event.id.clone(),
            data: event.data.clone(),
            prints,
            finding,
            role: Role::Responder,
            judged: Some(Box::new(stored_judgement(event))),
        };
        if let Data::ToolStarted(call) = &mut admitted.data {
            // Asking a person was never wrong, whichever calls its ledger took for identical.
            call.reuse_approval &= event.state == Some(PartState::Approved);
        }
        if replay::same_effect(self, &admitted).is_some() {
            return invalid(
                "effect_key",
                "belongs to an earlier call that has, or may yet have, that effect",
            );
        }
        // Whether a parent had ended by then is in another session's log.
        let orphaned = event.state == Some(PartState::Withdrawn);
        let context = Context { now: event.time, limits, orphaned, new_id: String::new };
        let inherited = event
            .ruling()
            .settings
            .clone()
            .and_then(|it| Some(Inherited { parent: it.parent?, requester: it.requester }));
        let sender = Sender::Stored(event.ruling().person.as_deref());
        let envelope = Envelope { actor: &event.actor, sender, policy: None, inherited: inherited.as_ref() };
        decide(self, &mut admitted, envelope, &[], &context).map_err(|refusal| match refusal {
            Refusal::Rule { error, .. } => *error,
            Refusal::Unreviewed(_) => Error::new(Reason::Internal, "an answer was imported unreviewed"),
        })
    }
}

fn stored_judgement(event: &Event) -> Judged {
    let Ruling { policy, judged_under, edited, .. } = event.ruling();
    let rule = policy.clone().map(Match::stored);
    let under = judged_under.clone().or(edited.then(String::new));
    Judged { rule, under, basis: None, is_past_stopping: policy.as_ref().is_some_and(|rule| rule.breach) }
}

/// The checks of entry, on a copy: what is stored stays as it is.
fn check_form(event: &Event, limits: &Limits) -> Result<()> {
    check_event_id(&event.id, limits)?;
    check_name("actor", &event.actor, limits)?;
    if let Some(person) = event.ruling().person.as_ref().filter(|person| person.name != event.actor) {
        access::check_name("ruling.person", &person.name)
            .map_err(|error| Error { reason: Reason::InvalidEvent, ..error })?;
    }
    let mut data = event.data.clone();
    // What entry added did not count against the limit.
    if let Data::ToolStarted(ToolStarted { key: Some(key), attributes, .. })
    | Data::Elicitation(Elicitation { key: Some(key), attributes, .. }) = &mut data
    {
        agree("attributes", attributes.remove(KEY_ATTRIBUTE).as_ref(), Some(key))?;
    }
    match &mut data {
        Data::PartClosed(_) if event.actor == LEDGER_ACTOR => {
            return within("data", json_bytes(&data), limits.event_bytes, "bytes");
        }
        _ if event.actor == LEDGER_ACTOR => return invalid("actor", "the ledger itself only closes parts"),
        Data::ToolStarted(call) if call.args.is_some() => call.arg_keys.clear(),
        Data::Elicitation(question) if question.payload.is_none() => {
            return invalid("payload", "is missing; events without their values cannot be imported");
        }
        Data::Elicitation(question) => check_name("tool", &question.tool.take().unwrap_or_default(), limits)?,
        _ => {}
    }
    within("data", json_bytes(&data), limits.event_bytes, "bytes")?;
    normalise(&mut data, limits).map(drop)
}

fn check_verdict(event: &Event, verdict: &Verdict) -> Result<()> {
    if let Some(open) = verdict.before.first() {
        return invalid("type", format!("part {} is still open, and the ledger closes it first", open.part));
    }
    let (stored, due) = (event.ruling(), verdict.ruling());
    agree("part", event.part, verdict.part)?;
    agree("state", event.state, verdict.state)?;
    // A deadline is counted from the clock, which may have been behind the session's time.
    let deadline = due.expires_at.map(|latest| latest.min(stored.expires_at.unwrap_or(latest)));
    agree("ruling.expires_at", stored.expires_at, deadline)?;
    agree("ruling.reused_from", stored.reused_from, due.reused_from)?;
    agree("ruling.approved_by", stored.approved_by.as_ref(), due.approved_by.as_ref())?;
    agree("ruling.edited", Some(stored.edited), Some(due.edited))?;
    agree("ruling.values_dropped", Some(stored.values_dropped), Some(due.values_dropped))?;
    agree("ruling.person", Some(stored.person.is_some()), Some(due.person.is_some()))?;
    if stored.settings != due.settings {
        return invalid("ruling.settings", "are not those that the events so far give");
    }
    Ok(())
}

/// Like those that settle a part, these fit into a full session.
const fn is_ending(data: &Data) -> bool {
    matches!(data, Data::TurnEnded(_) | Data::SessionClosed(_) | Data::ApprovalRevoked(_))
}

fn agree<T: PartialEq + ToString>(field: &str, stored: Option<T>, due: Option<T>) -> Result<()> {
    if stored == due {
        return Ok(());
    }
    let [stored, due] = [stored, due].map(|value| value.map_or("absent".into(), |value| value.to_string()));
    invalid(field, format!("is {stored}, but the events so far make it {due}"))
}

fn invalid<T>(field: &str, fault: impl Into<String>) -> Result<T> {
    Err(Error::field(Reason::InvalidEvent, field, fault))
}
