//! A real PostgreSQL on a free loopback port, in a folder of its own.

use std::fs::{self, File, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

/// The line that installs PostgreSQL.
pub const INSTALL: &str = "sudo apt-get install postgresql";

/// The password in [`Cluster::url`]. No log may hold it.
pub const PASSWORD: &str = "correct-horse-battery";

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65_534;

const PATIENCE: Duration = Duration::from_secs(60);

/// Stopped, and its folder removed, when dropped.
pub struct Cluster {
    programs: PathBuf,
    folder: TempDir,
    port: u16,
    postmaster: Option<Child>,
}

/// The folder of PostgreSQL's server programs, which Debian keeps off the `PATH`.
pub fn programs() -> Option<PathBuf> {
    let on_path = std::env::split_paths(&std::env::var_os("PATH")?).collect::<Vec<_>>();
    let debian = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let folders = on_path.into_iter().chain(debian.map(|version| version.path().join("bin")));
    // A link on the `PATH` need not have the other programs beside it.
    let initdb = folders.filter_map(|folder| folder.join("initdb").canonicalize().ok()).next()?;
    initdb.parent().map(Path::to_owned)
}

/// A loopback port that was free a moment ago.
pub fn free_port() -> Result<u16> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}

impl Cluster {
    /// A running cluster in the system's temporary folder.
    pub fn start() -> Result<Self> {
        let mut cluster = Self::create(&std::env::temp_dir())?;
        cluster.resume()?;
        Ok(cluster)
    }

    /// A cluster that is not yet running, under `parent`.
    pub fn create(parent: &Path) -> Result<Self> {
        let programs = programs().with_context(|| format!("PostgreSQL is missing: {INSTALL}"))?;
        let folder = TempDir::new_in(parent)?;
        if geteuid().is_root() {
            chown(folder.path(), Some(NOBODY), Some(NOBODY))?;
        }
        let cluster = Self { programs, folder, port: free_port()?, postmaster: None };
        let password = cluster.put_file("password", PASSWORD)?;
        let mut initdb = cluster.command("initdb");
        initdb.args(["--no-sync", "--encoding=UTF8", "--locale=C", "--auth=scram-sha-256"]);
        let made = initdb.args(["--username=interlog", "data", "--pwfile"]).arg(password).output()?;
        ensure!(made.status.success(), "initdb failed: {}", String::from_utf8_lossy(&made.stderr));
        cluster.configure("listen_addresses = '127.0.0.1'\nunix_socket_directories = ''")?;
        Ok(cluster)
    }

    /// Adds lines to `postgresql.conf`, for the next start.
    pub fn configure(&self, lines: &str) -> Result<()> {
        let file = self.folder.path().join("data/postgresql.conf");
        Ok(fs::write(&file, format!("{}\n{lines}\n", fs::read_to_string(&file)?))?)
    }

    /// Writes a file that only the server may read.
    pub fn put_file(&self, name: &str, content: &str) -> Result<PathBuf> {
        let file = self.folder.path().join(name);
        fs::write(&file, content)?;
        fs::set_permissions(&file, Permissions::from_mode(0o600))?;
        if geteuid().is_root() {
            chown(&file, Some(NOBODY), Some(NOBODY))?;
        }
        Ok(file)
    }

    /// Where it is, or will be again.
    pub fn url(&self) -> String {
        format!("postgres://interlog:{PASSWORD}@127.0.0.1:{}/postgres", self.port)
    }

    /// Starts the stopped server, and waits until it takes connections.
    pub fn resume(&mut self) -> Result<()> {
        ensure!(self.postmaster.is_none(), "PostgreSQL is running");
        let (started, log) = (Instant::now(), self.folder.path().join("log"));
        while started.elapsed() < PATIENCE {
            let mut postgres = self.command("postgres");
            postgres.args(["-D", "data", "-p", &self.port.to_string()]).stderr(File::create(&log)?);
            let postmaster = self.postmaster.insert(postgres.spawn()?);
            while postmaster.try_wait()?.is_none() && started.elapsed() < PATIENCE {
                if fs::read_to_string(&log)?.contains("ready to accept connections") {
                    return Ok(());
                }
                std::thread::sleep(Duration::from_millis(10));
            }
            // Some connection may have the port for a moment.
            if !fs::read_to_string(&log)?.contains("could not bind") {
                break;
            }
        }
        bail!("PostgreSQL did not start: {}", fs::read_to_string(&log)?)
    }

    /// Ends every process with no checkpoint, so that the next start recovers from the write-ahead log.
    pub fn crash(&mut self) -> Result<()> {
        if let Some(mut postmaster) = self.postmaster.take()
            && postmaster.try_wait()?.is_none()
        {
            kill_process(Pid::from_child(&postmaster), Signal::QUIT)?;
            postmaster.wait()?;
        }
        Ok(())
    }

    /// Runs statements with `psql`, and returns their rows.
    pub fn sql(&self, statements: &str) -> Result<String> {
        self.client("psql", &["--no-psqlrc", "--quiet", "-At", "--set=ON_ERROR_STOP=1", "-c", statements])
    }

    /// Runs one of PostgreSQL's client programs on the database, and returns what it printed.
    pub fn client(&self, program: &str, arguments: &[&str]) -> Result<String> {
        let ran = self.command(program).args(["--dbname", &self.url()]).args(arguments).output()?;
        ensure!(ran.status.success(), "{program} failed: {}", String::from_utf8_lossy(&ran.stderr));
        Ok(String::from_utf8(ran.stdout)?.trim().to_owned())
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.programs.join(program));
        command.current_dir(self.folder.path()).env("HOME", self.folder.path()).stdin(Stdio::null());
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.crash().ok();
    }
}
