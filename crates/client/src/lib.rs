//! The Rust client of the Interlog ledger.
//!
//! [`Client`] has one method for each call of the API, on the types of `interlog-core`. It retries what
//! is safe to retry, and its streams resume by themselves. [`Turn`] builds on it to make asking a person
//! and running a tool safe to replay after a crash. `docs/rust.md` is the manual.

mod appender;
mod builder;
mod calls;
mod client;
mod pages;
mod question;
mod retry;
mod run;
mod streams;
mod turn;

pub use appender::{Ack, Appender};
pub use builder::{Builder, DEFAULT_SERVER};
pub use client::Client;
pub use interlog_core::{self as types, Error, Json, Reason, Result};
pub use question::{Question, Reply};
pub use run::{Call, Claim, OpenCall, RunError};
pub use streams::{Frames, LiveView};
pub use turn::{Session, Turn};
