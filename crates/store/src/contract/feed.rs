//! The feed, and named places in it.

use super::Harness;
use super::sample::*;
use crate::backend::{Budget, Entry, Log, Operations, Position};

fn of(session: &str, feed: &[(Position, Entry)]) -> Vec<Entry> {
    let is_its = |entry: &&Entry| match entry {
        Entry::Event(event) => event.session == session,
        Entry::Erased(tombstone) => tombstone.session == session,
    };
    feed.iter().map(|(_, entry)| entry).filter(is_its).cloned().collect()
}

pub async fn the_feed_resumes_from_any_position(harness: impl Harness) {
    let store = harness.open().await;
    let beginning = store.head().await.unwrap();
    assert!(store.feed(&beginning, ALL).await.unwrap().at_head);
    let sent = |session, seq| padded(session, seq, 9_000);
    for seq in 1..=25 {
        commit(&store, vec![write(vec![sent("a", seq)]), write(vec![sent("b", seq)])]).await.unwrap();
    }
    let feed = whole_feed(&store).await;
    for session in ["a", "b"] {
        let expected: Vec<_> = (1..=25).map(|seq| Entry::Event(sent(session, seq).into())).collect();
        assert_eq!(of(session, &feed), expected);
    }
    assert_eq!(store.head().await.unwrap().entries_since(&beginning), 50);
    assert_eq!(decoded(store.feed(&beginning, Budget { bytes: 1, ..ALL }).await.unwrap()), feed[..1]);
    assert_eq!(feed_after(&store, beginning, 3).await, feed);
    let store = harness.reopen(store).await;
    for (index, (position, _)) in feed.iter().enumerate() {
        assert_eq!(feed_after(&store, position.clone(), 1_000).await, feed[index + 1..]);
    }
}

pub async fn the_head_is_never_inside_a_commit(harness: impl Harness) {
    let store = harness.open().await;
    let beginning = store.head().await.unwrap();
    let writer = async {
        for first in (1..300).step_by(5) {
            put(&store, events("a", first..first + 5)).await;
        }
    };
    let reader = async {
        let (mut position, mut seen) = (beginning.clone(), 0);
        while seen < 300 {
            let page = store.feed(&position, ALL).await.unwrap();
            (position, seen) = (page.next, seen + page.entries.len());
            assert_eq!(seen % 5, 0);
            assert_eq!(store.head().await.unwrap().entries_since(&beginning) % 5, 0);
            assert_eq!(read_all(&store, "a").await.len() % 5, 0);
            tokio::task::yield_now().await;
        }
    };
    tokio::join!(writer, reader);
}

pub async fn erasure_leaves_a_tombstone_and_moves_no_position(harness: impl Harness) {
    let mut store = harness.open().await;
    for round in 0..4 {
        for seq in round * 6 + 1..=round * 6 + 6 {
            put(&store, vec![padded("gone", seq, 30_000)]).await;
        }
        put(&store, events("kept", [round + 1])).await;
    }
    let before = feed_after(&store, store.head().await.unwrap().beginning(), 1).await;
    erase(&store, "gone").await;
    for _ in 0..2 {
        assert_eq!(of("gone", &whole_feed(&store).await), [Entry::Erased(erasure("gone").tombstone)]);
        for (index, (position, _)) in before.iter().enumerate() {
            let rest = feed_after(&store, position.clone(), 2).await;
            assert_eq!(of("kept", &rest), of("kept", &before[index + 1..]));
            assert_eq!(of("gone", &rest).len(), 1);
        }
        store = harness.reopen(store).await;
    }
}

pub async fn checkpoints_are_kept_until_forgotten(harness: impl Harness) {
    let store = harness.open().await;
    let beginning = store.head().await.unwrap();
    put(&store, events("a", 1..=3)).await;
    let head = store.head().await.unwrap();
    for (name, position) in [("z", &beginning), ("z", &head), ("old", &head), ("a/\"b\"", &beginning)] {
        store.set_checkpoint(name, Some(position.clone())).await.unwrap();
    }
    for name in ["old", "unknown"] {
        store.set_checkpoint(name, None).await.unwrap();
    }
    let store = harness.reopen(store).await;
    assert_eq!(store.checkpoints().await.unwrap(), [("a/\"b\"".into(), beginning), ("z".into(), head)]);
}
