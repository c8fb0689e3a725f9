//! Reading. Every reader reads the log, and shows only what is on disk. The caller has been checked already.

mod backup;
mod decisions;
mod feed;
mod imports;
mod lists;
mod pages;
mod parts;
mod pending;
mod scans;
mod views;
mod visits;
mod waitlists;
mod watch;

pub(crate) use backup::backup;
pub(crate) use decisions::Decisions;
pub(crate) use feed::Feed;
pub use feed::WireFrame;
pub(crate) use lists::Lists;
pub(crate) use parts::PartList;
pub(crate) use pending::Pending;
pub(crate) use scans::Scans;
pub(crate) use views::Views;
pub(crate) use visits::Visit;
pub(crate) use watch::Watches;
