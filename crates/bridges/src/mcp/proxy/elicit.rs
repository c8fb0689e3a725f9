//! The server's questions, which go to the ledger instead of the host.

use std::sync::Arc;

use interlog_core::model::{Elicitation, ElicitationKind, Part, PartState};
use rmcp::model::ElicitationAction;
use tokio_util::sync::CancellationToken;

use super::Proxy;
use crate::mcp::job::{Halt, Job};
use crate::mcp::ledger::Ask;
use crate::mcp::wire::{Message, Object, json, meta, method};

/// The attribute that tells equal questions of one round apart.
const KEY_ATTRIBUTE: &str = "mcp.input";

/// A host's capabilities, with the ledger's way of asking in place of its own.
pub fn declare(mut capabilities: Object) -> Object {
    if capabilities.object("tasks").object("requests").has("elicitation") {
        capabilities =
            capabilities.edit("tasks", |tasks| tasks.edit("requests", |kinds| kinds.without("elicitation")));
    }
    capabilities.with("elicitation", &Object::new().with("form", &Object::new()).with("url", &Object::new()))
}

/// An `ElicitResult`. MCP has no word for an ending without a person, so each of those is `cancel`.
pub fn answer(part: Option<&Part>) -> Object {
    let action = match part.and_then(|part| part.state) {
        Some(PartState::Submitted) => ElicitationAction::Accept,
        Some(PartState::Declined) => ElicitationAction::Decline,
        _ => ElicitationAction::Cancel,
    };
    let output = part.and_then(|part| Object::of(part.output.as_ref()?)).unwrap_or_default();
    Object::new().with("action", &action).with_optional("content", output.get("content"))
}

impl Proxy {
    async fn question(
        &self,
        params: &Object,
        job: Option<&Arc<Job>>,
        key: Option<&str>,
    ) -> Result<Ask, Halt> {
        let call = match job.and_then(|job| job.call()) {
            Some(opening) => Some(self.bridge.ledger.part(opening.await?).await?),
            None => None,
        };
        let (kind, keys) = match params.text("mode").as_deref() {
            Some("url") => (ElicitationKind::Url, ["message", "url"]),
            _ => (ElicitationKind::Form, ["message", "requestedSchema"]),
        };
        let mut attributes = self.attributes.clone();
        attributes.extend(key.map(|key| (KEY_ATTRIBUTE.to_owned(), key.to_owned())));
        let question = Elicitation {
            kind,
            payload: Some(json(&params.only(&keys))),
            tool: call.as_ref().and_then(|call| call.tool.clone()).or_else(|| Some(method::ELICIT.into())),
            attributes,
            ..Elicitation::default()
        };
        Ok(Ask::server_question(question, call.as_ref()))
    }

    /// Asks the questions of one round, all at once. No answer is taken before the last is given and
    /// the host is there, so a restart in between loses none.
    pub(super) async fn ask_together(
        &self,
        job: &Arc<Job>,
        questions: &[(&str, Object)],
    ) -> Result<Vec<Part>, Halt> {
        let (jobs, mut opened) = (std::slice::from_ref(job), Vec::new());
        let asking = async {
            for (key, params) in questions {
                let ask = self.question(params, Some(job), Some(key)).await?;
                let part = self.bridge.ledger.find_or_open(&ask).await?;
                opened.push((ask, part));
            }
            for (_, part) in &mut opened {
                *part = self.bridge.settled(jobs, part.clone()).await?;
            }
            let mut answered = Vec::new();
            for (ask, part) in &opened {
                self.bridge.attended(job).await?;
                answered.push(self.bridge.collect(jobs, ask, part.clone()).await?);
            }
            Ok(answered)
        };
        let outcome: Result<_, Halt> = asking.await;
        if let Err(halt) = &outcome {
            for (_, part) in opened.iter().filter(|(ask, _)| !ask.can_be_found_again()) {
                self.bridge.ledger.withdraw(part.part, &halt.to_string()).await;
            }
        }
        outcome
    }

    /// Takes on an `elicitation/create` request, as servers send up to 2025-11-25.
    pub(super) fn start_question(self: &Arc<Self>, request: Message) {
        let Some(id) = request.id.clone() else { return };
        let task = request.meta().only(&[meta::RELATED_TASK]);
        // The request does not say which call it is for, so it may be for any that is running.
        let jobs = if task.is_empty() { self.server.jobs() } else { Vec::new() };
        let (proxy, retracted) = (self.clone(), CancellationToken::new());
        self.questions.lock().insert(id.clone(), retracted.clone());
        self.bridge.tasks.spawn(async move {
            let outcome = proxy.ask_alone(&request.params, &jobs, &retracted).await;
            proxy.questions.lock().remove(&id);
            match &outcome {
                Err(Halt::Stopping) if proxy.server.has_crashed() => return,
                // Else the call would be recorded as if a person had dismissed its question.
                Err(Halt::Stopping) => jobs.iter().filter(|_| jobs.len() == 1).for_each(|job| job.abandon()),
                Err(Halt::Ledger(error)) => {
                    (proxy.bridge.note)(&format!("Could not ask a question ({}).", error.reason))
                }
                _ => {}
            }
            if !retracted.is_cancelled() {
                let result = answer(outcome.as_ref().ok())
                    .with_optional("_meta", Some(&task).filter(|task| !task.is_empty()));
                proxy.server.send(&request.respond(&result)).await;
            }
        });
    }

    async fn ask_alone(
        &self,
        params: &Object,
        jobs: &[Arc<Job>],
        retracted: &CancellationToken,
    ) -> Result<Part, Halt> {
        let only_job = jobs.first().filter(|_| jobs.len() == 1);
        let ask = self.question(params, only_job, None).await?;
        let part = self.bridge.ledger.find_or_open(&ask).await?;
        let number = part.part;
        let outcome = retracted.run_until_cancelled(self.bridge.collect(jobs, &ask, part)).await;
        // When a call is cancelled, many servers retract its question. The host may still repeat the call.
        let may_come_back =
            ask.can_be_found_again() && (outcome.is_some() || jobs.iter().all(|job| job.is_deserted()));
        let reason = match &outcome {
            Some(Err(halt)) => halt.to_string(),
            _ => "The MCP server no longer needs an answer.".to_owned(),
        };
        if !may_come_back && !matches!(outcome, Some(Ok(_))) {
            self.bridge.ledger.withdraw(number, &reason).await;
        }
        outcome.unwrap_or(Err(Halt::Deserted))
    }
}
