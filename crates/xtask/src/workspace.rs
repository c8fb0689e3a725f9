//! The checkout, and the tools that tasks set up under `target/`.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

pub struct Workspace {
    /// Starts in the workspace's root.
    pub sh: Shell,
    pub root: PathBuf,
    pub target: PathBuf,
    binary: OnceLock<PathBuf>,
}

impl Workspace {
    pub fn new() -> Result<Self> {
        let manifest = std::env::var_os("CARGO_MANIFEST_DIR").context("run this as `cargo xtask`")?;
        let root =
            Path::new(&manifest).ancestors().nth(2).context("xtask is outside its workspace")?.to_owned();
        let target = root.join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()));
        let sh = Shell::new()?;
        sh.change_dir(&root);
        Ok(Self { sh, root, target, binary: OnceLock::new() })
    }

    /// `cargo`, without the variables that describe xtask itself. Build scripts watch some of them, and
    /// would run again after each plain `cargo test`.
    pub fn cargo(&self) -> xshell::Cmd<'_> {
        let own = std::env::vars_os().map(|(name, _)| name).filter(|name| {
            name.to_str()
                .is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
        });
        own.fold(self.sh.cmd("cargo"), xshell::Cmd::env_remove)
    }

    /// Builds a debug `interlog` and names it in `INTERLOG_BIN`, unless that variable names one already.
    pub fn binary(&self) -> Result<&Path> {
        if let Some(binary) = self.binary.get() {
            return Ok(binary);
        }
        let binary = self.sh.var_os("INTERLOG_BIN").map_or_else(|| self.build(), |given| Ok(given.into()))?;
        self.sh.set_var("INTERLOG_BIN", &binary);
        Ok(self.binary.get_or_init(|| binary))
    }

    /// Builds it as cargo's tests do: `cargo build` would compile the dependencies again, with fewer features.
    pub fn test_program(&self, name: &str) -> Result<PathBuf> {
        self.cargo().args(["test", "--quiet", "--no-run", "--test", "blackbox"]).run()?;
        Ok(self.target.join(format!("debug/{name}{EXE_SUFFIX}")))
    }

    fn build(&self) -> Result<PathBuf> {
        let built = self.test_program("interlog-under-test")?;
        let binary = self.sh.create_dir(self.target.join("tools"))?.join(format!("interlog{EXE_SUFFIX}"));
        self.sh.remove_path(&binary)?;
        self.sh.hard_link(built, &binary)?;
        Ok(binary)
    }

    /// The `bin` folder of a virtual environment that has these requirement files installed.
    pub fn venv(&self, name: &str, requirements: &[&str]) -> Result<PathBuf> {
        let venv = self.target.join("venvs").join(name);
        self.unless_fresh(&venv, requirements, || {
            cmd!(self.sh, "python3 -m venv --clear {venv}").run()?;
            let files = requirements.iter().flat_map(|file| ["--requirement", file]);
            Ok(cmd!(self.sh, "{venv}/bin/pip install --quiet --no-compile {files...}").run()?)
        })?;
        Ok(venv.join("bin"))
    }

    /// Installs a folder's locked npm packages, and returns its `node_modules/.bin`.
    pub fn npm(&self, folder: &str) -> Result<PathBuf> {
        let modules = self.root.join(folder).join("node_modules");
        self.unless_fresh(&modules, &[&format!("{folder}/package-lock.json")], || {
            let _in_folder = self.sh.push_dir(self.root.join(folder));
            Ok(cmd!(self.sh, "npm ci --no-audit --no-fund").run()?)
        })?;
        Ok(modules.join(".bin"))
    }

    /// Runs `install` unless `folder` was made from these very files.
    fn unless_fresh(
        &self,
        folder: &Path,
        inputs: &[&str],
        install: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let stamp = folder.join(".installed-from");
        let wanted = inputs
            .iter()
            .map(|file| self.sh.read_file(self.root.join(file)))
            .collect::<Result<String, _>>()?;
        if self.sh.read_file(&stamp).ok().as_ref() != Some(&wanted) {
            install()?;
            self.sh.write_file(stamp, wanted)?;
        }
        Ok(())
    }
}
