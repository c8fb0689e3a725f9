//! What is open right now: the parts that wait for a person, and each session's next deadline.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::sync::Arc;

use interlog_core::model::Time;
use interlog_core::{Held, Summary};

use crate::backend::{Waiting, WaitingQuery};

/// Up to this many parts under a prefix are sorted. More are found sooner by going through all in order.
const FEW: usize = 2_000;

#[derive(Default)]
pub struct Board {
    by_time: BTreeSet<(Time, Arc<str>, u64)>,
    by_session: BTreeSet<(Arc<str>, Time, u64)>,
    deadlines: BTreeSet<(Time, Arc<str>)>,
}

impl Board {
    /// Puts up, or takes down, all that a session has open.
    pub fn set_session(&mut self, summary: &Summary, open: bool) {
        let session = Arc::from(summary.session.as_str());
        for (part, held) in &summary.held {
            self.set_part(&session, *part, *held, open);
        }
        self.set_deadline(&session, summary.next_deadline(), open);
    }

    pub fn set_part(&mut self, session: &Arc<str>, part: u64, held: Held, open: bool) {
        if held.waiting {
            set(&mut self.by_time, (held.since, session.clone(), part), open);
            set(&mut self.by_session, (session.clone(), held.since, part), open);
        }
    }

    pub fn set_deadline(&mut self, session: &Arc<str>, deadline: Option<Time>, open: bool) {
        if let Some(deadline) = deadline {
            set(&mut self.deadlines, (deadline, session.clone()), open);
        }
    }

    pub fn deadlines(&self, limit: usize) -> Vec<(Time, String)> {
        self.deadlines.iter().take(limit).map(|(time, session)| (*time, session.to_string())).collect()
    }

    /// How many parts wait, and since when the oldest does.
    pub fn load(&self) -> (u64, Option<Time>) {
        (self.by_time.len() as u64, self.by_time.first().map(|(since, ..)| *since))
    }

    pub fn count(&self, prefix: &str) -> u64 {
        (if prefix.is_empty() { self.by_time.len() } else { self.under(prefix).count() }) as u64
    }

    /// The sessions in which a part waits.
    pub fn sessions(&self, prefix: &str, among: Option<&[String]>) -> Vec<Arc<str>> {
        let Some(among) = among else {
            let mut sessions: Vec<_> = self.under(prefix).cloned().collect();
            sessions.dedup();
            return sessions;
        };
        let waits = |name: &String| self.under(name).next().filter(|first| ***first == **name).cloned();
        among.iter().filter(|name| name.starts_with(prefix)).filter_map(waits).collect()
    }

    /// The session of each part under a prefix, in order.
    fn under(&self, prefix: &str) -> impl Iterator<Item = &Arc<str>> {
        let from = self.by_session.range((Arc::from(prefix), Time::default(), 0)..);
        from.map(|(session, ..)| session).take_while(move |session| session.starts_with(prefix))
    }

    pub fn waiting(&self, query: &WaitingQuery) -> Vec<Waiting> {
        let after =
            query.after.as_ref().map(|last| (last.since, Arc::from(last.session.as_str()), last.part));
        let wanted = |(_, session, _): &&(Time, Arc<str>, u64)| session.starts_with(&query.prefix);
        let found = self.candidates(query);
        let from = (after.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
        let parts = found.as_ref().unwrap_or(&self.by_time).range(from).filter(wanted).take(query.limit);
        parts
            .map(|(since, session, part)| Waiting {
                since: *since,
                session: session.to_string(),
                part: *part,
            })
            .collect()
    }

    /// The parts of the sessions that a query names, unless it is quicker to look at all.
    fn candidates(&self, query: &WaitingQuery) -> Option<BTreeSet<(Time, Arc<str>, u64)>> {
        let from = |name: &str| self.by_session.range((Arc::from(name), Time::default(), 0)..);
        let by_time = |(session, since, part): &(Arc<str>, Time, u64)| (*since, session.clone(), *part);
        if let Some(among) = &query.among {
            let parts = among.iter().flat_map(|name| from(name).take_while(move |it| *it.0 == **name));
            return Some(parts.map(by_time).collect());
        }
        let under_prefix = || from(&query.prefix).take_while(|it| it.0.starts_with(&query.prefix));
        let few = !query.prefix.is_empty() && under_prefix().nth(FEW).is_none();
        few.then(|| under_prefix().map(by_time).collect())
    }
}

fn set<T: Ord>(items: &mut BTreeSet<T>, item: T, present: bool) {
    if present {
        items.insert(item);
    } else {
        items.remove(&item);
    }
}
