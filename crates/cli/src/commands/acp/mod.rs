//! `interlog acp`

mod console;

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::ensure;
use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};
use interlog_bridges::acp::{Bridge, Notice, Notify, Permissions, Setup};
use interlog_bridges::connectors::{Connector, Trust};
use tokio_util::sync::CancellationToken;

use self::console::{Console, read_line};
use super::connectors::Layers;
use crate::connection::Connection;
use crate::interrupt::{Interrupt, Interrupts};
use crate::output::{self, paint, safe, shell_word, style};
use crate::responder::{Responder, is_attended, warn};

#[derive(clap::Args)]
#[command(after_help = "`interlog connectors` lists the agents.")]
pub struct Args {
    /// The agent to start
    #[arg(long, value_name = "NAME")]
    connector: String,
    /// The session to record in
    #[arg(long)]
    session: String,
    /// One turn; repeat it for more. Without it, each line of stdin is a turn
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Vec<String>,
    /// Who decides on permission requests: a person, or nobody. `allow` never beats a rule of the ledger's policy
    #[arg(long, default_value = "ask", value_parser = permissions())]
    permissions: Permissions,
    /// Reject each request that a policy could not judge whole: one with no input, or with two
    #[arg(long)]
    require_policy: bool,
    /// The person for whom the agent acts, as the policy's rules see it. A session's cannot be changed
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    requester: Option<String>,
    /// Stand between an ACP editor on stdio and the agent. The editor and the inbox can both answer
    #[arg(long, conflicts_with = "prompt")]
    proxy: bool,
    #[command(flatten)]
    layers: Layers,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    responder: Responder,
}

fn permissions() -> impl TypedValueParser<Value = Permissions> {
    PossibleValuesParser::new(["ask", "allow", "reject"]).map(|name| match name.as_str() {
        "allow" => Permissions::Allow,
        "reject" => Permissions::Reject,
        _ => Permissions::Ask,
    })
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let connector = args.layers.places()?.find(&args.connector)?;
    if let Some(trust) = Trust::missing(&connector) {
        introduce(&connector, trust, !args.proxy && is_attended()).await?;
    }
    let mut setup = Setup::from(Bridge {
        ledger: args.connection.client_of_program()?.into(),
        responder: None,
        session: args.session.clone(),
        permissions: args.permissions,
        notify: notify(&connector.name, args.proxy),
        connector,
    });
    (setup.requester, setup.require_policy) = (args.requester, args.require_policy);
    let after_seq = setup.check().await?;
    let responder = if args.proxy {
        args.responder.client(&args.connection, &args.session, "the editor").await?
    } else {
        args.responder.at_terminal(&args.connection, &args.session).await?
    };
    let (mut interrupts, stop) = (Interrupts::catch()?, CancellationToken::new());
    let mut work = std::pin::pin!(async {
        if args.proxy {
            setup.bridge.responder = responder.map(Into::into);
            return Ok(setup.run(tokio::io::stdin(), tokio::io::stdout(), &stop).await?);
        }
        Console::new(&setup.bridge, after_seq, responder, &stop).run(setup, args.prompt).await
    });
    let interrupt = tokio::select! {
        outcome = &mut work => outcome.map(|()| stop.is_cancelled().then_some(Interrupt::CtrlC))?,
        interrupt = interrupts.next() => {
            stop.cancel();
            work.await.map(|()| Some(interrupt))?
        }
    };
    Ok(interrupt.map_or(ExitCode::SUCCESS, |interrupt| interrupt.exit_code().into()))
}

/// Shows what a workspace's file is about to run, and asks if there is someone to ask.
async fn introduce(connector: &Connector, trust: Trust, ask: bool) -> anyhow::Result<()> {
    let shown = |path: &Option<std::path::PathBuf>| safe(&path.clone().unwrap_or_default().to_string_lossy());
    let words: Vec<_> = connector.argv.iter().map(|word| shell_word(word)).collect();
    let mut lines = vec![
        format!(
            "The workspace's {} sets up the connector {}:",
            shown(&connector.file),
            safe(&connector.name)
        ),
        format!("  command  {}", paint(style::ACCENT, words.join(" "))),
        format!("  program  {}", shown(&connector.path)),
    ];
    let variable =
        |(name, value): (&String, &String)| format!("  env      {}={}", safe(name), shell_word(value));
    lines.extend(connector.workspace_env.iter().map(variable));
    lines.extend(connector.model.iter().map(|model| format!("  model    {}", safe(model))));
    lines.extend(connector.mode.iter().map(|mode| format!("  mode     {}", safe(mode))));
    output::note(lines.join("\n"));
    if ask {
        let reply = read_line("Run it, now and from now on? [y/N] ").await?.unwrap_or_default();
        let agreed = matches!(reply.trim().to_lowercase().as_str(), "y" | "yes");
        ensure!(agreed, "the connector was not run; pass --no-workspace to do without the workspace's file");
        trust.grant().unwrap_or_else(|error| warn(&format!("{error}, so you will be asked again")));
    }
    Ok(())
}

fn notify(name: &str, proxy: bool) -> Notify {
    let name = safe(name);
    Arc::new(move |notice| match notice {
        Notice::Connected => {
            let connected = paint(style::GOOD, format!("Connected · {name}"));
            // A proxy's stdout belongs to the protocol.
            if proxy { output::note(connected) } else { drop(output::line(connected)) }
        }
        Notice::Warning(text) => warn(&text),
        Notice::AgentLog(line) => output::note(paint(style::DIM, format!("{name}: {}", safe(&line)))),
    })
}
