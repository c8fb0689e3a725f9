//! Each of this crate's stores is a [`Store`].

use std::ops::RangeInclusive;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use interlog_core::released::{Event, Summary, Time};
use tokio::sync::mpsc;

use super::store::{FeedPage, Store, Stretch, Unread, Write};
use crate::Token;
use crate::backend::{self, *};
use crate::error::StoreResult;

fn convert<A, B: From<A>>(events: Vec<A>) -> Vec<B> {
    events.into_iter().map(B::from).collect()
}

#[async_trait]
impl<T: Backend> Store for T {
    fn backend(self: Arc<Self>) -> Option<Arc<dyn Backend>> {
        Some(self)
    }

    async fn commit(&self, writes: Vec<Write>) -> StoreResult<Vec<Written>> {
        let prepare = |Write { session, after_seq, events }| {
            self.prepare(backend::Write::Events { session, after_seq, events: convert(events) })
        };
        Log::commit(self, writes.into_iter().map(prepare).collect()).await
    }

    async fn erase(&self, erasures: Vec<Erase>) -> StoreResult<Vec<bool>> {
        self.check_room(erasures.iter().map(|erase| erase.tombstone.session.clone()).collect()).await?;
        let mut erased = Vec::with_capacity(erasures.len());
        // One by one, since a session may be named twice.
        for erase in erasures {
            let written = Log::commit(self, vec![self.prepare(backend::Write::Tombstone(erase))]).await?;
            erased.push(written == [Written::Stored]);
        }
        self.purge().await.map(|()| erased)
    }

    async fn read(
        &self,
        session: &str,
        seqs: RangeInclusive<u64>,
        budget: Budget,
    ) -> StoreResult<Vec<Event>> {
        Log::read(self, session, seqs, budget).await.map(convert)
    }

    async fn fetch(&self, session: &str, seqs: Vec<u64>) -> StoreResult<Vec<Event>> {
        Log::fetch(self, session, seqs).await.map(convert)
    }

    async fn feed(&self, after: &Position, budget: Budget) -> StoreResult<FeedPage> {
        let Stretch { entries, next, at_head } = self.stretch(after, budget).await?;
        let entries = entries.into_iter().map(|(after, unread)| Ok((after, unread.into_entry()?)));
        Ok(FeedPage { entries: entries.collect::<StoreResult<_>>()?, next, at_head })
    }

    async fn stretch(&self, after: &Position, budget: Budget) -> StoreResult<Stretch> {
        let backend::FeedPage { entries, next, at_head } = Log::feed(self, after, budget).await?;
        Ok(Stretch {
            entries: entries.into_iter().map(|(after, entry)| (after, Unread(entry))).collect(),
            next,
            at_head,
        })
    }

    fn identity(&self) -> Identity {
        Log::identity(self)
    }

    fn is_shared(&self) -> bool {
        Log::is_shared(self)
    }

    fn is_exclusive(&self) -> bool {
        !Log::is_shared(self)
    }

    async fn changes(&self) -> Changes {
        Log::changes(self).await
    }

    async fn session(&self, session: &str) -> StoreResult<Presence> {
        Log::session(self, session).await
    }

    async fn head(&self) -> StoreResult<Position> {
        Log::head(self).await
    }

    async fn sessions(&self, query: SessionQuery) -> StoreResult<Vec<Summary>> {
        Queries::sessions(self, query).await
    }

    async fn children(&self, parent: &str) -> StoreResult<Vec<String>> {
        Queries::children(self, parent).await
    }

    async fn waiting(&self, query: WaitingQuery) -> StoreResult<Vec<Waiting>> {
        Queries::waiting(self, query).await
    }

    async fn deadlines(&self, limit: usize) -> StoreResult<Vec<(Time, String)>> {
        Queries::deadlines(self, limit).await
    }

    async fn checkpoints(&self) -> StoreResult<Vec<(String, Position)>> {
        Operations::checkpoints(self).await
    }

    async fn set_checkpoint(&self, name: &str, position: Option<Position>) -> StoreResult<()> {
        Operations::set_checkpoint(self, name, position).await
    }

    async fn tokens(&self) -> StoreResult<Arc<[Token]>> {
        Ok(self.token_records().await?.iter().cloned().map(Token::from).collect())
    }

    async fn backup(&self, chunks: mpsc::Sender<Bytes>) -> StoreResult<()> {
        Operations::backup(self, chunks).await
    }

    async fn health(&self) -> StoreResult<Health> {
        Operations::health(self).await
    }

    async fn check(&self) -> StoreResult<()> {
        Operations::check(self).await
    }

    async fn close(&self) -> StoreResult<()> {
        Operations::close(self).await
    }
}
