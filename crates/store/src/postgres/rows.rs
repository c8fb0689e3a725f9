//! Between the database's values and the ledger's.

use interlog_core::model::Time;
use interlog_core::{Held, Summary};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_postgres::Row;
use tokio_postgres::types::FromSql;

use crate::backend::Position;
use crate::error::{StoreError, StoreResult};
use crate::json;

/// What [`summary`] reads, for the sessions `s`.
pub(super) const SUMMARIES: &str = "
    SELECT s.*, e.*, h.* FROM interlog.sessions AS s, LATERAL (
        SELECT seq AS last_seq, turn, time AS updated_at FROM interlog.entries
        WHERE session = s.name ORDER BY seq DESC LIMIT 1
    ) AS e, LATERAL (
        SELECT array_agg(part) AS parts, array_agg(since) AS sinces, array_agg(waiting) AS waits,
            array_agg(expires_at) AS deadlines
        FROM interlog.held WHERE session = s.name
    ) AS h";

/// Reads columns without the driver's panics.
pub(super) trait Columns {
    fn column<'a, T: FromSql<'a>>(&'a self, name: &str) -> StoreResult<T>;

    fn number(&self, name: &str) -> StoreResult<u64> {
        self.column(name).map(i64::cast_unsigned)
    }

    fn time(&self, name: &str) -> StoreResult<Time> {
        self.column(name).map(time)
    }

    fn json<T: DeserializeOwned>(&self, name: &str) -> StoreResult<T> {
        json::read(name, self.column::<&str>(name)?.as_bytes())
    }
}

impl Columns for Row {
    fn column<'a, T: FromSql<'a>>(&'a self, name: &str) -> StoreResult<T> {
        self.try_get(name).map_err(|_| StoreError::BadRow(format!("`{name}` is missing, or of another type")))
    }
}

/// The row of a statement that always has one.
pub(super) fn only(rows: &[Row]) -> StoreResult<&Row> {
    rows.first().ok_or_else(|| StoreError::BadRow("a row is missing".into()))
}

/// Decodes rows, on another thread if they are large.
pub(super) async fn decode<T: Send + 'static>(
    rows: Vec<Row>,
    read: fn(&Row) -> StoreResult<T>,
) -> StoreResult<Vec<T>> {
    const QUICK_BYTES: usize = 64 << 10;
    let is_quick = rows.iter().map(Row::raw_size_bytes).sum::<usize>() <= QUICK_BYTES;
    let work = move || rows.iter().map(read).collect();
    if is_quick {
        return work();
    }
    tokio::task::spawn_blocking(work)
        .await
        .unwrap_or_else(|_| Err(StoreError::Interrupted("its rows could not be decoded".into())))
}

pub(super) fn to_json(value: &impl Serialize) -> StoreResult<String> {
    serde_json::to_string(value).map_err(|_| StoreError::Refused("a value cannot be written as JSON".into()))
}

/// No seq, position or count comes near the limit, but a range may end there.
pub(super) fn bigint(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

pub(super) fn millis(time: Time) -> i64 {
    bigint(time.as_millis())
}

fn time(millis: i64) -> Time {
    Time::from_millis(millis.cast_unsigned())
}

pub(super) fn bigints(position: &Position) -> Vec<i64> {
    position.0.iter().copied().map(bigint).collect()
}

pub(super) fn position(numbers: Vec<i64>) -> Position {
    Position(numbers.into_iter().map(i64::cast_unsigned).collect())
}

pub(super) fn summary(row: &Row) -> StoreResult<Summary> {
    fn list<'a, T: FromSql<'a>>(row: &'a Row, name: &str) -> StoreResult<std::vec::IntoIter<T>> {
        Ok(row.column::<Option<Vec<T>>>(name)?.unwrap_or_default().into_iter())
    }
    let held = list(row, "sinces")?.zip(list(row, "waits")?).zip(list::<Option<i64>>(row, "deadlines")?);
    let held = held.map(|((since, waiting), deadline)| Held {
        since: time(since),
        waiting,
        expires_at: deadline.map(time),
    });
    Ok(Summary {
        session: row.column("name")?,
        last_seq: row.number("last_seq")?,
        turn: row.number("turn")?,
        created_at: row.time("created_at")?,
        updated_at: row.time("updated_at")?,
        closed: row.column("closed")?,
        parent: row.column("parent")?,
        settings_seq: row.column::<Option<i64>>("settings_seq")?.map(i64::cast_unsigned),
        held: list(row, "parts")?.map(i64::cast_unsigned).zip(held).collect(),
    })
}
