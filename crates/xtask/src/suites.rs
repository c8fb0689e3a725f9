//! `cargo xtask test`

use anyhow::Result;

use crate::python;
use crate::task::{PYTHON, Task};
use crate::workspace::Workspace;

pub const ALL: &[Task] = &[
    Task { name: "rust", needs: &[], run: rust },
    Task { name: "python", needs: &[PYTHON], run: python::test },
    Task { name: "python-oldest", needs: &[PYTHON], run: python::test_oldest },
    Task { name: "python-installed", needs: &[PYTHON], run: python::test_installed },
    Task { name: "grpcio", needs: &[PYTHON], run: python::test_grpcio },
    Task { name: "grpcurl", needs: &[PYTHON, python::GRPCURL], run: python::test_grpcurl },
];

fn rust(workspace: &Workspace) -> Result<()> {
    Ok(workspace.cargo().args(["test", "--locked", "--no-fail-fast"]).run()?)
}
