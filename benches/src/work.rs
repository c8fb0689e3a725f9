//! The work: agents' turns of texts, calls, hints, forms and answers, each of about 300 bytes and with an id.

use interlog_proto::v1::{self, new_event::Data};
use prost::Message;
use uuid::Uuid;

const FILLER: &str = "The customer wrote that the parcel arrived a week late and that two of the five items were damaged. \
    They sent photographs, asked for a partial refund, and would like the replacement to go to their office, not their home.";

const FORM: &str = r#"{"message":"How much of order 88213 should be refunded, and why?","requestedSchema":{"type":"object","properties":{"amount":{"type":"number","minimum":0,"maximum":500},"reason":{"type":"string","maxLength":400}},"required":["amount"]}}"#;

pub const SESSIONS: usize = 10_000;
pub const EVENTS_IN_A_TURN: usize = 10;

/// Events of one session that are sent together.
pub struct Batch {
    pub session: String,
    /// The seq that the first event will get.
    pub first_seq: u64,
    pub events: Vec<v1::NewEvent>,
}

/// One session's events, in order. Only one client writes to it, so it knows each part's number in advance.
pub struct Script {
    pub session: String,
    last_seq: u64,
}

/// Scripts for sessions that have no event yet.
pub fn scripts(name: &str, count: usize) -> Vec<Script> {
    (0..count).map(|number| Script { session: format!("{name}-{number}"), last_seq: 0 }).collect()
}

/// The mean size of an event as it is sent: its data, its id and its session's name.
pub fn payload_bytes() -> f64 {
    let mut script = Script { session: "session-0-5000".to_owned(), last_seq: 0 };
    let events = script.next_batch(20 * EVENTS_IN_A_TURN).events;
    events.iter().map(|event| event.encoded_len() + script.session.len()).sum::<usize>() as f64
        / events.len() as f64
}

/// A client's sessions. It stays with each for at least a turn's worth of events, so that every run has the whole mix.
pub struct Rota<'a> {
    scripts: &'a mut [Script],
    current: usize,
    stayed: usize,
}

impl<'a> Rota<'a> {
    /// Shares the sessions out among clients.
    pub fn split(mut scripts: &'a mut [Script], clients: usize) -> Vec<Self> {
        let share = |left| scripts.split_off_mut(..scripts.len().div_ceil(left));
        (1..=clients).rev().filter_map(share).map(|scripts| Self { scripts, current: 0, stayed: 0 }).collect()
    }

    pub const fn sessions(&self) -> usize {
        self.scripts.len()
    }

    pub fn next_batch(&mut self, size: usize) -> Option<Batch> {
        let batch = self.scripts.get_mut(self.current)?.next_batch(size);
        self.stayed += size;
        if self.stayed >= EVENTS_IN_A_TURN {
            (self.current, self.stayed) = ((self.current + 1) % self.scripts.len(), 0);
        }
        Some(batch)
    }
}

/// The next run goes on with the sessions that this one did not reach.
impl Drop for Rota<'_> {
    fn drop(&mut self) {
        self.scripts.rotate_left(self.current);
    }
}

impl Script {
    pub fn next_batch(&mut self, size: usize) -> Batch {
        let (session, first_seq) = (self.session.clone(), self.last_seq + 1);
        let events = (0..size).map(|_| v1::NewEvent { id: Some(new_id()), data: Some(self.next()) });
        Batch { session, first_seq, events: events.collect() }
    }

    /// Questions that nobody answers. The script cannot go on after them.
    pub fn into_questions(self, count: usize) -> Batch {
        let ask = |number| v1::NewEvent { id: Some(new_id()), data: Some(question(format!("q{number}"))) };
        Batch { session: self.session, first_seq: self.last_seq + 1, events: (0..count).map(ask).collect() }
    }

    /// Looks up the first call of the last whole turn.
    pub fn lookup(&self) -> v1::LookupRequest {
        let args = Some(value(self.last_seq + 1 - EVENTS_IN_A_TURN as u64, "query"));
        v1::LookupRequest { session: self.session.clone(), tool: "search".into(), args, ..Default::default() }
    }

    fn next(&mut self) -> Data {
        let before = self.last_seq;
        self.last_seq += 1;
        let call_id = || format!("call_{before}");
        let ended = |part| {
            let output = Some(value(before, "found"));
            Data::ToolEnded(v1::ToolEnded { part: Some(part), ok: true, output, ..Default::default() })
        };
        match before % EVENTS_IN_A_TURN as u64 {
            0 => Data::TurnStarted(v1::TurnStarted { text: Some(FILLER.into()), ..Default::default() }),
            1 | 4 => Data::ToolStarted(v1::ToolStarted {
                call_id: call_id(),
                tool: "search".into(),
                args: Some(value(before, "query")),
                ..Default::default()
            }),
            2 => {
                let render = [r#"{"kind":"table","caption":""#, FILLER, r#""}"#].concat();
                Data::RenderHint(v1::RenderHint { part: Some(before), render, call_id: None })
            }
            3 => ended(before - 1),
            5 => ended(before),
            6 => question(call_id()),
            7 => Data::Answer(v1::Answer {
                part: before,
                action: v1::Action::Accept.into(),
                content: Some([r#"{"amount":42.5,"reason":""#, FILLER, r#""}"#].concat()),
                ..Default::default()
            }),
            _ => Data::Text(v1::Text { message_id: "m".into(), delta: FILLER.into(), ..Default::default() }),
        }
    }
}

fn new_id() -> String {
    Uuid::now_v7().into()
}

fn value(order: u64, key: &str) -> String {
    [r#"{"order":"#, &order.to_string(), r#",""#, key, r#"":""#, FILLER, r#""}"#].concat()
}

fn question(call_id: String) -> Data {
    let (kind, payload) = (v1::ElicitationKind::Form.into(), Some(FORM.into()));
    Data::Elicitation(v1::Elicitation { call_id, kind, payload, ..Default::default() })
}
