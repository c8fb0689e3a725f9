//! `cargo xtask package`: installs `interlog` as users do, outside the checkout, and runs its demo.

use std::path::Path;

use anyhow::{Context, Result};
use xshell::cmd;

use crate::workspace::Workspace;

pub fn check(workspace: &Workspace) -> Result<()> {
    let scratch = workspace.sh.create_temp_dir()?;
    let repository = format!("file://{}", workspace.root.display());
    install_and_run(
        workspace,
        &scratch.path().join("from-git"),
        &["--locked", "--git", &repository, "interlog"],
    )?;

    // Until the crates are published, the unpacked packages stand in for the registry's.
    let mut source = Vec::new();
    for (name, folder) in unpack(workspace, scratch.path())? {
        match name.as_str() {
            "interlog" => source.extend(["--path".to_owned(), folder]),
            _ => source.extend(["--config".to_owned(), format!("patch.crates-io.{name}.path={folder:?}")]),
        }
    }
    let source: Vec<_> = source.iter().map(String::as_str).collect();
    install_and_run(workspace, &scratch.path().join("from-packages"), &source)
}

/// Returns each package's name and folder.
fn unpack(workspace: &Workspace, into: &Path) -> Result<Vec<(String, String)>> {
    let packages = workspace.target.join("package");
    workspace.sh.remove_path(&packages)?;
    let unpublished = ["xtask", "interlog-tests", "interlog-cluster", "interlog-bench"]
        .into_iter()
        .flat_map(|name| ["--exclude", name]);
    workspace.cargo().args(["package", "--workspace", "--no-verify"]).args(unpublished).run()?;
    let archives = workspace
        .sh
        .read_dir(packages)?
        .into_iter()
        .filter(|file| file.extension().is_some_and(|end| end == "crate"));
    archives
        .map(|archive| {
            cmd!(workspace.sh, "tar -xzf {archive} -C {into}").run()?;
            let stem =
                archive.file_stem().and_then(|stem| stem.to_str()).context("a package's name is not text")?;
            let name = stem.trim_end_matches(concat!("-", env!("CARGO_PKG_VERSION")));
            Ok((name.to_owned(), into.join(stem).display().to_string()))
        })
        .collect()
}

/// A debug build, since what is checked is that the sources are whole.
fn install_and_run(workspace: &Workspace, root: &Path, source: &[&str]) -> Result<()> {
    let _outside = workspace.sh.push_dir(workspace.sh.create_dir(root)?);
    let install = workspace.cargo().args(["install", "--debug", "--root", "."]).args(source);
    install.arg("--target-dir").arg(&workspace.target).run()?;
    Ok(cmd!(workspace.sh, "{root}/bin/interlog demo --auto --listen 127.0.0.1:0").run()?)
}
