//! The secrets of tokens. Only their hashes are kept.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};
use uuid::Uuid;

/// Begins every token's secret.
pub const PREFIX: &str = "il_";

/// A new one, with 244 random bits.
pub fn random() -> String {
    format!("{PREFIX}{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple())
}

/// With so many random bits a fast hash is enough, and comparing hashes gives nothing away.
pub fn hash(secret: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(secret))
}
