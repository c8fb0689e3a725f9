//! `interlog mcp`: an MCP server, or a proxy in front of one.

mod listen;
mod remote;

use std::ffi::OsString;
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use interlog_bridges::mcp::{self, Backend, Listening, Options, Pattern, Setup, Upstream};
use tokio::io::{stdin, stdout};
use tokio_util::sync::CancellationToken;

use crate::connection::Connection;
use crate::interrupt::Interrupts;
use crate::{flags, output};

const EXAMPLES: &str = "\
Examples, as the command of a server in an MCP host's configuration:
  interlog mcp --session desk
  interlog mcp --session files --no-meta-tools --confirm 'write_*' -- npx -y @modelcontextprotocol/server-filesystem .
  interlog mcp --session shop --confirm 'pay*' --url https://shop.example.com/mcp --bearer-env SHOP_TOKEN

For hosts that connect by URL:
  interlog mcp --session desk --listen 127.0.0.1:7421";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The session to record in and to ask in
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    session: String,
    /// Hold calls of the server's tools with such a name until a person approves. Repeat it for more
    #[arg(long, value_name = "GLOB", requires = "upstream", value_parser = interlog_bridges::globs::parse)]
    confirm: Vec<Pattern>,
    /// Run no call that the ledger has not taken whole, even before the bridge has seen a policy
    #[arg(long, requires = "upstream")]
    require_policy: bool,
    /// The person for whom the host acts, as the policy's rules see it. A session's cannot be changed
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    requester: Option<String>,
    /// Let questions and approvals expire after this long, such as 90s or 2h
    #[arg(long, value_name = "DURATION", value_parser = flags::duration)]
    expires_in: Option<Duration>,
    /// Leave out request_tool and agent_feedback, which only one bridge in a host should offer
    #[arg(long)]
    no_meta_tools: bool,
    /// Also offer the display tool, which shows a person a card or a table
    #[arg(long, conflicts_with = "upstream")]
    display: bool,
    /// The stdio MCP server to stand in front of. Without one or --url, offer the tools that ask a person
    #[arg(last = true, group = "upstream")]
    command: Vec<OsString>,
    #[command(flatten)]
    remote: remote::Args,
    #[command(flatten)]
    listen: listen::Args,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (mut interrupts, stop) = (Interrupts::catch()?, CancellationToken::new());
    let mut setup = Setup::from(Options {
        client: args.connection.client_of_program()?.into(),
        session: args.session,
        expires_in: args.expires_in,
        note: |text| output::note(format_args!("interlog: {}", output::safe(text))),
        stop: stop.clone(),
    });
    (setup.meta_tools, setup.display) = (!args.no_meta_tools, args.display);
    (setup.requester, setup.require_policy) = (args.requester, args.require_policy);
    tokio::spawn(async move {
        interrupts.next().await;
        stop.cancel();
    });
    let mut words = args.command.into_iter();
    let backend = match (args.remote.remote()?, words.next()) {
        (Some(mut remote), _) => {
            remote.confirm = args.confirm;
            Backend::Remote(remote.into())
        }
        (_, Some(program)) => {
            Backend::Program(Upstream { program, args: words.collect(), confirm: args.confirm })
        }
        _ => Backend::Ledger,
    };
    if let Some(address) = args.listen.listen {
        return listen::run(args.listen, address, Listening::new(setup, backend, args.connection.builder()))
            .await;
    }
    Ok(mcp::run(setup, backend, stdin(), stdout()).await?)
}
