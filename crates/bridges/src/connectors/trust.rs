//! Which of a workspace's connectors the user has agreed to run.

use std::path::PathBuf;
use std::{fs, io};

use sha2::{Digest, Sha256};

use super::{Connector, Error, Source, base_folder};

/// The user's consent to one connector exactly as it stands. Any change to it needs consent again.
#[derive(Debug)]
pub struct Trust {
    /// An empty file, named by a hash. None for a user with no home.
    mark: Option<PathBuf>,
}

impl Trust {
    /// The consent that a connector still lacks: none unless a workspace's file shapes it.
    pub fn missing(connector: &Connector) -> Option<Self> {
        let Connector { source, file, name, argv, path, workspace_env, model, mode, .. } = connector;
        let paths = [file, path].map(|path| path.as_ref().map(|path| path.to_string_lossy()));
        let shown = serde_json::json!([paths, name, argv, workspace_env, model, mode]).to_string();
        let hash: String = Sha256::digest(shown).iter().map(|byte| format!("{byte:02x}")).collect();
        let mark = base_folder("XDG_STATE_HOME", ".local/state").map(|own| own.join("trusted").join(hash));
        let granted = mark.as_ref().is_some_and(|mark| mark.exists());
        (*source == Source::Workspace && !granted).then_some(Self { mark })
    }

    /// Remembers the consent.
    pub fn grant(self) -> Result<(), Error> {
        let Some(mark) = self.mark else { return Ok(()) };
        let write = || -> io::Result<()> {
            mark.parent().map(fs::create_dir_all).transpose()?;
            fs::write(&mark, "")
        };
        write().map_err(|error| Error::Io(mark.clone(), error))
    }
}
