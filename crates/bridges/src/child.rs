//! A program that a bridge talks to over stdio. It gets no ledger token, and never outlives the bridge.

use std::ffi::{OsStr, OsString};
use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use futures_util::StreamExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::watch;
use tokio::time::timeout;

use self::group::Group;

/// How long a program has to leave after its stdin closes, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);

/// The bridge's ends of the program's standard streams.
pub struct Pipes {
    /// Dropping this tells a well-behaved program to leave.
    pub stdin: ChildStdin,
    /// Ends when the program does, even if it had passed the pipe on to children of its own.
    pub stdout: ChildStdout,
    /// Only if the command asked for a pipe. By default the program writes to the bridge's stderr.
    pub stderr: Option<ChildStderr>,
}

/// A running program, in a process group of its own.
///
/// The whole group ends when this is dropped, when the program exits, and when the bridge dies in
/// any way, SIGKILL included. No signal handler is installed for that.
pub struct Child {
    group: Group,
    status: watch::Receiver<Option<ExitStatus>>,
}

impl Child {
    /// Starts the command without any `INTERLOG_*TOKEN*` variable, whether inherited or set on it.
    pub fn spawn(mut command: Command) -> io::Result<(Self, Pipes)> {
        remove_tokens(&mut command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        let (group, mut process) = Group::spawn(command)?;
        let (Some(stdin), Some(stdout)) = (process.stdin.take(), process.stdout.take()) else {
            return Err(io::Error::other("the program was started without pipes"));
        };
        let pipes = Pipes { stdin, stdout, stderr: process.stderr.take() };
        let (report, status) = watch::channel(None);
        let members = group.clone();
        tokio::spawn(async move {
            tokio::select! {
                status = process.wait() => {
                    members.kill();
                    report.send_replace(status.ok());
                }
                () = report.closed() => {}
            }
        });
        Ok((Self { group, status }, pipes))
    }

    /// Waits for the program to exit. None if the system lost its status. Safe to cancel.
    pub async fn exited(&self) -> Option<ExitStatus> {
        *self.status.clone().wait_for(Option::is_some).await.ok()?
    }

    /// Ends the program gently: a moment to leave by itself, then SIGTERM, then SIGKILL.
    /// Drop its stdin first.
    pub async fn stop(self) -> Option<ExitStatus> {
        if timeout(GRACE, self.exited()).await.is_err() {
            self.group.terminate();
            if timeout(GRACE, self.exited()).await.is_err() {
                self.group.kill();
            }
        }
        timeout(GRACE, self.exited()).await.ok().flatten()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.group.kill();
    }
}

/// Hands on each line of a program's stderr, so that it can be escaped before a terminal sees it.
pub(crate) async fn pass_on_log(stderr: ChildStderr, show: impl Fn(String)) {
    const LINE_BYTES: usize = 64 << 10;
    let mut log = crate::lines::read(stderr, LINE_BYTES);
    while let Some(line) = log.next().await {
        show(line.unwrap_or_else(|fault| format!("(a line that {fault})")));
    }
}

fn remove_tokens(command: &mut Command) {
    let inherited = std::env::vars_os().map(|(name, _)| name);
    let set = command.as_std().get_envs().map(|(name, _)| name.to_owned());
    let tokens: Vec<OsString> = inherited.chain(set).filter(|name| is_token(name)).collect();
    for name in tokens {
        command.env_remove(name);
    }
}

/// Whether a variable of this name is kept from child processes.
pub fn is_token(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_ascii_uppercase();
    name.strip_prefix("INTERLOG_").is_some_and(|rest| rest.contains("TOKEN"))
}

#[cfg(unix)]
mod group {
    use std::io;
    use std::process::Stdio;
    use std::sync::Arc;

    use rustix::process::{Pid, Signal, kill_process_group};
    use tokio::process::{Child, Command};

    /// Waits on a pipe that only the bridge holds, so it wakes however the bridge dies.
    const WATCHDOG: &str = "trap '' TERM; read _; kill -TERM 0; sleep 1; kill -KILL 0";

    /// A process group led by a watchdog. The leader is not reaped while this lives, so the
    /// group's id cannot pass to a stranger.
    #[derive(Clone)]
    pub struct Group {
        id: Option<Pid>,
        _watchdog: Option<Arc<Child>>,
    }

    impl Group {
        pub fn spawn(mut command: Command) -> io::Result<(Self, Child)> {
            // A system with no shell has no watchdog: there the program leads its own group.
            let watchdog = watchdog().ok();
            let leader = watchdog.as_ref().and_then(pid);
            let process = command.process_group(Pid::as_raw(leader)).spawn()?;
            let id = leader.or_else(|| pid(&process));
            Ok((Self { id, _watchdog: watchdog.map(Arc::new) }, process))
        }

        pub fn terminate(&self) {
            self.signal(Signal::TERM);
        }

        pub fn kill(&self) {
            self.signal(Signal::KILL);
        }

        fn signal(&self, signal: Signal) {
            // It fails only when the group is already empty.
            let _ = self.id.map(|id| kill_process_group(id, signal));
        }
    }

    fn watchdog() -> io::Result<Child> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", WATCHDOG]).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        shell.process_group(0).kill_on_drop(true).spawn()
    }

    fn pid(process: &Child) -> Option<Pid> {
        Pid::from_raw(i32::try_from(process.id()?).ok()?)
    }
}

/// Without process groups, only the program itself is ended, when its handle is dropped.
#[cfg(not(unix))]
mod group {
    #[derive(Clone)]
    pub struct Group;

    impl Group {
        pub fn spawn(mut command: tokio::process::Command) -> std::io::Result<(Self, tokio::process::Child)> {
            Ok((Self, command.spawn()?))
        }

        pub fn terminate(&self) {}

        pub fn kill(&self) {}
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use tokio::io::AsyncReadExt;

    use super::*;

    fn shell(script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        command
    }

    /// Every member of the group holds the pipe, so its end proves that all are gone.
    async fn rest(mut stdout: ChildStdout) -> String {
        let mut text = String::new();
        timeout(Duration::from_secs(60), stdout.read_to_string(&mut text)).await.unwrap().unwrap();
        text
    }

    #[tokio::test]
    async fn no_token_reaches_the_program() {
        let mut command = shell("env");
        command
            .envs(["INTERLOG_TOKEN", "INTERLOG_RESPONDER_TOKEN", "INTERLOG_TOKEN_2"].map(|n| (n, "s3cret")));
        command.env("GITHUB_TOKEN", "kept");
        let (_child, pipes) = Child::spawn(command).unwrap();
        let environment = rest(pipes.stdout).await;
        assert!(environment.contains("GITHUB_TOKEN=kept") && !environment.contains("s3cret"));
    }

    #[tokio::test]
    async fn a_crash_takes_the_programs_children_along() {
        let (child, pipes) = Child::spawn(shell("sleep 600 & exit 3")).unwrap();
        assert_eq!(rest(pipes.stdout).await, "");
        assert_eq!(child.exited().await.unwrap().code(), Some(3));
    }

    #[tokio::test]
    async fn dropping_ends_the_whole_group() {
        let (child, mut pipes) = Child::spawn(shell("sleep 600 & echo; wait")).unwrap();
        pipes.stdout.read_u8().await.unwrap();
        drop(child);
        assert_eq!(rest(pipes.stdout).await, "");
    }

    #[tokio::test]
    async fn a_program_that_ignores_sigterm_is_killed() {
        let (child, mut pipes) = Child::spawn(shell("trap '' TERM; echo; sleep 600; echo late")).unwrap();
        pipes.stdout.read_u8().await.unwrap();
        child.stop().await;
        assert_eq!(rest(pipes.stdout).await, "");
    }
}
