//! The TypeScript SDK's suites, linters and generator.

use anyhow::{Context, Result};
use xshell::cmd;

use crate::task::Program;
use crate::workspace::Workspace;

pub const FOLDER: &str = "clients/typescript";

pub const OPENSSL: Program =
    Program { probe: &["openssl", "version"], install: "sudo apt-get install openssl" };

pub const CHROMIUM: Program =
    Program { probe: &["chromium", "--version"], install: "sudo apt-get install chromium" };

/// The SDK against the real binary, and its AI SDK routes against the real `ai` packages.
pub fn test(workspace: &Workspace) -> Result<()> {
    suite(workspace, "test")
}

/// The examples, from the packed tarball in a project outside the checkout.
pub fn test_installed(workspace: &Workspace) -> Result<()> {
    suite(workspace, "test:installed")
}

/// The browser example, bundled from the packed tarball, in Chromium.
pub fn test_browser(workspace: &Workspace) -> Result<()> {
    suite(workspace, "test:browser")
}

pub fn build(workspace: &Workspace) -> Result<()> {
    script(workspace, "build", &[])
}

pub fn eslint(workspace: &Workspace) -> Result<()> {
    script(workspace, "lint", &[])
}

pub fn tsc(workspace: &Workspace) -> Result<()> {
    script(workspace, "build", &["--noEmit"])
}

pub fn generate(workspace: &Workspace) -> Result<()> {
    script(workspace, "generate", &[])
}

pub fn check_generated(workspace: &Workspace) -> Result<()> {
    let fresh = workspace.target.join("typescript-stubs");
    script(workspace, "generate", &["--output", &fresh.to_string_lossy()])?;
    cmd!(workspace.sh, "git --no-pager diff --no-index --stat {FOLDER}/src/gen {fresh}/src/gen")
        .run()
        .context("the generated code is out of date; run `cargo xtask generate typescript`")
}

fn suite(workspace: &Workspace, name: &str) -> Result<()> {
    workspace.binary()?;
    build(workspace)?;
    script(workspace, name, &[])
}

fn script(workspace: &Workspace, name: &str, arguments: &[&str]) -> Result<()> {
    workspace.npm(FOLDER)?;
    let _in_folder = workspace.sh.push_dir(FOLDER);
    Ok(cmd!(workspace.sh, "npm run --silent {name} -- {arguments...}").run()?)
}
