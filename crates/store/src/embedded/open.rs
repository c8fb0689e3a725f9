//! Start-up: first every check that can refuse, which changes nothing, and only then recovery.

use parking_lot::Mutex;
use uuid::Uuid;

use super::Options;
use super::blocking::BlockingStore;
use super::checkpoints::Checkpoints;
use super::disk::Lock;
use super::folder::Folder;
use super::index::home::{self, Home};
use super::index::{Index, Mark};
use super::log::check::{Extent, Survey, Tail};
use super::log::{self, Log, Place, Writer};
use super::tokens::{self, TokenCache};
use crate::backend::Identity;
use crate::error::{StoreError, StoreResult};

impl BlockingStore {
    pub fn open(data: Folder, options: Options) -> StoreResult<Self> {
        data.create()?;
        let lock = data.disk.try_lock(&data.path)?;
        Self::open_locked(data, options, lock)
    }

    pub fn open_locked(data: Folder, options: Options, lock: Lock) -> StoreResult<Self> {
        for folder in [&data, &data.child(log::DIR), &data.child(home::DIR)] {
            data.disk.check_writable(&folder.path)?;
        }
        let checkpoints = Checkpoints::load(&data)?;
        let survey = match Survey::take(&data)? {
            Some(survey) => survey,
            None => create(&data, &options)?,
        };
        let (identity, tokens) = (survey.identity, TokenCache::load(&data)?);
        let home = Home::new(&data, identity);
        let (tail, mark) = check(&survey, home.trusted_mark(), &options)?;

        if tail.torn_bytes > 0 {
            tracing::warn!(
                bytes = tail.torn_bytes,
                "dropping a torn last commit, which was never acknowledged"
            );
        }
        let writer = Writer::recover(data.child(log::DIR), identity, tail, options.segment_bytes)?;
        // A killed process may have left a new name here unsynced.
        data.sync()?;
        Extent::record(&data, writer.end())?;
        let log = Log::new(data.child(log::DIR), survey.starts);
        let index = load_index(&home, identity, mark, (&log, writer.end()), &options)?;
        let store = Self {
            data,
            options,
            identity,
            log,
            index,
            home,
            tokens,
            stopped: Default::default(),
            bookmarks: Mutex::default(),
            purging: Mutex::default(),
            writer: Mutex::new(writer),
            indexing: Mutex::default(),
            checkpoints: Mutex::new(checkpoints),
            lock: Mutex::new(Some(lock)),
        };
        store.purge()?;
        Ok(store)
    }
}

pub(super) fn new_epoch() -> u64 {
    // Each half has a few fixed bits, in other places.
    let (high, low) = Uuid::new_v4().as_u64_pair();
    high ^ low
}

fn create(data: &Folder, options: &Options) -> StoreResult<Survey> {
    if data.has(log::STAGING_DIR)? {
        return Err(data.unfit("holds a restore that was cut short. Empty it, and restore again"));
    }
    if !Checkpoints::load(data)?.checkpoints.is_empty() {
        return Err(data.unfit("has checkpoints but no log. Restore a backup, or empty it to start anew"));
    }
    if Home::is_taken(data)? {
        return Err(data.unfit("has an `index` folder that is not Interlog's. Choose another data folder"));
    }
    tokens::prepare(data)?;
    let identity = Identity { ledger: Uuid::new_v4(), epoch: new_epoch() };
    Writer::create(data.child(log::DIR), identity, options.segment_bytes)?;
    survey(data)
}

/// Surveys a ledger that must be there.
pub(super) fn survey(data: &Folder) -> StoreResult<Survey> {
    Survey::take(data)?.ok_or_else(|| no_ledger(data))
}

pub(super) fn no_ledger(data: &Folder) -> StoreError {
    data.unfit("holds no ledger. Name the data folder that `interlog serve` was given")
}

/// The mark of an index that can be used, or why it must be rebuilt.
pub(super) type Trust = Result<Mark, &'static str>;

/// Checks the newest part of the log, and all that start-up will go on to read.
pub(super) fn check(survey: &Survey, trust: Trust, options: &Options) -> StoreResult<(Tail, Trust)> {
    let Ok(mark) = &trust else { return Ok((survey.check(1, Place::BEGINNING)?.0, trust)) };
    let oldest = mark.remains.segments.first().map_or(mark.place.segment, |it| mark.place.segment.min(*it));
    match survey.check(survey.reach(options.checked_bytes).min(oldest), mark.place)? {
        (tail, true) => Ok((tail, trust)),
        (_, false) => check(survey, Err("it does not match the log"), options),
    }
}

fn load_index(
    home: &Home,
    identity: Identity,
    trust: Trust,
    log: (&Log, Place),
    options: &Options,
) -> StoreResult<Index> {
    let load = |mark| Index::load(home.open_table()?, identity, mark, log, options);
    let index = trust.map_err(String::from).and_then(|mark| load(mark).map_err(|error| error.to_string()));
    let index = index.or_else(|reason| {
        if log.1.position > 0 {
            tracing::info!(reason, entries = log.1.position, "rebuilding the index from the log");
        }
        home.clear()?;
        load(Mark::default())
    })?;
    let mark = index.memory().mark.clone();
    home.note_open(mark)?;
    Ok(index)
}
