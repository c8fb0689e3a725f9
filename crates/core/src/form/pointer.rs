//! Local references: `#`, or `#/` and a JSON Pointer.

use crate::model::json::Node;

/// Why a reference leads nowhere.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unresolved {
    /// It is outside the document.
    Remote,
    /// It names a schema of the document by `$id` or `$anchor`, and not by its path.
    Named,
    /// Nothing is at its path.
    Missing,
}

impl Unresolved {
    /// What is wrong with the reference, to follow "which".
    pub(crate) const fn cause(self) -> &'static str {
        match self {
            Self::Remote => "is outside the schema, and nothing is ever fetched",
            Self::Named => {
                "names a definition by its `$id` or `$anchor`, but only a path such as `#/$defs/Name` is followed"
            }
            Self::Missing => "names nothing in the schema",
        }
    }
}

/// The value that a reference names, and the work of comparing keys on the way to it.
pub(crate) fn resolve<'a>(root: &'a Node<'a>, reference: &str) -> Result<(&'a Node<'a>, usize), Unresolved> {
    let path = reference.strip_prefix('#').filter(|path| path.is_empty() || path.starts_with('/'));
    let path = percent_encoding::percent_decode_str(path.ok_or_else(|| pathless(root, reference))?)
        .decode_utf8_lossy();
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

fn pathless(root: &Node, reference: &str) -> Unresolved {
    fn has_id(node: &Node, name: &str) -> bool {
        let is_it = |id: &str| {
            id.trim_end_matches('#')
                .strip_suffix(name)
                .is_some_and(|base| base.is_empty() || base.ends_with('/'))
        };
        match node {
            Node::Array(items) => items.iter().any(|item| has_id(item, name)),
            Node::Object(entries) => entries.iter().any(|(key, value)| {
                (matches!(key.as_ref(), "$id" | "id") && value.as_str().is_some_and(is_it))
                    || has_id(value, name)
            }),
            _ => false,
        }
    }
    let name = reference.split('#').next().unwrap_or_default();
    if name.is_empty() || has_id(root, name) { Unresolved::Named } else { Unresolved::Remote }
}

/// The work of comparing a name with one key.
pub(crate) const fn comparison_weight(name: &str) -> usize {
    1 + name.len() / 32
}
