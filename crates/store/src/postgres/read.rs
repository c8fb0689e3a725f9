//! Reading one session, and lists across sessions.

use std::ops::RangeInclusive;

use async_trait::async_trait;
use interlog_core::Summary;
use interlog_core::model::{Event, SessionOrder, Time};
use tokio_postgres::Row;

use super::database::{Lane, Parameters};
use super::rows::{self, Columns, SUMMARIES, bigint, millis};
use super::{NAME_BYTES, Postgres};
use crate::backend::{AnswerQuery, Answered, Budget, Presence, Queries, SessionQuery, Waiting, WaitingQuery};
use crate::error::{StoreError, StoreResult};

impl Postgres {
    pub(super) async fn presence(&self, session: &str) -> StoreResult<Presence> {
        let sql = format!(
            "SELECT * FROM (SELECT EXISTS (SELECT FROM interlog.entries WHERE session = $1 AND seq = 0)) AS t (erased)
            LEFT JOIN ({SUMMARIES} WHERE name = $1) AS live ON true"
        );
        let rows = self.database.query(Lane::Reading, &sql, &[&session]).await?;
        match rows::only(&rows)? {
            row if row.column("erased")? => Ok(Presence::Erased),
            row if row.column::<Option<&str>>("name")?.is_none() => Ok(Presence::Absent),
            row => rows::summary(row).map(Presence::Live),
        }
    }

    pub(super) async fn range(
        &self,
        session: &str,
        seqs: RangeInclusive<u64>,
        budget: Budget,
    ) -> StoreResult<Vec<Event>> {
        let first = bigint(*seqs.start().max(&1));
        let last = bigint(*seqs.end()).min(first.saturating_add(bigint(budget.items.max(1) - 1)));
        // A large value's length is known without reading it.
        let sql = "SELECT body FROM (
                SELECT seq, body, sum(octet_length(body)) OVER (ORDER BY seq ROWS UNBOUNDED PRECEDING) AS bytes
                FROM interlog.entries WHERE session = $1 AND seq BETWEEN $2 AND $3
                    AND NOT EXISTS (SELECT FROM interlog.remains WHERE session = $1)
            ) AS sized WHERE seq = $2 OR bytes <= $4 ORDER BY seq";
        self.events(session, sql, &[&session, &first, &last, &bigint(budget.bytes)]).await
    }

    pub(super) async fn ranges(
        &self,
        ranges: Vec<(String, RangeInclusive<u64>)>,
        budget: Budget,
    ) -> StoreResult<Vec<Event>> {
        let (mut table, mut left): ((Vec<_>, Vec<_>), _) = (Default::default(), budget.items);
        for (session, seqs) in &ranges {
            let seqs = seqs.clone().filter(|seq| *seq > 0).take(left);
            table.extend(seqs.map(|seq| (storable(session), bigint(seq))));
            left = budget.items - table.0.len();
        }
        // `OFFSET 0` has each row found by its key, however empty the table was when the plan was made.
        let sql = "SELECT body FROM (
                SELECT number, body, sum(octet_length(body)) OVER (ORDER BY number ROWS UNBOUNDED PRECEDING) AS bytes
                FROM unnest($1::text[], $2::bigint[]) WITH ORDINALITY AS w (name, wanted, number), LATERAL (
                    SELECT body FROM interlog.entries WHERE session = name AND seq = wanted
                        AND NOT EXISTS (SELECT FROM interlog.remains WHERE session = name) OFFSET 0
                ) AS e
            ) AS sized WHERE bytes <= $3 ORDER BY number";
        let rows =
            self.database.query(Lane::Reading, sql, &[&table.0, &table.1, &bigint(budget.bytes)]).await?;
        Ok(rows::decode(rows, |row| Ok(row.json("body").ok())).await?.into_iter().flatten().collect())
    }

    pub(super) async fn pick(&self, session: &str, seqs: Vec<u64>) -> StoreResult<Vec<Event>> {
        if seqs.is_empty() {
            return Ok(Vec::new());
        }
        let wanted: Vec<_> = seqs.iter().copied().filter(|seq| *seq > 0).map(bigint).collect();
        // The subquery hides how many there are, or PostgreSQL would plan each call anew.
        let sql = "SELECT body FROM interlog.entries
            WHERE session = $1 AND seq = ANY ((SELECT $2::bigint[])::bigint[])
                AND NOT EXISTS (SELECT FROM interlog.remains WHERE session = $1) ORDER BY seq";
        let events = self.events(session, sql, &[&session, &wanted]).await?;
        if events.len() < seqs.len() {
            return Err(StoreError::Refused("the session lacks an event that was asked for".into()));
        }
        Ok(events)
    }

    async fn events(&self, session: &str, sql: &str, parameters: Parameters<'_>) -> StoreResult<Vec<Event>> {
        let rows = self.database.query(Lane::Reading, sql, parameters).await?;
        // An erasure takes all of a session's events at once.
        if rows.is_empty() && self.presence(session).await? == Presence::Erased {
            return Err(StoreError::Erased);
        }
        rows::decode(rows, |row| row.json("body")).await
    }
}

#[async_trait]
impl Queries for Postgres {
    async fn sessions(&self, query: SessionQuery) -> StoreResult<Vec<Summary>> {
        let Some((from, to)) = names_under(&query.prefix) else { return Ok(Vec::new()) };
        let live = format!("{SUMMARIES} WHERE name >= $1 AND name < $2");
        let (limit, after) = (bigint(query.limit), query.after.as_ref());
        let name = after.map_or("", |(_, name)| storable(name));
        let rows = match query.order {
            SessionOrder::Name => {
                let sql = format!("{live} AND name > $4 ORDER BY name LIMIT $3");
                self.database.query(Lane::Reading, &sql, &[&from, &to, &limit, &name]).await?
            }
            SessionOrder::Newest => {
                let sql = format!(
                    "{live} AND (created_at, name) < ($5, $4) ORDER BY created_at DESC, name DESC LIMIT $3"
                );
                let time = after.map_or(i64::MAX, |(time, _)| millis(*time));
                self.database.query(Lane::Reading, &sql, &[&from, &to, &limit, &name, &time]).await?
            }
        };
        rows::decode(rows, rows::summary).await
    }

    async fn children(&self, parent: &str) -> StoreResult<Vec<String>> {
        let sql = "SELECT name FROM interlog.sessions WHERE parent = $1 ORDER BY name";
        self.database
            .query(Lane::Reading, sql, &[&parent])
            .await?
            .iter()
            .map(|row| row.column("name"))
            .collect()
    }

    async fn waiting(&self, query: WaitingQuery) -> StoreResult<Vec<Waiting>> {
        let Some((from, to)) = names_under(&query.prefix) else { return Ok(Vec::new()) };
        let after = query.after.as_ref();
        let (since, session, part) = after
            .map_or((-1, "", 0), |last| (millis(last.since), storable(&last.session), bigint(last.part)));
        let limit = bigint(query.limit);
        let (among, count) = if query.among.is_some() { ("AND session = ANY ($7)", 7) } else { ("", 6) };
        let sql = format!(
            "SELECT since, session, part FROM interlog.held
            WHERE waiting AND session >= $1 AND session < $2 AND (since, session, part) > ($3, $4, $5) {among}
            ORDER BY since, session, part LIMIT $6"
        );
        let parameters: Parameters = &[&from, &to, &since, &session, &part, &limit, &query.among];
        let rows = self.database.query(Lane::Reading, &sql, parameters.split_at(count).0).await?;
        rows::decode(rows, |row| {
            Ok(Waiting {
                since: row.time("since")?,
                session: row.column("session")?,
                part: row.number("part")?,
            })
        })
        .await
    }

    async fn count_waiting(&self, prefix: &str) -> StoreResult<u64> {
        let Some((from, to)) = names_under(prefix) else { return Ok(0) };
        let sql = "SELECT count(*) FROM interlog.held WHERE waiting AND session >= $1 AND session < $2";
        rows::only(&self.database.query(Lane::Reading, sql, &[&from, &to]).await?)?.number("count")
    }

    async fn waiting_sessions(&self, prefix: &str, among: Option<&[String]>) -> StoreResult<Vec<Summary>> {
        let Some((from, to)) = names_under(prefix) else { return Ok(Vec::new()) };
        let (only, count) = if among.is_some() { ("AND session = ANY ($3)", 3) } else { ("", 2) };
        let sql = format!(
            "SELECT live.* FROM (
                SELECT DISTINCT session FROM interlog.held WHERE waiting AND session >= $1 AND session < $2 {only}
            ) AS w, LATERAL ({SUMMARIES} WHERE name = w.session OFFSET 0) AS live"
        );
        let parameters: Parameters = &[&from, &to, &among];
        rows::decode(
            self.database.query(Lane::Reading, &sql, parameters.split_at(count).0).await?,
            rows::summary,
        )
        .await
    }

    async fn answers(
        &self,
        AnswerQuery { prefix, since, before, limit }: AnswerQuery,
    ) -> StoreResult<Vec<Answered>> {
        let Some((from, to)) = names_under(&prefix) else { return Ok(Vec::new()) };
        // The first condition is that of the index `answers`, to the letter.
        let sql = r#"SELECT time, session, seq FROM interlog.entries AS e
            WHERE strpos(substr(body, 1, 32768), ',"type":"answer",') > 0
                AND time >= $1 AND (time, session, seq) < ($2, $3, $4) AND session >= $5 AND session < $6
                AND NOT EXISTS (SELECT FROM interlog.remains WHERE session = e.session OFFSET 0)
            ORDER BY time DESC, session DESC, seq DESC LIMIT $7"#;
        let (time, session, seq) = (millis(before.time), storable(&before.session), bigint(before.seq));
        let parameters: Parameters = &[&millis(since), &time, &session, &seq, &from, &to, &bigint(limit)];
        let read = |row: &Row| {
            Ok(Answered { time: row.time("time")?, session: row.column("session")?, seq: row.number("seq")? })
        };
        rows::decode(self.database.query(Lane::Reading, sql, parameters).await?, read).await
    }

    async fn deadlines(&self, limit: usize) -> StoreResult<Vec<(Time, String)>> {
        let sql = "SELECT expires_at, session FROM interlog.held AS h
            WHERE expires_at IS NOT NULL AND NOT EXISTS (
                SELECT FROM interlog.held WHERE session = h.session AND (expires_at, part) < (h.expires_at, h.part)
            ) ORDER BY expires_at, session LIMIT $1";
        let rows = self.database.query(Lane::Urgent, sql, &[&bigint(limit)]).await?;
        rows.iter().map(|row| Ok((row.time("expires_at")?, row.column("session")?))).collect()
    }
}

/// The first name with this prefix, and a text after the last. `None` if there can be no such name.
fn names_under(prefix: &str) -> Option<(&str, String)> {
    let past_all = std::iter::repeat_n(char::MAX, NAME_BYTES / char::MAX.len_utf8() + 1);
    (storable(prefix) == prefix).then(|| (prefix, prefix.chars().chain(past_all).collect()))
}

/// PostgreSQL's text cannot hold NUL. No name has one, but a request may.
fn storable(text: &str) -> &str {
    text.split_once('\0').map_or(text, |(start, _)| start)
}
