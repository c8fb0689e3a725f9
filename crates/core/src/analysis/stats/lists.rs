//! Figures by name, and the order in which they are listed.

use foldhash::HashMap;

/// A label with more values than this is an id, such as a request's, and no way to group. So with agents and people.
const MOST_VALUES: usize = 10_000;

/// What a group takes, counted in entries of a spread.
const GROUP_ENTRIES: usize = 8;

/// Figures by name. A known name is found without being copied.
#[derive(Debug, Default)]
pub(super) struct Named<T>(pub HashMap<String, T>);

impl<T: Default> Named<T> {
    pub fn update<R>(&mut self, name: &str, update: impl FnOnce(&mut T) -> R) -> R {
        match self.0.get_mut(name) {
            Some(figures) => update(figures),
            None => update(self.0.entry(name.to_owned()).or_default()),
        }
    }

    pub fn finish<R>(self, finish: impl Fn(T, String) -> R) -> impl Iterator<Item = R> {
        self.0.into_iter().map(move |(name, figures)| finish(figures, name))
    }
}

/// Figures by name that are given up if the names are too many, so that the other statistics need not be.
#[derive(Debug, Default)]
pub(super) struct Breakdown<T> {
    pub named: Named<T>,
    pub is_given_up: bool,
}

impl<T: Default> Breakdown<T> {
    /// Returns how many entries it has grown by, as `update` must.
    pub fn update(&mut self, name: &str, update: impl FnOnce(&mut T) -> usize) -> usize {
        if self.is_given_up {
            return 0;
        }
        let before = self.named.0.len();
        let grown = self.named.update(name, update) + (self.named.0.len() - before) * GROUP_ENTRIES;
        if self.named.0.len() > MOST_VALUES {
            *self = Self { named: Named::default(), is_given_up: true };
        }
        grown
    }
}

pub(super) struct Ranking {
    pub most_items: usize,
    pub truncated: bool,
}

impl Ranking {
    /// The greatest keys first, and equal ones by name.
    pub fn top<T>(&mut self, items: impl Iterator<Item = T>, key: impl Fn(&T) -> (u64, &str)) -> Vec<T> {
        let mut items: Vec<_> = items.collect();
        items.sort_by(|one, other| {
            let ((count, name), (other_count, other_name)) = (key(one), key(other));
            other_count.cmp(&count).then(name.cmp(other_name))
        });
        self.truncated |= items.len() > self.most_items;
        items.truncate(self.most_items);
        items
    }
}
