//! A map whose latest changes can be taken back.

use std::collections::HashMap;
use std::hash::Hash;

use foldhash::fast::FixedState;

/// A batch is applied in place, event by event. If a later event is refused, this undoes the earlier ones.
#[derive(Debug)]
pub(crate) struct Table<K, V> {
    /// The keys are seqs and keyed digests, so nobody can pick ones that collide.
    entries: HashMap<K, V, FixedState>,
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

    /// Drops entries for good, and returns their keys. Only for a table with nothing to undo.
    pub fn retain(&mut self, keep: impl Fn(&K, &V) -> bool) -> Vec<K> {
        let dropped = self.entries.extract_if(|key, value| !keep(key, value)).map(|(key, _)| key).collect();
        self.entries.shrink_to(2 * self.entries.len());
        dropped
    }
}

/// What the session does with each of its tables, whatever they hold.
pub(super) trait Journal {
    fn commit(&mut self);
    fn roll_back(&mut self);
    fn bytes(&self) -> usize;
}

impl<K: Eq + Hash, V> Journal for Table<K, V> {
    fn commit(&mut self) {
        self.undo = Vec::new();
    }

    fn roll_back(&mut self) {
        for (key, before) in std::mem::take(&mut self.undo).into_iter().rev() {
            match before {
                Some(value) => self.entries.insert(key, value),
                None => self.entries.remove(&key),
            };
        }
    }

    fn bytes(&self) -> usize {
        // The map keeps an eighth of its slots free, and a control byte for each.
        self.entries.capacity() * (size_of::<(K, V)>() + 1) * 8 / 7
    }
}
