//! `interlog hook`

mod event;
mod install;
mod settings;
mod tokens;

use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
pub use event::{misused, serve};
use interlog_bridges::globs::{self, Pattern};
use interlog_bridges::hook::{Agent, Options};

use crate::{flags, output};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add the hook to an agent's settings, with a token of its own
    Install(install::Args),
    /// Take the hook out of an agent's settings
    Uninstall(install::Place),
    /// Print a starter policy for coding agents
    Policy,
    /// Be Claude Code's hook: read one event on stdin, and answer on stdout
    Claude(event::Args),
    /// Be Codex's hook
    Codex(event::Args),
    /// Be Gemini CLI's hook
    Gemini(event::Args),
}

/// What a hook holds. `install` passes these on.
#[derive(clap::Args)]
pub struct Gating {
    /// Hold calls of tools with such a name until a person approves, beside those that the policy holds. Repeat it for more
    #[arg(long, value_name = "GLOB", value_parser = globs::parse)]
    confirm: Vec<Pattern>,
    /// Send the agent's own permission prompts, questions and plans to the inbox
    #[arg(long)]
    prompts: bool,
    /// Record, and never hold or deny a call
    #[arg(long, conflicts_with_all = ["confirm", "prompts"])]
    record_only: bool,
    /// Deny a call that has waited this long. The agent's timeout must be longer [default: 9m, or 50s for Gemini CLI; 1h with install]
    #[arg(long, value_name = "DURATION", value_parser = wait)]
    expires_in: Option<Duration>,
    /// The person for whom the agent acts, as the policy's rules see it
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    requester: Option<String>,
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Install(args) => install::run(args).await,
        Command::Uninstall(place) => install::undo(&place),
        Command::Policy => output::print(include_str!("policy.toml")),
        Command::Claude(_) | Command::Codex(_) | Command::Gemini(_) => {
            anyhow::bail!("an event is served apart")
        }
    }
}

impl Command {
    /// If it is to serve an event. That never goes through [`run`], whose errors would let a call through.
    pub const fn event(&self) -> Option<(Agent, &event::Args)> {
        match self {
            Self::Claude(args) => Some((Agent::Claude, args)),
            Self::Codex(args) => Some((Agent::Codex, args)),
            Self::Gemini(args) => Some((Agent::Gemini, args)),
            Self::Install(_) | Self::Uninstall(_) | Self::Policy => None,
        }
    }
}

impl Gating {
    fn options(&self, agent: Agent) -> Options {
        let mut options = Options::of(agent);
        (options.confirm, options.requester) = (self.confirm.clone(), self.requester.clone());
        (options.prompts, options.record_only) = (self.prompts, self.record_only);
        options.expires_in = self.expires_in.unwrap_or(options.expires_in);
        options
    }
}

/// The agents keep their timeouts as 32 bits of milliseconds.
fn wait(text: &str) -> Result<Duration, String> {
    let is_sound = |time: &Duration| !time.is_zero() && *time <= Duration::from_secs(7 * 24 * 3_600);
    Some(flags::duration(text)?)
        .filter(is_sound)
        .ok_or_else(|| "must be more than zero, and at most 7d".into())
}
