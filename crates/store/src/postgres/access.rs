//! The tokens and the audit log.

use std::sync::Arc;

use async_trait::async_trait;
use deadpool_postgres::Transaction;
use futures_util::TryFutureExt;
use interlog_core::LOCAL_ACTOR;
use interlog_core::access::{TokenChange, TokenRecord};
use interlog_core::model::{self, AuditRecord, Time};
use tokio_postgres::{Error, Row};

use super::database::Lane;
use super::migrate::VERSION;
use super::rows::{self, Columns, bigint};
use super::{Postgres, status};
use crate::backend::{Access, Imports, TokenEdit, import_in};
use crate::error::StoreResult;
use crate::released::token::{Token, flattened, revocation};

#[async_trait]
impl Access for Postgres {
    async fn token_records(&self) -> StoreResult<Arc<[TokenRecord]>> {
        Ok(self.status().await?.tokens)
    }

    async fn edit_tokens(&self, edit: TokenEdit) -> StoreResult<model::Result<Vec<TokenRecord>>> {
        let outcome = self.database.transaction(|transaction| Box::pin(rewrite(transaction, edit))).await??;
        status::until_every_server_knows().await;
        Ok(outcome)
    }

    async fn add_records(&self, records: Vec<AuditRecord>) -> StoreResult<()> {
        let is_first_import = records.iter().any(|it| import_in(it).is_some()) && !self.has_imports().await?;
        self.database.transaction(|it| Box::pin(insert(it, records).map_ok(StoreResult::Ok))).await??;
        if is_first_import {
            status::until_every_server_knows().await;
        }
        Ok(())
    }

    async fn records(&self, before: u64, limit: usize) -> StoreResult<Vec<AuditRecord>> {
        let sql = "SELECT * FROM interlog.audit WHERE number < $1 ORDER BY number DESC LIMIT $2";
        let rows = self.database.query(Lane::Reading, sql, &[&bigint(before), &bigint(limit as u64)]).await?;
        rows.iter().map(record).collect()
    }

    async fn has_imports(&self) -> StoreResult<bool> {
        Ok(self.status().await?.has_imports)
    }

    async fn imports(&self, sessions: &[&str]) -> StoreResult<Imports> {
        let sql = "SELECT DISTINCT ON (subject) * FROM interlog.audit
            WHERE action = 'session_imported' AND subject = ANY ($1) ORDER BY subject DESC, number DESC";
        let rows = self.database.query(Lane::Reading, sql, &[&sessions]).await?;
        rows.iter().filter_map(|row| record(row).map(|record| import_in(&record)).transpose()).collect()
    }
}

impl Postgres {
    /// Adds a token. No other token that is active when it is made may have its name.
    pub async fn add_token(&self, token: Token) -> StoreResult<()> {
        let time = token.created_at;
        flattened(self.edit_tokens(TokenEdit(TokenChange::Add(token.into()), LOCAL_ACTOR.into(), time)).await)
    }

    /// Revokes the active token with this name. When this returns, no server takes it any more.
    pub async fn revoke_token(&self, name: &str, now: Time) -> StoreResult<()> {
        flattened(self.edit_tokens(TokenEdit(revocation(name), LOCAL_ACTOR.into(), now)).await)
    }
}

async fn rewrite(
    transaction: &Transaction<'_>,
    edit: TokenEdit,
) -> Result<StoreResult<model::Result<Vec<TokenRecord>>>, Error> {
    let sql = "SELECT tokens, interlog.require_schema($1) FROM interlog.ledger_row FOR UPDATE";
    let row = transaction.query_one(sql, &[&VERSION]).await?;
    let changed = row.json("tokens").and_then(|mut tokens| {
        let record = edit.apply(&mut tokens);
        Ok((rows::to_json(&tokens)?, tokens, record))
    });
    Ok(match changed {
        Ok((json, tokens, Ok(record))) => {
            transaction.execute("UPDATE interlog.ledger_row SET tokens = $1", &[&json]).await?;
            insert(transaction, record.into_iter().collect()).await?;
            Ok(Ok(tokens))
        }
        Ok((.., Err(refusal))) => Ok(Err(refusal)),
        Err(error) => Err(error),
    })
}

async fn insert(transaction: &Transaction<'_>, records: Vec<AuditRecord>) -> Result<(), Error> {
    let sql = "INSERT INTO interlog.audit (time, actor, action, subject, detail)
        SELECT * FROM unnest($1::bigint[], $2::text[], $3::text[], $4::text[], $5::text[])";
    let times = Vec::from_iter(records.iter().map(|it| bigint(it.time.as_millis())));
    let column = |of: fn(&AuditRecord) -> &str| Vec::from_iter(records.iter().map(of));
    let (actors, actions) = (column(|it| &it.actor), column(|it| it.action.as_str()));
    let (subjects, details) = (column(|it| &it.subject), column(|it| &it.detail));
    transaction.execute(sql, &[&times, &actors, &actions, &subjects, &details]).await.map(drop)
}

fn record(row: &Row) -> StoreResult<AuditRecord> {
    let action = row.column::<&str>("action")?.parse().unwrap_or_default();
    let (actor, subject, detail) =
        (row.column("actor")?, row.column("subject")?, row.column::<&str>("detail")?);
    Ok(AuditRecord {
        number: row.number("number")?,
        ..AuditRecord::new(row.time("time")?, actor, action, subject, detail)
    })
}
