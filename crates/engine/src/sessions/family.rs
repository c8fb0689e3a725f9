//! Subagents and their parents, as the store has them.

use std::collections::{BTreeSet, HashSet};

use interlog_core::model::Result;
use interlog_store::backend::{Log, Presence, Queries};

use crate::errors::OrError;

/// Whether this session, or any above it, is closed or erased.
pub(crate) async fn has_ended_ancestor(log: &dyn Log, mut parent: Option<String>) -> Result<bool> {
    // Sessions name their own parents, so there can be a loop.
    let mut seen = HashSet::new();
    while let Some(name) = parent.filter(|name| seen.insert(name.clone())) {
        parent = match log.session(&name).await.or_error()? {
            Presence::Live(summary) if !summary.closed => summary.parent,
            Presence::Absent => None,
            Presence::Live(_) | Presence::Erased => return Ok(true),
        };
    }
    Ok(false)
}

/// The sessions below this one, at any depth.
pub(crate) async fn descendants(store: &dyn Queries, root: &str) -> Result<Vec<String>> {
    let (mut found, mut unvisited) = (BTreeSet::new(), vec![root.to_owned()]);
    while let Some(parent) = unvisited.pop() {
        let children = store.children(&parent).await.or_error()?;
        unvisited.extend(children.into_iter().filter(|child| child != root && found.insert(child.clone())));
    }
    Ok(found.into_iter().collect())
}

/// This session and those below it.
pub(crate) async fn members(store: &dyn Queries, root: &str) -> Result<Vec<String>> {
    Ok([vec![root.to_owned()], descendants(store, root).await?].concat())
}
