//! `cargo xtask bench`

use std::env::consts::EXE_SUFFIX;

use anyhow::Result;
use xshell::cmd;

use crate::web;
use crate::workspace::Workspace;

pub fn run(workspace: &Workspace, flags: &[String]) -> Result<()> {
    workspace
        .cargo()
        .args(["build", "--profile", "dist", "--locked", "--bin", "interlog", "--bin", "interlog-bench"])
        .run()?;
    let [bench, binary] =
        ["interlog-bench", "interlog"].map(|name| workspace.target.join(format!("dist/{name}{EXE_SUFFIX}")));
    if flags == ["pages"] {
        return web::bench(workspace, &binary);
    }
    Ok(cmd!(workspace.sh, "{bench} --binary {binary} {flags...}").run()?)
}
