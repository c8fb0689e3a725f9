//! The work that a host's request starts. The host may cancel the request and send it again, so a job
//! has any number of requests waiting for it, and for a while it may have none.

use std::sync::Arc;
use std::time::Duration;

use interlog_core::model::{Error, Json};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::ledger::{Opening, Progress};
use super::notes::Notes;
use super::wire::{Id, Message, Object, arguments, fingerprint, meta, method};

/// How long a job that holds something for the host waits for its request to be sent again.
const KEPT_FOR: Duration = Duration::from_secs(15 * 60);
/// Progress must rise with each notification. Small steps leave the scale to the server.
const PROGRESS_STEP: f64 = 1e-6;

/// Why a job has no result.
#[derive(Debug, thiserror::Error)]
pub enum Halt {
    #[error("The host cancelled the request.")]
    Deserted,
    #[error("The MCP bridge is stopping. Make the call again when it is back.")]
    Stopping,
    #[error("The MCP server ended without answering. The request may or may not have taken effect.")]
    ServerGone,
    #[error("The MCP server did not take the request: {0}.")]
    NotTaken(String),
    #[error("The request may or may not have taken effect, and was not sent again: {0}.")]
    Lost(String),
    #[error(
        "This call is approved, but was not sent: {0}. Make it again later, and it needs no new approval."
    )]
    Unready(String),
    #[error("The MCP server keeps asking questions that no person answers.")]
    EndlessQuestions,
    #[error("This call was not run, because Interlog could not check it against the policy: {0}")]
    Unjudged(Error),
    #[error("Interlog could not go on with this request: {0}")]
    Ledger(#[from] Error),
}

/// Which later requests with the same key are this job's, rather than work of their own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Repeats {
    /// It needs a person before it can begin.
    Always,
    /// Only while it waits for a person or for the host. Otherwise two equal calls are two calls.
    WhileStalled,
}

pub struct Job {
    key: u64,
    state: watch::Sender<State>,
    /// What its result is to tell the model.
    pub notes: Mutex<Notes>,
    /// Set while the server runs its call.
    pub progress: Mutex<Option<Progress>>,
    /// It has written all that it will.
    pub done: CancellationToken,
}

struct State {
    repeats: Repeats,
    fate: Fate,
    /// The request that came last. It stays when it is cancelled.
    newest: Arc<Message>,
    waiters: Vec<Waiter>,
    /// A cancellation leaves the job alive, since it holds something that would be lost.
    is_kept: bool,
    open_questions: usize,
    /// The `requestState` that the host was last told to come back with.
    handed_out: Option<Option<Json>>,
    cancellation: Option<Message>,
    call: Option<Opening>,
    is_private: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Live,
    Answered,
    Deserted,
}

struct Waiter {
    request: Arc<Message>,
    token: Option<Id>,
    progress: Option<f64>,
    /// The bridge has sent progress of its own, which the server knows nothing of.
    has_own_progress: bool,
}

impl Waiter {
    fn new(request: Arc<Message>) -> Self {
        let token = request.meta().get(meta::PROGRESS_TOKEN).and_then(Id::of);
        Self { request, token, progress: None, has_own_progress: false }
    }

    fn next_progress(&mut self) -> f64 {
        let last = self.progress.unwrap_or_default();
        *self.progress.insert((last + PROGRESS_STEP).max(last.next_up()))
    }
}

/// Whether a request answers an `input_required` result.
pub fn is_continuation(request: &Message) -> bool {
    request.params.has("inputResponses") || request.params.has("requestState")
}

/// What makes two requests the same: not their ids, their `_meta` or the round that they are in.
pub fn key_of(request: &Message) -> u64 {
    let named = ["name", "uri", "cursor", "task", "taskId"].map(|key| request.params.get(key));
    fingerprint((&request.method, named, arguments(request.params.get("arguments"))))
}

impl Job {
    pub fn new(key: u64, repeats: Repeats, request: Arc<Message>) -> Self {
        let state = State {
            repeats,
            fate: Fate::Live,
            waiters: vec![Waiter::new(request.clone())],
            newest: request,
            is_kept: false,
            open_questions: 0,
            handed_out: None,
            cancellation: None,
            call: None,
            is_private: false,
        };
        let state = watch::Sender::new(state);
        Self {
            key,
            state,
            notes: Mutex::default(),
            progress: Mutex::default(),
            done: CancellationToken::new(),
        }
    }

    fn change<T: Default>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut outcome = T::default();
        self.state.send_modify(|state| outcome = change(state));
        outcome
    }

    async fn until(&self, condition: impl FnMut(&State) -> bool) {
        // The sender is `self`, so the channel stays open.
        let _ = self.state.subscribe().wait_for(condition).await.map(drop);
    }

    pub fn request(&self) -> Arc<Message> {
        self.state.borrow().newest.clone()
    }

    /// Its part in the ledger, if it is a call that has reached the server.
    pub fn call(&self) -> Option<Opening> {
        self.state.borrow().call.clone()
    }

    pub fn set_call(&self, call: Option<Opening>) {
        self.change(|state| state.call = call);
    }

    pub async fn without_call(&self) {
        self.until(|state| state.call.is_none()).await;
    }

    /// The host is given one of its forms. The answer may be a secret, and the result may quote it.
    pub fn make_private(&self) {
        self.change(|state| state.is_private = true);
    }

    pub fn is_private(&self) -> bool {
        self.state.borrow().is_private
    }

    pub fn serves(&self, id: &Id) -> bool {
        self.state.borrow().waiters.iter().any(|waiter| waiter.request.id.as_ref() == Some(id))
    }

    /// Whether a new job with this key would look for the same part in the ledger.
    pub fn precedes(&self, key: u64) -> bool {
        key == self.key && self.state.borrow().repeats == Repeats::Always
    }

    /// It has turned out to need a person, so from now on it is repeated as a gated call is.
    pub fn hold(&self) {
        self.change(|state| state.repeats = Repeats::Always);
    }

    /// Takes on a request that repeats or continues this job.
    pub fn join(&self, key: u64, request: &Arc<Message>) -> bool {
        key == self.key
            && self.change(|state| {
                let fits = match state.repeats {
                    Repeats::Always => true,
                    Repeats::WhileStalled if is_continuation(request) => {
                        state.waiters.is_empty()
                            && state.handed_out == Some(request.params.get("requestState").cloned())
                    }
                    Repeats::WhileStalled => state.waiters.is_empty() || state.open_questions > 0,
                };
                let joins = fits && state.fate == Fate::Live;
                if joins {
                    state.newest = request.clone();
                    state.waiters.push(Waiter::new(request.clone()));
                }
                joins
            })
    }

    /// Lets go of the request that a cancellation names.
    pub fn cancel(&self, cancellation: &Message) {
        let id = cancellation.cancelled_id();
        self.change(|state| {
            state.waiters.retain(|waiter| waiter.request.id != id);
            state.cancellation = Some(cancellation.clone());
            if let Some(waiter) = state.waiters.last() {
                state.newest = waiter.request.clone();
            } else if !state.is_kept && state.fate == Fate::Live {
                state.fate = Fate::Deserted;
            }
        });
    }

    /// Lets go of a request whose connection has broken. That cancels no call that has reached the server,
    /// and if a person approved it, its result is kept for a repeat.
    pub fn disconnect(&self, cancellation: &Message) {
        let was_held = self.state.borrow().repeats == Repeats::Always;
        if self.call().is_none() || was_held && self.keep().is_ok() {
            self.cancel(&cancellation.edit_params(|params| params.without("_meta")));
        }
    }

    /// The host's last cancellation.
    pub fn cancellation(&self) -> Option<Message> {
        self.state.borrow().cancellation.clone()
    }

    /// From now until [`Job::release`], the job outlives a cancellation.
    pub fn keep(&self) -> Result<(), Halt> {
        let is_live = self.change(|state| {
            state.is_kept = true;
            state.fate == Fate::Live
        });
        if is_live { Ok(()) } else { Err(Halt::Deserted) }
    }

    /// Ends [`Job::keep`], unless no request waits.
    pub fn release(&self) -> bool {
        self.change(|state| {
            state.is_kept &= state.waiters.is_empty();
            !state.waiters.is_empty()
        })
    }

    /// Gives the job up as if the host had cancelled every request.
    pub fn abandon(&self) {
        self.change(|state| {
            if state.fate == Fate::Live {
                (state.fate, state.waiters) = (Fate::Deserted, Vec::new());
            }
        });
    }

    pub fn is_deserted(&self) -> bool {
        self.state.borrow().fate == Fate::Deserted
    }

    pub fn is_attended(&self) -> bool {
        !self.state.borrow().waiters.is_empty()
    }

    /// Waits until some request waits for the job.
    pub async fn attended(&self) {
        self.until(|state| !state.waiters.is_empty()).await;
    }

    /// Waits until the host has given the job up. It never has if the job was answered.
    pub async fn deserted(&self) {
        while !self.is_deserted() {
            self.until(|state| state.waiters.is_empty() && state.fate != Fate::Answered).await;
            let news = self.until(|state| !state.waiters.is_empty() || state.fate != Fate::Live);
            if timeout(KEPT_FOR, news).await.is_err() {
                self.change(|state| {
                    if state.waiters.is_empty() && state.fate == Fate::Live {
                        state.fate = Fate::Deserted;
                    }
                });
            }
        }
    }

    /// Counts the job as waiting for a person until the guard is dropped.
    pub fn asking(&self) -> Asking<'_> {
        self.change(|state| state.open_questions += 1);
        Asking(self)
    }

    /// Takes the waiting requests, to tell them to come back with this `requestState`.
    pub fn hand_back(&self, request_state: Option<Json>) -> Vec<Arc<Message>> {
        self.change(|state| {
            state.handed_out = Some(request_state);
            state.waiters.drain(..).map(|waiter| waiter.request).collect()
        })
    }

    /// Ends the job, and takes the waiting requests. With `if_attended`, only if there are any.
    pub fn close(&self, if_attended: bool) -> Option<Vec<Arc<Message>>> {
        self.change(|state| {
            if state.fate == Fate::Live && if_attended && state.waiters.is_empty() {
                return None;
            }
            if state.fate == Fate::Live {
                state.fate = Fate::Answered;
            }
            Some(state.waiters.drain(..).map(|waiter| waiter.request).collect())
        })
    }

    /// A notification for each waiting request that asked for progress.
    pub fn own_progress(&self, text: &str) -> Vec<Message> {
        self.change(|state| {
            let listeners = state.waiters.iter_mut().filter(|waiter| waiter.token.is_some());
            let notify = |waiter: &mut Waiter| {
                waiter.has_own_progress = true;
                let params = Object::new().with(meta::PROGRESS_TOKEN, &waiter.token);
                let params = params.with("progress", &waiter.next_progress()).with("message", text);
                Message::notification(method::PROGRESS, &params)
            };
            listeners.map(notify).collect()
        })
    }

    /// The server's progress for one of the job's requests, raised if the bridge's own has passed it.
    pub fn server_progress(&self, token: &Id, notification: &Message) -> Option<Message> {
        self.change(|state| {
            let waiter = state.waiters.iter_mut().find(|waiter| waiter.token.as_ref() == Some(token))?;
            let progress = notification.params.read::<f64>("progress")?;
            if waiter.has_own_progress && waiter.progress >= Some(progress) {
                return Some(
                    notification.edit_params(|params| params.with("progress", &waiter.next_progress())),
                );
            }
            waiter.progress = Some(progress);
            Some(notification.clone())
        })
    }
}

/// See [`Job::asking`].
pub struct Asking<'a>(&'a Job);

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        self.0.change(|state| state.open_questions -= 1);
    }
}
