//! Starting the server, and what follows when it or the host leaves.

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;

use futures_util::{FutureExt, StreamExt};
use interlog_core::model::TextMap;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio::io::AsyncRead;
use tokio::process::{ChildStdout, Command};

use super::{Link, Proxy};
use crate::child::{Child, pass_on_log};
use crate::lines;
use crate::mcp::bridge::Bridge;
use crate::mcp::wire::{LINE_BYTES, Message, batch_items};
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
        server: Link::new(pipes.stdin, leaving.stop.child_token()),
        attributes: TextMap::from([(SERVER_ATTRIBUTE.into(), identity(&upstream))]),
        confirm: upstream.confirm,
        catalog: Mutex::default(),
        questions: Mutex::default(),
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
    let garbage = leaving.step(relay).await.and_then(Result::ok).flatten();
    proxy.server.hang_up();
    leaving.finish_jobs().await;

    let exit = || ProxyError::Exit(status.map_or_else(|| "no status".into(), |status| status.to_string()));
    let fault = garbage.map_or_else(exit, ProxyError::Garbage);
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
    format!("{}-{hex}", Path::new(&upstream.program).file_name().unwrap_or_default().display())
}

impl Proxy {
    /// Reads the server's output to its end, or to a bad line, whose fault it returns.
    async fn relay(self: &Arc<Self>, stdout: ChildStdout) -> Option<String> {
        let mut lines = lines::read(stdout, LINE_BYTES);
        loop {
            match lines.next().await?.map_err(|fault| fault.to_string()).and_then(|line| messages_of(&line)) {
                Ok(messages) => {
                    for message in messages {
                        self.on_server_message(message).await;
                    }
                }
                Err(fault) => return Some(fault),
            }
        }
    }
}

fn messages_of(line: &str) -> Result<Vec<Message>, String> {
    let read =
        |text| Message::parse(text).ok().filter(|message| message.method.is_some() || message.is_response());
    let messages = batch_items(line).unwrap_or_else(|| vec![line]).into_iter().map(read);
    messages.collect::<Option<_>>().ok_or_else(|| "is no JSON-RPC message".into())
}
