//! The life of a proxy in front of a remote server, which may be away for a while and come back.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join;
use rmcp::model::ErrorCode;
use tokio::io::AsyncRead;
use tokio::sync::mpsc::Receiver;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::Proxy;
use super::life::identity;
use super::link::{Link, Way};
use crate::mcp::bridge::Bridge;
use crate::mcp::http::remote::{Arrival, Remote, Session};
use crate::mcp::job::Halt;
use crate::mcp::wire::{Message, Object, method};
use crate::mcp::{Leaving, results};

/// A server that is silent for this long counts as away.
const PROBE_TIME: Duration = Duration::from_secs(10);
const MARKING_TIME: Duration = Duration::from_secs(5);
const MARKING_PAUSE: Duration = Duration::from_secs(2);

pub async fn run(
    bridge: Arc<Bridge>,
    leaving: &Leaving,
    remote: Remote,
    input: impl AsyncRead + Unpin + Send + 'static,
) {
    let (session, arrivals) = Session::new(remote.clone(), bridge.note);
    let link = Link::new(Way::Http(session.clone()), remote.host().to_owned(), leaving.stop.child_token());
    let proxy = Proxy::new(bridge, link, identity(remote.host(), [remote.url().as_bytes()]), remote.confirm);
    let relay = tokio::spawn(proxy.clone().relay_arrivals(arrivals));
    let marking = AbortOnDropHandle::new(tokio::spawn(proxy.clone().keep_marking()));
    proxy.attend(leaving, input).await;

    leaving.finish_jobs().await;
    leaving.step(proxy.server.dismiss()).await;
    proxy.server.hang_up();
    leaving.step(join(session.close(), relay)).await;
    leaving.finish_jobs().await;
    drop(marking);
    proxy.mark_unknown(0).await;
    leaving.flush().await;
}

/// A server that only lacks the probe's method has still taken the request.
fn check_probe(response: &Message) -> Result<(), Halt> {
    let error = response.fields.object("error");
    if error.is_empty() || error.read("code") == Some(ErrorCode::METHOD_NOT_FOUND) {
        return Ok(());
    }
    let message = error.text("message").unwrap_or_default();
    Err(Halt::Unready(format!("the MCP server refused a check with the error {message:?}")))
}

impl Proxy {
    async fn relay_arrivals(self: Arc<Self>, mut arrivals: Receiver<Arrival>) {
        loop {
            let arrival = tokio::select! {
                biased;
                Some(arrival) = arrivals.recv() => arrival,
                () = self.server.gone.cancelled() => return,
            };
            match arrival {
                Arrival::Message(message) => {
                    // The tool's schema asks for other headers than it did.
                    if message.fields.object("error").read("code") == Some(ErrorCode::HEADER_MISMATCH) {
                        self.catalog.lock().outdate();
                    }
                    self.on_server_message(*message).await;
                }
                Arrival::Fault(request, halt) => {
                    (self.bridge.note)(&halt.to_string());
                    if let Some(halt) = self.server.fail(&request, halt) {
                        self.bridge.host.send(&results::halted(&request, &halt)).await;
                    }
                }
            }
        }
    }

    /// From 2026-07-28 a call's headers depend on its tool's schema, which the host need not have listed.
    pub(super) async fn learn_headers(&self, call: &Message) {
        if self.server.is_remote() && call.revision().is_some() {
            self.listed_schema(call).await;
        }
    }

    /// Hours may have passed since the server was last heard of. An approval is spent only if it is still
    /// there, and a session that it has ended is renewed on the way.
    pub(super) async fn probe(&self, call: &Message) -> Result<(), Halt> {
        if !self.server.is_remote() {
            return Ok(());
        }
        let probe = match call.revision() {
            Some(_) => Message::request(method::DISCOVER, &call.revision_params()),
            None => Message::request(method::PING, &Object::new()),
        };
        let silent = |_| Halt::Unready(format!("the MCP server gave no answer in {PROBE_TIME:?}"));
        let mut in_flight = self.server.request(&probe, None).await;
        match timeout(PROBE_TIME, in_flight.response()).await.map_err(silent)? {
            Ok(response) => check_probe(&response),
            Err(Halt::NotTaken(cause) | Halt::Lost(cause)) => Err(Halt::Unready(cause)),
            Err(_) => Err(Halt::Stopping),
        }
    }

    /// Has the ledger mark calls with a lost outcome as unknown. Only the end of a turn does that, and it
    /// withdraws what waits, so it is put off while a person is asked or the session's bridges have more jobs
    /// than these.
    pub(super) async fn mark_unknown(&self, own_jobs: usize) {
        let (ledger, turn) = (&self.bridge.ledger, &self.bridge.turn);
        let is_idle = || turn.jobs.len() <= own_jobs;
        let marking = async {
            let _alone = turn.marking.lock().await;
            let Some(reason) = turn.lost.lock().clone() else { return };
            if is_idle()
                && ledger.awaits_a_person().await.is_ok_and(|awaits| !awaits)
                && is_idle()
                && ledger.next_turn(reason).await.is_ok()
            {
                *turn.lost.lock() = None;
            }
        };
        // What is not marked in time is left for the next try.
        let _ = timeout(MARKING_TIME, marking).await;
    }

    async fn keep_marking(self: Arc<Self>) {
        loop {
            sleep(MARKING_PAUSE).await;
            self.mark_unknown(0).await;
        }
    }
}
