//! Turns and their render maps.

use std::collections::BTreeMap;

use super::Events;
use super::part::render_of;
use crate::Session;
use crate::model::{Data, SessionClosed, Turn, TurnEnded};
use crate::session::Marks;

/// The turns that a page or a change shows, as of some seq.
pub(super) struct TurnsPlan {
    at_seq: u64,
    turns: BTreeMap<u64, TurnPlan>,
    pub seqs: Vec<u64>,
}

struct TurnPlan {
    start: Option<u64>,
    end: Option<u64>,
    /// For each entry, the event with the render and the event with the call id.
    renders: Vec<(u64, u64)>,
}

impl TurnsPlan {
    pub fn new(at_seq: u64) -> Self {
        Self { at_seq, turns: BTreeMap::new(), seqs: Vec::new() }
    }

    /// Shows a turn, unless it is turn 0 and holds no part.
    pub fn show(&mut self, session: &Session, turn: u64) {
        let has_part =
            || session.first_part().is_some_and(|part| part <= self.at_seq && session.turn_at(part) == 0);
        if self.turns.contains_key(&turn) || (turn == 0 && !has_part()) {
            return;
        }
        let row = session.turn_row(turn);
        let (start, end) = ((turn > 0).then_some(row.start), row.end.filter(|&end| end <= self.at_seq));
        self.seqs.extend(start.into_iter().chain(end));
        self.turns.insert(turn, TurnPlan { start, end, renders: Vec::new() });
    }

    /// Shows the render of this event, if it is in its turn's map.
    pub fn show_render(&mut self, session: &Session, seq: u64) {
        let Some(row) = session.event(seq).filter(|row| row.marks.has(Marks::ENTERS_RENDER_MAP)) else {
            return;
        };
        if session.replaced_renders.get(seq).is_some_and(|&by| by <= self.at_seq) {
            return;
        }
        let call = if row.part == 0 { seq } else { row.part };
        let turn = session.turn_at(call);
        self.show(session, turn);
        let Some(plan) = self.turns.get_mut(&turn) else { return };
        plan.renders.push((seq, call));
        self.seqs.extend([seq, call]);
    }

    pub fn build(&self, events: &Events) -> Option<Vec<Turn>> {
        self.turns.iter().map(|(&turn, plan)| plan.build(turn, events)).collect()
    }
}

impl TurnPlan {
    fn build(&self, number: u64, events: &Events) -> Option<Turn> {
        let mut turn = Turn { turn: number, ..Turn::default() };
        if let Some(start) = super::build(self.start, |seq| events.get(seq))? {
            turn.started_at = Some(start.time);
            if let Data::TurnStarted(started) = &start.data {
                turn.text.clone_from(&started.text);
            }
        }
        if let Some(end) = super::build(self.end, |seq| events.get(seq))? {
            turn.ended_at = Some(end.time);
            if let Data::TurnEnded(TurnEnded { reason, .. })
            | Data::SessionClosed(SessionClosed { reason, .. }) = &end.data
            {
                turn.end_reason.clone_from(reason);
            }
            if let Data::TurnEnded(ended) = &end.data {
                turn.usage.clone_from(&ended.usage);
            }
        }
        for &(render, call) in &self.renders {
            let call_id = match &events.get(call)?.data {
                Data::RenderHint(hint) => hint.call_id.as_deref()?,
                opening => opening.call()?.0,
            };
            turn.render_map.insert(call_id.to_owned(), render_of(events.get(render)?)?);
        }
        Some(turn)
    }
}
