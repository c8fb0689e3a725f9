//! Makes a data folder from a backup.

use std::io::{self, BufReader, Read};
use std::path::Path;

use bytes::Buf;

use super::backup::{END, MAGIC, MANIFEST, Manifest};
use super::blocking::BlockingStore;
use super::folder::{FORMAT, Folder, check_format};
use super::log::frame::{self, Body, ENTRY, PREFIX_BYTES};
use super::log::{self, Commit, Writer};
use super::open::new_epoch;
use super::{Options, Report, tokens, verify};
use crate::backend::Identity;
use crate::error::{StoreError, StoreResult};

const COMMIT_BYTES: usize = 8 << 20;

/// Restores a backup into a missing or empty folder, and verifies the result.
///
/// The ledger keeps its id, positions, checkpoints and tokens, and gets a new epoch, so that older cursors
/// are refused. A backup that is cut short or damaged leaves nothing behind.
pub fn restore(backup: impl Read, dir: &Path) -> StoreResult<Report> {
    let data = Folder::real(dir);
    let made: Vec<_> = dir.ancestors().take_while(|folder| !folder.exists()).collect();
    data.create()?;
    let lock = data.disk.try_lock(dir)?;
    // The root of a file system, such as a new volume, is as empty as it can be with `lost+found`.
    let found = data.list()?;
    if found.iter().any(|name| name != "lost+found") {
        return Err(data.unfit("is not empty. Restore into a new or empty folder"));
    }
    let restored = unpack(Source::new(backup), &data)
        .and_then(|()| BlockingStore::open_locked(data.clone(), Options::default(), Box::new(()))?.close())
        .and_then(|()| verify::inspect(&data));
    if restored.is_err() {
        for name in data.list()?.iter().filter(|name| !found.contains(name)) {
            data.remove(name)?;
        }
        made.iter().for_each(|folder| drop(std::fs::remove_dir(folder)));
    }
    drop(lock);
    restored
}

fn unpack(mut source: Source<impl Read>, data: &Folder) -> StoreResult<()> {
    let manifest = source.manifest()?;
    let ledger = manifest.ledger.parse().map_err(|_| source.damaged())?;
    let (staging, identity) = (data.child(log::STAGING_DIR), Identity { ledger, epoch: new_epoch() });
    let mut writer = Writer::create(staging.clone(), identity, Options::default().segment_bytes)?;
    let mut commit = writer.begin();
    loop {
        let checksum = source.checksum.clone().finalize();
        let bytes = source.frame()?;
        match frame::open(&bytes) {
            Some((ENTRY, body)) => {
                let before = Body(body).position().and_then(|position| position.checked_sub(1));
                skip_to(&mut commit, before).ok_or_else(|| source.damaged())?;
                commit.push_frame(&bytes);
            }
            Some((END, mut body)) => {
                skip_to(&mut commit, body.try_get_u64_le().ok()).ok_or_else(|| source.damaged())?;
                if body != checksum.to_le_bytes() || !source.take(1)?.is_empty() {
                    return Err(source.damaged());
                }
                break;
            }
            _ => return Err(source.damaged()),
        }
        if commit.size() >= COMMIT_BYTES {
            writer.append(commit)?;
            if writer.is_full() {
                writer.roll_over(None)?;
            }
            commit = writer.begin();
        }
    }
    writer.append(commit)?;
    manifest.checkpoints.save(data)?;
    tokens::save(data, manifest.tokens)?;
    data.disk.rename(&staging.path, &data.path.join(log::DIR))?;
    data.sync()
}

/// `None` if the position is missing or lies behind.
fn skip_to(commit: &mut Commit, position: Option<u64>) -> Option<()> {
    let erased = position?.checked_sub(commit.position())?;
    if erased > 0 {
        commit.skip(erased);
    }
    Some(())
}

struct Source<R> {
    reader: BufReader<R>,
    checksum: crc32fast::Hasher,
    /// How many bytes have been read.
    offset: u64,
}

impl<R: Read> Source<R> {
    fn new(reader: R) -> Self {
        Self { reader: BufReader::with_capacity(1 << 20, reader), checksum: Default::default(), offset: 0 }
    }

    fn manifest(&mut self) -> StoreResult<Manifest> {
        if self.take(MAGIC.len() as u64)? != MAGIC {
            return Err(StoreError::BadBackup("it is not an Interlog backup".into()));
        }
        check_format(Path::new("the backup"), self.exactly(4)?.as_slice().get_u32_le(), FORMAT)?;
        match frame::open(&self.frame()?) {
            Some((MANIFEST, body)) => serde_json::from_slice(body).map_err(|_| self.damaged()),
            _ => Err(self.damaged()),
        }
    }

    fn frame(&mut self) -> StoreResult<Vec<u8>> {
        let mut bytes = self.exactly(PREFIX_BYTES as u64)?;
        let size = frame::size(&bytes).ok_or_else(|| self.damaged())?;
        bytes.extend(self.exactly(size - PREFIX_BYTES as u64)?);
        Ok(bytes)
    }

    fn exactly(&mut self, size: u64) -> StoreResult<Vec<u8>> {
        let bytes = self.take(size)?;
        if (bytes.len() as u64) < size {
            return Err(StoreError::BadBackup(format!("it is cut short after {} bytes", self.offset)));
        }
        Ok(bytes)
    }

    /// Memory grows with what is really there, not with what a damaged length claims.
    fn take(&mut self, at_most: u64) -> StoreResult<Vec<u8>> {
        let mut bytes = Vec::new();
        let unreadable = |cause: io::Error| StoreError::BadBackup(format!("it cannot be read ({cause})"));
        self.offset += (&mut self.reader).take(at_most).read_to_end(&mut bytes).map_err(unreadable)? as u64;
        self.checksum.update(&bytes);
        Ok(bytes)
    }

    fn damaged(&self) -> StoreError {
        StoreError::BadBackup(format!("it is damaged before byte {}", self.offset))
    }
}
