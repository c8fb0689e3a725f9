//! Events and calls for tests.

use interlog_core::model::{Erasure, Event, PartState, Ruling, Settings, Text, Time};

use crate::backend::*;
use crate::error::StoreResult;

pub const ALL: Budget = Budget::ALL;

pub fn at(millis: u64) -> Time {
    Time::from_millis(millis)
}

/// What every event of a session says, so that a search of the disk can find it.
pub fn secret(session: &str) -> String {
    format!("<secret of {session}>")
}

pub fn event(session: &str, seq: u64) -> Event {
    padded(session, seq, 0)
}

pub fn padded(session: &str, seq: u64, padding: usize) -> Event {
    let text =
        Text { message_id: "m".into(), delta: secret(session) + &".".repeat(padding), ..Text::default() };
    Event {
        session: session.into(),
        seq,
        turn: 1,
        time: at(seq),
        actor: "agent".into(),
        id: format!("e{seq}"),
        ..Event::new(text)
    }
}

pub fn events(session: &str, seqs: impl IntoIterator<Item = u64>) -> Vec<Event> {
    seqs.into_iter().map(|seq| event(session, seq)).collect()
}

/// Opens a part that waits for a person.
pub fn question(session: &str, seq: u64, time: u64, deadline: Option<u64>) -> Event {
    let ruling = Ruling { expires_at: deadline.map(at), ..Ruling::NONE }.boxed();
    Event { time: at(time), ruling, ..change(session, seq, seq, PartState::Pending) }
}

pub fn change(session: &str, seq: u64, part: u64, state: PartState) -> Event {
    Event { part: Some(part), state: Some(state), ..event(session, seq) }
}

pub fn adoption(session: &str, seq: u64, parent: &str) -> Event {
    let settings =
        Settings { parent: Some(parent.into()), title: Some(secret(session)), ..Settings::default() };
    Event { ruling: Ruling { settings: Some(settings), ..Ruling::NONE }.boxed(), ..event(session, seq) }
}

pub fn write(events: Vec<Event>) -> Write {
    Write::Events { session: events[0].session.clone(), after_seq: events[0].seq - 1, events }
}

pub fn erasure(session: &str) -> Erase {
    Erase {
        tombstone: Erasure { session: session.into(), time: at(99), actor: "admin".into() },
        if_last_seq: None,
    }
}

pub async fn commit(store: &impl Backend, writes: Vec<Write>) -> StoreResult<Vec<Written>> {
    store.commit(writes.into_iter().map(|write| store.prepare(write)).collect()).await
}

pub async fn put(store: &impl Backend, events: Vec<Event>) {
    assert_eq!(commit(store, vec![write(events)]).await.unwrap(), [Written::Stored]);
}

/// Stores the tombstones, and purges.
pub async fn erase_all(store: &impl Backend, erasures: Vec<Erase>) -> StoreResult<Vec<bool>> {
    let written = commit(store, erasures.into_iter().map(Write::Tombstone).collect()).await?;
    store.purge().await.map(|()| written.into_iter().map(|written| written == Written::Stored).collect())
}

pub async fn erase(store: &impl Backend, session: &str) {
    assert_eq!(erase_all(store, vec![erasure(session)]).await.unwrap(), [true]);
}

pub fn decoded(page: FeedPage) -> Vec<(Position, Entry)> {
    page.entries.into_iter().map(|(position, entry)| (position, entry.decode().unwrap())).collect()
}

pub async fn read_all(store: &impl Backend, session: &str) -> Vec<Event> {
    store.read(session, 1..=u64::MAX, ALL).await.unwrap()
}

/// The feed after a position, read in pages.
pub async fn feed_after(
    store: &impl Backend,
    mut position: Position,
    items: usize,
) -> Vec<(Position, Entry)> {
    let mut entries = Vec::new();
    loop {
        let page = store.feed(&position, Budget { items, ..ALL }).await.unwrap();
        assert!(page.entries.len() <= items);
        let at_head = page.at_head;
        position = page.next.clone();
        entries.extend(decoded(page));
        if at_head {
            return entries;
        }
    }
}

pub async fn whole_feed(store: &impl Backend) -> Vec<(Position, Entry)> {
    feed_after(store, store.head().await.unwrap().beginning(), 1_000).await
}
