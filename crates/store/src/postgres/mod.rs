//! The PostgreSQL store, which any number of servers can share.
//!
//! `docs/contributing/postgres-store.md` gives the schema, and the reasons for it.

mod access;
mod address;
mod certificate;
mod channels;
mod commit;
mod database;
mod extracts;
mod failure;
mod feed;
mod migrate;
mod operator;
mod peers;
mod policies;
mod probe;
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
use interlog_core::leases::ChannelChange;
use interlog_core::model::{Event, NoticeChannel, Time};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use self::database::{DURABLY, Database, Lane};
use self::peers::Peers;
use self::rows::Columns;
use self::status::{CachedStatus, Status};
use crate::backend::*;
use crate::error::{StoreError, StoreResult};
use crate::json;
use crate::notes::{Notes, NotesEdit};

/// The longest name of a session or a checkpoint. An index entry has room for two such, and little more.
pub const NAME_BYTES: usize = 1_024;

/// The advisory lock that lets one purge run at a time: "erasures" in ASCII.
const PURGE_LOCK: &str = "x'6572617375726573'::bigint";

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

/// A [`Store`](crate::Store) in the schema `interlog` of a PostgreSQL database.
pub struct Postgres {
    database: Arc<Database>,
    identity: Identity,
    restoration: Arc<Restoration>,
    partitions: usize,
    cached_status: CachedStatus,
    /// A fault in the ledger's own row is logged once.
    complaint: Once,
    peers: Arc<Peers>,
    hints: JoinHandle<()>,
}

impl Postgres {
    /// Connects, and makes or migrates the schema if need be.
    pub async fn connect(address: Address, options: Options) -> StoreResult<Self> {
        let database = Arc::new(Database::new(address, options)?);
        probe::check(&database).await?;
        migrate::migrate(&database).await?;
        let identity = Status::read(&database).await?.identity;
        // After the epoch: if that changes in between, this store refuses all calls.
        let restoration = Arc::new(operator::restoration(&database).await?);
        let peers = Arc::new(Peers::new(&database).await?);
        Ok(Self {
            hints: tokio::spawn(peers.clone().exchange_hints(database.clone())),
            partitions: peers.partitions().max(1),
            cached_status: CachedStatus::default(),
            complaint: Once::new(),
            restoration,
            database,
            identity,
            peers,
        })
    }

    /// Part of the format: a session's events are in order only because they share a partition.
    fn partition(&self, session: &str) -> i16 {
        (crc32fast::hash(session.as_bytes()) as usize % self.partitions) as i16
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.hints.abort();
    }
}

impl std::fmt::Debug for Postgres {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Postgres").field(&self.database.address).finish()
    }
}

#[async_trait]
impl Log for Postgres {
    fn identity(&self) -> Identity {
        self.identity
    }

    fn restoration(&self) -> Arc<Restoration> {
        self.restoration.clone()
    }

    fn prepare(&self, write: Write) -> Prepared {
        Prepared::new(write, json::put_event)
    }

    async fn commit(&self, writes: Vec<Prepared>) -> StoreResult<Vec<Written>> {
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

    async fn gather(
        &self,
        ranges: Vec<(String, RangeInclusive<u64>)>,
        budget: Budget,
    ) -> StoreResult<Vec<Event>> {
        self.ranges(ranges, budget).await
    }

    async fn head(&self) -> StoreResult<Position> {
        self.heads().await
    }

    async fn feed(&self, after: &Position, budget: Budget) -> StoreResult<FeedPage> {
        self.page(after, budget).await
    }

    fn is_shared(&self) -> bool {
        true
    }

    async fn changes(&self) -> Changes {
        self.peers.changes(&self.database).await
    }
}

#[async_trait]
impl Operations for Postgres {
    async fn checkpoints(&self) -> StoreResult<Vec<(String, Position)>> {
        let sql = "SELECT name, position FROM interlog.checkpoints ORDER BY name";
        let rows = self.database.query(Lane::Reading, sql, &[]).await?;
        rows.iter().map(|row| Ok((row.column("name")?, rows::position(row.column("position")?)))).collect()
    }

    async fn set_checkpoint(&self, name: &str, position: Option<Position>) -> StoreResult<()> {
        let Some(position) = position.as_ref().map(rows::bigints) else {
            let sql = format!("DELETE FROM interlog.checkpoints WHERE name = $1 RETURNING {DURABLY}");
            return self.database.query(Lane::Reading, &sql, &[&name]).await.map(drop);
        };
        let sql = format!(
            "INSERT INTO interlog.checkpoints VALUES ($1, $2)
            ON CONFLICT (name) DO UPDATE SET position = $2 RETURNING {DURABLY}"
        );
        self.database.query(Lane::Reading, &sql, &[&name, &position]).await.map(drop)
    }

    async fn channels(&self) -> StoreResult<Vec<NoticeChannel>> {
        channels::list(&self.database).await
    }

    async fn edit_channels(&self, change: ChannelChange, now: Time) -> StoreResult<ChannelsEdited> {
        self.database.transaction(|it| Box::pin(channels::rewrite(it, change, now))).await?
    }

    async fn notes(&self) -> StoreResult<Notes> {
        self.read_notes().await
    }

    async fn edit_notes(&self, edit: NotesEdit) -> StoreResult<()> {
        self.database.transaction(|transaction| Box::pin(operator::rewrite_notes(transaction, edit))).await?
    }

    async fn purge(&self) -> StoreResult<()> {
        const PURGE: &str = "WITH purged AS (
                DELETE FROM interlog.remains WHERE session IN (SELECT session FROM interlog.remains LIMIT 64) RETURNING session
            ), events AS (
                DELETE FROM interlog.entries AS e USING purged WHERE e.session = purged.session AND seq > 0
                RETURNING e.session, partition + 1 AS place, position
            )
            DELETE FROM interlog.extracts USING (SELECT place, min(position), max(position) FROM events GROUP BY session, place) AS e
            WHERE after[place] < e.max AND e.min <= until[place]";
        while !self
            .database
            .query(Lane::Reading, "SELECT FROM interlog.remains LIMIT 1", &[])
            .await?
            .is_empty()
        {
            let sql = format!("SELECT pg_advisory_xact_lock({PURGE_LOCK}); {PURGE}");
            let purged = self
                .database
                .transaction(|it| Box::pin(async move { it.batch_execute(&sql).await.map(StoreResult::Ok) }));
            purged.await??;
        }
        Ok(())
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
        match self.status().await? {
            Status { is_outdated: true, .. } => Err(self.database.outdated()),
            Status { is_writable: false, .. } => Err(StoreError::Stopped("the database is read-only".into())),
            _ => Ok(()),
        }
    }

    async fn close(&self) -> StoreResult<()> {
        self.hints.abort();
        self.database.close();
        Ok(())
    }
}
