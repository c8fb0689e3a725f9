//! A program's own [`Store`], as the engine needs it.

use std::ops::RangeInclusive;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use interlog_core::access::TokenRecord;
use interlog_core::model::{Data, Event, Time};
use interlog_core::{Summary, released};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::store::{self, Store, Stretch};
use crate::backend::*;
use crate::error::{StoreError, StoreResult};
use crate::json;
use crate::notes::{Notes, NotesEdit};

/// It has no place for notes, so they last as long as the process.
pub(super) struct Foreign(pub Arc<dyn Store>, pub Mutex<Notes>);

/// The inboxes send `once` with each approval, so it must be kept. It goes in the answer's `reused_from`, as no part.
const ONCE: u64 = 0;

/// `None` if a field would be lost, and with it a guard.
fn released_write(encoded: &Encoded) -> Option<store::Write> {
    let whole = |(bytes, _)| {
        let mut event: Event = json::read("event", bytes).ok()?;
        // The ledger has also put these in fields of the first release, or they need a policy.
        match &mut event.data {
            Data::ToolStarted(call) => (call.key, call.obey_policy, call.observed) = (None, false, false),
            Data::Elicitation(question) => question.key = None,
            Data::ToolEnded(end) => end.result_lost = false,
            // These have done their work by now.
            Data::TurnStarted(turn) => turn.keep_approved = false,
            Data::Text(text) => (text.low_surrogate, text.high_surrogate) = (None, None),
            Data::Answer(answer) => {
                answer.seen_seq = None;
                if std::mem::take(&mut answer.once) {
                    event.ruling.get_or_insert_default().reused_from = Some(ONCE);
                }
            }
            _ => {}
        }
        event.ruling.iter_mut().for_each(|ruling| ruling.warnings.clear());
        Some(released::Event::from(event.clone())).filter(|released| Event::from(released.clone()) == event)
    };
    let events = encoded.events().map(whole).collect::<Option<_>>()?;
    Some(store::Write { session: encoded.session.clone(), after_seq: encoded.after_seq, events })
}

fn restore_once(mut event: Event) -> Event {
    if let (Data::Answer(answer), Some(ruling)) = (&mut event.data, &mut event.ruling) {
        answer.once |= ruling.reused_from.take() == Some(ONCE);
    }
    event
}

fn convert(events: Vec<released::Event>) -> Vec<Event> {
    events.into_iter().map(Event::from).map(restore_once).collect()
}

#[async_trait]
impl Log for Foreign {
    fn identity(&self) -> Identity {
        self.0.identity()
    }

    fn prepare(&self, write: Write) -> Prepared {
        Prepared::new(write, json::put_event)
    }

    async fn commit(&self, group: Vec<Prepared>) -> StoreResult<Vec<Written>> {
        Prepared::check_group(&group)?;
        // A write that cannot be stored conflicts until it is alone, so that its error is no other's.
        let mut outcomes = vec![Written::Conflict; group.len()];
        let (mut writes, mut erasures) = ((Vec::new(), Vec::new()), (Vec::new(), Vec::new()));
        for (Prepared(write), outcome) in group.into_iter().zip(&mut outcomes) {
            match write {
                Kind::Events(encoded) => {
                    writes.extend(released_write(&encoded).map(|it| (self.0.stage(it), outcome)))
                }
                Kind::Tombstone(erase) => erasures.extend([(erase, outcome)]),
                Kind::Unsound => {}
            }
        }
        if writes.0.is_empty() && erasures.0.is_empty() {
            return Err(StoreError::Unsupported(
                "this store cannot keep a field that is newer than its `Store` trait",
            ));
        }
        if !writes.0.is_empty() {
            self.0
                .commit_staged(writes.0)
                .await?
                .into_iter()
                .zip(writes.1)
                .for_each(|(written, to)| *to = written);
        }
        if !erasures.0.is_empty() {
            let erased = self.0.erase(erasures.0).await.map_err(StoreError::after_a_try)?;
            erased
                .into_iter()
                .zip(erasures.1)
                .filter(|(is_erased, _)| *is_erased)
                .for_each(|(_, to)| *to = Written::Stored);
        }
        Ok(outcomes)
    }

    async fn read(
        &self,
        session: &str,
        seqs: RangeInclusive<u64>,
        budget: Budget,
    ) -> StoreResult<Vec<Event>> {
        self.0.read(session, seqs, budget).await.map(convert)
    }

    async fn fetch(&self, session: &str, seqs: Vec<u64>) -> StoreResult<Vec<Event>> {
        self.0.fetch(session, seqs).await.map(convert)
    }

    async fn feed(&self, after: &Position, budget: Budget) -> StoreResult<FeedPage> {
        let Stretch { entries, next, at_head } = self.0.stretch(after, budget).await?;
        let restore = |(after, unread): (_, store::Unread)| match unread.0.decode()? {
            Entry::Event(event) => Ok((after, Entry::Event(restore_once(*event).into()).into())),
            erased => Ok((after, erased.into())),
        };
        Ok(FeedPage { entries: entries.into_iter().map(restore).collect::<StoreResult<_>>()?, next, at_head })
    }

    fn is_shared(&self) -> bool {
        self.0.is_shared() || !self.0.is_exclusive()
    }

    async fn changes(&self) -> Changes {
        self.0.changes().await
    }

    async fn session(&self, session: &str) -> StoreResult<Presence> {
        self.0.session(session).await
    }

    async fn head(&self) -> StoreResult<Position> {
        self.0.head().await
    }
}

#[async_trait]
impl Queries for Foreign {
    async fn sessions(&self, query: SessionQuery) -> StoreResult<Vec<Summary>> {
        self.0.sessions(query).await
    }

    async fn children(&self, parent: &str) -> StoreResult<Vec<String>> {
        self.0.children(parent).await
    }

    async fn waiting(&self, query: WaitingQuery) -> StoreResult<Vec<Waiting>> {
        self.0.waiting(query).await
    }

    async fn deadlines(&self, limit: usize) -> StoreResult<Vec<(Time, String)>> {
        self.0.deadlines(limit).await
    }
}

impl Policies for Foreign {}

#[async_trait]
impl Access for Foreign {
    async fn token_records(&self) -> StoreResult<Arc<[TokenRecord]>> {
        Ok(self.0.tokens().await?.iter().cloned().map(TokenRecord::from).collect())
    }
}

impl Extracts for Foreign {}

#[async_trait]
impl Operations for Foreign {
    async fn notes(&self) -> StoreResult<Notes> {
        Ok(self.1.lock().clone())
    }

    async fn edit_notes(&self, edit: NotesEdit) -> StoreResult<()> {
        edit(&mut self.1.lock());
        Ok(())
    }

    /// [`Store::erase`] has done it.
    async fn purge(&self) -> StoreResult<()> {
        Ok(())
    }

    async fn checkpoints(&self) -> StoreResult<Vec<(String, Position)>> {
        self.0.checkpoints().await
    }

    async fn set_checkpoint(&self, name: &str, position: Option<Position>) -> StoreResult<()> {
        self.0.set_checkpoint(name, position).await
    }

    async fn backup(&self, chunks: mpsc::Sender<Bytes>) -> StoreResult<()> {
        self.0.backup(chunks).await
    }

    async fn health(&self) -> StoreResult<Health> {
        self.0.health().await
    }

    async fn check(&self) -> StoreResult<()> {
        self.0.check().await
    }

    async fn close(&self) -> StoreResult<()> {
        self.0.close().await
    }
}
