//! A server's `elicitation/create` requests, as it sends them up to 2025-11-25.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use futures_util::future::join_all;
use interlog_core::model::Part;
use tokio_util::sync::CancellationToken;

use super::{Proxy, elicit};
use crate::mcp::job::{Halt, Job};
use crate::mcp::wire::{Id, Message, Object, meta};

const TOO_LATE: &str = "The MCP server's own time limit has passed, and no answer can reach it any more.";
const MOOT: &str = "The MCP server no longer needs an answer.";

/// One such request, for as long as the server may still take it back.
#[derive(Default)]
pub struct Asking {
    /// The request does not say which call it is for, so it may be for any that was running.
    jobs: Vec<Arc<Job>>,
    /// The server wants no response.
    retracted: CancellationToken,
    /// The server wanted an answer, but has stopped waiting for it.
    late: CancellationToken,
    is_answered: AtomicBool,
    /// The link to its part, if a repeat of the call would find that.
    link: OnceLock<String>,
}

/// The protocol has no code for this, so it goes by the words of the TypeScript, Python and Go SDKs.
fn is_time_out(cancellation: &Message) -> bool {
    let reason = cancellation.params.text("reason").unwrap_or_default().to_lowercase();
    ["timed out", "timeout", "deadline"].iter().any(|words| reason.contains(words))
}

impl Asking {
    fn only_job(&self) -> Option<&Arc<Job>> {
        self.jobs.first().filter(|_| self.jobs.len() == 1)
    }

    fn is_open(&self) -> bool {
        !self.is_answered.load(Ordering::SeqCst)
    }

    fn is_deserted(&self) -> bool {
        !self.jobs.is_empty() && self.jobs.iter().all(|job| job.is_deserted())
    }

    fn time_out(&self) {
        if let Some(job) = self.only_job() {
            job.notes.lock().kept_question = self.link.get().cloned();
        }
        self.late.cancel();
    }

    /// Whether the server turns out to have stopped waiting. Its word may cross the answer on the way.
    async fn was_late(&self) -> bool {
        self.late.run_until_cancelled(join_all(self.jobs.iter().map(|job| job.done.cancelled()))).await;
        // A server may also pass on the host's time-out, long after it has acted on the answer.
        self.late.is_cancelled() && !self.is_deserted()
    }
}

impl Proxy {
    /// Whether this request of the server's waits for the ledger.
    pub(super) fn is_asking(&self, id: Option<&Id>) -> bool {
        id.is_some_and(|id| self.questions.lock().get(id).is_some_and(|asking| asking.is_open()))
    }

    /// Takes the server's cancellation. False if it is about no question in the ledger.
    pub(super) fn retract(&self, cancellation: &Message) -> bool {
        let asking = cancellation.cancelled_id().and_then(|id| self.questions.lock().get(&id).cloned());
        let Some(asking) = asking else { return false };
        if is_time_out(cancellation) {
            asking.time_out();
        }
        asking.retracted.cancel();
        true
    }

    /// Some servers give up on a question without a word, and just fail its call.
    pub(super) fn time_out_questions_of(&self, job: &Arc<Job>) {
        for asking in self.questions.lock().values() {
            let is_its = asking.only_job().is_some_and(|only| Arc::ptr_eq(only, job));
            if is_its && asking.is_open() && !asking.retracted.is_cancelled() {
                asking.time_out();
            }
        }
    }

    pub(super) fn start_question(self: &Arc<Self>, request: Message) {
        let Some(id) = request.id.clone() else { return };
        let jobs = if request.meta().has(meta::RELATED_TASK) { Vec::new() } else { self.server.jobs() };
        let (proxy, asking) = (self.clone(), Arc::new(Asking { jobs, ..Asking::default() }));
        if let Some(job) = asking.only_job() {
            job.notes.lock().kept_question = None;
        }
        self.questions.lock().insert(id, asking.clone());
        self.bridge.work.spawn(async move {
            let outcome = proxy.ask_alone(&request.params, &asking).await;
            asking.is_answered.store(true, Ordering::SeqCst);
            if let Some(outcome) = outcome.transpose() {
                proxy.respond(&request, &asking, outcome).await;
                return proxy.forget(&asking);
            }
            proxy.forget(&asking);
            if !asking.retracted.is_cancelled() {
                asking.jobs.iter().for_each(|job| job.make_private());
                proxy.bridge.host.send(&request).await;
            }
        });
    }

    fn forget(&self, asking: &Arc<Asking>) {
        self.questions.lock().retain(|_, other| !Arc::ptr_eq(other, asking));
    }

    async fn respond(&self, request: &Message, asking: &Asking, outcome: Result<Part, Halt>) {
        match &outcome {
            Err(Halt::Stopping) if self.server.has_crashed() => return,
            // Else the call would be recorded as if a person had dismissed its question.
            Err(Halt::Stopping) => asking.only_job().into_iter().for_each(|job| job.abandon()),
            Err(Halt::Ledger(error)) => {
                (self.bridge.note)(&format!("Could not ask a question ({}).", error.reason));
            }
            _ => {}
        }
        if !asking.retracted.is_cancelled() {
            let task = request.meta().only(&[meta::RELATED_TASK]);
            let result = elicit::answer(outcome.as_ref().ok().filter(|_| !asking.late.is_cancelled()))
                .with_optional("_meta", Some(&task).filter(|task| !task.is_empty()));
            self.server.send(&request.respond(&result)).await;
        }
        if let Ok(part) = outcome
            && asking.was_late().await
        {
            self.bridge.ledger.take_back(&part, asking.link.get().is_some()).await;
        }
    }

    /// The settled part, whose answer is now this request's. None if the host is to ask.
    async fn ask_alone(&self, params: &Object, asking: &Asking) -> Result<Option<Part>, Halt> {
        let (ledger, host_shows_forms) = (&self.bridge.ledger, self.host_shows_forms.load(Ordering::SeqCst));
        let question = self.question(params, asking.only_job(), None, host_shows_forms).await?;
        loop {
            let Some(part) = self.open(&question).await? else { return Ok(None) };
            if question.ask.can_be_found_again() {
                asking.link.get_or_init(|| ledger.link(&part));
            }
            let number = part.part;
            let settled = tokio::select! {
                biased;
                () = asking.late.cancelled() => Err(Halt::Deserted),
                () = asking.retracted.cancelled() => Err(Halt::Deserted),
                settled = self.bridge.settled(&asking.jobs, part) => settled,
            };
            match settled.and_then(|part| if asking.is_deserted() { Err(Halt::Deserted) } else { Ok(part) }) {
                Ok(part) if ledger.hand_over(&part).await? => {
                    return Ok(self.unless_for_host(&question, part));
                }
                // Another request has taken that answer.
                Ok(_) => {}
                Err(halt) => {
                    self.leave(number, asking, &halt).await;
                    return Err(halt);
                }
            }
        }
    }

    /// Leaves a question open if a repeat of its call may come for it, and else withdraws it.
    async fn leave(&self, part: u64, asking: &Asking, halt: &Halt) {
        let (is_late, is_retracted) = (asking.late.is_cancelled(), asking.retracted.is_cancelled());
        let reason = match asking.link.get() {
            Some(link) if is_late => {
                return (self.bridge.note)(&format!(
                    "The server stopped waiting for {link}. It stays open for a repeat of the call."
                ));
            }
            // When a call is cancelled, many servers retract its question. The host may still repeat the call.
            Some(_) if !is_retracted || asking.is_deserted() => return,
            None if is_late => TOO_LATE.to_owned(),
            _ if is_retracted => MOOT.to_owned(),
            _ => halt.to_string(),
        };
        self.bridge.ledger.withdraw(part, &reason).await;
    }
}
