//! A cache of what a search needs of each session in which a part waits.
//!
//! The store's index holds no values, and loading every such session would push the active ones out of their cache.
//! Nothing tells this one of a write: each search compares it with the store's summaries, so it is never out of date.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use interlog_core::Summary;
use interlog_core::analysis::Waitlist;
use interlog_core::model::Result;
use parking_lot::{Mutex, MutexGuard};

use crate::sessions::{Gathered, Sessions};

/// What does not fit is read again for each search.
const MOST_BYTES: usize = 128 << 20;

pub(super) struct Waitlists {
    sessions: Arc<Sessions>,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    /// The history that the lists' seqs belong to.
    epoch: String,
    lists: HashMap<String, Arc<Waitlist>>,
    bytes: usize,
}

impl Waitlists {
    pub fn new(sessions: Arc<Sessions>) -> Self {
        Self { sessions, kept: Mutex::default() }
    }

    /// Forgets the sessions under this prefix but for these, since nothing waits there any more.
    pub fn keep_only(&self, prefix: &str, waiting: &[Summary]) {
        let waiting: HashSet<_> = waiting.iter().map(|summary| &summary.session).collect();
        let mut kept = self.kept();
        let gone = kept.lists.extract_if(|name, _| name.starts_with(prefix) && !waiting.contains(name));
        let freed: usize = gone.map(|(_, list)| list.bytes()).sum();
        kept.bytes -= freed;
    }

    /// Each session's list, at least as far as its summary. The inner errors concern one session.
    pub async fn of(&self, summaries: &[Summary]) -> Result<Vec<Result<Arc<Waitlist>>>> {
        let (epoch, known): (_, Vec<_>) = {
            let kept = self.kept();
            let list = |summary: &Summary| kept.lists.get(&summary.session).cloned().unwrap_or_default();
            (kept.epoch.clone(), summaries.iter().map(list).collect())
        };
        let needs = summaries.iter().zip(&known).flat_map(|(summary, list)| {
            list.needs(summary).into_iter().map(|seqs| (summary.session.clone(), seqs))
        });
        let gathered = self.sessions.log().gather(needs.collect()).await?;
        let mut lists = Vec::with_capacity(summaries.len());
        for (summary, list) in summaries.iter().zip(known) {
            lists.push(match list.needs(summary).is_empty() {
                true => Ok(list),
                false => {
                    self.advance(&list, summary, &gathered).await.inspect(|it| self.keep(&epoch, summary, it))
                }
            });
        }
        Ok(lists)
    }

    async fn advance(
        &self,
        known: &Waitlist,
        summary: &Summary,
        gathered: &Gathered,
    ) -> Result<Arc<Waitlist>> {
        let (mut list, session) = (known.clone(), &summary.session);
        for seqs in known.needs(summary) {
            self.sessions.log().each(gathered, session, seqs, |event| list.absorb(event)).await?;
        }
        list.finish(summary);
        Ok(Arc::new(list))
    }

    fn keep(&self, epoch: &str, summary: &Summary, list: &Arc<Waitlist>) {
        let mut kept = self.kept.lock();
        kept.bytes -= kept.lists.remove(&summary.session).map_or(0, |older| older.bytes());
        if kept.epoch == epoch && kept.bytes + list.bytes() <= MOST_BYTES {
            kept.bytes += list.bytes();
            kept.lists.insert(summary.session.clone(), list.clone());
        }
    }

    fn kept(&self) -> MutexGuard<'_, Kept> {
        let (epoch, mut kept) = (self.sessions.store().epoch(), self.kept.lock());
        if kept.epoch != epoch {
            *kept = Kept { epoch, ..Kept::default() };
        }
        kept
    }
}
