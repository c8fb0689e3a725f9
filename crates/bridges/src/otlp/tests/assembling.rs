use std::collections::HashSet;
use std::time::Duration;

use interlog_core::model::{Erasure, TailFrame, TailItem, Time};
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;
use serde_json::{Value, json};

use crate::otlp::Hold;
use crate::otlp::assembler::Assembler;

const ROOMY: Hold = Hold { time: Duration::MAX, events: u64::MAX, bytes: usize::MAX };

/// A feed with one event a second, whose cursors count frames.
#[derive(Default)]
struct Feed(Vec<TailFrame>);

impl Feed {
    fn push(&mut self, item: TailItem) {
        self.0.push(TailFrame::new((self.0.len() + 1).to_string(), item));
    }

    fn event(&mut self, session: &str, mut event: Value) -> usize {
        let seq = self.0.len() + 1;
        let time = Time::from_millis(1000 * seq as u64);
        let stamp = json!({"session": session, "seq": seq, "turn": 1, "time": time, "actor": "a", "id": "i"});
        event.as_object_mut().unwrap().extend(stamp.as_object().unwrap().clone());
        self.push(TailItem::Event(serde_json::from_str(&event.to_string()).unwrap()));
        seq
    }

    fn start(&mut self, session: &str, attributes: Value) -> usize {
        let (part, data) = (self.0.len() + 1, json!({"call_id": "c", "tool": "t", "attributes": attributes}));
        self.event(session, json!({"type": "tool_started", "part": part, "state": "running", "data": data}))
    }

    fn end(&mut self, session: &str, part: usize) {
        self.event(
            session,
            json!({"type": "tool_ended", "part": part, "state": "succeeded", "data": {"ok": true}}),
        );
    }

    fn read(&self, hold: Hold) -> Assembler {
        let mut assembler = Assembler::new(hold, "0");
        follow(&mut assembler, &self.0);
        assembler
    }
}

fn follow(assembler: &mut Assembler, frames: &[TailFrame]) {
    for frame in frames {
        assembler.take(frame.clone(), Time::MAX);
        assembler.release_overdue();
    }
}

fn is_unfinished(span: &Span) -> bool {
    span.attributes.iter().any(|attribute| attribute.key == "interlog.unfinished")
}

#[test]
fn a_restart_at_any_point_changes_nothing_that_is_sent() {
    let mut random = fastrand::Rng::with_seed(8);
    let (mut feed, mut running) = (Feed::default(), Vec::new());
    for _ in 0..90 {
        let session = ["a", "b", "c"][random.usize(..3)];
        if running.is_empty() || random.u8(..5) < 3 {
            running.push((session, feed.start(session, json!({}))));
        } else {
            let (session, part) = running.swap_remove(random.usize(..running.len()));
            feed.end(session, part);
        }
    }
    let time = Duration::from_secs(20);
    for hold in [ROOMY, Hold { events: 15, ..ROOMY }, Hold { time, ..ROOMY }, Hold { bytes: 30_000, ..ROOMY }]
    {
        let whole = feed.read(hold).ready;
        assert_eq!(whole.iter().map(|span| &span.span_id).collect::<HashSet<_>>().len(), whole.len());
        for stop in (0..feed.0.len()).step_by(11) {
            let first = Feed(feed.0[..stop].to_vec()).read(hold);
            let (start, sent) = first.marks();
            let mut second = Assembler::new(hold, start);
            let (start, sent): (usize, usize) = (start.parse().unwrap(), sent.parse().unwrap());
            feed.0[start..sent].iter().for_each(|frame| second.take(frame.clone(), Time::MAX));
            second.ready.clear();
            follow(&mut second, &feed.0[sent..]);
            assert!([first.ready, second.ready].concat() == whole, "{hold:?}, stopped after {stop}");
        }
    }
}

#[test]
fn each_limit_frees_the_checkpoint_and_the_memory() {
    let mut feed = Feed::default();
    for session in 0..100 {
        feed.start(&session.to_string(), json!({}));
    }
    assert_eq!(feed.read(ROOMY).marks(), ("0", "100"));
    let bytes = feed.read(ROOMY).open_bytes() / 10 + 100;
    let time = Duration::from_secs(10);
    for hold in [Hold { events: 10, ..ROOMY }, Hold { time, ..ROOMY }, Hold { bytes, ..ROOMY }] {
        let assembler = feed.read(hold);
        assert_eq!(assembler.marks(), ("90", "100"), "{hold:?}");
        assert_eq!(assembler.ready.iter().filter(|span| is_unfinished(span)).count(), 90);
        assert!(assembler.open_bytes() <= bytes);
    }
}

#[test]
fn an_event_from_the_future_ages_nothing() {
    let mut feed = Feed::default();
    (0..9).for_each(|_| _ = feed.start("s", json!({})));
    let mut assembler = Assembler::new(Hold { time: Duration::from_secs(5), ..ROOMY }, "0");
    feed.0.into_iter().for_each(|frame| assembler.take(frame, Time::from_millis(2000)));
    assert_eq!(assembler.release_overdue(), 0);
}

#[test]
fn an_erasure_drops_what_is_open_and_what_is_unsent() {
    let mut feed = Feed::default();
    for session in ["gone", "gone2"] {
        feed.start(session, json!({}));
        let part = feed.start(session, json!({}));
        feed.end(session, part);
    }
    let kept = feed.read(ROOMY).ready.split_off(1);
    feed.push(TailItem::Erased(Erasure { session: "gone".into(), time: Time::MAX, actor: "a".into() }));
    let assembler = feed.read(ROOMY);
    assert_eq!((assembler.marks().0, &assembler.ready), ("3", &kept));
}

#[test]
fn a_runtimes_attributes_are_bounded_and_cannot_pass_for_the_ledgers() {
    let mut attributes: serde_json::Map<_, _> =
        (0..100).map(|n| (format!("k{n}"), "€".repeat(9000).into())).collect();
    attributes.insert("interlog.approved_by".into(), "forged".into());
    attributes.insert("gen_ai.conversation.id".into(), "forged".into());
    let mut feed = Feed::default();
    let part = feed.start("s", attributes.into());
    feed.end("s", part);
    let span = feed.read(ROOMY).ready.remove(0);
    assert_eq!(span.dropped_attributes_count, 37);
    assert!(span.encoded_len() < 600_000);
    assert!(!format!("{span:?}").contains("forged"));
}
