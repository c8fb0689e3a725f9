//! Storing a group of writes. `interlog.append`, in the migrations, is the other half.

use std::collections::BTreeMap;
use std::ops::Range;

use futures_util::future::join_all;
use interlog_core::{Event, Summary};
use tokio_postgres::types::ToSql;

use super::database::Lane;
use super::rows::{self, Columns, bigint, millis};
use super::{NAME_BYTES, Postgres};
use crate::{StoreError, StoreResult, Write, Written};

const APPEND: &str = "SELECT * FROM interlog.append(
    $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23)";

/// A larger group is split by partition into transactions that run side by side.
const TRANSACTION_EVENTS: usize = 256;

/// A write as the tables will have it.
struct Prepared {
    /// Its place in the group.
    index: usize,
    session: String,
    partition: i16,
    after_seq: u64,
    /// The summary of its events alone. The database merges that into the session's.
    summary: Summary,
    /// Earlier parts that are no longer held.
    freed: Vec<u64>,
    /// The turn, the time and the JSON of each event.
    events: Vec<(i64, i64, String)>,
}

/// What became of one transaction.
#[derive(Default)]
struct Ended {
    /// The places in the group of the writes that conflicted.
    refused: Vec<usize>,
    /// For each partition that grew, its head before and after.
    filled: Vec<(i16, Range<i64>)>,
}

impl Postgres {
    pub(super) async fn store(&self, writes: Vec<Write>) -> StoreResult<Vec<Written>> {
        Write::check_group(&writes)?;
        self.database.check_open()?;
        let mut outcomes = vec![Written::Stored; writes.len()];
        let prepared = writes.into_iter().enumerate().map(|(index, write)| self.prepare(index, write));
        let transactions = split(prepared.collect::<StoreResult<_>>()?);
        let ended = join_all(transactions.into_iter().map(|writes| self.transact(writes))).await;
        let is_untried = ended.iter().all(|ended| matches!(ended, Err(StoreError::Unreachable { .. })));
        let ended: StoreResult<Vec<_>> = ended.into_iter().collect();
        // After a failure, what the other transactions stored is left for `changes` to report.
        for Ended { refused, filled } in
            ended.map_err(|error| if is_untried { error } else { error.after_a_try() })?
        {
            filled.into_iter().for_each(|(partition, stretch)| self.neighbours.wrote(partition, stretch));
            for index in refused {
                outcomes.get_mut(index).into_iter().for_each(|outcome| *outcome = Written::Conflict);
            }
        }
        Ok(outcomes)
    }

    fn prepare(&self, index: usize, Write { session, after_seq, events }: Write) -> StoreResult<Prepared> {
        if session.len() > NAME_BYTES {
            return Err(StoreError::Refused(format!("a session's name may have at most {NAME_BYTES} bytes")));
        }
        let mut summary = Summary::default();
        events.iter().for_each(|event| summary.apply(event));
        let moved = events.iter().filter_map(|event| event.state.and(event.part));
        let freed = moved.filter(|part| *part <= after_seq && !summary.held.contains_key(part)).collect();
        let as_row = |event: &Event| Ok((bigint(event.turn), millis(event.time), rows::to_json(event)?));
        let events = events.iter().map(as_row).collect::<StoreResult<_>>()?;
        Ok(Prepared {
            index,
            partition: self.partition(&session),
            session,
            after_seq,
            summary,
            freed,
            events,
        })
    }

    /// Stores the writes that fit.
    async fn transact(&self, mut writes: Vec<Prepared>) -> StoreResult<Ended> {
        let mut ended = Ended::default();
        while !writes.is_empty() {
            let call = Call::of(&writes);
            let rows = self.database.query(Lane::Urgent, APPEND, &call.parameters()).await?;
            let conflicts: Vec<i64> = rows::only(&rows)?.column("conflicts")?;
            if conflicts.is_empty() {
                let starts: Vec<i64> = rows::only(&rows)?.column("starts")?;
                let (partitions, growths) = call.heads;
                let stretches = starts.into_iter().zip(growths).map(|(start, growth)| start..start + growth);
                ended.filled.extend(partitions.into_iter().zip(stretches));
                break;
            }
            let mut places = 0..;
            let stale =
                writes.extract_if(.., |_| places.next().is_some_and(|place| conflicts.contains(&place)));
            ended.refused.extend(stale.map(|write| write.index));
        }
        Ok(ended)
    }
}

/// No partition is in two transactions, or they would only wait for each other.
fn split(mut writes: Vec<Prepared>) -> Vec<Vec<Prepared>> {
    writes.sort_by_key(|write| write.partition);
    let (mut transactions, mut current, mut events) = (Vec::new(), Vec::<Prepared>::new(), 0);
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
    transactions.push(current);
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
    fn of(writes: &'a [Prepared]) -> Self {
        let (mut call, mut growths) = (Self::default(), BTreeMap::new());
        for Prepared { session, partition, after_seq, summary, freed, events, .. } in writes {
            let (session, after_seq) = (session.as_str(), bigint(*after_seq));
            call.writes.extend([(session, after_seq)]);
            for (seq, (turn, time, body)) in (after_seq.saturating_add(1)..).zip(events) {
                let step = growths.entry(*partition).and_modify(|step| *step += 1).or_insert(1);
                call.events.extend([(*partition, *step, session, seq, *turn, *time, body.as_str())]);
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
    fn parameters(&self) -> [&(dyn ToSql + Sync); 23] {
        let Self { heads, writes, events, sessions, held, freed } = self;
        [
            &heads.0, &heads.1,
            &writes.0, &writes.1,
            &events.0, &events.1, &events.2, &events.3, &events.4, &events.5, &events.6,
            &sessions.0, &sessions.1, &sessions.2, &sessions.3, &sessions.4,
            &held.0, &held.1, &held.2, &held.3, &held.4,
            &freed.0, &freed.1,
        ]
    }
}
