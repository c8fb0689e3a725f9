//! The fold from a session's events to the things that are counted.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Degradation;
use crate::model::{Action, Data, Error, Event, Json, Part, PartState, Rating, Reason, Result, Time};
use crate::project;

/// The most that a signed 64-bit column holds. A runtime may report any duration.
const LONGEST_MS: u64 = i64::MAX.cast_unsigned();

/// A range of time that holds its start and not its end.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Period {
    since: Option<Time>,
    until: Option<Time>,
}

impl Period {
    /// Refuses an end that is before the start.
    pub fn new(since: Option<Time>, until: Option<Time>) -> Result<Self> {
        match since.zip(until) {
            Some((since, until)) if until < since => Err(Error::field(
                Reason::InvalidRequest,
                "until",
                format!("is {until}, which is before the start, {since}; swap them"),
            )),
            _ => Ok(Self { since, until }),
        }
    }

    /// Its first moment.
    pub fn start(self) -> Time {
        self.since.unwrap_or_default()
    }

    /// Whether the time is in it.
    pub fn holds(self, time: Time) -> bool {
        self.meets(time, time)
    }

    /// Whether a session with these first and last times may have an event in it.
    pub fn meets(self, first: Time, last: Time) -> bool {
        self.since.is_none_or(|since| since <= last) && !self.is_over_at(first)
    }

    /// Whether this time and all later ones are past it.
    pub fn is_over_at(self, time: Time) -> bool {
        self.until.is_some_and(|until| until <= time)
    }
}

/// One call or question.
#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    /// As the view has it, but for render hints and progress.
    pub part: Part,
    /// What a person decided. The part's state can move on from that.
    pub answer: Option<Action>,
    /// The arguments that a person put in place of the call's own.
    pub edited_args: Option<Json>,
    /// Why it could not be shown.
    pub degradation: Option<Degradation>,
    /// Every answer and vote, also those that an edit has made void.
    pub responses: Vec<Response>,
}

/// One person's answer or vote.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Response<Name = String> {
    /// Whose it is.
    pub person: Name,
    /// What they chose.
    pub action: Action,
    /// When.
    #[serde(with = "crate::time::millis")]
    pub time: Time,
    /// They changed the arguments.
    pub edited: bool,
}

/// Something that is counted.
#[derive(Debug, Clone, PartialEq)]
pub enum Fact {
    /// A call or question.
    Part(Box<Row>),
    /// A rating.
    Feedback {
        /// The tool that it names, or else its part's. Empty if there is neither.
        tool: String,
        /// How it went.
        rating: Rating,
        /// When it was given.
        time: Time,
    },
    /// A request for a missing tool.
    Request {
        /// When it was made.
        time: Time,
        /// The tool's name.
        name: String,
        /// What it should do.
        description: String,
    },
}

/// Folds one session's events into the facts of a period. A part belongs to the time at which it was opened.
///
/// It holds the parts that may still change, and of the others only their tool.
#[derive(Debug, Clone)]
pub struct Facts {
    period: Period,
    keeps_values: bool,
    time: Time,
    unfinished: BTreeMap<u64, Row>,
    /// By ascending part, for feedback that names a part and no tool.
    tools: Vec<(u64, Arc<str>)>,
    names: HashSet<Arc<str>>,
}

impl Facts {
    /// Its rows have only what [`Event::without_values`] leaves.
    pub fn new(period: Period) -> Self {
        let (unfinished, tools, names) = Default::default();
        Self { period, keeps_values: false, time: Time::default(), unfinished, tools, names }
    }

    /// Its rows have their arguments, outputs and errors too.
    pub fn with_values(period: Period) -> Self {
        Self { keeps_values: true, ..Self::new(period) }
    }

    /// Takes the session's next event, with its values. Returns the fact that it completes.
    pub fn absorb(&mut self, event: Event) -> Option<Fact> {
        self.time = event.time;
        match event.data {
            _ if event.state.is_some() => self.move_part(event),
            _ if !self.period.holds(event.time) => None,
            Data::Feedback(feedback) => {
                let named = feedback.tool.filter(|tool| !tool.is_empty());
                let tool = named.or_else(|| self.tool_of(feedback.part?)).unwrap_or_default();
                Some(Fact::Feedback { tool, rating: feedback.rating, time: event.time })
            }
            Data::ToolRequested(request) => {
                Some(Fact::Request { time: event.time, name: request.name, description: request.description })
            }
            Data::SessionConfigured(_)
            | Data::TurnStarted(_)
            | Data::TurnEnded(_)
            | Data::Text(_)
            | Data::RenderHint(_)
            | Data::ToolStarted(_)
            | Data::ToolClaimed(_)
            | Data::ToolProgress(_)
            | Data::ToolEnded(_)
            | Data::Elicitation(_)
            | Data::Answer(_)
            | Data::PartClosed(_)
            | Data::SessionClosed(_)
            | Data::ApprovalRevoked(_)
            | Data::Unrecognized(_) => None,
        }
    }

    /// Whether no later event can add or change a fact.
    pub fn is_complete(&self) -> bool {
        self.period.is_over_at(self.time) && self.unfinished.is_empty()
    }

    /// The parts that may still change, as they stand.
    pub fn finish(self) -> impl Iterator<Item = Fact> {
        self.unfinished.into_values().map(|row| Fact::Part(Box::new(row)))
    }

    fn move_part(&mut self, event: Event) -> Option<Fact> {
        let (number, degradation) = (event.part?, Degradation::of(&event));
        let event = if self.keeps_values { event } else { event.without_values() };
        let mut row = if event.opens_part() { self.open(&event)? } else { self.advance(number, &event)? };
        row.degradation = row.degradation.or(degradation);
        // A late end still settles an unknown call.
        if event.state.is_some_and(|state| state.is_open() || state == PartState::Unknown) {
            self.unfinished.insert(number, row);
            return None;
        }
        Some(Fact::Part(Box::new(row)))
    }

    fn open(&mut self, event: &Event) -> Option<Row> {
        let (_, tool) = event.data.call()?;
        let tool = self.names.get(tool).cloned().unwrap_or_else(|| tool.into());
        self.names.insert(tool.clone());
        self.tools.push((event.seq, tool));
        self.period.holds(event.time).then(|| Row {
            part: project::open(event),
            answer: None,
            edited_args: None,
            degradation: None,
            responses: Vec::new(),
        })
    }

    fn advance(&mut self, number: u64, event: &Event) -> Option<Row> {
        let mut row = self.unfinished.remove(&number)?;
        project::advance(&mut row.part, event);
        row.part.duration_ms = row.part.duration_ms.map(|millis| millis.min(LONGEST_MS));
        if let Data::Answer(answer) = &event.data {
            let (person, edited) = (event.voter().name.to_owned(), event.ruling().edited);
            row.responses.push(Response { person, action: answer.action, time: event.time, edited });
            // A vote that leaves the call waiting decides nothing.
            row.answer = Some(answer.action).filter(|_| !row.part.is_waiting());
            if event.ruling().edited {
                row.edited_args.clone_from(&answer.content);
            }
            // The projection tells an edit by its arguments, which may have been left out.
            let is_edited = event.ruling().edited || row.part.edited_by.is_some();
            row.part.edited = is_edited && event.state == Some(PartState::Approved);
        }
        Some(row)
    }

    fn tool_of(&self, part: u64) -> Option<String> {
        let index = self.tools.binary_search_by_key(&part, |&(number, _)| number).ok()?;
        self.tools.get(index).map(|(_, tool)| tool.to_string())
    }
}
