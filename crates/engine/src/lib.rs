//! The Interlog ledger as a library: one write path, cached sessions, live streams.
//!
//! An [`Engine`] runs the rules of `interlog-core` over a store. Each method takes the
//! [`Principal`](interlog_core::Principal) and checks it, so no transport has a rule of its own. A [`Ledger`] is an engine
//! behind the types of the first release. `docs/contributing/architecture.md` names the invariants.

pub mod access;
mod background;
mod channels;
mod clock;
mod config;
mod engine;
mod errors;
mod extracts;
mod metrics;
mod policies;
mod quotas;
mod read;
mod released;
mod sessions;
mod streams;
mod tasks;
mod write;

pub use channels::Channels;
pub use config::Config;
pub use engine::Engine;
#[doc(hidden)]
pub use quotas::Share;
pub use quotas::TokenLimits;
#[doc(hidden)]
pub use read::WireFrame;
pub use released::{FeedFrame, Frames, Ledger};
pub use streams::FrameStream;
#[doc(hidden)]
pub use tasks::off_thread;

#[cfg(test)]
mod tests;
