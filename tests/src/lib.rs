//! Runs the real `interlog` binary for the black-box tests.

mod fake;
mod http;
mod server;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

pub use fake::{Fake, Reply, Request};
pub use http::{Http, Sse};
use interlog_core::{AppendRequest, NewEvent};
pub use server::Server;

/// How long a test waits for something that should happen. It is no measure of speed.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// The binary under test.
pub fn binary() -> PathBuf {
    let tests = std::env::current_exe().unwrap();
    tests.ancestors().nth(2).unwrap().join(format!("interlog-under-test{}", std::env::consts::EXE_SUFFIX))
}

/// `interlog ARGS`, with none of the developer's `INTERLOG_*` settings and no stdin.
pub fn interlog(args: &[&str]) -> Command {
    let mut command = Command::new(binary());
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("INTERLOG_")) {
        command.env_remove(name);
    }
    command.env("XDG_CONFIG_HOME", binary().with_extension("no-config")).args(args).stdin(Stdio::null());
    command
}

/// Runs a command that must succeed, and returns its stdout.
pub fn succeeds(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{command:?} failed with {status}: {}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

/// Runs a command that must fail without a panic, and returns its stderr.
pub fn fails(command: &mut Command) -> String {
    let Output { status, stderr, .. } = command.output().unwrap();
    let stderr = String::from_utf8(stderr).unwrap();
    assert!(matches!(status.code(), Some(1 | 2)), "{command:?} ended with {status}: {stderr}");
    stderr
}

/// Polls until there is a value.
pub fn eventually<T>(what: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = poll() {
            return value;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A batch from a JSON array of `{id?, type, data?}`.
pub fn batch(session: &str, events: serde_json::Value) -> AppendRequest {
    let read = |event: &serde_json::Value| NewEvent::from_json(&event.to_string()).unwrap();
    AppendRequest::new(session, events.as_array().unwrap().iter().map(read))
}

/// Every file under a folder, with its bytes. One that is renamed away meanwhile is left out.
pub fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let read = |path: PathBuf| match std::fs::read(&path) {
        Ok(bytes) => BTreeMap::from([(path, bytes)]),
        Err(_) => files(&path),
    };
    std::fs::read_dir(folder).into_iter().flatten().flat_map(|entry| read(entry.unwrap().path())).collect()
}

/// The files under a folder that hold this text.
pub fn files_holding(folder: &Path, text: &str) -> Vec<String> {
    let holding =
        files(folder).into_iter().filter(|(_, bytes)| String::from_utf8_lossy(bytes).contains(text));
    holding.map(|(path, _)| path.display().to_string()).collect()
}
