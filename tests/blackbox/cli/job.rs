//! Runs the binary against a server, and follows what it prints.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};

use interlog_tests::{PATIENCE, Server};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

/// A command that has ended.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    /// Its stdout, given that it succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{self:?}");
        self.stdout
    }

    /// Its stderr, given that it failed.
    #[track_caller]
    pub fn failed(self) -> String {
        assert_eq!(self.code, Some(1), "{self:?}");
        self.stderr
    }
}

/// One output of a running command.
pub struct Printed {
    pieces: Receiver<Vec<u8>>,
    bytes: Vec<u8>,
    seen: usize,
}

impl Printed {
    pub fn from(mut source: impl Read + Send + 'static) -> Self {
        let (sender, pieces) = channel();
        std::thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(read @ 1..) = source.read(&mut buffer)
                && sender.send(buffer[..read].to_vec()).is_ok()
            {}
        });
        Self { pieces, bytes: Vec::new(), seen: 0 }
    }

    /// Waits for this text, after whatever was expected last, and returns what came before it.
    #[track_caller]
    pub fn expect(&mut self, wanted: &str) -> String {
        self.until(wanted).unwrap_or_else(|| panic!("{wanted:?} never came:\n{}", self.text()))
    }

    /// As `expect`, but none if the output ends first.
    pub fn until(&mut self, wanted: &str) -> Option<String> {
        loop {
            let unseen = &self.bytes[self.seen..];
            if let Some(at) = unseen.windows(wanted.len()).position(|window| window == wanted.as_bytes()) {
                self.seen += at + wanted.len();
                return Some(String::from_utf8_lossy(&unseen[..at]).into());
            }
            self.more().then_some(())?;
        }
    }

    /// Everything, once the output has ended.
    pub fn all(&mut self) -> String {
        while self.more() {}
        self.text()
    }

    fn more(&mut self) -> bool {
        match self.pieces.recv_timeout(PATIENCE) {
            Ok(piece) => self.bytes.extend(piece),
            Err(RecvTimeoutError::Disconnected) => return false,
            Err(RecvTimeoutError::Timeout) => panic!("the command hangs after:\n{}", self.text()),
        }
        true
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into()
    }
}

/// A child that does not outlive its test.
pub struct Guard(pub Child);

impl Drop for Guard {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A command that is running.
pub struct Job {
    child: Guard,
    pub stdout: Printed,
    pub stderr: Printed,
}

impl Job {
    pub fn start(command: &mut Command) -> Self {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (stdout, stderr) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
        Self { child: Guard(child), stdout: Printed::from(stdout), stderr: Printed::from(stderr) }
    }

    pub fn write(&mut self, input: impl AsRef<[u8]>) {
        self.child.0.stdin.as_mut().unwrap().write_all(input.as_ref()).unwrap();
    }

    pub fn signal(self, signal: Signal) -> Ran {
        kill_process(Pid::from_child(&self.child.0), signal).unwrap();
        self.finish()
    }

    pub fn finish(mut self) -> Ran {
        drop(self.child.0.stdin.take());
        let (stdout, stderr) = (self.stdout.all(), self.stderr.all());
        Ran { code: self.child.0.wait().unwrap().code(), stdout, stderr }
    }
}

/// A shell whose `INTERLOG_SERVER` names one server.
pub trait Shell {
    fn line(&self, args: &[&str]) -> Command;

    fn job(&self, args: &[&str]) -> Job {
        Job::start(&mut self.line(args))
    }

    fn sh(&self, args: &[&str]) -> Ran {
        self.job(args).finish()
    }

    #[track_caller]
    fn put(&self, session: &str, events: &str) {
        let mut job = self.job(&["append", session]);
        job.write(events);
        job.finish().ok();
    }

    #[track_caller]
    fn shown(&self, session: &str) -> Value {
        serde_json::from_str(&self.sh(&["show", session, "--json"]).ok()).unwrap()
    }
}

impl Shell for str {
    fn line(&self, args: &[&str]) -> Command {
        let mut command = interlog_tests::interlog(args);
        command.env("INTERLOG_SERVER", self).env_remove("CLICOLOR_FORCE");
        command
    }
}

impl Shell for Server {
    fn line(&self, args: &[&str]) -> Command {
        self.url().line(args)
    }
}
