//! Storing a group of writes. `interlog.append` and `interlog.erase`, in the migrations, are the other half.

use std::collections::BTreeMap;
use std::ops::Range;

use futures_util::future::join_all;
use interlog_core::Summary;
use tokio_postgres::types::ToSql;

use super::database::{DURABLY, Lane, Parameters};
use super::migrate::VERSION;
use super::rows::{self, Columns, bigint, millis};
use super::{NAME_BYTES, Postgres};
use crate::backend::{Encoded, Erase, Kind, Prepared, Written};
use crate::error::{StoreError, StoreResult};

const APPEND: &str = "interlog.append(
    $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $24)";
const ERASE: &str = "interlog.erase($1, $2, $3, $4, $5, $6)";

/// A larger group is split by partition into transactions that run side by side.
const TRANSACTION_EVENTS: usize = 256;

/// A write as the tables will have it.
struct Rows<'a> {
    /// Its place in the group.
    index: usize,
    session: &'a str,
    partition: i16,
    after_seq: u64,
    /// The summary of its events alone. The database merges that into the session's.
    summary: Summary,
    /// Earlier parts that are no longer held.
    freed: Vec<u64>,
    /// The turn, the time and the JSON of each event.
    events: Vec<(i64, i64, &'a str)>,
}

/// What became of one transaction.
#[derive(Default)]
struct Ended {
    /// The places in the group of the writes that conflicted.
    conflicts: Vec<usize>,
    /// For each partition that grew, its head before and after.
    filled: Vec<(i16, Range<i64>)>,
}

impl Postgres {
    pub(super) async fn store(&self, group: Vec<Prepared>) -> StoreResult<Vec<Written>> {
        Prepared::check_group(&group)?;
        self.database.check_open()?;
        let (mut appends, mut erasures) = (Vec::with_capacity(group.len()), Vec::new());
        for (index, Prepared(write)) in group.iter().enumerate() {
            match write {
                Kind::Events(events) => appends.push(self.rows(index, events)?),
                Kind::Tombstone(erase) => erasures.push((index, erase)),
                Kind::Unsound => {}
            }
        }
        let mut ended = join_all(split(appends).into_iter().map(|writes| self.append(writes))).await;
        if !erasures.is_empty() {
            ended.push(self.erase(erasures).await);
        }
        let is_untried = ended.iter().all(|ended| ended.as_ref().is_err_and(StoreError::is_untried));
        let ended: StoreResult<Vec<_>> = ended.into_iter().collect();
        let mut outcomes = vec![Written::Stored; group.len()];
        // After a failure, what the other transactions stored is left for `changes` to report.
        for Ended { conflicts, filled } in
            ended.map_err(|error| if is_untried { error } else { error.after_a_try() })?
        {
            filled.into_iter().for_each(|(partition, range)| self.peers.wrote(partition, range));
            for index in conflicts {
                outcomes.get_mut(index).into_iter().for_each(|outcome| *outcome = Written::Conflict);
            }
        }
        Ok(outcomes)
    }

    fn rows<'a>(&self, index: usize, encoded: &'a Encoded) -> StoreResult<Rows<'a>> {
        let (session, after_seq) = (encoded.session.as_str(), encoded.after_seq);
        if session.len() > NAME_BYTES {
            return Err(StoreError::Refused(format!("a session's name may have at most {NAME_BYTES} bytes")));
        }
        let (mut summary, mut events) = (Summary::default(), Vec::with_capacity(encoded.events().len()));
        for (json, gist) in encoded.events() {
            summary.apply_gist(session, gist);
            let json = str::from_utf8(json)
                .map_err(|_| StoreError::Refused("another store prepared the write".into()))?;
            events.push((bigint(summary.turn), millis(gist.time), json));
        }
        let moved = encoded.events().filter_map(|(_, gist)| Some(gist.moves?.0));
        let freed = moved.filter(|part| *part <= after_seq && !summary.held.contains_key(part)).collect();
        Ok(Rows { index, partition: self.partition(session), session, after_seq, summary, freed, events })
    }

    async fn erase(&self, erasures: Vec<(usize, &Erase)>) -> StoreResult<Ended> {
        let mut table: (Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>) = Default::default();
        for (_, Erase { tombstone, if_last_seq }) in &erasures {
            let (session, body) = (tombstone.session.as_str(), rows::to_json(tombstone)?);
            table.extend([(
                self.partition(session),
                session,
                if_last_seq.map(bigint),
                millis(tombstone.time),
                body,
            )]);
        }
        let parameters: Parameters = &[&VERSION, &table.0, &table.1, &table.2, &table.3, &table.4];
        let rows = self.database.query(Lane::Urgent, &durably(ERASE), parameters).await?;
        self.peers.hint();
        let places = rows::only(&rows)?.column::<Vec<i64>>("conflicts")?.into_iter();
        let conflicts = places.filter_map(|place| Some(erasures.get(usize::try_from(place).ok()?)?.0));
        Ok(Ended { conflicts: conflicts.collect(), filled: Vec::new() })
    }

    /// Stores the writes that fit.
    async fn append(&self, mut writes: Vec<Rows<'_>>) -> StoreResult<Ended> {
        let mut ended = Ended::default();
        while !writes.is_empty() {
            let call = Call::of(&writes);
            let rows = self.database.query(Lane::Urgent, &durably(APPEND), &call.parameters()).await?;
            let conflicts: Vec<i64> = rows::only(&rows)?.column("conflicts")?;
            if conflicts.is_empty() {
                let starts: Vec<i64> = rows::only(&rows)?.column("starts")?;
                let (partitions, growths) = call.heads;
                let ranges = starts.into_iter().zip(growths).map(|(start, growth)| start..start + growth);
                ended.filled.extend(partitions.into_iter().zip(ranges));
                break;
            }
            let mut places = 0..;
            let stale =
                writes.extract_if(.., |_| places.next().is_some_and(|place| conflicts.contains(&place)));
            ended.conflicts.extend(stale.map(|write| write.index));
        }
        Ok(ended)
    }
}

fn durably(call: &str) -> String {
    format!("SELECT *, {DURABLY} FROM {call}")
}

/// No partition is in two transactions, or they would only wait for each other.
fn split(mut writes: Vec<Rows>) -> Vec<Vec<Rows>> {
    writes.sort_by_key(|write| write.partition);
    let (mut transactions, mut current, mut events) = (Vec::new(), Vec::<Rows>::new(), 0);
    for write in writes {
        if events >= TRANSACTION_EVENTS
            && current.last().is_some_and(|last| last.partition != write.partition)
        {
            transactions.push(std::mem::take(&mut current));
            events = 0;
        }
        events += write.events.len();
        current.push(write);
    }
    transactions.extend(Some(current).filter(|writes| !writes.is_empty()));
    transactions
}

/// The arguments of `interlog.append`: tables, column by column.
#[derive(Default)]
#[expect(clippy::type_complexity, reason = "each tuple mirrors a run of the function's parameters")]
struct Call<'a> {
    heads: (Vec<i16>, Vec<i64>),
    writes: (Vec<&'a str>, Vec<i64>),
    events: (Vec<i16>, Vec<i64>, Vec<&'a str>, Vec<i64>, Vec<i64>, Vec<i64>, Vec<&'a str>),
    sessions: (Vec<&'a str>, Vec<i64>, Vec<bool>, Vec<Option<i64>>, Vec<Option<&'a str>>),
    held: (Vec<&'a str>, Vec<i64>, Vec<i64>, Vec<Option<i64>>, Vec<bool>),
    freed: (Vec<&'a str>, Vec<i64>),
}

impl<'a> Call<'a> {
    fn of(writes: &'a [Rows]) -> Self {
        let (mut call, mut growths) = (Self::default(), BTreeMap::new());
        for Rows { session, partition, after_seq, summary, freed, events, .. } in writes {
            let (session, after_seq) = (*session, bigint(*after_seq));
            call.writes.extend([(session, after_seq)]);
            for (seq, (turn, time, body)) in (after_seq.saturating_add(1)..).zip(events) {
                let step = growths.entry(*partition).and_modify(|step| *step += 1).or_insert(1);
                call.events.extend([(*partition, *step, session, seq, *turn, *time, *body)]);
            }
            let Summary { created_at, closed, settings_seq, ref parent, .. } = *summary;
            if (after_seq == 0 && !events.is_empty()) || closed || settings_seq.is_some() {
                call.sessions.extend([(
                    session,
                    millis(created_at),
                    closed,
                    settings_seq.map(bigint),
                    parent.as_deref(),
                )]);
            }
            call.held.extend(summary.held.iter().map(|(part, held)| {
                (session, bigint(*part), millis(held.since), held.expires_at.map(millis), held.waiting)
            }));
            call.freed.extend(freed.iter().map(|part| (session, bigint(*part))));
        }
        call.heads.extend(growths);
        call
    }

    #[rustfmt::skip]
    fn parameters(&self) -> [&(dyn ToSql + Sync); 24] {
        let Self { heads, writes, events, sessions, held, freed } = self;
        [
            &VERSION,
            &heads.0, &heads.1,
            &writes.0, &writes.1,
            &events.0, &events.1, &events.2, &events.3, &events.4, &events.5, &events.6,
            &sessions.0, &sessions.1, &sessions.2, &sessions.3, &sessions.4,
            &held.0, &held.1, &held.2, &held.3, &held.4,
            &freed.0, &freed.1,
        ]
    }
}
