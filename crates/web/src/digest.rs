//! Short names for long texts.

use sha2::{Digest, Sha256};

/// 128 bits of the text's hash, in hex: fit for an element's id, an event's id or a URL.
pub fn digest(text: &str) -> String {
    Sha256::digest(text).iter().take(16).map(|byte| format!("{byte:02x}")).collect()
}
