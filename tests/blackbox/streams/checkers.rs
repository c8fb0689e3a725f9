//! The promises about streams, each as one named check of a recorded history.

use std::collections::{BTreeMap, BTreeSet};

/// An event, as far as these promises care.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Seen {
    pub session: String,
    pub seq: u64,
    pub id: String,
    pub continues: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Frame {
    /// A new connection, which resumes from the last frame before it.
    Connected,
    Event(Seen),
    /// A snapshot: the reader has this session up to this seq without having seen its events.
    Snapshot(String, u64),
    /// A heartbeat or a caught-up mark. A watch's says how far its session has come.
    Mark(Option<(String, u64)>),
}

/// A batch's session, its first seq, and its ids.
pub type Acknowledged = (String, u64, Vec<String>);

#[derive(Debug, Clone, Default)]
pub struct History {
    /// Each session's events, read once everything is quiet.
    pub stored: BTreeMap<String, Vec<Seen>>,
    pub acknowledged: Vec<Acknowledged>,
    /// The sessions that each reader follows, and its frames.
    pub readers: Vec<(Vec<String>, Vec<Frame>)>,
}

type Check = Result<(), String>;
type Checker = fn(&History) -> Check;

pub const CHECKERS: [(&str, Checker); 7] = [
    ("durable", durable),
    ("ordered", ordered),
    ("unique", unique),
    ("complete", complete),
    ("atomic", atomic),
    ("resumable", resumable),
    ("heartbeats never ahead", heartbeats_never_ahead),
];

pub fn broken_promises(history: &History) -> Vec<(&'static str, String)> {
    CHECKERS.iter().filter_map(|(name, check)| Some((*name, check(history).err()?))).collect()
}

fn ensure(holds: bool, fault: impl FnOnce() -> String) -> Check {
    if holds { Ok(()) } else { Err(fault()) }
}

/// Calls `check` with each frame, the frame before it, and how far the reader had come in each session.
fn each_frame(
    history: &History,
    check: impl Fn(&Frame, Option<&Frame>, &dyn Fn(&str) -> u64) -> bool,
) -> Check {
    for (reader, (_, frames)) in history.readers.iter().enumerate() {
        let mut reached = BTreeMap::<&str, u64>::new();
        for (index, frame) in frames.iter().enumerate() {
            let holds =
                check(frame, frames[..index].last(), &|session| reached.get(session).copied().unwrap_or(0));
            ensure(holds, || format!("reader {reader}, frame {index}: {frame:?}"))?;
            if let Frame::Event(Seen { session, seq, .. }) | Frame::Snapshot(session, seq) = frame {
                reached.insert(session, *seq);
            }
        }
    }
    Ok(())
}

fn events(frames: &[Frame]) -> impl Iterator<Item = &Seen> {
    frames.iter().filter_map(|frame| if let Frame::Event(event) = frame { Some(event) } else { None })
}

/// Every acknowledged batch is stored, whole and where its reply said. Seqs have no gap, and no id is there twice.
fn durable(history: &History) -> Check {
    for (session, events) in &history.stored {
        ensure((1..).zip(events).all(|(seq, event)| event.seq == seq), || format!("{session} has a gap"))?;
        let ids: BTreeSet<_> = events.iter().map(|event| &event.id).collect();
        ensure(ids.len() == events.len(), || format!("{session} has an event twice"))?;
    }
    history.acknowledged.iter().try_for_each(|(session, first, ids)| {
        let stored =
            history.stored[session].iter().skip(*first as usize - 1).take(ids.len()).map(|event| &event.id);
        ensure(stored.eq(ids), || format!("{session} lacks the batch at {first}"))
    })
}

/// Within a session, a reader never goes back.
fn ordered(history: &History) -> Check {
    each_frame(
        history,
        |frame, _, reached| !matches!(frame, Frame::Event(event) if event.seq < reached(&event.session)),
    )
}

/// No reader sees an event twice.
fn unique(history: &History) -> Check {
    history.readers.iter().try_for_each(|(_, frames)| {
        let mut seen = BTreeSet::new();
        events(frames).try_for_each(|event| ensure(seen.insert(event), || format!("{event:?} came twice")))
    })
}

/// A reader sees exactly what is stored, from its snapshot on.
fn complete(history: &History) -> Check {
    history.readers.iter().try_for_each(|(sessions, frames)| {
        let start = frames
            .iter()
            .find_map(|frame| if let Frame::Snapshot(_, seq) = frame { Some(*seq) } else { None });
        let stored: BTreeSet<_> = sessions
            .iter()
            .flat_map(|session| &history.stored[session][start.unwrap_or(0) as usize..])
            .collect();
        let seen: BTreeSet<_> = events(frames).collect();
        ensure(seen == stored, || {
            format!("{:?} is missing or was never stored", seen.symmetric_difference(&stored).next())
        })
    })
}

/// A batch is never seen in part: no snapshot or watch mark falls inside one, and nothing comes between its events.
fn atomic(history: &History) -> Check {
    let is_inside = |session: &String, seq: u64| {
        history.stored[session].iter().any(|event| event.seq == seq && event.continues)
    };
    each_frame(history, |frame, before, _| match (frame, before) {
        (Frame::Snapshot(session, seq) | Frame::Mark(Some((session, seq))), _) => !is_inside(session, *seq),
        (Frame::Event(event), Some(Frame::Event(before))) => {
            !before.continues || event.session == before.session
        }
        _ => true,
    })
}

/// After a new connection, the first event is the very next of its session.
fn resumable(history: &History) -> Check {
    each_frame(history, |frame, before, reached| match (frame, before) {
        (Frame::Event(event), Some(Frame::Connected | Frame::Mark(None))) => {
            event.seq == reached(&event.session) + 1
        }
        _ => true,
    })
}

/// A mark claims no more than was sent. The feed's cursors are opaque, so readers test them by resuming there.
fn heartbeats_never_ahead(history: &History) -> Check {
    each_frame(
        history,
        |frame, _, reached| !matches!(frame, Frame::Mark(Some((session, seq))) if *seq > reached(session)),
    )
}

#[test]
fn each_checker_catches_its_fault() {
    let seen = |seq: u64| Seen { session: "s".into(), seq, id: seq.to_string(), continues: seq == 1 };
    let (event, mark) = (|seq| Frame::Event(seen(seq)), |seq| Frame::Mark(Some(("s".into(), seq))));
    let broken = |first_seq: u64, frames: Vec<Frame>| {
        let history = History {
            stored: [("s".into(), (1..=3).map(seen).collect())].into(),
            acknowledged: vec![("s".into(), first_seq, vec!["1".into(), "2".into()])],
            readers: vec![(vec!["s".into()], frames)],
        };
        broken_promises(&history).into_iter().map(|(name, _)| name).collect::<Vec<_>>()
    };
    assert_eq!(broken(1, vec![event(1), Frame::Connected, event(2), mark(2), event(3)]), [""; 0]);
    assert_eq!(broken(2, vec![event(1), event(2), event(3)]), ["durable"]);
    assert_eq!(broken(1, vec![event(1), event(3), event(2)]), ["ordered"]);
    assert_eq!(broken(1, vec![event(1), event(2), event(2), event(3)]), ["unique"]);
    assert_eq!(broken(1, vec![event(1), event(2)]), ["complete"]);
    assert_eq!(broken(1, vec![event(1), mark(1), event(2), event(3)]), ["atomic"]);
    assert_eq!(broken(1, vec![event(1), Frame::Connected, event(3)]), ["complete", "resumable"]);
    assert_eq!(broken(1, vec![event(1), event(2), mark(3), event(3)]), ["heartbeats never ahead"]);
}
