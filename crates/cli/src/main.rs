//! The `interlog` binary.

/// Events are made on one thread and freed on another, which the system's allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The default of a second raises a busy server's peak; much less than this costs page faults.
const FREED_MEMORY_KEPT_MILLIS: std::ffi::c_long = 250;

fn main() -> std::process::ExitCode {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, FREED_MEMORY_KEPT_MILLIS);
    interlog::main()
}
