//! `interlog token`

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use interlog_core::model::Time;
use interlog_core::{Caller, Limits, Role};
use interlog_store::embedded::tokens;
use interlog_store::postgres::{Options, Postgres};
use interlog_store::{Store, Token};
use serde::Serialize;

use crate::flags;
use crate::output::{self, Cell, Table, style};
use crate::storage::{Storage, StorageArgs};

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

/// Where the tokens are kept. A running server obeys a change by the time that it is made.
enum Keyring {
    Folder(PathBuf),
    Database(Box<Postgres>),
}

impl Keyring {
    async fn open(storage: Storage) -> anyhow::Result<Self> {
        Ok(match storage {
            Storage::Folder(folder) => Self::Folder(folder),
            Storage::Database(address) => {
                Self::Database(Box::new(Postgres::connect(*address, Options::default()).await?))
            }
        })
    }

    async fn add(&self, token: Token) -> anyhow::Result<()> {
        let folder = match self {
            Self::Folder(folder) => folder,
            Self::Database(store) => return Ok(store.add_token(token).await?),
        };
        let is_new = !folder.exists();
        tokens::add(folder, token)?;
        if is_new {
            let folder = output::safe(&folder.to_string_lossy());
            output::note(format_args!(
                "Made the new data folder {folder}. For a ledger that exists, name its folder with --data."
            ));
        }
        Ok(())
    }

    async fn list(&self) -> anyhow::Result<Vec<Token>> {
        Ok(match self {
            Self::Folder(folder) => tokens::list(folder)?,
            Self::Database(store) => store.tokens().await?.to_vec(),
        })
    }

    async fn revoke(&self, name: &str, now: Time) -> anyhow::Result<()> {
        Ok(match self {
            Self::Folder(folder) => tokens::revoke(folder, name, now),
            Self::Database(store) => store.revoke_token(name, now).await,
        }?)
    }
}

pub async fn run(Args { storage, action }: Args) -> anyhow::Result<()> {
    let keyring = Keyring::open(storage.storage()?).await?;
    let now = output::now();
    match action {
        Action::Create { name, role, expires_in, session_prefix } => {
            Limits::DEFAULT.check_name("--name", &name)?;
            let expires_at =
                expires_in.map(|life| now.plus_millis(life.as_millis().try_into().unwrap_or(u64::MAX)));
            let caller = Caller { actor: name, role, session_prefix: session_prefix.unwrap_or_default() };
            let (token, secret) = Token::issue(caller, now, expires_at);
            keyring.add(token).await?;
            output::verbatim(&secret)
        }
        Action::List { json } => list(&keyring.list().await?, now, json),
        Action::Revoke { name, flag } => {
            let name = name.or(flag).context("name the token to revoke")?;
            keyring.revoke(&name, now).await?;
            output::note(format_args!("Revoked {}.", output::safe(&name)));
            Ok(())
        }
    }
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
