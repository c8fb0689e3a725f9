//! `interlog token`

use std::time::{Duration, Instant};

use anyhow::Context;
use interlog_client::Api;
use interlog_core::access::{TokenChange, TokenRecord};
use interlog_core::model::{
    CreateTokenRequest, RevokeTokenRequest, Role, RotateTokenRequest, Time, TokenInfo, TokenState,
};
use interlog_store::secret;
use serde::Serialize;

use crate::connection::Connection;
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
    /// Ask the ledger at this URL, as an admin, in place of changing its folder or database
    // With no variable, since INTERLOG_SERVER is often set where the folder is meant.
    #[arg(long, global = true, value_name = "URL")]
    server: Option<String>,
    /// With --server: an admin's token
    #[arg(long, global = true, env = "INTERLOG_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// With --server: a PEM file of certificates to trust in place of the system's
    #[arg(long, global = true, env = "INTERLOG_CA_CERT", value_name = "FILE")]
    ca_cert: Option<String>,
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
        /// agent, responder, delegate, reader, telemetry or admin
        #[arg(long, value_parser = Role::of_token)]
        role: Role,
        /// Stop working after this long, such as 30d
        #[arg(long, alias = "expires", value_name = "DURATION", value_parser = flags::duration)]
        expires_in: Option<Duration>,
        /// Reach only sessions whose name starts with this
        #[arg(long, alias = "prefix", value_name = "PREFIX")]
        session_prefix: Option<String>,
        /// For an agent: reach only the sessions that it creates, and keep other agents from writing to those
        #[arg(long)]
        own_sessions: bool,
    },
    /// Give a token a new secret, and print it
    Rotate {
        /// The token's name
        name: String,
        /// How long the old secret goes on working [default: 1h]
        #[arg(long, value_name = "DURATION", value_parser = flags::duration)]
        overlap: Option<Duration>,
        /// Stop the new secret after this long [default: as long as the old one was made for]
        #[arg(long, value_name = "DURATION", value_parser = flags::duration)]
        expires_in: Option<Duration>,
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
    state: TokenState,
    session_prefix: &'a str,
    created_at: Time,
    expires_at: Option<Time>,
    revoked_at: Option<Time>,
    own_sessions: bool,
}

/// Where the tokens are changed.
enum Desk {
    Server(Api),
    Office(Office),
}

pub async fn run(Args { storage, server, token, ca_cert, action }: Args) -> anyhow::Result<()> {
    let desk = match server {
        Some(server) => Desk::Server(Connection { server, token, ca_cert, retry_for: None }.client()?),
        None => Desk::Office(storage.open().await?),
    };
    match action {
        Action::Create { name, role, expires_in, session_prefix, own_sessions } => {
            let (request, expires_in_ms) =
                (CreateTokenRequest::new(name, role), expires_in.map(flags::millis));
            output::verbatim(
                &desk
                    .create(CreateTokenRequest { session_prefix, expires_in_ms, own_sessions, ..request })
                    .await?,
            )
        }
        Action::Rotate { name, overlap, expires_in } => {
            let (overlap_ms, expires_in_ms) = (overlap.map(flags::millis), expires_in.map(flags::millis));
            output::verbatim(
                &desk
                    .rotate(RotateTokenRequest { name, overlap_ms, expires_in_ms, ..Default::default() })
                    .await?,
            )
        }
        Action::List { json } => desk.list(json).await,
        Action::Revoke { name, flag, withdraw } => {
            let name = name.or(flag).context("name the token to revoke")?;
            desk.revoke(RevokeTokenRequest { name, withdraw, ..Default::default() }).await
        }
    }
}

impl Desk {
    async fn create(&self, request: CreateTokenRequest) -> anyhow::Result<String> {
        match self {
            Self::Server(client) => Ok(client.create_token(request).await?.token),
            Self::Office(office) => {
                with_secret(office, |hash| TokenChange::Add(TokenRecord::new(request, hash, output::now())))
                    .await
            }
        }
    }

    async fn rotate(&self, request: RotateTokenRequest) -> anyhow::Result<String> {
        match self {
            Self::Server(client) => Ok(client.rotate_token(request).await?.token),
            Self::Office(office) => with_secret(office, |hash| TokenChange::Rotate(request, hash)).await,
        }
    }

    async fn revoke(&self, request: RevokeTokenRequest) -> anyhow::Result<()> {
        match self {
            Self::Server(client) => client.revoke_token(request.clone()).await?,
            Self::Office(office) => office.edit_tokens(TokenChange::Revoke(request.clone())).await?,
        }
        output::note(format_args!("Revoked {}.", output::safe(&request.name)));
        match self {
            _ if !request.withdraw => {}
            Self::Server(_) => {
                output::note("The server is withdrawing its parts that wait for a person or a claim.")
            }
            Self::Office(office) => withdraw_parts(office, request.name).await?,
        }
        Ok(())
    }

    async fn list(&self, json: bool) -> anyhow::Result<()> {
        let (tokens, is_open) = match self {
            Self::Server(client) => (client.list_tokens().await?, false),
            Self::Office(Office::Folder(folder)) if !folder.exists() => {
                let folder = output::safe(&folder.to_string_lossy());
                output::note(format_args!(
                    "There is no data folder {folder}. Name one with --data, or a ledger with --server."
                ));
                return Ok(());
            }
            Self::Office(office) => {
                let records = office.tokens().await?;
                (TokenRecord::list(&records, output::now()), records.is_empty())
            }
        };
        let if_none =
            if is_open { "No tokens: the ledger is open, and serves loopback only." } else { "No tokens." };
        if json { tokens.iter().try_for_each(print_json) } else { table(&tokens).print_or(if_none) }
    }
}

async fn with_secret(office: &Office, change: impl FnOnce(String) -> TokenChange) -> anyhow::Result<String> {
    let secret = secret::random();
    office.edit_tokens(change(secret::hash(&secret))).await.map(|()| secret)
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

/// With a null for a time that is not set, where the API leaves it out.
fn print_json(token: &TokenInfo) -> anyhow::Result<()> {
    let &TokenInfo {
        ref name,
        role,
        state,
        ref session_prefix,
        own_sessions,
        created_at,
        expires_at,
        revoked_at,
        ..
    } = token;
    output::json(&Listed {
        name,
        role,
        state,
        session_prefix,
        created_at,
        expires_at,
        revoked_at,
        own_sessions,
    })
}

fn table(tokens: &[TokenInfo]) -> Table<6> {
    let mut table = Table::new(["NAME", "ROLE", "STATE", "SESSIONS", "CREATED", "EXPIRES"]);
    for token in tokens {
        table.row([
            Cell::styled(&token.name, style::NAME),
            Cell::new(token.role.as_str()),
            Cell::styled(
                token.state.as_str(),
                if token.state == TokenState::Active { style::GOOD } else { style::DIM },
            ),
            Cell::new(format!("{}*{}", token.session_prefix, if token.own_sessions { " (own)" } else { "" })),
            Cell::new(output::ago(token.created_at)),
            Cell::new(token.expires_at.map_or_else(|| "never".to_owned(), |time| time.to_string())),
        ]);
    }
    table
}
