//! Start-up: first every check that can refuse, which changes nothing, and only then recovery.

use std::sync::Arc;

use parking_lot::Mutex;

use super::blocking::BlockingStore;
use super::checkpoints::Checkpoints;
use super::disk::{Access, Lock};
use super::folder::Folder;
use super::index::home::{self, Home};
use super::index::{Index, Mark};
use super::log::check::{Extent, Survey, Tail};
use super::log::{self, Log, Place, Writer};
use super::policies::Versions;
use super::restored::Doubts;
use super::table::Table;
use super::table::memory::MemoryTable;
use super::tokens::{self, TokenCache};
use super::{Options, audit, notes};
use crate::backend::Identity;
use crate::error::{StoreError, StoreResult};

const DISK_IS_FULL: &str = "the disk was full when it started. Free some space, then restart Interlog";

/// What the checks have found.
pub(super) struct Checked {
    data: Folder,
    options: Options,
    identity: Identity,
    log: Log,
    home: Home,
    pub tail: Tail,
    pub trust: Trust,
    tokens: TokenCache,
    checkpoints: Checkpoints,
    doubts: Doubts,
    policies: Versions,
}

impl BlockingStore {
    /// Opens the store, or on a full disk opens it for reads.
    pub fn start(data: Folder, options: Options) -> StoreResult<Self> {
        let is_new = data.child(log::DIR).list()?.is_empty();
        if is_new || data.has_room(0) {
            match Self::open(data.clone(), options) {
                Err(error) if !is_new && (error.is_full_disk() || !data.has_room(0)) => {}
                opened => return opened,
            }
        }
        let lock = data.disk.try_lock(&data.path)?;
        let checked = Checked::new(data.clone(), options, survey(&data)?, |_| Err("the disk is full"))?;
        // Where even that needs room, a sync is all that can be done.
        match Writer::secure(&data.child(log::DIR), &checked.tail) {
            Err(error) if error.is_full_disk() => checked.sync_newest()?,
            secured => secured?,
        }
        tracing::error!(cause = DISK_IS_FULL, "the store serves reads only");
        checked.for_reads(Box::new(MemoryTable::default()), DISK_IS_FULL, lock)
    }

    pub fn open(data: Folder, options: Options) -> StoreResult<Self> {
        data.create()?;
        let lock = data.disk.try_lock(&data.path)?;
        Self::open_locked(data, options, lock)
    }

    pub fn open_locked(data: Folder, options: Options, lock: Lock) -> StoreResult<Self> {
        for folder in [&data, &data.child(log::DIR), &data.child(home::DIR)] {
            data.disk.check_writable(&folder.path)?;
        }
        notes::load(&data)?;
        let survey = match Survey::take(&data)? {
            Some(survey) => survey,
            None => create(&data, &options)?,
        };
        let store = Checked::new(data, options, survey, Home::trusted_mark)?.recover(lock)?;
        store.open_extracts()?;
        match store.purge() {
            Err(error @ (StoreError::ScrubPending | StoreError::Damaged { .. })) => {
                tracing::warn!(%error, "an erasure is not finished");
            }
            purged => purged?,
        }
        Ok(store)
    }
}

impl Checked {
    pub fn new(
        data: Folder,
        options: Options,
        survey: Survey,
        trust: fn(&Home) -> Trust,
    ) -> StoreResult<Self> {
        let policies = Versions::load(&data, survey.policies())?;
        Self::with_policies(data, options, survey, trust, policies)
    }

    pub fn with_policies(
        data: Folder,
        options: Options,
        survey: Survey,
        trust: fn(&Home) -> Trust,
        policies: Versions,
    ) -> StoreResult<Self> {
        let (checkpoints, tokens, doubts) =
            (Checkpoints::load(&data)?, TokenCache::load(&data)?, Doubts::load(&data)?);
        let (identity, home) = (survey.identity, Home::new(&data, survey.identity));
        let (tail, trust) = check(&survey, trust(&home), &options)?;
        let log = Log::new(data.child(log::DIR), survey.starts);
        Ok(Self { data, options, identity, log, home, tail, trust, tokens, checkpoints, doubts, policies })
    }

    /// A store that changes nothing. The table must go as far as `trust` says, and be empty if there is none.
    pub fn for_reads(self, table: Box<dyn Table>, why: &str, lock: Lock) -> StoreResult<BlockingStore> {
        let (mark, end) = (self.trust.clone().unwrap_or_default(), self.tail.end);
        let index = Index::load(table, self.identity, mark, (&self.log, end), &self.options)?;
        let (writer, doubts) =
            (Writer::idle(self.data.child(log::DIR), self.identity, end)?, self.doubts.completed(&index)?);
        let store = self.into_store(index, writer, doubts, lock)?;
        store.stopped.get_or_init(|| why.into());
        Ok(store)
    }

    fn sync_newest(&self) -> StoreResult<()> {
        self.data.child(log::DIR).open(&log::segment_name(self.tail.end.segment), Access::Read)?.sync()
    }

    fn recover(self, lock: Lock) -> StoreResult<BlockingStore> {
        let Self { data, options, identity, log, home, tail, .. } = &self;
        if tail.torn_bytes > 0 {
            tracing::warn!(
                bytes = tail.torn_bytes,
                "dropping a torn last commit, which was never acknowledged"
            );
        }
        let writer = Writer::recover(data.child(log::DIR), *identity, tail, options.segment_bytes)?;
        // A killed process may have left a new name here unsynced.
        data.sync()?;
        Extent::record(data, writer.end(), self.policies.newest())?;
        let index = load_index(home, *identity, self.trust.clone(), (log, writer.end()), options)?;
        let doubts = self.doubts.completed(&index)?;
        if doubts != self.doubts {
            doubts.save(data)?;
        }
        self.into_store(index, writer, doubts, lock)
    }

    fn into_store(
        self,
        index: Index,
        writer: Writer,
        doubts: Doubts,
        lock: Lock,
    ) -> StoreResult<BlockingStore> {
        let Self { data, options, identity, log, home, tail, tokens, checkpoints, policies, .. } = self;
        if index.memory().doubtful_until.is_some() {
            tracing::error!(
                "entries of unknown sessions are lost; calls that were approved before them are unknown"
            );
        }
        let store = BlockingStore {
            imports: audit::imports(&data)?.into(),
            data,
            options,
            identity,
            log,
            index,
            home,
            tokens,
            restoration: Arc::new(doubts.restoration),
            policies: Mutex::new(Arc::new(policies)),
            holes: Mutex::default(),
            stopped: Default::default(),
            bookmarks: Mutex::default(),
            purging: Mutex::default(),
            writer: Mutex::new(writer),
            indexing: Mutex::default(),
            checkpoints: Mutex::new(checkpoints),
            channels: Default::default(),
            extracts: Default::default(),
            lock: Mutex::new(Some(lock)),
        };
        tail.holes.iter().try_for_each(|hole| store.lost_in(hole).map(drop))?;
        Ok(store)
    }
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
    Writer::create(data.child(log::DIR), Identity::fresh(), options.segment_bytes)?;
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
