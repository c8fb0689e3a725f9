//! One session's share of an extract, while it is made.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::text::{Transcript, Writer};
use crate::analysis::{Fact, Facts, Period};
use crate::model::{Data, Event, TextMap, Time, Usage};

/// Takes a session's events in a stretch of the feed, and the earlier ones that it [needs](Draft::needs) to tell
/// what they mean.
#[derive(Debug)]
pub struct Draft {
    events: Vec<Event>,
    /// The parts that were opened before the stretch, and go on in it.
    earlier: BTreeSet<u64>,
    facts: Facts,
    transcript: Transcript,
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
        let earlier = events.iter().filter_map(builds_on).filter(|&part| part < first_seq).collect();
        let settings = events.iter().rev().find_map(|event| event.ruling().settings.as_ref());
        let labels = settings.map(|it| it.labels.clone()).or((first_seq == 1).then(TextMap::new));
        Self {
            events,
            earlier,
            facts: Facts::new(Period::default()),
            transcript: Transcript::default(),
            labels,
        }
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

    /// The earlier events to [recall](Draft::recall), if there are any.
    pub fn needs(&self) -> Option<RangeInclusive<u64>> {
        Some(*self.earlier.first()?..=self.seqs().start() - 1)
    }

    /// Takes the next of the events that it needs.
    pub fn recall(&mut self, event: &Event) {
        if event.part.is_some_and(|part| self.earlier.contains(&part)) {
            self.transcript.recall(event);
            self.facts.absorb(event.clone());
        }
    }

    /// The session's labels at the end of the stretch or later. `None` until it is told, unless its events say.
    pub const fn labels(&mut self) -> &mut Option<TextMap> {
        &mut self.labels
    }

    pub(super) fn finish(mut self, texts: &mut Writer) -> Finished {
        let (name, first_seq) = (self.session().to_owned(), *self.seqs().start());
        let latest = self.events.iter().map(|event| event.time).max().unwrap_or_default();
        let (mut facts, mut turns) = (Vec::new(), Vec::new());
        for event in self.events {
            self.transcript.add(&event);
            match event.data {
                Data::TurnEnded(end) if !end.usage.is_empty() => {
                    turns.push((event.time, event.actor, end.usage))
                }
                _ => facts.extend(self.facts.absorb(event)),
            }
        }
        facts.extend(self.facts.finish());
        texts.add(&name, self.transcript);
        Finished { name, first_seq, latest, labels: self.labels.unwrap_or_default(), facts, turns }
    }
}

/// The part whose earlier events are needed to tell what this one adds.
fn builds_on(event: &Event) -> Option<u64> {
    match &event.data {
        Data::Text(_) => event.part,
        Data::ToolProgress(report) => report.output.as_ref().and(event.part),
        Data::Feedback(feedback) => feedback.part,
        _ => event.state.and(event.part),
    }
}
