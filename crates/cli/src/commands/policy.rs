//! `interlog policy`

use std::io::IsTerminal;
use std::path::PathBuf;

use interlog_client::Api;
use interlog_core::model::{
    Error, ListPoliciesRequest, PolicyVersion, PutPolicyRequest, RuleTrial, TryPolicyRequest,
    TryPolicyResponse,
};

use crate::connection::Connection;
use crate::flags::Scope;
use crate::output::{self, Cell, Table, count, paint, safe, safe_lines, style};
use crate::settings_file;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Check a file, with no server
    Check {
        /// The policy in TOML, or - for stdin
        file: PathBuf,
    },
    /// Judge recorded calls by a file, and change nothing
    Try {
        /// The policy in TOML, or - for stdin
        file: PathBuf,
        #[command(flatten)]
        scope: Scope,
        #[command(flatten)]
        connection: Connection,
    },
    /// Put a file in force, on every server of the ledger
    Apply {
        /// The policy in TOML, or - for stdin
        file: PathBuf,
        /// Only if this version is in force, so that nobody's change is overwritten
        #[arg(long, value_name = "N")]
        expected_version: Option<u64>,
        #[command(flatten)]
        connection: Connection,
    },
    /// Print the policy in force
    Show {
        /// An earlier version
        #[arg(long, value_name = "N")]
        version: Option<u64>,
        #[command(flatten)]
        connection: Connection,
    },
    /// List the versions, with who applied each and when
    History {
        #[command(flatten)]
        connection: Connection,
    },
}

pub async fn run(Args { command, json }: Args) -> anyhow::Result<()> {
    match command {
        Command::Check { file } => {
            let policy = settings_file::policy(&file)?.describe();
            let sound = format!("{} is sound: {}.", file.display(), contents(&policy));
            if json { output::json(&policy) } else { output::line(safe(&sound)) }
        }
        Command::Try { file, scope: Scope { prefix, since, until }, connection } => {
            let text = settings_file::policy(&file)?.describe().text;
            let request =
                TryPolicyRequest { text, session_prefix: prefix, since, until, ..Default::default() };
            let trial = connection.client()?.try_policy(request).await?;
            if json { output::json(&trial) } else { print_trial(&trial) }?;
            Ok(Error::unless_whole(trial.damaged_sessions)?)
        }
        Command::Apply { file, expected_version, connection } => {
            let request = PutPolicyRequest::new(settings_file::policy(&file)?.describe().text);
            let policy =
                connection.client()?.put_policy(PutPolicyRequest { expected_version, ..request }).await?;
            let applied = format!("Version {} is in force: {}.", policy.version, contents(&policy));
            if json { output::json(&policy) } else { output::line(applied) }
        }
        Command::Show { version, connection } => {
            let policy = connection.client()?.get_policy(version).await?;
            if json { output::json(&policy) } else { print_text(&policy) }
        }
        Command::History { connection } => print_history(&connection.client()?, json).await,
    }
}

fn contents(policy: &PolicyVersion) -> String {
    format!("{} and {}", count(policy.rules.len() as u64, "rule"), count(policy.groups.len() as u64, "group"))
}

/// Only the file goes to stdout, so that it can be saved and applied again.
fn print_text(policy: &PolicyVersion) -> anyhow::Result<()> {
    let Some((by, at)) = policy.applied_by.as_ref().zip(policy.applied_at) else {
        output::note(NONE);
        return Ok(());
    };
    output::note(paint(style::DIM, format!("Version {}, applied by {} at {at}", policy.version, safe(by))));
    let text = policy.text.strip_suffix('\n').unwrap_or(&policy.text);
    if std::io::stdout().is_terminal() { output::line(safe_lines(text)) } else { output::verbatim(text) }
}

const NONE: &str = "This ledger has no policy, so every call goes as its sender asks.";

async fn print_history(client: &Api, json: bool) -> anyhow::Result<()> {
    let (mut table, mut request) =
        (Table::new(["VERSION", "APPLIED", "BY", "HASH"]), ListPoliciesRequest::default());
    while request.before_version != Some(1) {
        let page = client.list_policies(request.clone()).await?.versions;
        request.before_version = Some(page.last().map_or(1, |oldest| oldest.version));
        for it in page {
            if json {
                output::json(&it)?;
            }
            let (at, by) = (it.applied_at.unwrap_or_default(), it.applied_by.unwrap_or_default());
            table.row([
                Cell::number(it.version),
                Cell::new(at.to_string()),
                Cell::new(by),
                Cell::styled(it.hash, style::DIM),
            ]);
        }
    }
    if json { Ok(()) } else { table.print_or(NONE) }
}

fn print_trial(trial: &TryPolicyResponse) -> anyhow::Result<()> {
    let differ: u64 = trial.rules.iter().map(|rule| rule.differ).sum();
    output::line(format_args!(
        "Of {}, {differ} would go otherwise. Nothing was changed.\n",
        count(trial.calls, "call")
    ))?;
    let mut table = Table::new(["RULE", "ALLOW", "ASK", "DENY", "ERRORS", "DIFFER"]);
    for rule in &trial.rules {
        let errors = rule.errors.iter().map(|error| error.count).sum();
        let [allow, ask, deny, errors, differ] =
            [rule.allow, rule.ask, rule.deny, errors, rule.differ].map(Cell::number);
        table.row([Cell::new(name(rule)), allow, ask, deny, errors, differ]);
    }
    table.print_or("")?;
    for rule in trial.rules.iter().filter(|rule| !rule.examples.is_empty()) {
        output::line(format_args!("\n{}", paint(style::NAME, safe(name(rule)))))?;
        for error in &rule.errors {
            let line = format!("  {} denied: {}", count(error.count, "call"), safe(&error.error));
            output::line(paint(style::BAD, line))?;
        }
        for it in &rule.examples {
            let change = match (it.differs, it.was == it.would) {
                (true, true) => "ask, of other people or another number".to_owned(),
                (true, false) => format!("{} → {}", it.was, it.would),
                (false, _) => format!("{}, as before", it.would),
            };
            output::line(format_args!(
                "  {} part {}  {}  {change}",
                safe(&it.session),
                it.part,
                safe(&it.tool)
            ))?;
        }
    }
    if trial.unjudged > 0 {
        output::line(format_args!(
            "\n{} could not be judged, since the arguments were not kept.",
            count(trial.unjudged, "more call")
        ))?;
    }
    Ok(())
}

fn name(rule: &RuleTrial) -> &str {
    rule.rule.as_deref().unwrap_or("(no rule)")
}
