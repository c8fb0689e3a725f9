//! Writing, reading and erasing sessions.

use interlog_core::Summary;
use interlog_core::model::PartState;

use super::Harness;
use super::sample::*;
use crate::backend::Written::{Conflict, Stored};
use crate::backend::{Budget, Entry, Erase, Log, Operations, Presence, Queries, Write};
use crate::error::StoreError;

pub async fn events_come_back_as_they_went_in(harness: impl Harness) {
    let mut store = harness.open().await;
    let (identity, name) = (store.identity(), "ünï/cödé 🦀");
    assert_eq!(store.session(name).await.unwrap(), Presence::Absent);
    assert_eq!(read_all(&store, name).await, []);
    let mut sent = vec![adoption(name, 1, "p"), question(name, 2, 5, Some(9)), padded(name, 3, 300_000)];
    sent.push(change(name, 4, 2, PartState::Approved));
    sent.extend(events(name, 5..=200));
    let mut summary = Summary::default();
    for batch in sent.chunks(7) {
        batch.iter().for_each(|event| summary.apply(event));
        put(&store, batch.to_vec()).await;
    }
    for _ in 0..2 {
        assert_eq!(store.identity(), identity);
        assert_eq!(read_all(&store, name).await, sent);
        assert_eq!(store.session(name).await.unwrap(), Presence::Live(summary.clone()));
        assert_eq!(store.fetch(name, vec![5, 64, 65, 200]).await.unwrap(), events(name, [5, 64, 65, 200]));
        store = harness.reopen(store).await;
    }
}

pub async fn a_stale_write_conflicts_and_spares_its_group(harness: impl Harness) {
    let store = harness.open().await;
    put(&store, events("a", 1..=2)).await;
    let group = vec![write(events("a", [2])), write(events("b", [1])), write(events("c", [2]))];
    assert_eq!(commit(&store, group).await.unwrap(), [Conflict, Stored, Conflict]);

    let head = store.head().await.unwrap();
    let check =
        |session: &str, after_seq| Write::Events { session: session.into(), after_seq, events: Vec::new() };
    let checks = vec![check("a", 2), check("b", 0), check("c", 0)];
    assert_eq!(commit(&store, checks).await.unwrap(), [Stored, Conflict, Stored]);
    assert_eq!(store.head().await.unwrap(), head);
    assert_eq!(read_all(&store, "a").await, events("a", 1..=2));
    assert_eq!(store.session("c").await.unwrap(), Presence::Absent);
}

pub async fn of_racing_writes_one_is_stored(harness: impl Harness) {
    let store = harness.open().await;
    for seq in 1..=20 {
        let attempt = |padding| commit(&store, vec![write(vec![padded("a", seq, padding)])]);
        let (first, second) = tokio::join!(attempt(0), attempt(1));
        let outcomes = [first.unwrap()[0], second.unwrap()[0]];
        assert_ne!(outcomes[0], outcomes[1]);
        let winner = padded("a", seq, usize::from(outcomes[1] == Stored));
        assert_eq!(store.fetch("a", vec![seq]).await.unwrap(), [winner]);
    }
}

pub async fn reads_keep_to_their_range_and_budget(harness: impl Harness) {
    let store = harness.open().await;
    put(&store, events("a", 1..=130)).await;
    put(&store, (1..=5).map(|seq| padded("big", seq, 10_000)).collect()).await;
    assert_eq!(store.read("a", 0..=3, ALL).await.unwrap(), events("a", 1..=3));
    assert_eq!(store.read("a", 60..=999, ALL).await.unwrap(), events("a", 60..=130));
    assert_eq!(store.read("a", 131..=999, ALL).await.unwrap(), []);
    assert_eq!(store.read("a", 63..=999, Budget { items: 3, ..ALL }).await.unwrap(), events("a", 63..=65));
    for (bytes, expected) in [(1, 1), (25_000, 2)] {
        assert_eq!(store.read("big", 1..=5, Budget { bytes, ..ALL }).await.unwrap().len(), expected);
    }
}

pub async fn an_erased_session_is_gone_for_good(harness: impl Harness) {
    let mut store = harness.open().await;
    for seq in 1..=70 {
        commit(&store, vec![write(events("a", [seq])), write(events("b", [seq]))]).await.unwrap();
    }
    assert_eq!(erase_all(&store, vec![erasure("a"), erasure("absent")]).await.unwrap(), [true, false]);
    for _ in 0..2 {
        assert_eq!(store.session("a").await.unwrap(), Presence::Erased);
        assert!(matches!(store.read("a", 1..=9, ALL).await, Err(StoreError::Erased)));
        assert!(matches!(store.fetch("a", vec![1]).await, Err(StoreError::Erased)));
        for seq in [1, 71] {
            assert_eq!(commit(&store, vec![write(events("a", [seq]))]).await.unwrap(), [Conflict]);
        }
        let head = store.head().await.unwrap();
        erase(&store, "a").await;
        assert_eq!(store.head().await.unwrap(), head, "a second erasure leaves no second tombstone");
        assert_eq!(read_all(&store, "b").await, events("b", 1..=70));
        assert_eq!(store.session("absent").await.unwrap(), Presence::Absent);
        store = harness.reopen(store).await;
    }
}

pub async fn erasure_spares_a_session_that_moved_on(harness: impl Harness) {
    let store = harness.open().await;
    put(&store, events("a", 1..=2)).await;
    let idle_at = |seq| vec![Erase { if_last_seq: Some(seq), ..erasure("a") }];
    assert_eq!(erase_all(&store, idle_at(1)).await.unwrap(), [false]);
    assert_eq!(read_all(&store, "a").await, events("a", 1..=2));
    assert_eq!(erase_all(&store, idle_at(2)).await.unwrap(), [true]);
}

pub async fn a_read_that_races_an_erasure_is_whole_or_refused(harness: impl Harness) {
    let store = harness.open().await;
    for session in ["a", "b", "c"] {
        for first in (1..200).step_by(50) {
            put(&store, events(session, first..first + 50)).await;
        }
        let reader = async {
            loop {
                match store.read(session, 1..=200, ALL).await {
                    Ok(read) => assert_eq!(read, events(session, 1..=200)),
                    Err(error) => break assert!(matches!(error, StoreError::Erased), "{error}"),
                }
            }
        };
        tokio::join!(reader, erase(&store, session));
    }
}

pub async fn a_closed_store_takes_no_writes(harness: impl Harness) {
    let store = harness.open().await;
    put(&store, events("a", [1])).await;
    store.close().await.unwrap();
    assert!(matches!(commit(&store, vec![write(events("a", [2]))]).await, Err(StoreError::Stopped(_))));
    assert!(erase_all(&store, vec![erasure("a")]).await.is_err());
    assert!(store.health().await.is_err());
    store.close().await.unwrap();
    assert_eq!(read_all(&harness.open().await, "a").await, events("a", [1]));
}

pub async fn prepared_writes_are_joined_and_checked(harness: impl Harness) {
    let store = harness.open().await;
    let joined = |writes: [Vec<_>; 2]| {
        let [mut first, second] = writes.map(|events| store.prepare(write(events)));
        first.extend(second);
        vec![first]
    };
    for unsound in [events("a", [4]), events("b", [3])] {
        let refusal = store.commit(joined([events("a", 1..=2), unsound])).await;
        assert!(matches!(refusal, Err(StoreError::Refused(_))));
    }
    assert_eq!(store.commit(joined([events("a", 1..=2), events("a", 3..=5)])).await.unwrap(), [Stored]);
    assert_eq!(read_all(&store, "a").await, events("a", 1..=5));
}

pub async fn a_tombstone_hides_its_session_before_any_purge(harness: impl Harness) {
    let store = harness.open().await;
    put(&store, vec![event("a", 1), question("a", 2, 5, Some(9))]).await;
    let group = vec![write(events("b", [1])), Write::Tombstone(erasure("a")), Write::Tombstone(erasure("c"))];
    assert_eq!(commit(&store, group).await.unwrap(), [Stored, Stored, Conflict]);
    assert_eq!(store.session("a").await.unwrap(), Presence::Erased);
    assert!(matches!(store.read("a", 1..=2, ALL).await, Err(StoreError::Erased)));
    assert!(matches!(store.fetch("a", vec![2]).await, Err(StoreError::Erased)));
    assert_eq!(commit(&store, vec![write(events("a", [3]))]).await.unwrap(), [Conflict]);
    assert_eq!(store.deadlines(9).await.unwrap(), []);
    let feed: Vec<_> = whole_feed(&store).await.into_iter().map(|(_, entry)| entry).collect();
    assert_eq!(feed, [Entry::Event(event("b", 1).into()), Entry::Erased(erasure("a").tombstone)]);
}
