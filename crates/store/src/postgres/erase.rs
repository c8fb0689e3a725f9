//! Erasing a session: its rows go and its tombstone comes in one transaction.

use deadpool_postgres::Transaction;
use tokio_postgres::Error;

use super::Postgres;
use super::rows::{self, bigint};
use crate::{Erase, StoreResult};

/// The first half of the key of the lock that lets one erasure of a session run at a time: "eras" in ASCII.
const LOCK: i32 = 0x6572_6173;

struct Target {
    session: String,
    partition: i16,
    if_last_seq: Option<i64>,
    time: i64,
    tombstone: String,
}

/// Why an erasure changed nothing.
enum Spared {
    AlreadyErased,
    AbsentOrMovedOn,
}

impl Postgres {
    /// Returns whether the session is now erased.
    pub(super) async fn erase_one(&self, Erase { tombstone, if_last_seq }: Erase) -> StoreResult<bool> {
        let target = Target {
            partition: self.partition(&tombstone.session),
            if_last_seq: if_last_seq.map(bigint),
            time: rows::millis(tombstone.time),
            tombstone: rows::to_json(&tombstone)?,
            session: tombstone.session,
        };
        let outcome = self.database.transaction(|transaction| Box::pin(erase(transaction, target))).await?;
        self.neighbours.hint();
        Ok(!matches!(outcome, Err(Spared::AbsentOrMovedOn)))
    }
}

async fn erase(transaction: &Transaction<'_>, target: Target) -> Result<Result<(), Spared>, Error> {
    let Target { session, partition, if_last_seq, time, tombstone } = target;
    transaction.execute("SELECT pg_advisory_xact_lock($1, hashtext($2))", &[&LOCK, &session]).await?;
    // A long session takes a while, so all but its last event go before the partition is locked.
    let last = "SELECT max(seq) FROM interlog.entries WHERE session = $1";
    transaction
        .execute(&format!("DELETE FROM interlog.entries WHERE session = $1 AND seq < ({last})"), &[&session])
        .await?;
    transaction.execute("SELECT FROM interlog.heads WHERE partition = $1 FOR UPDATE", &[&partition]).await?;
    match transaction.query_one(last, &[&session]).await?.try_get(0)? {
        Some(0_i64) => return Ok(Err(Spared::AlreadyErased)),
        Some(last_seq) if if_last_seq.is_none_or(|seq| seq == last_seq) => {}
        _ => return Ok(Err(Spared::AbsentOrMovedOn)),
    }
    let rest = "WITH events AS (DELETE FROM interlog.entries WHERE session = $1),
            parts AS (DELETE FROM interlog.held WHERE session = $1),
            summary AS (DELETE FROM interlog.sessions WHERE name = $1),
            head AS (UPDATE interlog.heads SET position = position + 1 WHERE partition = $2 RETURNING position)
        INSERT INTO interlog.entries (partition, position, commit, session, seq, turn, time, body)
        SELECT $2, position, nextval('interlog.commits'), $1, 0, 0, $3, $4 FROM head";
    transaction.execute(rest, &[&session, &partition, &time, &tombstone]).await.map(|_| Ok(()))
}
