//! The lists that a store keeps across sessions.

use std::collections::BTreeSet;

use interlog_core::model::{Action, Answer, Event, PartState, SessionOrder, Time};

use super::Harness;
use super::sample::*;
use crate::backend::{
    AnswerQuery, Answered, Backend, Budget, Log, Operations, Queries, SessionQuery, WaitingQuery,
};

async fn names(store: &impl Backend, order: SessionOrder, prefix: &str, limit: usize) -> Vec<String> {
    let (mut query, mut names) =
        (SessionQuery { prefix: prefix.into(), order, after: None, limit }, Vec::new());
    loop {
        let page = store.sessions(query.clone()).await.unwrap();
        assert!(page.len() <= limit);
        names.extend(page.iter().map(|summary| summary.session.clone()));
        match page.last() {
            Some(last) if page.len() == limit => query.after = Some((last.created_at, last.session.clone())),
            _ => return names,
        }
    }
}

/// Each part as `session#part`, fetched two at a time. The count and the sessions must agree with that.
async fn waiting(store: &impl Backend, prefix: &str, among: Option<&[&str]>) -> Vec<String> {
    let among = among.map(|names| names.iter().map(ToString::to_string).collect());
    let (mut query, mut parts) =
        (WaitingQuery { prefix: prefix.into(), among, after: None, limit: 2 }, Vec::new());
    loop {
        let page = store.waiting(query.clone()).await.unwrap();
        parts.extend(page.iter().map(|waiting| format!("{}#{}", waiting.session, waiting.part)));
        query.after = page.get(1).cloned();
        if query.after.is_none() {
            let summaries = store.waiting_sessions(prefix, query.among.as_deref()).await.unwrap();
            let name = |it: &interlog_core::Summary| {
                Vec::from_iter(it.waiting().map(|(part, _)| format!("{}#{part}", it.session)))
            };
            assert_eq!(
                BTreeSet::from_iter(summaries.iter().flat_map(name)),
                BTreeSet::from_iter(parts.clone())
            );
            if query.among.is_none() {
                assert_eq!(store.count_waiting(prefix).await.unwrap(), parts.len() as u64);
            }
            return parts;
        }
    }
}

pub async fn sessions_are_listed_in_pages(harness: impl Harness) {
    let mut store = harness.open().await;
    let mut made: Vec<_> =
        (0..400).map(|n| (n * 7 % 50, format!("{}/{n}", ["a", "ab", "é"][n as usize % 3]))).collect();
    for half in made.chunks(200) {
        store = harness.reopen(store).await;
        let first = |(time, name): &(u64, String)| write(vec![Event { time: at(*time), ..event(name, 1) }]);
        commit(&store, half.iter().map(first).collect()).await.unwrap();
    }
    let erased = made.drain(100..250).map(|(_, name)| erasure(&name));
    erase_all(&store, erased.collect()).await.unwrap();
    made.sort();
    for (prefix, limit) in [("", 1_000), ("", 7), ("a", 30), ("é/", 5), ("none", 5)] {
        let mut expected: Vec<_> =
            made.iter().rev().map(|it| it.1.clone()).filter(|it| it.starts_with(prefix)).collect();
        assert_eq!(names(&store, SessionOrder::Newest, prefix, limit).await, expected);
        expected.sort();
        assert_eq!(names(&store, SessionOrder::Name, prefix, limit).await, expected);
    }
    let past_the_prefix =
        SessionQuery { prefix: "a".into(), after: Some((at(0), "z".into())), limit: 5, ..Default::default() };
    assert_eq!(store.sessions(past_the_prefix).await.unwrap(), []);
}

pub async fn children_follow_their_parent(harness: impl Harness) {
    let mut store = harness.open().await;
    assert!(store.children("p").await.unwrap().is_empty());
    for (child, parent) in [("a", "p"), ("b", "p"), ("c", "pp")] {
        put(&store, vec![adoption(child, 1, parent)]).await;
    }
    assert_eq!(store.children("p").await.unwrap(), ["a", "b"]);
    put(&store, vec![adoption("a", 2, "pp"), event("a", 3)]).await;
    for _ in 0..2 {
        assert_eq!(store.children("p").await.unwrap(), ["b"]);
        assert_eq!(store.children("pp").await.unwrap(), ["a", "c"]);
        store = harness.reopen(store).await;
    }
}

pub async fn waiting_parts_are_listed_oldest_first(harness: impl Harness) {
    let mut store = harness.open().await;
    put(
        &store,
        vec![question("x/a", 1, 30, None), question("x/a", 2, 30, None), question("x/a", 3, 5, None)],
    )
    .await;
    put(&store, vec![question("x/b", 1, 10, None), question("x/b", 2, 40, None)]).await;
    put(&store, vec![question("y", 1, 30, None), change("y", 2, 1, PartState::Parked)]).await;
    put(&store, vec![change("x/a", 4, 3, PartState::Submitted)]).await;
    put(&store, vec![change("x/b", 3, 2, PartState::Approved)]).await;
    for _ in 0..2 {
        assert_eq!(waiting(&store, "", None).await, ["x/b#1", "x/a#1", "x/a#2", "y#1"]);
        assert_eq!(waiting(&store, "x/", None).await, ["x/b#1", "x/a#1", "x/a#2"]);
        assert_eq!(waiting(&store, "", Some(&["y", "x", "x/b", "y"])).await, ["x/b#1", "y#1"]);
        assert_eq!(waiting(&store, "x", Some(&["y", "x/b"])).await, ["x/b#1"]);
        let health = store.health().await.unwrap();
        assert_eq!((health.waiting_parts, health.oldest_waiting), (4, Some(at(10))));
        store = harness.reopen(store).await;
    }
}

pub async fn a_prefix_finds_its_parts_among_thousands(harness: impl Harness) {
    let store = harness.open().await;
    put(&store, vec![question("few", 1, 1, None)]).await;
    for session in ["many/a", "many/b", "many/c"] {
        put(&store, (1..=900).map(|seq| question(session, seq, seq, None)).collect()).await;
    }
    assert_eq!(waiting(&store, "f", None).await, ["few#1"]);
    let page =
        store.waiting(WaitingQuery { prefix: "m".into(), limit: 4, ..Default::default() }).await.unwrap();
    let page: Vec<_> = page.iter().map(|waiting| (waiting.session.as_str(), waiting.part)).collect();
    assert_eq!(page, [("many/a", 1), ("many/b", 1), ("many/c", 1), ("many/a", 2)]);
}

pub async fn each_session_has_its_earliest_deadline(harness: impl Harness) {
    let store = harness.open().await;
    put(
        &store,
        vec![question("a", 1, 1, Some(70)), question("a", 2, 1, Some(20)), question("a", 3, 1, None)],
    )
    .await;
    put(&store, vec![question("b", 1, 1, Some(50)), change("b", 2, 1, PartState::Approved)]).await;
    assert_eq!(store.deadlines(9).await.unwrap(), [(at(20), "a".into()), (at(50), "b".into())]);
    put(&store, vec![change("a", 4, 2, PartState::Expired)]).await;
    assert_eq!(store.deadlines(1).await.unwrap(), [(at(50), "b".into())]);
    let store = harness.reopen(store).await;
    put(&store, vec![change("b", 3, 1, PartState::Running)]).await;
    assert_eq!(store.deadlines(9).await.unwrap(), [(at(70), "a".into())]);
    // A vote leaves its part waiting, and an edit may bring the deadline nearer.
    put(&store, vec![Event { part: Some(3), ..question("a", 5, 2, Some(60)) }]).await;
    put(&store, vec![change("a", 6, 3, PartState::Pending)]).await;
    assert_eq!(store.deadlines(9).await.unwrap(), [(at(60), "a".into())]);
    assert_eq!(store.health().await.unwrap().waiting_parts, 2);
    put(&store, vec![change("a", 7, 3, PartState::Expired)]).await;
}

pub async fn an_erased_session_leaves_every_list(harness: impl Harness) {
    let mut store = harness.open().await;
    for session in ["gone", "kept"] {
        put(&store, vec![adoption(session, 1, "p"), question(session, 2, 5, Some(9))]).await;
    }
    store = harness.reopen(store).await;
    assert_eq!(store.children("p").await.unwrap(), ["gone", "kept"]);
    erase(&store, "gone").await;
    for _ in 0..2 {
        assert_eq!(names(&store, SessionOrder::Name, "", 1).await, ["kept"]);
        assert_eq!(names(&store, SessionOrder::Newest, "", 1).await, ["kept"]);
        assert_eq!(store.children("p").await.unwrap(), ["kept"]);
        assert_eq!(waiting(&store, "", None).await, ["kept#2"]);
        assert_eq!(store.deadlines(9).await.unwrap(), [(at(9), "kept".into())]);
        store = harness.reopen(store).await;
    }
}

pub async fn answers_are_listed_newest_first(harness: impl Harness) {
    let mut store = harness.open().await;
    let answer = |session, seq, time| Event {
        time: at(time),
        data: Answer::new(1, Action::Accept).into(),
        ..event(session, seq)
    };
    put(&store, vec![event("a", 1), answer("a", 2, 10), answer("a", 3, 20), answer("a", 4, 20)]).await;
    put(&store, vec![event("ab", 1), answer("ab", 2, 20)]).await;
    put(&store, vec![event("b", 1), answer("b", 2, 15)]).await;
    put(&store, vec![event("gone", 1), answer("gone", 2, 12)]).await;
    store = harness.reopen(store).await;
    erase(&store, "gone").await;
    for _ in 0..2 {
        for (prefix, since, until, expected) in [
            ("", 0, Time::MAX, &["ab#2", "a#4", "a#3", "b#2", "a#2"][..]),
            ("a", 11, Time::MAX, &["ab#2", "a#4", "a#3"]),
            ("", 10, at(20), &["b#2", "a#2"]),
        ] {
            let before = Answered { time: until, ..Answered::default() };
            let (mut query, mut found) =
                (AnswerQuery { prefix: prefix.into(), since: at(since), before, limit: 1 }, Vec::new());
            while let [next] = &store.answers(query.clone()).await.unwrap()[..] {
                found.push(format!("{}#{}", next.session, next.seq));
                query.before = next.clone();
            }
            assert_eq!(found, expected);
        }
        store = harness.reopen(store).await;
    }
}

pub async fn gathering_gives_whole_events_within_its_budget(harness: impl Harness) {
    let store = harness.open().await;
    for session in ["a", "b", "gone"] {
        put(&store, events(session, 1..=5)).await;
    }
    commit(&store, vec![crate::backend::Write::Tombstone(erasure("gone"))]).await.unwrap();
    let ranges = || {
        [("b", 2..=3), ("gone", 1..=2), ("absent", 1..=1), ("a", 4..=5)]
            .map(|(name, seqs)| (name.into(), seqs))
            .into()
    };
    let all = [events("b", 2..=3), events("a", 4..=5)].concat();
    let gathered = store.gather(ranges(), Budget { items: 100, ..ALL }).await.unwrap();
    assert!(gathered == all || gathered.is_empty(), "{gathered:?}");
    let few = store.gather(ranges(), Budget { items: 1, ..ALL }).await.unwrap();
    assert_eq!(few[..], gathered[..gathered.len().min(1)]);
    assert_eq!(store.gather(ranges(), Budget { items: 100, bytes: 1 }).await.unwrap(), []);
}
