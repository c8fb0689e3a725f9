//! The feed: the partitions, merged in the order of their commits.
//!
//! A page is planned on keys and sizes, and only then are the entries read. All up to a head is committed, so
//! nothing can turn up in between; an erasure can only take entries away.

use tokio_postgres::Row;

use super::Postgres;
use super::database::Lane;
use super::rows::{self, Columns, bigint};
use crate::backend::{Budget, Entry, FeedEntry, FeedPage, Position};
use crate::error::{StoreError, StoreResult};

/// The most keys looked at in one partition for one page.
const KEYS: usize = 1_000;

/// The order of the fields is the order of the feed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    commit: u64,
    partition: usize,
    position: u64,
    bytes: usize,
}

/// One partition's next keys.
#[derive(Default)]
struct Ahead {
    head: u64,
    keys: Vec<Key>,
}

impl Postgres {
    pub(super) async fn heads(&self) -> StoreResult<Position> {
        let sql = "SELECT ARRAY(SELECT position FROM interlog.heads ORDER BY partition) AS heads";
        rows::only(&self.database.query(Lane::Reading, sql, &[]).await?)?.column("heads").map(rows::position)
    }

    pub(super) async fn page(&self, after: &Position, budget: Budget) -> StoreResult<FeedPage> {
        // Twice a fair share, since few partitions are exactly as busy as the others.
        let share = (budget.items / self.partitions).saturating_mul(2).clamp(16, KEYS);
        let ahead = self.look_ahead(after, share).await?;
        if ahead.len() != after.0.len() || ahead.iter().zip(&after.0).any(|(ahead, at)| ahead.head < *at) {
            return Err(StoreError::Refused("the position is not in this ledger's feed".into()));
        }
        let next = plan(after, &ahead, share, budget);
        let at_head = next.0.iter().eq(ahead.iter().map(|ahead| &ahead.head));
        let mut position = after.clone();
        let place = |(partition, number, entry): (usize, u64, FeedEntry)| {
            position.0.get_mut(partition).into_iter().for_each(|at| *at = number);
            (position.clone(), entry)
        };
        let entries = if next == *after { Vec::new() } else { self.between(after, &next).await? };
        Ok(FeedPage { entries: entries.into_iter().map(place).collect(), next, at_head })
    }

    async fn look_ahead(&self, after: &Position, share: usize) -> StoreResult<Vec<Ahead>> {
        let sql = "SELECT h.partition, h.position AS head, e.* FROM interlog.heads AS h LEFT JOIN LATERAL (
                SELECT commit, position, octet_length(body)::bigint AS bytes FROM interlog.entries
                WHERE partition = h.partition AND position > ($1::bigint[])[h.partition + 1]
                ORDER BY position LIMIT $2
            ) AS e ON true ORDER BY h.partition, e.position";
        let mut partitions = Vec::new();
        for row in self.database.query(Lane::Reading, sql, &[&rows::bigints(after), &bigint(share)]).await? {
            let partition = partition_of(&row)?;
            partitions.resize_with(partition + 1, Ahead::default);
            let Some(ahead) = partitions.last_mut() else { continue };
            ahead.head = row.number("head")?;
            if row.column::<Option<i64>>("position")?.is_some() {
                let (commit, position) = (row.number("commit")?, row.number("position")?);
                ahead.keys.push(Key { commit, partition, position, bytes: row.number("bytes")? as usize });
            }
        }
        Ok(partitions)
    }

    async fn between(&self, after: &Position, until: &Position) -> StoreResult<Vec<(usize, u64, FeedEntry)>> {
        let sql = "SELECT e.* FROM unnest($1::bigint[], $2::bigint[]) WITH ORDINALITY AS r (after, until, number), LATERAL (
                SELECT commit, partition, position, session, seq, body FROM interlog.entries
                WHERE partition = r.number - 1 AND position > r.after AND position <= r.until
                    AND (seq = 0 OR session NOT IN (SELECT session FROM interlog.remains)) OFFSET 0
            ) AS e ORDER BY commit, partition, position";
        let rows =
            self.database.query(Lane::Reading, sql, &[&rows::bigints(after), &rows::bigints(until)]).await?;
        rows::decode(rows, |row| {
            let (entry, losers) = match row.number("seq")? {
                0 => (row.json("body").map(Entry::Erased), None),
                _ => (row.json("body").map(Entry::Event), Some(row.column::<&str>("session")?)),
            };
            let damaged =
                |error| FeedEntry::damaged(1, losers.into_iter().map(str::to_owned).collect(), error);
            let entry = entry.map_or_else(damaged, FeedEntry::from);
            Ok((partition_of(row)?, row.number("position")?, entry))
        })
        .await
    }
}

fn partition_of(row: &Row) -> StoreResult<usize> {
    row.column("partition").map(|partition: i16| partition.unsigned_abs().into())
}

/// Where the page ends. A partition that gave its whole share may have more, so no later key can be placed yet.
fn plan(after: &Position, partitions: &[Ahead], share: usize, budget: Budget) -> Position {
    let horizon = partitions.iter().filter_map(|ahead| ahead.keys.get(share - 1)).min();
    let mut keys: Vec<_> = partitions.iter().flat_map(|ahead| &ahead.keys).collect();
    keys.sort_unstable();
    let (mut next, mut bytes) = (after.clone(), 0);
    for (items, key) in keys.into_iter().enumerate() {
        bytes += key.bytes;
        if horizon.is_some_and(|horizon| key > horizon) || !budget.has_room(items, bytes) {
            break;
        }
        next.0.get_mut(key.partition).into_iter().for_each(|at| *at = key.position);
    }
    // What is left of a partition that has given all its keys was erased.
    for (at, Ahead { head, keys }) in next.0.iter_mut().zip(partitions) {
        if keys.len() < share && keys.last().is_none_or(|last| last.position == *at) {
            *at = *head;
        }
    }
    next
}
