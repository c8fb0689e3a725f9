//! The tasks of the Python SDK, and of the third-party clients that pytest drives.

use std::path::PathBuf;

use anyhow::Result;
use xshell::cmd;

use crate::task::Program;
use crate::typescript;
use crate::workspace::Workspace;

pub const GRPCURL: Program =
    Program { probe: &["grpcurl", "-version"], install: "conda install --channel conda-forge grpcurl" };
/// `mailpit version` would look for updates.
pub const MAILPIT: Program =
    Program { probe: &["mailpit", "--help"], install: "conda install --channel conda-forge mailpit" };
pub const OPENSSL: Program =
    Program { probe: &["openssl", "version"], install: "sudo apt-get install openssl" };

const SDK: &str = "clients/python";
const INSTALLED: &str = "clients/python/tests/installed";

pub fn newest(workspace: &Workspace) -> Result<PathBuf> {
    workspace.venv("python-newest", &["clients/python/requirements/newest.txt"])
}

fn oldest(workspace: &Workspace) -> Result<PathBuf> {
    workspace.venv("python-oldest", &["clients/python/requirements/oldest.txt"])
}

fn pytest(workspace: &Workspace, bin: PathBuf, arguments: &[&str]) -> Result<()> {
    workspace.binary()?;
    Ok(cmd!(workspace.sh, "{bin}/pytest --quiet -p no:cacheprovider {arguments...}").run()?)
}

pub fn test(workspace: &Workspace) -> Result<()> {
    pytest(workspace, newest(workspace)?, &[SDK, "--ignore", INSTALLED])
}

/// Shows that the lower bounds of its dependencies are true, and that Pydantic is optional.
pub fn test_oldest(workspace: &Workspace) -> Result<()> {
    pytest(workspace, oldest(workspace)?, &[SDK, "--ignore", INSTALLED, "--ignore-glob", "*pydantic*"])
}

pub fn test_installed(workspace: &Workspace) -> Result<()> {
    pytest(workspace, newest(workspace)?, &[INSTALLED])
}

/// One file of cases against the three SDKs and the MCP bridge.
pub fn test_replay(workspace: &Workspace) -> Result<()> {
    typescript::build(workspace)?;
    let _worker = workspace.sh.push_env("INTERLOG_REPLAY_WORKER", workspace.test_program("replay-worker")?);
    pytest(workspace, oldest(workspace)?, &["tests/replay"])
}

pub fn test_grpcio(workspace: &Workspace) -> Result<()> {
    pytest(workspace, oldest(workspace)?, &["tests/foreign/test_grpcio.py"])
}

pub fn test_grpcurl(workspace: &Workspace) -> Result<()> {
    pytest(workspace, oldest(workspace)?, &["tests/foreign/test_grpcurl.py"])
}

/// A third party's validator judges the document, and the document judges real requests and replies.
pub fn test_openapi(workspace: &Workspace) -> Result<()> {
    let bin = workspace.venv("openapi", &["tests/foreign/requirements.txt"])?;
    pytest(workspace, bin, &["tests/foreign/test_openapi.py"])
}

pub fn test_otlp(workspace: &Workspace) -> Result<()> {
    let bin = workspace.venv("otlp", &["tests/peers/otlp/requirements.txt"])?;
    pytest(workspace, bin, &["tests/peers/otlp"])
}

/// Slack's SDK and the reference library of Standard Webhooks judge what the notifier sends.
pub fn test_notices(workspace: &Workspace) -> Result<()> {
    pytest(workspace, notices(workspace)?, &["tests/peers/notices", "--ignore-glob", "*test_mail.py"])
}

pub fn test_mail(workspace: &Workspace) -> Result<()> {
    pytest(workspace, notices(workspace)?, &["tests/peers/notices/test_mail.py"])
}

fn notices(workspace: &Workspace) -> Result<PathBuf> {
    workspace.venv("notices", &["tests/peers/notices/requirements.txt"])
}

/// DuckDB reads the exports, and runs the queries of the docs.
pub fn test_analysis(workspace: &Workspace) -> Result<()> {
    pytest(workspace, workspace.venv("analysis", &["tests/analysis/requirements.txt"])?, &["tests/analysis"])
}

/// Covers all Python in the repository.
pub fn ruff(workspace: &Workspace) -> Result<()> {
    let bin = newest(workspace)?;
    cmd!(workspace.sh, "{bin}/ruff check").run()?;
    Ok(cmd!(workspace.sh, "{bin}/ruff format --check").run()?)
}

pub fn mypy(workspace: &Workspace) -> Result<()> {
    let bin = newest(workspace)?;
    let _in_sdk = workspace.sh.push_dir(SDK);
    Ok(cmd!(workspace.sh, "{bin}/mypy").run()?)
}

pub fn generate(workspace: &Workspace) -> Result<()> {
    let bin = oldest(workspace)?;
    Ok(cmd!(workspace.sh, "{bin}/python {SDK}/generate.py").run()?)
}

pub fn check_generated(workspace: &Workspace) -> Result<()> {
    let bin = oldest(workspace)?;
    Ok(cmd!(workspace.sh, "{bin}/python {SDK}/generate.py --check").run()?)
}
