//! Telling readers which sessions were imported.

use interlog_core::model::{Imported, Result};
use interlog_store::backend::Access;

use crate::errors::OrError;

/// Ask after reading the session: an import is recorded before its events are stored.
pub(super) async fn of(store: &dyn Access, session: &str) -> Result<Option<Imported>> {
    if !store.has_imports().await.or_error()? {
        return Ok(None);
    }
    Ok(store.imports(&[session]).await.or_error()?.remove(session))
}

/// `place` gives an item's session, and where its mark goes.
pub(super) async fn mark<T>(
    store: &dyn Access,
    items: &mut [T],
    place: fn(&mut T) -> (&str, &mut Option<Imported>),
) -> Result<()> {
    if !items.is_empty() && store.has_imports().await.or_error()? {
        let mut sessions = Vec::from_iter(items.iter_mut().map(|item| place(item).0));
        sessions.dedup();
        let imports = store.imports(&sessions).await.or_error()?;
        items.iter_mut().map(place).for_each(|(session, mark)| *mark = imports.get(session).cloned());
    }
    Ok(())
}
