//! The bridge in front of a server: which messages pass, and which become jobs.

mod asking;
mod call;
mod catalog;
mod elicit;
mod exchange;
mod life;
mod link;
mod output_schema;
mod relay;
pub mod remote;
mod rounds;
mod tasks;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use interlog_core::model::TextMap;
pub use life::run;
use parking_lot::Mutex;
use tokio::io::AsyncRead;
use tokio::sync::oneshot;

use self::asking::Asking;
use self::catalog::Catalog;
use self::link::Link;
use super::bridge::Bridge;
use super::job::{Halt, Job, Repeats};
use super::ledger::META_TOOLS;
use super::tasks::with_notes;
use super::wire::{Id, Message, meta, method};
use super::{Leaving, SERVER_ATTRIBUTE, tools};
use crate::globs::{Pattern, matches};

struct Proxy {
    bridge: Arc<Bridge>,
    server: Link,
    confirm: Vec<Pattern>,
    /// On every part that this proxy opens.
    attributes: TextMap,
    catalog: Mutex<Catalog>,
    /// The server's `elicitation/create` requests that went to the ledger.
    questions: Mutex<HashMap<Id, Arc<Asking>>>,
    /// As the host said in its handshake, if it made one.
    host_shows_forms: AtomicBool,
}

impl Proxy {
    fn new(bridge: Arc<Bridge>, server: Link, identity: String, confirm: Vec<Pattern>) -> Arc<Self> {
        Arc::new(Self {
            bridge,
            server,
            confirm,
            attributes: TextMap::from([(SERVER_ATTRIBUTE.into(), identity)]),
            catalog: Mutex::default(),
            questions: Mutex::default(),
            host_shows_forms: AtomicBool::new(false),
        })
    }

    /// Handles the host's messages until it or the server leaves, or the bridge is told to stop.
    async fn attend(self: &Arc<Self>, leaving: &Leaving, input: impl AsyncRead + Unpin + Send + 'static) {
        let listening = self.bridge.listen(input, |message| self.on_host_message(message));
        leaving.stop.run_until_cancelled(self.server.gone.run_until_cancelled(listening)).await;
    }

    async fn on_host_message(self: &Arc<Self>, message: Message) {
        let proxy = self.clone();
        match message.method.as_deref().filter(|_| message.is_request()) {
            Some(method::CALL_TOOL) => self.on_call(message).await,
            Some(method::INITIALIZE) => {
                let shows_forms = elicit::shows_forms(&message.params.object("capabilities"));
                self.host_shows_forms.store(shows_forms, Ordering::SeqCst);
                let declaring = message.edit_params(|params| params.edit("capabilities", elicit::declare));
                self.server.send(&declaring).await;
            }
            Some(method::LIST_TOOLS) => {
                self.start_in_order(message, async move |job, sent| proxy.list_tools(&job, sent).await).await;
            }
            // From 2026-07-28 these may return questions too.
            Some(method::GET_PROMPT | method::READ_RESOURCE) if message.revision().is_some() => {
                let work =
                    async move |job, sent| proxy.exchange(&job, &exchange::Plan::default(), sent).await;
                self.start_in_order(message, work).await;
            }
            Some(method::GET_TASK | method::TASK_RESULT) => match self.task_notes(&message).await {
                Some(notes) => {
                    let work = async move |job, sent| proxy.fetch_task(&job, notes, sent).await;
                    self.start_in_order(message, work).await;
                }
                None => self.server.send(&message).await,
            },
            // Only a person in the ledger answers a question that went there.
            None if message.is_response() && self.is_asking(message.id.as_ref()) => {}
            _ => self.server.send(&message).await,
        }
    }

    fn is_gated(&self, tool: &str) -> bool {
        self.confirm.iter().any(|pattern| matches(pattern, tool))
    }

    async fn on_call(self: &Arc<Self>, request: Message) {
        let (proxy, name) = (self.clone(), request.params.text("name").unwrap_or_default());
        let is_meta = self.bridge.ledger.has_meta_tools && META_TOOLS.contains(&name.as_str());
        if is_meta && !self.catalog.lock().has(&name) {
            tools::call(&self.bridge, request).await;
        } else if self.is_gated(&name) {
            self.bridge.start(request, Repeats::Always, |job| async move { proxy.run_gated(&job).await });
        } else {
            self.start_in_order(request, async move |job, sent| proxy.run_plain(&job, sent).await).await;
        }
    }

    /// Starts a job, and waits until it drops `sent`, so that the server gets messages in the host's order.
    async fn start_in_order<F>(&self, request: Message, work: impl FnOnce(Arc<Job>, Sent) -> F)
    where
        F: Future<Output = Result<Message, Halt>> + Send + 'static,
    {
        let (sent, is_sent) = oneshot::channel();
        self.bridge.start(request, Repeats::WhileStalled, |job| work(job, Some(sent)));
        let _ = is_sent.await;
    }

    /// Records a notification that is about a job, and returns it as the host is to get it.
    fn on_progress(&self, notification: &Message) -> Option<Message> {
        let token = notification.params.get(meta::PROGRESS_TOKEN).and_then(Id::of)?;
        self.bridge.jobs().iter().find_map(|job| {
            let passing = job.server_progress(&token, notification)?;
            // Its message may quote a secret that was typed into the host's form.
            job.progress.lock().iter_mut().for_each(|it| it.record(&notification.params, !job.is_private()));
            Some(passing)
        })
    }

    async fn on_server_message(self: &Arc<Self>, message: Message) {
        let passing = match message.method.as_deref() {
            None => self.server.resolve(message),
            Some(method::ELICIT) if message.is_request() => return self.start_question(message),
            Some(method::CANCELLED) => (!self.retract(&message)).then_some(message),
            Some(method::TASK_STATUS) => Some(match self.task_notes(&message).await {
                Some(notes) => message.edit_params(|status| with_notes(status, &notes)),
                None => message,
            }),
            Some(method::PROGRESS) => self.on_progress(&message).or(Some(message)),
            Some(method::TOOLS_CHANGED) => {
                self.catalog.lock().outdate();
                Some(message)
            }
            Some(_) => Some(message),
        };
        if let Some(message) = passing {
            self.bridge.host.send(&message).await;
        }
    }
}

/// Dropped once a job's request is on its way to the server. None if nothing waits for that.
type Sent = Option<oneshot::Sender<std::convert::Infallible>>;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_covers_whole_names_in_any_case() {
        let pattern = Pattern::new("send_*").unwrap();
        for tool in ["send_mail", "SEND_MAIL", "ſend_mail", "send_a/b", "send_"] {
            assert!(matches(&pattern, tool), "{tool}");
        }
        assert!(!matches(&pattern, "resend_mail"));
    }
}
