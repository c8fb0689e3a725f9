//! The way back to the host.

use parking_lot::Mutex;
use tokio::io::AsyncWrite;

use super::wire::{Id, Message, Outbox};

/// Writes to the host. A batch is taken apart on its way in, so its responses are put together here.
pub struct Host {
    pub outbox: Outbox,
    batches: Mutex<Vec<Batch>>,
}

struct Batch {
    unanswered: Vec<Id>,
    responses: Vec<String>,
}

impl Host {
    pub fn new(output: impl AsyncWrite + Unpin + Send + 'static) -> Self {
        Self { outbox: Outbox::new(output), batches: Mutex::default() }
    }

    pub async fn send(&self, message: &Message) {
        let id = message.id.as_ref().filter(|_| message.is_response());
        if id.is_some_and(|id| self.leave_batch(id, Some(message))) {
            self.send_whole_batches().await;
        } else {
            self.outbox.send(message.line()).await;
        }
    }

    /// Holds back the responses to these requests, to send them as one array with the refusals.
    pub async fn expect_batch(&self, requests: Vec<Id>, refusals: Vec<String>) {
        self.batches.lock().push(Batch { unanswered: requests, responses: refusals });
        self.send_whole_batches().await;
    }

    /// A cancelled request gets no response, and its batch must not wait for one.
    pub async fn forget(&self, id: &Id) {
        if self.leave_batch(id, None) {
            self.send_whole_batches().await;
        }
    }

    fn leave_batch(&self, id: &Id, response: Option<&Message>) -> bool {
        self.batches.lock().iter_mut().any(|batch| {
            let Some(index) = batch.unanswered.iter().position(|known| known == id) else { return false };
            batch.unanswered.swap_remove(index);
            batch.responses.extend(response.map(|response| response.line().to_owned()));
            true
        })
    }

    async fn send_whole_batches(&self) {
        let whole: Vec<_> = self.batches.lock().extract_if(.., |batch| batch.unanswered.is_empty()).collect();
        for batch in whole.iter().filter(|batch| !batch.responses.is_empty()) {
            self.outbox.send(&format!("[{}]", batch.responses.join(","))).await;
        }
    }
}
