//! What notifiers keep in the ledger.

use deadpool_postgres::Transaction;
use interlog_core::leases::{ChannelChange, Channels};
use interlog_core::model::{NoticeChannel, Time};
use tokio_postgres::{Error, Row};

use super::database::{Database, Lane};
use super::rows::{self, Columns};
use crate::backend::ChannelsEdited;
use crate::error::StoreResult;
use crate::json;

pub(super) async fn list(database: &Database) -> StoreResult<Vec<NoticeChannel>> {
    let rows = database.query(Lane::Reading, "SELECT body FROM interlog.channels ORDER BY name", &[]).await?;
    rows.iter().map(|row| row.json("body")).collect()
}

pub(super) async fn rewrite(
    transaction: &Transaction<'_>,
    change: ChannelChange,
    now: Time,
) -> Result<StoreResult<ChannelsEdited>, Error> {
    // A new channel has no row to lock.
    transaction.batch_execute("LOCK interlog.channels IN EXCLUSIVE MODE").await?;
    let names = Vec::from_iter(change.names().into_iter().map(str::to_owned));
    let sql = "SELECT body, CASE WHEN $1 AND name = ANY ($2) THEN state END AS state FROM interlog.channels";
    let stored = transaction.query(sql, &[&change.reads_states(), &names]).await?;
    let mut channels: Channels = match stored.iter().map(named).collect() {
        Ok(channels) => channels,
        Err(error) => return Ok(Err(error)),
    };
    let before = channels.clone();
    let outcome = change.apply(&mut channels, now);
    for name in names.iter().filter(|&name| channels.get(name) != before.get(name)) {
        match channels.get(name).map(columns) {
            None => transaction.execute("DELETE FROM interlog.channels WHERE name = $1", &[name]).await?,
            Some(Ok((body, state))) => {
                let sql = "INSERT INTO interlog.channels AS old VALUES ($1, $2, $3)
                    ON CONFLICT (name) DO UPDATE SET body = $2, state = coalesce($3, old.state)";
                transaction.execute(sql, &[name, &body, &state]).await?
            }
            Some(Err(error)) => return Ok(Err(error)),
        };
    }
    Ok(Ok(outcome))
}

fn named(row: &Row) -> StoreResult<(String, NoticeChannel)> {
    let state = row.column::<Option<&str>>("state")?.map(|state| json::read("state", state.as_bytes()));
    let channel = NoticeChannel { state: state.transpose()?, ..row.json("body")? };
    Ok((channel.name.clone(), channel))
}

fn columns(channel: &NoticeChannel) -> StoreResult<(String, Option<String>)> {
    Ok((rows::to_json(&channel.without_state())?, channel.state.as_ref().map(rows::to_json).transpose()?))
}
