//! `cargo xtask test`

use anyhow::Result;

use crate::task::Task;
use crate::workspace::Workspace;

pub const ALL: &[Task] = &[Task { name: "rust", needs: &[], run: rust }];

fn rust(workspace: &Workspace) -> Result<()> {
    Ok(workspace.cargo().args(["test", "--locked", "--no-fail-fast"]).run()?)
}
