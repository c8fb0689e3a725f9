//! The ACP agents that can be started by name: the known ones, the user's and the workspace's.

mod file;
mod trust;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, io};

use serde::Serialize;

use self::file::Entry;
pub use self::trust::Trust;

/// Name, command, and whether the agent also has an HTTP API.
const KNOWN: [(&str, &str, bool); 4] = [
    ("claude", "claude-agent-acp", false),
    ("codex", "codex-acp", false),
    ("gemini", "gemini --acp", false),
    ("opencode", "opencode acp", true),
];

/// Where installers put agents. An editor started from the desktop seldom has these on its `PATH`.
const HOME_FOLDERS: [&str; 3] = [".opencode/bin", ".local/bin", "bin"];
const SYSTEM_FOLDERS: [&str; 2] = ["/usr/local/bin", "/opt/homebrew/bin"];

/// Why there is no connector to start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file is there, but cannot be read or written.
    #[error("cannot use {}", .0.display())]
    Io(PathBuf, #[source] io::Error),
    /// A file breaks the format.
    #[error("{}, line {line}: {fault}", .file.display())]
    Invalid {
        /// The file.
        file: PathBuf,
        /// The line at fault, from 1.
        line: usize,
        /// What is wrong there.
        fault: String,
    },
    /// The connector is unknown or its program is missing. The text lists the alternatives.
    #[error("{0}")]
    Unusable(String),
}

/// The last layer that says anything about a connector.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// Interlog knows it.
    #[default]
    Builtin,
    /// The user's file.
    User,
    /// The workspace's file, which anyone who commits there can write.
    Workspace,
}

impl Source {
    /// The public name.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Builtin => "builtin",
            Self::User => "user",
            Self::Workspace => "workspace",
        }
    }
}

/// How to start one agent, with all layers merged.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Connector {
    /// What `--connector` takes.
    pub name: String,
    /// Whether its program was found.
    pub available: bool,
    /// The last layer that mentions it.
    pub source: Source,
    /// The command as it was written.
    pub command: String,
    /// The command's words.
    pub argv: Vec<String>,
    /// Where its program is.
    pub path: Option<PathBuf>,
    /// The model to choose in each new session.
    pub model: Option<String>,
    /// The mode to choose in each new session.
    pub mode: Option<String>,
    /// Whether the agent also has an HTTP API.
    pub http_api: bool,
    /// Variables added to the agent's environment.
    pub env: BTreeMap<String, String>,
    /// The file of `source`.
    pub file: Option<PathBuf>,
    /// Those of `env` that the workspace sets. The others are the user's, and may be secret.
    #[serde(skip)]
    pub workspace_env: BTreeMap<String, String>,
}

impl Connector {
    fn merge(&mut self, entry: Entry, source: Source, file: &Path) {
        if let Some(command) = entry.command {
            (self.command, self.argv) = (command.text, command.words);
        }
        self.model = entry.model.or(self.model.take());
        self.mode = entry.mode.or(self.mode.take());
        self.http_api = entry.http_api.unwrap_or(self.http_api);
        let env = entry.env.into_iter().map(|(name, value)| (name.0, value));
        if source == Source::Workspace {
            self.workspace_env.extend(env);
            self.env.extend(self.workspace_env.clone());
        } else {
            self.env.extend(env);
        }
        (self.source, self.file) = (source, Some(file.to_owned()));
    }

    /// The process to start.
    pub(crate) fn to_command(&self) -> tokio::process::Command {
        let mut command = tokio::process::Command::new(self.path.clone().unwrap_or_default());
        command.args(self.argv.iter().skip(1)).envs(&self.env);
        command
    }
}

/// Where connectors are declared and their programs are sought.
#[derive(Debug, Clone)]
pub struct Places {
    /// The user's file, which need not exist.
    pub user_file: Option<PathBuf>,
    /// The workspace's file, which need not exist. None outside a workspace.
    pub workspace_file: Option<PathBuf>,
    folder: PathBuf,
}

impl Places {
    /// Those of this process.
    pub fn from_env() -> Result<Self, Error> {
        let folder = env::current_dir().map_err(|error| Error::Io(".".into(), error))?;
        let is_root =
            |folder: &&Path| [".git", "pyproject.toml"].iter().any(|mark| folder.join(mark).exists());
        Ok(Self {
            user_file: base_folder("XDG_CONFIG_HOME", ".config").map(|own| own.join("connectors.toml")),
            workspace_file: folder
                .ancestors()
                .find(is_root)
                .map(|root| root.join(".interlog/connectors.toml")),
            folder,
        })
    }

    /// Every connector, by name.
    pub fn list(&self) -> Result<Vec<Connector>, Error> {
        let mut connectors: BTreeMap<_, _> = KNOWN.into_iter().map(known).collect();
        for (source, path) in [(Source::User, &self.user_file), (Source::Workspace, &self.workspace_file)] {
            let Some(path) = path else { continue };
            for (name, entry) in file::read(path, |name| connectors.contains_key(name))? {
                let new = Connector { name: name.clone(), ..Connector::default() };
                connectors.entry(name).or_insert(new).merge(entry, source, path);
            }
        }
        let located = |connector| {
            let path = self.locate(&connector);
            Connector { available: path.is_some(), path, ..connector }
        };
        Ok(connectors.into_values().map(located).collect())
    }

    /// The connector of this name, if it can be started.
    pub fn find(&self, name: &str) -> Result<Connector, Error> {
        let connectors = self.list()?;
        let fault = match connectors.iter().find(|connector| connector.name == name) {
            Some(connector) if connector.available => return Ok(connector.clone()),
            Some(Connector { argv, .. }) => format!(
                "the connector {name:?} is not available: no program {:?} is on PATH or in ~/{}, {}",
                argv.first().map_or("", String::as_str),
                HOME_FOLDERS.join(", ~/"),
                SYSTEM_FOLDERS.join(" or "),
            ),
            None => format!("no connector is named {name:?}"),
        };
        let listed = |connector: &Connector| {
            format!("{}{}", connector.name, if connector.available { "" } else { " (not installed)" })
        };
        let known = connectors.iter().map(listed).collect::<Vec<_>>().join(", ");
        Err(Error::Unusable(format!("{fault}\nKnown: {known}\n{}", self.advice())))
    }

    /// A sentence on where to declare a connector.
    pub fn advice(&self) -> String {
        let shown = |file: &Option<PathBuf>, usual: &str| {
            file.as_ref().map_or(usual.to_owned(), |file| file.display().to_string())
        };
        format!(
            "Declare one as [connectors.NAME] with a `command` in {} or {}",
            shown(&self.user_file, "$XDG_CONFIG_HOME/interlog/connectors.toml"),
            shown(&self.workspace_file, "a workspace's .interlog/connectors.toml"),
        )
    }

    fn locate(&self, connector: &Connector) -> Option<PathBuf> {
        let path = connector.env.get("PATH").map(OsString::from).or_else(|| env::var_os("PATH"));
        let own = env::home_dir().into_iter().flat_map(|home| HOME_FOLDERS.map(|folder| home.join(folder)));
        let folders =
            path.iter().flat_map(env::split_paths).chain(own).chain(SYSTEM_FOLDERS.map(PathBuf::from));
        which::which_in(connector.argv.first()?, env::join_paths(folders).ok(), &self.folder).ok()
    }
}

fn known((name, command, http_api): (&str, &str, bool)) -> (String, Connector) {
    let argv = command.split(' ').map(str::to_owned).collect();
    (
        name.into(),
        Connector { name: name.into(), command: command.into(), argv, http_api, ..Default::default() },
    )
}

/// Interlog's folder under an XDG base directory. As that specification says, a relative one is ignored.
pub fn base_folder(variable: &str, in_home: &str) -> Option<PathBuf> {
    let set = env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(set.or_else(|| Some(env::home_dir()?.join(in_home)))?.join("interlog"))
}
