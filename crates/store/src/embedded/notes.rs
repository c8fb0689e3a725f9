//! The notes of a data folder. These calls work with or without a running server.

use std::path::Path;

use super::folder::{Folder, JsonFile};
use super::{log, open, tokens};
use crate::error::StoreResult;
use crate::notes::Notes;

const FILE: &str = "notes.json";

impl JsonFile for Notes {}

/// The notes as they are now.
pub fn read(dir: &Path) -> StoreResult<Notes> {
    load(&Folder::real(dir))
}

/// Durably changes them. The folder must hold a ledger.
pub fn edit(dir: &Path, edit: impl FnOnce(&mut Notes)) -> StoreResult<()> {
    let data = Folder::real(dir);
    if data.has(log::DIR)? { change(&data, edit) } else { Err(open::no_ledger(&data)) }
}

pub(super) fn load(data: &Folder) -> StoreResult<Notes> {
    data.read_dispensable(FILE, "forgets when the clock was last seen, and withdrawals that are not yet done")
}

pub(super) fn change(data: &Folder, edit: impl FnOnce(&mut Notes)) -> StoreResult<()> {
    let _lock = tokens::lock(data)?;
    let mut notes = load(data)?;
    edit(&mut notes);
    data.write_json(FILE, &notes)
}
