//! Makes a data folder from a backup.

use std::io::{self, BufReader, Read};
use std::path::Path;
use std::time::SystemTime;

use bytes::Buf;
use interlog_core::model::{AuditAction, AuditRecord};
use interlog_core::{Context, LOCAL_ACTOR, Limits, Session};

use super::backup::{AUDIT, END, LOSS, MAGIC, MANIFEST, Manifest};
use super::blocking::BlockingStore;
use super::folder::{FORMAT, Folder, check_format};
use super::log::frame::{self, Body, ENTRY, PREFIX_BYTES};
use super::log::{self, Commit, Writer};
use super::restored::Doubts;
use super::verify::Losses;
use super::{Options, Report, audit, tokens, verify};
use crate::backend::{Budget, Identity, Prepared, Write};
use crate::error::{StoreError, StoreResult};

const COMMIT_BYTES: usize = 8 << 20;
const READ_STEP: Budget = Budget { items: 4_096, bytes: 4 << 20 };

/// What became of the ledger after its backup was taken.
#[derive(Clone, Copy, PartialEq)]
enum Since {
    Unknown,
    Nothing,
}

/// Restores a backup into a missing or empty folder, and verifies the result.
///
/// The ledger keeps its id, positions, checkpoints and tokens, and gets a new epoch, so that older cursors
/// are refused. Any call that is approved in it may have run since, so it becomes `unknown` when a ledger starts on
/// the folder. A backup that is cut short or damaged leaves nothing behind.
pub fn restore(backup: impl Read, dir: &Path) -> StoreResult<Report> {
    restore_into(Source::new(backup), dir, Since::Unknown)
}

/// As [`restore`], for a ledger that has stored nothing since its backup. Approvals, cursors and watches all hold.
pub fn restore_with_nothing_lost(backup: impl Read, dir: &Path) -> StoreResult<Report> {
    restore_into(Source::new(backup), dir, Since::Nothing)
}

/// Reads a backup to its end, and tells what it lacks because the log was damaged when it was taken.
pub fn losses_in(backup: impl Read) -> StoreResult<Losses> {
    let mut source = Source::new(backup);
    source.manifest()?;
    source.entries(|_, _| Ok(())).map(|(_, losses)| losses)
}

fn restore_into(source: Source<impl Read>, dir: &Path, since: Since) -> StoreResult<Report> {
    let data = Folder::real(dir);
    let made: Vec<_> = dir.ancestors().take_while(|folder| !folder.exists()).collect();
    data.create()?;
    let lock = data.disk.try_lock(dir)?;
    // The root of a file system, such as a new volume, is as empty as it can be with `lost+found`.
    let found = data.list()?;
    if found.iter().any(|name| name != "lost+found") {
        return Err(data.unfit("is not empty. Restore into a new or empty folder"));
    }
    let restored = unpack(source, &data, since).and_then(|losses| {
        let store = BlockingStore::open_locked(data.clone(), Options::default(), Box::new(()))?;
        losses.sessions.keys().try_for_each(|session| seal(&store, session))?;
        store.close()?;
        Ok(Report { losses, ..verify::inspect(&data)? })
    });
    if restored.is_err() {
        for name in data.list()?.iter().filter(|name| !found.contains(name)) {
            data.remove(name)?;
        }
        made.iter().for_each(|folder| drop(std::fs::remove_dir(folder)));
    }
    drop(lock);
    restored
}

fn unpack(mut source: Source<impl Read>, data: &Folder, since: Since) -> StoreResult<Losses> {
    let mut manifest = source.manifest()?;
    let ledger = manifest.ledger.parse().map_err(|_| source.damaged())?;
    let epoch = manifest.epoch.filter(|_| since == Since::Nothing).unwrap_or_else(|| Identity::fresh().epoch);
    let staging = data.child(log::STAGING_DIR);
    let mut writer =
        Writer::create(staging.clone(), Identity { ledger, epoch }, Options::default().segment_bytes)?;
    let mut commit = writer.begin();
    let (head, losses) = source.entries(|position, frame| {
        skip_to(&mut commit, position - 1);
        commit.push_frame(frame);
        if commit.size() >= COMMIT_BYTES {
            let full = std::mem::replace(&mut commit, writer.begin());
            writer.append(full)?;
            if writer.is_full() {
                writer.roll_over(None)?;
            }
            commit = writer.begin();
        }
        Ok(())
    })?;
    if since == Since::Nothing && !losses.is_empty() {
        let fault =
            "the ledger was damaged when this backup was taken, so events are lost; leave out --nothing-lost";
        return Err(StoreError::Refused(fault.into()));
    }
    skip_to(&mut commit, head);
    writer.append(commit)?;
    // A salvaged log may have lost its end.
    manifest.checkpoints.checkpoints.values_mut().for_each(|position| *position = head.min(*position));
    manifest.checkpoints.save(data)?;
    manifest.policies.save(data)?;
    tokens::save(data, manifest.tokens)?;
    audit::append(data, &source.audit)?;
    let detail = match since {
        Since::Unknown => "what came after its backup or its damage is lost, with its records",
        Since::Nothing => "nothing was lost",
    };
    let restored =
        AuditRecord::new(SystemTime::now().into(), LOCAL_ACTOR, AuditAction::LedgerRestored, "", detail);
    audit::add_locked(data, &[restored])?;
    match since {
        Since::Unknown => Doubts { is_due: true, ..Doubts::default() }.save(data)?,
        Since::Nothing => Doubts { restoration: manifest.restored, ..Doubts::default() }.save(data)?,
    }
    data.disk.rename(&staging.path, &data.path.join(log::DIR))?;
    data.sync().map(|()| losses)
}

fn skip_to(commit: &mut Commit, position: u64) {
    if position > commit.position() {
        commit.skip(position - commit.position());
    }
}

/// Ends a session that has lost events. Nothing would be decided in it anyway, but its parts would wait for ever.
fn seal(store: &BlockingStore, name: &str) -> StoreResult<()> {
    let (mut session, last_seq) =
        (Session::new(name), store.index.record(name)?.unwrap_or_default().summary.last_seq);
    if last_seq == 0 {
        return Ok(());
    }
    while session.last_seq() < last_seq {
        session.replay(&store.read(name, session.last_seq() + 1..=last_seq, READ_STEP)?);
    }
    let new_id = || uuid::Uuid::now_v7().to_string();
    let events = session.seal(&Context {
        now: SystemTime::now().into(),
        limits: &Limits::DEFAULT,
        orphaned: false,
        new_id,
    });
    let write = Write::Events { session: name.to_owned(), after_seq: last_seq, events };
    store.commit(&[Prepared::new(write, frame::put_event)]).map(drop)
}

struct Source<R> {
    reader: BufReader<R>,
    checksum: crc32fast::Hasher,
    /// How many bytes have been read.
    offset: u64,
    /// The lines of the audit log, as far as they have been read.
    audit: Vec<u8>,
}

impl<R: Read> Source<R> {
    fn new(reader: R) -> Self {
        Self {
            reader: BufReader::with_capacity(1 << 20, reader),
            checksum: Default::default(),
            offset: 0,
            audit: Vec::new(),
        }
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

    /// Hands over each entry's position and frame. Returns the last position, once the checksum is found right.
    fn entries(&mut self, mut take: impl FnMut(u64, &[u8]) -> StoreResult<()>) -> StoreResult<(u64, Losses)> {
        let (mut position, mut losses) = (0, Losses::default());
        loop {
            let checksum = self.checksum.clone().finalize();
            let bytes = self.frame()?;
            match frame::open(&bytes) {
                Some((ENTRY, body)) => {
                    position = Body(body)
                        .position()
                        .filter(|next| *next > position)
                        .ok_or_else(|| self.damaged())?;
                    take(position, &bytes)?;
                }
                Some((LOSS, body)) => losses.add(serde_json::from_slice(body).map_err(|_| self.damaged())?),
                Some((AUDIT, line)) => self.audit.extend(line.iter().chain(b"\n")),
                Some((END, mut body)) => {
                    let head = body.try_get_u64_le().ok().filter(|head| *head >= position);
                    let is_whole = body == checksum.to_le_bytes() && self.take(1)?.is_empty();
                    return Ok((head.filter(|_| is_whole).ok_or_else(|| self.damaged())?, losses));
                }
                _ => return Err(self.damaged()),
            }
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
