//! A ledger for analysts: labelled sessions, several tools and agents, approvals, failures, and text that does not repeat.

use std::ops::Range;

use anyhow::Result;
use fastrand::Rng;
use interlog_proto::v1::{self, new_event::Data};

use crate::systems::{Interlog, System};
use crate::work::{Batch, SESSIONS};

/// With this many, a generation of sessions has 2 million events.
pub const TURNS: u64 = 20;
pub const PARTS_IN_A_TURN: u64 = 3;

const TOOLS: [&str; 8] =
    ["search", "read_file", "run_tests", "send_mail", "lookup", "query", "fetch", "plan"];
const FORM: &str = r#""requestedSchema":{"type":"object","properties":{"reason":{"type":"string"}}}"#;

/// The same seed gives each server the same events.
pub struct Author {
    rng: Rng,
    words: Vec<String>,
}

impl Author {
    pub fn new() -> Self {
        let mut rng = Rng::with_seed(1);
        let words = (0..8_192).map(|_| (0..rng.usize(2..9)).map(|_| rng.lowercase()).collect()).collect();
        Self { rng, words }
    }

    /// Gives each session of a generation these turns.
    pub async fn fill(&mut self, server: &Interlog, generation: usize, turns: Range<u64>) -> Result<()> {
        let mut writer = server.writer().await?;
        for turn in turns {
            for first in (0..SESSIONS).step_by(500) {
                let batch = |number| {
                    let events =
                        self.turn(number, turn).map(|data| v1::NewEvent { id: None, data: Some(data) });
                    Batch {
                        session: format!("s{generation}-{number}"),
                        first_seq: 10 * turn + 1,
                        events: events.into(),
                    }
                };
                writer.append((first..first + 500).map(batch).collect()).await?;
            }
        }
        Ok(())
    }

    fn turn(&mut self, session: usize, turn: u64) -> [Data; 10] {
        let part = |offset| Some(10 * turn + offset);
        let start = Data::TurnStarted(v1::TurnStarted { text: Some(self.prose()), ..Default::default() });
        let labels = [("team".into(), (session % 10).to_string()), ("env".into(), "prod".into())].into();
        let labels = Some(v1::Labels { values: labels });
        let first = match turn {
            0 => Data::SessionConfigured(v1::SessionConfigured { labels, ..Default::default() }),
            _ => self.text(),
        };
        let payload = Some(format!(r#"{{"message":"{}",{FORM}}}"#, self.prose()));
        let question = v1::Elicitation {
            call_id: "q".into(),
            kind: v1::ElicitationKind::Form.into(),
            payload,
            ..Default::default()
        };
        let answer = |offset, action: v1::Action, content| {
            Data::Answer(v1::Answer {
                part: 10 * turn + offset,
                action: action.into(),
                content,
                ..Default::default()
            })
        };
        let end = v1::ToolEnded {
            part: part(3),
            ok: self.rng.u8(..20) > 0,
            output: Some(self.value()),
            duration_ms: Some(self.rng.u64(..5_000)),
            ..Default::default()
        };
        let reason = format!(r#"{{"reason":"{}"}}"#, self.prose());
        [
            first,
            start,
            self.call(session, false),
            Data::ToolEnded(end),
            self.call(session, true),
            answer(5, v1::Action::Decline, None),
            Data::Elicitation(question),
            answer(7, v1::Action::Accept, Some(reason)),
            self.text(),
            self.text(),
        ]
    }

    fn call(&mut self, session: usize, require_confirmation: bool) -> Data {
        Data::ToolStarted(v1::ToolStarted {
            call_id: format!("call-{require_confirmation}"),
            tool: self.rng.choice(TOOLS).unwrap_or_default().into(),
            agent: Some(format!("agent-{}", session % 7)),
            args: Some(self.value()),
            require_confirmation,
            ..Default::default()
        })
    }

    fn text(&mut self) -> Data {
        Data::Text(v1::Text { message_id: "m".into(), delta: self.prose(), ..Default::default() })
    }

    fn value(&mut self) -> String {
        format!(r#"{{"order":{},"note":"{}"}}"#, self.rng.u32(..10_000_000), self.prose())
    }

    /// Some words are far more common than others, as in a language.
    fn prose(&mut self) -> String {
        let mut prose = String::new();
        while prose.len() < 220 {
            let commonest = 2 << self.rng.u8(..13);
            prose.extend([self.words.get(self.rng.usize(..commonest)).map_or("", String::as_str), " "]);
        }
        prose
    }
}
