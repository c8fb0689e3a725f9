//! Reading one session's events. Damage fails that session alone, by its name.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;

use interlog_core::Summary;
use interlog_core::model::{Error, Event, Reason, Result, Settings};
use interlog_store::backend::{Backend, Budget};
use interlog_store::{StoreError, StoreResult};
use parking_lot::Mutex;

use super::LOAD_STEP;
use crate::errors::{OrError, lost_events};

const GATHERED: Budget = Budget { items: 4_096, bytes: 8 << 20 };

/// Events of many sessions, read in one go.
#[derive(Default)]
pub(crate) struct Gathered(HashMap<String, BTreeMap<u64, Event>>);

impl Gathered {
    pub fn get(&self, session: &str, seq: u64) -> Option<&Event> {
        self.0.get(session)?.get(&seq)
    }
}

pub(crate) struct SessionLog {
    pub store: Arc<dyn Backend>,
    /// Those that a read has failed in. Each is logged once.
    damaged: Mutex<BTreeSet<String>>,
}

impl SessionLog {
    pub(super) fn new(store: Arc<dyn Backend>) -> Self {
        Self { store, damaged: Mutex::default() }
    }

    pub async fn read(&self, session: &str, seqs: RangeInclusive<u64>, budget: Budget) -> Result<Vec<Event>> {
        self.judge(session, self.store.read(session, seqs, budget).await)
    }

    pub async fn fetch(&self, session: &str, seqs: Vec<u64>) -> Result<Vec<Event>> {
        self.judge(session, self.store.fetch(session, seqs).await)
    }

    /// As many of these events as come cheaply, by session and seq. Read the others one session at a time.
    pub async fn gather(&self, ranges: Vec<(String, RangeInclusive<u64>)>) -> Result<Gathered> {
        let mut gathered = Gathered::default();
        if !ranges.is_empty() {
            for event in self.store.gather(ranges, GATHERED).await.or_error()? {
                gathered.0.entry(event.session.clone()).or_default().insert(event.seq, event);
            }
        }
        Ok(gathered)
    }

    /// One event, which may be among those that were gathered.
    pub async fn event(&self, gathered: &Gathered, session: &str, seq: u64) -> Result<Event> {
        match gathered.get(session, seq) {
            Some(event) => Ok(event.clone()),
            None => self.fetch(session, vec![seq]).await?.pop().ok_or_else(lost_events),
        }
    }

    /// Hands each of these events to `take`, in order. It reads those that were not gathered, some at a time.
    pub async fn each(
        &self,
        gathered: &Gathered,
        session: &str,
        seqs: RangeInclusive<u64>,
        mut take: impl FnMut(&Event),
    ) -> Result<()> {
        let (mut seq, last) = seqs.into_inner();
        while let Some(event) = gathered.get(session, seq).filter(|_| seq <= last) {
            take(event);
            seq += 1;
        }
        while seq <= last {
            let events = self.read(session, seq..=last, LOAD_STEP).await?;
            seq = events.last().ok_or_else(lost_events)?.seq + 1;
            events.iter().for_each(&mut take);
        }
        Ok(())
    }

    /// As they were when the summary was made.
    pub async fn settings(&self, summary: &Summary) -> Result<Settings> {
        let Some(seq) = summary.settings_seq else { return Ok(Settings::default()) };
        let configured = self.fetch(&summary.session, vec![seq]).await?.pop();
        Ok(configured.and_then(|event| event.ruling?.settings).unwrap_or_default())
    }

    /// The sessions that are known to have lost events.
    pub fn damaged(&self) -> BTreeSet<String> {
        &self.store.troubles().damaged_sessions | &*self.damaged.lock()
    }

    /// What an answer across sessions must name as damaged, if it has met these.
    pub fn to_report(&self, met: impl IntoIterator<Item = String>) -> Vec<String> {
        self.store.has_unattributed_losses().then(String::new).into_iter().chain(met).collect()
    }

    pub fn forget_damage(&self, erased: &str) {
        self.damaged.lock().remove(erased);
    }

    fn judge<T>(&self, session: &str, outcome: StoreResult<T>) -> Result<T> {
        let Err(error @ (StoreError::Damaged { .. } | StoreError::BadRow(_))) = outcome else {
            return outcome.or_error();
        };
        if self.damaged.lock().insert(session.to_owned()) {
            tracing::error!(%error, ?session, "a session is damaged");
        }
        let message =
            format!("stored events of session {session:?} are damaged; the server's log says where");
        Err(Error::new(Reason::DataLoss, message))
    }
}
