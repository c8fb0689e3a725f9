//! Deciding a batch on its session's state, and first fetching all that the decision needs.

use std::sync::Arc;

use interlog_core::{AppendResponse, Batch, Context, Data, Event, Refusal, Result, Session};
use interlog_store::{Staged, Write};

use crate::Ledger;
use crate::failure::{OrError, lost_events, off_thread};
use crate::family::{Chore, parent_for};
use crate::ledger::new_id;
use crate::slot::Slot;

/// What is to be decided, and what has been found out for it.
#[derive(Clone)]
pub(crate) struct Motion {
    /// With none, the session's overdue parts are closed and that is all.
    batch: Option<Batch>,
    /// The parent for which `orphaned` was found out.
    parent: Option<String>,
    orphaned: bool,
    /// All sessions then wait for it.
    is_with_writer: bool,
    /// Of the state that the findings, and the batch's reviews, rest on.
    generation: u64,
}

pub(crate) type Outcome = Result<AppendResponse, Refusal>;

/// A decision that the state has taken in, and the store has not.
pub(crate) struct Decision {
    pub outcome: Outcome,
    pub write: Staged,
    pub span: Span,
    /// Roughly those of the write.
    pub bytes: usize,
    pub has_deadline: bool,
    pub chore: Option<Chore>,
}

/// The events of a state that a write holds.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub generation: u64,
    pub after_seq: u64,
    pub last_seq: u64,
}

impl Span {
    pub const fn follows(self, earlier: Self) -> bool {
        self.generation == earlier.generation && self.after_seq == earlier.last_seq
    }
}

/// What keeps a motion from being decided.
enum Lack {
    /// Turns that were trimmed.
    Past,
    /// Checks of the answers to these parts, each with its question if that is at hand.
    Reviews(Vec<(u64, Option<Arc<Event>>)>),
    /// Whether the session is an orphan, with this parent.
    Ancestry(Option<String>),
}

impl Motion {
    pub const fn to_append(batch: Batch) -> Self {
        Self { batch: Some(batch), parent: None, orphaned: false, is_with_writer: false, generation: 0 }
    }

    pub const fn to_sweep(orphaned: bool) -> Self {
        Self { batch: None, parent: None, orphaned, is_with_writer: false, generation: 0 }
    }

    pub fn with_writer(self, is_with_writer: bool) -> Self {
        Self { is_with_writer, ..self }
    }

    pub fn bytes(&self) -> usize {
        self.batch.as_ref().map_or(0, Batch::bytes)
    }

    fn lack(&mut self, slot: &Slot, session: &Session) -> Option<Lack> {
        let (batch, generation) = (self.batch.as_mut()?, slot.generation());
        if std::mem::replace(&mut self.generation, generation) != generation {
            // The questions that it answers may have been lost with that state.
            batch.forget_reviews();
            (self.parent, self.orphaned) = (None, false);
        }
        if !session.can_decide(batch) {
            return Some(Lack::Past);
        }
        let unreviewed = session.unreviewed_parts(batch);
        if !unreviewed.is_empty() {
            return Some(Lack::Reviews(
                unreviewed.into_iter().map(|part| (part, slot.question(part))).collect(),
            ));
        }
        Some(parent_for(session, batch)).filter(|parent| *parent != self.parent).map(Lack::Ancestry)
    }
}

impl Ledger {
    /// Does all the costly work that the motion needs, and then runs `then` on a state for which it lacks nothing.
    pub(crate) async fn prepare<T>(
        &self,
        slot: &Slot,
        mut motion: Motion,
        then: impl FnOnce(&mut Session, Motion) -> T,
    ) -> Result<T> {
        loop {
            let lack = {
                let mut session = slot.state(&*self.0.store).await?;
                match motion.lack(slot, &session) {
                    Some(lack) => lack,
                    None => return Ok(then(&mut session, motion)),
                }
            };
            Box::pin(self.supply(slot, &mut motion, lack)).await?;
        }
    }

    async fn supply(&self, slot: &Slot, motion: &mut Motion, lack: Lack) -> Result<()> {
        match lack {
            // Never in the writer: the state is not trimmed while a job holds its slot.
            Lack::Past => self.recall(slot).await,
            Lack::Reviews(parts) => {
                for (part, question) in parts {
                    let Some(batch) = motion.batch.take() else { break };
                    let question = self.question(slot, part, question).await?;
                    motion.batch = Some(self.review(batch, question, motion.is_with_writer).await?);
                }
            }
            Lack::Ancestry(parent) => {
                (motion.orphaned, motion.parent) = (self.has_ended_ancestor(parent.clone()).await?, parent);
            }
        }
        Ok(())
    }

    async fn question(&self, slot: &Slot, part: u64, at_hand: Option<Arc<Event>>) -> Result<Arc<Event>> {
        if let Some(question) = at_hand {
            return Ok(question);
        }
        let mut stored = self.0.store.fetch(&slot.name, vec![part]).await.or_error()?;
        stored.pop().map(Arc::new).ok_or_else(lost_events)
    }

    async fn review(&self, mut batch: Batch, question: Arc<Event>, is_with_writer: bool) -> Result<Batch> {
        // The writer must not queue for a thread behind its callers' work.
        if is_with_writer || !batch.is_costly_to_review(&question) {
            return batch.review(&question, self.limits()).map(|()| batch);
        }
        let ledger = self.clone();
        off_thread(move || batch.review(&question, ledger.limits()).map(|()| batch)).await?
    }

    /// For [`Ledger::prepare`]. The decision must reach the writer before any later one on this state does.
    pub(crate) fn decide(&self, slot: &Slot, session: &mut Session, motion: Motion) -> Decision {
        let (after_seq, mut bytes) = (session.last_seq(), 0);
        let context =
            Context { now: self.0.clock.now(), limits: self.limits(), orphaned: motion.orphaned, new_id };
        let mut events = session.sweep(&context);
        let outcome = match motion.batch {
            Some(batch) => session.consume(batch, &context).map(|mut accepted| {
                // Events are large, so they are taken over rather than copied.
                if events.is_empty() {
                    events = accepted.events
                } else {
                    events.append(&mut accepted.events)
                }
                bytes = accepted.bytes;
                accepted.response
            }),
            None => Ok(AppendResponse { results: Vec::new(), last_seq: session.last_seq() }),
        };
        slot.note_questions(session, &events);
        Decision {
            outcome,
            span: Span { generation: slot.generation(), after_seq, last_seq: session.last_seq() },
            bytes,
            has_deadline: events.iter().any(|event| event.ruling().expires_at.is_some()),
            chore: chore_after(session, &events),
            write: self.0.store.stage(Write { session: slot.name.clone(), after_seq, events }),
        }
    }
}

/// What these new events mean for the session's relatives.
fn chore_after(session: &Session, events: &[Event]) -> Option<Chore> {
    if events.iter().any(|event| matches!(event.data, Data::SessionClosed(_))) {
        return Some(Chore::WithdrawBelow);
    }
    let matters =
        |event: &Event| event.ruling().settings.is_some() || event.state.is_some_and(|state| state.is_held());
    (session.settings().parent.is_some() && events.iter().any(matters)).then_some(Chore::CheckAbove)
}
