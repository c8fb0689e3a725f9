//! Deciding a batch on its session's state, and first fetching all that the decision needs.
//!
//! What is rarely awaited is boxed: a future is as large as its largest branch, and is copied for every batch.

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

/// A batch that is yet to be decided, and what has been found out for it.
pub(super) struct Append {
    entry: Arc<SessionEntry>,
    work: Work,
    /// Only for its first try.
    slot: Option<Slot>,
    /// The parent for which `orphaned` was found out.
    parent: Option<String>,
    orphaned: bool,
    /// Of the state that those findings, and the batch's reviews, rest on.
    epoch: u64,
    first_conflict: Option<Instant>,
}

/// What there is to do once the session's overdue parts are closed.
#[derive(Clone)]
enum Work {
    Batch(Batch, Arc<Account>),
    /// Withdraws these parts of a revoked token, which may be none.
    Sweep(Vec<u64>),
}

/// A batch that is decided and queued.
pub(super) struct PendingAppend {
    decision: Decision,
    /// To decide again after a conflict. A server that has its store to itself loses no race, and keeps none.
    copy: Option<Box<Append>>,
    pub written: MaybeDone<oneshot::Receiver<Result<Written>>>,
}

pub(super) struct Decision {
    pub entry: Arc<SessionEntry>,
    pub outcome: Result<AppendResponse, Refusal>,
    pub closes_session: bool,
}

/// How far a batch has come.
pub(super) enum Stage {
    Undecided(Append),
    Pending(PendingAppend),
    /// The decision holds, since all that it rests on is stored.
    Done(Result<Decision>),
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
    pub fn new(entry: Arc<SessionEntry>, batch: Batch, account: Arc<Account>, slot: Slot) -> Self {
        let (work, slot) = (Work::Batch(batch, account), Some(slot));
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

    fn copy(&self) -> Self {
        Self {
            entry: self.entry.clone(),
            work: self.work.clone(),
            slot: None,
            parent: self.parent.clone(),
            ..*self
        }
    }

    fn bytes(&self) -> usize {
        if let Work::Batch(batch, _) = &self.work { batch.bytes() } else { 0 }
    }

    fn prerequisite(&mut self, Loaded { session, questions }: &Loaded, epoch: u64) -> Option<Prerequisite> {
        let Work::Batch(batch, _) = &mut self.work else { return None };
        if std::mem::replace(&mut self.epoch, epoch) != epoch {
            // The questions that it answers may have been taken back.
            batch.forget_reviews();
            (self.parent, self.orphaned) = (None, false);
        }
        if !session.can_decide(batch) {
            return Some(Prerequisite::EarlierTurns);
        }
        let unreviewed = session.unreviewed_parts(batch);
        if !unreviewed.is_empty() {
            let with_question = |part| (part, questions.get(part));
            return Some(Prerequisite::Reviews(unreviewed.into_iter().map(with_question).collect()));
        }
        if let Some(need) = session.prepare(batch) {
            return Some(Prerequisite::Judgement(need));
        }
        Some(parent_for(session, batch)).filter(|parent| *parent != self.parent).map(Prerequisite::Ancestry)
    }
}

impl Decider {
    /// Decides the batch, and again after each conflict.
    pub async fn decide(&self, append: Append) -> Result<Decision> {
        let mut stage = Stage::Undecided(append);
        loop {
            stage = match stage {
                Stage::Undecided(append) => self.submit(append, u64::MAX).await,
                Stage::Pending(pending) => pending.resolve().await,
                Stage::Done(decision) => return decision,
            };
        }
    }

    /// Decides the batch and queues its write, unless its session has begun an epoch after `latest_epoch`.
    pub async fn submit(&self, append: Append, latest_epoch: u64) -> Stage {
        self.try_submit(append, latest_epoch).await.unwrap_or_else(|error| Stage::Done(Err(error)))
    }

    async fn try_submit(&self, mut append: Append, latest_epoch: u64) -> Result<Stage> {
        let (entry, _slot, mut reserved) = (append.entry.clone(), append.slot.take(), None);
        loop {
            let prerequisite = {
                let mut state = entry.lock().await?;
                let epoch = entry.progress().epoch;
                if epoch > latest_epoch {
                    return Ok(Stage::Undecided(append));
                }
                if let Work::Batch(batch, _) = &mut append.work {
                    self.policies.with(|policy| batch.set_policy(policy))?;
                }
                match append.prerequisite(&state, epoch) {
                    Some(prerequisite) => prerequisite,
                    None => {
                        let room = reserved.take().map_or_else(
                            || self.committer.try_reserve(append.bytes()),
                            |room| Ok(Some(room)),
                        );
                        if let Some(room) = room? {
                            let copy = self.sessions.store().is_shared().then(|| Box::new(append.copy()));
                            let (decision, queued) =
                                self.apply(append, &mut state, Reservation { _slot, ..room });
                            drop(state);
                            let written = maybe_done(queued.start());
                            return Ok(Stage::Pending(PendingAppend { decision, copy, written }));
                        }
                        Prerequisite::Room
                    }
                }
            };
            drop(reserved);
            reserved = Box::pin(self.fetch(&mut append, prerequisite)).await?;
        }
    }

    /// The step that the lock is for. It does no I/O.
    fn apply(&self, append: Append, state: &mut Loaded, room: Reservation) -> (Decision, Queued) {
        let (Append { entry, work, orphaned, .. }, session) = (append, &mut state.session);
        let context = Context { now: now(), limits: &self.limits, orphaned, new_id };
        let (after_seq, closes_session) =
            (session.last_seq(), matches!(&work, Work::Batch(batch, _) if batch.closes_session()));
        session.set_savepoint();
        let mut events = session.sweep(&context);
        let outcome = match work {
            Work::Batch(batch, account) => {
                events.extend(session.withdraw_disallowed(&batch, &context));
                self.consume(session, batch, &account, &context).map(|mut accepted| {
                    // Events are large, so they are taken over rather than copied.
                    accepted.events.splice(..0, std::mem::take(&mut events));
                    events = accepted.events;
                    accepted.response
                })
            }
            Work::Sweep(revoked) => {
                events.extend(session.withdraw_revoked(&revoked, &context));
                session.check_recognized().map(|()| AppendResponse::default()).map_err(Refusal::from)
            }
        };
        state.questions.note(session, &events);
        let follow_up = FollowUp::of(session, &events);
        // A refusal or a duplicate is queued too, with no events: it must not get out before what it rests on.
        let write =
            self.sessions.store().prepare(Write::Events { session: entry.name.clone(), after_seq, events });
        let queued = self.committer.enqueue(room, write, Effect::Appends(entry.decided(state)), follow_up);
        (Decision { entry, outcome, closes_session }, queued)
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
                for (part, question) in parts {
                    let Work::Batch(batch, account) =
                        std::mem::replace(&mut append.work, Work::Sweep(Vec::new()))
                    else {
                        break;
                    };
                    let question = match question {
                        Some(question) => question,
                        None => self.stored_question(&append.entry.name, part).await?,
                    };
                    append.work = Work::Batch(self.review(batch, question, &account).await?, account);
                }
            }
            Prerequisite::Judgement(need) => {
                if let Work::Batch(batch, account) =
                    std::mem::replace(&mut append.work, Work::Sweep(Vec::new()))
                {
                    let batch =
                        judging::meet(need, batch, &append.entry, &self.sessions, (&self.quotas, &account));
                    append.work = Work::Batch(batch.await?, account);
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
        match (written.unwrap_or_else(|| Err(outcome_unknown())), self.copy) {
            (Ok(Written::Stored), _) => Stage::Done(Ok(self.decision)),
            (Err(error), _) => Stage::Done(Err(error)),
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
                Stage::Done(Err(cause.unwrap_or_else(|| Error::new(Reason::Unavailable, message))))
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
