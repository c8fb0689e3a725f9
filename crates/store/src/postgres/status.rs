//! The ledger's own row: which ledger it is, its tokens and its policy. Every request needs it, so it is cached briefly.

use std::sync::Arc;
use std::time::{Duration, Instant};

use interlog_core::access::TokenRecord;
use uuid::Uuid;

use super::Postgres;
use super::database::{Database, Lane};
use super::migrate::VERSION;
use super::rows::{self, Columns};
use crate::backend::Identity;
use crate::error::{StoreError, StoreResult};

/// How old a server's copy may be. Whoever changes the tokens or the policy waits this long, so no later request is let in on
/// the old ones.
const FRESH: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub(super) struct Status {
    pub identity: Identity,
    pub tokens: Arc<[TokenRecord]>,
    pub has_imports: bool,
    pub policy_version: u64,
    pub is_writable: bool,
    /// A later version has migrated the database.
    pub is_outdated: bool,
}

/// The row as it was last read, and until when it serves. A failure is shared too, or callers would time out in turn.
pub(super) type CachedStatus = tokio::sync::Mutex<Option<(Instant, Result<Status, String>)>>;

impl Status {
    pub async fn read(database: &Database) -> StoreResult<Self> {
        let sql = "SELECT uuid_send(id) AS id, uuid_send(epoch) AS epoch, tokens,
            current_setting('transaction_read_only') = 'off' AS writable,
            (SELECT coalesce(max(version), 0) FROM interlog.policies) AS policy_version,
            EXISTS (SELECT FROM interlog.audit WHERE action = 'session_imported') AS has_imports,
            (SELECT max(version) FROM interlog.migrations) AS version FROM interlog.ledger_row WHERE is_the_one";
        let rows = database.query(Lane::Urgent, sql, &[]).await?;
        let row = rows::only(&rows)?;
        let uuid =
            |name| Uuid::from_slice(row.column(name)?).map_err(|error| StoreError::BadRow(error.to_string()));
        let (high, low) = uuid("epoch")?.as_u64_pair();
        let (tokens, is_outdated) =
            (row.json::<Vec<TokenRecord>>("tokens")?, row.column::<i32>("version")? > VERSION);
        // A field that this program passes over may be a limit on the token.
        if is_outdated && serde_json::to_value(&tokens).ok() != Some(row.json("tokens")?) {
            return Err(StoreError::NewerSchema);
        }
        Ok(Self {
            is_outdated,
            identity: Identity { ledger: uuid("id")?, epoch: high ^ low },
            tokens: tokens.into(),
            has_imports: row.column("has_imports")?,
            policy_version: row.number("policy_version")?,
            is_writable: row.column("writable")?,
        })
    }
}

impl Postgres {
    pub(super) async fn status(&self) -> StoreResult<Status> {
        self.database.check_open()?;
        let asked = Instant::now();
        let mut last = self.cached_status.lock().await;
        let status = match last.as_ref().filter(|(until, _)| asked < *until) {
            Some((_, status)) => status.clone(),
            None => {
                let began = Instant::now();
                let status =
                    Status::read(&self.database).await.and_then(|status| self.check_identity(status));
                let status = status.map_err(|error| self.cause_of(error));
                let until = if status.is_ok() { began + FRESH } else { Instant::now() + FRESH };
                last.insert((until, status)).1.clone()
            }
        };
        status.map_err(|cause| StoreError::Unreachable { database: self.database.address.to_string(), cause })
    }

    fn check_identity(&self, status: Status) -> StoreResult<Status> {
        if status.identity == self.identity {
            return Ok(status);
        }
        Err(StoreError::Stopped(
            "the database now holds another ledger, or has a new epoch; restart this server".into(),
        ))
    }

    fn cause_of(&self, error: StoreError) -> String {
        match error {
            StoreError::Unreachable { cause, .. } | StoreError::Database { cause, .. } => cause,
            error => {
                self.complaint.call_once(|| tracing::error!(%error, "no request is let in"));
                error.to_string()
            }
        }
    }
}

/// With a margin for clocks that run at slightly different speeds.
pub(super) async fn until_every_server_knows() {
    tokio::time::sleep(FRESH + FRESH / 10).await;
}
