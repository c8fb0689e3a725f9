//! A server process on a free loopback port, with a data folder of its own.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};

use interlog_client::Client;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::{Http, PATIENCE, eventually, interlog, succeeds};

/// Killed, and its folder removed, when dropped.
pub struct Server {
    child: Option<Child>,
    url: String,
    flags: Vec<String>,
    /// More variables for `serve`.
    pub env: Vec<(&'static str, PathBuf)>,
    folder: TempDir,
}

impl Server {
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    /// With more flags for `serve`.
    pub fn start_with(flags: &[&str]) -> Self {
        let mut server = Self::stopped(flags);
        server.resume();
        server
    }

    /// Not yet running, so that a test can prepare its folder.
    pub fn stopped(flags: &[&str]) -> Self {
        let flags = flags.iter().map(|flag| flag.to_string()).collect();
        Self {
            child: None,
            url: "http://127.0.0.1:0".into(),
            flags,
            env: Vec::new(),
            folder: TempDir::new().unwrap(),
        }
    }

    /// Starts the stopped server, on the port that it had before.
    pub fn resume(&mut self) {
        assert!(self.child.is_none(), "the server is running");
        let (child, url) = eventually("the server has its port", || self.launch());
        (self.child, self.url) = (Some(child), url);
    }

    fn launch(&self) -> Option<(Child, String)> {
        let before = self.log().len();
        let log = File::options().create(true).append(true).open(self.path("server.log")).unwrap();
        let mut child = self.serve_command().stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        if let Some(url) = line.trim().strip_prefix("interlog listening on ") {
            return Some((child, url.to_owned()));
        }
        child.wait().unwrap();
        // Another test's connection may have the port for a moment.
        assert!(self.log()[before..].contains("cannot listen"), "the server did not start: {}", self.log());
        None
    }

    /// The command that starts it.
    pub fn serve_command(&self) -> Command {
        let mut command = interlog(&["serve", "--listen", self.address()]);
        command.arg("--data").arg(self.data()).args(&self.flags).envs(self.env.clone());
        command
    }

    /// `kill -9`
    pub fn kill(&mut self) {
        if let Some(mut child) = self.child.take() {
            child.kill().ok();
            child.wait().ok();
        }
    }

    /// SIGTERM, and a wait for the exit.
    pub fn terminate(&mut self) -> ExitStatus {
        let child = self.child.as_mut().expect("the server is stopped");
        kill_process(Pid::from_child(child), Signal::TERM).unwrap();
        let status = eventually("the server exits", || child.try_wait().unwrap());
        self.child = None;
        status
    }

    /// `kill -9`, and a start on the same port and folder.
    pub fn restart(&mut self) {
        self.kill();
        self.resume();
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn address(&self) -> &str {
        self.url.split_once("://").unwrap().1
    }

    pub fn pid(&self) -> u32 {
        self.child.as_ref().expect("the server is stopped").id()
    }

    /// The most bytes that it has had resident, where the system tells.
    pub fn peak_memory(&self) -> Option<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid())).ok()?;
        let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"))?;
        Some(kib.parse::<u64>().ok()? << 10)
    }

    pub fn data(&self) -> PathBuf {
        self.path("data")
    }

    /// A scratch path beside the data folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// All that it has written to stderr.
    pub fn log(&self) -> String {
        std::fs::read_to_string(self.path("server.log")).unwrap_or_default()
    }

    /// Makes a token. From then on the ledger needs one.
    pub fn token(&self, name: &str, role: &str) -> String {
        succeeds(&mut self.command(&["token", "create", "--name", name, "--role", role])).trim().to_owned()
    }

    /// `interlog ARGS`, aimed at this server and its folder.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = interlog(args);
        command.env("INTERLOG_SERVER", &self.url).env("INTERLOG_DATA", self.data());
        command
    }

    pub fn client(&self) -> Client {
        self.client_as("")
    }

    pub fn client_as(&self, token: &str) -> Client {
        Client::builder(&self.url)
            .token(token)
            .retry_time(PATIENCE)
            .first_retry_time(PATIENCE)
            .build()
            .unwrap()
    }

    pub fn http(&self) -> Http {
        Http::new(&self.url)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}
