//! The second token of a bridge that also carries a person's answer.

use std::io::{self, IsTerminal};

use anyhow::{Context, bail};
use interlog_client::Api;
use interlog_core::model::{Action, Answer, Reason};

use crate::connection::Connection;
use crate::output::{self, paint, safe, style};
use crate::terminal;

/// Add to a command's arguments with `#[command(flatten)]`.
#[derive(clap::Args)]
pub struct Responder {
    /// A responder token, under which the answers given here are recorded. An agent token cannot answer
    #[arg(long, env = "INTERLOG_RESPONDER_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    #[arg(help_heading = "Connection")]
    responder_token: Option<String>,
}

impl Responder {
    /// A client that may answer: one with the token, or with none on an open ledger. The bridge's own
    /// token is never used for that. `place` is where the person would have been asked.
    pub async fn client(
        &self,
        connection: &Connection,
        session: &str,
        place: &str,
    ) -> anyhow::Result<Option<Api>> {
        let token = self.responder_token.as_deref().unwrap_or_default();
        let client = connection.client_with(token)?;
        // No session has a part 0, so this stores nothing, and a wrong token shows before anyone answers.
        match client.record(session, Answer::new(0, Action::Cancel)).await.map_err(|error| error.reason) {
            Err(Reason::Unauthenticated) if token.is_empty() => {
                warn(&format!(
                    "with no INTERLOG_RESPONDER_TOKEN, {place} is not asked; answer at {}",
                    client.inbox_link()
                ));
                return Ok(None);
            }
            Err(reason @ (Reason::Unauthenticated | Reason::PermissionDenied)) => bail!(
                "the responder token cannot answer ({reason}); make one with `interlog token create --role responder`"
            ),
            _ => {}
        }
        // A client is patient with a restart only once the ledger has answered it.
        client.list_tools(session).await.context("the responder token cannot read the session")?;
        Ok(Some(client))
    }

    /// As [`Responder::client`] if a person is at the terminal, and else none.
    pub async fn at_terminal(&self, connection: &Connection, session: &str) -> anyhow::Result<Option<Api>> {
        if !is_attended() {
            return Ok(None);
        }
        self.client(connection, session, "this terminal").await
    }
}

/// Whether there is a terminal to ask on.
pub fn is_attended() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal() && terminal::is_available() && is_in_foreground()
}

/// A job in the background would be stopped for touching the terminal.
#[cfg(unix)]
fn is_in_foreground() -> bool {
    rustix::termios::tcgetpgrp(io::stdin()) == Ok(rustix::process::getpgrp())
}

#[cfg(not(unix))]
const fn is_in_foreground() -> bool {
    true
}

/// Prints a bridge's warning.
pub fn warn(text: &str) {
    output::note(format_args!("{} {}", paint(style::WAITING, "warning:"), safe(text)));
}
