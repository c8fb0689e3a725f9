//! Which events make a part as of some seq.

use super::part::{advance, open, render_of};
use super::{Events, build};
use crate::Session;
use crate::model::{CallProgress, EventType, Json, Part, Presentation, Time};
use crate::session::{Marks, PartRow};

pub(super) struct PartPlan {
    number: u64,
    /// The events after the first that move it on, in order.
    moves: Vec<u64>,
    /// The reports that its progress is made of, in order.
    reports: Vec<u64>,
    /// The hint that counts, unless the part has a render of its own.
    hint: Option<u64>,
    /// How it was presented when a person answered it, or else when it began to wait for one.
    presented: Option<PresentationPlan>,
    /// All of those.
    pub seqs: Vec<u64>,
    /// When the ledger was restored, if nothing had moved the part on by then.
    restored_at: Option<Time>,
}

struct PresentationPlan {
    /// The event with the render.
    render: u64,
    settings: Option<u64>,
}

impl PartPlan {
    pub fn new(session: &Session, part: &PartRow, at_seq: u64) -> Self {
        let (mut moves, mut hint, mut answer, mut answered_hint) = (Vec::new(), None, None, None);
        let (mut reports, mut has_status, mut has_succeeded, mut has_moved) =
            (Vec::new(), false, false, false);
        let (mut seq, mut restored) = (part.latest, session.restored.filter(|it| part.number <= it.last_seq));
        while let Some(row) = session.event(seq).filter(|_| seq > part.number) {
            let settles = row.kind != EventType::RenderHint && !row.marks.has(Marks::UNFINISHED_VOTE);
            restored.take_if(|restored| seq <= restored.last_seq && settles);
            match row.kind {
                _ if seq > at_seq => {}
                EventType::RenderHint => {
                    hint.get_or_insert(seq);
                    // The walk goes backwards, so what follows the answer here came before it.
                    if answer.is_some() {
                        answered_hint.get_or_insert(seq);
                    }
                }
                EventType::ToolProgress => {
                    let is_last_status = row.marks.has(Marks::REPORTS_STATUS) && !has_status;
                    has_status |= is_last_status;
                    let counts = reports.is_empty() || is_last_status || row.marks.has(Marks::REPORTS_OUTPUT);
                    reports.extend((counts && !has_succeeded).then_some(seq));
                }
                kind => {
                    has_succeeded |= row.marks.has(Marks::SUCCEEDS);
                    moves.push(seq);
                    answer = answer.or((kind == EventType::Answer && settles).then_some(seq));
                    has_moved |= settles;
                }
            }
            seq = row.previous;
        }
        moves.reverse();
        reports.reverse();
        let counts = |hint: Option<u64>| {
            hint.or(Some(part.early_hint)).filter(|&seq| seq != 0 && !part.has_own_render)
        };
        let moment = answer.or((part.gating.needs_a_person() && !has_moved).then_some(part.number));
        let presented = moment.map(|moment| PresentationPlan {
            render: counts(answered_hint).unwrap_or(part.number),
            settings: session.configured_at(moment),
        });
        let hint = counts(hint);
        let shown = presented.iter().flat_map(|plan| plan.settings.into_iter().chain([plan.render]));
        let mut seqs: Vec<_> =
            moves.iter().chain(&reports).copied().chain([part.number]).chain(hint).chain(shown).collect();
        seqs.sort_unstable();
        seqs.dedup();
        Self {
            number: part.number,
            moves,
            reports,
            hint,
            presented,
            seqs,
            restored_at: restored.map(|it| it.time),
        }
    }

    /// A part as its first event leaves it. For a text, this saves walking back through its deltas.
    pub fn opening_text(number: u64) -> Self {
        Self {
            number,
            moves: Vec::new(),
            reports: Vec::new(),
            hint: None,
            presented: None,
            seqs: vec![number],
            restored_at: None,
        }
    }

    pub fn build(&self, events: &Events) -> Option<Part> {
        let mut part = open(events.get(self.number)?);
        if let Some(text) = &mut part.text {
            text.push_str(events.later_text.get(&self.number).map_or("", String::as_str));
            return Some(part);
        }
        for &seq in &self.moves {
            advance(&mut part, events.get(seq)?);
        }
        for &seq in &self.reports {
            part.progress.get_or_insert_default().advance(CallProgress::of(events.get(seq)?)?);
        }
        if let Some(seq) = self.hint {
            part.render = render_of(events.get(seq)?);
        }
        part.render_kind = part.render.as_ref().and_then(Json::render_kind);
        let presented = build(self.presented.as_ref(), |plan| plan.build(events))?;
        if part.is_waiting() {
            (part.as_asked, part.restored_at) = (presented, self.restored_at);
        } else if !self.moves.is_empty() {
            part.as_answered = presented;
        }
        Some(part)
    }
}

impl PresentationPlan {
    fn build(&self, events: &Events) -> Option<Presentation> {
        let settings = build(self.settings, |seq| events.get(seq)?.ruling().settings.as_ref())?;
        Some(Presentation {
            render: render_of(events.get(self.render)?),
            title: settings.and_then(|settings| settings.title.clone()),
            labels: settings.map(|settings| settings.labels.clone()).unwrap_or_default(),
            _non_exhaustive: (),
        })
    }
}
