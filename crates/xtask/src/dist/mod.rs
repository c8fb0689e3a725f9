//! `cargo xtask dist`: one binary as an archive, a wheel and npm packages, with the SDKs beside them.

mod archive;
mod npm;
mod platform;
mod wheels;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, bail, ensure};
use xshell::{TempDir, cmd};

use self::platform::{OLDEST_MACOS, Platform};
use crate::workspace::Workspace;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const CHECKSUMS: &str = "SHA256SUMS";

type Kind = (&'static str, fn(&Job) -> Result<()>);

const KINDS: [Kind; 3] = [("archive", archive::build), ("wheels", wheels::build), ("npm", npm::build)];

/// What each kind of package is made from, and where it goes.
struct Job<'a> {
    workspace: &'a Workspace,
    platform: &'static Platform,
    /// A stripped copy.
    binary: PathBuf,
    scratch: TempDir,
    out: &'a Path,
}

pub fn run(workspace: &Workspace, arguments: &[String]) -> Result<()> {
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    let (binary, names) = match arguments.as_slice() {
        ["--binary", binary, names @ ..] | [names @ .., "--binary", binary] => (Some(binary), names),
        names => (None, names),
    };
    if let Some(unknown) = names.iter().find(|name| KINDS.iter().all(|(kind, _)| kind != *name)) {
        bail!("{unknown:?} is not one of archive, wheels, npm and --binary PATH");
    }
    let binary = binary.map_or_else(|| compile(workspace), |given| Ok(std::path::absolute(given)?))?;
    let out = workspace.target.join("packages");
    workspace.sh.remove_path(&out)?;
    package(workspace, &binary, names, &out)?;
    workspace.sh.read_dir(out)?.iter().for_each(|file| println!("{}", file.display()));
    Ok(())
}

/// Packages the binary under test as wheels, once, and names their folder in `INTERLOG_PACKAGES`.
/// Packages that the variable names already are taken as they are.
pub fn wheels_under_test(workspace: &Workspace) -> Result<PathBuf> {
    static DONE: OnceLock<()> = OnceLock::new();
    if DONE.get().is_none() {
        under_test(workspace, &["wheels"])?;
        DONE.get_or_init(|| ());
    }
    Ok(workspace.sh.var("INTERLOG_PACKAGES")?.into())
}

/// The same, for every kind of package.
pub fn all_under_test(workspace: &Workspace) -> Result<()> {
    wheels_under_test(workspace)?;
    under_test(workspace, &["archive", "npm"])
}

fn under_test(workspace: &Workspace, names: &[&str]) -> Result<()> {
    if std::env::var_os("INTERLOG_PACKAGES").is_some() {
        return Ok(());
    }
    let out = workspace.target.join("packages-under-test");
    if workspace.sh.var_os("INTERLOG_PACKAGES").is_none() {
        workspace.sh.remove_path(&out)?;
        workspace.sh.set_var("INTERLOG_PACKAGES", &out);
    }
    package(workspace, workspace.binary()?, names, &out)
}

fn compile(workspace: &Workspace) -> Result<PathBuf> {
    let build = workspace.cargo().args(["build", "--profile", "dist", "--locked", "--package", "interlog"]);
    build.env("MACOSX_DEPLOYMENT_TARGET", OLDEST_MACOS).run()?;
    Ok(workspace.target.join("dist/interlog"))
}

/// Makes the named kinds, or all.
fn package(workspace: &Workspace, binary: &Path, names: &[&str], out: &Path) -> Result<()> {
    let sh = &workspace.sh;
    let version = cmd!(sh, "{binary} --version").read().context("the binary must run on this machine")?;
    ensure!(version == format!("interlog {VERSION}"), "the binary is {version:?}, not interlog {VERSION}");
    let scratch = sh.create_temp_dir()?;
    let stripped = scratch.path().join("interlog");
    cmd!(sh, "strip -o {stripped} {binary}").run()?;
    sh.create_dir(out)?;
    let job = Job { workspace, platform: Platform::of_this_machine()?, binary: stripped, scratch, out };
    let mut wanted = KINDS.iter().filter(|(kind, _)| names.is_empty() || names.contains(kind));
    wanted.try_for_each(|(_, build)| build(&job))?;
    write_checksums(workspace, out)
}

fn write_checksums(workspace: &Workspace, out: &Path) -> Result<()> {
    let (sh, _in_out) = (&workspace.sh, workspace.sh.push_dir(out));
    sh.remove_path(CHECKSUMS)?;
    let files = sh.read_dir(out)?;
    let names = files.iter().filter_map(|file| file.file_name());
    // macOS has no `sha256sum`.
    Ok(sh.write_file(CHECKSUMS, cmd!(sh, "shasum --algorithm 256 {names...}").read()? + "\n")?)
}

impl Job<'_> {
    /// A new folder with the licence, the README and these files.
    fn stage(&self, name: &str, files: &[&Path]) -> Result<PathBuf> {
        let sh = &self.workspace.sh;
        let folder = sh.create_dir(self.scratch.path().join(name))?;
        cmd!(sh, "cp -R LICENSE packaging/README.md {files...} {folder}").quiet().run()?;
        Ok(folder)
    }
}
