//! A folder on a disk, and the two ways to keep a small file in it: replaced whole, and as versioned JSON.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::disk::{Access, Disk, File, RealDisk};
use crate::error::{At, StoreError, StoreResult};

/// The format of a ledger and of its backup. It goes up whenever events gain a field that a rule reads, so that an
/// older program never decides on them.
pub(super) const FORMAT: u32 = 3;

/// The content of a small file.
pub(super) trait JsonFile: Serialize + DeserializeOwned {
    const VERSION: u32 = 1;

    /// The oldest version that has all of this content.
    fn version(&self) -> u32 {
        Self::VERSION
    }
}

/// What a start or an erasure leaves free, for the commits and the small files that come next.
pub(super) const SPARE_BYTES: u64 = 1 << 20;

/// Ends the name of a file that has not yet taken its place.
pub(super) const DRAFT: &str = ".tmp";

#[derive(Clone)]
pub(super) struct Folder {
    pub disk: Arc<dyn Disk>,
    pub path: PathBuf,
}

#[derive(Serialize)]
struct Versioned<'a, T> {
    version: u32,
    #[serde(flatten)]
    content: &'a T,
}

#[derive(Deserialize)]
struct Version {
    version: u32,
}

impl Folder {
    pub fn real(path: &Path) -> Self {
        Self { disk: Arc::new(RealDisk), path: path.into() }
    }

    pub fn child(&self, name: &str) -> Self {
        Self { disk: self.disk.clone(), path: self.path.join(name) }
    }

    pub fn create(&self) -> StoreResult<()> {
        self.disk.create_dir(&self.path)
    }

    pub fn list(&self) -> StoreResult<Vec<String>> {
        self.disk.list(&self.path)
    }

    pub fn sync(&self) -> StoreResult<()> {
        self.disk.sync_dir(&self.path)
    }

    pub fn has(&self, name: &str) -> StoreResult<bool> {
        Ok(self.disk.stamp(&self.path.join(name))?.is_some())
    }

    pub fn open(&self, name: &str, access: Access) -> StoreResult<Arc<dyn File>> {
        self.disk.open(&self.path.join(name), access)
    }

    pub fn remove(&self, name: &str) -> StoreResult<()> {
        self.disk.remove(&self.path.join(name))
    }

    /// Whether this many bytes can be written, with [`SPARE_BYTES`] left.
    pub fn has_room(&self, bytes: u64) -> bool {
        self.disk.room(&self.path).is_none_or(|free| free >= bytes + SPARE_BYTES)
    }

    pub fn unfit(&self, fault: &'static str) -> StoreError {
        StoreError::WrongFolder { dir: self.path.clone(), fault }
    }

    /// Durably replaces or makes a file. After a crash it is the old one or the new one, whole.
    pub fn replace(&self, name: &str, fill: impl FnOnce(&dyn File) -> StoreResult<()>) -> StoreResult<()> {
        let draft = self.open(&format!("{name}{DRAFT}"), Access::Create)?;
        if let Err(error) = fill(&*draft).and_then(|()| draft.sync()) {
            // A full disk needs the room back. If this fails too, the next draft takes its place.
            self.disk.remove(draft.path()).ok();
            return Err(error);
        }
        self.disk.rename(draft.path(), &self.path.join(name))?;
        self.sync()
    }

    pub fn write_json<T: JsonFile>(&self, name: &str, content: &T) -> StoreResult<()> {
        let text = serde_json::to_string_pretty(&Versioned { version: content.version(), content });
        let text = text.map_err(std::io::Error::other).at(&self.path.join(name))? + "\n";
        self.replace(name, |file| file.write_at(0, text.as_bytes()))
    }

    /// Reads a file that may be missing, at the cost of `loss`.
    pub fn read_dispensable<T: JsonFile + Default>(&self, name: &str, loss: &'static str) -> StoreResult<T> {
        match self.read_json(name) {
            Err(StoreError::Damaged { file, cause, .. }) => {
                Err(StoreError::Dispensable { file, cause, loss })
            }
            content => Ok(content?.unwrap_or_default()),
        }
    }

    /// `None` if there is no such file.
    pub fn read_json<T: JsonFile>(&self, name: &str) -> StoreResult<Option<T>> {
        if !self.has(name)? {
            return Ok(None);
        }
        let file = self.open(name, Access::Read)?;
        let bytes = file.read(0, file.size()?)?;
        let damaged = |error: serde_json::Error| {
            let lines = bytes.split_inclusive(|byte| *byte == b'\n').take(error.line().saturating_sub(1));
            let offset = lines.map(<[u8]>::len).sum::<usize>() + error.column().saturating_sub(1);
            StoreError::damaged(file.path(), offset as u64, error.to_string())
        };
        let Version { version } = serde_json::from_slice(&bytes).map_err(damaged)?;
        check_format(file.path(), version, T::VERSION)?;
        serde_json::from_slice(&bytes).map(Some).map_err(damaged)
    }
}

pub(super) fn check_format(file: &Path, found: u32, known: u32) -> StoreResult<()> {
    if found > known { Err(StoreError::NewerFormat { file: file.into(), found }) } else { Ok(()) }
}
