//! The binary with its completions and its systemd unit, as a `.tar.gz`.

use std::path::Path;

use anyhow::Result;
use xshell::cmd;

use super::{Job, VERSION};

/// Each under the name that its shell looks for.
const COMPLETIONS: [(&str, &str); 3] =
    [("bash", "interlog.bash"), ("zsh", "_interlog"), ("fish", "interlog.fish")];

pub(super) fn build(job: &Job) -> Result<()> {
    let (sh, binary, out, scratch) = (&job.workspace.sh, &job.binary, job.out, job.scratch.path());
    let name = format!("interlog-{VERSION}-{}", job.platform.name());
    let folder = job.stage(&name, &[binary, Path::new("packaging/interlog.service")])?;
    for (shell, file) in COMPLETIONS {
        let script = cmd!(sh, "{binary} completions {shell}").read()?;
        sh.write_file(folder.join("completions").join(file), script + "\n")?;
    }
    // Otherwise root would unpack the binary as a file of whoever has the builder's id.
    let owner = ["--owner=0", "--group=0", "--numeric-owner"];
    Ok(cmd!(sh, "tar {owner...} -czf {out}/{name}.tar.gz -C {scratch} {name}").run()?)
}
