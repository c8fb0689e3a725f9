//! Tells people and programs what happens in a ledger, and takes people's answers from chat.
//!
//! A notifier is a client of the public API. Each channel has a *reader*, which turns the feed into letters in an
//! outbox, and a *courier*, which delivers them. The *keeper* holds the lease, and stores each outbox in the ledger
//! together with its place in the feed. So a crash can repeat a letter, but never lose one. The *desk* turns clicks
//! into answers. `docs/guides/notices.md` is the manual.

mod audience;
mod card;
mod channel;
mod config;
mod context;
mod desk;
mod failure;
mod handle;
mod keeper;
mod ledger;
mod people;
mod sample;
mod services;

pub use config::Config;
pub use keeper::run;
pub use ledger::{Feed, Ledger, Remote};
pub use sample::{Sample, send_samples};

use interlog_core::model::Time;
use sha2::{Digest, Sha256};

fn now() -> Time {
    std::time::SystemTime::now().into()
}

/// 96 bits of a hash, which is the same in every process and every release.
fn fingerprint(of: impl serde::Serialize) -> String {
    let hash = Sha256::digest(serde_json::to_vec(&of).unwrap_or_default());
    hash.iter().take(12).map(|byte| format!("{byte:02x}")).collect()
}
