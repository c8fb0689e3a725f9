//! A disk with little room, or none.

use super::*;
use crate::backend::Budget;
use crate::embedded::folder::SPARE_BYTES;

/// A store whose session `large` has 400 kB between the two events of `small`.
fn filled() -> (SimulatedDisk, BlockingStore) {
    let disk = SimulatedDisk::default();
    let store = start(&disk);
    let large = (1..=100).map(|seq| vec![padded("large", seq, 4_000)]);
    for events in [vec![padded("small", 1, 0)]].into_iter().chain(large).chain([vec![padded("small", 2, 0)]])
    {
        store.commit(&[prepare(write(events))]).unwrap();
    }
    (disk, store)
}

fn start(disk: &SimulatedDisk) -> BlockingStore {
    BlockingStore::start(Folder { disk: Arc::new(disk.clone()), path: "/data".into() }, Options::default())
        .unwrap()
}

fn append(store: &BlockingStore, session: &str) -> StoreResult<Vec<Written>> {
    store.commit(&[prepare(write(vec![padded(session, 1, 0)]))])
}

#[test]
fn an_erasure_that_would_not_fit_is_refused_and_one_that_frees_its_segment_is_not() {
    let (disk, store) = filled();
    disk.state().room = Some(SPARE_BYTES + 100_000);
    let refusal = store.check_room(&["small".into()]).unwrap_err();
    assert!(matches!(refusal, StoreError::NoRoom { needed, .. } if needed > SPARE_BYTES + 400_000));
    assert!(refusal.to_string().contains("needs 2 MiB"), "{refusal}");

    store.check_room(&["large".into()]).unwrap();
    store.commit(&[prepare(Write::Tombstone(erasure("large")))]).unwrap();
    store.purge().unwrap();
    assert!(!disk.state().holds(&secret("large")));
}

#[test]
fn a_scrub_with_no_room_stops_neither_appends_nor_a_start_and_is_finished_later() {
    let (disk, store) = filled();
    store.commit(&[prepare(Write::Tombstone(erasure("small")))]).unwrap();
    disk.state().room = Some(SPARE_BYTES + 100_000);
    assert!(matches!(store.purge(), Err(StoreError::ScrubPending)));
    append(&store, "before").unwrap();
    store.close().unwrap();

    let store = start(&disk);
    append(&store, "after").unwrap();
    assert!(matches!(store.fetch("small", &[1]), Err(StoreError::Erased)));
    assert!(disk.state().holds(&secret("small")));
    disk.state().room = None;
    store.purge().unwrap();
    assert!(!disk.state().holds(&secret("small")));
}

#[test]
fn a_store_that_cannot_write_starts_for_reads_and_tries_no_append() {
    for is_told in [true, false] {
        let (disk, store) = filled();
        drop(store);
        disk.state().restart(true);
        disk.state().room = is_told.then_some(0);
        disk.state().struck = Some(Fault::Full);
        let store = start(&disk);
        assert_eq!(store.read("large", 1..=100, Budget::ALL).unwrap().len(), 100);
        assert!(append(&store, "new").unwrap_err().is_untried());
        store.close().unwrap();

        disk.state().room = None;
        disk.state().restart(false);
        append(&start(&disk), "new").unwrap();
    }
}
