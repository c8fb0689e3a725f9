//! The view of a session as of any event, a page at a time.
//!
//! A page is a range of seqs. It holds the parts, turns, render entries and meta events that start in it.

use super::plan::PartPlan;
use super::turn::TurnsPlan;
use super::{Projection, build};
use crate::Session;
use crate::model::{Error, EventType, Reason, Result, View};
use crate::session::{Marks, check_known};

/// How much a page may hold. There is always room for one item.
#[derive(Debug, Clone, Copy)]
pub struct PageSize {
    /// The most items of any one kind.
    pub items: usize,
    /// Roughly the most bytes.
    pub bytes: usize,
}

/// Which page of which view.
#[derive(Debug, Clone, Copy, Default)]
pub struct PageRequest {
    at_seq: Option<u64>,
    after_seq: u64,
}

impl PageRequest {
    /// The token of the page of the view at `at_seq` that starts after `after_seq`.
    pub fn token(at_seq: u64, after_seq: u64) -> String {
        format!("{at_seq}-{after_seq}")
    }

    /// The first page of the view at `at_seq`, or the page that a token names.
    pub fn new(at_seq: Option<u64>, page_token: Option<&str>) -> Result<Self> {
        let Some(token) = page_token.filter(|token| !token.is_empty()) else {
            return Ok(Self { at_seq, after_seq: 0 });
        };
        let read =
            || token.split_once('-').and_then(|(at, after)| Some((at.parse().ok()?, after.parse().ok()?)));
        match read() {
            Some((at, after_seq)) if after_seq < at && at_seq.is_none_or(|asked| asked == at) => {
                Ok(Self { at_seq: Some(at), after_seq })
            }
            _ => Err(Error::field(Reason::InvalidRequest, "page_token", "is not a token of this view")),
        }
    }
}

impl Session {
    /// One page of the view.
    pub fn project_page(&self, request: PageRequest, size: PageSize) -> Result<Projection<View>> {
        check_known(self.is_whole())?;
        let at_seq = request.at_seq.unwrap_or(self.last_seq());
        self.check_seq("at_seq", at_seq)?;
        let mut page = PagePlan { parts: Vec::new(), turns: TurnsPlan::new(at_seq), meta_events: Vec::new() };
        let through = page.fill(self, request.after_seq, at_seq, size);
        let settings = self.configured_at(at_seq);
        let marks = self.event(at_seq).map(|row| row.marks).unwrap_or_default();
        let view = View {
            session: self.name().to_owned(),
            last_seq: at_seq,
            turn: self.turn_at(at_seq),
            awaiting_human: marks.has(Marks::AWAITING_HUMAN),
            resume_due: marks.has(Marks::RESUME_DUE),
            closed: self.closed_at().is_some_and(|seq| seq <= at_seq),
            next_page_token: (through < at_seq).then(|| PageRequest::token(at_seq, through)),
            ..View::default()
        };
        let of_parts = page.parts.iter().flat_map(|part| &part.seqs);
        let needs =
            of_parts.chain(&page.turns.seqs).chain(&page.meta_events).chain(&settings).copied().collect();
        Ok(Projection::new(needs, move |events| {
            Some(View {
                settings: build(settings, |seq| events.get(seq)?.ruling().settings.clone())?
                    .unwrap_or_default(),
                parts: page.parts.iter().map(|part| part.build(&events)).collect::<Option<_>>()?,
                turns: page.turns.build(&events)?,
                meta_events: page
                    .meta_events
                    .iter()
                    .map(|&seq| events.get(seq).cloned())
                    .collect::<Option<_>>()?,
                ..view
            })
        }))
    }

    /// Refuses a seq that the session has not reached.
    pub fn check_seq(&self, field: &str, seq: u64) -> Result<()> {
        if seq <= self.last_seq() {
            return Ok(());
        }
        Err(Error::field(
            Reason::InvalidRequest,
            field,
            format!("is {seq}, but the session's last seq is {}", self.last_seq()),
        ))
    }
}

struct PagePlan {
    parts: Vec<PartPlan>,
    turns: TurnsPlan,
    meta_events: Vec<u64>,
}

impl PagePlan {
    /// Adds items until the page is full, and returns the last seq that it covers.
    fn fill(&mut self, session: &Session, after_seq: u64, at_seq: u64, size: PageSize) -> u64 {
        let (mut bytes, mut turns_started) = (0, 0);
        for seq in after_seq + 1..=at_seq {
            let Some(row) = session.event(seq) else { break };
            let part = (row.part == seq)
                .then(|| session.part(seq))
                .flatten()
                .map(|part| PartPlan::new(session, part, at_seq));
            let is_meta = row.kind.is_meta();
            let (weight, so_far) = match &part {
                Some(part) => (session.weight(&part.seqs), self.parts.len()),
                None if is_meta => (session.weight(&[seq]), self.meta_events.len()),
                None if row.kind == EventType::TurnStarted => (session.weight(&[seq]), turns_started),
                None if row.marks.has(Marks::ENTERS_RENDER_MAP) => (session.weight(&[seq, row.part]), 0),
                None => continue,
            };
            if bytes > 0 && (so_far >= size.items || bytes + weight > size.bytes) {
                return seq - 1;
            }
            bytes += weight;
            self.turns.show_render(session, seq);
            if part.is_some() || row.kind == EventType::TurnStarted {
                self.turns.show(session, session.turn_at(seq));
            }
            turns_started += usize::from(row.kind == EventType::TurnStarted);
            self.meta_events.extend(is_meta.then_some(seq));
            self.parts.extend(part);
        }
        at_seq
    }
}
