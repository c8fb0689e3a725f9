//! Collections whose latest changes can be taken back.

use std::collections::HashMap;
use std::hash::Hash;

use foldhash::fast::FixedState;
use serde::{Deserialize, Serialize};

use super::rows::PartRow;

/// A batch is applied in place, event by event. If a later event is refused, this undoes the earlier ones.
#[derive(Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "K: Deserialize<'de> + Eq + Hash, V: Deserialize<'de>"))]
pub(crate) struct Table<K, V> {
    /// The keys are seqs and keyed digests, so nobody can pick ones that collide.
    entries: HashMap<K, V, FixedState>,
    #[serde(skip, default = "Vec::new")]
    undo: Vec<(K, Option<V>)>,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self { entries: HashMap::default(), undo: Vec::new() }
    }
}

impl<K: Copy + Eq + Hash, V> Table<K, V> {
    pub fn get(&self, key: K) -> Option<&V> {
        self.entries.get(&key)
    }

    pub fn set(&mut self, key: K, value: V) {
        self.undo.push((key, self.entries.insert(key, value)));
    }

    pub fn update(&mut self, key: K, change: impl FnOnce(&mut V))
    where
        V: Clone + Default,
    {
        let mut value = self.get(key).cloned().unwrap_or_default();
        change(&mut value);
        self.set(key, value);
    }

    /// Drops entries for good, and returns their keys. Only for entries with no change to undo.
    pub fn retain(&mut self, keep: impl Fn(&K, &V) -> bool) -> Vec<K> {
        let dropped = self.entries.extract_if(|key, value| !keep(key, value)).map(|(key, _)| key).collect();
        self.entries.shrink_to(2 * self.entries.len());
        dropped
    }
}

/// The record of a collection's changes, whatever it holds.
pub(super) trait Journal {
    /// How many changes can be taken back.
    fn changes(&self) -> usize;
    /// Takes back all changes but the oldest `kept`.
    fn undo(&mut self, kept: usize);
    /// Makes the oldest changes final.
    fn forget(&mut self, changes: usize);
    fn bytes(&self) -> usize;
}

impl<K: Eq + Hash, V> Journal for Table<K, V> {
    fn changes(&self) -> usize {
        self.undo.len()
    }

    fn undo(&mut self, kept: usize) {
        for (key, before) in self.undo.drain(kept..).rev() {
            match before {
                Some(value) => self.entries.insert(key, value),
                None => self.entries.remove(&key),
            };
        }
    }

    fn forget(&mut self, changes: usize) {
        self.undo = self.undo.drain(changes..).collect();
    }

    fn bytes(&self) -> usize {
        // The map keeps an eighth of its slots free, and a control byte for each.
        self.entries.capacity() * (size_of::<(K, V)>() + 1) * 8 / 7
    }
}

/// The parts, in order of number.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Parts {
    pub rows: Vec<PartRow>,
    /// A part that a change opened has no row before it.
    #[serde(skip)]
    undo: Vec<Option<(usize, PartRow)>>,
}

impl Parts {
    pub fn get(&self, number: u64) -> Option<&PartRow> {
        self.rows.get(self.rows.binary_search_by_key(&number, |part| part.number).ok()?)
    }

    /// Replaces a part, or adds the newest.
    pub fn put(&mut self, part: PartRow) {
        let index = self.rows.partition_point(|known| known.number < part.number);
        let before = self.rows.get_mut(index).map(|known| (index, std::mem::replace(known, part)));
        self.rows.extend(before.is_none().then_some(part));
        self.undo.push(before);
    }
}

impl Journal for Parts {
    fn changes(&self) -> usize {
        self.undo.len()
    }

    fn undo(&mut self, kept: usize) {
        for change in self.undo.drain(kept..).rev() {
            match change {
                Some((index, before)) => self.rows.get_mut(index).into_iter().for_each(|row| *row = before),
                None => drop(self.rows.pop()),
            }
        }
    }

    fn forget(&mut self, changes: usize) {
        self.undo = self.undo.drain(changes..).collect();
    }

    fn bytes(&self) -> usize {
        self.rows.capacity() * size_of::<PartRow>()
    }
}
