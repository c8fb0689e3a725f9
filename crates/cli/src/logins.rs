//! What `interlog login` has left: a credential for each ledger, in a file that only its owner can read.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Context;
use interlog_bridges::connectors::base_folder;

use crate::private_file;

/// The credential for the ledger at this URL.
pub fn find(server: &str) -> anyhow::Result<Option<String>> {
    file().map_or(Ok(None), |file| Ok(read(&file)?.remove(server)))
}

/// Keeps a credential, or with `None` forgets it. Returns whether there was one before.
pub fn set(server: &str, credential: Option<String>) -> anyhow::Result<bool> {
    let file = file().context("there is no home folder to keep the sign-in in")?;
    let mut logins = read(&file)?;
    let had_one = logins.remove(server).is_some();
    logins.extend(credential.map(|credential| (server.to_owned(), credential)));
    private_file::replace(&file, &(serde_json::to_string_pretty(&logins)? + "\n")).map(|()| had_one)
}

fn read(file: &Path) -> anyhow::Result<BTreeMap<String, String>> {
    let logins = match std::fs::read(file) {
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::PermissionDenied
            ) =>
        {
            return Ok(BTreeMap::new());
        }
        bytes => bytes.map_err(anyhow::Error::from).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
    };
    logins
        .with_context(|| format!("cannot read {}; delete it, and run `interlog login` again", file.display()))
}

fn file() -> Option<PathBuf> {
    Some(base_folder("XDG_CONFIG_HOME", ".config")?.join("logins.json"))
}
