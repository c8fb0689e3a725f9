//! The PostgreSQL store, which any number of servers can share.
//!
//! `docs/postgres.md` gives the schema, and the reasons for it.

mod address;
mod commit;
mod database;
mod erase;
mod feed;
mod migrate;
mod neighbours;
mod read;
mod rows;
mod status;
#[cfg(test)]
mod tests;
mod tls;

use std::ops::RangeInclusive;
use std::sync::{Arc, Once};
use std::time::Duration;

pub use address::Address;
use async_trait::async_trait;
use bytes::Bytes;
use interlog_core::{Event, Summary, Time};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use self::database::{Database, Lane};
use self::neighbours::Neighbours;
use self::rows::Columns;
use self::status::{LastLook, Status};
use crate::{
    Budget, Changes, Erase, FeedPage, Health, Identity, Position, Presence, SessionQuery, Store, StoreError,
    StoreResult, Token, Waiting, WaitingQuery, Write, Written,
};

/// The longest name of a session or a checkpoint. An index entry has room for two such, and little more.
pub const NAME_BYTES: usize = 1_024;

/// How a server uses the database.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The most connections that it opens. Fewer than three count as three.
    pub connections: usize,
    /// How long it waits for a connection, and for a statement.
    pub timeout: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self { connections: 16, timeout: Duration::from_secs(10) }
    }
}

/// A [`Store`] in the schema `interlog` of a PostgreSQL database.
pub struct Postgres {
    database: Arc<Database>,
    identity: Identity,
    partitions: usize,
    last_look: LastLook,
    /// A fault in the ledger's own row is logged once.
    complaint: Once,
    neighbours: Arc<Neighbours>,
    gossip: JoinHandle<()>,
}

impl Postgres {
    /// Connects, and makes or migrates the schema if need be.
    pub async fn connect(address: Address, options: Options) -> StoreResult<Self> {
        let database = Arc::new(Database::new(address, options)?);
        migrate::migrate(&database).await?;
        let identity = Status::read(&database).await?.identity;
        let neighbours = Arc::new(Neighbours::meet(&database).await?);
        Ok(Self {
            gossip: tokio::spawn(neighbours.clone().gossip(database.clone())),
            partitions: neighbours.partitions().max(1),
            last_look: LastLook::default(),
            complaint: Once::new(),
            database,
            identity,
            neighbours,
        })
    }

    /// Part of the format: a session's events are in order only because they share a partition.
    fn partition(&self, session: &str) -> i16 {
        (crc32fast::hash(session.as_bytes()) as usize % self.partitions) as i16
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.gossip.abort();
    }
}

impl std::fmt::Debug for Postgres {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Postgres").field(&self.database.address).finish()
    }
}

#[async_trait]
impl Store for Postgres {
    fn identity(&self) -> Identity {
        self.identity
    }

    async fn commit(&self, writes: Vec<Write>) -> StoreResult<Vec<Written>> {
        self.store(writes).await
    }

    async fn session(&self, session: &str) -> StoreResult<Presence> {
        self.presence(session).await
    }

    async fn read(
        &self,
        session: &str,
        seqs: RangeInclusive<u64>,
        budget: Budget,
    ) -> StoreResult<Vec<Event>> {
        self.range(session, seqs, budget).await
    }

    async fn fetch(&self, session: &str, seqs: Vec<u64>) -> StoreResult<Vec<Event>> {
        self.pick(session, seqs).await
    }

    async fn sessions(&self, query: SessionQuery) -> StoreResult<Vec<Summary>> {
        self.list_sessions(query).await
    }

    async fn children(&self, parent: &str) -> StoreResult<Vec<String>> {
        self.list_children(parent).await
    }

    async fn waiting(&self, query: WaitingQuery) -> StoreResult<Vec<Waiting>> {
        self.list_waiting(query).await
    }

    async fn deadlines(&self, limit: usize) -> StoreResult<Vec<(Time, String)>> {
        self.list_deadlines(limit).await
    }

    async fn head(&self) -> StoreResult<Position> {
        self.heads().await
    }

    async fn feed(&self, after: &Position, budget: Budget) -> StoreResult<FeedPage> {
        self.page(after, budget).await
    }

    async fn checkpoints(&self) -> StoreResult<Vec<(String, Position)>> {
        let sql = "SELECT name, position FROM interlog.checkpoints ORDER BY name";
        let rows = self.database.query(Lane::Reading, sql, &[]).await?;
        rows.iter().map(|row| Ok((row.column("name")?, rows::position(row.column("position")?)))).collect()
    }

    async fn set_checkpoint(&self, name: &str, position: Option<Position>) -> StoreResult<()> {
        let Some(position) = position.as_ref().map(rows::bigints) else {
            let sql = "DELETE FROM interlog.checkpoints WHERE name = $1";
            return self.database.query(Lane::Reading, sql, &[&name]).await.map(drop);
        };
        let sql =
            "INSERT INTO interlog.checkpoints VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET position = $2";
        self.database.query(Lane::Reading, sql, &[&name, &position]).await.map(drop)
    }

    async fn tokens(&self) -> StoreResult<Arc<[Token]>> {
        Ok(self.status().await?.tokens)
    }

    async fn erase(&self, erasures: Vec<Erase>) -> StoreResult<Vec<bool>> {
        let mut erased = Vec::with_capacity(erasures.len());
        for erasure in erasures {
            erased.push(self.erase_one(erasure).await?);
        }
        Ok(erased)
    }

    async fn backup(&self, _: mpsc::Sender<Bytes>) -> StoreResult<()> {
        Err(StoreError::Unsupported(
            "this ledger is in PostgreSQL; back it up with `pg_dump --schema interlog`",
        ))
    }

    async fn health(&self) -> StoreResult<Health> {
        self.check().await?;
        let sql = "SELECT count(*), min(since) FROM interlog.held WHERE waiting";
        let rows = self.database.query(Lane::Reading, sql, &[]).await?;
        let waiting_parts = rows::only(&rows)?.number("count")?;
        let oldest_waiting = (waiting_parts > 0).then(|| rows::only(&rows)?.time("min")).transpose()?;
        Ok(Health { waiting_parts, oldest_waiting, unindexed_entries: 0 })
    }

    async fn check(&self) -> StoreResult<()> {
        let is_writable = self.status().await?.is_writable;
        if is_writable { Ok(()) } else { Err(StoreError::Stopped("the database is read-only".into())) }
    }

    fn is_shared(&self) -> bool {
        true
    }

    async fn changes(&self) -> Changes {
        self.neighbours.changes(&self.database).await
    }

    async fn close(&self) -> StoreResult<()> {
        self.gossip.abort();
        self.database.close();
        Ok(())
    }
}
