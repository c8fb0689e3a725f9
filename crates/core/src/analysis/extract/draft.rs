//! One session's share of an extract, while it is made.

use std::ops::RangeInclusive;

use super::past::Past;
use super::text::{Transcript, Writer};
use crate::analysis::{Fact, Facts, Period};
use crate::model::{Data, Event, TextMap, Time, Usage};

/// Takes a session's events in a stretch of the feed, and the earlier ones that it [needs](Draft::needs) to tell
/// what they mean.
#[derive(Debug)]
pub struct Draft {
    events: Vec<Event>,
    past: Past,
    labels: Option<TextMap>,
}

/// All that goes into a session's rows.
pub(super) struct Finished {
    pub name: String,
    pub first_seq: u64,
    pub latest: Time,
    pub labels: TextMap,
    pub facts: Vec<Fact>,
    /// When each turn that reports its usage was ended, and by which actor.
    pub turns: Vec<(Time, String, Usage)>,
}

impl Draft {
    /// The events are those of one session, in order.
    pub fn new(events: Vec<Event>) -> Self {
        let first_seq = events.first().map_or(1, |first| first.seq);
        let settings = events.iter().rev().find_map(|event| event.ruling().settings.as_ref());
        let labels = settings.map(|it| it.labels.clone()).or((first_seq == 1).then(TextMap::new));
        Self { past: Past::of(&events), events, labels }
    }

    /// The session's name.
    pub fn session(&self) -> &str {
        self.events.first().map_or("", |first| &first.session)
    }

    /// The seqs of its events in the stretch.
    pub fn seqs(&self) -> RangeInclusive<u64> {
        let seq = |event: Option<&Event>| event.map_or(1, |event| event.seq);
        seq(self.events.first())..=seq(self.events.last())
    }

    /// The next earlier events to [recall](Draft::recall), until it needs no more.
    pub fn needs(&self) -> Option<RangeInclusive<u64>> {
        self.past.needs()
    }

    /// Takes one of the events that it needs.
    pub fn recall(&mut self, event: &Event) {
        self.past.recall(event);
    }

    /// It has been given all these events, which it needed.
    pub fn pass(&mut self, seqs: RangeInclusive<u64>) {
        self.past.pass(seqs);
    }

    /// The session's labels at the end of the stretch or later. `None` until it is told, unless its events say.
    pub const fn labels(&mut self) -> &mut Option<TextMap> {
        &mut self.labels
    }

    pub(super) fn finish(self, texts: &mut Writer) -> Finished {
        let (name, first_seq) = (self.session().to_owned(), *self.seqs().start());
        let latest = self.events.iter().map(|event| event.time).max().unwrap_or_default();
        let (mut fold, mut transcript) = (Facts::new(Period::default()), Transcript::default());
        let mut unmoved = Vec::new();
        for (part, earlier) in self.past.parts {
            let (seam, Some(opening)) = (earlier.seam(), earlier.opening) else { continue };
            seam.into_iter().for_each(|seam| transcript.resume(&opening, seam));
            unmoved.extend(earlier.moves.is_none().then_some(part));
            for event in
                [opening].into_iter().chain(earlier.moves.into_iter().flat_map(|it| it.into_values()))
            {
                fold.absorb(event);
            }
        }
        let (mut facts, mut turns) = (Vec::new(), Vec::new());
        for event in self.events {
            transcript.add(&event);
            match event.data {
                Data::TurnEnded(end) if !end.usage.is_empty() => {
                    turns.push((event.time, event.actor, end.usage))
                }
                _ => facts.extend(fold.absorb(event)),
            }
        }
        // Of those only the opening was recalled, and their rows in earlier extracts stand.
        let is_unmoved =
            |fact: &Fact| matches!(fact, Fact::Part(row) if unmoved.binary_search(&row.part.part).is_ok());
        facts.extend(fold.finish().filter(|fact| !is_unmoved(fact)));
        texts.add(&name, transcript);
        Finished { name, first_seq, latest, labels: self.labels.unwrap_or_default(), facts, turns }
    }
}
