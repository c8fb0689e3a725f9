//! The options by which every client command finds the ledger.

use std::time::Duration;

use interlog_client::{Api, Builder, Client, DEFAULT_SERVER};

use crate::logins;

/// A wrong address shows quickly, and a restart in the middle of a command does no harm.
pub(crate) const FIRST_RETRY_TIME: Duration = Duration::from_secs(2);
const RETRY_TIME: Duration = Duration::from_secs(60);

/// Add to a command's arguments with `#[command(flatten)]`.
#[derive(clap::Args, Clone)]
pub struct Connection {
    /// The ledger's URL
    #[arg(long, env = "INTERLOG_SERVER", default_value = DEFAULT_SERVER, value_name = "URL", help_heading = "Connection")]
    pub server: String,
    /// A token, if the ledger has any. The variable keeps it out of the process list
    #[arg(long, env = "INTERLOG_TOKEN", hide_env_values = true, help_heading = "Connection")]
    pub token: Option<String>,
    /// A PEM file of certificates to trust in place of the system's
    #[arg(long, env = "INTERLOG_CA_CERT", value_name = "FILE", help_heading = "Connection")]
    pub ca_cert: Option<String>,
    /// How long to retry while the ledger is out of reach [default: 2s, and 1m once it has answered]
    #[arg(long, value_name = "DURATION", value_parser = crate::flags::duration, help_heading = "Connection")]
    pub retry_for: Option<Duration>,
}

impl Connection {
    /// A client, which connects on its first call. With no token, it is whoever has run `interlog login`.
    pub fn client(&self) -> anyhow::Result<Api> {
        let client = self.client_of_program()?;
        if self.token.as_ref().is_some_and(|token| !token.trim().is_empty()) {
            return Ok(client);
        }
        logins::find(client.server())?.map_or(Ok(client), |credential| self.client_with(&credential))
    }

    /// A client with this credential in place of the token.
    pub fn client_with(&self, credential: &str) -> anyhow::Result<Api> {
        Ok(self.builder().token(credential).build()?.api().clone())
    }

    /// A client for an agent or an exporter, which must never act with a person's sign-in.
    pub fn client_of_program(&self) -> anyhow::Result<Api> {
        Ok(self.builder().build()?.api().clone())
    }

    /// The client's settings, for a command that changes some.
    pub fn builder(&self) -> Builder {
        // CI systems set a variable to nothing where they have no value for it.
        let server = if self.server.is_empty() { DEFAULT_SERVER } else { &self.server };
        let builder = Client::builder(server)
            .token(self.token.as_deref().unwrap_or_default())
            .first_retry_time(self.retry_for.unwrap_or(FIRST_RETRY_TIME))
            .retry_time(self.retry_for.unwrap_or(RETRY_TIME));
        match self.ca_cert.as_deref() {
            None | Some("") => builder,
            Some(file) => builder.ca_cert(file),
        }
    }
}
