//! Counting a turn's identical calls.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::Arc;

use parking_lot::Mutex;

/// The occurrences that one [`Turn`](super::Turn) and its clones have used.
#[derive(Debug, Clone, Default)]
pub(super) struct Counter(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    hasher: RandomState,
    taken: Mutex<Taken>,
    opening: tokio::sync::Mutex<()>,
}

#[derive(Debug, Default)]
struct Taken {
    occurrences: HashMap<u64, BTreeSet<u64>>,
    parts: HashSet<u64>,
}

/// An occurrence of some call, and the part that the ledger has for it.
#[derive(Debug)]
pub(super) struct Occurrence {
    counter: Counter,
    call: u64,
    nth: u64,
    part: u64,
}

/// Gives an occurrence back unless it is kept, so that a call which is tried again finds the same part.
pub(super) struct Loan(Option<Occurrence>);

impl Counter {
    /// Held while a call opens: the ledger refuses occurrence 1 before it has occurrence 0.
    pub async fn one_at_a_time(&self) -> impl Sized {
        self.0.opening.lock().await
    }

    pub fn name(&self, call: impl Hash) -> u64 {
        self.0.hasher.hash_one(call)
    }

    /// The call's first free occurrence from this one on.
    pub fn free(&self, call: u64, from: u64) -> u64 {
        let taken = self.0.taken.lock();
        let later = taken.occurrences.get(&call).into_iter().flat_map(|taken| taken.range(from..));
        from + later.zip(from..).take_while(|(taken, nth)| *taken == nth).count() as u64
    }

    pub fn holds(&self, part: u64) -> bool {
        self.0.taken.lock().parts.contains(&part)
    }

    pub fn take(&self, call: u64, nth: u64, part: u64) -> Occurrence {
        let mut taken = self.0.taken.lock();
        taken.occurrences.entry(call).or_default().insert(nth);
        taken.parts.insert(part);
        Occurrence { counter: self.clone(), call, nth, part }
    }
}

impl Loan {
    pub const fn of(occurrence: Option<Occurrence>) -> Self {
        Self(occurrence)
    }

    pub fn keep(mut self) {
        self.0 = None;
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let Some(Occurrence { counter, call, nth, part }) = &self.0 else { return };
        let mut taken = counter.0.taken.lock();
        taken.occurrences.entry(*call).or_default().remove(nth);
        taken.parts.remove(part);
    }
}
