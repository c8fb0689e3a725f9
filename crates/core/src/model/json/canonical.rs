//! When two JSON values are the same: key order does not count, and numbers compare exactly by value.

use std::hash::{Hash, Hasher};

use super::node::by_key;
use super::number::Number;
use super::{MAX_DEPTH, Node};

/// Whether a string that holds a JSON object or array counts as that value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Strings {
    /// It does. Models encode the same arguments either way, and a lookup should find them.
    Decoded,
    /// It does not. A tool may treat the two differently, so an approval of one does not cover the other.
    Verbatim,
}

/// Feeds a hasher bytes that are equal for two values exactly when the values are the same.
pub(crate) fn hash_node<H: Hasher>(node: &Node, strings: Strings, state: &mut H) {
    hash_within(node, strings, MAX_DEPTH, state);
}

fn hash_within<H: Hasher>(node: &Node, strings: Strings, depth: usize, state: &mut H) {
    if strings == Strings::Decoded
        && let Some(held) = node.decoded_within(depth).filter(|held| held.repeated_key().is_none())
    {
        return hash_within(&held, strings, depth, state);
    }
    let inner = depth.saturating_sub(1);
    match node {
        Node::Null => state.write_u8(b'n'),
        Node::Bool(value) => (b'b', value).hash(state),
        Node::Number(text) => hash_number(text, state),
        Node::String(text) => (b'"', text).hash(state),
        Node::Array(items) => {
            state.write_u8(b'[');
            items.iter().for_each(|item| hash_within(item, strings, inner, state));
            state.write_u8(b']');
        }
        Node::Object(entries) => {
            state.write_u8(b'{');
            for (key, value) in by_key(entries) {
                (b'"', key).hash(state);
                hash_within(value, strings, inner, state);
            }
            state.write_u8(b'}');
        }
    }
}

/// Hashes the sign, the significant digits and the power of ten. `1e999999999` is never expanded.
fn hash_number<H: Hasher>(text: &str, state: &mut H) {
    match Number::parse(text) {
        Some(number) => (b'#', number).hash(state),
        None => (b'?', text).hash(state),
    }
}
