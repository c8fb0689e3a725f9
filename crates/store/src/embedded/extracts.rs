//! A file for each extract. They are in the index's folder, and are thrown away with the index.
//!
//! A file's name gives its span. It holds the length of the rows (8), the rows, and the text.

use std::collections::{BTreeMap, BTreeSet};

use interlog_core::analysis::Extract;
use interlog_core::model::Time;
use parking_lot::Mutex;

use super::blocking::BlockingStore;
use super::disk::Access;
use super::folder::Folder;
use super::index::home;
use crate::backend::{Half, Position, Span};
use crate::error::StoreResult;

const HEADER_BYTES: u64 = 8;

#[derive(Default)]
pub(super) struct ExtractFiles {
    /// By where each starts. It is empty in a store that is open for reads only.
    listed: Mutex<BTreeMap<u64, Name>>,
    /// Held while the folder changes, so that no extract is written behind the back of a purge.
    changing: Mutex<()>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Name {
    from: u64,
    to: u64,
    latest_ms: u64,
}

impl ExtractFiles {
    pub fn spans(&self) -> Vec<Span> {
        let span = |name: &Name| Span {
            from: Position(vec![name.from]),
            to: Position(vec![name.to]),
            latest: Time::from_millis(name.latest_ms),
        };
        self.listed.lock().values().map(span).collect()
    }
}

impl BlockingStore {
    /// Lists the files, once the index is known to belong to this log.
    pub fn open_extracts(&self) -> StoreResult<()> {
        let head = self.index.memory().head.position;
        self.retain_extracts(|name| name.to <= head)
    }

    /// Removes each extract that has entries of these segments.
    pub fn drop_extracts(&self, segments: &BTreeSet<u32>) -> StoreResult<()> {
        self.retain_extracts(|name| {
            let [first, last] = [name.from, name.to - 1].map(|at| self.log.segment_after(at).segment);
            segments.range(first..=last).next().is_none()
        })
    }

    pub fn extract(&self, span: &Span, half: Half) -> Option<Vec<u8>> {
        let listed = self.extracts.listed.lock().get(span.from.0.first()?).copied();
        let name = listed.filter(|name| span.to.0 == [name.to])?;
        let file = self.extract_folder().open(&name.to_string(), Access::Read).ok()?;
        let (size, header) = (file.size().ok()?, file.read(0, HEADER_BYTES).ok()?);
        let middle = u64::from_le_bytes(header.try_into().ok()?).checked_add(HEADER_BYTES)?;
        let text_bytes = size.checked_sub(middle)?;
        match half {
            Half::Rows => file.read(HEADER_BYTES, middle - HEADER_BYTES).ok(),
            Half::Text => file.read(middle, text_bytes).ok(),
        }
    }

    pub fn keep_extract(&self, span: &Span, extract: &Extract) -> StoreResult<bool> {
        let (&[from], &[to]) = (&span.from.0[..], &span.to.0[..]) else { return Ok(false) };
        let (_changing, folder) = (self.extracts.changing.lock(), self.extract_folder());
        let known = self.extracts.listed.lock().get(&from).copied();
        // The last of the disk is for the log.
        let has_room = self.data.has_room(self.options.segment_bytes.saturating_mul(2));
        if self.check_running().is_err() || !has_room || known.is_some_and(|known| known.to != to) {
            return Ok(false);
        }
        for session in &extract.sessions {
            if self.index.record(session)?.is_some_and(|record| record.erased) {
                return Ok(false);
            }
        }
        let name = known.unwrap_or(Name { from, to, latest_ms: span.latest.as_millis() });
        let bytes = [&(extract.rows.len() as u64).to_le_bytes()[..], &extract.rows, &extract.text].concat();
        folder.create()?;
        folder.replace(&name.to_string(), |file| file.write_at(0, &bytes))?;
        self.extracts.listed.lock().insert(from, name);
        Ok(true)
    }

    /// It goes by the folder, where a crash may have left a draft with values in it.
    fn retain_extracts(&self, keeps: impl Fn(&Name) -> bool) -> StoreResult<()> {
        let (_changing, folder) = (self.extracts.changing.lock(), self.extract_folder());
        let (files, mut kept) = (folder.list()?, BTreeMap::new());
        for file in &files {
            match Name::read(file).filter(|name| keeps(name) && !kept.contains_key(&name.from)) {
                Some(name) => drop(kept.insert(name.from, name)),
                None => folder.remove(file)?,
            }
        }
        let has_changed = kept.len() < files.len();
        *self.extracts.listed.lock() = kept;
        if has_changed { folder.sync() } else { Ok(()) }
    }

    fn extract_folder(&self) -> Folder {
        self.data.child(home::DIR).child(home::EXTRACTS)
    }
}

impl Name {
    fn read(file: &str) -> Option<Self> {
        let numbers: Vec<u64> = file.split('-').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let [from, to, latest_ms] = numbers.try_into().ok()?;
        Some(Self { from, to, latest_ms }).filter(|name| from < to && name.to_string() == file)
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:012}-{:012}-{}", self.from, self.to, self.latest_ms)
    }
}
