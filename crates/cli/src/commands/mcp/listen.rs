//! `interlog mcp --listen`: the bridge on a port, for hosts that connect by URL.

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use axum::extract::Request;
use axum::routing::any;
use axum::{Extension, Router};
use interlog_bridges::mcp::{Endpoint, Listening};
use interlog_server::{Config, IsLocal, Server, TlsFiles};

use crate::commands::serve::address;
use crate::output;

const PATH: &str = "/mcp";
const MOST_CONNECTIONS: usize = 1024;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Hosts that connect by URL")]
pub struct Args {
    /// Serve Streamable HTTP at /mcp on this address, in place of stdio. Each host sends a token of the ledger's
    #[arg(long, value_name = "ADDR", value_parser = address)]
    pub listen: Option<SocketAddr>,
    /// Let in only the token with this name. Repeat it for more
    #[arg(long, value_name = "NAME", requires = "listen")]
    allow_token: Vec<String>,
    /// A web origin whose pages may connect. Repeat it, or separate with commas
    #[arg(long, value_name = "URL", value_delimiter = ',', requires = "listen")]
    allow_origin: Vec<String>,
    /// How many MCP sessions may be open. Each has a server of its own [default: 64]
    #[arg(long, value_name = "COUNT", requires = "listen")]
    max_sessions: Option<NonZeroUsize>,
    /// Serve TLS with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires_all = ["listen", "tls_key"])]
    tls_cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
}

pub async fn run(args: Args, listen: SocketAddr, mut listening: Listening) -> anyhow::Result<()> {
    let server = Server::bind(Config {
        listen,
        tls: args.tls_cert.zip(args.tls_key).map(|(cert, key)| TlsFiles { cert, key }),
        allowed_origins: args.allow_origin,
        max_connections: MOST_CONNECTIONS,
    })?;
    listening.allowed_tokens = args.allow_token;
    listening.max_sessions = args.max_sessions.map_or(Listening::MAX_SESSIONS, NonZeroUsize::get);
    let endpoint = Endpoint::new(listening);
    let handler = {
        let endpoint = endpoint.clone();
        move |Extension(IsLocal(is_local)): Extension<IsLocal>, request: Request| async move {
            endpoint.handle(request, is_local).await
        }
    };
    output::line(format_args!("interlog mcp listening on {}{PATH}", server.url()))
        .or_else(output::unless_closed)?;
    server.serve_other(Router::new().route(PATH, any(handler)), endpoint.finished()).await;
    Ok(())
}
