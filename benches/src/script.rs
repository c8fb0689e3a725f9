//! The work: agents' turns of texts, calls, hints, forms and answers, each of about 300 bytes and with an id.

use interlog_proto::v1::{self, new_event::Data};
use uuid::Uuid;

const FILLER: &str = "The customer wrote that the parcel arrived a week late and that two of the five items were damaged. \
    They sent photographs, asked for a partial refund, and would like the replacement to go to their office, not their home.";

const FORM: &str = r#"{"message":"How much of order 88213 should be refunded, and why?","requestedSchema":{"type":"object","properties":{"amount":{"type":"number","minimum":0,"maximum":500},"reason":{"type":"string","maxLength":400}},"required":["amount"]}}"#;

const EVENTS_IN_A_TURN: u64 = 10;

/// One session's events, in order. Only one client writes to it, so it knows each part's number in advance.
pub struct Script {
    session: String,
    last_seq: u64,
}

impl Script {
    pub const fn new(session: String) -> Self {
        Self { session, last_seq: 0 }
    }

    pub fn next_batch(&mut self, size: usize) -> v1::AppendRequest {
        let events =
            (0..size).map(|_| v1::NewEvent { id: Some(Uuid::now_v7().to_string()), data: Some(self.next()) });
        v1::AppendRequest { events: events.collect(), session: self.session.clone(), ..Default::default() }
    }

    fn next(&mut self) -> Data {
        let before = self.last_seq;
        self.last_seq += 1;
        let call_id = format!("call_{}", self.last_seq);
        let text = || v1::Text { message_id: "m".into(), delta: FILLER.into(), ..Default::default() };
        let value = |key: &str| Some(format!(r#"{{"order":{before},"{key}":"{FILLER}"}}"#));
        let ended =
            |part| v1::ToolEnded { part: Some(part), ok: true, output: value("found"), ..Default::default() };
        match before % EVENTS_IN_A_TURN {
            0 => Data::TurnStarted(v1::TurnStarted { text: Some(FILLER.into()), ..Default::default() }),
            1 | 4 => Data::ToolStarted(v1::ToolStarted {
                call_id,
                tool: "search".into(),
                args: value("query"),
                ..Default::default()
            }),
            2 => {
                let render = format!(r#"{{"kind":"table","caption":"{FILLER}"}}"#);
                Data::RenderHint(v1::RenderHint { part: Some(before), render, call_id: None })
            }
            3 => Data::ToolEnded(ended(before - 1)),
            5 => Data::ToolEnded(ended(before)),
            6 => {
                let kind = v1::ElicitationKind::Form.into();
                Data::Elicitation(v1::Elicitation {
                    call_id,
                    kind,
                    payload: Some(FORM.into()),
                    ..Default::default()
                })
            }
            7 => {
                let content = Some(format!(r#"{{"amount":42.5,"reason":"{FILLER}"}}"#));
                Data::Answer(v1::Answer {
                    part: before,
                    action: v1::Action::Accept.into(),
                    content,
                    ..Default::default()
                })
            }
            _ => Data::Text(text()),
        }
    }
}
