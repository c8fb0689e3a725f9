//! The Rust client of the Interlog ledger.
//!
//! [`Client`] has one method for each call of the API. It retries what is safe to retry, and its streams resume by
//! themselves. It takes and returns [`types`], which never change; [`Api`] does the same with [`model`], which has
//! every field. [`Turn`] builds on them to make asking a person and running a tool safe to replay after a crash.
//! `docs/guides/rust.md` is the manual.

pub mod api;
mod builder;
mod connection;
mod released;
mod replay;
mod retry;
#[cfg(feature = "testing")]
pub mod testing;
pub mod webhook;

pub use api::Api;
pub use builder::{Builder, DEFAULT_SERVER};
pub use interlog_core::{Error, Json, Reason, Result, model, released as types};
pub use released::{Ack, Appender, Client, Frames, LiveView};
pub use replay::{Call, Claim, OpenCall, Question, Reply, RunError, Session, Turn};
