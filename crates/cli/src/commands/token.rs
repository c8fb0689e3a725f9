//! `interlog token`

use std::time::{Duration, Instant};

use anyhow::Context;
use interlog_core::model::Time;
use interlog_core::{Caller, Limits, Role};
use interlog_store::Token;
use serde::Serialize;

use crate::flags;
use crate::office::Office;
use crate::output::{self, Cell, Table, style};
use crate::storage::StorageArgs;

/// How long `revoke --withdraw` waits for a server to do it.
const WITHDRAWAL_TIME: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    storage: StorageArgs,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a token, and print it: it is not shown again
    Create {
        /// Recorded as the actor of the token's events
        #[arg(long)]
        name: String,
        /// agent, responder, reader, telemetry or admin
        #[arg(long)]
        role: Role,
        /// Stop working after this long, such as 30d
        #[arg(long, alias = "expires", value_name = "DURATION", value_parser = flags::duration)]
        expires_in: Option<Duration>,
        /// Reach only sessions whose name starts with this
        #[arg(long, alias = "prefix", value_name = "PREFIX")]
        session_prefix: Option<String>,
    },
    /// List the tokens, without their secrets
    List {
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Stop a token from working, also on its open streams
    Revoke {
        /// The token's name
        #[arg(required_unless_present = "flag")]
        name: Option<String>,
        #[arg(long = "name", hide = true, conflicts_with = "name")]
        flag: Option<String>,
        /// Also withdraw every part that it has opened and that waits for a person or a claim
        #[arg(long)]
        withdraw: bool,
    },
}

#[derive(Serialize)]
struct Listed<'a> {
    name: &'a str,
    role: Role,
    state: &'static str,
    session_prefix: &'a str,
    created_at: Time,
    expires_at: Option<Time>,
    revoked_at: Option<Time>,
}

pub async fn run(Args { storage, action }: Args) -> anyhow::Result<()> {
    let office = storage.open().await?;
    let now = output::now();
    match action {
        Action::Create { name, role, expires_in, session_prefix } => {
            Limits::DEFAULT.check_name("--name", &name)?;
            let expires_at =
                expires_in.map(|life| now.plus_millis(life.as_millis().try_into().unwrap_or(u64::MAX)));
            let caller = Caller { actor: name, role, session_prefix: session_prefix.unwrap_or_default() };
            let (token, secret) = Token::issue(caller, now, expires_at);
            office.add_token(token).await?;
            output::verbatim(&secret)
        }
        Action::List { json } => list(&office.tokens().await?, now, json),
        Action::Revoke { name, flag, withdraw } => {
            let name = name.or(flag).context("name the token to revoke")?;
            let states: Vec<_> = office
                .tokens()
                .await?
                .iter()
                .filter(|it| it.name == name)
                .map(|it| it.is_active(now))
                .collect();
            // What a token has left behind can be withdrawn after it has stopped working, too.
            if !withdraw || states.is_empty() || states.contains(&true) {
                office.revoke_token(&name, now).await?;
                output::note(format_args!("Revoked {}.", output::safe(&name)));
            }
            if withdraw { withdraw_parts(&office, name).await } else { Ok(()) }
        }
    }
}

async fn withdraw_parts(office: &Office, name: String) -> anyhow::Result<()> {
    let noted = name.clone();
    office.edit_notes(move |notes| notes.withdrawals.push(noted)).await?;
    let deadline = Instant::now() + WITHDRAWAL_TIME;
    while office.notes().await?.withdrawals.contains(&name) {
        if Instant::now() >= deadline {
            output::note(
                "No server has withdrawn its parts yet. One that starts does so before it serves, and logs it.",
            );
            return Ok(());
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    output::note("Its parts that waited for a person or a claim are withdrawn.");
    Ok(())
}

fn list(tokens: &[Token], now: Time, json: bool) -> anyhow::Result<()> {
    let mut table = Table::new(["NAME", "ROLE", "STATE", "SESSIONS", "CREATED", "EXPIRES"]);
    for token in tokens {
        let &Token { ref name, role, ref session_prefix, created_at, expires_at, revoked_at, .. } = token;
        let (state, colour) = match revoked_at {
            Some(_) => ("revoked", style::DIM),
            None if token.is_active(now) => ("active", style::GOOD),
            None => ("expired", style::DIM),
        };
        if json {
            output::json(&Listed { name, role, state, session_prefix, created_at, expires_at, revoked_at })?;
            continue;
        }
        table.row([
            Cell::styled(name, style::NAME),
            Cell::new(role.as_str()),
            Cell::styled(state, colour),
            Cell::new(format!("{session_prefix}*")),
            Cell::new(output::ago(created_at)),
            Cell::new(expires_at.map_or_else(|| "never".to_owned(), |time| time.to_string())),
        ]);
    }
    if json { Ok(()) } else { table.print_or("No tokens: the ledger is open, and serves loopback only.") }
}
