//! One method for each call of the API, on the types of [`model`](interlog_core::model), which grow with it.

mod access;
mod appender;
mod calls;
mod channels;
mod health;
mod links;
mod meter;
mod pages;
mod reporter;
mod streams;

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;

pub use appender::{Ack, Appender};
pub(crate) use calls::only_result;
use futures_util::Stream;
pub use health::Health;
use interlog_core::model::{Hit, Result};
pub use links::Links;
pub(crate) use meter::{Meter, with_usage};
pub use reporter::Reporter;
pub use streams::LiveView;

use crate::connection::Connection;

/// A stream from the ledger. An error is its last item.
pub type Frames<T> = Pin<Box<dyn Stream<Item = Result<T>> + Send>>;

/// A ledger. Clones are cheap and share one connection.
#[derive(Clone)]
pub struct Api(pub(crate) Arc<Connection>);

impl Api {
    /// The server's URL, with no slash at the end.
    pub fn server(&self) -> &str {
        &self.0.server
    }

    /// The page that lists everything that waits for a person.
    pub fn inbox_link(&self) -> String {
        Links::new(self.server()).inbox()
    }

    /// The page of a session.
    pub fn session_link(&self, session: &str) -> String {
        Links::new(self.server()).session(session)
    }

    /// The page of a session, at the place where a search found its text.
    pub fn hit_link(&self, session: &str, hit: &Hit) -> String {
        Links::new(self.server()).hit(session, hit)
    }

    /// The page on which a person answers a part.
    pub fn part_link(&self, session: &str, part: u64) -> String {
        Links::new(self.server()).part(session, part)
    }
}

impl fmt::Debug for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Api").field("server", &self.server()).finish_non_exhaustive()
    }
}
