//! The [extracts](interlog_core::analysis::Extract) of the feed, which statistics and searches read in place of the log.
//!
//! No write has to update them. Each reader first has them brought up to the head of the feed, so they are never out of
//! date, and another server's writes count too. A background task does the same, so that a reader finds little to do.

mod build;
mod chain;

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::{Stream, StreamExt, stream};
use interlog_core::analysis::Section;
use interlog_core::model::{Error, Reason, Result, Time};
use interlog_store::backend::{Backend, Half, Position, Span};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use self::build::{Builder, Built, Size};
use self::chain::Chain;
use crate::errors::{OrError, stopping};
use crate::sessions::Sessions;
use crate::tasks::off_thread;

/// Extracts that one reader unpacks at a time.
const AHEAD: usize = 3;

pub(crate) struct Extracts {
    sessions: Arc<Sessions>,
    builder: Builder,
    progress: Mutex<Progress>,
    draining: CancellationToken,
}

#[derive(Default)]
struct Progress {
    /// Full extracts that the store did not keep. They are made again each time that they are read.
    unkept: Vec<Span>,
    /// What comes after the last full extract, in as many pieces as it was asked for.
    tail: Vec<Arc<Built>>,
}

/// Extracts that cover the feed up to some head, oldest first.
pub(crate) struct Plan {
    sources: Vec<(Span, Option<Arc<Built>>)>,
    /// Erased sessions that they may still hold.
    pub erased: BTreeSet<String>,
}

/// What was made of one extract.
pub(crate) struct Read<T> {
    pub outcome: T,
    /// The sessions of which it lacks events.
    pub damaged: BTreeSet<String>,
    /// The time of the latest event in any older extract.
    pub latest_left: Time,
}

impl Extracts {
    pub fn new(sessions: Arc<Sessions>, draining: CancellationToken) -> Self {
        Self { builder: Builder::new(sessions.clone()), sessions, progress: Mutex::default(), draining }
    }

    /// Covers all that was committed before this call.
    pub async fn plan(&self) -> Result<Plan> {
        let head = self.store().head().await.or_error()?;
        loop {
            if let Some(plan) = self.step(&head, 0).await? {
                return Ok(plan);
            }
        }
    }

    /// Makes at most one of the extracts that are missing before this head. Returns the plan instead if no more than
    /// `slack` entries at the end are left out.
    pub async fn step(&self, head: &Position, slack: u64) -> Result<Option<Plan>> {
        let Progress { unkept, tail } = &mut *self.progress.lock().await;
        self.check_running()?;
        let catalog = self.store().catalog().await.or_error()?;
        let Chain { spans, end, gap_until } = Chain::of(catalog.spans, unkept, head.beginning());
        if let Some(until) = gap_until {
            let built = self.builder.build(&end, &until, Size::FULL).await?;
            unkept.extend(self.keep(&built).await);
            return Ok(None);
        }
        if tail.first().is_some_and(|first| first.span.from != end) {
            tail.clear();
        }
        if head.entries_since(tail.last().map_or(&end, |last| &last.span.to)) <= slack {
            let full = spans.into_iter().map(|span| (span, None));
            let sources =
                full.chain(tail.iter().map(|piece| (piece.span.clone(), Some(piece.clone())))).collect();
            return Ok(Some(Plan { sources, erased: catalog.erased }));
        }
        // Pieces that have grown to a full extract, or are many, are made again as one.
        let pages = tail.iter().map(|piece| piece.size.pages.max(1)).sum();
        if (Size { entries: head.entries_since(&end), pages }).fills(Size::FULL) {
            tail.clear();
        }
        let built =
            self.builder.build(tail.last().map_or(&end, |last| &last.span.to), head, Size::FULL).await?;
        match (built.size.fills(Size::FULL), tail.is_empty()) {
            (true, true) => unkept.extend(self.keep(&built).await),
            // An earlier piece may hold the session that was erased.
            (is_full, false) if is_full || built.has_a_tombstone => tail.clear(),
            _ => tail.push(Arc::new(built)),
        }
        Ok(None)
    }

    /// Hands one half of each extract with an event since this time to `work`, on another thread and newest first.
    pub fn read<T: Send + 'static>(
        &self,
        plan: Plan,
        (half, since): (Half, Time),
        work: impl Fn(Section) -> Result<T> + Clone + Send + Sync + 'static,
    ) -> impl Stream<Item = Result<Read<T>>> {
        let mut latest = Time::default();
        let sources =
            plan.sources.into_iter().filter(|(span, _)| span.latest >= since).map(|(span, piece)| {
                let latest_left = latest;
                latest = latest.max(span.latest);
                (span, piece, latest_left)
            });
        let read = move |(span, piece, latest_left)| {
            let work = work.clone();
            async move {
                let (outcome, damaged) = self.read_one(span, piece, half, work).await?;
                Ok(Read { outcome, damaged, latest_left })
            }
        };
        stream::iter(Vec::from_iter(sources).into_iter().rev()).map(read).buffered(AHEAD)
    }

    async fn read_one<T: Send + 'static>(
        &self,
        span: Span,
        piece: Option<Arc<Built>>,
        half: Half,
        work: impl Fn(Section) -> Result<T> + Clone + Send + Sync + 'static,
    ) -> Result<(T, BTreeSet<String>)> {
        self.check_running()?;
        let built = match piece {
            Some(piece) => piece,
            None => {
                let (packed, work) = (self.store().extract(&span, half).await.or_error()?, work.clone());
                if let Some(outcome) = off_thread(move || Section::unpack(&packed?).map(work)).await? {
                    return Ok((outcome?, BTreeSet::new()));
                }
                let built = self.builder.build(&span.from, &span.to, Size::ANY).await?;
                self.keep(&built).await;
                Arc::new(built)
            }
        };
        off_thread(move || {
            let section = Section::unpack(half.of(&built.extract));
            let section =
                section.ok_or_else(|| Error::new(Reason::Internal, "a new extract cannot be read"))?;
            Ok((work(section)?, built.damaged.clone()))
        })
        .await?
    }

    /// Returns its span if it is not kept. One that met damage never is, since a misreading may pass.
    async fn keep(&self, Built { span, extract, damaged, .. }: &Built) -> Option<Span> {
        // A failure is in the log already, and costs only time.
        let is_kept = damaged.is_empty()
            && self.store().keep_extract(span, extract.clone()).await.or_error() == Ok(true);
        (!is_kept).then(|| span.clone())
    }

    fn check_running(&self) -> Result<()> {
        if self.draining.is_cancelled() { Err(stopping()) } else { Ok(()) }
    }

    fn store(&self) -> &dyn Backend {
        self.sessions.store()
    }
}
