//! The web pages' tests and linter.

use anyhow::Result;
use xshell::cmd;

use crate::workspace::Workspace;

const FOLDER: &str = "tests/browser";

pub fn test(workspace: &Workspace) -> Result<()> {
    workspace.binary()?;
    run_script(workspace, "test")
}

/// Signing in on two servers that share a database.
pub fn test_postgres(workspace: &Workspace) -> Result<()> {
    workspace.binary()?;
    run_script(workspace, "test:postgres")
}

pub fn eslint(workspace: &Workspace) -> Result<()> {
    run_script(workspace, "lint")
}

fn run_script(workspace: &Workspace, script: &str) -> Result<()> {
    workspace.npm(FOLDER)?;
    Ok(cmd!(workspace.sh, "npm --prefix {FOLDER} run {script}").run()?)
}
