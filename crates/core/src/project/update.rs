//! What each event changed in the view, for watchers.

use super::plan::PartPlan;
use super::turn::TurnsPlan;
use super::{Events, PageSize, Projection, build};
use crate::Session;
use crate::model::{CallProgress, Change, Data, Event, EventType, ProgressDelta, TextDelta, Update};
use crate::session::{EventRow, Marks};

impl Session {
    /// The events after `after_seq` and up to `until_seq` with their changes, as many as fit.
    /// The state must be one that [can follow](Session::can_follow) from there.
    pub fn project_updates(&self, after_seq: u64, until_seq: u64, size: PageSize) -> Projection<Vec<Update>> {
        let (mut plans, mut needs, mut bytes) = (Vec::new(), Vec::new(), 0);
        for (seq, row) in
            (after_seq + 1..=until_seq).map_while(|seq| Some((seq, self.event(seq)?))).take(size.items)
        {
            let plan = ChangePlan::new(self, seq, row);
            let first = needs.len();
            needs.extend(plan.part.iter().flat_map(|part| &part.seqs).chain(&plan.turns.seqs).chain([&seq]));
            bytes += self.weight(needs.get(first..).unwrap_or_default());
            plans.push(plan);
            if bytes >= size.bytes {
                break;
            }
        }
        let mut projection = Projection::new(needs, move |mut events| {
            let changes = plans.iter().map(|plan| plan.build(&events)).collect::<Option<Vec<_>>>()?;
            let with_event = |(plan, change): (&ChangePlan, _)| {
                Some(Update { event: events.by_seq.remove(&plan.seq)?, change, _non_exhaustive: () })
            };
            plans.iter().zip(changes).map(with_event).collect()
        });
        projection.events.keeps_deltas = true;
        projection
    }
}

struct ChangePlan {
    seq: u64,
    marks: Marks,
    part: Option<PartPlan>,
    turns: TurnsPlan,
}

impl ChangePlan {
    fn new(session: &Session, seq: u64, row: &EventRow) -> Self {
        let part = match row.kind {
            EventType::Text => (row.part == seq).then(|| PartPlan::opening_text(seq)),
            EventType::ToolProgress => None,
            kind if kind.is_meta() => None,
            _ => session.part(row.part).map(|part| PartPlan::new(session, part, seq)),
        };
        let (turn, mut turns) = (session.turn_at(seq), TurnsPlan::new(seq));
        for turn in [turn.saturating_sub(1), turn] {
            let row = session.turn_row(turn);
            if row.start == seq || row.end == Some(seq) {
                turns.show(session, turn);
            }
        }
        if turn == 0 && session.first_part() == Some(seq) {
            // Turn 0 comes into view with its first part, and brings the hints that came before.
            turns.show(session, 0);
            (1..seq).for_each(|earlier| turns.show_render(session, earlier));
        }
        turns.show_render(session, seq);
        Self { seq, marks: row.marks, part, turns }
    }

    fn build(&self, events: &Events) -> Option<Change> {
        let event = events.get(self.seq)?;
        Some(Change {
            part: build(self.part.as_ref(), |part| part.build(events))?,
            delta: delta(event),
            progress: progress(event),
            turns: self.turns.build(events)?,
            settings: event.ruling().settings.clone(),
            awaiting_human: self.marks.has(Marks::AWAITING_HUMAN),
            resume_due: self.marks.has(Marks::RESUME_DUE),
            imported: None,
            _non_exhaustive: (),
        })
    }
}

fn delta(event: &Event) -> Option<TextDelta> {
    match &event.data {
        Data::Text(text) if !event.opens_part() => {
            Some(TextDelta { part: event.part?, text: text.delta.clone() })
        }
        _ => None,
    }
}

fn progress(event: &Event) -> Option<ProgressDelta> {
    Some(ProgressDelta { progress: CallProgress::of(event)?, part: event.part?, _non_exhaustive: () })
}
