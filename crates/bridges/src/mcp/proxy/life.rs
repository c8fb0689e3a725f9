//! Starting the server, and what follows when it or the host leaves.

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;

use futures_util::FutureExt;
use sha2::{Digest, Sha256};
use tokio::io::AsyncRead;
use tokio::process::Command;

use super::link::Way;
use super::{Link, Proxy};
use crate::child::{Child, pass_on_log};
use crate::mcp::bridge::Bridge;
use crate::mcp::wire::Outbox;
use crate::mcp::{Leaving, ProxyError, Upstream};

pub async fn run(
    bridge: Arc<Bridge>,
    leaving: &Leaving,
    upstream: Upstream,
    input: impl AsyncRead + Unpin + Send + 'static,
) -> Result<(), ProxyError> {
    let mut command = Command::new(&upstream.program);
    command.args(&upstream.args).stderr(Stdio::piped());
    let (child, pipes) = Child::spawn(command)
        .map_err(|cause| ProxyError::Start { program: upstream.program.clone(), cause })?;
    let note = bridge.note;
    let logged =
        pipes.stderr.map(|log| tokio::spawn(pass_on_log(log, move |line| note(&format!("server: {line}")))));
    let name = Path::new(&upstream.program).file_name().unwrap_or_default().display().to_string();
    let folder = std::env::current_dir().unwrap_or_default().into_os_string();
    let words = [&folder, &upstream.program].into_iter().chain(&upstream.args);
    let identity = identity(&name, words.map(|word| word.as_encoded_bytes()));
    let link = Link::new(Way::Pipe(Outbox::new(pipes.stdin)), name, leaving.stop.child_token());
    let proxy = Proxy::new(bridge.clone(), link, identity, upstream.confirm);
    let relay = tokio::spawn({
        let proxy = proxy.clone();
        async move { proxy.relay(pipes.stdout).inspect(|_| proxy.server.hang_up()).await }
    });
    proxy.attend(leaving, input).await;

    leaving.finish_jobs().await;
    leaving.step(proxy.server.dismiss()).await;
    // The server may still answer what has passed through.
    leaving.step(proxy.server.gone.cancelled()).await;
    let status = child.stop().await;
    if let Some(logged) = logged {
        leaving.step(logged).await;
    }
    leaving.step(relay).await;
    proxy.server.hang_up();
    leaving.finish_jobs().await;

    let fault = ProxyError::Exit(status.map_or_else(|| "no status".into(), |status| status.to_string()));
    if proxy.server.has_crashed() {
        end_turn(&bridge, leaving, &fault).await;
    }
    leaving.flush().await;
    let has_failed = status.and_then(|status| status.code()).is_some_and(|code| code != 0);
    if proxy.server.has_crashed() || has_failed && !leaving.stop.is_cancelled() { Err(fault) } else { Ok(()) }
}

/// The ledger withdraws what waits, and marks what ran as unknown.
async fn end_turn(bridge: &Bridge, leaving: &Leaving, fault: &ProxyError) {
    if !matches!(leaving.step(bridge.ledger.end_turn(fault.to_string())).await, Some(Ok(()))) {
        (bridge.note)("Could not end the turn in the ledger, so the server's questions may still be open.");
    }
}

/// The same for each start of the same command in the same folder, or for the same URL. Those may hold secrets.
pub(super) fn identity<'a>(name: &str, words: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut digest = Sha256::new();
    for word in words {
        digest.update(word);
        digest.update([0]);
    }
    let hex: String = digest.finalize().iter().take(8).map(|byte| format!("{byte:02x}")).collect();
    format!("{name}-{hex}")
}
