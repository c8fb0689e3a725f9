//! The flags that name a remote server. They are checked here, since clap's errors would quote a secret.

use anyhow::{Context, bail};
use interlog_bridges::child::is_token;
use interlog_bridges::mcp::Remote;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "A remote server")]
pub struct Args {
    /// The Streamable HTTP endpoint of the MCP server to stand in front of
    #[arg(long, group = "upstream")]
    url: Option<String>,
    /// Send the server the token in this environment variable, as `Authorization: Bearer`
    #[arg(long, value_name = "VARIABLE", requires = "url", conflicts_with = "command")]
    bearer_env: Option<String>,
    /// Send the server a header with the value of this environment variable. Repeat it for more
    #[arg(long, value_name = "HEADER=VARIABLE", requires = "url", conflicts_with = "command")]
    header_env: Vec<String>,
}

impl Args {
    pub fn remote(self) -> anyhow::Result<Option<Remote>> {
        let Some(url) = self.url else { return Ok(None) };
        let mut remote = Remote::new(&url)?;
        if let Some(name) = self.bearer_env {
            remote.set_header(
                "authorization",
                &format!("Bearer {}", variable("--bearer-env", &name)?.trim()),
            )?;
        }
        for (place, pair) in (1..).zip(self.header_env) {
            let (header, name) = pair
                .split_once('=')
                .context("--header-env takes HEADER=VARIABLE, such as X-Api-Key=API_KEY")?;
            remote.set_header(header, &variable(&format!("--header-env number {place}"), name)?)?;
        }
        Ok(Some(remote))
    }
}

/// Its name is not quoted, in case the secret was given in its place.
fn variable(flag: &str, name: &str) -> anyhow::Result<String> {
    if is_token(name.as_ref()) {
        bail!("{flag} names one of the ledger's tokens, which no MCP server may have");
    }
    let value = std::env::var(name).ok().filter(|value| !value.trim().is_empty());
    value.with_context(|| {
        format!("{flag} must name an environment variable that is set, and not give its value")
    })
}
