//! Appending, importing and erasing.

use futures_util::{Stream, TryStreamExt};
use interlog_core::model::{
    AppendRequest, AppendResponse, AuditAction, Erasure, Event, ImportResponse, Result,
};
use interlog_core::{Permission, Principal};
use interlog_store::backend::{Erase, Presence};

use super::Engine;
use crate::clock::now;
use crate::errors::not_found;
use crate::streams::FrameStream;
use crate::write::{self};

impl Engine {
    /// Appends a batch, all or nothing, and returns once it is on disk.
    pub async fn append(&self, caller: &Principal, request: AppendRequest) -> Result<AppendResponse> {
        self.0.writer.append(caller, request).await.map_err(|error| {
            match self.0.access.guest_filter(caller) {
                Some(filter) => filter.refusal(error),
                None => error,
            }
        })
    }

    /// Appends batches in order without waiting for each, and yields an outcome for each in the same order.
    ///
    /// A request that is an error is answered with that error. After a transient error no further request is
    /// read, since a later batch must not overtake one that will be sent again. On a shared store, batches for
    /// different sessions may be stored in another order.
    pub fn append_stream(
        &self,
        caller: Principal,
        requests: impl Stream<Item = Result<AppendRequest>> + Send + 'static,
    ) -> Result<FrameStream<AppendResponse>> {
        let (permit, filter) = (self.permit(&caller)?, self.0.access.guest_filter(&caller));
        let outcomes = write::append_stream(self.0.writer.clone(), &self.0.streams, caller, permit, requests);
        Ok(match filter {
            Some(filter) => Box::pin(outcomes.map_err(move |error| filter.refusal(error))),
            None => outcomes,
        })
    }

    /// Stores events with their own seqs, times, actors and rulings, once the stream has ended. Each session's
    /// share is stored whole or not at all, and events that are there already are skipped.
    pub async fn import(
        &self,
        caller: &Principal,
        events: impl Stream<Item = Result<Vec<Event>>>,
    ) -> Result<ImportResponse> {
        caller.may(Permission::Administer)?;
        let _permit = self.permit(caller)?;
        let most_bytes = self.0.config.queue_bytes.max(4 * self.limits().batch_bytes);
        write::import(&self.0.writer, caller, events, most_bytes).await
    }

    /// Removes a whole session. When this returns, its values are in no file of the store.
    pub async fn erase_session(&self, caller: &Principal, session: &str) -> Result<()> {
        self.check(caller, Permission::Administer, "session", session)?;
        let tombstone = Erasure { session: session.to_owned(), time: now(), actor: caller.actor.clone() };
        let is_erased = async || matches!(self.0.store.session(session).await, Ok(Presence::Erased));
        let was_erased = is_erased().await;
        let erased = self.0.writer.erase(vec![Erase { tombstone, if_last_seq: None }]).await;
        // It may be hidden although its values are still on disk.
        if !was_erased && is_erased().await {
            self.0.access.audit().note(&caller.actor, AuditAction::SessionErased, session, "").await;
        }
        if erased? == 0 { Err(not_found(session)) } else { Ok(()) }
    }
}
