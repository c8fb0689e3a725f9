//! A store in memory, for tests of the engine. It keeps the contract, and fails or waits when it is told to.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use interlog_core::Summary;
use interlog_core::access::TokenRecord;
use interlog_core::analysis::Extract;
use interlog_core::leases::{ChannelChange, Channels};
use interlog_core::model::{self, AuditRecord, Event, PolicyVersion, SessionOrder, Time};
use parking_lot::Mutex;
use tokio::sync::{RwLock, mpsc, watch};
use uuid::Uuid;

use crate::Token;
use crate::backend::*;
use crate::error::{StoreError, StoreResult};
use crate::json;
use crate::notes::{Notes, NotesEdit};

/// One server's connection to a ledger in memory.
#[derive(Default)]
pub struct Memory {
    data: watch::Sender<Data>,
    is_shared: bool,
    is_closed: AtomicBool,
    /// How much of the feed [`Log::changes`] has reported.
    reported: AtomicUsize,
    /// Commits wait while this is locked for writing.
    pub commit_gate: RwLock<()>,
    /// So do reads of a range of events.
    pub read_gate: RwLock<()>,
    /// How many commits have begun.
    pub commits: AtomicUsize,
    /// One was refused as unsound, which is a fault of its caller's.
    pub has_refused: AtomicBool,
    /// How many of their writes have conflicted.
    pub conflicts: AtomicUsize,
    /// How many events those reads have returned.
    pub events_read: AtomicUsize,
    /// What becomes of the next commits.
    pub failures: Mutex<VecDeque<Failure>>,
    /// The time that a call takes on its way in, and again on its way out.
    pub latency: Mutex<Option<Latency>>,
}

/// Draws a delay.
pub type Latency = Box<dyn FnMut() -> Duration + Send>;

/// How a commit fails.
#[derive(Debug, Clone, Copy)]
pub enum Failure {
    /// Nothing is tried.
    Unreachable,
    /// The nth write is stored if the nth bit is set, as when a commit is split into transactions.
    Partly(u64),
}

#[derive(Default)]
struct Data {
    /// With the size of each.
    feed: Vec<(Entry, usize)>,
    /// Each session's summary and places in the feed, or `None` once it is erased.
    sessions: BTreeMap<String, Option<(Summary, Vec<usize>)>>,
    checkpoints: BTreeMap<String, Position>,
    channels: Channels,
    extracts: Vec<(Span, Arc<Extract>)>,
    tokens: Vec<TokenRecord>,
    audit: Vec<AuditRecord>,
    notes: Notes,
    policies: Vec<PolicyVersion>,
}

impl Memory {
    /// A ledger that other servers may [`connect`](Self::connect) to.
    pub fn shared() -> Self {
        Self { is_shared: true, ..Self::default() }
    }

    /// Another connection to the same ledger.
    pub fn connect(&self) -> Self {
        let reported = self.data.borrow().feed.len().into();
        Self { data: self.data.clone(), is_shared: self.is_shared, reported, ..Self::default() }
    }

    /// Adds a token.
    pub fn add_token(&self, token: Token) {
        self.data.send_modify(|data| data.tokens.push(token.into()));
    }

    async fn travel(&self) {
        let delay = self.latency.lock().as_mut().map(|latency| latency());
        if let Some(delay) = delay {
            tokio::time::sleep(delay).await;
        }
    }

    async fn ask<T>(&self, query: impl FnOnce(&Data) -> T) -> T {
        self.travel().await;
        let answer = query(&self.data.borrow());
        self.travel().await;
        answer
    }
}

impl Data {
    fn is_erased(&self, session: &str) -> bool {
        matches!(self.sessions.get(session), Some(None))
    }

    fn presence(&self, session: &str) -> Presence {
        match self.sessions.get(session) {
            None => Presence::Absent,
            Some(None) => Presence::Erased,
            Some(Some((summary, _))) => Presence::Live(summary.clone()),
        }
    }

    fn live(&self) -> impl Iterator<Item = &Summary> {
        self.sessions.values().flatten().map(|(summary, _)| summary)
    }

    fn write(&mut self, Prepared(write): Prepared) -> StoreResult<Written> {
        let last_seq =
            |session| self.sessions.get(session).map_or(Some(0), |it| Some(it.as_ref()?.0.last_seq));
        match write {
            Kind::Events(encoded) if last_seq(&encoded.session) == Some(encoded.after_seq) => {
                for (bytes, _) in encoded.events() {
                    let event: Event = json::read("event", bytes)?;
                    let session = self.sessions.entry(event.session.clone()).or_default();
                    let (summary, places) = session.get_or_insert_default();
                    summary.apply(&event);
                    places.push(self.feed.len());
                    self.feed.push((Entry::Event(event.into()), bytes.len()));
                }
            }
            Kind::Tombstone(erase)
                if last_seq(&erase.tombstone.session).is_none_or(|seq| erase.fits(seq)) =>
            {
                if let Some(Some(_)) = self.sessions.insert(erase.tombstone.session.clone(), None) {
                    self.feed.push((Entry::Erased(erase.tombstone), 0));
                }
            }
            _ => return Ok(Written::Conflict),
        }
        Ok(Written::Stored)
    }

    /// Those of the seqs that exist, up to the first that does not.
    fn events(
        &self,
        session: &str,
        seqs: impl Iterator<Item = u64>,
        budget: Budget,
    ) -> StoreResult<Vec<Event>> {
        let Some(live) = self.sessions.get(session) else { return Ok(Vec::new()) };
        let (_, places) = live.as_ref().ok_or(StoreError::Erased)?;
        let found =
            seqs.map_while(|seq| self.feed.get(*places.get(usize::try_from(seq).ok()?.checked_sub(1)?)?));
        let (mut events, mut bytes) = (Vec::new(), 0);
        for (entry, size) in found {
            bytes += size;
            match entry {
                Entry::Event(event) if budget.has_room(events.len(), bytes) => {
                    events.push(Event::clone(event))
                }
                _ => break,
            }
        }
        Ok(events)
    }

    fn page(&self, after: usize, budget: Budget) -> FeedPage {
        let (mut entries, mut bytes, mut next) = (Vec::new(), 0, after);
        for (entry, size) in self.feed.iter().skip(after) {
            if matches!(entry, Entry::Erased(_))
                || matches!(self.sessions.get(entry.session()), Some(Some(_)))
            {
                bytes += size;
                if !budget.has_room(entries.len(), bytes) {
                    break;
                }
                entries.push((Position(vec![next as u64 + 1]), entry.clone().into()));
            }
            next += 1;
        }
        FeedPage { entries, next: Position(vec![next as u64]), at_head: next == self.feed.len() }
    }

    fn change(&self, session: &str) -> Change {
        let live = self.sessions.get(session).and_then(|live| Some(&live.as_ref()?.0));
        Change {
            session: session.to_owned(),
            last_seq: live.map(|summary| summary.last_seq),
            has_ended: live.is_none_or(|summary| summary.closed),
            is_an_asking_subagent: live
                .is_some_and(|summary| summary.parent.is_some() && !summary.held.is_empty()),
        }
    }

    fn waiting(&self) -> impl Iterator<Item = Waiting> {
        self.live().flat_map(|Summary { session, held, .. }| {
            let waiting = held.iter().filter(|(_, held)| held.waiting);
            waiting.map(|(part, held)| Waiting { since: held.since, session: session.clone(), part: *part })
        })
    }
}

fn first<T: Ord>(limit: usize, items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.collect();
    items.sort();
    items.truncate(limit);
    items
}

#[async_trait]
impl Log for Memory {
    fn identity(&self) -> Identity {
        Identity { ledger: Uuid::nil(), epoch: 0 }
    }

    fn prepare(&self, write: Write) -> Prepared {
        Prepared::new(write, json::put_event)
    }

    async fn commit(&self, writes: Vec<Prepared>) -> StoreResult<Vec<Written>> {
        Prepared::check_group(&writes).inspect_err(|_| self.has_refused.store(true, SeqCst))?;
        self.commits.fetch_add(1, SeqCst);
        let _open = self.commit_gate.read().await;
        self.check().await?;
        self.travel().await;
        let (database, cause) = ("in memory".to_owned(), "a test said so".to_owned());
        let (stored, failure) = match self.failures.lock().pop_front() {
            None => (u64::MAX, None),
            Some(Failure::Unreachable) => (0, Some(StoreError::Unreachable { database, cause })),
            Some(Failure::Partly(stored)) => (stored, Some(StoreError::Database { database, cause })),
        };
        let writes = (0..).zip(writes).filter(|(nth, _)| stored.rotate_right(*nth) & 1 == 1);
        let mut outcomes = Ok(Vec::new());
        self.data.send_modify(|data| outcomes = writes.map(|(_, write)| data.write(write)).collect());
        let conflicts = outcomes.iter().flatten().filter(|written| **written == Written::Conflict);
        self.conflicts.fetch_add(conflicts.count(), SeqCst);
        self.travel().await;
        failure.map_or(outcomes, Err)
    }

    async fn session(&self, session: &str) -> StoreResult<Presence> {
        Ok(self.ask(|data| data.presence(session)).await)
    }

    async fn read(
        &self,
        session: &str,
        seqs: RangeInclusive<u64>,
        budget: Budget,
    ) -> StoreResult<Vec<Event>> {
        let _open = self.read_gate.read().await;
        let events =
            self.ask(|data| data.events(session, *seqs.start().max(&1)..=*seqs.end(), budget)).await?;
        self.events_read.fetch_add(events.len(), SeqCst);
        Ok(events)
    }

    async fn fetch(&self, session: &str, seqs: Vec<u64>) -> StoreResult<Vec<Event>> {
        let events = self.ask(|data| data.events(session, seqs.iter().copied(), Budget::ALL)).await?;
        let lacking = || StoreError::Refused("the session lacks an event that was asked for".into());
        Some(events).filter(|events| events.len() == seqs.len()).ok_or_else(lacking)
    }

    async fn head(&self) -> StoreResult<Position> {
        Ok(Position(vec![self.ask(|data| data.feed.len() as u64).await]))
    }

    async fn feed(&self, after: &Position, budget: Budget) -> StoreResult<FeedPage> {
        Ok(self.ask(|data| data.page(after.0.iter().sum::<u64>() as usize, budget)).await)
    }

    fn is_shared(&self) -> bool {
        self.is_shared
    }

    async fn changes(&self) -> Changes {
        let reported = self.reported.load(SeqCst);
        self.data.subscribe().wait_for(|data| self.is_shared && data.feed.len() > reported).await.ok();
        self.ask(|data| {
            self.reported.store(data.feed.len(), SeqCst);
            Changes::Sessions(
                data.feed.iter().skip(reported).map(|(entry, _)| data.change(entry.session())).collect(),
            )
        })
        .await
    }
}

#[async_trait]
impl Queries for Memory {
    async fn sessions(
        &self,
        SessionQuery { prefix, order, after, limit }: SessionQuery,
    ) -> StoreResult<Vec<Summary>> {
        let mut found: Vec<_> = self
            .ask(|data| data.live().filter(|it| it.session.starts_with(&prefix)).cloned().collect())
            .await;
        if order == SessionOrder::Newest {
            found.sort_by_key(|summary| summary.created_at);
            found.reverse();
        }
        let is_later = |Summary { created_at, session, .. }: &Summary| {
            after.as_ref().is_none_or(|(time, name)| match order {
                SessionOrder::Name => session > name,
                SessionOrder::Newest => (created_at, session) < (time, name),
            })
        };
        Ok(found.into_iter().filter(is_later).take(limit).collect())
    }

    async fn children(&self, parent: &str) -> StoreResult<Vec<String>> {
        let name_of_child = |it: &Summary| (it.parent.as_deref() == Some(parent)).then(|| it.session.clone());
        Ok(self.ask(|data| data.live().filter_map(name_of_child).collect()).await)
    }

    async fn waiting(
        &self,
        WaitingQuery { prefix, among, after, limit }: WaitingQuery,
    ) -> StoreResult<Vec<Waiting>> {
        let is_wanted = |waiting: &Waiting| {
            waiting.session.starts_with(&prefix)
                && among.as_ref().is_none_or(|among| among.contains(&waiting.session))
                && Some(waiting) > after.as_ref()
        };
        Ok(self.ask(|data| first(limit, data.waiting().filter(is_wanted))).await)
    }

    async fn answers(
        &self,
        AnswerQuery { prefix, since, before, limit }: AnswerQuery,
    ) -> StoreResult<Vec<Answered>> {
        let answer = |(entry, _): &(Entry, usize)| match entry {
            Entry::Event(event) if matches!(event.data, model::Data::Answer(_)) => {
                Some(Answered { time: event.time, session: event.session.clone(), seq: event.seq })
            }
            _ => None,
        };
        let is_wanted = |it: &Answered| it.session.starts_with(&prefix) && it.time >= since && *it < before;
        let newest = |data: &Data| {
            let is_live = |it: &Answered| data.presence(&it.session) != Presence::Erased;
            first(limit, data.feed.iter().filter_map(answer).filter(is_wanted).filter(is_live).map(Reverse))
        };
        Ok(self.ask(newest).await.into_iter().map(|it| it.0).collect())
    }

    async fn deadlines(&self, limit: usize) -> StoreResult<Vec<(Time, String)>> {
        let deadline = |summary: &Summary| Some((summary.next_deadline()?, summary.session.clone()));
        Ok(self.ask(|data| first(limit, data.live().filter_map(deadline))).await)
    }
}

#[async_trait]
impl Policies for Memory {
    async fn policy_version(&self) -> StoreResult<u64> {
        Ok(self.data.borrow().policies.len() as u64)
    }

    async fn policies(&self, before: u64, limit: usize) -> StoreResult<Vec<PolicyVersion>> {
        Ok(self
            .ask(|data| {
                data.policies.iter().rev().filter(|it| it.version < before).take(limit).cloned().collect()
            })
            .await)
    }

    async fn add_policy(&self, policy: PolicyVersion) -> StoreResult<bool> {
        Ok(self.data.send_if_modified(|data| {
            let is_next = policy.version == data.policies.len() as u64 + 1;
            data.policies.extend(is_next.then_some(policy));
            is_next
        }))
    }
}

#[async_trait]
impl Access for Memory {
    async fn token_records(&self) -> StoreResult<Arc<[TokenRecord]>> {
        Ok(self.data.borrow().tokens.as_slice().into())
    }

    async fn edit_tokens(&self, edit: TokenEdit) -> StoreResult<model::Result<Vec<TokenRecord>>> {
        let mut outcome = Ok(None);
        self.data.send_modify(|data| outcome = edit.apply(&mut data.tokens));
        self.add_records(outcome.iter().flatten().cloned().collect()).await?;
        Ok(outcome.map(|_| self.data.borrow().tokens.clone()))
    }

    async fn add_records(&self, records: Vec<AuditRecord>) -> StoreResult<()> {
        self.data.send_modify(|data| {
            let numbered = (data.audit.len() as u64 + 1..).zip(records);
            data.audit.extend(numbered.map(|(number, record)| AuditRecord { number, ..record }));
        });
        Ok(())
    }

    async fn records(&self, before: u64, limit: usize) -> StoreResult<Vec<AuditRecord>> {
        Ok(self
            .data
            .borrow()
            .audit
            .iter()
            .rev()
            .filter(|it| it.number < before)
            .take(limit)
            .cloned()
            .collect())
    }

    async fn has_imports(&self) -> StoreResult<bool> {
        Ok(self.data.borrow().audit.iter().any(|it| import_in(it).is_some()))
    }

    async fn imports(&self, sessions: &[&str]) -> StoreResult<Imports> {
        let audit = &self.data.borrow().audit;
        Ok(audit.iter().filter(|it| sessions.contains(&it.subject.as_str())).filter_map(import_in).collect())
    }
}

#[async_trait]
impl Extracts for Memory {
    async fn catalog(&self) -> StoreResult<Catalog> {
        let data = self.data.borrow();
        let held = data.extracts.iter().flat_map(|(_, extract)| &extract.sessions);
        let erased = held.filter(|session| data.is_erased(session)).cloned().collect();
        Ok(Catalog { spans: data.extracts.iter().map(|(span, _)| span.clone()).collect(), erased })
    }

    async fn extract(&self, span: &Span, half: Half) -> StoreResult<Option<Vec<u8>>> {
        let data = self.data.borrow();
        Ok(data
            .extracts
            .iter()
            .find(|(known, _)| known == span)
            .map(|(_, extract)| half.of(extract).to_vec()))
    }

    async fn keep_extract(&self, span: &Span, extract: Arc<Extract>) -> StoreResult<bool> {
        let mut fits = false;
        self.data.send_modify(|data| {
            data.extracts.retain(|(known, _)| known != span);
            fits = data.extracts.iter().all(|(known, _)| known.from != span.from)
                && !extract.sessions.iter().any(|session| data.is_erased(session));
            data.extracts.extend(fits.then(|| (span.clone(), extract)));
        });
        Ok(fits)
    }
}

#[async_trait]
impl Operations for Memory {
    async fn checkpoints(&self) -> StoreResult<Vec<(String, Position)>> {
        Ok(self.ask(|data| data.checkpoints.clone().into_iter().collect()).await)
    }

    async fn set_checkpoint(&self, name: &str, position: Option<Position>) -> StoreResult<()> {
        self.data.send_modify(|data| match position {
            Some(position) => drop(data.checkpoints.insert(name.to_owned(), position)),
            None => drop(data.checkpoints.remove(name)),
        });
        Ok(())
    }

    async fn channels(&self) -> StoreResult<Vec<model::NoticeChannel>> {
        Ok(self.data.borrow().channels.values().map(model::NoticeChannel::without_state).collect())
    }

    async fn edit_channels(&self, change: ChannelChange, now: Time) -> StoreResult<ChannelsEdited> {
        let mut outcome = Ok(Default::default());
        self.data.send_modify(|data| outcome = change.apply(&mut data.channels, now));
        Ok(outcome)
    }

    async fn notes(&self) -> StoreResult<Notes> {
        Ok(self.data.borrow().notes.clone())
    }

    async fn edit_notes(&self, edit: NotesEdit) -> StoreResult<()> {
        self.data.send_modify(|data| edit(&mut data.notes));
        Ok(())
    }

    async fn purge(&self) -> StoreResult<()> {
        let Catalog { erased, .. } = self.catalog().await?;
        self.data.send_if_modified(|data| {
            data.extracts.retain(|(_, extract)| !extract.sessions.iter().any(|it| erased.contains(it)));
            false
        });
        Ok(())
    }

    async fn backup(&self, _: mpsc::Sender<Bytes>) -> StoreResult<()> {
        Err(StoreError::Unsupported("a ledger in memory has no backup"))
    }

    async fn health(&self) -> StoreResult<Health> {
        if self.is_closed.load(SeqCst) {
            return Err(StoreError::Stopped("it is closed".into()));
        }
        let waiting = first(usize::MAX, self.data.borrow().waiting());
        let oldest_waiting = waiting.first().map(|oldest| oldest.since);
        Ok(Health { waiting_parts: waiting.len() as u64, oldest_waiting, unindexed_entries: 0 })
    }

    async fn close(&self) -> StoreResult<()> {
        self.is_closed.store(true, SeqCst);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contract::{Harness, contract};

    impl Harness for Memory {
        type Store = Self;

        async fn open(&self) -> Self {
            self.connect()
        }

        async fn add_token(&self, token: Token) {
            Self::add_token(self, token);
        }
    }

    contract!(Memory);
}
