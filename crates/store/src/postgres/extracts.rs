//! Extracts, which all servers share. A purge deletes those that hold an erased session.

use std::sync::Arc;

use async_trait::async_trait;
use deadpool_postgres::Transaction;
use interlog_core::analysis::Extract;
use tokio_postgres::{Error, Row};

use super::database::Lane;
use super::migrate::VERSION;
use super::rows::{self, Columns};
use super::{PURGE_LOCK, Postgres};
use crate::backend::{Catalog, Extracts, Half, Span};
use crate::error::StoreResult;

#[async_trait]
impl Extracts for Postgres {
    async fn catalog(&self) -> StoreResult<Catalog> {
        let erased = self.database.query(Lane::Reading, "SELECT session FROM interlog.remains", &[]).await?;
        let sql = "SELECT after, until, latest FROM interlog.extracts";
        let span = |row: &Row| {
            let [from, to] = [row.column("after")?, row.column("until")?].map(rows::position);
            Ok(Span { from, to, latest: row.time("latest")? })
        };
        Ok(Catalog {
            erased: erased.iter().map(|row| row.column("session")).collect::<StoreResult<_>>()?,
            spans: self
                .database
                .query(Lane::Reading, sql, &[])
                .await?
                .iter()
                .map(span)
                .collect::<StoreResult<_>>()?,
        })
    }

    async fn extract(&self, span: &Span, half: Half) -> StoreResult<Option<Vec<u8>>> {
        let sql = match half {
            Half::Rows => "SELECT rows AS half FROM interlog.extracts WHERE after = $1 AND until = $2",
            Half::Text => "SELECT text AS half FROM interlog.extracts WHERE after = $1 AND until = $2",
        };
        let (after, until) = (rows::bigints(&span.from), rows::bigints(&span.to));
        let found = self.database.query(Lane::Reading, sql, &[&after, &until]).await?;
        found.first().map(|row| row.column("half")).transpose()
    }

    async fn keep_extract(&self, span: &Span, extract: Arc<Extract>) -> StoreResult<bool> {
        if self.status().await.is_ok_and(|status| status.is_outdated || !status.is_writable) {
            return Ok(false);
        }
        let span = span.clone();
        self.database.transaction(|it| Box::pin(insert(it, span, extract))).await?
    }
}

async fn insert(
    transaction: &Transaction<'_>,
    span: Span,
    extract: Arc<Extract>,
) -> Result<StoreResult<bool>, Error> {
    // Either this sees a tombstone, or the purge that follows the tombstone sees this.
    transaction.batch_execute(&format!("SELECT pg_advisory_xact_lock_shared({PURGE_LOCK})")).await?;
    let sql = "INSERT INTO interlog.extracts AS old
        SELECT $1::bigint[], $2::bigint[], $3::bigint, $4::bytea, $5::bytea
        WHERE interlog.require_schema($6) AND NOT EXISTS (
            SELECT FROM unnest($7::text[]) AS s (name), LATERAL (
                SELECT FROM interlog.entries WHERE session = s.name AND seq = 0 OFFSET 0
            ) AS tombstone
        )
        ON CONFLICT (after) DO UPDATE SET rows = excluded.rows, text = excluded.text WHERE old.until = excluded.until";
    let (after, until, latest) =
        (rows::bigints(&span.from), rows::bigints(&span.to), rows::millis(span.latest));
    let Extract { rows, text, sessions, .. } = &*extract;
    Ok(Ok(transaction.execute(sql, &[&after, &until, &latest, rows, text, &VERSION, sessions]).await? > 0))
}
