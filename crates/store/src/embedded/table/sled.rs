//! The index's table in sled, and the care that sled's files need.

use std::fs;
use std::io::{self, BufRead, BufReader};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Key, Table};
use crate::error::{At, StoreError, StoreResult};

/// sled counts pages as they are on disk, and holds several times as much.
const CACHE_BYTES: u64 = 4 << 20;

struct SledTable {
    db: sled::Db,
    /// Dropped after `db`.
    _released: Released,
}

pub fn open(dir: &Path) -> StoreResult<Box<dyn Table>> {
    let released = Released(dir.join("db"));
    let db = guarded(|| sled::Config::new().path(dir).cache_capacity(CACHE_BYTES).open())?;
    Ok(Box::new(SledTable { db, _released: released }))
}

/// sled panics on some damaged files.
fn guarded<T>(call: impl FnOnce() -> sled::Result<T>) -> StoreResult<T> {
    match catch_unwind(AssertUnwindSafe(call)) {
        Ok(result) => result.map_err(|error| StoreError::Index(error.to_string())),
        Err(_) => Err(StoreError::Index("sled panicked".into())),
    }
}

impl Table for SledTable {
    fn get(&self, key: &[u8]) -> StoreResult<Option<Vec<u8>>> {
        guarded(|| Ok(self.db.get(key)?.map(|value| value.to_vec())))
    }

    fn range(&self, keys: Range<Key>, reverse: bool, limit: usize) -> StoreResult<Vec<(Key, Vec<u8>)>> {
        guarded(|| {
            let pairs =
                self.db.range(keys).map(|pair| pair.map(|(key, value)| (key.to_vec(), value.to_vec())));
            if reverse { pairs.rev().take(limit).collect() } else { pairs.take(limit).collect() }
        })
    }

    fn put(&self, key: &[u8], value: Option<&[u8]>) -> StoreResult<()> {
        guarded(|| value.map_or_else(|| self.db.remove(key), |value| self.db.insert(key, value))).map(drop)
    }

    fn flush(&self) -> StoreResult<()> {
        guarded(|| self.db.flush()).map(drop)
    }
}

/// sled's threads hold its file for a moment after it is dropped. This waits for them to let go.
struct Released(PathBuf);

impl Drop for Released {
    fn drop(&mut self) {
        let Ok(file) = fs::File::open(&self.0) else { return };
        for _ in 0..2_000 {
            if file.try_lock().is_ok() {
                file.unlock().ok();
                return;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

/// A folder and all in it, each folder before its content.
fn tree(path: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = vec![path.to_owned()];
    if path.is_dir() {
        for entry in fs::read_dir(path)? {
            paths.extend(tree(&entry?.path())?);
        }
    }
    paths.sort();
    Ok(paths)
}

/// sled's own `flush` does not sync.
pub fn sync(dir: &Path) -> StoreResult<()> {
    tree(dir).at(dir)?.iter().try_for_each(|path| fs::File::open(path).and_then(|it| it.sync_all()).at(path))
}

pub fn checksum(dir: &Path) -> StoreResult<u32> {
    let mut hasher = crc32fast::Hasher::new();
    for path in tree(dir).at(dir)?.iter().filter(|path| path.is_file()) {
        let mut file = BufReader::with_capacity(1 << 20, fs::File::open(path).at(path)?);
        while let bytes @ [_, ..] = file.fill_buf().at(path)? {
            hasher.update(bytes);
            let length = bytes.len();
            file.consume(length);
        }
    }
    Ok(hasher.finalize())
}

/// Even opening sled changes its files, so whoever must not change them opens a copy.
pub fn copy(from: &Path, to: &Path) -> StoreResult<()> {
    for path in tree(from).at(from)? {
        let target = to.join(path.strip_prefix(from).unwrap_or(&path));
        if path.is_dir() {
            fs::create_dir_all(&target).at(&target)?;
        } else {
            let mut source = fs::File::open(&path).at(&path)?;
            fs::File::create(&target).and_then(|mut copy| io::copy(&mut source, &mut copy)).at(&target)?;
        }
    }
    Ok(())
}
