//! `cargo xtask lint`

use anyhow::Result;
use xshell::cmd;

use crate::python;
use crate::task::{NODE, PYTHON, Program, Task};
use crate::typescript;
use crate::web;
use crate::workspace::Workspace;

const COMPOSE: Program = Program {
    probe: &["docker-compose", "version"],
    install: "conda install --channel conda-forge docker-compose",
};

const ACTIONLINT: Program =
    Program { probe: &["actionlint", "-version"], install: "conda install --channel conda-forge actionlint" };
const SYSTEMD: Program =
    Program { probe: &["systemd-analyze", "--version"], install: "sudo apt-get install systemd" };

pub const ALL: &[Task] = &[
    Task { name: "rustfmt", needs: &[], run: rustfmt },
    Task { name: "clippy", needs: &[], run: clippy },
    Task { name: "buf", needs: &[NODE], run: buf },
    Task { name: "compose", needs: &[COMPOSE], run: compose },
    Task { name: "actionlint", needs: &[ACTIONLINT], run: actionlint },
    Task { name: "systemd", needs: &[SYSTEMD], run: systemd },
    Task { name: "ruff", needs: &[PYTHON], run: python::ruff },
    Task { name: "mypy", needs: &[PYTHON], run: python::mypy },
    Task { name: "python-stubs", needs: &[PYTHON], run: python::check_generated },
    Task { name: "eslint", needs: &[NODE], run: typescript::eslint },
    Task { name: "tsc", needs: &[NODE], run: typescript::tsc },
    Task { name: "typescript-stubs", needs: &[NODE], run: typescript::check_generated },
    Task { name: "eslint-web", needs: &[NODE], run: web::eslint },
    Task { name: "acp", needs: &[NODE], run: acp },
];

fn rustfmt(workspace: &Workspace) -> Result<()> {
    Ok(workspace.cargo().args(["fmt", "--check"]).run()?)
}

fn clippy(workspace: &Workspace) -> Result<()> {
    Ok(workspace.cargo().args(["clippy", "--locked", "--all-targets", "--", "--deny", "warnings"]).run()?)
}

/// `released.binpb` is the contract as it was last released. Nothing in it may break.
fn buf(workspace: &Workspace) -> Result<()> {
    let buf = ["--yes", "@bufbuild/buf@1.76.0"];
    cmd!(workspace.sh, "npx {buf...} lint proto").run()?;
    cmd!(workspace.sh, "npx {buf...} format --diff --exit-code proto").run()?;
    Ok(cmd!(workspace.sh, "npx {buf...} breaking proto --against tests/fixtures/released.binpb").run()?)
}

fn acp(workspace: &Workspace) -> Result<()> {
    workspace.npm("tests/peers/acp")?;
    Ok(cmd!(workspace.sh, "npm --prefix tests/peers/acp run lint").run()?)
}

/// Needs no Docker engine.
fn compose(workspace: &Workspace) -> Result<()> {
    let _in_folder = workspace.sh.push_dir("docker");
    for files in ["compose.yaml", "compose.postgres.yaml", "compose.postgres.yaml:compose.proxy.yaml"] {
        cmd!(workspace.sh, "docker-compose config --quiet")
            .envs([("COMPOSE_FILE", files), ("POSTGRES_PASSWORD", "any")])
            .run()?;
    }
    Ok(())
}

fn actionlint(workspace: &Workspace) -> Result<()> {
    Ok(cmd!(workspace.sh, "actionlint .github/workflows/release.yml").run()?)
}

/// Needs no running systemd. It wants the unit's program to exist, so a copy names one that does.
fn systemd(workspace: &Workspace) -> Result<()> {
    let (sh, scratch) = (&workspace.sh, workspace.sh.create_temp_dir()?);
    let unit = scratch.path().join("interlog.service");
    sh.write_file(
        &unit,
        sh.read_file("docker/interlog.service")?.replace("/usr/local/bin/interlog", "/bin/true"),
    )?;
    cmd!(sh, "systemd-analyze verify --recursive-errors=no {unit}").run()?;
    // An exposure of at most 2 in 10.
    Ok(cmd!(sh, "systemd-analyze security --offline=true --threshold=20 {unit}").ignore_stdout().run()?)
}
