//! sled's folder is disposable, and `verify` compares it with the log.

use super::*;
use crate::contract::sample::{ALL, erase, question, read_all};
use crate::embedded::folder::Folder;
use crate::embedded::index::home::Home;
use crate::embedded::index::keys;
use crate::embedded::verify;

fn home(data: &Data, store: &Embedded) -> Home {
    Home::new(&Folder::real(&data.path), store.identity())
}

/// Changes the table of a closed store, as a fault in Interlog or sled might, and vouches for the result.
fn tamper(home: &Home, changes: &[(keys::Key, Option<&[u8]>)]) {
    let (mark, table) = (home.trusted_mark().unwrap(), home.open_table().unwrap());
    changes.iter().for_each(|(key, value)| table.put(key, *value).unwrap());
    table.flush().unwrap();
    drop(table);
    home.note_closed(mark).unwrap();
}

async fn assert_recovers(data: &Data, count: u64) {
    let store = data.open().await;
    assert_eq!(read_all(&store, "a").await, events("a", 1..=count));
    put(&store, events("a", [count + 1])).await;
    store.close().await.unwrap();
    let report = verify(&data.path).unwrap();
    assert_eq!((report.events, report.notes, report.differences), (count + 1, vec![], vec![]));
}

#[tokio::test]
async fn a_lost_damaged_or_foreign_index_is_rebuilt() {
    let other: Data = Data::closed_with_events(70).await;
    let harms: [&dyn Fn(&Path); 7] = [
        &|index| fs::remove_dir_all(index).unwrap(),
        &|index| fs::remove_dir_all(index.join("sled")).unwrap(),
        &|index| fs::write(index.join("mark.json"), "{").unwrap(),
        &|index| fs::write(index.join("sled/db"), "").unwrap(),
        &|index| files(&index.join("sled")).keys().for_each(|file| edit(file, |bytes| bytes.fill(0xA5))),
        &|index| copy_dir(&other.path.join("index"), index),
        &|index| copy_dir(&other.path.join("index/sled"), &index.join("sled")),
    ];
    for (harm, closed) in harms.iter().flat_map(|harm| [(harm, true), (harm, false)]) {
        let (data, store) = Data::<true>::with_events(70).await;
        if closed {
            store.close().await.unwrap();
        }
        drop(store);
        harm(&data.path.join("index"));
        assert_recovers(&data, 70).await;
    }
}

#[tokio::test]
async fn an_index_behind_the_log_catches_up_and_one_ahead_of_it_is_rebuilt() {
    let data: Data = Data::closed_with_events(30).await;
    let earlier: Data = Data::default();
    copy_dir(&data.path, &earlier.path);
    let store = data.open().await;
    put(&store, events("gone", 1..=3)).await;
    put(&store, events("a", 31..=70)).await;
    erase(&store, "gone").await;
    store.close().await.unwrap();

    let swap = data.path.with_extension("index");
    fs::rename(data.path.join("index"), &swap).unwrap();
    fs::rename(earlier.path.join("index"), data.path.join("index")).unwrap();
    fs::rename(swap, earlier.path.join("index")).unwrap();
    assert_recovers(&data, 70).await;
    assert_recovers(&earlier, 30).await;
}

#[tokio::test]
async fn an_index_that_was_not_closed_is_trusted_only_until_the_machine_restarts() {
    let (data, store) = Data::<true>::with_events(120).await;
    let home = home(&data, &store);
    drop(store);
    if cfg!(target_os = "linux") {
        assert!(
            home.trusted_mark().unwrap().place.position >= 70,
            "a replay is at most two checkpoints long"
        );
    }
    let note = data.path.join("index/mark.json");
    fs::write(&note, fs::read_to_string(&note).unwrap().replace(r#""cache": ""#, r#""cache": "earlier"#))
        .unwrap();
    assert!(home.trusted_mark().unwrap_err().contains("restarted"));
    assert_recovers(&data, 120).await;
}

#[tokio::test]
async fn an_index_deleted_under_a_running_store_costs_only_a_rebuild() {
    let (data, store) = Data::<true>::with_events(1).await;
    fs::remove_dir_all(data.path.join("index")).unwrap();
    put(&store, events("a", 2..=70)).await;
    store.close().await.unwrap();
    assert_recovers(&data, 70).await;
}

#[tokio::test]
async fn an_index_found_wrong_stops_writes_and_is_rebuilt_by_the_next_start() {
    let (data, store) = Data::<true>::with_events(70).await;
    store.close().await.unwrap();
    tamper(&home(&data, &store), &[(keys::chunk("a", 0), None)]);
    let store = data.open().await;
    assert!(matches!(store.read("a", 1..=70, ALL).await, Err(StoreError::Index(_))));
    assert!(store.health().await.unwrap_err().to_string().contains("Restart"));
    drop(store);
    assert_recovers(&data, 70).await;
}

#[tokio::test]
async fn verify_reports_each_difference_and_changes_nothing() {
    let (data, store) = Data::<true>::with_events(70).await;
    put(&store, vec![question("b", 1, 5, None)]).await;
    store.close().await.unwrap();
    let changes = [
        (keys::chunk("a", 0), Some(b"".as_slice())),
        (keys::named(keys::HOLDING, "b"), None),
        (keys::named(keys::LIVE, "c"), Some(b"")),
    ];
    tamper(&home(&data, &store), &changes);
    let before = files(&data.path);
    let report = verify(&data.path).unwrap();
    assert!(files(&data.path) == before);
    assert_eq!((report.sessions, report.events), (2, 71));
    let expected = [
        r#"the index is wrong about the locations of events of session "a""#,
        r#"the index lacks the note that session "b" has open parts"#,
        r#"the log does not have the name of session "c""#,
    ];
    assert_eq!(report.differences, expected);
}

#[tokio::test]
async fn a_record_that_stays_in_memory_is_never_older_than_the_table() {
    let (_data, store) = Data::<false>::with_events(1).await;
    for seq in 2..=4 {
        // The third leaves the record in no layer.
        (0..3).for_each(|_| drop(store.store.index.checkpoint().unwrap()));
        assert_eq!(store.store.index.record_at_hand("a").unwrap().summary.last_seq, seq - 1);
        put(&store, events("a", [seq])).await;
    }
}
