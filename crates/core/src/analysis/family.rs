//! Subagents under their parents.

use std::collections::HashMap;

use crate::model::SessionInfo;

/// Those of these sessions that are below `root`, each before its own subagents and with its depth from 1.
/// Siblings come oldest first.
pub fn family_tree(root: &str, mut sessions: Vec<SessionInfo>) -> Vec<(usize, SessionInfo)> {
    sessions.sort_by(|one, other| (other.created_at, &other.session).cmp(&(one.created_at, &one.session)));
    let mut children: HashMap<String, Vec<SessionInfo>> = HashMap::new();
    // Sessions name their own parents, so the root may be in a loop.
    for info in sessions.into_iter().filter(|info| info.session != root) {
        if let Some(parent) = info.parent.clone() {
            children.entry(parent).or_default().push(info);
        }
    }
    let mut below =
        |parent: &str, depth| children.remove(parent).into_iter().flatten().map(move |it| (depth, it));
    let (mut tree, mut unvisited) = (Vec::new(), Vec::from_iter(below(root, 1)));
    while let Some((depth, info)) = unvisited.pop() {
        unvisited.extend(below(&info.session, depth + 1));
        tree.push((depth, info));
    }
    tree
}
