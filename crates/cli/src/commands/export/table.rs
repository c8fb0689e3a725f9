//! The rows of Parquet and CSV.

use interlog_core::analysis::{Fact, Facts, Row};
use interlog_core::model::{Channel, Data, Event, Json, Part, PartKind, SessionInfo, Time};

use super::{Contents, Sink};

/// One row of the table.
pub struct Record<'a> {
    pub kind: Kind,
    pub row: Row,
    /// The session's, as JSON.
    pub labels: Option<&'a Json>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A call, a question, or what an agent said.
    Part,
    /// The text that started a turn.
    Request,
    /// The end of a turn.
    Turn,
}

/// A format for rows.
pub trait TableWriter {
    fn row(&mut self, record: &Record) -> anyhow::Result<()>;
    fn finish(self) -> anyhow::Result<()>;
}

/// Folds events into the rows that statistics count.
pub struct Table<W> {
    writer: W,
    contents: Contents,
    session: SessionInfo,
    labels: Option<Json>,
    facts: Facts,
    /// When the session's latest turn started.
    turn_start: Option<Time>,
    /// The first and the last of the agent's messages that are to be written.
    messages: Option<(u64, u64)>,
    written: u64,
}

impl<W: TableWriter> Table<W> {
    pub fn boxed(writer: W, contents: Contents) -> Box<Self> {
        let (session, labels, turn_start, messages, written) = Default::default();
        Box::new(Self {
            writer,
            contents,
            session,
            labels,
            facts: facts(contents),
            turn_start,
            messages,
            written,
        })
    }

    fn write(&mut self, kind: Kind, mut row: Row) -> anyhow::Result<()> {
        row.part.imported.clone_from(&self.session.imported);
        row.part.text.take_if(|_| self.contents.keys_only);
        self.written += 1;
        self.writer.row(&Record { kind, row, labels: self.labels.as_ref() })
    }

    fn write_fact(&mut self, fact: Fact) -> anyhow::Result<()> {
        if let Fact::Part(row) = fact { self.write(Kind::Part, *row) } else { Ok(()) }
    }

    /// Takes an event of the period, for the rows that are no calls or questions.
    fn converse(&mut self, event: &Event) -> anyhow::Result<()> {
        let Contents { messages, turns, .. } = self.contents;
        match &event.data {
            Data::Text(_) if messages && event.part == Some(event.seq) => {
                self.messages.get_or_insert((event.seq, event.seq)).1 = event.seq;
                Ok(())
            }
            Data::TurnStarted(start) if messages && start.text.is_some() => {
                let (text, attributes) = (start.text.clone(), start.attributes.clone());
                self.write(
                    Kind::Request,
                    plain(Part { text, attributes, channel: Some(Channel::Text), ..at(event) }),
                )
            }
            Data::TurnEnded(end) if turns => {
                let turn = Part {
                    opened_at: self.turn_start.unwrap_or(self.session.created_at),
                    ended_at: Some(event.time),
                    duration_ms: self.turn_start.map(|start| event.time.millis_since(start)),
                    text: end.reason.clone(),
                    usage: end.usage.clone(),
                    ..at(event)
                };
                self.write(Kind::Turn, plain(turn))
            }
            _ => Ok(()),
        }
    }
}

impl<W: TableWriter> Sink for Table<W> {
    fn begin_session(&mut self, session: &SessionInfo) {
        self.labels = Json::of(&session.labels).ok().filter(|_| !self.contents.keys_only);
        (self.session, self.turn_start, self.messages) = (session.clone(), None, None);
    }

    fn event(&mut self, event: Event) -> anyhow::Result<()> {
        if let Data::TurnStarted(_) = event.data {
            self.turn_start = Some(event.time);
        }
        if self.contents.period.holds(event.time) {
            self.converse(&event)?;
        }
        self.facts.absorb(event).map_or(Ok(()), |fact| self.write_fact(fact))
    }

    fn wanted_messages(&self) -> Option<(u64, u64)> {
        self.messages
    }

    fn message(&mut self, message: Part) -> anyhow::Result<()> {
        self.write(Kind::Part, plain(message))
    }

    fn end_session(&mut self) -> anyhow::Result<()> {
        std::mem::replace(&mut self.facts, facts(self.contents))
            .finish()
            .try_for_each(|fact| self.write_fact(fact))
    }

    fn finish(self: Box<Self>) -> anyhow::Result<u64> {
        self.writer.finish()?;
        Ok(self.written)
    }
}

fn facts(Contents { period, keys_only, .. }: Contents) -> Facts {
    if keys_only { Facts::new(period) } else { Facts::with_values(period) }
}

/// An event that is no part, in the place of one.
fn at(event: &Event) -> Part {
    Part {
        session: event.session.clone(),
        part: event.seq,
        turn: event.turn,
        kind: PartKind::Text,
        opened_at: event.time,
        opened_by: event.actor.clone(),
        ..Part::default()
    }
}

const fn plain(part: Part) -> Row {
    Row { part, answer: None, edited_args: None, degradation: None, responses: Vec::new() }
}
