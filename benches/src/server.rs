//! The real binary, on loopback, with an empty data folder and its default settings.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};
use tempfile::TempDir;

/// Killed, and its folder removed, when dropped.
pub struct Server {
    pub url: String,
    child: Child,
    _data: TempDir,
}

impl Server {
    pub fn start(binary: &Path, scratch: &Path) -> Result<Self> {
        let data = TempDir::new_in(scratch)
            .with_context(|| format!("cannot make a folder in {}", scratch.display()))?;
        let mut serve = Command::new(binary);
        serve.args(["serve", "--listen", "127.0.0.1:0", "--log", "error", "--data"]).arg(data.path());
        let mut child = serve
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot run {}", binary.display()))?;
        let first_line = child.stdout.take().and_then(|stdout| BufReader::new(stdout).lines().next()?.ok());
        let mut server = Self { url: String::new(), child, _data: data };
        let url = first_line.as_deref().and_then(|line| line.strip_prefix("interlog listening on "));
        url.context("the server did not start")?.clone_into(&mut server.url);
        Ok(server)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
