//! The agent's token. On an open ledger, or with a person's token at hand, its shell could approve its own calls.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use interlog_bridges::connectors::base_folder;
use interlog_bridges::hook::Agent;
use interlog_client::Api;
use interlog_core::LOCAL_ACTOR;
use interlog_core::model::{CreateTokenRequest, Reason, Role};

use crate::connection::Connection;
use crate::output::{self, paint, safe, style};
use crate::private_file;

/// Where an agent's token for a ledger is kept.
pub fn file(agent: Agent, server: &str) -> anyhow::Result<PathBuf> {
    let folder =
        base_folder("XDG_CONFIG_HOME", ".config").context("there is no home folder to keep the token in")?;
    let ledger = server.replace("://", "-").replace(|it: char| !it.is_ascii_alphanumeric() && it != '.', "-");
    Ok(folder.join("hooks").join(format!("{agent}-{ledger}.token")))
}

pub fn read(file: &Path) -> anyhow::Result<String> {
    let text = std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    let token = text.trim_start_matches('\u{FEFF}').trim();
    ensure!(!token.is_empty(), "{} holds no token", file.display());
    Ok(token.to_owned())
}

/// Sees to it that the file holds an agent's token. False if the ledger is out of reach and there is none.
pub async fn set_up(
    connection: &Connection,
    agent: Agent,
    name: Option<&str>,
    file: &Path,
) -> anyhow::Result<bool> {
    if let Ok(kept) = read(file) {
        match connection.client_with(&kept)?.get_caller().await {
            Ok(caller) if caller.role == Role::Agent && name.is_none_or(|name| name == caller.actor) => {
                return Ok(true);
            }
            Err(error) if error.reason.is_transient() => return Ok(true),
            _ => {}
        }
    }
    let api = connection.client()?;
    let caller = match api.get_caller().await {
        Err(error) if error.reason.is_transient() => {
            warn(&format!(
                "{}. No token was set up, so run this again once the ledger is there.",
                error.message
            ));
            return Ok(false);
        }
        caller => caller.context("installing takes an admin's token, or one for the agent")?,
    };
    let user = std::env::var("USER").ok().filter(|user| !user.is_empty()).unwrap_or_else(|| "me".into());
    let name = name.map_or_else(|| format!("{agent}-{user}"), str::to_owned);
    let token = match (caller.role, &connection.token) {
        (Role::Agent, Some(token)) => token.trim().to_owned(),
        (Role::Admin, _) if caller.actor == LOCAL_ACTOR => {
            create(&close(&api, connection, &user).await?, agent, &name).await?
        }
        (Role::Admin, _) => {
            warn(
                "the credential that you have just used can approve calls. Start the agent without INTERLOG_TOKEN, and run `interlog logout`.",
            );
            create(&api, agent, &name).await?
        }
        (role, _) => {
            bail!("installing takes an admin's token, or one for the agent, and this one's role is {role}")
        }
    };
    private_file::replace(file, &format!("{token}\n")).map(|()| true)
}

/// Gives an open ledger its first token, and returns a client with that.
async fn close(open: &Api, connection: &Connection, user: &str) -> anyhow::Result<Api> {
    let own = open.create_token(CreateTokenRequest::new(user, Role::Admin)).await?;
    output::note(format_args!(
        "The ledger was open, so the agent could have approved its own calls. From now on it takes tokens.\n\
         This is yours, as the admin {}. Sign in to {} with it, and keep it out of the agent's reach:",
        safe(user),
        open.inbox_link()
    ));
    output::verbatim(&own.token)?;
    connection.client_with(&own.token)
}

async fn create(admin: &Api, agent: Agent, name: &str) -> anyhow::Result<String> {
    let request = CreateTokenRequest::new(name, Role::Agent);
    let request =
        CreateTokenRequest { session_prefix: Some(format!("{agent}/")), own_sessions: true, ..request };
    let made = admin.create_token(request).await.map_err(|error| match error.reason {
        Reason::IdConflict => {
            anyhow::anyhow!("a token named {name:?} is active; revoke it, or choose another with --name")
        }
        _ => error.into(),
    })?;
    output::note(format_args!("Made the token {}, which can ask and cannot answer.", safe(name)));
    Ok(made.token)
}

fn warn(text: &str) {
    output::note(format_args!("{} {}", paint(style::WAITING, "warning:"), safe(text)));
}
