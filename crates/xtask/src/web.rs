//! The web pages' tests, benchmark and linter.

use std::path::Path;

use anyhow::Result;
use xshell::cmd;

use crate::task::Program;
use crate::workspace::Workspace;

const FOLDER: &str = "tests/browser";

pub const FIREFOX: Program =
    Program { probe: &["firefox-esr", "--version"], install: "sudo apt-get install firefox-esr" };

pub fn test(workspace: &Workspace) -> Result<()> {
    workspace.binary()?;
    run_script(workspace, "test")
}

/// Signing in on two servers that share a database.
pub fn test_postgres(workspace: &Workspace) -> Result<()> {
    workspace.binary()?;
    run_script(workspace, "test:postgres")
}

pub fn test_firefox(workspace: &Workspace) -> Result<()> {
    workspace.binary()?;
    run_script(workspace, "test:firefox")
}

pub fn bench(workspace: &Workspace, binary: &Path) -> Result<()> {
    workspace.sh.set_var("INTERLOG_BIN", binary);
    run_script(workspace, "bench")
}

pub fn eslint(workspace: &Workspace) -> Result<()> {
    run_script(workspace, "lint")
}

fn run_script(workspace: &Workspace, script: &str) -> Result<()> {
    workspace.npm(FOLDER)?;
    Ok(cmd!(workspace.sh, "npm --prefix {FOLDER} run {script}").run()?)
}
