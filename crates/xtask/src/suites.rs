//! `cargo xtask test`

use anyhow::Result;
use xshell::cmd;

use crate::dist;
use crate::python;
use crate::released;
use crate::task::{NODE, PYTHON, Program, Task};
use crate::typescript;
use crate::web;
use crate::workspace::Workspace;

/// Debian keeps the server's programs off the `PATH`.
const POSTGRES: Program = Program {
    probe: &["sh", "-c", "command -v initdb || ls /usr/lib/postgresql/*/bin/initdb"],
    install: "sudo apt-get install postgresql",
};

const PGBOUNCER: Program = Program {
    probe: &["sh", "-c", "command -v pgbouncer || ls /usr/sbin/pgbouncer"],
    install: "sudo apt-get install pgbouncer",
};
const NGINX: Program = Program {
    probe: &["sh", "-c", "command -v nginx || ls /usr/sbin/nginx"],
    install: "sudo apt-get install nginx-light",
};
const FAKETIME: Program = Program {
    probe: &["sh", "-c", "ls /usr/lib/*/faketime/libfaketimeMT.so.1"],
    install: "sudo apt-get install libfaketime",
};
const CURL: Program = Program { probe: &["curl", "--version"], install: "sudo apt-get install curl" };

pub const ALL: &[Task] = &[
    Task { name: "rust", needs: &[], run: rust },
    Task { name: "postgres", needs: &[POSTGRES], run: |workspace| ignored(workspace, "postgres::") },
    Task {
        name: "libpq",
        needs: &[POSTGRES, PGBOUNCER, typescript::OPENSSL],
        run: |workspace| ignored(workspace, "::libpq::"),
    },
    Task { name: "nginx", needs: &[NGINX, POSTGRES], run: |workspace| ignored(workspace, "::proxy::") },
    Task { name: "clock", needs: &[FAKETIME], run: |workspace| ignored(workspace, "::clock::") },
    Task { name: "python", needs: &[PYTHON], run: python::test },
    Task { name: "python-oldest", needs: &[PYTHON], run: python::test_oldest },
    Task { name: "python-installed", needs: &[PYTHON], run: python::test_installed },
    Task { name: "analysis", needs: &[PYTHON], run: python::test_analysis },
    Task { name: "openapi", needs: &[PYTHON], run: python::test_openapi },
    Task { name: "grpcio", needs: &[PYTHON], run: python::test_grpcio },
    Task { name: "grpcurl", needs: &[PYTHON, python::GRPCURL], run: python::test_grpcurl },
    Task { name: "typescript", needs: &[NODE, typescript::OPENSSL], run: typescript::test },
    Task { name: "typescript-installed", needs: &[NODE], run: typescript::test_installed },
    Task { name: "typescript-browser", needs: &[NODE, typescript::CHROMIUM], run: typescript::test_browser },
    Task { name: "packages", needs: &[PYTHON, NODE], run: packages },
    Task { name: "manual", needs: &[PYTHON, CURL], run: manual },
    Task { name: "replay", needs: &[PYTHON, NODE], run: python::test_replay },
    Task { name: "released", needs: &[PYTHON, NODE, typescript::OPENSSL, POSTGRES], run: released::test },
    Task { name: "mcp", needs: &[PYTHON, NODE], run: mcp },
    Task { name: "browser", needs: &[NODE, typescript::CHROMIUM], run: web::test },
    Task { name: "browser-firefox", needs: &[NODE, web::FIREFOX], run: web::test_firefox },
    Task {
        name: "browser-postgres",
        needs: &[NODE, typescript::CHROMIUM, POSTGRES],
        run: web::test_postgres,
    },
    Task { name: "hooks", needs: &[PYTHON, NODE], run: hooks },
    Task { name: "acp", needs: &[NODE, PYTHON], run: acp },
    Task { name: "otlp", needs: &[PYTHON, python::OPENSSL], run: python::test_otlp },
    Task { name: "notices", needs: &[PYTHON], run: python::test_notices },
    Task { name: "mail", needs: &[PYTHON, python::OPENSSL, python::MAILPIT], run: python::test_mail },
];

fn rust(workspace: &Workspace) -> Result<()> {
    Ok(workspace.cargo().args(["test", "--locked", "--no-fail-fast"]).run()?)
}

/// Some of the tests that plain `cargo test` leaves out, since they need more than Rust.
fn ignored(workspace: &Workspace, module: &str) -> Result<()> {
    Ok(workspace
        .cargo()
        .args([
            "test",
            "--locked",
            "--no-fail-fast",
            "--tests",
            "--",
            "--ignored",
            module,
            "--skip",
            "released_sdks",
        ])
        .run()?)
}

/// The archive, the wheels and the npm packages, installed outside the checkout with no Rust at hand.
fn packages(workspace: &Workspace) -> Result<()> {
    dist::all_under_test(workspace)?;
    let bin = workspace.venv("packages", &["tests/packages/requirements.txt"])?;
    Ok(cmd!(workspace.sh, "{bin}/pytest --quiet -p no:cacheprovider tests/packages").run()?)
}

/// The README and the tutorial, typed into a shell with the wheels at hand, and every link in the docs.
fn manual(workspace: &Workspace) -> Result<()> {
    workspace.binary()?;
    dist::wheels_under_test(workspace)?;
    let bin = workspace.venv("manual", &["tests/manual/requirements.txt"])?;
    Ok(cmd!(workspace.sh, "{bin}/pytest --quiet -p no:cacheprovider tests/manual").run()?)
}

/// The MCP bridge between the official Python client and real servers.
fn mcp(workspace: &Workspace) -> Result<()> {
    workspace.binary()?;
    workspace.npm("tests/peers/mcp")?;
    let bin = workspace.venv("mcp", &["tests/peers/mcp/requirements.txt"])?;
    Ok(cmd!(workspace.sh, "{bin}/pytest --quiet -p no:cacheprovider tests/peers/mcp").run()?)
}

/// The real Codex and Gemini CLI, each with an empty home and a scripted model.
fn hooks(workspace: &Workspace) -> Result<()> {
    workspace.binary()?;
    workspace.npm("tests/peers/hooks")?;
    let bin = workspace.venv("hooks", &["tests/peers/hooks/requirements.txt"])?;
    Ok(cmd!(workspace.sh, "{bin}/pytest --quiet -p no:cacheprovider tests/peers/hooks/test_agents.py")
        .run()?)
}

/// Python lends it a pseudo-terminal.
fn acp(workspace: &Workspace) -> Result<()> {
    workspace.binary()?;
    workspace.npm("tests/peers/acp")?;
    Ok(workspace.sh.cmd("npm").args(["--prefix", "tests/peers/acp", "test"]).run()?)
}
