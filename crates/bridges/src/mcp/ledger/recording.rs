//! Recording what needs no person. The work goes on while the ledger is away, and the records follow.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared, ready};
use interlog_core::model::{AppendResult, Data, Error, Guidance, NewEvent, Part, Reason, Result, ToolEnded};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use super::asking::receipt;
use super::{Ledger, PATIENCE};

const UNRECORDED: &str = "The call failed, and its result could not be recorded";
const PAUSE: Duration = Duration::from_millis(500);

/// The number of a call's part, once the ledger has given it one.
pub type Opening = Shared<BoxFuture<'static, Result<u64>>>;

pub(super) fn is_about_a_value(error: &Error) -> bool {
    matches!(error.reason, Reason::TooLarge | Reason::InvalidEvent)
}

/// Tries for as long as the ledger is away.
pub(super) async fn persistently<T, F: Future<Output = Result<T>>>(attempt: impl Fn() -> F) -> Result<T> {
    loop {
        match attempt().await {
            Err(error) if error.reason.is_transient() => {}
            outcome => return outcome,
        }
        sleep(PAUSE).await;
    }
}

impl Ledger {
    /// The opening of a part that is there already.
    pub fn opened(part: &Part) -> Opening {
        ready(Ok(part.part)).boxed().shared()
    }

    /// Records the end of a call, and then the receipt of `delivered`. Returns the ledger's guidance.
    pub async fn end_call(
        self: &Arc<Self>,
        opening: Opening,
        end: ToolEnded,
        delivered: Option<&Part>,
    ) -> Vec<Guidance> {
        let (ledger, receipt) = (self.clone(), delivered.map(receipt));
        let ending = async move {
            let ended =
                async { ledger.persist_end(ToolEnded { part: Some(opening.await?), ..end }).await }.await;
            if let Some(receipt) = receipt {
                // If it is refused, another bridge has reported on the call, or the session is over.
                let _ = ledger.persist_event(receipt).await;
            }
            let lost = |error: &Error| {
                (ledger.note)(&format!("The ledger refused a call's record ({}).", error.reason))
            };
            ended.inspect_err(lost).map(|ended| ended.guidance).unwrap_or_default()
        };
        // Guidance points to a meta tool.
        self.briefly_await(ending).await.filter(|_| self.has_meta_tools).unwrap_or_default()
    }

    async fn persist_end(&self, end: ToolEnded) -> Result<AppendResult> {
        match self.persist(end.clone().into()).await {
            Err(error) if is_about_a_value(&error) => {
                let error =
                    Some(if end.ok { error.message } else { format!("{UNRECORDED}: {}", error.message) });
                self.persist(ToolEnded { result_lost: end.ok, output: None, error, ..end }.into()).await
            }
            ended => ended,
        }
    }

    pub(super) async fn persist(&self, data: Data) -> Result<AppendResult> {
        self.persist_event(NewEvent::with_id(Uuid::now_v7().to_string(), data)).await
    }

    /// The event has an id, so it is stored once.
    pub(super) async fn persist_event(&self, event: NewEvent) -> Result<AppendResult> {
        persistently(|| self.append(event.clone())).await
    }

    /// Runs a write to its end, and returns its outcome if that comes soon.
    /// While an earlier one is overdue, the ledger is known to be away, and nothing waits for it.
    pub(super) async fn briefly_await<T: Send + 'static>(
        self: &Arc<Self>,
        write: impl Future<Output = T> + Send + 'static,
    ) -> Option<T> {
        let mut write = self.writes.spawn(write);
        if self.overdue.load(Ordering::Relaxed) == 0
            && let Ok(outcome) = timeout(PATIENCE, &mut write).await
        {
            return outcome.ok();
        }
        self.leave_behind(write);
        None
    }

    /// Counts a write as overdue until it ends.
    pub(super) fn leave_behind<T: Send + 'static>(self: &Arc<Self>, write: JoinHandle<T>) {
        if self.overdue.fetch_add(1, Ordering::Relaxed) == 0 {
            let server = self.client.server();
            (self.note)(&format!(
                "No answer from the ledger at {server}. Calls are recorded when it is back."
            ));
        }
        let ledger = self.clone();
        tokio::spawn(write.map(move |_| ledger.overdue.fetch_sub(1, Ordering::Relaxed)));
    }
}
