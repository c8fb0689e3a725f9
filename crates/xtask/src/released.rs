//! The SDKs of the first release, against today's server.

use std::path::PathBuf;

use anyhow::Result;
use xshell::cmd;

use crate::python;
use crate::workspace::Workspace;

const ARCHIVE: &str = "tests/fixtures/released-sdks.tar.gz";

pub fn test(workspace: &Workspace) -> Result<()> {
    let (sh, root) = (&workspace.sh, &workspace.root);
    workspace.binary()?;
    let released = unpack(workspace)?;
    let (python, typescript) = (released.join("clients/python"), released.join("clients/typescript"));

    // Their own suites.
    let bin = python::newest(workspace)?;
    cmd!(sh, "{bin}/pytest --quiet {python} --ignore {python}/tests/installed").run()?;
    workspace.npm(&typescript.to_string_lossy())?;
    for script in ["build", "test"] {
        cmd!(sh, "npm --prefix {typescript} run --silent {script}").run()?;
    }

    // Then each in a session that uses what it does not know.
    sh.copy_file("tests/released/reader.mjs", &typescript)?;
    let example = sh.create_dir(released.join("crates/client/examples/reader"))?;
    sh.read_dir("tests/released/rust")?.iter().try_for_each(|file| sh.copy_file(file, &example))?;
    let build =
        ["build", "--quiet", "--package", "interlog-client", "--example", "reader", "--manifest-path"];
    workspace
        .cargo()
        .args(build)
        .arg(released.join("Cargo.toml"))
        .arg("--target-dir")
        .arg(released.join("target"))
        .run()?;
    let [bin, root, python, typescript, released] =
        [&bin, root, &python, &typescript, &released].map(|path| path.display());
    let readers = format!(
        "env\tPYTHONPATH={python}/src\t{bin}/python\t{root}/tests/released/reader.py\n\
         node\t{typescript}/reader.mjs\n\
         {released}/target/debug/examples/reader"
    );
    let test = ["test", "--locked", "--test", "blackbox", "--", "--ignored", "released_sdks"];
    Ok(workspace.cargo().args(test).env("INTERLOG_RELEASED_READERS", readers).run()?)
}

fn unpack(workspace: &Workspace) -> Result<PathBuf> {
    let folder = workspace.sh.create_dir(workspace.target.join("released"))?;
    cmd!(workspace.sh, "tar -xzf {ARCHIVE} -C {folder}").run()?;
    // The archive has only the client's crates.
    let manifest = workspace.sh.read_file(folder.join("Cargo.toml"))?;
    let manifest = manifest.replace(r#", "tests", "tests/cluster", "benches""#, "");
    workspace.sh.write_file(folder.join("Cargo.toml"), manifest)?;
    Ok(folder)
}
