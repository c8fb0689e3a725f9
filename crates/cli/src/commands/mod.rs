//! One file for each command, with its `Args` and its `run`.

mod acp;
mod answer;
mod append;
mod ask;
mod audit;
mod backup;
mod channels;
mod completions;
mod confirm_clock;
mod connectors;
mod decisions;
mod demo;
mod doctor;
mod erase;
mod export;
mod guest;
mod health;
pub mod hook;
mod import;
mod inbox;
mod init;
mod login;
mod mcp;
mod notify;
mod otlp;
mod parts;
mod pending;
mod policy;
#[cfg(unix)]
mod port;
mod replay;
mod restore;
mod revoke;
mod salvage;
mod serve;
mod sessions;
mod show;
mod stats;
mod tail;
mod token;
mod verify;
mod watch;

use std::process::ExitCode;

use crate::connection::Connection;

/// The commands, in the order of the help.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Set up a safe ledger for a team: its tokens, and a policy that asks before every call
    Init(init::Args),
    /// Run the ledger
    Serve(Box<serve::ServeArgs>),
    /// Serve, with a scripted agent that goes through every kind of interaction
    Demo(demo::Args),
    /// Append events from a file or stdin
    Append(append::Args),
    /// Print a session, now or as of any event
    Show(show::Args),
    /// Follow one session as it happens
    Watch(watch::Args),
    /// Follow the events of all sessions
    Tail(tail::Args),
    /// List sessions, or search them by name, by what they hold or by their text
    Sessions(sessions::Args),
    /// Find calls and questions across sessions, newest first
    Parts(parts::Args),
    /// List what waits for a person
    Pending(pending::Args),
    /// List what people have decided, newest first
    Decisions(decisions::Args),
    /// Ask a person from a script, and wait for the answer
    Ask(ask::Args),
    /// Answer a question or an approval by flags
    Answer(answer::Args),
    /// Take an approval back, so that identical calls ask again
    Revoke(revoke::Args),
    /// Answer what waits, in a terminal form
    Inbox(inbox::Args),
    /// Play a session back
    Replay(replay::Args),
    /// Record and gate Claude Code, Codex or Gemini CLI, through their hooks
    #[command(subcommand)]
    Hook(hook::Command),
    /// Run an ACP agent, with its work recorded and its requests held for a person
    Acp(acp::Args),
    /// List the ACP agents that can be run
    Connectors(connectors::Args),
    /// Take questions as JSON lines on a Unix socket
    #[cfg(unix)]
    Port(port::Args),
    /// Be an MCP server that asks a person, or a proxy that records and gates another
    Mcp(mcp::Args),
    /// Tell people and programs what waits, by webhook, Slack, Telegram or mail
    Notify(notify::Args),
    /// List the channels of notices, with their backlogs and failures
    Channels(channels::Args),
    /// Send turns, calls and questions to an OpenTelemetry collector
    Otlp(otlp::Args),
    /// Count calls, questions, decisions, feedback and usage over a range of time
    Stats(stats::Args),
    /// Write events as JSON Lines, or a table of calls, questions and messages as Parquet or CSV
    Export(export::Args),
    /// Load exported events with their seqs, times and actors
    Import(import::Args),
    /// Save a consistent copy of a running ledger
    Backup(backup::Args),
    /// Make a data folder from a backup, or tell a ledger in PostgreSQL that it was restored
    Restore(restore::Args),
    /// Make a sound data folder of all that can be read in a damaged one
    Salvage(salvage::Args),
    /// Vouch for this machine's clock, so that retention goes on after a long gap
    ConfirmClock(confirm_clock::Args),
    /// Check every checksum of a stopped ledger, and its index against a replay
    Verify(verify::Args),
    /// Check, try, apply and show the rules for what needs approval, and whose
    Policy(policy::Args),
    /// Create, list, rotate and revoke access tokens
    Token(token::Args),
    /// Make a short-lived token for one person in one session
    Guest(guest::Args),
    /// Sign the command line in, through the ledger's identity provider
    Login(login::Args),
    /// Forget the command line's sign-in
    Logout(Connection),
    /// Print who the ledger takes you for
    Whoami(login::WhoArgs),
    /// List who has changed what: tokens, sign-ins, policies, erasures, backups, restores and imports
    Audit(audit::Args),
    /// Exit with 0 if the ledger is ready
    Health(health::Args),
    /// Check the server, the token, the clock and the notifiers, and name the cure for each fault
    Doctor(doctor::Args),
    /// Remove a session for good
    Erase(erase::Args),
    /// Print a script that completes commands and flags in a shell
    Completions(completions::Args),
}

impl Command {
    /// A command with exit codes of its own returns early.
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Init(args) => init::run(args).await?,
            Self::Serve(args) => serve::run(*args).await?,
            Self::Demo(args) => demo::run(args).await?,
            Self::Append(args) => append::run(args).await?,
            Self::Show(args) => show::run(args).await?,
            Self::Watch(args) => watch::run(args).await?,
            Self::Tail(args) => tail::run(args).await?,
            Self::Sessions(args) => sessions::run(args).await?,
            Self::Parts(args) => parts::run(args).await?,
            Self::Pending(args) => pending::run(args).await?,
            Self::Decisions(args) => decisions::run(args).await?,
            Self::Ask(args) => return ask::run(args).await,
            Self::Answer(args) => answer::run(args).await?,
            Self::Revoke(args) => revoke::run(args).await?,
            Self::Inbox(args) => inbox::run(args).await?,
            Self::Replay(args) => replay::run(args).await?,
            Self::Hook(command) => hook::run(command).await?,
            Self::Acp(args) => return acp::run(args).await,
            Self::Connectors(args) => connectors::run(&args)?,
            #[cfg(unix)]
            Self::Port(args) => port::run(args).await?,
            Self::Mcp(args) => mcp::run(args).await?,
            Self::Notify(args) => notify::run(args).await?,
            Self::Channels(args) => channels::run(args).await?,
            Self::Otlp(args) => otlp::run(args).await?,
            Self::Stats(args) => stats::run(args).await?,
            Self::Export(args) => export::run(args).await?,
            Self::Import(args) => import::run(args).await?,
            Self::Backup(args) => backup::run(args).await?,
            Self::Restore(args) => restore::run(args).await?,
            Self::Salvage(args) => salvage::run(&args)?,
            Self::ConfirmClock(args) => confirm_clock::run(args).await?,
            Self::Verify(args) => verify::run(&args)?,
            Self::Policy(args) => policy::run(args).await?,
            Self::Token(args) => token::run(args).await?,
            Self::Guest(args) => guest::run(args).await?,
            Self::Login(args) => login::run(args).await?,
            Self::Logout(connection) => login::log_out(&connection)?,
            Self::Whoami(args) => login::who_am_i(args).await?,
            Self::Audit(args) => audit::run(args).await?,
            Self::Health(args) => health::run(args).await?,
            Self::Doctor(args) => return doctor::run(args).await,
            Self::Erase(args) => erase::run(args).await?,
            Self::Completions(args) => completions::run(&args, crate::command())?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
