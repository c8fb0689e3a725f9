//! Damage stays with the sessions whose events it has hit, and a salvage keeps the rest.

use std::collections::BTreeSet;

use interlog_core::model::PartState;

use super::*;
use crate::backend::{Policies, Position, Presence};
use crate::contract::policies;
use crate::contract::sample::{ALL, change, commit, erase, read_all, secret, write};
use crate::embedded::log::Location;
use crate::embedded::log::frame::TRAILER_BYTES;
use crate::embedded::{losses_in, restore, restore_with_nothing_lost, salvage, verify};

const SESSIONS: [&str; 3] = ["s0", "s1", "s2"];
const EVENTS: u64 = 14;

/// A closed ledger of two segments or more, with where each event is. Each commit has an event of each session.
async fn ledger() -> (Data, Vec<(&'static str, u64, Location)>) {
    let data: Data = Data::default();
    let store = data.open().await;
    for seq in 1..=EVENTS {
        let event = |session| {
            if seq == 2 { vec![change(session, 2, 2, PartState::Approved)] } else { events(session, [seq]) }
        };
        commit(&store, SESSIONS.map(|session| write(event(session))).into()).await.unwrap();
    }
    let index = &store.store.index;
    let of = |session| (1..).zip(index.locations(&index.record(session).unwrap().unwrap()).unwrap());
    let places =
        SESSIONS.iter().flat_map(|&session| of(session).map(move |(seq, at)| (session, seq, at))).collect();
    store.close().await.unwrap();
    assert_ne!(data.newest_segment(), data.segment(1));
    (data, places)
}

fn place_of(places: &[(&str, u64, Location)], session: &str, seq: u64) -> Location {
    places.iter().find(|it| (it.0, it.1) == (session, seq)).unwrap().2
}

fn flip(data: &Data, at: Location) {
    edit(&data.segment(at.segment), |bytes| bytes[at.end() as usize - 30] ^= 4);
}

fn drop_index<const SMALL: bool>(data: &Data<SMALL>) {
    fs::remove_dir_all(data.path.join("index")).unwrap();
}

/// The sessions that cannot be read. The feed must name the same, and have all of the others.
async fn unreadable(store: &Embedded) -> BTreeSet<String> {
    let (mut failed, mut named, mut entries) = (BTreeSet::new(), BTreeSet::new(), 0);
    for session in SESSIONS {
        match store.read(session, 1..=u64::MAX, ALL).await {
            Ok(events) => assert_eq!(events.len() as u64, EVENTS, "{session} passes for whole"),
            Err(StoreError::Damaged { .. }) => drop(failed.insert(session.to_owned())),
            Err(error) => panic!("{error}"),
        }
    }
    for (_, entry) in store.feed(&Position(vec![0]), ALL).await.unwrap().entries {
        named.extend(entry.damage().iter().flat_map(|damage| damage.sessions.clone()));
        entries += entry.damage().map_or(1, |damage| damage.entries);
    }
    assert_eq!((&named, entries), (&failed, 3 * EVENTS));
    assert_eq!(store.troubles().damaged_sessions, failed);
    failed
}

#[tokio::test]
async fn a_flipped_bit_anywhere_takes_only_the_session_whose_event_it_is_in() {
    let (data, places) = ledger().await;
    let (saved, mut rng) = (data.path.with_extension("saved"), fastrand::Rng::with_seed(1));
    copy_dir(&data.path, &saved);
    for segment in [1, places.last().unwrap().2.segment] {
        copy_dir(&saved, &data.path);
        let size = fs::read(data.segment(segment)).unwrap().len() as u32;
        let starts =
            places.iter().filter(|it| it.2.segment == segment && it.1 % EVENTS < 2).map(|it| it.2.offset);
        for offset in (0..size).step_by(37).chain(starts).chain([8, size - 1]) {
            copy_dir(&saved, &data.path);
            edit(&data.segment(segment), |bytes| bytes[offset as usize] ^= 1 << rng.u8(..8));
            if rng.bool() {
                drop_index(&data);
            }
            let hit = places
                .iter()
                .filter(|(.., at)| at.segment == segment && (at.offset..at.end()).contains(&offset));
            let store = data.open().await;
            assert_eq!(
                unreadable(&store).await,
                hit.map(|it| it.0.to_owned()).collect(),
                "{segment} {offset}"
            );
            assert!(store.restoration().sessions.is_empty());
            put(&store, events("new", [1])).await;
        }
    }
}

#[tokio::test]
async fn a_flipped_bit_in_the_last_commit_before_a_crash_is_not_taken_for_a_tear() {
    for (is_in_the_entry, back) in
        [(true, Some(60)), (true, None), (false, Some(1)), (false, Some(TRAILER_BYTES))]
    {
        let (data, store) = Data::<false>::with_events(2).await;
        let index = &store.store.index;
        let (end, last) =
            (index.memory().head.offset, index.locations(&index.record("a").unwrap().unwrap()).unwrap()[1]);
        drop(store);
        edit(&data.segment(1), |bytes| {
            bytes[back.map_or(last.offset as usize + 2, |back| end as usize - back)] ^= 1
        });
        let store = data.open().await;
        match store.fetch("a", vec![2]).await {
            Ok(kept) => assert!(!is_in_the_entry && kept == events("a", [2])),
            Err(error) => assert!(is_in_the_entry && matches!(error, StoreError::Damaged { .. })),
        }
        assert_eq!(data.reopen(store).await.troubles().damaged_places, u64::from(is_in_the_entry));
    }
}

#[tokio::test]
async fn lost_events_of_no_known_session_put_every_earlier_approval_in_doubt() {
    let (data, places) = ledger().await;
    let last = place_of(&places, "s1", EVENTS);
    edit(&data.segment(last.segment), |bytes| bytes[last.offset as usize..last.end() as usize].fill(0));
    let store = data.open().await;
    assert_eq!(unreadable(&store).await, ["s1".to_owned()].into());
    assert!(store.restoration().sessions.is_empty());
    let epoch = store.epoch();
    store.close().await.unwrap();

    drop_index(&data);
    let store = data.open().await;
    assert_eq!(Vec::from_iter(store.restoration().sessions.keys()), ["s0", "s1"]);
    assert!(store.has_unattributed_losses() && store.epoch() != epoch);
    put(&store, events("s1", [EVENTS])).await;
    assert_eq!(data.reopen(store).await.restoration().sessions["s1"].last_seq, EVENTS - 1);
}

#[tokio::test]
async fn an_erasure_goes_past_damage_and_erasing_the_damaged_session_ends_it() {
    let (data, places) = ledger().await;
    flip(&data, place_of(&places, "s1", 3));
    let store = data.open().await;
    erase(&store, "s0").await;
    assert!(!data.holds(&secret("s0")));
    store.close().await.unwrap();

    drop_index(&data);
    let store = data.open().await;
    assert_eq!(store.troubles().damaged_sessions, ["s1".to_owned()].into());
    erase(&store, "s1").await;
    assert!(!data.holds("secret of s1") && store.troubles().damaged_places == 0);
    assert_eq!(read_all(&data.reopen(store).await, "s2").await.len() as u64, EVENTS);
    assert_eq!(verify(&data.path).unwrap().events, EVENTS);
}

#[tokio::test]
async fn an_erasure_blanks_a_hole_that_nobody_knows_to_be_the_sessions() {
    let data = Data::<true>::closed_with_events(30).await;
    let store = data.open().await;
    let index = &store.store.index;
    let earlier = index.locations(&index.record("a").unwrap().unwrap()).unwrap()[29];
    for seq in 1..=30 {
        put(&store, events("filler", [seq])).await;
    }
    put(&store, events("a", [31])).await;
    let last = index.locations(&index.record("a").unwrap().unwrap()).unwrap()[30];
    assert_ne!(earlier.segment, last.segment);
    store.close().await.unwrap();
    edit(&data.segment(last.segment), |bytes| bytes[last.offset as usize..][..16].fill(0));
    drop_index(&data);
    erase(&data.open().await, "a").await;
    assert!(!data.holds(&secret("a")));
}

#[tokio::test]
async fn a_damaged_tombstone_outlasts_a_scrub_of_its_segment() {
    let (data, store) = Data::<true>::with_events(1).await;
    let start = store.store.index.memory().head.offset as usize;
    erase(&store, "a").await;
    put(&store, events("b", [1])).await;
    store.close().await.unwrap();
    // The scrub has made one gap of the event and its trailer, and the tombstone comes next.
    edit(&data.segment(1), |bytes| bytes[start + 12] ^= 1);
    drop_index(&data);
    let store = data.open().await;
    store.store.log.scrub(1, &BTreeSet::new(), |hole| store.store.fate(hole)).unwrap();
    assert_eq!(data.reopen(store).await.session("a").await.unwrap(), Presence::Erased);
}

#[tokio::test]
async fn a_salvage_names_what_a_cut_or_missing_newest_segment_took_if_the_index_knows() {
    let harms: [fn(&Path); 2] =
        [|file| fs::remove_file(file).unwrap(), |file| edit(file, |bytes| bytes.truncate(90))];
    for harm in harms {
        let ((data, _), into) = (ledger().await, Data::<true>::default());
        harm(&data.newest_segment());
        let losses = salvage(&data.path, &into.path).unwrap().losses;
        assert_eq!(losses.unattributed, 0);
        assert!(
            SESSIONS.iter().all(|session| losses.sessions[*session].last() == Some(&EVENTS)),
            "{losses:?}"
        );
    }
}

#[tokio::test]
async fn a_salvage_needs_no_header_and_never_writes_into_the_damaged_folder() {
    let (data, into) = (Data::<false>::closed_with_events(3).await, Data::<true>::default());
    edit(&data.segment(1), |bytes| bytes[..30].fill(0));
    std::os::unix::fs::symlink(&data.path, data.path.with_extension("link")).unwrap();
    assert!(salvage(&data.path, &data.path.with_extension("link").join("new")).is_err());
    assert_eq!(salvage(&data.path, &into.path).unwrap().events, 3);
}

#[tokio::test]
async fn a_salvage_keeps_every_readable_event_and_closes_what_is_not_whole() {
    for has_index in [true, false] {
        let ((data, places), into) = (ledger().await, Data::<true>::default());
        [("s0", 3), ("s1", EVENTS)]
            .into_iter()
            .for_each(|(name, seq)| flip(&data, place_of(&places, name, seq)));
        if !has_index {
            drop_index(&data);
        }
        let before = files(&data.path);
        let losses = salvage(&data.path, &into.path).unwrap().losses;
        assert!(files(&data.path) == before);
        assert_eq!(
            (losses.sessions, losses.unattributed),
            ([("s0".into(), vec![3]), ("s1".into(), vec![EVENTS])].into(), 0)
        );

        let store = into.open().await;
        for (session, lost) in [("s0", vec![3]), ("s1", vec![EVENTS]), ("s2", vec![])] {
            let kept = read_all(&store, session).await;
            assert_eq!(
                Vec::from_iter(kept.iter().filter(|event| event.is_lost()).map(|event| event.seq)),
                lost
            );
            assert_eq!(kept[3..7], events(session, 4..=7));
            let Presence::Live(summary) = store.session(session).await.unwrap() else { panic!() };
            assert_eq!((summary.closed, summary.held.is_empty()), (!lost.is_empty(), !lost.is_empty()));
        }
        assert!(store.restoration().sessions["s2"].had_approvals);
    }
}

#[tokio::test]
async fn a_salvage_does_without_a_segment_its_header_or_its_end() {
    let harms: [fn(&Path); 3] = [
        |file| fs::remove_file(file).unwrap(),
        |file| edit(file, |bytes| bytes[..200].fill(0)),
        |file| edit(file, |bytes| bytes.truncate(700)),
    ];
    for (harm, has_index) in harms.into_iter().flat_map(|harm| [(harm, true), (harm, false)]) {
        let ((data, _), into) = (ledger().await, Data::<true>::default());
        harm(&data.segment(1));
        assert!(data.refusal().to_string().contains("interlog salvage"));
        if !has_index {
            drop_index(&data);
        }
        let losses = salvage(&data.path, &into.path).unwrap().losses;
        assert!(!losses.sessions.is_empty() && losses.unattributed == 0, "{losses:?}");
        let store = into.open().await;
        for session in SESSIONS {
            let kept = read_all(&store, session).await;
            let lost = Vec::from_iter(kept.iter().filter(|event| event.is_lost()).map(|event| event.seq));
            assert_eq!(lost, losses.sessions.get(session).cloned().unwrap_or_default());
            assert_eq!(kept[EVENTS as usize - 1..][..1], events(session, [EVENTS]));
        }
    }
}

#[tokio::test]
async fn a_backup_of_a_damaged_ledger_says_what_it_lacks() {
    let ((data, places), into) = (ledger().await, Data::<true>::default());
    flip(&data, place_of(&places, "s2", 1));
    let (sender, mut chunks) = tokio::sync::mpsc::channel(100);
    data.open().await.backup(sender).await.unwrap();
    let backup = Vec::from_iter(std::iter::from_fn(|| chunks.try_recv().ok()).flatten());
    let losses = losses_in(&backup[..]).unwrap();
    assert_eq!(losses.sessions, [("s2".into(), vec![1])].into());
    assert!(
        restore_with_nothing_lost(&backup[..], &into.path)
            .unwrap_err()
            .to_string()
            .contains("events are lost")
    );
    assert_eq!(restore(&backup[..], &into.path).unwrap().losses, losses);
}

#[tokio::test]
async fn a_lost_policy_stops_the_start_and_is_salvaged_as_one_that_denies_everything() {
    let harms: [fn(&Path); 2] = [
        |file| fs::remove_file(file).unwrap(),
        |file| fs::write(file, fs::read_to_string(file).unwrap().replace("é", "e")).unwrap(),
    ];
    for harm in harms {
        let ((data, store), into) = (Data::<true>::with_events(1).await, Data::<true>::default());
        store.add_policy(policies::version(1)).await.unwrap();
        drop(store);
        harm(&data.path.join("policies.json"));
        assert!(matches!(data.refusal(), StoreError::PolicyLost { .. }));
        assert!(salvage(&data.path, &into.path).unwrap().notes.concat().contains("every call is denied"));
        assert!(into.open().await.policies(u64::MAX, 1).await.unwrap()[0].text.contains(r#"then = "deny""#));
    }
}
