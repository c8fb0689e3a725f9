//! What the store should hold, kept the plain way.

use std::collections::BTreeMap;

use interlog_core::Summary;
use interlog_core::model::Event;

use crate::backend::{Entry, Position, SessionQuery, Waiting, WaitingQuery};
use crate::contract::sample::ALL;
use crate::embedded::blocking::BlockingStore;
use crate::error::StoreError;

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
    pub fn sees(&self, store: &BlockingStore, change: &Change) -> bool {
        match change {
            Change::Commit(_) => store.index.memory().head.position > self.log.len() as u64,
            Change::Checkpoint(name, position) => {
                store.checkpoints.lock().checkpoints.get(name) == Some(position)
            }
        }
    }

    pub fn assert_matches(&self, store: &BlockingStore) {
        assert_eq!(
            store.index.memory().head.position,
            self.log.len() as u64,
            "entries were lost, or are in part"
        );
        let is_shown =
            |entry: &Entry| matches!(entry, Entry::Erased(_)) || self.live.contains_key(entry.session());
        let shown = (1..).zip(&self.log).filter(|(_, entry)| is_shown(entry));
        let feed: Vec<_> = shown.map(|(position, entry)| (Position(vec![position]), entry.clone())).collect();
        assert!(crate::contract::sample::decoded(store.feed(0, ALL).unwrap()) == feed, "the feed differs");
        for session in self.live.keys() {
            assert!(
                store.read(session, 1..=u64::MAX, ALL).unwrap().iter().eq(self.events(session)),
                "{session}"
            );
        }
        for session in &self.erased {
            assert!(
                matches!(store.read(session, 1..=1, ALL), Err(StoreError::Erased)),
                "an erasure was undone"
            );
        }
        assert_eq!(store.checkpoints.lock().checkpoints, self.checkpoints);
        self.assert_lists(store);
    }

    fn events(&self, session: &str) -> impl Iterator<Item = &Event> {
        self.log.iter().filter_map(move |entry| match entry {
            Entry::Event(event) if event.session == session => Some(&**event),
            _ => None,
        })
    }

    fn assert_lists(&self, store: &BlockingStore) {
        let sessions =
            store.index.sessions(&SessionQuery { limit: usize::MAX, ..Default::default() }).unwrap();
        assert!(sessions.iter().eq(self.live.values()), "the list of sessions differs");
        let children =
            self.live.values().filter(|it| it.parent.as_deref() == Some("p")).map(|it| &it.session);
        assert!(store.index.children("p").unwrap().iter().eq(children), "the children differ");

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
        let board = &store.index.memory().board;
        assert_eq!(board.waiting(&WaitingQuery { limit: usize::MAX, ..Default::default() }), waiting);
        assert_eq!(board.deadlines(usize::MAX), deadlines);
    }
}
