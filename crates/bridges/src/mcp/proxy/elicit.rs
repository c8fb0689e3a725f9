//! The server's questions, which go to the ledger instead of the host, unless only the host can show them.

use std::sync::Arc;

use interlog_core::model::{Elicitation, ElicitationKind, Json, Part, PartState, Reason};
use rmcp::model::ElicitationAction;

use super::Proxy;
use crate::mcp::job::{Halt, Job};
use crate::mcp::ledger::Ask;
use crate::mcp::wire::{Object, json, method};

/// The attribute that tells equal questions of one round apart.
const KEY_ATTRIBUTE: &str = "mcp.input";
const PASSED_ON: &str = "The inbox cannot show this form, so it went to the MCP host.";

/// A host's capabilities, with the ledger's way of asking in place of its own.
pub fn declare(mut capabilities: Object) -> Object {
    if capabilities.object("tasks").object("requests").has("elicitation") {
        capabilities =
            capabilities.edit("tasks", |tasks| tasks.edit("requests", |kinds| kinds.without("elicitation")));
    }
    capabilities.with("elicitation", &Object::new().with("form", &Object::new()).with("url", &Object::new()))
}

/// Whether a host with these capabilities shows forms itself. To name no mode means forms.
pub fn shows_forms(capabilities: &Object) -> bool {
    capabilities.read::<Object>("elicitation").is_some_and(|modes| modes.has("form") || !modes.has("url"))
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

/// What a request asks, as the ledger takes it.
pub fn payload(params: &Object) -> (ElicitationKind, Json) {
    let (kind, keys) = match params.text("mode").as_deref() {
        Some("url") => (ElicitationKind::Url, ["message", "url"]),
        _ => (ElicitationKind::Form, ["message", "requestedSchema"]),
    };
    (kind, json(&params.only(&keys)))
}

pub struct Question {
    pub ask: Ask,
    /// The host can show it if the ledger cannot.
    suits_host: bool,
}

impl Proxy {
    pub(super) async fn question(
        &self,
        params: &Object,
        job: Option<&Arc<Job>>,
        key: Option<&str>,
        host_shows_forms: bool,
    ) -> Result<Question, Halt> {
        let call = match job.and_then(|job| job.call()) {
            Some(opening) => Some(self.bridge.ledger.part(opening.await?).await?),
            None => None,
        };
        let (kind, payload) = payload(params);
        let mut attributes = self.attributes.clone();
        attributes.extend(key.map(|key| (KEY_ATTRIBUTE.to_owned(), key.to_owned())));
        let question = Elicitation {
            kind,
            payload: Some(payload),
            tool: call.as_ref().and_then(|call| call.tool.clone()).or_else(|| Some(method::ELICIT.into())),
            agent: Some(self.server.name()),
            attributes,
            ..Elicitation::default()
        };
        let suits_host = host_shows_forms && kind == ElicitationKind::Form;
        Ok(Question { ask: Ask::server_question(question, call.as_ref()), suits_host })
    }

    /// The question's part. None if it is the host's to show.
    pub(super) async fn open(&self, question: &Question) -> Result<Option<Part>, Halt> {
        let ledger = &self.bridge.ledger;
        match ledger.find_or_open(&question.ask).await {
            Err(error) if error.reason == Reason::TooLarge && question.suits_host => {
                self.report_unshown(question, &error.message);
                Ok(None)
            }
            // Parking stops a model that would retry, and here nobody will.
            Ok(part) if part.state == Some(PartState::Parked) && question.suits_host => {
                ledger.withdraw(part.part, PASSED_ON).await;
                self.report_unshown(question, &part.warnings.join("; "));
                Ok(None)
            }
            opened => Ok(Some(opened?)),
        }
    }

    /// A settled part, unless it could not be shown and the host is to ask instead.
    pub(super) fn unless_for_host(&self, question: &Question, part: Part) -> Option<Part> {
        if !matches!(part.state, Some(PartState::Degraded | PartState::NotHandled)) {
            return Some(part);
        }
        self.report_unshown(question, part.error.as_deref().unwrap_or_default());
        (!question.suits_host).then_some(part)
    }

    fn report_unshown(&self, question: &Question, why: &str) {
        let fate = if question.suits_host {
            "It goes to the host, and its answer is not recorded"
        } else {
            "The host cannot either, so the server hears `cancel`"
        };
        (self.bridge.note)(&format!("The inbox cannot show the server's question ({why}). {fate}."));
    }
}
