//! The Interlog ledger as a library: one writer, cached sessions, live streams.
//!
//! A [`Ledger`] runs the rules of `interlog-core` over any [`Store`](interlog_store::Store). Each method takes
//! the [`Caller`](interlog_core::Caller) and checks it, so no transport has a rule of its own.

mod admin;
mod append;
mod auth;
mod cache;
mod config;
mod deadlines;
mod decision;
mod failure;
mod family;
mod import;
mod job;
mod ledger;
mod list;
mod metrics;
mod neighbours;
mod question;
mod queue;
mod read;
mod scan;
mod slot;
mod tail;
mod watch;
mod writer;

pub use config::Config;
pub use ledger::{Frames, Ledger};
pub use tail::FeedFrame;

#[cfg(test)]
mod tests;
