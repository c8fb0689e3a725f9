//! Making the extract of a stretch of the feed.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use interlog_core::analysis::{Draft, Extract};
use interlog_core::model::{Event, Reason, Result, TextMap};
use interlog_store::backend::{Budget, Entry, FeedEntry, FeedPage, Position, Presence, Span};
use parking_lot::Mutex;

use crate::errors::{OrError, erased, lost_events};
use crate::sessions::{Gathered, Sessions};
use crate::tasks::off_thread;

const PAGE: Budget = Budget { items: 1_024, bytes: 512 << 10 };

/// Sessions whose earlier events are gathered in one call, and how many of those are then read at a time.
const GATHERED_SESSIONS: usize = 256;
const PARALLEL_READS: usize = 4;

/// Past this many bytes, labels are all looked up afresh.
const LABEL_BYTES: usize = 8 << 20;

/// How much of the feed went into an extract.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Size {
    pub entries: u64,
    pub pages: u64,
}

impl Size {
    /// Its events are all in memory while it is made, and an erasure has it made again.
    pub const FULL: Self = Self { entries: 4_096, pages: 8 };
    pub const ANY: Self = Self { entries: u64::MAX, pages: u64::MAX };

    pub const fn fills(self, most: Self) -> bool {
        self.entries >= most.entries || self.pages >= most.pages
    }
}

pub(super) struct Built {
    pub span: Span,
    pub extract: Arc<Extract>,
    pub size: Size,
    pub has_a_tombstone: bool,
    /// The sessions of which it lacks events.
    pub damaged: BTreeSet<String>,
}

pub(super) struct Builder {
    sessions: Arc<Sessions>,
    labels: Mutex<KnownLabels>,
}

/// Each session's labels, and the seq up to which they are known to hold.
#[derive(Default)]
struct KnownLabels {
    by_session: HashMap<String, (u64, TextMap)>,
    bytes: usize,
}

/// A stretch of the feed, by session.
#[derive(Default)]
struct Stretch {
    events: foldhash::HashMap<String, Vec<Event>>,
    has_a_tombstone: bool,
    damaged: BTreeSet<String>,
}

impl Builder {
    pub fn new(sessions: Arc<Sessions>) -> Self {
        Self { sessions, labels: Mutex::default() }
    }

    /// From one position to another, or less far if that is more than `most`.
    pub async fn build(&self, from: &Position, until: &Position, most: Size) -> Result<Built> {
        let (mut stretch, mut size, mut at) = (Stretch::default(), Size::default(), from.clone());
        while !at.has_reached(until) && !size.fills(most) {
            let page = self.sessions.store().feed(&at, PAGE).await.or_error()?;
            if page.next == at {
                return Err(lost_events());
            }
            let entries = within(page, &mut at, until);
            // A page may hold only entries that are past the end in other partitions.
            size.pages += u64::from(!entries.is_empty());
            size.entries += entries.len() as u64;
            stretch = off_thread(move || stretch.with(entries)).await??;
        }
        let Stretch { events, has_a_tombstone, mut damaged } = stretch;
        let drafts = self.complete(events.into_values().map(Draft::new).collect(), &mut damaged).await?;
        let extract = Arc::new(off_thread(move || Extract::of(drafts)).await??);
        let limits = from.0.iter().zip(&until.0);
        let to =
            Position(at.0.iter().zip(limits).map(|(at, (from, until))| *at.min(until).max(from)).collect());
        let span = Span { from: from.clone(), to, latest: extract.latest };
        Ok(Built { span, extract, size, has_a_tombstone, damaged })
    }

    /// Gives each draft what it needs of its session's past. One whose session has been erased is left out.
    async fn complete(&self, drafts: Vec<Draft>, damaged: &mut BTreeSet<String>) -> Result<Vec<Draft>> {
        let (mut drafts, mut complete) = (drafts.into_iter(), Vec::new());
        while drafts.len() > 0 {
            let some = Vec::from_iter(drafts.by_ref().take(GATHERED_SESSIONS));
            let needs = some.iter().filter_map(|draft| Some((draft.needs()?, draft.session())));
            let gathered =
                self.sessions.log().gather(needs.map(|(seqs, name)| (name.into(), seqs)).collect()).await?;
            let reads = Vec::from_iter(some.into_iter().map(|draft| self.recall(draft, &gathered)));
            let mut reads = stream::iter(reads).buffered(PARALLEL_READS);
            while let Some((draft, outcome)) = reads.next().await {
                match outcome {
                    Err(error) if error.reason == Reason::SessionErased => continue,
                    Err(error) if error.reason == Reason::DataLoss => {
                        damaged.extend([draft.session().into()])
                    }
                    outcome => outcome?,
                }
                complete.push(draft);
            }
            tokio::task::yield_now().await;
        }
        Ok(complete)
    }

    async fn recall(&self, mut draft: Draft, gathered: &Gathered) -> (Draft, Result<()>) {
        let session = draft.session().to_owned();
        let recall = async {
            self.label(&session, &mut draft).await?;
            while let Some(seqs) = draft.needs() {
                self.sessions
                    .log()
                    .each(gathered, &session, seqs.clone(), |event| draft.recall(event))
                    .await?;
                draft.pass(seqs);
            }
            Ok(())
        };
        let outcome = recall.await;
        (draft, outcome)
    }

    async fn label(&self, session: &str, draft: &mut Draft) -> Result<()> {
        let (first, mut last) = draft.seqs().into_inner();
        let known =
            draft.labels().take().or_else(|| self.labels.lock().as_of(session, first.saturating_sub(1)));
        let labels = match known {
            Some(labels) => labels,
            None => {
                let Presence::Live(summary) = self.sessions.store().session(session).await.or_error()? else {
                    return Err(erased());
                };
                last = summary.last_seq;
                self.sessions.log().settings(&summary).await?.labels
            }
        };
        self.labels.lock().note(session, last, &labels);
        *draft.labels() = Some(labels);
        Ok(())
    }
}

impl KnownLabels {
    /// As they were at this seq, or later.
    fn as_of(&self, session: &str, seq: u64) -> Option<TextMap> {
        self.by_session.get(session).filter(|(known_until, _)| *known_until >= seq).map(|(_, it)| it.clone())
    }

    fn note(&mut self, session: &str, seq: u64, labels: &TextMap) {
        match self.by_session.get_mut(session) {
            Some((known_until, _)) if *known_until >= seq => {}
            Some((known_until, known)) if known == labels => *known_until = seq,
            _ => {
                if self.bytes > LABEL_BYTES {
                    *self = Self::default();
                }
                // The numbers are roughly what an entry and a map take besides.
                let texts: usize = labels.iter().map(|(name, value)| name.len() + value.len()).sum();
                self.bytes += session.len() + 96 + if labels.is_empty() { 0 } else { texts + 512 };
                self.by_session.insert(session.to_owned(), (seq, labels.clone()));
            }
        }
    }
}

impl Stretch {
    fn with(mut self, entries: Vec<FeedEntry>) -> Result<Self> {
        for entry in entries {
            if let Some(damage) = entry.damage() {
                // The empty name stands for a session that cannot be told.
                self.damaged.extend(
                    damage.sessions.iter().cloned().chain(damage.sessions.is_empty().then(String::new)),
                );
                continue;
            }
            match entry.decode().or_error()? {
                Entry::Event(event) => match self.events.get_mut(&event.session) {
                    Some(events) => events.push(*event),
                    None => drop(self.events.insert(event.session.clone(), vec![*event])),
                },
                Entry::Erased(tombstone) => {
                    self.events.remove(&tombstone.session);
                    self.has_a_tombstone = true;
                }
            }
        }
        Ok(self)
    }
}

/// Moves on past a page, and returns those of its entries that are not past `until` in their own partition.
fn within(page: FeedPage, at: &mut Position, until: &Position) -> Vec<FeedEntry> {
    let mut entries = Vec::with_capacity(page.entries.len());
    for (after, entry) in page.entries {
        let mut partitions = at.0.iter().zip(&after.0).zip(&until.0);
        entries.extend(
            partitions.all(|((before, after), until)| after == before || after <= until).then_some(entry),
        );
        *at = after;
    }
    *at = page.next;
    entries
}
