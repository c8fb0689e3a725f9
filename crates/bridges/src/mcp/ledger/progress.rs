//! A server's progress notifications, as its call's progress in the ledger.

use futures_util::FutureExt;
use interlog_client::Api;
use interlog_client::api::Reporter;
use tokio::time::timeout;

use super::{Ledger, Opening, PATIENCE};
use crate::mcp::wire::Object;

/// Records the progress of one call.
pub struct Progress {
    client: Api,
    session: String,
    opening: Opening,
    worker: Option<String>,
    reporter: Option<Reporter>,
}

impl Ledger {
    /// `worker` has claimed the call, if it was gated.
    pub fn progress(&self, opening: Opening, worker: Option<String>) -> Progress {
        Progress {
            client: self.client.clone(),
            session: self.session.clone(),
            opening,
            worker,
            reporter: None,
        }
    }
}

impl Progress {
    /// Takes a notification's parameters. While the ledger is away the call has no part, and they are dropped.
    pub fn record(&mut self, params: &Object, keeps_message: bool) {
        let Some(Ok(part)) = self.opening.clone().now_or_never() else { return };
        let reporter = self
            .reporter
            .get_or_insert_with(|| self.client.reporter(&self.session, part, self.worker.take()));
        if let Some(done) = params.read("progress") {
            reporter.amount(done, params.read("total"));
        }
        if let Some(message) = params.text("message").filter(|_| keeps_message) {
            reporter.message(message);
        }
    }

    /// Lets the last report go before the call's end.
    pub async fn finish(self) {
        if let Some(reporter) = self.reporter {
            timeout(PATIENCE, reporter.finish()).await.ok();
        }
    }
}
