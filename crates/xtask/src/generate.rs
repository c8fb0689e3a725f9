//! `cargo xtask generate`. The Rust types need no step: their build script makes them.

use anyhow::Result;

use crate::python;
use crate::task::{NODE, PYTHON, Task};
use crate::typescript;
use crate::workspace::Workspace;

pub const ALL: &[Task] = &[
    Task { name: "python", needs: &[PYTHON], run: python::generate },
    Task { name: "typescript", needs: &[NODE], run: typescript::generate },
    Task { name: "cli", needs: &[], run: cli },
];

/// The test that `docs/reference/cli.md` is current also writes it.
fn cli(workspace: &Workspace) -> Result<()> {
    let test = workspace.cargo().args(["test", "--quiet", "--test", "blackbox", "cli::reference"]);
    Ok(test.env("INTERLOG_WRITE_REFERENCE", "1").run()?)
}
