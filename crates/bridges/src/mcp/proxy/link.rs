//! The way to the server, and the requests that wait for it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::lines;
use crate::mcp::http::remote::Session;
use crate::mcp::job::{Halt, Job};
use crate::mcp::wire::{Id, Message, Object, Outbox, meta};

pub enum Way {
    Pipe(Outbox),
    Http(Arc<Session>),
}

pub struct Link {
    way: Way,
    program: String,
    /// What the server calls itself, once it has said so.
    name: OnceLock<String>,
    /// No response will come any more.
    pub gone: CancellationToken,
    /// From then on its leaving is no crash. A signal that stops the bridge may have reached it too.
    may_leave: CancellationToken,
    has_crashed: AtomicBool,
    pending: Mutex<HashMap<Id, Pending>>,
}

struct Pending {
    response: oneshot::Sender<Result<Message, Halt>>,
    job: Option<Arc<Job>>,
}

/// A request that the server has been sent. Dropping this stops waiting for it.
pub struct InFlight<'a> {
    link: &'a Link,
    id: Id,
    response: oneshot::Receiver<Result<Message, Halt>>,
}

impl Link {
    pub fn new(way: Way, program: String, may_leave: CancellationToken) -> Self {
        Self {
            way,
            program,
            name: OnceLock::new(),
            gone: CancellationToken::new(),
            may_leave,
            has_crashed: AtomicBool::new(false),
            pending: Mutex::default(),
        }
    }

    /// The server's name for a person: its own, or else its program's or its host's.
    pub fn name(&self) -> String {
        lines::name(self.name.get().unwrap_or(&self.program))
    }

    /// The name is in the handshake, and from 2026-07-28 in any result.
    fn learn_name(&self, result: &Object) {
        let info =
            result.read::<Object>("serverInfo").or_else(|| result.object("_meta").read(meta::SERVER_INFO));
        if let Some(name) = info.and_then(|info| info.text("name")).filter(|name| !name.trim().is_empty()) {
            self.name.get_or_init(|| name);
        }
    }

    pub const fn is_remote(&self) -> bool {
        matches!(self.way, Way::Http(_))
    }

    /// Closes a program's input, which tells it to leave. A remote server stays, so this waits for its responses.
    pub async fn dismiss(&self) {
        self.may_leave.cancel();
        match &self.way {
            Way::Pipe(outbox) => outbox.close().await,
            Way::Http(session) => session.drain().await,
        }
    }

    /// Notes that its output has ended, or is no longer read.
    pub fn hang_up(&self) {
        self.has_crashed
            .fetch_or(!self.may_leave.is_cancelled() && !self.gone.is_cancelled(), Ordering::SeqCst);
        self.gone.cancel();
    }

    pub fn has_crashed(&self) -> bool {
        self.has_crashed.load(Ordering::SeqCst)
    }

    pub async fn send(&self, message: &Message) {
        match &self.way {
            Way::Pipe(outbox) => self.gone.run_until_cancelled(outbox.send(message.line())).await,
            Way::Http(session) => self.gone.run_until_cancelled(session.send(message)).await,
        };
    }

    /// Sends a request whose response is for the bridge. `job` is given if the request may ask questions.
    pub async fn request(&self, request: &Message, job: Option<&Arc<Job>>) -> InFlight<'_> {
        let (sender, response) = oneshot::channel();
        let id = request.id.clone().unwrap_or_else(Id::own);
        self.pending.lock().insert(id.clone(), Pending { response: sender, job: job.cloned() });
        let in_flight = InFlight { link: self, id, response };
        self.send(request).await;
        in_flight
    }

    /// Gives a response to whoever waits for it, or returns it if it is the host's.
    pub fn resolve(&self, response: Message) -> Option<Message> {
        if self.name.get().is_none() {
            self.learn_name(&response.result());
        }
        match response.id.as_ref().and_then(|id| self.pending.lock().remove(id)) {
            Some(pending) => pending.response.send(Ok(response)).ok().and(None),
            None if response.id.as_ref().is_some_and(Id::is_own) => None,
            None => Some(response),
        }
    }

    /// As [`Link::resolve`], for a request that will get no response.
    pub fn fail(&self, request: &Message, halt: Halt) -> Option<Halt> {
        let id = request.id.as_ref()?;
        match self.pending.lock().remove(id) {
            Some(pending) => pending.response.send(Err(halt)).ok().and(None),
            None => Some(halt).filter(|_| !id.is_own()),
        }
    }

    /// The jobs that the server is working on.
    pub fn jobs(&self) -> Vec<Arc<Job>> {
        self.pending.lock().values().filter_map(|pending| pending.job.clone()).collect()
    }
}

impl InFlight<'_> {
    pub async fn response(&mut self) -> Result<Message, Halt> {
        tokio::select! {
            biased;
            response = &mut self.response => response.unwrap_or(Err(Halt::ServerGone)),
            () = self.link.gone.cancelled() => Err(Halt::ServerGone),
        }
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.link.pending.lock().remove(&self.id);
        if let Way::Http(session) = &self.link.way {
            session.abandon(&self.id);
        }
    }
}
