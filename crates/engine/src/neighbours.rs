//! Keeping up with the other servers of a shared store.
//!
//! The cache is never trusted there. A decision counts only if the store finds the session where it was
//! decided, and a read first asks the store how far the session is. What follows the store's changes is only
//! there to wake watchers in time, and to do the chores of a server that has died.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use interlog_core::Result;
use interlog_store::{Change, Changes, Presence};

use crate::Ledger;
use crate::failure::{OrError, erased};
use crate::family::Chore;
use crate::slot::Slot;

const SESSIONS_AT_A_TIME: usize = 8;

impl Ledger {
    /// Has the session's state hold all that any server had acknowledged before this call.
    pub(crate) async fn refresh(&self, slot: &Slot) -> Result<()> {
        let store = &*self.0.store;
        if !store.is_shared() {
            return Ok(());
        }
        let known = slot.durable();
        let last_seq = match store.session(&slot.name).await.or_error()? {
            Presence::Absent => 0,
            Presence::Live(summary) => summary.last_seq,
            Presence::Erased => {
                slot.invalidate();
                return Err(erased());
            }
        };
        if last_seq < known {
            slot.invalidate();
        }
        slot.note_contest(slot.is_behind(last_seq));
        Box::pin(slot.catch_up(store, last_seq)).await
    }

    pub(crate) async fn follow_changes(&self) {
        loop {
            match self.0.store.changes().await {
                Changes::Sessions(changes) => {
                    self.0.announce();
                    stream::iter(changes)
                        .for_each_concurrent(SESSIONS_AT_A_TIME, |change| self.heed(change))
                        .await;
                }
                Changes::Unknown => {
                    self.0.announce();
                    self.0.cache.slots().iter().for_each(|slot| slot.invalidate());
                    self.0.chores.add("", Chore::CheckAll);
                }
            }
        }
    }

    async fn heed(&self, Change { session, last_seq, has_ended, is_an_asking_subagent }: Change) {
        if has_ended {
            self.0.chores.add(&session, Chore::WithdrawBelow);
        } else if is_an_asking_subagent {
            self.0.chores.add(&session, Chore::CheckAbove);
        }
        let Some(slot) = self.0.cache.peek(&session) else { return };
        let Some(last_seq) = last_seq else { return slot.invalidate() };
        if slot.is_behind(last_seq) {
            slot.note_contest(true);
        }
        // Whoever takes the slot later refreshes it. If this fails, those who hold it find out by loading it.
        let is_in_use = Arc::strong_count(&slot) > 2;
        if is_in_use && slot.catch_up(&*self.0.store, last_seq).await.is_err() {
            slot.invalidate();
        }
    }
}
