//! The embedded store on real files.

mod backup;
mod damage;
mod erasure;
mod format;
mod index;
mod recovery;
mod tokens;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Embedded, Options};
use crate::Token;
use crate::backend::{Log, Operations};
use crate::contract::sample::{events, put};
use crate::contract::{Harness, contract};
use crate::error::StoreError;

/// A data folder. If `SMALL`, segments and index checkpoints come every few events.
struct Data<const SMALL: bool = true> {
    path: PathBuf,
    _root: TempDir,
}

impl<const SMALL: bool> Default for Data<SMALL> {
    fn default() -> Self {
        let root = tempfile::tempdir().unwrap();
        Self { path: root.path().join("data"), _root: root }
    }
}

impl<const SMALL: bool> Data<SMALL> {
    fn options(&self) -> Options {
        let usual = Options::default();
        if SMALL { Options { segment_bytes: 2_000, index_entries: 25, ..usual } } else { usual }
    }

    /// Opens the store, and gives session `a` this many commits of one event.
    async fn with_events(count: u64) -> (Self, Embedded) {
        let data = Self::default();
        let store = data.open().await;
        for seq in 1..=count {
            put(&store, events("a", [seq])).await;
        }
        (data, store)
    }

    async fn closed_with_events(count: u64) -> Self {
        let (data, store) = Self::with_events(count).await;
        store.close().await.unwrap();
        data
    }

    fn segment(&self, number: u32) -> PathBuf {
        self.path.join("log").join(super::log::segment_name(number))
    }

    fn newest_segment(&self) -> PathBuf {
        files(&self.path.join("log")).pop_last().unwrap().0
    }

    /// Why the store does not open. It must have changed nothing.
    fn refusal(&self) -> StoreError {
        let before = files(&self.path);
        let error = Embedded::open_with(&self.path, self.options()).unwrap_err();
        assert!(files(&self.path) == before, "the folder changed before: {error}");
        error
    }

    fn holds(&self, text: &str) -> bool {
        files(&self.path).values().any(|bytes| String::from_utf8_lossy(bytes).contains(text))
    }
}

/// Every file under a folder, with its content.
fn files(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(files(&path));
        } else if let Ok(bytes) = fs::read(&path) {
            found.insert(path, bytes);
        }
    }
    found
}

fn copy_dir(from: &Path, to: &Path) {
    fs::remove_dir_all(to).ok();
    super::table::sled::copy(from, to).unwrap();
}

fn edit(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

impl<const SMALL: bool> Harness for Data<SMALL> {
    type Store = Embedded;

    async fn open(&self) -> Embedded {
        Embedded::open_with(&self.path, self.options()).unwrap()
    }

    async fn add_token(&self, token: Token) {
        super::tokens::add(&self.path, token).unwrap();
    }
}

mod contract_as_shipped {
    super::contract!(super::Data<false>);
}

mod contract_with_small_segments {
    super::contract!(super::Data<true>);
}
