//! Reading the rows of extracts from the newest back, so that each part is met once, as it stands now.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use foldhash::HashMap;

use super::extract::SessionRows;
use super::{LabelFilter, Rows};
use crate::model::{Result, TextMap, Time};

/// More sets of labels than this have an id in them, and are not worth sharing.
const SHARED_LABELS: usize = 1_024;

/// The sessions that a reader asks about and may see.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    /// Their names start with this.
    pub prefix: String,
    /// They are among these.
    pub among: Option<HashSet<String>>,
    /// They are not among these, which are erased but still in some extract.
    pub erased: BTreeSet<String>,
}

impl Scope {
    /// Just these.
    pub fn of(sessions: impl Iterator<Item = String>) -> Self {
        Self { among: Some(sessions.collect()), ..Self::default() }
    }

    /// Whether this session is one of them.
    pub fn has(&self, session: &str) -> bool {
        // Comparing with an empty string is slow on processors with masked loads, since its address is unmapped.
        (self.prefix.is_empty() || session.starts_with(&self.prefix))
            && self.among.as_ref().is_none_or(|among| among.contains(session))
            && !self.erased.contains(session)
    }
}

/// A question that rows answer.
pub trait Analysis {
    /// What it remembers of one session, whose rows may be in many extracts.
    type Memo: Default + Send;

    /// Nothing from before this time can change its answer any more.
    fn horizon(&self) -> Time;

    /// Takes some of a session's rows, and the labels that the session has now.
    fn take(&mut self, rows: &mut SessionRows, labels: &TextMap, memo: &mut Self::Memo) -> Result<()>;
}

/// An analysis under way.
pub struct Scan<A: Analysis> {
    /// What it has found so far.
    pub analysis: A,
    labels: LabelFilter,
    /// Most sessions have the same labels as many others. One copy of those stays in the processor's cache.
    shared: BTreeSet<Arc<TextMap>>,
    /// The sessions that have been met, and that began in an extract which is still to come.
    open: HashMap<Box<str>, Met<A::Memo>>,
}

struct Met<Memo> {
    /// `None` if they are not the ones asked for.
    labels: Option<Arc<TextMap>>,
    /// The parts of which older rows are out of date.
    restated: BTreeSet<u64>,
    memo: Memo,
}

impl<A: Analysis> Scan<A> {
    /// It passes over sessions that lack these labels.
    pub fn new(analysis: A, labels: LabelFilter) -> Self {
        Self { analysis, labels, shared: BTreeSet::new(), open: HashMap::default() }
    }

    /// Reads the rows of the next older extract. One with no event since the horizon may be left out.
    pub fn read(&mut self, rows: Rows, scope: &Scope) -> Result<()> {
        rows.try_for_each(|rows| if scope.has(rows.name) { self.take(rows) } else { Ok(()) })
    }

    fn take(&mut self, mut rows: SessionRows) -> Result<()> {
        if let Some(met) = self.open.get_mut(rows.name) {
            met.take(&mut rows, &mut self.analysis)?;
        } else {
            let labels = rows.labels.iter().map(|&(name, value)| (name.into(), value.into())).collect();
            let labels =
                Some(labels).filter(|labels| self.labels.passes(labels)).map(|labels| self.share(labels));
            let mut met = Met { labels, restated: BTreeSet::new(), memo: A::Memo::default() };
            met.take(&mut rows, &mut self.analysis)?;
            self.open.insert(rows.name.into(), met);
        }
        if rows.first_seq == 1 {
            self.open.remove(rows.name);
        }
        Ok(())
    }

    fn share(&mut self, labels: TextMap) -> Arc<TextMap> {
        let labels = self.shared.get(&labels).cloned().unwrap_or_else(|| Arc::new(labels));
        if self.shared.len() < SHARED_LABELS {
            self.shared.insert(labels.clone());
        }
        labels
    }
}

impl<Memo> Met<Memo> {
    fn take(&mut self, rows: &mut SessionRows, analysis: &mut impl Analysis<Memo = Memo>) -> Result<()> {
        let Some(labels) = &self.labels else { return Ok(()) };
        rows.parts.retain(|row| match row.part < rows.first_seq {
            true => self.restated.insert(row.part),
            false => !self.restated.remove(&row.part),
        });
        analysis.take(rows, labels, &mut self.memo)
    }
}
