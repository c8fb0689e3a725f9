//! Keeping up with the other servers of a shared store.
//!
//! The cache is never trusted there. A decision counts only if the store finds the session where it was
//! decided, and a read first asks the store how far the session is. Following the store's changes only wakes
//! watchers in time, saves conflicts, and finishes the work of a server that has died.

use interlog_store::backend::{Change, Changes};

use crate::write::{OrphanCheck, Writer};

pub(super) async fn run(writer: &Writer) {
    let sessions = writer.sessions();
    loop {
        match sessions.store().changes().await {
            Changes::Sessions(changes) => changes.into_iter().for_each(|change| heed(writer, change)),
            Changes::Unknown => {
                sessions.discard_all();
                writer.committer().follow_ups.check_orphans("", OrphanCheck::Everywhere);
                writer.committer().follow_ups.new_tombstone.notify_one();
            }
        }
        sessions.announce();
    }
}

fn heed(writer: &Writer, Change { session, last_seq, has_ended, is_an_asking_subagent }: Change) {
    let (follow_ups, entry) = (&writer.committer().follow_ups, writer.sessions().peek(&session));
    if has_ended {
        follow_ups.check_orphans(&session, OrphanCheck::Below);
    } else if is_an_asking_subagent {
        follow_ups.check_orphans(&session, OrphanCheck::Above);
    }
    match last_seq {
        Some(last_seq) => entry.iter().for_each(|entry| entry.note_stored(last_seq)),
        None => {
            entry.iter().for_each(|entry| entry.discard());
            follow_ups.new_tombstone.notify_one();
        }
    }
}
