//! The real store on a simulated disk. Each seed is one history of calls, faults, kills and power cuts.
//!
//! `INTERLOG_SEEDS` sets how many seeds run: 1,000 by default where `CI` is set, and 150 elsewhere.

mod disk;
mod full_disk;
mod model;
mod table;

use std::collections::BTreeSet;
use std::env;
use std::panic::catch_unwind;
use std::sync::Arc;

use fastrand::Rng;
use interlog_core::model::{Event, PartState};

use self::disk::{Fault, Sabotage, SimulatedDisk};
use self::model::{Change, Model};
use super::Options;
use super::blocking::BlockingStore;
use super::folder::Folder;
use crate::backend::{Entry, Prepared, Write, Written};
use crate::contract::sample::{adoption, change, erasure, padded, question, secret, write};
use crate::error::{StoreError, StoreResult};

const FAULTS: [Fault; 3] = [Fault::Crash, Fault::FailedSync, Fault::Full];
const LIVES: usize = 10;
const USUAL_SEEDS: u64 = 150;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Activity {
    Recovery,
    Commit,
    Rollover,
    IndexCheckpoint,
    ExporterCheckpoint,
    Erasure,
    Close,
}

struct Simulation {
    rng: Rng,
    disk: SimulatedDisk,
    options: Options,
    model: Model,
    /// The change under way. After a fault it may or may not be stored.
    unknown: Option<Change>,
    activity: Activity,
    /// Sessions whose erasure was acknowledged, or has been finished by a start.
    scrubbed: usize,
}

impl Simulation {
    /// Returns which faults struck which activities.
    fn run(seed: u64, sabotage: Option<Sabotage>) -> BTreeSet<(Activity, Fault)> {
        let mut rng = Rng::with_seed(seed);
        let disk = SimulatedDisk::default();
        disk.state().rng = rng.fork();
        disk.state().sabotage = sabotage;
        let (segment_bytes, checked_bytes, index_entries) =
            (rng.u64(200..6_000), rng.u64(..4_000), rng.u64(2..40));
        let options = Options { segment_bytes, checked_bytes, index_entries, ..Options::default() };
        let (model, activity) = (Model::default(), Activity::Recovery);
        let mut simulation = Self { rng, disk, options, model, unknown: None, activity, scrubbed: 0 };
        let struck = (0..LIVES).filter_map(|_| simulation.live()).collect();
        simulation.start().unwrap();
        struck
    }

    /// One life of the process.
    fn live(&mut self) -> Option<(Activity, Fault)> {
        if self.rng.u8(..4) == 0 {
            self.plan_fault(30);
        }
        let outcome = self
            .start()
            .and_then(|store| self.work(&store).inspect_err(|error| self.assert_stopped(&store, error)));
        let struck = self.disk.state().struck;
        assert!(outcome.is_ok() || struck.is_some(), "failed with no fault: {outcome:?}");
        self.disk.state().restart(self.rng.bool());
        self.assert_scrubbed();
        struck.map(|fault| (self.activity, fault))
    }

    fn plan_fault(&mut self, within_steps: u32) {
        let fault = FAULTS[self.rng.usize(..FAULTS.len())];
        let within_steps = if fault == Fault::Crash { within_steps } else { within_steps.div_ceil(2) };
        self.disk.state().planned.get_or_insert((fault, self.rng.u32(..within_steps)));
    }

    fn start(&mut self) -> StoreResult<BlockingStore> {
        self.activity = Activity::Recovery;
        let store = BlockingStore::open(
            Folder { disk: Arc::new(self.disk.clone()), path: "/data".into() },
            self.options,
        )?;
        store.purge()?;
        // What a start shows has been served, and counts as acknowledged from here on.
        if let Some(change) = self.unknown.take().filter(|change| self.model.sees(&store, change)) {
            self.model.apply(change);
        }
        self.scrubbed = self.model.erased.len();
        self.model.assert_matches(&store);
        self.assert_scrubbed();
        Ok(store)
    }

    fn work(&mut self, store: &BlockingStore) -> StoreResult<()> {
        for _ in 0..self.rng.usize(..12) {
            if self.rng.u8(..6) == 0 {
                let within_steps = self.rng.u32(1..30);
                self.plan_fault(within_steps);
            }
            match self.rng.u8(..12) {
                0 => self.erase(store)?,
                1 => self.set_checkpoint(store)?,
                2 | 3 => {
                    self.activity = Activity::IndexCheckpoint;
                    store.index_backlog(0)?;
                }
                _ => self.commit(store)?,
            }
            self.unknown.take().into_iter().for_each(|change| self.model.apply(change));
            self.scrubbed = self.model.erased.len();
        }
        self.activity = Activity::Close;
        if self.rng.u8(..3) == 0 { store.close() } else { Ok(()) }
    }

    fn commit(&mut self, store: &BlockingStore) -> StoreResult<()> {
        self.activity = if store.writer.lock().is_full() { Activity::Rollover } else { Activity::Commit };
        let sessions: BTreeSet<_> = (0..self.rng.usize(1..4)).map(|_| self.session()).collect();
        let batches: Vec<_> = sessions.iter().map(|session| self.batch(session)).collect();
        let entries = batches.iter().flatten().map(|event| Entry::Event(event.clone().into()));
        self.unknown = Some(Change::Commit(entries.collect()));
        let outcomes =
            store.commit(&batches.into_iter().map(|events| prepare(write(events))).collect::<Vec<_>>())?;
        assert!(outcomes.iter().all(|outcome| *outcome == Written::Stored));
        Ok(())
    }

    /// One of four names that are not erased.
    fn session(&mut self) -> String {
        let mut names =
            (0..).map(|number| format!("s{number}")).filter(|name| !self.model.erased.contains(name));
        names.nth(self.rng.usize(..4)).unwrap()
    }

    fn batch(&mut self, session: &str) -> Vec<Event> {
        let summary = self.model.live.get(session).cloned().unwrap_or_default();
        let (rng, mut held) = (&mut self.rng, summary.held.into_keys());
        let count = if rng.u8(..40) == 0 { 50 } else { rng.u64(1..3) };
        let event = |seq| match (rng.u8(..8), held.next()) {
            (0, _) => adoption(session, seq, if rng.bool() { "p" } else { "q" }),
            (1, _) => question(session, seq, rng.u64(..50), rng.bool().then(|| rng.u64(..50))),
            (2, Some(part)) => change(session, seq, part, PartState::Approved),
            (3, Some(part)) => change(session, seq, part, PartState::Submitted),
            _ => padded(session, seq, rng.usize(..100)),
        };
        (summary.last_seq + 1..=summary.last_seq + count).map(event).collect()
    }

    fn erase(&mut self, store: &BlockingStore) -> StoreResult<()> {
        self.activity = Activity::Erasure;
        let erasures: Vec<_> =
            self.model.live.keys().filter(|_| self.rng.u8(..3) == 0).map(|it| erasure(it)).collect();
        self.unknown =
            Some(Change::Commit(erasures.iter().map(|it| Entry::Erased(it.tombstone.clone())).collect()));
        let tombstones: Vec<_> = erasures.into_iter().map(|erase| prepare(Write::Tombstone(erase))).collect();
        assert!(store.commit(&tombstones)?.iter().all(|outcome| *outcome == Written::Stored));
        store.purge()
    }

    fn set_checkpoint(&mut self, store: &BlockingStore) -> StoreResult<()> {
        self.activity = Activity::ExporterCheckpoint;
        let (name, position) = (format!("exporter {}", self.rng.u8(..2)), self.model.log.len() as u64);
        self.unknown = Some(Change::Checkpoint(name.clone(), position));
        store.set_checkpoint(name, Some(position))
    }

    /// After a fault the store writes nothing more, and still serves what it acknowledged.
    fn assert_stopped(&mut self, store: &BlockingStore, error: &StoreError) {
        if !matches!(error, StoreError::ScrubPending) {
            let refused = store.commit(&[prepare(write(vec![padded("late", 1, 0)]))]);
            assert!(matches!(refused, Err(StoreError::Stopped(_))), "{refused:?}");
        }
        // An erasure can fail after its tombstone is stored.
        let stored =
            |change: &mut Change| self.activity == Activity::Erasure && self.model.sees(store, change);
        self.unknown.take_if(stored).into_iter().for_each(|change| self.model.apply(change));
        if self.activity != Activity::Close && self.disk.state().struck != Some(Fault::Crash) {
            self.model.assert_matches(store);
            store.discard_failed_index();
        }
    }

    fn assert_scrubbed(&self) {
        for session in &self.model.erased[..self.scrubbed] {
            assert!(!self.disk.state().holds(&secret(session)), "values of {session} are on the disk");
        }
    }
}

#[test]
fn no_fault_loses_what_was_acknowledged() {
    let usual = if env::var_os("CI").is_some() { 1_000 } else { USUAL_SEEDS };
    let seeds = env::var("INTERLOG_SEEDS").map_or(usual, |count| count.parse().expect("INTERLOG_SEEDS"));
    let mut struck = BTreeSet::new();
    for seed in 0..seeds {
        struck.extend(
            catch_unwind(|| Simulation::run(seed, None)).unwrap_or_else(|_| panic!("seed {seed} fails")),
        );
    }
    let activities = Activity::Close as usize + 1;
    assert!(
        seeds < USUAL_SEEDS || struck.len() == activities * FAULTS.len(),
        "faults struck only {struck:?}"
    );
}

#[test]
fn the_simulation_fails_when_syncs_do_nothing() {
    for sabotage in [Sabotage::FileSyncsDoNothing, Sabotage::FolderSyncsDoNothing] {
        let failures =
            (0..10).filter(|seed| catch_unwind(|| Simulation::run(*seed, Some(sabotage))).is_err());
        assert!(failures.count() >= 5, "{sabotage:?} goes unnoticed");
    }
}

fn prepare(write: Write) -> Prepared {
    Prepared::new(write, super::log::frame::put_event)
}
