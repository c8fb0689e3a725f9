//! `interlog login`, `logout` and `whoami`

use std::collections::HashMap;
use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::{Context, bail};
use axum::Router;
use axum::extract::Query;
use axum::routing::get;
use interlog_core::model::{GetCallerResponse, Reason};
use interlog_engine::access::Attempt;
use tokio::net::TcpListener;
use tokio::sync::mpsc;

use crate::connection::Connection;
use crate::logins;
use crate::output::{self, paint, safe, style};

const PATIENCE: Duration = Duration::from_secs(10 * 60);

/// For the browser to get its page.
const FAREWELL: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Args {
    /// The browser is on another machine, as over SSH: it shows a code to paste here
    #[arg(long)]
    paste: bool,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
pub struct WhoArgs {
    /// Print it as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(Args { paste, connection }: Args) -> anyhow::Result<()> {
    let (ledger, attempt) = (connection.client_of_program()?, Attempt::random());
    check_offered(&connection).await?;
    let link = format!("{}/sign-in/command-line?challenge={}", ledger.server(), attempt.challenge());
    let code = if paste { pasted(&link) } else { delivered(&link).await }?;
    let credential = format!("{}~{}", code.trim(), attempt.verifier());
    let caller =
        connection.client_with(&credential)?.get_caller().await.context("that code does not sign you in")?;
    logins::set(ledger.server(), Some(credential))?;
    output::note(format_args!("Signed in as {}.", in_words(&caller)));
    if connection.token.is_some_and(|token| !token.is_empty()) {
        output::note("A token comes before a sign-in, so unset INTERLOG_TOKEN to use this one.");
    }
    Ok(())
}

pub fn log_out(connection: &Connection) -> anyhow::Result<()> {
    let had_one = logins::set(connection.client_of_program()?.server(), None)?;
    output::note(if had_one { "Signed out." } else { "You were not signed in to this ledger." });
    Ok(())
}

pub async fn who_am_i(WhoArgs { json, connection }: WhoArgs) -> anyhow::Result<()> {
    let caller = connection.client()?.get_caller().await?;
    if json { output::json(&caller) } else { output::line(in_words(&caller)) }
}

/// Nobody should wait for a browser that cannot sign in. A ledger's refusal of a stranger names the ways in.
async fn check_offered(connection: &Connection) -> anyhow::Result<()> {
    let stranger = connection.client_with("")?;
    // At the ledger's own address, this needs no credential.
    if stranger.check_health().await.is_err_and(|error| error.reason == Reason::Unauthenticated) {
        bail!("there is no ledger at {}; check the path", stranger.server());
    }
    match stranger.get_caller().await {
        Ok(_) => bail!("this ledger is open, so there is no need to sign in"),
        Err(error) if error.reason != Reason::Unauthenticated => Err(error.into()),
        Err(error) if error.message.contains("interlog login") => Ok(()),
        Err(_) => bail!("this ledger has no identity provider; set INTERLOG_TOKEN to a token"),
    }
}

fn pasted(link: &str) -> anyhow::Result<String> {
    output::note(format_args!(
        "Open this in any browser, and paste the code that it shows:\n{}",
        paint(style::ACCENT, link)
    ));
    Ok(io::stdin().lines().next().context("no code was given")??)
}

async fn delivered(link: &str) -> anyhow::Result<String> {
    let listener =
        TcpListener::bind("127.0.0.1:0").await.context("cannot listen for the browser; try --paste")?;
    let (link, (sender, mut codes)) =
        (format!("{link}&port={}", listener.local_addr()?.port()), mpsc::channel(1));
    let take = move |Query(mut query): Query<HashMap<String, String>>| async move {
        match query.remove("code").map(|code| sender.try_send(code)) {
            Some(Ok(())) => "You can close this tab, and go back to your terminal.",
            _ => "This is not a sign-in that `interlog login` waits for.",
        }
    };
    tokio::spawn(axum::serve(listener, Router::new().route("/", get(take))).into_future());
    output::note(format_args!(
        "Sign in at this address. If your browser is on another machine, use --paste.\n{}",
        paint(style::ACCENT, &link)
    ));
    if io::stdin().is_terminal() {
        // The address is printed, for where no browser opens.
        open::that_detached(&link).ok();
    }
    let code = tokio::time::timeout(PATIENCE, codes.recv()).await.ok().flatten();
    tokio::time::sleep(FAREWELL).await;
    code.context("nobody signed in within ten minutes")
}

pub(super) fn in_words(caller: &GetCallerResponse) -> String {
    let facts = [
        Some(format!("{} ({})", caller.actor, caller.role)),
        caller
            .person
            .as_ref()
            .filter(|person| **person != caller.actor)
            .map(|person| format!("deciding as {person}")),
        (!caller.groups.is_empty()).then(|| format!("in {}", caller.groups.join(" and "))),
        caller.session.as_ref().map(|session| format!("in the session {session:?}")),
        caller.own_sessions.then(|| "in its own sessions".to_owned()),
        (!caller.session_prefix.is_empty()).then(|| format!("under {:?}", caller.session_prefix)),
        caller.expires_at.map(|time| format!("until {time}")),
    ];
    safe(&Vec::from_iter(facts.into_iter().flatten()).join(", "))
}
