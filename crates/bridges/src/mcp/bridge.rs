//! What both modes share: the host, the ledger, and the jobs between them.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::join_all;
use interlog_core::model::{Part, PartKind, PartState};
use parking_lot::Mutex;
use rmcp::model::ErrorData;
use tokio::io::AsyncRead;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::host::Host;
use super::job::{Halt, Job, Repeats, key_of};
use super::ledger::{Ask, Ledger};
use super::notes::Notes;
use super::results;
use super::tasks::Tasks;
use super::turn::Turn;
use super::wire::{Id, LINE_BYTES, Message, batch_items, meta, method, screen};
use crate::lines::{self, BadLine};

const PROGRESS_EVERY: Duration = Duration::from_secs(2);

pub struct Bridge {
    pub host: Host,
    pub ledger: Arc<Ledger>,
    pub tasks: Tasks,
    pub turn: Arc<Turn>,
    /// The jobs and the questions that are under way.
    pub work: TaskTracker,
    /// From then on nothing waits for a person. What waited stays open in the ledger.
    pub stopping: CancellationToken,
    pub note: fn(&str),
    jobs: Mutex<Vec<Arc<Job>>>,
}

impl Bridge {
    pub fn new(host: Host, ledger: Ledger, turn: Arc<Turn>, note: fn(&str)) -> Arc<Self> {
        let (ledger, work, stopping) = (Arc::new(ledger), TaskTracker::new(), CancellationToken::new());
        Arc::new(Self {
            host,
            ledger,
            tasks: Tasks::default(),
            turn,
            work,
            stopping,
            note,
            jobs: Mutex::default(),
        })
    }

    /// Hands each sound message of the host's to `handle`, in order, until the host leaves.
    pub async fn listen<F: Future<Output = ()>>(
        self: &Arc<Self>,
        input: impl AsyncRead + Unpin + Send + 'static,
        handle: impl Fn(Message) -> F,
    ) {
        let mut lines = lines::read(input, LINE_BYTES);
        let reading = async {
            while let Some(line) = lines.next().await {
                for message in self.messages_of(line).await {
                    if self.admit(&message).await {
                        handle(message).await;
                    }
                }
            }
        };
        tokio::select! {
            () = reading => {}
            () = self.host.outbox.closed() => {}
        }
    }

    async fn messages_of(&self, line: Result<String, BadLine>) -> Vec<Message> {
        let unreadable =
            |fault| Message::unaddressed(&ErrorData::parse_error(format!("the line {fault}"), None));
        let batch = line.as_deref().ok().and_then(batch_items).filter(|items| !items.is_empty());
        let Some(items) = batch else {
            return match line.map_err(|fault| unreadable(fault).into()).and_then(|line| screen(&line)) {
                Ok(message) => vec![message],
                Err(refusal) => {
                    self.host.send(&refusal).await;
                    Vec::new()
                }
            };
        };
        let (mut messages, mut refusals) = (Vec::new(), Vec::new());
        for item in items {
            match screen(item) {
                Ok(message) => messages.push(message),
                Err(refusal) => refusals.push(refusal.line().to_owned()),
            }
        }
        let requests = messages.iter().filter(|message| message.is_request());
        self.host.expect_batch(requests.filter_map(|request| request.id.clone()).collect(), refusals).await;
        messages
    }

    /// Deals with what needs no more than the lists of jobs and tasks. True if the message is left to do.
    async fn admit(self: &Arc<Self>, message: &Message) -> bool {
        if let Some(response) = self.tasks.answer(message) {
            self.host.send(&response).await;
            return false;
        }
        match (&message.id, message.cancelled_id().filter(|_| message.is(method::CANCELLED))) {
            (None, Some(id)) if message.meta().has(meta::DISCONNECTED) => {
                if let Some(job) = self.job_of(&id) {
                    self.disconnect(job, message.clone());
                }
                false
            }
            (None, Some(id)) => {
                self.host.forget(&id).await;
                self.job_of(&id).inspect(|job| job.cancel(message)).is_none()
            }
            (None, _) if message.is(method::CALL_TOOL) => {
                (self.note)("Dropped a tools/call that has no id: a call must be a request.");
                false
            }
            (Some(id), _) if message.is_request() && self.job_of(id).is_some() => {
                let error = ErrorData::invalid_request("a request with this id is still open", None);
                self.host.send(&message.refuse(&error)).await;
                false
            }
            _ => true,
        }
    }

    /// The request may never get a response, so the notice is sent back once no call runs for it.
    fn disconnect(self: &Arc<Self>, job: Arc<Job>, notice: Message) {
        job.disconnect(&notice);
        let bridge = self.clone();
        tokio::spawn(async move {
            job.done.run_until_cancelled(job.without_call()).await;
            bridge.host.send(&notice).await;
        });
    }

    fn job_of(&self, id: &Id) -> Option<Arc<Job>> {
        self.jobs.lock().iter().find(|job| job.serves(id)).cloned()
    }

    pub fn jobs(&self) -> Vec<Arc<Job>> {
        self.jobs.lock().clone()
    }

    /// Adds the request to the job that it repeats, or else starts the work as a new job.
    pub fn start<F>(self: &Arc<Self>, request: Message, repeats: Repeats, work: impl FnOnce(Arc<Job>) -> F)
    where
        F: Future<Output = Result<Message, Halt>> + Send + 'static,
    {
        let (key, request) = (key_of(&request), Arc::new(request));
        let mut jobs = self.jobs.lock();
        if jobs.iter().any(|job| job.join(key, &request)) {
            return;
        }
        let predecessor = jobs.iter().rfind(|job| job.precedes(key)).cloned();
        let job = Arc::new(Job::new(key, repeats, request));
        jobs.push(job.clone());
        drop(jobs);
        let (bridge, work, token) = (self.clone(), work(job.clone()), self.turn.jobs.token());
        self.work.spawn(async move {
            let _counted = token;
            let _done = job.done.drop_guard_ref();
            if let Some(predecessor) = predecessor {
                // A cancelled job may still be recording its end.
                predecessor.done.cancelled().await;
            }
            bridge.finish(&job, work.await).await;
            bridge.jobs.lock().retain(|other| !Arc::ptr_eq(other, &job));
        });
    }

    async fn finish(&self, job: &Job, outcome: Result<Message, Halt>) {
        let mut is_worth_keeping = outcome.is_ok();
        let requests = loop {
            match job.close(is_worth_keeping) {
                Some(requests) => break requests,
                None => is_worth_keeping = self.attended(job).await.is_ok(),
            }
        };
        let has_result = outcome.is_ok();
        let response = outcome.unwrap_or_else(|halt| results::halted(&job.request(), &halt));
        for (later, request) in requests.iter().rev().enumerate() {
            let mut response = response.with_id(request.id.as_ref());
            if request.is(method::CALL_TOOL) {
                let notes = Notes { is_repeated: later > 0 && has_result, ..job.notes.lock().clone() };
                response = self.tasks.deliver(request, &response, notes);
            }
            self.host.send(&response).await;
        }
    }

    /// Waits until a request waits for the job.
    pub async fn attended(&self, job: &Job) -> Result<(), Halt> {
        tokio::select! {
            biased;
            () = job.attended() => Ok(()),
            () = job.deserted() => Err(Halt::Deserted),
            () = self.stopping.cancelled() => Err(Halt::Stopping),
        }
    }

    /// As [`Bridge::attended`], and from then on a cancellation ends the job again.
    pub async fn resume(&self, job: &Job) -> Result<Arc<Message>, Halt> {
        while !job.release() {
            self.attended(job).await?;
        }
        Ok(job.request())
    }

    /// The part once it no longer waits for a person. Meanwhile the jobs behind it report progress.
    /// It stays open if they are all deserted.
    pub async fn settled(&self, jobs: &[Arc<Job>], part: Part) -> Result<Part, Halt> {
        if !part.is_waiting() {
            return Ok(part);
        }
        let _asking: Vec<_> = jobs.iter().map(|job| job.asking()).collect();
        let task = match (part.state, part.kind) {
            (Some(PartState::Parked), _) => "dismiss a question that cannot be shown",
            (_, PartKind::Tool) => "approve the call",
            _ => "answer",
        };
        let status = format!("Waiting for a person to {task}: {}", self.ledger.link(&part));
        (self.note)(&status);
        tokio::select! {
            biased;
            () = self.stopping.cancelled() => Err(Halt::Stopping),
            _ = join_all(jobs.iter().map(|job| job.deserted())), if !jobs.is_empty() => Err(Halt::Deserted),
            never = self.report(jobs, &status) => match never {},
            settled = self.ledger.wait(&part) => Ok(settled?),
        }
    }

    async fn report(&self, jobs: &[Arc<Job>], status: &str) -> std::convert::Infallible {
        loop {
            for notification in jobs.iter().flat_map(|job| job.own_progress(status)).collect::<Vec<_>>() {
                self.host.send(&notification).await;
            }
            tokio::time::sleep(PROGRESS_EVERY).await;
        }
    }

    /// Takes the answer that a part has or will have. One answer serves one request, so if another
    /// has taken it, the question is asked again.
    pub async fn collect(&self, jobs: &[Arc<Job>], ask: &Ask, mut part: Part) -> Result<Part, Halt> {
        loop {
            part = self.settled(jobs, part).await?;
            if !jobs.is_empty() && jobs.iter().all(|job| job.is_deserted()) {
                return Err(Halt::Deserted);
            }
            if self.ledger.hand_over(&part).await? {
                return Ok(part);
            }
            part = self.ledger.find_or_open(ask).await?;
        }
    }
}
