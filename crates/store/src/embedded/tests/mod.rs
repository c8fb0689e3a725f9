//! The embedded store on real files.

use std::path::PathBuf;

use tempfile::TempDir;

use super::{Embedded, Options, tokens};
use crate::Token;
use crate::contract::{Harness, contract};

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
}

impl<const SMALL: bool> Harness for Data<SMALL> {
    type Store = Embedded;

    async fn open(&self) -> Embedded {
        Embedded::open_with(&self.path, self.options()).unwrap()
    }

    async fn add_token(&self, token: Token) {
        tokens::add(&self.path, token).unwrap();
    }
}

mod contract_as_shipped {
    super::contract!(super::Data<false>);
}

mod contract_with_small_segments {
    super::contract!(super::Data<true>);
}
