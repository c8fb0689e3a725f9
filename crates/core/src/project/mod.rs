//! Views of a session. The state says which events a view needs; the caller reads them from the log.

mod page;
mod part;
mod plan;
mod turn;
mod update;

use std::collections::BTreeMap;

use crate::admit::check_args;
use crate::decide::numbered;
use crate::digest::{ArgsPrint, Digest};
use crate::model::{Approval, Data, Error, Event, LookupRequest, LookupResponse, Part, Reason, Result};
use crate::session::check_known;
use crate::{Limits, Session};

pub use page::{PageRequest, PageSize};
pub(crate) use part::{advance, open, via};
use plan::PartPlan;

/// A view that is waiting for its events: read those in [`Projection::needs`], [`Projection::absorb`] them in
/// order, and [`Projection::finish`].
pub struct Projection<T> {
    needs: Vec<u64>,
    events: Events,
    build: Box<dyn FnOnce(Events) -> Option<T> + Send>,
}

impl<T> Projection<T> {
    pub(crate) fn new(mut needs: Vec<u64>, build: impl FnOnce(Events) -> Option<T> + Send + 'static) -> Self {
        needs.sort_unstable();
        needs.dedup();
        Self { needs, events: Events::default(), build: Box::new(build) }
    }

    /// The ascending seqs of the events to read.
    pub fn needs(&self) -> &[u64] {
        &self.needs
    }

    /// Takes in the next of the events that it needs.
    pub fn absorb(&mut self, event: Event) {
        match (&event.data, event.part) {
            // A text can have a million deltas, so they are joined as they come.
            (Data::Text(text), Some(part)) if !event.opens_part() && !self.events.keeps_deltas => {
                self.events.later_text.entry(part).or_default().push_str(&text.delta);
            }
            _ => drop(self.events.by_seq.insert(event.seq, event)),
        }
    }

    /// Builds the view.
    pub fn finish(self) -> Result<T> {
        (self.build)(self.events)
            .ok_or_else(|| Error::new(Reason::Internal, "the log lacks an event that a view needs"))
    }
}

#[derive(Default)]
pub(crate) struct Events {
    by_seq: BTreeMap<u64, Event>,
    /// For each text part, its deltas after the first.
    later_text: BTreeMap<u64, String>,
    keeps_deltas: bool,
}

impl Events {
    pub fn get(&self, seq: u64) -> Option<&Event> {
        self.by_seq.get(&seq)
    }
}

/// A lookup that is well-formed, with its key worked out.
#[derive(Debug, Clone, Copy)]
pub struct Lookup {
    tool: Digest,
    args: Digest,
    occurrence: u64,
    turn: Option<u64>,
}

impl Lookup {
    /// Checks a request. This is the costly half of a lookup, and needs no session.
    pub fn admit(request: &LookupRequest, limits: &Limits) -> Result<Self> {
        if request.tool.is_empty() {
            return Err(Error::field(Reason::InvalidRequest, "tool", "is required"));
        }
        if let Some(args) = &request.args {
            crate::limits::within("args", args.as_str().len(), limits.event_bytes, "bytes")?;
            check_args("args", args, Reason::InvalidRequest, limits)?;
        }
        let (tool, args) = (Digest::of(&request.tool), ArgsPrint::of(request.args.as_ref()).loose);
        Ok(Self { tool, args, occurrence: request.occurrence, turn: request.turn })
    }
}

impl Session {
    /// A part as it stands.
    pub fn project_part(&self, number: u64) -> Result<Projection<Part>> {
        check_known(self.knows_part(number))?;
        let plan = PartPlan::new(self, numbered(self, number)?, self.last_seq());
        Ok(Projection::new(plan.seqs.clone(), move |events| plan.build(&events)))
    }

    /// A call of the current turn, and the newest decision on its arguments from any turn.
    pub fn project_lookup(&self, lookup: &Lookup) -> Result<Projection<LookupResponse>> {
        self.check_turn(lookup.turn)?;
        let found =
            self.occurrence(lookup.tool, lookup.args, lookup.occurrence).filter(|part| !part.values_dropped);
        let plan = found.map(|part| PartPlan::new(self, part, self.last_seq()));
        let approval = (self.decision(lookup.tool, lookup.args)).and_then(|decision| {
            Some(Approval { approved: decision.approved?, part: decision.part, turn: decision.turn })
        });
        let needs = plan.iter().flat_map(|plan| plan.seqs.clone()).collect();
        Ok(Projection::new(needs, move |events| {
            Some(LookupResponse {
                part: build(plan, |plan| plan.build(&events))?,
                approval,
                _non_exhaustive: (),
            })
        }))
    }

    /// Roughly what these events take in memory and in a reply, which repeats approved arguments.
    pub fn weight(&self, seqs: &[u64]) -> usize {
        seqs.iter().filter_map(|&seq| self.event(seq)).map(|row| 2 * row.bytes as usize + 128).sum()
    }
}

/// Builds what may be absent. The outer `None` is a missing event.
fn build<P, T>(plan: Option<P>, build: impl FnOnce(P) -> Option<T>) -> Option<Option<T>> {
    plan.map_or(Some(None), |plan| build(plan).map(Some))
}
