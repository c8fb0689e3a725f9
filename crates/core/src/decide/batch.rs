//! A batch as a whole: retries, guards, and storing all of it or none.

use super::replay::{self, Placement};
use super::{Closure, Context, Envelope, Refusal, Sender, Verdict, decide, opening};
use crate::admit::Admitted;
use crate::digest::Prints;
use crate::form::quoted;
use crate::limits::within;
use crate::model::{
    AppendResponse, Data, Error, Event, EventType, Judgement, PartClosed, PartState, Reason, Result, Ruling,
};
use crate::policy::Policy;
use crate::session::{Marks, check_known};
use crate::{Batch, LEDGER_ACTOR, Session, redact, wording};

/// A batch that the state has taken in. None of it may leave the process until `events` are on disk.
#[derive(Debug, Clone, PartialEq)]
pub struct Accepted {
    /// To be stored in one commit. Empty if every event was a duplicate.
    pub events: Vec<Event>,
    /// Roughly their size.
    pub bytes: usize,
    /// For the caller.
    pub response: AppendResponse,
}

impl Session {
    /// Decides and applies each event of a batch in turn, or leaves the state as it was.
    ///
    /// Call [`Session::sweep`] first, so that an answer cannot get in after its deadline.
    pub fn append(&mut self, batch: &Batch, context: &Context) -> Result<Accepted, Refusal> {
        self.consume(batch.clone(), context)
    }

    /// As [`Session::append`], but the events are made of the batch and not of a copy. There is no second try,
    /// so first review each of [`Session::unreviewed_parts`]. Under a policy, either needs [`Session::prepare`].
    pub fn consume(&mut self, batch: Batch, context: &Context) -> Result<Accepted, Refusal> {
        self.check_owner(&batch)?;
        check_known(self.can_decide(&batch))?;
        self.check_recognized()?;
        if batch.policy.is_some() && batch.judged_with.is_none() {
            return Err(Error::new(Reason::Internal, "a batch was admitted unjudged").into());
        }
        let Batch { actor, credential, events, expected_seq, turn, allowance, policy, inherited, .. } = batch;
        let envelope = Envelope {
            actor: &actor,
            sender: Sender::Live(&credential),
            policy: policy.as_deref(),
            inherited: inherited.as_ref(),
        };
        let mut retries = 0;
        for (index, event) in events.iter().enumerate() {
            let first = self
                .first_sending(event, &actor)
                .map_err(|error| located(error.into(), index, event.data.event_type()))?;
            retries += usize::from(first.is_some() || replay::same_effect(self, event).is_some());
        }
        // A winner's retry must never hear that it lost. An occurrence is no retry: it could find another turn's call.
        if retries < events.len() {
            self.check_turn(turn)?;
        }
        self.all_or_nothing(|session| {
            let mut commit = Commit { allowance, ..Commit::new(session, context) };
            commit.events.reserve_exact(events.len());
            let mut placed = Vec::with_capacity(events.len());
            for (index, event) in events.into_iter().enumerate() {
                placed.push(commit.take(event, index, envelope, expected_seq)?);
            }
            if policy.is_some() {
                commit.check_breaches(&placed)?;
            }
            let (bytes, events) = (commit.bytes, commit.finish());
            let results = placed.into_iter().map(|placement| placement.result(session)).collect();
            let policy_version = envelope.policy.filter(|policy| !policy.is_empty()).map(Policy::version);
            let response =
                AppendResponse { results, last_seq: session.last_seq(), policy_version, _non_exhaustive: () };
            Ok(Accepted { events, bytes, response })
        })
    }

    /// The parts that wait, and that the batch answers without a [review](Batch::review).
    pub fn unreviewed_parts(&self, batch: &Batch) -> Vec<u64> {
        let mut parts = batch.unreviewed_parts();
        parts.retain(|&part| self.state_of(part).is_some_and(PartState::is_waiting));
        parts
    }

    /// Fails if the session has lost an event, or has one of a later release. That event may be a guard, so
    /// nothing is decided after it.
    pub fn check_recognized(&self) -> Result<()> {
        if self.head.has_lost_events {
            let message = "the session has lost events to damage, and takes no more; start another";
            return Err(Error::new(Reason::SessionClosed, message));
        }
        let message = "the session has an event of a type that this server does not know; upgrade the server";
        if self.head.has_unrecognized { Err(Error::new(Reason::Unavailable, message)) } else { Ok(()) }
    }

    pub(crate) fn check_turn(&self, turn: Option<u64>) -> Result<()> {
        match turn {
            Some(turn) if turn != self.turn() => Err(Error::new(
                Reason::StaleTurn,
                format!("the session is in turn {}, not turn {turn}", self.turn()),
            )),
            _ => Ok(()),
        }
    }

    /// The seq under which this very event is stored already.
    fn first_sending(&self, event: &Admitted, actor: &str) -> Result<Option<u64>> {
        let Some((&seq, row)) = self.ids.get(event.prints.id).and_then(|seq| Some((seq, self.event(*seq)?)))
        else {
            return Ok(None);
        };
        let prints =
            if row.marks.has(Marks::VALUES_DROPPED) { as_captured(event, actor).1 } else { event.prints };
        if prints.content == row.content {
            return Ok(Some(seq));
        }
        let fault =
            format!("{} belongs to event {seq}, which has other content or another actor", quoted(&event.id));
        Err(Error::field(Reason::IdConflict, "id", fault))
    }
}

/// The events of one commit, each applied as soon as it is decided.
pub(super) struct Commit<'a> {
    session: &'a mut Session,
    context: Context<'a>,
    events: Vec<Event>,
    bytes: usize,
    /// How many more parts the sender's token may have waiting.
    allowance: usize,
}

impl<'a> Commit<'a> {
    pub fn new(session: &'a mut Session, context: &Context<'a>) -> Self {
        Self { session, context: *context, events: Vec::new(), bytes: 0, allowance: usize::MAX }
    }

    fn take(
        &mut self,
        mut event: Admitted,
        index: usize,
        envelope: Envelope,
        expected_seq: Option<u64>,
    ) -> Result<Placement, Refusal> {
        let (kind, actor) = (event.data.event_type(), envelope.actor);
        let in_event = |refusal| located(refusal, index, kind);
        if let Some(seq) =
            self.session.first_sending(&event, actor).map_err(|error| in_event(error.into()))?
        {
            replay::check_obeyed(self.session, &event, seq).map_err(|error| in_event(error.into()))?;
            return Ok(Placement::Retry(seq));
        }
        if let Some(found @ Placement::Repeat { part, .. }) = replay::same_effect(self.session, &event) {
            replay::check_obeyed(self.session, &event, part).map_err(|error| in_event(error.into()))?;
            return Ok(found);
        }
        let earlier = replay::same_call(self.session, &event);
        if let Ok(Some(found)) = earlier {
            return Ok(found);
        }
        self.check_expected_seq(expected_seq)?;
        earlier.map_err(|error| in_event(error.into()))?;
        let verdict = decide(self.session, &mut event, envelope, &self.events, &self.context);
        let verdict = verdict.map_err(|refusal| in_event(self.owning_up(refusal)))?;
        self.check_room(&event.data, &verdict).map_err(|error| in_event(error.into()))?;
        self.spend_allowance(&verdict).map_err(|error| in_event(error.into()))?;

        if verdict.ruling().values_dropped {
            (event.data, event.prints) = as_captured(&event, actor);
        }
        let Verdict { before, part, state, ruling, after } = verdict;
        let bytes = self.bytes;
        self.close(before);
        // What the ledger closes is bounded by what is open, and must never keep a turn from ending.
        self.bytes = bytes;
        let seq = self.session.last_seq() + 1;
        self.push(Event { part, state, ruling, ..self.stamp(event.id, actor, event.data) }, &event.prints);
        self.context.limits.check_stored_bytes(self.bytes)?;
        self.close(after);
        Ok(Placement::New(seq))
    }

    /// A call that was taken to be past stopping, since its batch has an end, must have ended in it.
    fn check_breaches(&self, placed: &[Placement]) -> Result<(), Refusal> {
        for event in &self.events {
            if let (Data::ToolStarted(call), Some(rule)) = (&event.data, &event.ruling().policy)
                && rule.breach
                && !call.observed
                && self.session.part(event.seq).is_some_and(|part| !part.has_ended)
            {
                let index =
                    placed.iter().position(|it| matches!(it, Placement::New(seq) if *seq == event.seq));
                let fault = rule.failed.then_some("its condition cannot be evaluated");
                return Err(located(
                    opening::stopped(rule, fault).into(),
                    index.unwrap_or_default(),
                    EventType::ToolStarted,
                ));
            }
        }
        Ok(())
    }

    /// A refusal shows the part as it is stored, which would contradict one that rests on this very batch.
    fn owning_up(&self, mut refusal: Refusal) -> Refusal {
        if let Refusal::Rule { error, part } = &mut refusal
            && part
                .take_if(|part| {
                    self.events.iter().any(|event| event.part == Some(*part) && event.state.is_some())
                })
                .is_some()
        {
            error.message += " (after an earlier event of this batch, none of which is stored)";
        }
        refusal
    }

    fn check_expected_seq(&self, expected: Option<u64>) -> Result<()> {
        let last_seq = self.session.last_seq() - self.events.len() as u64;
        match expected {
            Some(expected) if expected != last_seq => Err(Error::new(
                Reason::SeqConflict,
                format!("the session's last seq is {last_seq}, not {expected}"),
            )),
            _ => Ok(()),
        }
    }

    /// A full session can still be brought to an end. Each such event has something to end, so they are bounded.
    fn check_room(&self, data: &Data, verdict: &Verdict) -> Result<()> {
        let settles = match data {
            Data::SessionClosed(_) | Data::ApprovalRevoked(_) => true,
            Data::TurnEnded(_) => self.session.current_turn().end.is_none(),
            _ => {
                verdict.state.is_some_and(|state| state != PartState::Pending || !verdict.ruling().edited)
                    && verdict.part.is_some_and(|part| part <= self.session.last_seq())
            }
        };
        if settles {
            return Ok(());
        }
        within(
            "session",
            self.session.last_seq() + 1,
            self.context.limits.session_events,
            "events with this one",
        )
    }

    fn spend_allowance(&mut self, verdict: &Verdict) -> Result<()> {
        let message = "the token has its limit of parts that wait for a person; retry once some are settled";
        let asks = usize::from(
            verdict.state.is_some_and(PartState::is_waiting) && verdict.part > Some(self.session.last_seq()),
        );
        self.allowance =
            self.allowance.checked_sub(asks).ok_or_else(|| Error::new(Reason::ResourceExhausted, message))?;
        Ok(())
    }

    #[inline]
    pub fn close(&mut self, closures: Vec<Closure>) {
        for Closure { part, state, reason } in closures {
            self.close_with(part, state, reason, None);
        }
    }

    pub fn close_with(
        &mut self,
        part: u64,
        state: PartState,
        reason: Option<&str>,
        policy: Option<Box<Judgement>>,
    ) {
        let closed = PartClosed { reason: reason.map(str::to_owned), ..PartClosed::new(part, state) };
        let ruling = Ruling { policy, ..wording::closure(state, reason) }.boxed();
        self.push_own(closed.into(), |event| Event { part: Some(part), state: Some(state), ruling, ..event });
    }

    pub fn push_own(&mut self, data: Data, complete: impl FnOnce(Event) -> Event) {
        let event = complete(self.stamp((self.context.new_id)(), LEDGER_ACTOR, data));
        let prints = Prints::of(&event.id, &event.actor, &event.data);
        self.push(event, &prints);
    }

    /// A session's times never go back, even if the clock does. Deadlines go by the clock alone.
    #[inline]
    fn stamp(&self, id: String, actor: &str, data: Data) -> Event {
        Event {
            session: self.session.name().to_owned(),
            seq: self.session.last_seq() + 1,
            turn: self.session.turn() + u64::from(matches!(data, Data::TurnStarted(_))),
            time: self.context.now.max(self.session.head.time),
            actor: actor.to_owned(),
            id,
            data,
            part: None,
            state: None,
            continues: true,
            ruling: None,
            _non_exhaustive: (),
        }
    }

    fn push(&mut self, event: Event, prints: &Prints) {
        self.session.apply(&event, prints);
        self.bytes += self.session.event(event.seq).map_or(0, |row| row.bytes as usize);
        self.events.push(event);
    }

    pub fn finish(mut self) -> Vec<Event> {
        if let Some(last) = self.events.last_mut() {
            last.continues = false;
            self.session.end_commit();
        }
        self.events
    }
}

/// The event as `keys_only` capture stores it.
fn as_captured(event: &Admitted, actor: &str) -> (Data, Prints) {
    let data = redact::keys_only(event.data.clone());
    let prints = Prints::of(&event.id, actor, &data);
    (data, prints)
}

fn located(refusal: Refusal, index: usize, kind: EventType) -> Refusal {
    match refusal {
        Refusal::Rule { error, part } => {
            Refusal::Rule { error: Box::new(error.in_event(index, Some(kind))), part }
        }
        unreviewed @ Refusal::Unreviewed(_) => unreviewed,
    }
}
