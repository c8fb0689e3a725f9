//! Learning what the other servers have stored. The head rows are the truth, and are polled; a hint only makes
//! the next poll come sooner.
//!
//! A hint is never part of a commit: `NOTIFY` takes a lock of the whole database that is held through the sync.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_postgres::{AsyncMessage, Error};

use super::database::{Database, Lane};
use super::rows::{self, Columns};
use crate::backend::{Change, Changes, Position};
use crate::error::StoreResult;

/// How soon news arrives without hints.
const POLL: Duration = Duration::from_millis(250);
/// Commits that come closer together share a hint.
const HINT_GAP: Duration = Duration::from_millis(25);
/// Past this many entries, starting afresh is quicker than listing their sessions.
const MOST_ENTRIES: u64 = 200_000;

pub(super) struct Peers {
    seen: Mutex<Seen>,
    has_written: Notify,
    hinted: Notify,
}

#[derive(Clone)]
struct Seen {
    heads: Position,
    /// Another server may have another history, if it was promoted before it had all of ours.
    server_started: SystemTime,
}

impl Peers {
    pub async fn new(database: &Database) -> StoreResult<Self> {
        Ok(Self {
            seen: Mutex::new(look(database).await?),
            has_written: Notify::new(),
            hinted: Notify::new(),
        })
    }

    pub fn partitions(&self) -> usize {
        self.seen.lock().heads.0.len()
    }

    /// This store has filled a range of a partition. Unless there is news before it, it need not be read.
    pub fn wrote(&self, partition: i16, Range { start, end }: Range<i64>) {
        if let Some(seen) = self.seen.lock().heads.0.get_mut(partition as usize)
            && *seen == start.cast_unsigned()
        {
            *seen = end.cast_unsigned();
        }
        self.hint();
    }

    pub fn hint(&self) {
        self.has_written.notify_one();
    }

    pub async fn changes(&self, database: &Database) -> Changes {
        loop {
            timeout(POLL, self.hinted.notified()).await.ok();
            // A failure is in the log already, and nothing is lost by it: the next poll starts from the same place.
            if let Ok(Some(changes)) = self.poll(database).await {
                return changes;
            }
        }
    }

    async fn poll(&self, database: &Database) -> StoreResult<Option<Changes>> {
        let before = self.seen.lock().clone();
        let now = look(database).await?;
        let has_gone_back = before.heads.entries_since(&now.heads) > 0;
        let entries = now.heads.entries_since(&before.heads);
        if has_gone_back || now.server_started != before.server_started || entries > MOST_ENTRIES {
            *self.seen.lock() = now;
            return Ok(Some(Changes::Unknown));
        }
        let from = self.seen.lock().heads.clone();
        if now.heads.entries_since(&from) == 0 {
            return Ok(None);
        }
        let changes = sessions_between(database, &from, &now.heads).await?;
        self.seen.lock().heads.0.iter_mut().zip(now.heads.0).for_each(|(seen, head)| *seen = head.max(*seen));
        Ok(Some(Changes::Sessions(changes)))
    }

    /// Sends and hears hints for ever, on a connection of its own.
    pub async fn exchange_hints(self: Arc<Self>, database: Arc<Database>) {
        loop {
            if let Err(error) = self.exchange_hints_once(&database).await {
                tracing::debug!(cause = super::failure::describe(&error), "no hints for now");
            }
            sleep(Duration::from_secs(1)).await;
        }
    }

    async fn exchange_hints_once(&self, database: &Database) -> Result<(), Error> {
        let connecting = database.address.config.connect(database.address.tls.clone());
        let Ok(connected) = timeout(database.timeout, connecting).await else { return Ok(()) };
        let (client, mut connection) = connected?;
        let name = uuid::Uuid::new_v4().to_string();
        let hear = async {
            let mut messages = stream::poll_fn(|context| connection.poll_message(context));
            while let Some(message) = messages.next().await {
                if matches!(message?, AsyncMessage::Notification(hint) if hint.payload() != name) {
                    self.hinted.notify_one();
                }
            }
            Ok(())
        };
        let tell = async {
            client.batch_execute("LISTEN interlog").await?;
            let sql = "SELECT pg_notify('interlog', $1), set_config('synchronous_commit', 'off', true)";
            let notify = client.prepare(sql).await?;
            while let Ok(sent) = timeout(database.timeout, client.execute(&notify, &[&name])).await {
                sent?;
                sleep(HINT_GAP).await;
                self.has_written.notified().await;
            }
            Ok(())
        };
        tokio::select! {
            ended = hear => ended,
            ended = tell => ended,
        }
    }
}

async fn look(database: &Database) -> StoreResult<Seen> {
    let sql = "SELECT ARRAY(SELECT position FROM interlog.heads ORDER BY partition) AS heads,
        pg_postmaster_start_time() AS started";
    let rows = database.query(Lane::Urgent, sql, &[]).await?;
    let row = rows::only(&rows)?;
    Ok(Seen { heads: rows::position(row.column("heads")?), server_started: row.column("started")? })
}

async fn sessions_between(
    database: &Database,
    after: &Position,
    until: &Position,
) -> StoreResult<Vec<Change>> {
    let sql = "SELECT c.*, coalesce(s.closed, false) AS closed,
            s.parent IS NOT NULL AND EXISTS (SELECT FROM interlog.held WHERE session = c.name OFFSET 0) AS asks
        FROM (
            SELECT e.session AS name, max(e.seq) AS last_seq, min(e.seq) = 0 AS erased
            FROM unnest($1::bigint[], $2::bigint[]) WITH ORDINALITY AS r (after, until, number), LATERAL (
                SELECT session, seq FROM interlog.entries
                WHERE partition = r.number - 1 AND position > r.after AND position <= r.until OFFSET 0
            ) AS e GROUP BY e.session
        ) AS c LEFT JOIN LATERAL (SELECT * FROM interlog.sessions WHERE name = c.name OFFSET 0) AS s ON true";
    let rows = database.query(Lane::Urgent, sql, &[&rows::bigints(after), &rows::bigints(until)]).await?;
    rows::decode(rows, |row| {
        let erased: bool = row.column("erased")?;
        Ok(Change {
            session: row.column("name")?,
            last_seq: Some(row.number("last_seq")?).filter(|_| !erased),
            has_ended: erased || row.column("closed")?,
            is_an_asking_subagent: row.column("asks")?,
        })
    })
    .await
}
