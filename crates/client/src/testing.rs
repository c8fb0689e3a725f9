//! A throwaway ledger for tests, behind the feature `testing`. `docs/guides/testing.md` has an example.

use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use interlog_core::model::{Error, ListPendingRequest, Part, Reason, Result};
use tempfile::TempDir;

use crate::Client;

const PATIENCE: Duration = Duration::from_secs(30);
const START_TIMEOUT: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(10);

/// A real `interlog serve` on a free loopback port. Dropping it ends the server and removes its data.
#[derive(Debug)]
pub struct TemporaryLedger {
    binary: OsString,
    server: Child,
    url: String,
    data: TempDir,
}

impl TemporaryLedger {
    /// Starts the binary that `INTERLOG_BIN` names, or else the `interlog` on the `PATH`.
    pub fn start() -> io::Result<Self> {
        Self::start_with(&[])
    }

    /// The same, with more flags for `serve`.
    pub fn start_with(flags: &[&str]) -> io::Result<Self> {
        let named = std::env::var_os("INTERLOG_BIN").filter(|path| !path.is_empty());
        Self::start_binary(named.unwrap_or_else(|| "interlog".into()), flags)
    }

    /// Starts this binary.
    pub fn start_binary(binary: impl Into<OsString>, flags: &[&str]) -> io::Result<Self> {
        let (binary, data) = (binary.into(), TempDir::new()?);
        let server = command(&binary, data.path())
            .args(["serve", "--listen", "127.0.0.1:0"])
            .args(flags)
            .stdout(Stdio::piped())
            .spawn()
            .map_err(|error| {
                let cure = "install interlog, or name it in INTERLOG_BIN";
                io::Error::new(error.kind(), format!("cannot run {}: {error}; {cure}", binary.display()))
            })?;
        let mut ledger = Self { binary, server, url: String::new(), data };
        let line = first_line(&mut ledger.server, START_TIMEOUT)?;
        ledger.url = line.split(' ').next_back().unwrap_or_default().to_owned();
        Ok(ledger)
    }

    /// Where it listens.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Its data folder.
    pub fn data(&self) -> &Path {
        self.data.path()
    }

    /// A client with no token.
    pub fn client(&self) -> crate::Result<Client> {
        Client::new(&self.url)
    }

    /// A client with this token.
    pub fn client_with(&self, token: &str) -> crate::Result<Client> {
        Client::builder(&self.url).token(token).build()
    }

    /// Makes a token. From then on every client needs one.
    pub fn token(&self, name: &str, role: &str) -> io::Result<String> {
        let create = ["token", "create", "--name", name, "--role", role];
        let output = command(&self.binary, self.data()).args(create).output()?;
        let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
        if output.status.success() {
            Ok(text(&output.stdout))
        } else {
            Err(io::Error::other(text(&output.stderr)))
        }
    }
}

impl Drop for TemporaryLedger {
    fn drop(&mut self) {
        self.server.kill().ok();
        self.server.wait().ok();
    }
}

/// The oldest part that waits for a person, as soon as there is one. It gives up after 30 seconds.
pub async fn next_waiting(client: &Client) -> Result<Part> {
    let poll = async {
        loop {
            let page = client.api().list_pending(ListPendingRequest::default()).await?;
            match page.parts.into_iter().next() {
                Some(part) => return Ok(part),
                None => tokio::time::sleep(POLL).await,
            }
        }
    };
    let gave_up = |_| Error::new(Reason::PartNotFound, "nothing came to wait for a person");
    tokio::time::timeout(PATIENCE, poll).await.map_err(gave_up)?
}

/// The reading thread ends when the server does.
fn first_line(server: &mut Child, timeout: Duration) -> io::Result<String> {
    let (stdout, (sender, receiver)) = (server.stdout.take(), mpsc::channel());
    let read = move || {
        let mut lines = stdout.into_iter().flat_map(|stdout| BufReader::new(stdout).lines());
        sender.send(lines.next()).ok();
        // The server must not write to a closed pipe.
        lines.map_while(io::Result::ok).for_each(drop);
    };
    thread::Builder::new().spawn(read)?;
    let late =
        |_| io::Error::new(io::ErrorKind::TimedOut, format!("the ledger did not start within {timeout:?}"));
    let line = receiver.recv_timeout(timeout).map_err(late)?;
    line.ok_or_else(|| io::Error::other("the ledger did not start; its reason is on stderr"))?
}

/// It has none of the developer's settings: `INTERLOG_STORE` would aim it at a real ledger.
fn command(binary: &OsStr, data: &Path) -> Command {
    let inherited =
        std::env::vars_os().filter(|(name, _)| !name.as_encoded_bytes().starts_with(b"INTERLOG_"));
    let mut command = Command::new(binary);
    command.env_clear().envs(inherited).env("INTERLOG_DATA", data).env("INTERLOG_LOG", "error");
    command.stdin(Stdio::null());
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_that_says_nothing_is_given_up() {
        let mut mute = Command::new("sleep").arg("600").stdout(Stdio::piped()).spawn().unwrap();
        let outcome = first_line(&mut mute, POLL);
        mute.kill().and_then(|()| mute.wait()).unwrap();
        assert_eq!(outcome.unwrap_err().kind(), io::ErrorKind::TimedOut);
    }
}
