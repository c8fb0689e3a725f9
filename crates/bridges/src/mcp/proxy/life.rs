//! Starting the server, and what follows when it or the host leaves.

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use futures_util::FutureExt;
use interlog_core::model::TextMap;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio::io::AsyncRead;
use tokio::process::Command;

use super::{Link, Proxy};
use crate::child::{Child, pass_on_log};
use crate::mcp::bridge::Bridge;
use crate::mcp::{Leaving, ProxyError, SERVER_ATTRIBUTE, Upstream};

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
    let proxy = Arc::new(Proxy {
        bridge: bridge.clone(),
        server: Link::new(pipes.stdin, program_name(&upstream), leaving.stop.child_token()),
        attributes: TextMap::from([(SERVER_ATTRIBUTE.into(), identity(&upstream))]),
        confirm: upstream.confirm,
        catalog: Mutex::default(),
        questions: Mutex::default(),
        host_shows_forms: AtomicBool::new(false),
    });
    let relay = tokio::spawn({
        let proxy = proxy.clone();
        async move { proxy.relay(pipes.stdout).inspect(|_| proxy.server.hang_up()).await }
    });
    let listening = bridge.listen(input, async |message| proxy.on_host_message(message).await);
    leaving.stop.run_until_cancelled(proxy.server.gone.run_until_cancelled(listening)).await;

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

/// The same for each start of the same command in the same folder. Arguments may hold secrets.
fn identity(upstream: &Upstream) -> String {
    let folder = std::env::current_dir().unwrap_or_default().into_os_string();
    let mut digest = Sha256::new();
    for word in [&folder, &upstream.program].into_iter().chain(&upstream.args) {
        digest.update(word.as_encoded_bytes());
        digest.update([0]);
    }
    let hex: String = digest.finalize().iter().take(8).map(|byte| format!("{byte:02x}")).collect();
    format!("{}-{hex}", program_name(upstream))
}

fn program_name(upstream: &Upstream) -> String {
    Path::new(&upstream.program).file_name().unwrap_or_default().display().to_string()
}
