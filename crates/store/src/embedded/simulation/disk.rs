//! A disk in memory that fails on cue, and forgets in a power cut whatever was not synced.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fastrand::Rng;
use parking_lot::{Mutex, MutexGuard};

use super::table::{SimulatedTable, TableState};
use crate::embedded::disk::{Access, Disk, File, Lock, Stamp};
use crate::embedded::table::Table;
use crate::error::{StoreError, StoreResult};

/// Smaller than any real one, so that small commits tear too.
const SECTOR: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// The process dies: nothing more reaches the disk.
    Crash,
    /// One sync fails, and as on Linux, its pages stay in the cache but are never written.
    FailedSync,
    /// Every write fails from here on.
    Full,
}

/// A way to break the disk's promises, to show that the simulation notices.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sabotage {
    FileSyncsDoNothing,
    FolderSyncsDoNothing,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Write,
    Sync,
    Other,
}

#[derive(Default)]
struct Inode {
    cached: Vec<u8>,
    durable: Vec<u8>,
    dirty: BTreeSet<usize>,
}

impl Inode {
    fn write_back(&mut self, size: usize, mut reaches_disk: impl FnMut() -> bool) {
        self.durable.resize(size, 0);
        for sector in std::mem::take(&mut self.dirty).into_iter().filter(|_| reaches_disk()) {
            let end = ((sector + 1) * SECTOR).min(size).min(self.cached.len());
            let range = (sector * SECTOR).min(end)..end;
            self.durable[range.clone()].copy_from_slice(&self.cached[range]);
        }
    }

    /// Any of the dirty sectors reach the disk, and the size changes all, some or none of the way.
    fn tear(&mut self, rng: &mut Rng) {
        let (old, new) = (self.durable.len(), self.cached.len());
        let size = [old, new, new, if old < new { rng.usize(old..new) } else { old }][rng.usize(..4)];
        let share = [0.0, 0.5, 0.9, 1.0][rng.usize(..4)];
        self.write_back(size, || rng.f64() < share);
    }
}

/// Names that change together, or not at all.
type Renaming = Vec<(PathBuf, Option<usize>)>;

fn rename(names: &mut BTreeMap<PathBuf, usize>, renaming: &Renaming) {
    for (path, inode) in renaming {
        match inode {
            Some(inode) => names.insert(path.clone(), *inode),
            None => names.remove(path),
        };
    }
}

#[derive(Default)]
pub struct State {
    pub rng: Rng,
    pub sabotage: Option<Sabotage>,
    /// A fault, and how many steps that it could strike go well first.
    pub planned: Option<(Fault, u32)>,
    /// The fault that has struck since the last restart.
    pub struck: Option<Fault>,
    pub table: Option<TableState>,
    /// What the system says is free.
    pub room: Option<u64>,
    boots: u64,
    inodes: Vec<Inode>,
    names: BTreeMap<PathBuf, usize>,
    durable_names: BTreeMap<PathBuf, usize>,
    unsynced_names: Vec<Renaming>,
}

impl State {
    /// Comes before each change, and fails if a fault strikes it.
    pub fn step(&mut self, step: Step, path: &Path) -> StoreResult<()> {
        let strikes = |fault| match fault {
            Fault::Crash => true,
            Fault::FailedSync => step == Step::Sync,
            Fault::Full => step == Step::Write,
        };
        match (&mut self.planned, &self.struck) {
            (Some((fault, 0)), _) if strikes(*fault) => {
                self.struck = Some(*fault);
                self.planned = None;
            }
            (Some((fault, steps)), _) if strikes(*fault) => {
                *steps -= 1;
                return Ok(());
            }
            (_, Some(fault @ (Fault::Crash | Fault::Full))) if strikes(*fault) => {}
            _ => return Ok(()),
        }
        Err(StoreError::io(
            path,
            if step == Step::Write { ErrorKind::StorageFull } else { ErrorKind::Other }.into(),
        ))
    }

    /// Ends the process, and with a power cut the kernel too.
    pub fn restart(&mut self, power_cut: bool) {
        (self.planned, self.struck) = (None, None);
        self.table.iter_mut().for_each(|table| table.restart(power_cut, &mut self.rng));
        if !power_cut {
            return;
        }
        self.boots += 1;
        for renaming in self.unsynced_names.drain(..).filter(|_| self.rng.bool()) {
            rename(&mut self.durable_names, &renaming);
        }
        self.names = self.durable_names.clone();
        for inode in self.names.values().collect::<BTreeSet<_>>() {
            let inode = &mut self.inodes[*inode];
            inode.tear(&mut self.rng);
            inode.cached = inode.durable.clone();
        }
    }

    /// Whether any file or the table has this text.
    pub fn holds(&self, text: &str) -> bool {
        let files = self.names.values().map(|inode| &self.inodes[*inode].cached);
        let values = self.table.iter().flat_map(|table| table.cached.values());
        files.chain(values).any(|bytes| String::from_utf8_lossy(bytes).contains(text))
    }

    fn rename(&mut self, renaming: Renaming) {
        rename(&mut self.names, &renaming);
        self.unsynced_names.push(renaming);
    }
}

#[derive(Clone, Default)]
pub struct SimulatedDisk(Arc<Mutex<State>>);

impl SimulatedDisk {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }

    pub fn step(&self, step: Step, path: &Path) -> StoreResult<MutexGuard<'_, State>> {
        let mut state = self.state();
        state.step(step, path).map(|()| state)
    }
}

fn is_table(path: &Path) -> bool {
    path.ends_with("sled")
}

impl Disk for SimulatedDisk {
    fn open(&self, path: &Path, access: Access) -> StoreResult<Arc<dyn File>> {
        let mut state = self.state();
        if access == Access::Create {
            state.step(Step::Write, path)?;
            let inode = state.inodes.len();
            state.inodes.push(Inode::default());
            state.rename(vec![(path.into(), Some(inode))]);
        }
        let inode = *state.names.get(path).ok_or_else(|| StoreError::io(path, ErrorKind::NotFound.into()))?;
        Ok(Arc::new(SimulatedFile { disk: self.clone(), path: path.into(), inode }))
    }

    fn stamp(&self, path: &Path) -> StoreResult<Option<Stamp>> {
        let state = self.state();
        let table = (is_table(path) && state.table.is_some()).then_some(&0);
        Ok(state.names.get(path).or(table).map(|inode| [*inode as u64; 4]))
    }

    fn rename(&self, from: &Path, to: &Path) -> StoreResult<()> {
        let mut state = self.step(Step::Other, to)?;
        let inode = state.names[from];
        state.rename(vec![(from.into(), None), (to.into(), Some(inode))]);
        Ok(())
    }

    fn remove(&self, path: &Path) -> StoreResult<()> {
        let mut state = self.step(Step::Other, path)?;
        state.table.take_if(|_| is_table(path));
        state.rename(vec![(path.into(), None)]);
        Ok(())
    }

    fn list(&self, dir: &Path) -> StoreResult<Vec<String>> {
        let state = self.state();
        Ok(state
            .names
            .keys()
            .filter_map(|path| path.strip_prefix(dir).ok()?.to_str().map(Into::into))
            .collect())
    }

    fn create_dir(&self, dir: &Path) -> StoreResult<()> {
        self.step(Step::Other, dir).map(drop)
    }

    fn sync_dir(&self, dir: &Path) -> StoreResult<()> {
        let state = &mut *self.step(Step::Sync, dir)?;
        if state.sabotage != Some(Sabotage::FolderSyncsDoNothing) {
            for renaming in state.unsynced_names.extract_if(.., |names| names[0].0.parent() == Some(dir)) {
                rename(&mut state.durable_names, &renaming);
            }
        }
        Ok(())
    }

    fn check_writable(&self, _: &Path) -> StoreResult<()> {
        Ok(())
    }

    fn room(&self, _: &Path) -> Option<u64> {
        self.state().room
    }

    fn try_lock(&self, _: &Path) -> StoreResult<Lock> {
        Ok(Box::new(()))
    }

    fn lock(&self, path: &Path) -> StoreResult<Lock> {
        self.try_lock(path)
    }

    fn cache_id(&self, _: &Path) -> Option<String> {
        Some(self.state().boots.to_string())
    }

    fn open_table(&self, dir: &Path) -> StoreResult<Box<dyn Table>> {
        self.step(Step::Other, dir)?.table.get_or_insert_default();
        Ok(Box::new(SimulatedTable { disk: self.clone(), path: dir.into() }))
    }

    fn sync_table(&self, dir: &Path) -> StoreResult<()> {
        self.step(Step::Sync, dir)?.table.iter_mut().for_each(TableState::sync);
        Ok(())
    }

    fn table_checksum(&self, _: &Path) -> StoreResult<u32> {
        Ok(self.state().table.as_ref().map_or(0, TableState::checksum))
    }
}

struct SimulatedFile {
    disk: SimulatedDisk,
    path: PathBuf,
    inode: usize,
}

impl File for SimulatedFile {
    fn path(&self) -> &Path {
        &self.path
    }

    fn size(&self) -> StoreResult<u64> {
        Ok(self.disk.state().inodes[self.inode].cached.len() as u64)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> StoreResult<()> {
        let state = self.disk.state();
        let bytes = state.inodes[self.inode].cached.get(offset as usize..offset as usize + buffer.len());
        buffer.copy_from_slice(bytes.ok_or_else(|| StoreError::damaged(&self.path, offset, "too short"))?);
        Ok(())
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> StoreResult<()> {
        let mut state = self.disk.state();
        let was_sound = state.struck.is_none();
        let outcome = state.step(Step::Write, &self.path);
        let length = match outcome {
            Ok(()) => bytes.len(),
            Err(_) if was_sound => state.rng.usize(..=bytes.len()),
            Err(_) => 0,
        };
        if length > 0 {
            let (inode, start) = (&mut state.inodes[self.inode], offset as usize);
            inode.cached.resize(inode.cached.len().max(start + length), 0);
            inode.cached[start..start + length].copy_from_slice(&bytes[..length]);
            inode.dirty.extend(start / SECTOR..(start + length).div_ceil(SECTOR));
        }
        outcome
    }

    fn truncate(&self, size: u64) -> StoreResult<()> {
        self.disk.step(Step::Other, &self.path)?.inodes[self.inode].cached.resize(size as usize, 0);
        Ok(())
    }

    fn sync(&self) -> StoreResult<()> {
        let state = &mut *self.disk.state();
        let outcome = state.step(Step::Sync, &self.path);
        let inode = &mut state.inodes[self.inode];
        match (&outcome, &state.struck) {
            _ if state.sabotage == Some(Sabotage::FileSyncsDoNothing) => {}
            (Ok(()), _) => inode.write_back(inode.cached.len(), || true),
            (Err(_), Some(Fault::FailedSync)) => inode.tear(&mut state.rng),
            (Err(_), _) => {}
        }
        outcome
    }
}
