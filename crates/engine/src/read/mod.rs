//! Reading. Every reader reads the log, and shows only what is on disk. The caller has been checked already.

mod backup;
mod feed;
mod imports;
mod lists;
mod scans;
mod views;
mod visits;
mod watch;

pub(crate) use backup::backup;
pub(crate) use feed::Feed;
pub use feed::WireFrame;
pub(crate) use lists::Lists;
pub(crate) use scans::Scans;
pub(crate) use views::Views;
pub(crate) use visits::Visit;
pub(crate) use watch::Watches;
