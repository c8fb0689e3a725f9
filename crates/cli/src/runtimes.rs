//! The threads that a command runs on.

use std::time::Duration;
use std::{io, thread};

use tokio::runtime::{Builder, Handle, Runtime};

/// A thread keeps megabytes of the allocator's. Tokio would start hundreds in a burst.
const BLOCKING_THREADS: usize = 24;

/// Tokio gives idle threads work in turn, so all that it has ever started stay alive if each gets some this often.
const IDLE_THREAD_LIFE: Duration = Duration::from_millis(5);

/// One writer cannot keep more busy, and each has threads and files of its own.
const MOST_RUNTIMES: usize = 16;

/// What a server's runtimes keep open.
pub const OPEN_FILES: u64 = 4 * MOST_RUNTIMES as u64;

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
    (1..thread::available_parallelism().map_or(1, usize::from).min(MOST_RUNTIMES)).map(start).collect()
}

fn build(builder: &mut Builder) -> io::Result<Runtime> {
    builder.enable_all().max_blocking_threads(BLOCKING_THREADS).thread_keep_alive(IDLE_THREAD_LIFE).build()
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::sync::{Arc, Barrier};

    use super::*;

    #[test]
    fn a_trickle_of_work_does_not_keep_the_threads_of_a_burst() {
        static ALIVE: AtomicUsize = AtomicUsize::new(0);
        let mut builder = Builder::new_current_thread();
        builder
            .on_thread_start(|| _ = ALIVE.fetch_add(1, SeqCst))
            .on_thread_stop(|| _ = ALIVE.fetch_sub(1, SeqCst));
        let (runtime, burst) = (build(&mut builder).unwrap(), Arc::new(Barrier::new(BLOCKING_THREADS + 1)));
        for burst in vec![burst.clone(); BLOCKING_THREADS] {
            runtime.spawn_blocking(move || burst.wait());
        }
        burst.wait();
        let has_shrunk = (0..1_000).any(|_| {
            runtime.block_on(runtime.spawn_blocking(|| ())).unwrap();
            thread::sleep(Duration::from_millis(2));
            ALIVE.load(SeqCst) <= 4
        });
        assert!(has_shrunk, "{ALIVE:?} threads are alive");
    }
}
