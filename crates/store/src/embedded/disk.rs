//! All that the store asks of the operating system, so that tests can put a simulated disk under it.

use std::fs::{self, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::table::{self, Table};
use crate::error::{At, StoreError, StoreResult};

/// How a file is opened.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
    /// Writes to a new or emptied file.
    Create,
}

/// Held for as long as a lock is.
pub(super) type Lock = Box<dyn Send + Sync>;

/// Differs after a file has been changed or replaced.
pub(super) type Stamp = [u64; 4];

/// A file system. A change survives a power cut only once its file, or for a name its folder, is synced.
pub(super) trait Disk: Send + Sync {
    fn open(&self, path: &Path, access: Access) -> StoreResult<Arc<dyn File>>;
    /// `None` if there is no such file or folder.
    fn stamp(&self, path: &Path) -> StoreResult<Option<Stamp>>;
    fn rename(&self, from: &Path, to: &Path) -> StoreResult<()>;
    /// Removes a file, or a folder with all in it, if it is there.
    fn remove(&self, path: &Path) -> StoreResult<()>;
    /// The names in a folder, in order; none if it is missing.
    fn list(&self, dir: &Path) -> StoreResult<Vec<String>>;
    /// Makes a folder and those above it, durably.
    fn create_dir(&self, dir: &Path) -> StoreResult<()>;
    fn sync_dir(&self, dir: &Path) -> StoreResult<()>;
    /// Fails if a folder is there and marked read-only.
    fn check_writable(&self, dir: &Path) -> StoreResult<()>;
    /// The bytes that can still be written to a folder, if the system tells.
    fn room(&self, dir: &Path) -> Option<u64>;
    /// Locks a folder, or fails at once.
    fn try_lock(&self, dir: &Path) -> StoreResult<Lock>;
    /// Locks a file, making it if need be, and waits its turn.
    fn lock(&self, path: &Path) -> StoreResult<Lock>;
    /// Names the kernel's cache of a folder: the same name means that no unsynced write has been lost.
    fn cache_id(&self, dir: &Path) -> Option<String>;
    fn open_table(&self, dir: &Path) -> StoreResult<Box<dyn Table>>;
    /// Syncs the files of a table that has been dropped.
    fn sync_table(&self, dir: &Path) -> StoreResult<()>;
    /// A checksum of the files of a table that is not open.
    fn table_checksum(&self, dir: &Path) -> StoreResult<u32>;
}

/// An open file.
pub(super) trait File: Send + Sync {
    fn path(&self) -> &Path;
    fn size(&self) -> StoreResult<u64>;
    /// Fills the buffer. A file that ends too soon is damaged.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> StoreResult<()>;
    fn write_at(&self, offset: u64, bytes: &[u8]) -> StoreResult<()>;
    fn truncate(&self, size: u64) -> StoreResult<()>;
    fn sync(&self) -> StoreResult<()>;

    /// Its size without its holes.
    fn allocated(&self) -> StoreResult<u64> {
        self.size()
    }

    fn read(&self, offset: u64, length: u64) -> StoreResult<Vec<u8>> {
        let mut bytes = vec![0; length as usize];
        self.read_at(offset, &mut bytes).map(|()| bytes)
    }
}

/// Stands for a file that should be there.
pub(super) struct Missing(pub PathBuf);

impl Missing {
    fn fail<T>(&self) -> StoreResult<T> {
        Err(StoreError::damaged(&self.0, 0, "the file is missing"))
    }
}

impl File for Missing {
    fn path(&self) -> &Path {
        &self.0
    }

    fn size(&self) -> StoreResult<u64> {
        Ok(0)
    }

    fn read_at(&self, _: u64, buffer: &mut [u8]) -> StoreResult<()> {
        if buffer.is_empty() { Ok(()) } else { self.fail() }
    }

    fn write_at(&self, _: u64, _: &[u8]) -> StoreResult<()> {
        self.fail()
    }

    fn truncate(&self, _: u64) -> StoreResult<()> {
        self.fail()
    }

    fn sync(&self) -> StoreResult<()> {
        self.fail()
    }
}

/// The machine's own file system.
pub(super) struct RealDisk;

impl Disk for RealDisk {
    fn open(&self, path: &Path, access: Access) -> StoreResult<Arc<dyn File>> {
        Ok(Arc::new(RealFile { file: open(path, access)?, path: path.into() }))
    }

    fn stamp(&self, path: &Path) -> StoreResult<Option<Stamp>> {
        let stamp = |file: fs::Metadata| {
            [file.ino(), file.len(), file.ctime().cast_unsigned(), file.ctime_nsec().cast_unsigned()]
        };
        Ok(if_there(fs::metadata(path)).at(path)?.map(stamp))
    }

    fn rename(&self, from: &Path, to: &Path) -> StoreResult<()> {
        fs::rename(from, to).at(to)
    }

    fn remove(&self, path: &Path) -> StoreResult<()> {
        let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        if_there(removed).at(path).map(drop)
    }

    fn list(&self, dir: &Path) -> StoreResult<Vec<String>> {
        let mut names = Vec::new();
        for entry in if_there(fs::read_dir(dir)).at(dir)?.into_iter().flatten() {
            names.push(entry.at(dir)?.file_name().to_string_lossy().into_owned());
        }
        names.sort();
        Ok(names)
    }

    fn create_dir(&self, dir: &Path) -> StoreResult<()> {
        let dir = std::path::absolute(dir).at(dir)?;
        let missing = dir.ancestors().take_while(|folder| !folder.is_dir()).count();
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&dir).at(&dir)?;
        dir.ancestors().skip(1).take(missing).try_for_each(|parent| self.sync_dir(parent))
    }

    fn sync_dir(&self, dir: &Path) -> StoreResult<()> {
        open(dir, Access::Read)?.sync_all().at(dir)
    }

    fn check_writable(&self, dir: &Path) -> StoreResult<()> {
        match if_there(fs::metadata(dir)).at(dir)? {
            Some(folder) if folder.permissions().readonly() => Err(StoreError::ReadOnly(dir.into())),
            _ => Ok(()),
        }
    }

    fn room(&self, dir: &Path) -> Option<u64> {
        // Some file systems have no size.
        let disk = rustix::fs::statvfs(dir).ok().filter(|disk| disk.f_blocks > 0)?;
        Some(disk.f_bavail.saturating_mul(disk.f_frsize))
    }

    fn try_lock(&self, dir: &Path) -> StoreResult<Lock> {
        let folder = open(dir, Access::Read)?;
        match folder.try_lock() {
            Ok(()) => Ok(Box::new(Unlock(folder))),
            Err(TryLockError::WouldBlock) => Err(StoreError::Locked(dir.into())),
            Err(TryLockError::Error(cause)) => Err(cause).at(dir),
        }
    }

    fn lock(&self, path: &Path) -> StoreResult<Lock> {
        let file = open(path, Access::Create)?;
        file.lock().at(path)?;
        Ok(Box::new(Unlock(file)))
    }

    fn cache_id(&self, dir: &Path) -> Option<String> {
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
        // A copy of a folder in use is no more whole than one after a power cut.
        let folder = fs::metadata(dir).ok()?;
        Some(format!("{}/{}/{}", boot.trim(), folder.dev(), folder.ino()))
    }

    fn open_table(&self, dir: &Path) -> StoreResult<Box<dyn Table>> {
        table::sled::open(dir)
    }

    fn sync_table(&self, dir: &Path) -> StoreResult<()> {
        table::sled::sync(dir)
    }

    fn table_checksum(&self, dir: &Path) -> StoreResult<u32> {
        table::sled::checksum(dir)
    }
}

fn open(path: &Path, access: Access) -> StoreResult<fs::File> {
    let create = access == Access::Create;
    let mut options = fs::File::options();
    options.read(true).write(access != Access::Read).create(create).truncate(create).mode(0o600);
    options.open(path).at(path)
}

fn if_there<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// Closing is not enough: a child process shares the lock between its fork and its exec.
struct Unlock(fs::File);

impl Drop for Unlock {
    fn drop(&mut self) {
        self.0.unlock().ok();
    }
}

struct RealFile {
    file: fs::File,
    path: PathBuf,
}

impl File for RealFile {
    fn path(&self) -> &Path {
        &self.path
    }

    fn size(&self) -> StoreResult<u64> {
        Ok(self.file.metadata().at(&self.path)?.len())
    }

    fn allocated(&self) -> StoreResult<u64> {
        let file = self.file.metadata().at(&self.path)?;
        Ok(file.len().min(file.blocks() * 512))
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> StoreResult<()> {
        self.file.read_exact_at(buffer, offset).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => StoreError::damaged(&self.path, offset, "the file ends too soon"),
            _ => StoreError::io(&self.path, cause),
        })
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> StoreResult<()> {
        self.file.write_all_at(bytes, offset).at(&self.path)
    }

    fn truncate(&self, size: u64) -> StoreResult<()> {
        self.file.set_len(size).at(&self.path)
    }

    fn sync(&self) -> StoreResult<()> {
        self.file.sync_data().at(&self.path)
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    /// The simulation replaces this disk, so it cannot tell. Linux refuses to sync the null device.
    #[test]
    fn syncs_reach_the_kernel() {
        let null = Path::new("/dev/null");
        let file = RealDisk.open(null, Access::Read).unwrap();
        for outcome in [file.sync(), RealDisk.sync_dir(null), RealDisk.sync_table(null)] {
            assert!(
                matches!(outcome, Err(StoreError::Io { cause, .. }) if cause.kind() == io::ErrorKind::InvalidInput)
            );
        }
    }
}
