//! What erasure leaves on the disk.

use std::os::unix::fs::MetadataExt;

use super::*;
use crate::contract::sample::commit;
use crate::contract::sample::{adoption, erase, padded, read_all, secret};
use crate::embedded::verify;

#[tokio::test]
async fn when_erase_returns_no_file_holds_the_values() {
    let data: Data = Data::default();
    let store = data.open().await;
    for seq in 1..=40 {
        for session in ["a", "b", "c"] {
            put(&store, vec![adoption(session, seq, "p")]).await;
        }
    }
    let store = data.reopen(store).await;
    for session in ["a", "c"] {
        assert!(data.holds(&secret(session)));
        erase(&store, session).await;
        assert!(!data.holds(&secret(session)));
    }
    store.close().await.unwrap();
    let report = verify(&data.path).unwrap();
    assert_eq!((report.sessions, report.events, report.erased_sessions), (1, 40, 2));
    assert_eq!((report.notes, report.differences), (vec![], vec![]));

    edit(&data.segment(1), |bytes| bytes[100] = 1);
    assert!(verify(&data.path).unwrap_err().to_string().contains("a gap is not empty"));
}

#[tokio::test]
async fn the_smallest_event_has_room_for_its_gap() {
    let (data, store) = Data::<false>::with_events(0).await;
    let data_free = interlog_core::model::Event {
        turn: 0,
        time: Default::default(),
        actor: String::new(),
        id: String::new(),
        data: interlog_core::model::TurnEnded::default().into(),
        ..padded("x", 1, 0)
    };
    let writes = [vec![data_free], events("a", [1])].map(crate::contract::sample::write);
    commit(&store, writes.into()).await.unwrap();
    erase(&store, "x").await;
    store.close().await.unwrap();
    assert_eq!(verify(&data.path).unwrap().events, 1);
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn erasure_gives_the_disk_back() {
    let (data, store) = Data::<false>::with_events(1).await;
    for seq in 1..=200 {
        put(&store, vec![padded("gone", seq, 2_000)]).await;
    }
    erase(&store, "gone").await;
    let file = fs::metadata(data.segment(1)).unwrap();
    assert!(file.len() > 400_000 && file.blocks() * 512 < 40_000, "{file:?}");
    assert_eq!(read_all(&store, "a").await, events("a", [1]));
}
