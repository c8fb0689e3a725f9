//! The systems that are measured, each a real server on loopback behind the same small interface.

mod ceiling;
mod interlog;
mod postgres;
mod valkey;

use std::process::Child;

use anyhow::Result;
use async_trait::async_trait;
pub use ceiling::Ceiling;
pub use interlog::{Grpc, Interlog, Unary};
pub use postgres::Postgres;
pub use valkey::Valkey;

use crate::work::Batch;

#[async_trait(?Send)]
pub trait System {
    /// A client with a connection of its own.
    async fn writer(&self) -> Result<Box<dyn Writer>>;
}

#[async_trait(?Send)]
pub trait Writer {
    /// Sends all without waiting, and returns once all is synced. Anything but success fails the run.
    async fn append(&mut self, batches: Vec<Batch>) -> Result<()>;
}

/// A system that has live readers and a feed.
#[async_trait(?Send)]
pub trait Readable: System {
    /// Follows a session from its beginning, on a connection of its own.
    async fn watcher(&self, session: &str) -> Result<Box<dyn Watcher>>;

    /// Adds to what [`Readable::read_feed`] reads.
    async fn add_to_feed(&self, batches: Vec<Batch>) -> Result<()>;

    /// Reads and decodes this many events from the beginning of the feed.
    async fn read_feed(&self, events: usize) -> Result<()>;
}

#[async_trait(?Send)]
pub trait Watcher {
    /// Waits for events, decodes them, and returns how many came.
    async fn receive(&mut self) -> Result<usize>;
}

/// A child that is killed when this is dropped.
struct Process(Child);

impl Process {
    fn kill(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
