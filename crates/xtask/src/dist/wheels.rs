//! The wheel `interlog-cli`, which holds the binary, and the SDK's pure one.

use std::path::Path;

use anyhow::Result;
use xshell::cmd;

use super::{Job, VERSION};

pub(super) fn build(job: &Job) -> Result<()> {
    let (sh, out) = (&job.workspace.sh, job.out);
    let bin = job.workspace.venv("packaging", &["packaging/requirements.txt"])?;
    let cli = job.stage("wheel", &[&job.binary, Path::new("packaging/wheel/.")])?;
    let platform = job.platform.wheel_tag(sh, &job.binary)?;
    for project in [&cli, Path::new("clients/python")] {
        let _in_project = sh.push_dir(project);
        cmd!(sh, "{bin}/hatchling build --target wheel --directory {out}")
            .envs([("WHEEL_VERSION", VERSION), ("WHEEL_PLATFORM", &platform)])
            .ignore_stdout()
            .run()?;
    }
    Ok(())
}
