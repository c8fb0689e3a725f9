//! Makes a sound data folder of what can be read in a damaged one: a backup of it, restored on the spot.

use std::io::{self, Cursor, Read};
use std::path::{self, Path};

use super::backup::Backup;
use super::blocking::BlockingStore;
use super::folder::Folder;
use super::index::home::Home;
use super::log::check::Survey;
use super::open::{self, Checked, Trust};
use super::policies::Versions;
use super::{Options, Report, restore, table};
use crate::error::{At, StoreError, StoreResult};

/// Copies all that can be read in `dir` into a missing or empty folder, and changes nothing in `dir`.
///
/// The result is as after a [`restore`]. In a session that has lost events, an event of the type `lost` stands in for
/// each, and the session is closed. No server may have `dir` open. Its index is copied to the temporary folder.
pub fn salvage(dir: &Path, into: &Path) -> StoreResult<Report> {
    let data = Folder::real(dir);
    if !dir.is_dir() {
        return Err(open::no_ledger(&data));
    }
    let (into_whole, dir_whole) = (path::absolute(into).at(into)?, dir.canonicalize().at(dir)?);
    let existing = into_whole.ancestors().find_map(|folder| folder.canonicalize().ok());
    if existing.is_some_and(|folder| folder.starts_with(dir_whole)) {
        return Err(Folder::real(into).unfit("is inside the damaged folder. Salvage into a folder beside it"));
    }
    let _lock = data.disk.try_lock(dir)?;
    // An index from before the damage knows whose each lost event was, but it may be damaged too.
    copy(&data, into, Home::trusted_mark).or_else(|_| copy(&data, into, |_| Err("it has failed")))
}

fn copy(data: &Folder, into: &Path, trust: fn(&Home) -> Trust) -> StoreResult<Report> {
    let (survey, known_entries) = Survey::take_remains(data)?.ok_or_else(|| open::no_ledger(data))?;
    let home = Home::new(data, survey.identity);
    let (policies, policy_note) = match Versions::load(data, survey.policies()) {
        Err(StoreError::PolicyLost { fault, .. }) => (
            Versions::denying_all(),
            Some(format!("the policy's file {fault}, so every call is denied until you apply one")),
        ),
        policies => (policies?, None),
    };
    let mut checked = Checked::with_policies(data.clone(), Options::default(), survey, trust, policies)?;
    // What the log has lost of its end is then a hole like any other.
    if let Some(mark) = trust(&home).ok().filter(|mark| mark.place.position > checked.tail.end.position) {
        (checked.tail.end, checked.tail.torn_bytes) = (mark.place, 0);
        checked.trust = Ok(mark);
    }
    let (missing_end, torn_bytes) =
        (known_entries.saturating_sub(checked.tail.end.position), checked.tail.torn_bytes);

    let scratch = tempfile::tempdir().at(&std::env::temp_dir())?;
    if checked.trust.is_ok() {
        table::sled::copy(&home.table_path(), scratch.path())?;
    }
    let store =
        checked.for_reads(table::sled::open(scratch.path())?, "it is being salvaged", Box::new(()))?;
    let (backup, bytes) = Backup::begin(&store)?;
    let mut stream = Stream { store: &store, backup, unread: Cursor::new(bytes), failure: None };
    let mut report = restore(&mut stream, into).map_err(|error| stream.failure.unwrap_or(error))?;
    report.losses.unattributed += missing_end;
    report.notes.extend(policy_note);
    if torn_bytes > 0 {
        report.notes.push(format!("a torn last commit of {torn_bytes} bytes was left out"));
    }
    Ok(report)
}

struct Stream<'a> {
    store: &'a BlockingStore,
    backup: Backup,
    unread: Cursor<Vec<u8>>,
    failure: Option<StoreError>,
}

impl Read for Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.position() == self.unread.get_ref().len() as u64 && !self.backup.is_done {
            match self.backup.next(self.store) {
                Ok(bytes) => self.unread = Cursor::new(bytes),
                Err(error) => return Err(io::Error::other(self.failure.insert(error).to_string())),
            }
        }
        self.unread.read(buffer)
    }
}
