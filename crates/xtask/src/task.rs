//! Running a table of tasks, and saying what became of each.

use std::time::Instant;

use anyhow::{Result, bail, ensure};
use xshell::cmd;

use crate::workspace::Workspace;

/// A test suite, a linter or a generator. It sets up its own Python and npm packages.
pub struct Task {
    pub name: &'static str,
    pub needs: &'static [Program],
    pub run: fn(&Workspace) -> Result<()>,
}

/// A system program.
pub struct Program {
    /// A command line that succeeds if the program is there.
    pub probe: &'static [&'static str],
    /// The line that installs it.
    pub install: &'static str,
}

pub const PYTHON: Program = Program {
    probe: &["python3", "-c", "import ensurepip, venv"],
    install: "sudo apt-get install python3 python3-venv",
};
pub const NODE: Program =
    Program { probe: &["npm", "--version"], install: "sudo apt-get install nodejs npm" };

/// Runs the named tasks, or all. One whose program is missing is skipped, but fails under `CI=true`.
pub fn run_all(workspace: &Workspace, tasks: &[Task], names: &[String]) -> Result<()> {
    let known: Vec<_> = tasks.iter().map(|task| task.name).collect();
    if let Some(unknown) = names.iter().find(|name| !known.contains(&name.as_str())) {
        bail!("{unknown:?} is not one of {}", known.join(", "));
    }
    let is_ci = std::env::var("CI").is_ok_and(|value| value == "true");
    let (mut summary, mut failures) = (String::new(), 0);
    for task in tasks.iter().filter(|task| names.is_empty() || names.iter().any(|name| name == task.name)) {
        let started = Instant::now();
        let outcome = match task.needs.iter().find(|program| !is_installed(workspace, program)) {
            Some(missing) if is_ci => Err(format!("a program is missing: {}", missing.install)),
            Some(missing) => Ok(format!("skipped; to run it: {}", missing.install)),
            None => {
                eprintln!("\n== {} ==", task.name);
                let outcome = (task.run)(workspace).map_err(|error| format!("{error:#}"));
                outcome.map(|()| format!("ok in {} s", started.elapsed().as_secs()))
            }
        };
        failures += usize::from(outcome.is_err());
        summary +=
            &format!("{:<20} {}\n", task.name, outcome.unwrap_or_else(|error| format!("FAILED: {error}")));
    }
    eprint!("\n{summary}");
    ensure!(failures == 0, "{failures} failed");
    Ok(())
}

fn is_installed(workspace: &Workspace, program: &Program) -> bool {
    let Some((name, arguments)) = program.probe.split_first() else { return true };
    cmd!(workspace.sh, "{name} {arguments...}").quiet().ignore_stdout().ignore_stderr().run().is_ok()
}
