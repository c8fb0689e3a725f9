//! The index's folder, and whether what is in it can be trusted. That is decided without opening the table.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Mark;
use crate::backend::Identity;
use crate::embedded::folder::{Folder, JsonFile};
use crate::embedded::table::Table;
use crate::error::StoreResult;

pub const DIR: &str = "index";
pub const EXTRACTS: &str = "extracts";
const NOTE: &str = "mark.json";
const TABLE: &str = "sled";

/// Raise this when keys or records change: every index is then rebuilt.
const LAYOUT: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Note {
    layout: u32,
    ledger: String,
    mark: Mark,
    state: State,
}

impl JsonFile for Note {}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum State {
    /// The table's files are not synced, so they are only as good as the kernel's cache.
    Open { cache: Option<String> },
    /// They were synced, and had this checksum.
    Closed { checksum: u32 },
}

pub struct Home {
    folder: Folder,
    ledger: String,
}

impl Home {
    pub fn new(data: &Folder, identity: Identity) -> Self {
        Self { folder: data.child(DIR), ledger: identity.label() }
    }

    /// Whether a data folder has something by the index's name that is not an index.
    pub fn is_taken(data: &Folder) -> StoreResult<bool> {
        Ok(data
            .child(DIR)
            .list()?
            .iter()
            .any(|name| name != TABLE && name != EXTRACTS && !name.starts_with(NOTE)))
    }

    pub fn table_path(&self) -> PathBuf {
        self.folder.path.join(TABLE)
    }

    /// How far the table goes, or why it cannot be trusted.
    pub fn trusted_mark(&self) -> Result<Mark, &'static str> {
        let note: Note =
            self.folder.read_json(NOTE).map_err(|_| "it cannot be read")?.ok_or("it is missing")?;
        let disk = &self.folder.disk;
        match note.state {
            _ if note.layout != LAYOUT => Err("another version of Interlog wrote it"),
            _ if note.ledger != self.ledger => Err("it belongs to another ledger"),
            _ if note.mark.is_patched => Err("the log was damaged when it was built"),
            _ if !self.folder.has(TABLE).unwrap_or(false) => Err("it is missing"),
            State::Open { cache } if cache.is_none() || cache != disk.cache_id(&self.folder.path) => {
                Err("it was not closed, and has since been copied or the machine has restarted")
            }
            State::Closed { checksum } if disk.table_checksum(&self.table_path()).ok() != Some(checksum) => {
                Err("its files have changed since it was closed")
            }
            _ => Ok(note.mark),
        }
    }

    pub fn open_table(&self) -> StoreResult<Box<dyn Table>> {
        self.folder.disk.open_table(&self.table_path())
    }

    /// Has the next start rebuild the index.
    pub fn distrust(&self) -> StoreResult<()> {
        self.folder.remove(NOTE)
    }

    pub fn clear(&self) -> StoreResult<()> {
        self.distrust()?;
        self.folder.remove(TABLE)?;
        self.folder.remove(EXTRACTS)?;
        self.folder.create()
    }

    pub fn note_open(&self, mark: Mark) -> StoreResult<()> {
        self.note(mark, || Ok(State::Open { cache: self.folder.disk.cache_id(&self.folder.path) }))
    }

    /// The table has been dropped.
    pub fn note_closed(&self, mark: Mark) -> StoreResult<()> {
        let (disk, table) = (&self.folder.disk, self.table_path());
        self.note(mark, || {
            disk.sync_table(&table)?;
            Ok(State::Closed { checksum: disk.table_checksum(&table)? })
        })
    }

    fn note(&self, mark: Mark, state: impl FnOnce() -> StoreResult<State>) -> StoreResult<()> {
        // Someone may have deleted the folder meanwhile, which must cost no more than a rebuild.
        if !self.folder.has(TABLE)? {
            return Ok(());
        }
        let note = Note { layout: LAYOUT, ledger: self.ledger.clone(), mark, state: state()? };
        self.folder.write_json(NOTE, &note)
    }
}

impl Identity {
    pub(super) fn label(self) -> String {
        format!("{}/{:016x}", self.ledger, self.epoch)
    }
}
