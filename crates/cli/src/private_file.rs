//! Files of the user's that must never be half written.

use std::io::Write;
use std::path::Path;

use anyhow::Context;

/// A new file is readable by its owner alone. One that exists keeps its permissions, and any link to it.
pub fn replace(file: &Path, text: &str) -> anyhow::Result<()> {
    let write = || -> anyhow::Result<()> {
        let linked = file.read_link().map_or(file.to_owned(), |target| file.with_file_name(target));
        let file = linked.canonicalize().or_else(|_| std::path::absolute(&linked))?;
        let folder = file.parent().context("it has no folder")?;
        std::fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        if let Ok(old) = file.metadata() {
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.write_all(text.as_bytes()).and_then(|()| draft.as_file().sync_all())?;
        Ok(draft.persist(&file).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", file.display()))
}
