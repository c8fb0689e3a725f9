//! Deciding batches on their session's state, and first fetching all that a decision needs.
//!
//! What is rarely awaited is boxed: a future is as large as its largest branch, and is copied for every batch.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use futures_util::future::{MaybeDone, maybe_done};
use interlog_core::model::{AppendResponse, Error, Event, PartState, Reason, Result};
use interlog_core::{Accepted, Batch, Context, Limits, Need, Refusal, Session};
use interlog_store::backend::{Write, Written};
use tokio::sync::oneshot;

use super::committer::{Committer, Queued};
use super::follow_ups::FollowUp;
use super::group::{Effect, Reservation};
use super::judging;
use crate::clock::{new_id, now};
use crate::errors::{lost_events, outcome_unknown};
use crate::policies::Policies;
use crate::quotas::{Account, Limit, Quotas, Slot};
use crate::sessions::{Loaded, SessionEntry, Sessions, family};

/// How long a batch may go on losing to another server before its sender is told to try again.
const CONFLICT_PATIENCE: Duration = Duration::from_secs(10);

/// Batches of one session that are yet to be decided, and what has been found out for them.
pub(super) struct Append {
    entry: Arc<SessionEntry>,
    work: Work,
    /// Only for the first try.
    slot: Option<Arc<Slot>>,
    /// The parent for which `orphaned` was found out.
    parent: Option<String>,
    orphaned: bool,
    /// Of the state that those findings, and the batches' reviews, rest on.
    epoch: u64,
    first_conflict: Option<Instant>,
}

/// What there is to do once the session's overdue parts are closed.
enum Work {
    /// Each is decided on its own, in this order. Those that are ready together share one write.
    Batches(VecDeque<Batch>, Arc<Account>),
    /// Withdraws these parts of a revoked token, which may be none.
    Sweep(Vec<u64>),
}

/// Batches that are decided, and queued as one write.
pub(super) struct PendingAppend {
    decision: Decision,
    /// To decide again after a conflict. A server that has its store to itself loses no race, and keeps none.
    copy: Option<Box<Append>>,
    pub written: MaybeDone<oneshot::Receiver<Result<Written>>>,
}

pub(super) struct Decision {
    pub entry: Arc<SessionEntry>,
    /// One for each batch.
    pub outcomes: Vec<Result<AppendResponse, Refusal>>,
    pub closes_session: bool,
}

/// How far batches have come.
pub(super) enum Stage {
    Undecided(Append),
    Pending(PendingAppend),
    /// The decision holds, since all that it rests on is stored.
    Done(Decision),
    /// The one answer to this many batches.
    Failed(Error, usize),
}

/// What must be fetched before a batch can be decided.
enum Prerequisite {
    /// Turns that were trimmed.
    EarlierTurns,
    /// Checks of the answers to these parts, each with its question if that is in memory.
    Reviews(Vec<(u64, Option<Arc<Event>>)>),
    /// Something for the policy, or about an owner.
    Judgement(Need),
    /// Whether the session is an orphan, with this parent.
    Ancestry(Option<String>),
    /// Room in the queue. It is taken last, so that no slow load sits on it.
    Room,
}

pub(super) struct Decider {
    pub sessions: Arc<Sessions>,
    pub committer: Arc<Committer>,
    pub limits: Arc<Limits>,
    pub quotas: Arc<Quotas>,
    pub policies: Arc<Policies>,
}

impl Append {
    pub fn new(
        entry: Arc<SessionEntry>,
        batches: Vec<Batch>,
        account: Arc<Account>,
        slot: Arc<Slot>,
    ) -> Self {
        let (work, slot) = (Work::Batches(batches.into(), account), Some(slot));
        Self { entry, work, slot, parent: None, orphaned: false, epoch: 0, first_conflict: None }
    }

    pub const fn sweep(entry: Arc<SessionEntry>, orphaned: bool, revoked: Vec<u64>) -> Self {
        Self {
            entry,
            work: Work::Sweep(revoked),
            slot: None,
            parent: None,
            orphaned,
            epoch: 0,
            first_conflict: None,
        }
    }

    /// How many are left to decide.
    pub fn batches(&self) -> usize {
        if let Work::Batches(batches, _) = &self.work { batches.len() } else { 0 }
    }

    /// The same findings, for other work.
    fn with(&self, work: Work) -> Self {
        Self { entry: self.entry.clone(), work, slot: None, parent: self.parent.clone(), ..*self }
    }

    fn bytes(&self) -> usize {
        if let Work::Batches(batches, _) = &self.work { batches.iter().map(Batch::bytes).sum() } else { 0 }
    }

    /// Takes back what was found out on a state of another epoch, whose questions may be gone.
    fn rest_on(&mut self, epoch: u64) {
        if let Work::Batches(batches, _) = &mut self.work
            && std::mem::replace(&mut self.epoch, epoch) != epoch
        {
            batches.iter_mut().for_each(Batch::forget_reviews);
            (self.parent, self.orphaned) = (None, false);
        }
    }
}

impl Stage {
    pub fn batches(&self) -> usize {
        match self {
            Self::Undecided(append) => append.batches(),
            Self::Pending(PendingAppend { decision, .. }) | Self::Done(decision) => decision.outcomes.len(),
            Self::Failed(_, batches) => *batches,
        }
    }
}

impl Decider {
    /// Decides one batch or a sweep, and again after each conflict.
    pub async fn decide(&self, mut stage: Stage) -> Result<Decision> {
        loop {
            stage = match stage {
                Stage::Undecided(mut append) => {
                    self.submit(&mut append, u64::MAX).await.unwrap_or(Stage::Undecided(append))
                }
                Stage::Pending(pending) => pending.resolve().await,
                Stage::Done(decision) => return Ok(decision),
                Stage::Failed(error, _) => return Err(error),
            };
        }
    }

    /// Takes the first batch, and those after it that need nothing fetched, decides them and queues their write.
    /// It takes none if the session has begun an epoch after `latest_epoch`.
    pub async fn submit(&self, append: &mut Append, latest_epoch: u64) -> Option<Stage> {
        let later = append.batches().saturating_sub(1);
        match self.try_submit(append, latest_epoch).await {
            Ok(pending) => pending.map(Stage::Pending),
            Err(error) => {
                // The failure is the first batch's, which a fetch may have taken already.
                if let Work::Batches(batches, _) = &mut append.work {
                    batches.drain(..batches.len() - later);
                }
                Some(Stage::Failed(error, 1))
            }
        }
    }

    async fn try_submit(&self, append: &mut Append, latest_epoch: u64) -> Result<Option<PendingAppend>> {
        let (entry, mut reserved) = (append.entry.clone(), None);
        loop {
            let prerequisite = {
                let mut state = entry.lock().await?;
                let epoch = entry.progress().epoch;
                if epoch > latest_epoch {
                    append.slot = None;
                    return Ok(None);
                }
                append.rest_on(epoch);
                let first =
                    if let Work::Batches(batches, _) = &mut append.work { batches.front_mut() } else { None };
                match first.map_or(Ok(None), |batch| self.prerequisite(batch, &state, &append.parent))? {
                    Some(prerequisite) => prerequisite,
                    None => {
                        let room = reserved.take().map_or_else(
                            || self.committer.try_reserve(append.bytes()),
                            |room| Ok(Some(room)),
                        );
                        if let Some(room) = room? {
                            let (decision, copy, queued) = self.apply(append, &mut state, room);
                            drop(state);
                            return Ok(Some(PendingAppend {
                                decision,
                                copy,
                                written: maybe_done(queued.start()),
                            }));
                        }
                        Prerequisite::Room
                    }
                }
            };
            drop(reserved);
            reserved = Box::pin(self.fetch(append, prerequisite)).await?;
        }
    }

    /// `parent` is the one for which it is known whether the session is an orphan.
    fn prerequisite(
        &self,
        batch: &mut Batch,
        Loaded { session, questions }: &Loaded,
        parent: &Option<String>,
    ) -> Result<Option<Prerequisite>> {
        self.policies.with(|policy| batch.set_policy(policy))?;
        if !session.can_decide(batch) {
            return Ok(Some(Prerequisite::EarlierTurns));
        }
        let unreviewed = session.unreviewed_parts(batch);
        if !unreviewed.is_empty() {
            let with_question = |part| (part, questions.get(part));
            return Ok(Some(Prerequisite::Reviews(unreviewed.into_iter().map(with_question).collect())));
        }
        if let Some(need) = session.prepare(batch) {
            return Ok(Some(Prerequisite::Judgement(need)));
        }
        Ok(Some(parent_for(session, batch)).filter(|needed| needed != parent).map(Prerequisite::Ancestry))
    }

    /// The step that the lock is for. It does no I/O.
    fn apply(
        &self,
        append: &mut Append,
        state: &mut Loaded,
        mut room: Reservation,
    ) -> (Decision, Option<Box<Append>>, Queued) {
        let context = Context { now: now(), limits: &self.limits, orphaned: append.orphaned, new_id };
        let (after_seq, keeps_copy) = (state.session.last_seq(), self.sessions.store().is_shared());
        let outcomes = Vec::with_capacity(append.batches());
        let mut decision = Decision { entry: append.entry.clone(), outcomes, closes_session: false };
        state.session.set_savepoint();
        let mut events = Vec::new();
        let copy = match &mut append.work {
            Work::Batches(batches, account) => {
                let (mut copies, mut next) = (VecDeque::new(), batches.pop_front());
                while let Some(batch) = next {
                    copies.extend(keeps_copy.then(|| batch.clone()));
                    let closes_session = batch.closes_session();
                    let outcome =
                        self.decide_batch(&mut state.session, batch, account, &context, &mut events);
                    decision.closes_session |= closes_session && outcome.is_ok();
                    decision.outcomes.push(outcome);
                    next = batches
                        .pop_front_if(|it| matches!(self.prerequisite(it, state, &append.parent), Ok(None)));
                }
                keeps_copy.then(|| Work::Batches(copies, account.clone()))
            }
            Work::Sweep(revoked) => {
                events.extend(state.session.sweep(&context));
                events.extend(state.session.withdraw_revoked(revoked, &context));
                let outcome = state.session.check_recognized().map(|()| AppendResponse::default());
                decision.outcomes.push(outcome.map_err(Refusal::from));
                keeps_copy.then(|| Work::Sweep(revoked.clone()))
            }
        };
        state.questions.note(&state.session, &events);
        let follow_up = FollowUp::of(&state.session, &events);
        // A refusal or a duplicate is queued too, with no events: it must not get out before what it rests on.
        let write = Write::Events { session: append.entry.name.clone(), after_seq, events };
        let (write, effect) =
            (self.sessions.store().prepare(write), Effect::Appends(append.entry.decided(state)));
        // The batches that are left will ask for their own room.
        drop(room.bytes.split(append.bytes()));
        room._slot.clone_from(&append.slot);
        let queued = self.committer.enqueue(room, write, effect, follow_up);
        (decision, copy.map(|work| Box::new(append.with(work))), queued)
    }

    /// Adds to `events` what is to be stored, which may be something even after a refusal.
    fn decide_batch(
        &self,
        session: &mut Session,
        batch: Batch,
        account: &Account,
        context: &Context,
        events: &mut Vec<Event>,
    ) -> Result<AppendResponse, Refusal> {
        events.extend(session.sweep(context));
        events.extend(session.withdraw_disallowed(&batch, context));
        let mut accepted = self.consume(session, batch, account, context)?;
        // Events are large, so they are taken over rather than copied.
        if events.is_empty() {
            *events = accepted.events;
        } else {
            events.append(&mut accepted.events);
        }
        Ok(accepted.response)
    }

    fn consume(
        &self,
        session: &mut Session,
        mut batch: Batch,
        account: &Account,
        context: &Context,
    ) -> Result<Accepted, Refusal> {
        if !account.is_limited() || !batch.may_ask() {
            return session.consume(batch, context);
        }
        batch.allow_questions(
            self.quotas.limits.read().waiting_parts.saturating_sub(account.waiting_parts.load(Relaxed)),
        );
        let outcome = session.consume(batch, context);
        match &outcome {
            Ok(accepted) => {
                let asked = accepted
                    .events
                    .iter()
                    .filter(|event| event.opens_part() && event.state.is_some_and(PartState::is_waiting));
                account.waiting_parts.fetch_add(asked.count(), Relaxed);
            }
            Err(Refusal::Rule { error, .. }) if error.reason == Reason::ResourceExhausted => {
                account.note_refusal(Limit::WaitingParts)
            }
            Err(_) => {}
        }
        outcome
    }

    async fn fetch(&self, append: &mut Append, prerequisite: Prerequisite) -> Result<Option<Reservation>> {
        match prerequisite {
            Prerequisite::EarlierTurns => append.entry.untrim().await?,
            Prerequisite::Reviews(parts) => {
                if let Work::Batches(batches, account) = &mut append.work
                    && let Some(mut batch) = batches.pop_front()
                {
                    for (part, question) in parts {
                        let question = match question {
                            Some(question) => question,
                            None => self.stored_question(&append.entry.name, part).await?,
                        };
                        batch = self.review(batch, question, account).await?;
                    }
                    batches.push_front(batch);
                }
            }
            Prerequisite::Judgement(need) => {
                if let Work::Batches(batches, account) = &mut append.work
                    && let Some(batch) = batches.pop_front()
                {
                    let batch =
                        judging::meet(need, batch, &append.entry, &self.sessions, (&self.quotas, account));
                    batches.push_front(batch.await?);
                }
            }
            Prerequisite::Ancestry(parent) => {
                append.orphaned = family::has_ended_ancestor(self.sessions.store(), parent.clone()).await?;
                append.parent = parent;
            }
            Prerequisite::Room => return self.committer.reserve(append.bytes()).await.map(Some),
        }
        Ok(None)
    }

    async fn stored_question(&self, session: &str, part: u64) -> Result<Arc<Event>> {
        let mut stored = self.sessions.log().fetch(session, vec![part]).await?;
        stored.pop().map(Arc::new).ok_or_else(lost_events)
    }

    async fn review(&self, mut batch: Batch, question: Arc<Event>, account: &Arc<Account>) -> Result<Batch> {
        let (is_costly, limits) = (batch.is_costly_to_review(&question), self.limits.clone());
        let review = move || batch.review(&question, &limits).map(|()| batch);
        if is_costly { self.quotas.in_turn(account, review).await? } else { review() }
    }
}

impl PendingAppend {
    /// Waits for the commit.
    pub async fn resolve(mut self) -> Stage {
        (&mut self.written).await;
        let written = std::pin::Pin::new(&mut self.written).take_output().and_then(Result::ok);
        let batches = self.decision.outcomes.len();
        match (written.unwrap_or_else(|| Err(outcome_unknown())), self.copy) {
            (Ok(Written::Stored), _) => Stage::Done(self.decision),
            (Err(error), _) => Stage::Failed(error, batches),
            (Ok(Written::Conflict), Some(mut copy))
                if copy.first_conflict.is_none_or(|first| first.elapsed() < CONFLICT_PATIENCE) =>
            {
                copy.first_conflict.get_or_insert_with(Instant::now);
                Stage::Undecided(*copy)
            }
            (Ok(Written::Conflict), _) => {
                // Catching up tells whether it was erased.
                let cause = Box::pin(self.decision.entry.lock()).await.err();
                let message = "the session changed before the batch was stored; send it again";
                Stage::Failed(cause.unwrap_or_else(|| Error::new(Reason::Unavailable, message)), batches)
            }
        }
    }
}

/// The parent whose end would leave this batch's questions, and the session's, with nobody to answer to.
fn parent_for(session: &Session, batch: &Batch) -> Option<String> {
    let parent = session.settings().parent.as_deref();
    // What already waits must not be withdrawn for a new parent that may yet be refused.
    let parent = match session.held_parts() {
        0 => batch.new_parent().or(parent).filter(|_| batch.may_ask()),
        _ => parent,
    };
    parent.map(str::to_owned)
}
