//! The threads that a command runs on.

use std::{io, thread};

use tokio::runtime::{Builder, Handle, Runtime};

/// Each thread keeps megabytes of the allocator's, and tokio starts hundreds in a burst. This is more than the
/// engine and the store ever keep busy, so a commit never waits for one.
const BLOCKING_THREADS: usize = 24;

/// For any command but `serve`.
pub fn shared() -> io::Result<Runtime> {
    build(&mut Builder::new_multi_thread())
}

/// A server has one of these for each core, and a connection stays on one. Tasks that move between threads
/// spend longer on wake-ups and cold caches than on their events.
pub fn single_threaded() -> io::Result<Runtime> {
    // A commit that has ended on another thread must not wait behind this one's backlog.
    build(Builder::new_current_thread().global_queue_interval(1))
}

/// Starts a runtime for each core but the caller's. They run until the process ends.
pub fn for_other_cores() -> io::Result<Vec<Handle>> {
    let start = |_| {
        let runtime = single_threaded()?;
        let handle = runtime.handle().clone();
        let thread = thread::Builder::new().name("interlog-serve".into());
        thread.spawn(move || runtime.block_on(std::future::pending::<()>())).map(|_| handle)
    };
    (1..thread::available_parallelism().map_or(1, usize::from)).map(start).collect()
}

fn build(builder: &mut Builder) -> io::Result<Runtime> {
    builder.enable_all().max_blocking_threads(BLOCKING_THREADS).build()
}
