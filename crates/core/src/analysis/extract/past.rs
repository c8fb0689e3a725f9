//! What an extract needs of the events before its stretch, for the parts that go on in it.
//!
//! It is read from the stretch backwards, so that a call which streams for hours costs no more than its last lines.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::text::{SEAM_BYTES, piece_of};
use crate::model::{Data, Event};

/// Events that are asked for at a time.
const STEP: u64 = 256;

#[derive(Debug)]
pub(super) struct Past {
    pub parts: BTreeMap<u64, Earlier>,
    /// Every event from this seq on has been seen.
    seen_from: u64,
}

/// A part that was opened before the stretch. Its opening is always needed.
#[derive(Debug, Default)]
pub(super) struct Earlier {
    pub opening: Option<Event>,
    /// If it moves on in the stretch: the events that have moved it since its opening, by seq.
    pub moves: Option<BTreeMap<u64, Event>>,
    /// If its text goes on in the stretch: the last pieces of that, by seq.
    pieces: Option<BTreeMap<u64, String>>,
    has_seam: bool,
    is_done: bool,
}

impl Past {
    /// For one session's events in a stretch, in order.
    pub fn of(events: &[Event]) -> Self {
        let (first_seq, mut parts) =
            (events.first().map_or(1, |first| first.seq), BTreeMap::<_, Earlier>::new());
        for event in events {
            let (has_moved, has_text) = (event.state.is_some(), piece_of(event).is_some());
            let part = match &event.data {
                Data::Feedback(feedback) => feedback.part,
                _ => event.part.filter(|_| has_moved || has_text),
            };
            let Some(part) = part.filter(|&part| part < first_seq) else { continue };
            let earlier = parts.entry(part).or_default();
            earlier.moves = earlier.moves.take().or(has_moved.then(BTreeMap::new));
            earlier.pieces = earlier.pieces.take().or(has_text.then(BTreeMap::new));
        }
        Self { parts, seen_from: first_seq }
    }

    pub fn needs(&self) -> Option<RangeInclusive<u64>> {
        let mut open = self.parts.iter().filter(|(_, earlier)| !earlier.is_done);
        match open.clone().find(|(_, earlier)| earlier.moves.is_some() || earlier.lacks_text()) {
            Some((&part, _)) => Some(part.max(self.seen_from.saturating_sub(STEP))..=self.seen_from - 1),
            None => open.next().map(|(&part, _)| part..=part),
        }
    }

    pub fn recall(&mut self, event: &Event) {
        let Some(earlier) = event.part.and_then(|part| self.parts.get_mut(&part)) else { return };
        if let Some((pieces, (_, piece))) =
            earlier.pieces.as_mut().filter(|_| !earlier.has_seam).zip(piece_of(event))
        {
            let (_, end) = piece.split_at(piece.floor_char_boundary(piece.len().saturating_sub(SEAM_BYTES)));
            pieces.insert(event.seq, end.to_owned());
        }
        if event.opens_part() {
            earlier.opening = Some(event.clone());
        } else if let Some(moves) = earlier.moves.as_mut().filter(|_| event.state.is_some()) {
            moves.insert(event.seq, event.clone());
        }
    }

    /// All that it [needed](Past::needs) has been recalled.
    pub fn pass(&mut self, seqs: RangeInclusive<u64>) {
        self.seen_from = *seqs.start();
        for (part, earlier) in &mut self.parts {
            earlier.is_done |= seqs.contains(part);
            earlier.has_seam =
                earlier.pieces.iter().flatten().map(|(_, it)| it.len()).sum::<usize>() >= SEAM_BYTES;
        }
    }
}

impl Earlier {
    /// The end of its text so far, if that goes on.
    pub fn seam(&self) -> Option<String> {
        let text: String = self.pieces.as_ref()?.values().map(String::as_str).collect();
        Some(text.split_at(text.floor_char_boundary(text.len().saturating_sub(SEAM_BYTES))).1.to_owned())
    }

    const fn lacks_text(&self) -> bool {
        self.pieces.is_some() && !self.has_seam
    }
}
