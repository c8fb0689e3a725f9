//! One file for each command, with its `Args` and its `run`.

mod pending;
mod sessions;

use std::process::ExitCode;

/// The commands, in the order of the help.
#[derive(clap::Subcommand)]
pub enum Command {
    /// List sessions
    Sessions(sessions::Args),
    /// List what waits for a person
    Pending(pending::Args),
}

impl Command {
    /// A command with exit codes of its own returns early.
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Sessions(args) => sessions::run(args).await?,
            Self::Pending(args) => pending::run(args).await?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
