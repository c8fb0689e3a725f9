//! Checks a whole data folder, and changes nothing in it.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use super::backup::Loss;
use super::checkpoints::Checkpoints;
use super::disk::Access;
use super::folder::Folder;
use super::index::home::Home;
use super::index::keys::{self, BEGUN, FINISHED, LANDMARK, RECORD};
use super::index::{Index, Mark, Record};
use super::log::frame::{Frame, GAP_BYTES};
use super::log::{self, Log, Met, Place};
use super::policies::Versions;
use super::{Options, open, table, tokens};
use crate::error::{At, StoreResult};

/// What a sound log holds, and how the index compares with it. Damage to the log is an error instead.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The ledger's id.
    pub ledger: String,
    /// Files of the log.
    pub segments: u64,
    /// Live sessions.
    pub sessions: u64,
    /// Their events.
    pub events: u64,
    /// Tombstones.
    pub erased_sessions: u64,
    /// Exporters' checkpoints.
    pub checkpoints: u64,
    /// Tokens, revoked ones too.
    pub tokens: u64,
    /// What the next start will put right by itself, such as a torn last commit or a missing index.
    pub notes: Vec<String>,
    /// Each way in which the index differs from a replay. Deleting the `index` folder cures them all.
    pub differences: Vec<String>,
    /// After a restore or a salvage, what damage had taken from the ledger that it came from.
    #[serde(skip_serializing_if = "Losses::is_empty")]
    pub losses: Losses,
}

/// Entries that could not be read.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Losses {
    /// The seqs of the events that each session has lost.
    pub sessions: BTreeMap<String, Vec<u64>>,
    /// How many more there were, of sessions that cannot be told.
    pub unattributed: u64,
}

impl Losses {
    /// Whether nothing was lost.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn add(&mut self, Loss { entries, events }: Loss) {
        self.unattributed = self.unattributed.saturating_add(entries.saturating_sub(events.len() as u64));
        events.into_iter().for_each(|(session, seq)| self.sessions.entry(session).or_default().push(seq));
    }
}

/// Checks every checksum, that positions and seqs follow on, and that the index equals a replay of the log.
///
/// No server may have the folder open. The replay is built in the system's temporary folder.
pub fn verify(dir: &Path) -> StoreResult<Report> {
    let data = Folder::real(dir);
    if !dir.is_dir() {
        return Err(open::no_ledger(&data));
    }
    let _lock = data.disk.try_lock(dir)?;
    inspect(&data)
}

pub(super) fn inspect(data: &Folder) -> StoreResult<Report> {
    let survey = open::survey(data)?;
    let (identity, options) = (survey.identity, Options { checked_bytes: u64::MAX, ..Options::default() });
    Versions::load(data, survey.policies())?;
    let home = Home::new(data, identity);
    let (tail, trust) = open::check(&survey, home.trusted_mark(), &options)?;
    let mut report = Report {
        ledger: identity.ledger.to_string(),
        segments: survey.newest().into(),
        checkpoints: Checkpoints::load(data)?.checkpoints.len() as u64,
        tokens: tokens::require(data)?.len() as u64,
        ..Report::default()
    };
    let log = Log::new(data.child(log::DIR), survey.starts);
    check_gaps(&data.child(log::DIR), &log, tail.end)?;

    let scratch = tempfile::tempdir().at(&std::env::temp_dir())?;
    let load = |name: &str, mark| {
        let table = table::sled::open(&scratch.path().join(name))?;
        let index = Index::load(table, identity, mark, (&log, tail.end), &options)?;
        index.checkpoint().map(|_| index)
    };
    let replayed = load("replayed", Mark::default())?;
    count(&replayed, &mut report)?;
    if tail.torn_bytes > 0 {
        report.notes.push(format!("a torn last commit of {} bytes will be dropped", tail.torn_bytes));
    }
    if !replayed.memory().remains.sessions.is_empty() {
        report.notes.push("an erasure was cut short, and will be finished".into());
    }
    match trust {
        Ok(mark) => {
            table::sled::copy(&home.table_path(), &scratch.path().join("stored"))?;
            let compared = load("stored", mark).and_then(|stored| differences(&stored, &replayed));
            report.differences = compared.unwrap_or_else(|error| vec![error.to_string()]);
        }
        Err(reason) => report.notes.push(format!("the index will be rebuilt: {reason}")),
    }
    Ok(report)
}

/// Fails at the first hole, or gap that is not all zeros: no checksum covers the inside of one.
fn check_gaps(folder: &Folder, log: &Log, end: Place) -> StoreResult<()> {
    log.walk(log.scanner(Place::BEGINNING, end)?, end, |met| {
        let scanned = match met {
            Met::Frame(scanned) => scanned,
            Met::Hole(hole) => return Err(hole.error()),
        };
        let Frame::Gap(gap) = scanned.frame else { return Ok(true) };
        let file = folder.open(&log::segment_name(scanned.before.segment), Access::Read)?;
        let inside = file.read((scanned.before.offset + GAP_BYTES).into(), (gap.span - GAP_BYTES).into())?;
        if inside.iter().all(|byte| *byte == 0) {
            Ok(true)
        } else {
            Err(scanned.damaged("a gap is not empty"))
        }
    })
}

fn count(index: &Index, report: &mut Report) -> StoreResult<()> {
    index.scan(keys::under(vec![RECORD]), false, |key, _| {
        let record = index.record(&keys::name(key, 1))?.unwrap_or_default();
        *if record.erased { &mut report.erased_sessions } else { &mut report.sessions } += 1;
        report.events += record.summary.last_seq;
        Ok(true)
    })
}

/// Both indexes have just had a checkpoint.
pub(super) fn differences(stored: &Index, replayed: &Index) -> StoreResult<Vec<String>> {
    let mut found = Vec::new();
    let everything = || keys::under(Vec::new());
    replayed.scan(everything(), false, |key, expected| {
        match stored.get(key)? {
            None => found.push(format!("the index lacks {}", keys::describe(key))),
            Some(value) if !agree(key, &value, expected) => {
                found.push(format!("the index is wrong about {}", keys::describe(key)));
            }
            Some(_) => {}
        }
        Ok(true)
    })?;
    stored.scan(everything(), false, |key, _| {
        // The landmarks of erased events stay; the feed checks each one that it uses.
        if key.first() != Some(&LANDMARK) && replayed.get(key)?.is_none() {
            found.push(format!("the log does not have {}", keys::describe(key)));
        }
        Ok(true)
    })?;
    Ok(found)
}

fn agree(key: &[u8], stored: &[u8], replayed: &[u8]) -> bool {
    // A replay cannot know where erased events once were.
    let tombstone = |bytes| Record::decode("", bytes).filter(|it| it.erased).map(|it| it.position);
    let is_record = key.first() == Some(&RECORD);
    stored == replayed
        || [BEGUN, FINISHED].contains(&key)
        || is_record && tombstone(stored).is_some() && tombstone(stored) == tombstone(replayed)
}
