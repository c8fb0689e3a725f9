//! The write path. The caller admits a batch and decides it under its session's lock, the committer stores it, and
//! after a conflict the caller catches up and decides again. Sweeps, imports and erasures go the same way.

mod committer;
mod decide;
mod follow_ups;
mod group;
mod import;
mod judging;
mod stream;
mod writer;

pub(crate) use follow_ups::OrphanCheck;
pub(crate) use import::import;
pub(crate) use stream::append_stream;
pub(crate) use writer::Writer;
