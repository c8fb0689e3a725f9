//! Serving one event. Every way out of here before a call is a verdict, since the agent runs the call on any other.

use std::io::{self, IsTerminal, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use interlog_bridges::hook::{self, Agent, Moment, Verdict, moment_of};

use super::{Gating, tokens};
use crate::connection::Connection;
use crate::interrupt::Interrupts;
use crate::{output, runtimes};

const INPUT_BYTES: u64 = 64 << 20;
const INPUT_TIME: Duration = Duration::from_secs(10);
/// With this code, each of the agents blocks the call and shows its model the hook's stderr.
const BLOCK: u8 = 2;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    gating: Gating,
    /// Deny by exit code 2 as well, which holds even if the agent's shell prints something before the verdict
    #[arg(long)]
    deny_by_exit: bool,
    /// A file with the agent's token. It comes before any other
    #[arg(long, value_name = "FILE", help_heading = "Connection")]
    token_file: Option<PathBuf>,
    #[command(flatten)]
    connection: Connection,
}

/// The flags that say how to answer.
struct Manner {
    record_only: bool,
    deny_by_exit: bool,
}

pub fn serve(agent: Agent, args: &Args) -> ExitCode {
    let input = read_input(args.gating.options(agent).expires_in.min(INPUT_TIME));
    let moment = moment_of(agent, input.as_deref().unwrap_or_default());
    let outcome = catch_unwind(AssertUnwindSafe(|| verdict(agent, args, &input?)));
    let manner = Manner { record_only: args.gating.record_only, deny_by_exit: args.deny_by_exit };
    answer(agent, moment, &manner, outcome.unwrap_or_else(|_| Err(anyhow!("the hook crashed"))))
}

/// For arguments that cannot be parsed. `None` unless they were meant to serve an event.
pub fn misused(error: &clap::Error) -> Option<ExitCode> {
    let words = Vec::from_iter(std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()));
    let has = |wanted: &str| words.iter().any(|word| word == wanted);
    if words.first()? != "hook"
        || has("install")
        || has("uninstall")
        || !error.use_stderr()
        || io::stdin().is_terminal()
    {
        return None;
    }
    let cause = error.render().to_string();
    let cause = anyhow!(
        "its command is wrong: {}",
        cause.lines().next().unwrap_or_default().trim_start_matches("error: ")
    );
    let (input, record_only) = (read_input(INPUT_TIME).unwrap_or_default(), has("--record-only"));
    let Some(agent) = words.iter().find_map(|word| word.parse().ok()) else {
        output::report(&cause);
        let blocks = !record_only && moment_of(Agent::Claude, &input).is_some_and(Moment::decides);
        return Some(if blocks { BLOCK.into() } else { ExitCode::FAILURE });
    };
    Some(answer(
        agent,
        moment_of(agent, &input),
        &Manner { record_only, deny_by_exit: has("--deny-by-exit") },
        Err(cause),
    ))
}

fn verdict(agent: Agent, args: &Args, input: &[u8]) -> anyhow::Result<Verdict> {
    let runtime = runtimes::single_threaded()?;
    let verdict = runtime.block_on(async {
        let api = match &args.token_file {
            Some(file) => args.connection.client_with(&tokens::read(file)?)?,
            None => args.connection.client_of_program()?,
        };
        let stop = Interrupts::catch()?.into_token();
        Ok(hook::run(&api, agent, &args.gating.options(agent), input, &stop).await?)
    });
    // Dropping it would wait for a lookup of the server's name.
    runtime.shutdown_background();
    verdict
}

fn answer(
    agent: Agent,
    moment: Option<Moment>,
    manner: &Manner,
    outcome: anyhow::Result<Verdict>,
) -> ExitCode {
    let deciding = moment.filter(|moment| moment.decides() && !manner.record_only);
    let verdict = outcome.unwrap_or_else(|error| match deciding {
        Some(_) => Verdict::of_fault(&format!("{error:#}")),
        None => {
            output::report(&error);
            Verdict::Silent
        }
    });
    let words = verdict.in_words_of(agent, deciding.unwrap_or(Moment::Reply));
    let is_printed = words.is_none_or(|words| writeln!(io::stdout(), "{words}").is_ok());
    if let Verdict::Deny(reason) = &verdict {
        output::note(output::safe_lines(reason));
    }
    // At a permission prompt, that code would only void the verdict.
    let is_deny = matches!(verdict, Verdict::Deny(_));
    let blocks = deciding == Some(Moment::BeforeCall) && (!is_printed || is_deny && manner.deny_by_exit);
    if blocks { BLOCK.into() } else { ExitCode::SUCCESS }
}

/// On a thread of its own, since a read cannot be given a deadline.
fn read_input(patience: Duration) -> anyhow::Result<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        let mut input = Vec::new();
        sender.send(io::stdin().take(INPUT_BYTES + 1).read_to_end(&mut input).map(|_| input)).ok()
    })?;
    let input = receiver.recv_timeout(patience).ok().context("the hook's input did not end in time")?;
    let input = input.context("the hook's input cannot be read")?;
    ensure!(input.len() as u64 <= INPUT_BYTES, "the hook's input has more than {INPUT_BYTES} bytes");
    Ok(input)
}
