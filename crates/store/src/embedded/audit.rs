//! The audit log of a data folder: one JSON record a line, whose number is that of its line. These calls work with
//! or without a running server.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::sync::Arc;

use interlog_core::model::{AuditAction, AuditRecord};

use super::disk::{Access, File};
use super::folder::Folder;
use super::{log, open, tokens};
use crate::backend::{Imports, import_in};
use crate::error::{At, StoreResult};

const FILE: &str = "audit.jsonl";

/// The newest records before this number, newest first.
pub fn read(dir: &Path, before: u64, limit: usize) -> StoreResult<Vec<AuditRecord>> {
    let data = Folder::real(dir);
    if data.has(log::DIR)? || data.has(FILE)? {
        page(&data, before, limit)
    } else {
        Err(open::no_ledger(&data))
    }
}

pub(super) fn page(data: &Folder, before: u64, limit: usize) -> StoreResult<Vec<AuditRecord>> {
    let mut page = VecDeque::new();
    for (number, line) in (1..before).zip(lines(data)?) {
        page.push_front((number, line?));
        page.truncate(limit);
    }
    Ok(page.into_iter().map(|(number, line)| AuditRecord { number, ..parse(&line) }).collect())
}

pub(super) fn imports(data: &Folder) -> StoreResult<Imports> {
    lines(data)?.filter_map(|line| line.map(|line| import_in(&parse(&line))).transpose()).collect()
}

pub(super) fn add(data: &Folder, records: &[AuditRecord]) -> StoreResult<()> {
    let _lock = tokens::lock(data)?;
    add_locked(data, records)
}

pub(super) fn add_locked(data: &Folder, records: &[AuditRecord]) -> StoreResult<()> {
    let mut bytes = Vec::new();
    for record in records {
        let mut json = serde_json::to_value(record).map_err(io::Error::other).at(&data.path)?;
        json.as_object_mut().into_iter().for_each(|fields| fields.retain(|name, _| name != "number"));
        bytes.extend(format!("{json}\n").bytes());
    }
    append(data, &bytes)
}

/// Adds whole lines.
pub(super) fn append(data: &Folder, lines: &[u8]) -> StoreResult<()> {
    if lines.is_empty() {
        return Ok(());
    }
    let file = data.open(FILE, if data.has(FILE)? { Access::Write } else { Access::Create })?;
    let size = file.size()?;
    // A crash may have left half a line, which must not spoil the next.
    let is_torn = size > 0 && file.read(size - 1, 1)? != b"\n";
    file.write_at(size, &[if is_torn { &b"\n"[..] } else { &[] }, lines].concat())?;
    file.sync()?;
    if size == 0 { data.sync() } else { Ok(()) }
}

/// Each without its line break.
pub(super) fn lines(data: &Folder) -> StoreResult<impl Iterator<Item = StoreResult<Vec<u8>>> + use<>> {
    let file = data.has(FILE)?.then(|| data.open(FILE, Access::Read)).transpose()?;
    let reader = file.map(|file| file.size().map(|size| Reader { file, offset: 0, size })).transpose()?;
    let path = data.path.join(FILE);
    let lines = reader.into_iter().flat_map(|reader| BufReader::with_capacity(1 << 16, reader).split(b'\n'));
    Ok(lines.map(move |line| line.at(&path)))
}

/// A line that cannot be read keeps its place, so that no gap passes unseen.
fn parse(line: &[u8]) -> AuditRecord {
    let lost =
        |_| AuditRecord { action: AuditAction::Lost, detail: "cannot be read".into(), ..Default::default() };
    serde_json::from_slice(line).unwrap_or_else(lost)
}

struct Reader {
    file: Arc<dyn File>,
    offset: u64,
    size: u64,
}

impl io::Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = buffer.len().min((self.size - self.offset).try_into().unwrap_or(usize::MAX));
        self.file.read_at(self.offset, buffer.split_at_mut(length).0).map_err(io::Error::other)?;
        self.offset += length as u64;
        Ok(length)
    }
}
