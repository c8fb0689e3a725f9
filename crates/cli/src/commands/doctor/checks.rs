//! What `interlog doctor` looks at, and the cure for each fault.

use std::time::Duration;

use interlog_client::Api;
use interlog_core::model::{Error, GetCallerResponse, NoticeChannel, Reason, Role, Time};

use super::Finding;
use crate::commands::login;
use crate::connection::{Connection, FIRST_RETRY_TIME};
use crate::output::{self, count, millis, shell_word};

const VERSION: &str = env!("CARGO_PKG_VERSION");

const MOST_SKEW_MS: u64 = 5_000;
const MOST_LAG_MS: u64 = 60_000;
const EXPIRY_NOTICE_MS: u64 = 7 * 24 * 3_600_000;

/// How long a server may take over all its answers, beyond the time that is given to reach it.
const PATIENCE: Duration = Duration::from_secs(8);

const READ_THE_LOG: &str = "The server's log says why.";

pub(super) async fn all(connection: &Connection, role: Option<Role>) -> Vec<Finding> {
    // It reports an outage, and does not wait for its end.
    let retry_for = connection.retry_for.unwrap_or(FIRST_RETRY_TIME);
    let connection = &Connection { retry_for: Some(retry_for), ..connection.clone() };
    let stranger = match connection.client_with("") {
        Ok(stranger) => stranger,
        Err(error) => {
            let cure = "Correct --server or --ca-cert, or INTERLOG_SERVER or INTERLOG_CA_CERT.";
            return vec![Finding::failed("server", format!("{error:#}"), cure)];
        }
    };
    let (mut findings, patience) = (Vec::new(), retry_for.saturating_add(PATIENCE));
    if tokio::time::timeout(patience, examine(connection, &stranger, role, &mut findings)).await.is_err() {
        let cure =
            "See whether its process is stopped or overloaded, and whether a firewall drops its traffic.";
        let fault = if findings.is_empty() { "does not answer" } else { "has stopped answering" };
        findings.push(Finding::failed("server", format!("{} {fault}", stranger.server()), cure));
    }
    findings
}

/// It stops at a fault that would only repeat itself in the later checks.
async fn examine(connection: &Connection, stranger: &Api, role: Option<Role>, findings: &mut Vec<Finding>) {
    let (asked, health, answered) = (output::now(), stranger.health().await, output::now());
    let health = match health {
        Ok(health) => health,
        Err(error) => return findings.push(unreachable(stranger.server(), &error)),
    };
    findings.extend([server(stranger.server(), health.is_ready), version(health.version.as_deref())]);
    findings.extend(health.time.map(|time| clock(time, asked, answered)));
    let is_open = match stranger.get_caller().await {
        Err(error) if error.reason != Reason::Unauthenticated => {
            return findings.push(Finding::failed("access", error, READ_THE_LOG));
        }
        outcome => outcome.is_ok(),
    };
    findings.push(access(is_open));
    // Expiries and lags go by the server's clock.
    let now = health.time.unwrap_or(answered);
    match identify(connection).await {
        Ok((client, caller)) => {
            let is_token = connection.token.as_ref().is_some_and(|token| !token.trim().is_empty());
            findings.push(match is_open && is_token && role.is_none() {
                true => {
                    let cure = "See that INTERLOG_SERVER names the ledger that the token is for.";
                    Finding::warning("token", "this ledger has no tokens, so it did not check yours", cure)
                }
                false => token(&caller, role, is_token, now),
            });
            if caller.role != Role::Guest {
                findings.extend(notices(&client, now).await);
            }
        }
        Err(error) => {
            let cure = "Set INTERLOG_TOKEN to a token from `interlog token create`, or run `interlog login`.";
            findings.push(Finding::failed("token", format!("{error:#}"), cure));
        }
    }
}

async fn identify(connection: &Connection) -> anyhow::Result<(Api, GetCallerResponse)> {
    let client = connection.client()?;
    let caller = client.get_caller().await?;
    Ok((client, caller))
}

fn unreachable(url: &str, error: &Error) -> Finding {
    match (error.reason, error.message.rsplit_once(". ")) {
        // The client ends such a message with the cure.
        (Reason::Unavailable, Some((fault, cure))) => Finding::failed("server", fault, format!("{cure}.")),
        (Reason::PermissionDenied, _) => Finding::failed(
            "server",
            &error.message,
            "If the ledger is open, run `interlog init` on its machine.",
        ),
        // At a ledger's own address, the health check needs no credential.
        _ => {
            let cure = "Set INTERLOG_SERVER to the ledger's address, with the path of its --public-url. \
                        A proxy must pass gRPC on.";
            Finding::failed("server", format!("what answers at {url} is no ledger: {error}"), cure)
        }
    }
}

fn server(url: &str, is_ready: bool) -> Finding {
    if is_ready {
        return Finding::ok("server", format!("{url} is ready"));
    }
    let cure = "See that its disk has room and its database is up. Its log names the cause.";
    Finding::failed("server", format!("{url} answers, but takes no appends"), cure)
}

fn version(of_server: Option<&str>) -> Finding {
    let theirs = match of_server {
        Some(VERSION) => return Finding::ok("version", format!("the server and this command are {VERSION}")),
        Some(other) => other,
        None => "too old to tell its version",
    };
    let cure =
        "Upgrade the older one. Servers go first, since an older one refuses fields that it does not know.";
    Finding::warning("version", format!("the server is {theirs}, and this command is {VERSION}"), cure)
}

/// The server read its clock at some moment between the question and the answer.
fn clock(of_server: Time, asked: Time, answered: Time) -> Finding {
    let (skew, side) = match (of_server.millis_since(answered), asked.millis_since(of_server)) {
        (ahead, _) if ahead > MOST_SKEW_MS => (ahead, "ahead of"),
        (_, behind) if behind > MOST_SKEW_MS => (behind, "behind"),
        _ => return Finding::ok("clock", "the server's clock agrees with this machine's"),
    };
    let cure = "Keep both in step by NTP. Deadlines and expiries go by the server's clock.";
    Finding::warning("clock", format!("the server's clock is {} {side} this machine's", millis(skew)), cure)
}

fn access(is_open: bool) -> Finding {
    if !is_open {
        return Finding::ok("access", "the ledger asks for a credential");
    }
    let message = "the ledger is open to every program on its machine, so an agent can approve its own calls";
    Finding::warning(
        "access",
        message,
        "Stop the server, run `interlog init` on its data, and start it again.",
    )
}

fn token(caller: &GetCallerResponse, role: Option<Role>, is_token: bool, now: Time) -> Finding {
    let you = format!("you are {}", login::in_words(caller));
    if let Some(role) = role.filter(|role| *role != caller.role) {
        let cure =
            format!("Set INTERLOG_TOKEN to a token from `interlog token create --name NAME --role {role}`.");
        return Finding::failed("token", format!("{you}, and not {role}"), cure);
    }
    // A sign-in and a guest's token are meant to be short.
    let ends_soon = caller.expires_at.is_some_and(|time| time.millis_since(now) < EXPIRY_NOTICE_MS);
    if ends_soon && is_token && caller.role != Role::Guest {
        let cure = format!("Get a new secret with `interlog token rotate {}`.", shell_word(&caller.actor));
        return Finding::warning("token", format!("{you}, which is within a week"), cure);
    }
    Finding::ok("token", you)
}

async fn notices(client: &Api, now: Time) -> Vec<Finding> {
    match client.list_channels().await {
        Ok(channels) if channels.is_empty() => vec![Finding::ok("notices", "there is no channel to check")],
        Ok(channels) => channels.iter().map(|each| channel(each, now)).collect(),
        Err(error) => vec![Finding::failed("notices", error, READ_THE_LOG)],
    }
}

fn channel(
    NoticeChannel { name, held_until, backlog, oldest_due, fault, .. }: &NoticeChannel,
    now: Time,
) -> Finding {
    if held_until.is_none() {
        let forget = format!("interlog channels --forget {}", shell_word(name));
        let cure =
            format!("Start `interlog notify` or `interlog serve --notify`, or give it up with `{forget}`.");
        return Finding::failed("notices", format!("no notifier runs the channel {name:?}"), cure);
    }
    let (lag, why) = (oldest_due.map_or(0, |due| now.millis_since(due)), fault.as_deref());
    let cure = "Read the notifier's log, and try the channel with `interlog notify --test FILE`.";
    if lag > MOST_LAG_MS {
        let (backlog, why) =
            (count(*backlog, "notice"), why.map(|why| format!(": {why}")).unwrap_or_default());
        let message = format!("the channel {name:?} lags by {}, with {backlog} to deliver{why}", millis(lag));
        return Finding::failed("notices", message, cure);
    }
    match why {
        Some(why) => Finding::warning("notices", format!("the channel {name:?} has a fault: {why}"), cure),
        None => Finding::ok("notices", format!("the channel {name:?} keeps up")),
    }
}
