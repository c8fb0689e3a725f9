//! Bringing the schema up to date. Any number of servers may do so at once.

use deadpool_postgres::Transaction;
use tokio_postgres::Error;

use super::database::Database;
use crate::error::{StoreError, StoreResult};

/// Migration `n` makes version `n`, and a released one is never edited. There is a new one, if only an empty one,
/// whenever events gain a field that a rule reads: it stops the servers that would pass over that field.
const MIGRATIONS: &[&str] =
    &[include_str!("migrations/1.sql"), include_str!("migrations/2.sql"), include_str!("migrations/3.sql")];

/// The schema that this program knows.
pub(super) const VERSION: i32 = MIGRATIONS.len() as i32;

/// "interlog" in ASCII.
const LOCK: i64 = 0x696e_7465_726c_6f67;

pub(super) async fn migrate(database: &Database) -> StoreResult<()> {
    let outcome = database.transaction(|transaction| Box::pin(apply(transaction))).await?;
    outcome.map_err(|fault| StoreError::Refused(format!("the database {} {fault}", database.address)))
}

async fn apply(transaction: &Transaction<'_>) -> Result<Result<(), String>, Error> {
    // First, and a statement of its own, so that the next one sees what the lock's last holder made.
    transaction.execute("SELECT pg_advisory_xact_lock($1)", &[&LOCK]).await?;
    let survey = "SELECT current_setting('server_encoding'), current_setting('fsync') = 'on',
        EXISTS (SELECT FROM pg_namespace WHERE nspname = 'interlog'),
        EXISTS (SELECT FROM pg_tables WHERE schemaname = 'interlog' AND tablename = 'migrations')";
    let found = transaction.query_one(survey, &[]).await?;
    let encoding: &str = found.try_get(0)?;
    if encoding != "UTF8" {
        return Ok(Err(format!("has the encoding {encoding}. Make one with `createdb --encoding UTF8`")));
    }
    if !found.try_get::<_, bool>(1)? {
        tracing::warn!("the database has fsync off, so a power cut can lose acknowledged events");
    }
    // Not `IF NOT EXISTS`, which needs the right to create even where there is nothing to do.
    if !found.try_get::<_, bool>(2)? {
        transaction.batch_execute("CREATE SCHEMA interlog").await?;
    }
    if !found.try_get::<_, bool>(3)? {
        let columns = "version integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now()";
        transaction.batch_execute(&format!("CREATE TABLE interlog.migrations ({columns})")).await?;
    }
    let newest =
        transaction.query_one("SELECT coalesce(max(version), 0) FROM interlog.migrations", &[]).await?;
    let current: i32 = newest.try_get(0)?;
    if current > VERSION {
        return Ok(Err(format!(
            "has schema version {current}, which is newer than this program reads. Upgrade Interlog"
        )));
    }
    for (version, migration) in (1_i32..).zip(MIGRATIONS).filter(|(version, _)| *version > current) {
        tracing::info!(version, "migrating the database");
        transaction.batch_execute(migration).await?;
        transaction.execute("INSERT INTO interlog.migrations (version) VALUES ($1)", &[&version]).await?;
    }
    Ok(Ok(()))
}
