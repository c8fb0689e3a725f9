//! `interlog hook install` and `uninstall`

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use interlog_bridges::hook::{Agent, Moment};
use similar::TextDiff;

use super::settings::{Entry, Settings};
use super::{Gating, tokens};
use crate::connection::Connection;
use crate::output::{self, paint, safe, safe_lines, style};
use crate::private_file;

const USUAL_WAIT: Duration = Duration::from_secs(3_600);
/// What the agent allows a hook beyond its own deadline, and one that only records.
const MARGIN: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    gating: Gating,
    /// The name of the agent's token [default: the agent's name and yours]
    #[arg(long, value_name = "NAME")]
    name: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
pub struct Place {
    /// claude, codex or gemini
    agent: Agent,
    /// The settings file to change, such as a project's [default: the agent's own, in your home folder]
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Show the change, and make none
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let agent = args.place.agent;
    if args.gating.prompts && agent == Agent::Gemini {
        bail!("Gemini CLI lets no hook answer its prompts; use --confirm or a policy");
    }
    let (file, settings) = args.place.open()?;
    let token_file = tokens::file(agent, args.connection.client_of_program()?.server())?;
    // Tried first, so that a file that cannot take the hooks leaves the ledger as it is.
    let with_hooks = |token_file| {
        let text = settings.with(agent, &args.entries(token_file)?);
        text.with_context(|| format!("{} was left as it is", file.display()))
    };
    let mut changed = with_hooks(Some(&token_file))?;
    if !args.place.dry_run
        && !tokens::set_up(&args.connection, agent, args.name.as_deref(), &token_file).await?
    {
        changed = with_hooks(None)?;
    }
    args.place.change(&file, settings.text(), &changed)?;
    match agent {
        _ if settings.disables_hooks() => {
            bail!("{} turns all hooks off, so this one does nothing until you change that", file.display())
        }
        _ if args.place.dry_run => {}
        Agent::Codex => {
            output::note("Codex skips a new or changed hook until you trust it: start it, and run /hooks.")
        }
        _ => output::note("Sessions that start from now on have the hook."),
    }
    Ok(())
}

pub fn undo(place: &Place) -> anyhow::Result<()> {
    let (file, settings) = place.open()?;
    let changed =
        settings.with(place.agent, &[]).with_context(|| format!("{} was left as it is", file.display()))?;
    place.change(&file, settings.text(), &changed)?;
    if changed != settings.text() && !place.dry_run {
        output::note("Its token still works. To end that, use `interlog token revoke`.");
    }
    Ok(())
}

impl Args {
    fn entries(&self, token_file: Option<&Path>) -> anyhow::Result<Vec<Entry>> {
        let Gating { confirm, prompts, record_only, expires_in, .. } = &self.gating;
        let (command, wait) = (self.command(token_file)?, expires_in.unwrap_or(USUAL_WAIT));
        let mut gating = vec!["--expires-in".to_owned(), humantime::format_duration(wait).to_string()];
        gating.extend(confirm.iter().flat_map(|glob| ["--confirm".to_owned(), glob.to_string()]));
        gating.extend(prompts.then(|| "--prompts".to_owned()));
        // If the program is gone or is killed, only the shell can still see to it that a call is blocked, and nothing else.
        let entry = |&(event, moment): &(_, Moment)| match moment.decides() && !record_only {
            true => {
                let command = format!("{command} {} --deny-by-exit || exit 2", shell_words::join(&gating));
                Entry { event, command, timeout: wait + MARGIN }
            }
            false => Entry { event, command: format!("{command} --record-only || true"), timeout: MARGIN },
        };
        let events = self.place.agent.events().iter();
        Ok(events.filter(|(_, moment)| *prompts || *moment != Moment::Permission).map(entry).collect())
    }

    /// What every event's command begins with.
    fn command(&self, token_file: Option<&Path>) -> anyhow::Result<String> {
        let whole = |path: &Path| {
            let whole = std::path::absolute(path)?.into_os_string().into_string();
            whole.ok().with_context(|| format!("{} cannot be written in JSON", path.display()))
        };
        let ca_cert = self.connection.ca_cert.as_deref().filter(|file| !file.is_empty());
        let flags = [
            ("--server", Some(self.connection.client_of_program()?.server().to_owned())),
            ("--token-file", token_file.map(whole).transpose()?),
            ("--ca-cert", ca_cert.map(|file| whole(file.as_ref())).transpose()?),
            ("--requester", self.gating.requester.clone()),
        ];
        let mut words = vec![whole(&std::env::current_exe()?)?, "hook".into(), self.place.agent.to_string()];
        words.extend(flags.into_iter().flat_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten());
        Ok(shell_words::join(words))
    }
}

impl Place {
    fn open(&self) -> anyhow::Result<(PathBuf, Settings)> {
        let file = self
            .settings
            .clone()
            .or_else(|| usual_file(self.agent))
            .context("there is no home folder; use --settings")?;
        let text = match std::fs::read_to_string(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            Err(error) if error.kind() == ErrorKind::InvalidData => {
                bail!("{} is not in UTF-8", file.display())
            }
            text => text.with_context(|| format!("cannot read {}", file.display()))?,
        };
        ensure!(!text.contains('\0'), "{} is not in UTF-8", file.display());
        Ok((file, Settings::new(text)))
    }

    fn change(&self, file: &Path, before: &str, after: &str) -> anyhow::Result<()> {
        let name = safe(&file.to_string_lossy());
        if before == after {
            output::note(format_args!("{name} needs no change."));
            return Ok(());
        }
        if !self.dry_run {
            private_file::replace(file, after)?;
        }
        // No lines around the change, since they may hold other programs' secrets.
        let diff = TextDiff::from_lines(before, after)
            .unified_diff()
            .context_radius(0)
            .missing_newline_hint(false)
            .to_string();
        for line in safe_lines(&diff).lines().filter(|line| !line.starts_with('@')) {
            output::line(paint(if line.starts_with('+') { style::GOOD } else { style::BAD }, line))?;
        }
        output::note(format_args!(
            "{} {name}.",
            if self.dry_run { "This would be the change to" } else { "Changed" }
        ));
        Ok(())
    }
}

fn usual_file(agent: Agent) -> Option<PathBuf> {
    let set = |variable| std::env::var_os(variable).filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let in_home = |folder| Some(std::env::home_dir()?.join(folder));
    Some(match agent {
        Agent::Codex => set("CODEX_HOME").or_else(|| in_home(".codex"))?.join("hooks.json"),
        Agent::Gemini => set("GEMINI_CLI_HOME").or_else(std::env::home_dir)?.join(".gemini/settings.json"),
        _ => set("CLAUDE_CONFIG_DIR").or_else(|| in_home(".claude"))?.join("settings.json"),
    })
}
