//! The `interlog` command: the server, its clients and its bridges in one binary.

mod commands;
mod connection;
mod damage;
pub mod flags;
mod groups;
pub mod input;
mod interrupt;
mod logins;
mod office;
pub mod output;
mod private_file;
mod responder;
mod runtimes;
mod settings_file;
mod storage;
pub mod terminal;
mod values;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::commands::{Command, hook};

/// The ledger of what AI agents do and ask.
#[derive(Parser)]
#[command(name = "interlog", bin_name = "interlog", version, max_term_width = 110)]
#[command(after_help = "New here? Run `interlog demo`.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

/// Every command and flag, for the completions and the reference.
#[doc(hidden)]
pub fn command() -> clap::Command {
    Cli::command()
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let command = match Cli::try_parse() {
        Ok(cli) => cli.command,
        Err(error) => return hook::misused(&error).unwrap_or_else(|| error.exit()),
    };
    if let Command::Hook(hook) = &command
        && let Some((agent, args)) = hook.event()
    {
        return hook::serve(agent, args);
    }
    match run(command) {
        Ok(code) => code,
        // The reader has what it wanted, as in `interlog tail | head`.
        Err(error) if error.is::<output::ClosedPipe>() => ExitCode::SUCCESS,
        Err(error) => {
            output::report(&error);
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    let runtime = match command {
        Command::Serve(_) => runtimes::single_threaded()?,
        _ => runtimes::shared()?,
    };
    let outcome = runtime.block_on(command.run());
    // Dropping the runtime would wait for a read of stdin that may never return.
    runtime.shutdown_background();
    outcome
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_flags_of_every_command_are_consistent() {
        super::command().debug_assert();
    }
}
