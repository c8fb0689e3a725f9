//! Backup and restore.

use interlog_core::{Caller, Role};
use tokio::sync::mpsc;

use super::*;
use crate::backend::{Access, Position, Presence};
use crate::contract::sample::{at, erase, padded, read_all, secret, whole_feed};
use crate::embedded::restore;

/// Takes a backup, and runs `meanwhile` when its second chunk has come.
async fn backup(store: &Embedded, meanwhile: impl Future<Output = ()>) -> Vec<u8> {
    let (sender, mut chunks) = mpsc::channel::<bytes::Bytes>(1);
    let receive = async {
        let mut bytes = [chunks.recv().await.unwrap(), chunks.recv().await.unwrap()].concat();
        meanwhile.await;
        while let Some(chunk) = chunks.recv().await {
            bytes.extend(chunk);
        }
        bytes
    };
    let (sent, bytes) = tokio::join!(store.backup(sender), receive);
    sent.map(|()| bytes).unwrap()
}

#[tokio::test]
async fn a_restore_is_the_same_ledger_in_a_new_epoch() {
    let (data, store) = Data::<true>::with_events(40).await;
    put(&store, events("gone", 1..=3)).await;
    put(&store, events("a", 41..=70)).await;
    erase(&store, "gone").await;
    store.set_checkpoint("exporter", Some(Position(vec![42]))).await.unwrap();
    data.add_token(Token::issue(Caller::new("ci", Role::Agent), at(1), None).0).await;

    let copy: Data = Data::default();
    let report = restore(backup(&store, async {}).await.as_slice(), &copy.path).unwrap();
    assert_eq!((report.events, report.erased_sessions, report.checkpoints, report.tokens), (70, 1, 1, 1));
    assert_eq!((report.notes, report.differences), (vec![], vec![]));
    let restored = copy.open().await;
    assert_eq!(restored.identity().ledger, store.identity().ledger);
    assert_ne!(restored.identity().epoch, store.identity().epoch);
    assert_eq!(whole_feed(&restored).await, whole_feed(&store).await);
    assert_eq!(restored.checkpoints().await.unwrap(), store.checkpoints().await.unwrap());
    assert_eq!(restored.token_records().await.unwrap(), store.token_records().await.unwrap());
    assert_eq!(restored.session("gone").await.unwrap(), Presence::Erased);
    put(&restored, events("a", [71])).await;
    erase(&restored, "a").await;
    assert!(!copy.holds(&secret("a")));
}

#[tokio::test]
async fn an_empty_ledger_can_be_backed_up() {
    let (_data, store) = Data::<true>::with_events(0).await;
    let copy: Data = Data::default();
    let report = restore(backup(&store, async {}).await.as_slice(), &copy.path).unwrap();
    assert_eq!((report.ledger, report.events), (store.identity().ledger.to_string(), 0));
}

#[tokio::test]
async fn a_backup_neither_delays_an_erasure_nor_holds_half_a_session() {
    let (_data, store) = Data::<true>::with_events(1).await;
    for seq in 1..=12 {
        put(&store, vec![padded("gone", seq, 600_000)]).await;
    }
    let meanwhile = async {
        put(&store, events("a", [2])).await;
        erase(&store, "gone").await;
    };
    let copy: Data = Data::default();
    restore(backup(&store, meanwhile).await.as_slice(), &copy.path).unwrap();
    assert!(!copy.holds(&secret("gone")));
    let restored = copy.open().await;
    assert_eq!(restored.session("gone").await.unwrap(), Presence::Erased);
    assert_eq!(read_all(&restored, "a").await, events("a", 1..=2));
}

#[tokio::test]
async fn a_backup_stops_when_its_receiver_leaves() {
    let (_data, store) = Data::<true>::with_events(1).await;
    let (sender, _) = mpsc::channel(1);
    store.backup(sender).await.unwrap();
}

#[tokio::test]
async fn a_cut_or_damaged_backup_is_refused_and_leaves_nothing() {
    let (_data, store) = Data::<true>::with_events(3).await;
    let whole = backup(&store, async {}).await;
    let copy: Data = Data::default();
    let refuse = |bytes: &[u8]| {
        let error = restore(bytes, &copy.path.join("nested")).unwrap_err();
        assert!(matches!(error, StoreError::BadBackup(_) | StoreError::NewerFormat { .. }), "{error}");
        assert!(!copy.path.exists());
    };
    for at in (0..whole.len()).step_by(7).chain([16, whole.len() - 1]) {
        refuse(&whole[..at]);
        refuse(&[&whole[..at], &[whole[at] ^ 1], &whole[at + 1..]].concat());
    }
    refuse(&[&whole, b"more".as_slice()].concat());
    let (end, entry) =
        (whole.len() - 21, store.store.index.record("a").unwrap().unwrap().tail[2].size as usize);
    refuse(&[&whole[..end - entry], &whole[end..]].concat());
}

#[tokio::test]
async fn a_restore_needs_an_empty_folder_and_half_of_one_is_no_ledger() {
    let (data, store) = Data::<true>::with_events(1).await;
    let bytes = backup(&store, async {}).await;
    assert!(matches!(restore(bytes.as_slice(), &data.path), Err(StoreError::Locked(_))));
    store.close().await.unwrap();
    let before = files(&data.path);
    assert!(restore(bytes.as_slice(), &data.path).unwrap_err().to_string().contains("is not empty"));
    assert!(files(&data.path) == before);

    let half: Data = Data::default();
    fs::create_dir_all(half.path.join("log.restoring")).unwrap();
    assert!(half.refusal().to_string().contains("restore again"));
}
