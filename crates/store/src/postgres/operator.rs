//! The operator's data beside the tokens: the notes, and where sessions stood when the database went back in time.

use std::collections::BTreeMap;

use deadpool_postgres::Transaction;
use futures_util::TryFutureExt;
use interlog_core::Restored;
use tokio_postgres::{Error, Row};

use super::Postgres;
use super::database::{Database, Lane};
use super::rows::{self, Columns};
use crate::backend::Restoration;
use crate::error::StoreResult;
use crate::notes::{Notes, NotesEdit};

impl Postgres {
    /// Tells the ledger that its database has gone back in time, by a restore or a failover. It gets a new epoch,
    /// so every server that is running, and this store too, must be started again.
    pub async fn note_restore(&self) -> StoreResult<()> {
        // A trigger does the rest.
        let sql = "UPDATE interlog.ledger_row SET epoch = DEFAULT";
        self.database.transaction(|it| Box::pin(it.batch_execute(sql).map_ok(Ok))).await?
    }

    pub(super) async fn read_notes(&self) -> StoreResult<Notes> {
        let rows = self
            .database
            .query(Lane::Reading, "SELECT body FROM interlog.notes WHERE is_the_one", &[])
            .await?;
        rows::only(&rows)?.json("body")
    }
}

pub(super) async fn rewrite_notes(
    transaction: &Transaction<'_>,
    edit: NotesEdit,
) -> Result<StoreResult<()>, Error> {
    let row =
        transaction.query_one("SELECT body FROM interlog.notes WHERE is_the_one FOR UPDATE", &[]).await?;
    let changed = row.json("body").and_then(|mut notes| {
        edit(&mut notes);
        rows::to_json(&notes)
    });
    if let Ok(body) = &changed {
        transaction.execute("UPDATE interlog.notes SET body = $1 WHERE is_the_one", &[body]).await?;
    }
    Ok(changed.map(drop))
}

pub(super) async fn restoration(database: &Database) -> StoreResult<Restoration> {
    let rows = database.query(Lane::Reading, "SELECT * FROM interlog.restored ORDER BY session", &[]).await?;
    let read = |row: &Row| {
        let restored =
            Restored::new(row.number("last_seq")?, row.time("time")?, row.column("had_approvals")?);
        Ok((row.column("session")?, restored))
    };
    let mut sessions: BTreeMap<String, _> = rows.iter().map(read).collect::<StoreResult<_>>()?;
    Ok(Restoration { time: sessions.remove("").map(|ledger| ledger.time), sessions })
}
