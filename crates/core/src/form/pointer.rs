//! Local references: `#`, or `#/` and a JSON Pointer.

use crate::model::json::Node;

/// Why a reference leads nowhere.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unresolved {
    /// It is no path within the document.
    Remote,
    /// Nothing is at its path.
    Missing,
}

/// The value that a reference names, and the work of comparing keys on the way to it.
pub(crate) fn resolve<'a>(root: &'a Node<'a>, reference: &str) -> Result<(&'a Node<'a>, usize), Unresolved> {
    let path = reference.strip_prefix('#').filter(|path| path.is_empty() || path.starts_with('/'));
    let path = percent_encoding::percent_decode_str(path.ok_or(Unresolved::Remote)?).decode_utf8_lossy();
    let descend = |(node, compared): (&'a Node<'a>, usize), segment: &str| match node {
        Node::Array(items) => Some((items.get(segment.parse::<usize>().ok()?)?, compared + 1)),
        Node::Object(entries) => {
            let name = segment.replace("~1", "/").replace("~0", "~");
            let (count, (_, value)) = (1..).zip(entries).find(|(_, (key, _))| *key == name)?;
            Some((value, compared + count * comparison_weight(&name)))
        }
        _ => None,
    };
    path.split('/').skip(1).try_fold((root, 0), descend).ok_or(Unresolved::Missing)
}

/// The work of comparing a name with one key.
pub(crate) const fn comparison_weight(name: &str) -> usize {
    1 + name.len() / 32
}
