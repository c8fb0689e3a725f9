//! What the store should hold, kept the plain way.

use std::collections::BTreeMap;

use interlog_core::{Event, Summary};

use crate::contract::sample::ALL;
use crate::embedded::ledger::Ledger;
use crate::{Entry, Position, SessionQuery, StoreError, Waiting, WaitingQuery};

/// A call that changes the store.
#[derive(Debug, Clone)]
pub enum Change {
    Commit(Vec<Entry>),
    Checkpoint(String, u64),
}

#[derive(Default)]
pub struct Model {
    /// Every entry ever stored, erased ones too.
    pub log: Vec<Entry>,
    pub live: BTreeMap<String, Summary>,
    pub erased: Vec<String>,
    checkpoints: BTreeMap<String, u64>,
}

impl Model {
    pub fn apply(&mut self, change: Change) {
        match change {
            Change::Checkpoint(name, position) => drop(self.checkpoints.insert(name, position)),
            Change::Commit(entries) => entries.into_iter().for_each(|entry| self.push(entry)),
        }
    }

    fn push(&mut self, entry: Entry) {
        match &entry {
            Entry::Event(event) => self.live.entry(event.session.clone()).or_default().apply(event),
            Entry::Erased(tombstone) => {
                self.live.remove(&tombstone.session);
                self.erased.push(tombstone.session.clone());
            }
        }
        self.log.push(entry);
    }

    /// Whether the store shows any sign of a change whose outcome was unknown. It must then show all of it.
    pub fn sees(&self, ledger: &Ledger, change: &Change) -> bool {
        match change {
            Change::Commit(_) => ledger.index.memory().head.position > self.log.len() as u64,
            Change::Checkpoint(name, position) => {
                ledger.checkpoints.lock().checkpoints.get(name) == Some(position)
            }
        }
    }

    pub fn assert_matches(&self, ledger: &Ledger) {
        assert_eq!(
            ledger.index.memory().head.position,
            self.log.len() as u64,
            "entries were lost, or are in part"
        );
        let is_shown =
            |entry: &Entry| matches!(entry, Entry::Erased(_)) || self.live.contains_key(entry.session());
        let shown = (1..).zip(&self.log).filter(|(_, entry)| is_shown(entry));
        let feed: Vec<_> = shown.map(|(position, entry)| (Position(vec![position]), entry.clone())).collect();
        assert!(ledger.stretch(0, ALL).unwrap().into_page().unwrap().entries == feed, "the feed differs");
        for session in self.live.keys() {
            assert!(
                ledger.read(session, 1..=u64::MAX, ALL).unwrap().iter().eq(self.events(session)),
                "{session}"
            );
        }
        for session in &self.erased {
            assert!(
                matches!(ledger.read(session, 1..=1, ALL), Err(StoreError::Erased)),
                "an erasure was undone"
            );
        }
        assert_eq!(ledger.checkpoints.lock().checkpoints, self.checkpoints);
        self.assert_lists(ledger);
    }

    fn events(&self, session: &str) -> impl Iterator<Item = &Event> {
        self.log.iter().filter_map(move |entry| match entry {
            Entry::Event(event) if event.session == session => Some(&**event),
            _ => None,
        })
    }

    fn assert_lists(&self, ledger: &Ledger) {
        let sessions =
            ledger.index.sessions(&SessionQuery { limit: usize::MAX, ..Default::default() }).unwrap();
        assert!(sessions.iter().eq(self.live.values()), "the list of sessions differs");
        let children =
            self.live.values().filter(|it| it.parent.as_deref() == Some("p")).map(|it| &it.session);
        assert!(ledger.index.children("p").unwrap().iter().eq(children), "the children differ");

        let (mut waiting, mut deadlines) = (Vec::new(), Vec::new());
        for (session, summary) in &self.live {
            let held = summary.held.iter().filter(|(_, held)| held.waiting);
            waiting.extend(held.map(|(part, held)| Waiting {
                since: held.since,
                session: session.clone(),
                part: *part,
            }));
            deadlines.extend(summary.next_deadline().map(|time| (time, session.clone())));
        }
        waiting.sort();
        deadlines.sort();
        let board = &ledger.index.memory().board;
        assert_eq!(board.waiting(&WaitingQuery { limit: usize::MAX, ..Default::default() }), waiting);
        assert_eq!(board.deadlines(usize::MAX), deadlines);
    }
}
