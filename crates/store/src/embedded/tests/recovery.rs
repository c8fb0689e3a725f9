//! Torn commits, damage, and folders that cannot be used.

use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::backend::{Position, Write};
use crate::contract::sample::commit;
use crate::contract::sample::{ALL, padded, read_all, write};
use crate::embedded::log::frame::{HEADER_BYTES, TRAILER_BYTES};
use crate::embedded::verify;

fn damage(error: StoreError) -> (PathBuf, u64) {
    assert!(error.to_string().contains("interlog restore"), "{error}");
    let StoreError::Damaged { file, offset, .. } = error else { panic!("{error}") };
    (file, offset)
}

fn end(store: &Embedded) -> usize {
    store.store.index.memory().head.offset as usize
}

#[tokio::test]
async fn a_last_commit_that_lacks_any_of_its_sectors_is_dropped_whole() {
    let (data, store) = Data::<false>::with_events(2).await;
    let start = end(&store);
    put(&store, (3..=5).map(|seq| padded("a", seq, 400)).collect()).await;
    let (stop, saved) = (end(&store), data.path.with_extension("saved"));
    drop(store);
    edit(&data.segment(1), |bytes| bytes.truncate(4_096));
    copy_dir(&data.path, &saved);
    let sectors = stop.div_ceil(512);
    for lost in 0..1 << sectors {
        copy_dir(&saved, &data.path);
        edit(&data.segment(1), |bytes| {
            (start..stop).filter(|at| lost >> (at / 512) & 1 == 1).for_each(|at| bytes[at] = 0)
        });
        let store = data.open().await;
        let kept = read_all(&store, "a").await.len() as u64;
        assert_eq!(kept, if lost == 0 { 5 } else { 2 });
        put(&store, events("a", [kept + 1])).await;
        drop(store);
        assert_eq!(verify(&data.path).unwrap().events, kept + 1);
    }
}

#[tokio::test]
async fn damage_before_a_torn_commit_is_not_taken_for_part_of_the_tear() {
    let (data, store) = Data::<false>::with_events(2).await;
    let stop = end(&store);
    drop(store);
    edit(&data.segment(1), |bytes| {
        bytes.truncate(stop - TRAILER_BYTES);
        bytes[HEADER_BYTES as usize + 20] ^= 1;
    });
    let error = data.open().await.fetch("a", vec![1]).await.unwrap_err();
    assert_eq!(damage(error), (data.segment(1), HEADER_BYTES.into()));
}

#[tokio::test]
async fn a_missing_cut_or_foreign_segment_stops_start_up() {
    let data: Data = Data::closed_with_events(60).await;
    let other: Data = Data::closed_with_events(60).await;
    for segment in [data.segment(1), data.segment(2), data.newest_segment()] {
        let whole = fs::read(&segment).unwrap();
        let commit = whole.windows(2).position(|pair| pair == b"\xFC.").unwrap() + 14;
        for size in [0, 30, HEADER_BYTES as usize, commit, whole.len() - 2 * TRAILER_BYTES] {
            fs::write(&segment, &whole[..size]).unwrap();
            assert_eq!(damage(data.refusal()).0, segment);
        }
        fs::remove_file(&segment).unwrap();
        assert!(data.refusal().to_string().contains("missing"));
        fs::write(&segment, whole).unwrap();
    }
    fs::copy(other.segment(2), data.segment(2)).unwrap();
    assert!(data.refusal().to_string().contains("another ledger"));
    fs::remove_dir_all(data.path.join("log")).unwrap();
    assert_eq!(damage(data.refusal()).0, data.segment(1));
}

#[tokio::test]
async fn old_damage_surfaces_on_read_and_is_gone_once_the_file_is_put_right() {
    let data: Data = Data::closed_with_events(60).await;
    edit(&data.segment(1), |bytes| bytes[HEADER_BYTES as usize + 20] ^= 1);
    let (place, options) =
        ((data.segment(1), HEADER_BYTES.into()), Options { checked_bytes: 1, ..data.options() });
    let store = Embedded::open_with(&data.path, options).unwrap();
    assert_eq!(damage(store.fetch("a", vec![1]).await.unwrap_err()), place);
    let first = store.feed(&Position(vec![0]), ALL).await.unwrap().entries.remove(0).1;
    assert_eq!(damage(first.decode().unwrap_err()), place);
    assert_eq!(store.read("a", 2..=60, ALL).await.unwrap(), events("a", 2..=60));
    store.close().await.unwrap();
    assert_eq!(damage(verify(&data.path).unwrap_err()), place);

    fs::remove_dir_all(data.path.join("index")).unwrap();
    let store = Embedded::open_with(&data.path, options).unwrap();
    assert_eq!(damage(store.fetch("a", vec![1]).await.unwrap_err()), place);
    store.close().await.unwrap();
    edit(&data.segment(1), |bytes| bytes[HEADER_BYTES as usize + 20] ^= 1);
    assert_eq!(read_all(&Embedded::open_with(&data.path, options).unwrap(), "a").await, events("a", 1..=60));
}

#[tokio::test]
async fn a_newer_format_is_refused() {
    let (data, store) = Data::<true>::with_events(1).await;
    store.set_checkpoint("c", Some(Position(vec![1]))).await.unwrap();
    drop(store);
    for name in ["ledger.json", "tokens.json", "checkpoints.json", "log/0000000001.log"] {
        let (path, whole) = (data.path.join(name), fs::read(data.path.join(name)).unwrap());
        edit(
            &path,
            |bytes| if name.ends_with("log") { bytes[8] = 7 } else { *bytes = br#"{"version":7}"#.into() },
        );
        let message = data.refusal().to_string();
        assert!(
            message.contains(name) && message.contains("format 7") && message.contains("Upgrade"),
            "{message}"
        );
        fs::write(path, whole).unwrap();
    }
}

#[tokio::test]
async fn a_folder_is_private_and_open_in_one_place_at_a_time() {
    let (data, store) = Data::<true>::with_events(1).await;
    assert_eq!(fs::metadata(&data.path).unwrap().permissions().mode() & 0o777, 0o700);
    assert!(matches!(Embedded::open(&data.path), Err(StoreError::Locked(_))));
    assert!(matches!(verify(&data.path), Err(StoreError::Locked(_))));
    put(&store, events("a", [2])).await;
    assert_eq!(read_all(&data.reopen(store).await, "a").await.len(), 2);
}

#[tokio::test]
async fn a_read_only_folder_is_refused_but_can_be_verified() {
    let data: Data = Data::closed_with_events(1).await;
    for folder in [data.path.clone(), data.path.join("log"), data.path.join("index")] {
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o500)).unwrap();
        assert!(matches!(data.refusal(), StoreError::ReadOnly(path) if path == folder));
        assert_eq!(verify(&data.path).unwrap().events, 1);
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o700)).unwrap();
    }
}

#[test]
fn somebody_elses_index_folder_is_left_alone() {
    let data: Data = Data::default();
    fs::create_dir_all(data.path.join("index")).unwrap();
    fs::write(data.path.join("index/page.html"), "mine").unwrap();
    assert!(data.refusal().to_string().contains("another data folder"));
    assert!(verify(&data.path).unwrap_err().to_string().contains("holds no ledger"));
}

#[tokio::test]
async fn a_malformed_call_is_refused_and_the_store_goes_on() {
    let (data, store) = Data::<true>::with_events(1).await;
    let before = files(&data.path.join("log"));
    let stray = Write::Events { session: "b".into(), after_seq: 0, events: events("c", [1]) };
    for writes in [vec![write(events("a", [2, 4]))], vec![write(events("a", [2])); 2], vec![stray]] {
        assert!(matches!(commit(&store, writes).await, Err(StoreError::Refused(_))));
    }
    for seq in [0, 2] {
        assert!(matches!(store.fetch("a", vec![seq]).await, Err(StoreError::Refused(_))));
    }
    for position in [Position(vec![2]), Position(vec![0, 0])] {
        assert!(matches!(store.feed(&position, ALL).await, Err(StoreError::Refused(_))));
        assert!(matches!(store.set_checkpoint("c", Some(position)).await, Err(StoreError::Refused(_))));
    }
    commit(&store, Vec::new()).await.unwrap();
    assert!(files(&data.path.join("log")) == before);
    put(&store, events("a", [2])).await;
}

#[tokio::test]
async fn a_damaged_file_that_can_be_spared_says_so() {
    let data: Data = Data::closed_with_events(1).await;
    for name in ["ledger.json", "checkpoints.json"] {
        fs::write(data.path.join(name), "{").unwrap();
        let message = data.refusal().to_string();
        assert!(message.contains(name) && message.contains("or remove it"), "{message}");
        fs::remove_file(data.path.join(name)).unwrap();
    }
    assert_eq!(read_all(&data.open().await, "a").await, events("a", [1]));
}

#[tokio::test]
async fn a_new_log_does_not_inherit_the_checkpoints_of_a_lost_one() {
    let (data, store) = Data::<true>::with_events(1).await;
    store.set_checkpoint("exporter", Some(Position(vec![1]))).await.unwrap();
    drop(store);
    fs::remove_dir_all(data.path.join("log")).unwrap();
    fs::remove_file(data.path.join("ledger.json")).unwrap();
    assert!(data.refusal().to_string().contains("no log"));
}
