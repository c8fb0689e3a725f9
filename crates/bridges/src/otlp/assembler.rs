//! Folds the feed into spans, in bounded memory. It reads no clock and does no I/O.
//!
//! Open spans leave oldest first when a limit is passed. So a reading of the feed that starts just before
//! the oldest one that is still held builds all that are held, and none that was let go.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use interlog_core::model::{Data, Event, PartState, TailFrame, TailItem, TextMap, Time, Usage};
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;

use super::attributes::Attributes;
use super::ids::{self, Place, SpanId, TraceId};
use super::spans;

/// The traces of at least this many of the latest spans are remembered, and of at most twice as many.
const REMEMBERED_SPANS: usize = 100_000;
/// Stands for a turn where a part's number would be. Parts are numbered from 1.
const TURN: u64 = 0;

/// How long an open span may keep the checkpoint back. Past any limit it is sent as it stands.
#[derive(Debug, Clone, Copy)]
pub struct Hold {
    /// Its age.
    pub time: Duration,
    /// The events that have come since it opened.
    pub events: u64,
    /// The memory of all open spans together.
    pub bytes: usize,
}

/// A session, and a part's number or [`TURN`].
type Key = (String, u64);

struct Open {
    key: Key,
    span: Span,
    /// A turn has none.
    state: Option<PartState>,
    /// Reading on from here finds the event that opened it.
    cursor: String,
    since: Time,
    bytes: usize,
}

impl Open {
    /// Its size in memory, roughly.
    fn weigh(&self) -> usize {
        1024 + 160 * self.span.attributes.len() + self.span.encoded_len()
    }
}

pub(super) struct Assembler {
    hold: Hold,
    /// By the count of events at the opening, so the oldest is first.
    open: BTreeMap<u64, Open>,
    index: BTreeMap<Key, u64>,
    open_bytes: usize,
    /// Two generations. Ids only, so an erasure has nothing to remove here.
    traces: [HashMap<SpanId, TraceId>; 2],
    events: u64,
    /// The latest time seen. A backlog is judged by its own times, and an import's old ones do not count.
    clock: Time,
    cursor: String,
    event_cursor: String,
    /// Complete, and not yet accepted.
    pub ready: Vec<Span>,
}

impl Assembler {
    pub fn new(hold: Hold, cursor: &str) -> Self {
        Self {
            hold,
            open: BTreeMap::new(),
            index: BTreeMap::new(),
            open_bytes: 0,
            traces: Default::default(),
            events: 0,
            clock: Time::default(),
            cursor: cursor.to_owned(),
            event_cursor: cursor.to_owned(),
            ready: Vec::new(),
        }
    }

    /// Once `ready` is accepted: where a restart must read from, and up to where it need send nothing.
    pub fn marks(&self) -> (&str, &str) {
        match self.open.first_key_value() {
            // A heartbeat's cursor would not come up in a second reading; an event's does.
            Some((_, oldest)) => (&oldest.cursor, &self.event_cursor),
            None => (&self.cursor, &self.cursor),
        }
    }

    pub const fn open_bytes(&self) -> usize {
        self.open_bytes
    }

    /// `now` keeps an event from the future from ageing every span.
    pub fn take(&mut self, frame: TailFrame, now: Time) {
        match &frame.item {
            TailItem::Event(event) => {
                self.events += 1;
                self.pass_time(event.time.min(now));
                let ready = self.ready.len();
                self.apply(event);
                frame.imported.iter().for_each(|import| self.mark_imported(ready, &import.by));
                self.event_cursor.clone_from(&frame.cursor);
            }
            TailItem::Erased(erasure) => self.forget(&erasure.session),
            // The client has logged the damage.
            TailItem::Damaged(_)
            | TailItem::CaughtUp {}
            | TailItem::Heartbeat {}
            | TailItem::Unrecognized => {}
        }
        self.cursor = frame.cursor;
    }

    pub fn pass_time(&mut self, now: Time) {
        self.clock = self.clock.max(now);
    }

    /// Makes ready, as they stand, the spans that are past a limit. Returns how many.
    pub fn release_overdue(&mut self) -> usize {
        let before = self.ready.len();
        while let Some((&opened, oldest)) = self.open.first_key_value()
            && (self.open_bytes > self.hold.bytes
                || self.events - opened >= self.hold.events
                || Duration::from_millis(self.clock.millis_since(oldest.since)) >= self.hold.time)
            && let Some(Open { mut span, state, .. }) = self.remove(&oldest.key.clone())
        {
            if state.is_some() {
                span.end_time_unix_nano = span.end_time_unix_nano.max(spans::nanos(self.clock));
            }
            span.attributes.flag("interlog.unfinished", true);
            self.ready.push(span);
        }
        self.ready.len() - before
    }

    fn apply(&mut self, event: &Event) {
        let turn = (event.session.clone(), TURN);
        // A turn that nobody ends lasts until its last event, not until the person comes back.
        if !matches!(
            event.data,
            Data::TurnStarted(_) | Data::SessionClosed(_) | Data::Feedback(_) | Data::ApprovalRevoked(_)
        ) && let Some(open) = self.index.get(&turn).and_then(|opened| self.open.get_mut(opened))
        {
            open.span.end_time_unix_nano = spans::nanos(event.time);
        }
        match &event.data {
            Data::TurnStarted(started) => {
                self.end_turn(&turn, event);
                let own = Place { trace: ids::trace(&event.session, event.turn), parent: None };
                let place = ids::traceparent(&started.attributes).unwrap_or(own);
                self.remember(ids::turn(&event.session, event.turn), place.trace);
                self.keep(
                    turn,
                    spans::turn(event, &started.attributes, started.text.as_deref(), place),
                    None,
                );
            }
            Data::TurnEnded(_) | Data::SessionClosed(_) => self.end_turn(&turn, event),
            Data::ToolStarted(call) => self.open_part(event, &call.attributes),
            Data::Elicitation(question) => self.open_part(event, &question.attributes),
            Data::Answer(_) | Data::ToolClaimed(_) | Data::ToolEnded(_) | Data::PartClosed(_) => {
                self.step(event)
            }
            Data::Feedback(_) | Data::ToolRequested(_) => {
                let about = event.part.and_then(|part| self.under(ids::part(&event.session, part)));
                self.ready.push(spans::remark(event, about.unwrap_or_else(|| self.under_turn(event))));
            }
            Data::SessionConfigured(_)
            | Data::Text(_)
            | Data::RenderHint(_)
            | Data::ToolProgress(_)
            | Data::ApprovalRevoked(_)
            | Data::Unrecognized(_) => {}
        }
    }

    /// Marks the span that the latest event has opened, and those from `ready` on, which it has completed.
    fn mark_imported(&mut self, ready: usize, by: &str) {
        let opened = self.open.get_mut(&self.events).map(|open| &mut open.span);
        for span in self.ready.iter_mut().skip(ready).chain(opened) {
            span.attributes.text("interlog.imported_by", by);
        }
    }

    fn end_turn(&mut self, turn: &Key, event: &Event) {
        let usage = if let Data::TurnEnded(end) = &event.data { &end.usage } else { &Usage::new() };
        if let Some(Open { mut span, .. }) = self.remove(turn) {
            span.attributes.text("interlog.turn.end", event.data.event_type().as_str());
            spans::describe_usage(&mut span.attributes, usage);
            self.ready.push(span);
        } else if !usage.is_empty() {
            self.ready.push(spans::late_usage(event, usage, self.under_turn(event)));
        }
    }

    fn open_part(&mut self, event: &Event, attributes: &TextMap) {
        let in_turn = self.under_turn(event);
        let place = ids::traceparent(attributes).unwrap_or(in_turn);
        let mut span = spans::part(event, attributes, place);
        if place != in_turn {
            spans::link(&mut span, in_turn);
        }
        self.remember(ids::part(&event.session, event.seq), place.trace);
        if event.state.is_some_and(PartState::is_open) {
            self.keep((event.session.clone(), event.seq), span, event.state);
        } else {
            self.ready.push(span);
        }
    }

    fn step(&mut self, event: &Event) {
        let (Some(part), Some(state)) = (event.part, event.state) else { return };
        let key = (event.session.clone(), part);
        let Some(open) = self.index.get(&key).and_then(|opened| self.open.get_mut(opened)) else {
            let id = ids::part(&event.session, part);
            let place =
                self.under(id).unwrap_or_else(|| Place { parent: Some(id), ..self.under_turn(event) });
            self.ready.push(spans::follow_up(event, place));
            return;
        };
        spans::advance(&mut open.span, event, open.state.replace(state).unwrap_or(state));
        let bytes = open.weigh();
        self.open_bytes = self.open_bytes - std::mem::replace(&mut open.bytes, bytes) + bytes;
        if !state.is_open() {
            let ended = self.remove(&key);
            self.ready.extend(ended.map(|open| open.span));
        }
    }

    fn keep(&mut self, key: Key, span: Span, state: Option<PartState>) {
        self.index.insert(key.clone(), self.events);
        let mut open = Open { key, span, state, cursor: self.cursor.clone(), since: self.clock, bytes: 0 };
        open.bytes = open.weigh();
        self.open_bytes += open.bytes;
        self.open.insert(self.events, open);
    }

    fn remove(&mut self, key: &Key) -> Option<Open> {
        let open = self.open.remove(&self.index.remove(key)?)?;
        self.open_bytes -= open.bytes;
        Some(open)
    }

    fn forget(&mut self, session: &str) {
        let keys = self.index.range((session.to_owned(), TURN)..=(session.to_owned(), u64::MAX));
        for key in keys.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            self.remove(&key);
        }
        let erased = Value::StringValue(session.to_owned());
        self.ready.retain(|span| {
            let session = span.attributes.iter().find(|attribute| attribute.key == spans::SESSION);
            session.and_then(|attribute| attribute.value.as_ref()?.value.as_ref()) != Some(&erased)
        });
    }

    fn remember(&mut self, span: SpanId, trace: TraceId) {
        let [newer, older] = &mut self.traces;
        if newer.len() >= REMEMBERED_SPANS {
            *older = std::mem::take(newer);
        }
        newer.insert(span, trace);
    }

    fn under(&self, span: SpanId) -> Option<Place> {
        let trace = *self.traces.iter().find_map(|traces| traces.get(&span))?;
        Some(Place { trace, parent: Some(span) })
    }

    /// Nothing starts turn 0, so it has no span.
    fn under_turn(&self, event: &Event) -> Place {
        let id = ids::turn(&event.session, event.turn);
        let open = self.index.get(&(event.session.clone(), TURN)).and_then(|opened| self.open.get(opened));
        let trace = (open.and_then(|open| open.span.trace_id.first_chunk().copied()))
            .or_else(|| Some(self.under(id)?.trace))
            .unwrap_or_else(|| ids::trace(&event.session, event.turn));
        Place { trace, parent: (event.turn > 0).then_some(id) }
    }
}
