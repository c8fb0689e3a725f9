//! Reading. Every reader reads the log, and shows only what is on disk. The caller has been checked already.

mod backup;
mod feed;
mod lists;
mod scans;
mod tokens;
mod views;
mod watch;

pub(crate) use backup::backup;
pub(crate) use feed::Feed;
pub use feed::WireFrame;
pub(crate) use lists::Lists;
pub(crate) use scans::Scans;
pub(crate) use tokens::authenticate;
pub(crate) use views::Views;
pub(crate) use watch::Watches;
