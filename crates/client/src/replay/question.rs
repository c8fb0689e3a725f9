//! Asking a person.

use std::time::Duration;

use interlog_core::json::Node;
use interlog_core::model::{self, Audience, Elicitation, ElicitationKind, Json, PartKind, PartState};
use interlog_core::{Part, Result};
use serde::de::DeserializeOwned;
use uuid::Uuid;

use super::counter::Loan;
use super::turn::{Opened, Session, Turn, misfit, whole_millis};

/// What to ask. For any other payload or field, convert an [`Elicitation`].
#[derive(Debug, Clone)]
#[must_use]
pub struct Question(Elicitation);

impl Question {
    /// A form with the fields of a flat JSON Schema.
    pub fn form(message: &str, schema: &Json) -> Self {
        // The ledger records a schema that it cannot read as degraded, and says why.
        let schema = schema.node().unwrap_or_else(|_| schema.as_str().into());
        Self::new(ElicitationKind::Form, [("message", message.into()), ("requestedSchema", schema)])
    }

    /// Yes or no: the person accepts or declines.
    pub fn confirm(message: &str) -> Self {
        let schema = Node::object([("type", "object".into()), ("properties", Node::object([]))]);
        Self::form(message, &Json::from(&schema))
    }

    /// Free text, with any suggestions to pick from.
    pub fn prompt(question: &str, suggestions: &[&str]) -> Self {
        let choices = Node::Array(suggestions.iter().map(|&choice| choice.into()).collect());
        let choices = (!suggestions.is_empty()).then_some(("choices", choices));
        Self::new(ElicitationKind::Prompt, [("question", question.into())].into_iter().chain(choices))
    }

    /// Consent to open a link, for secrets and sign-ins that must bypass the ledger.
    pub fn url(message: &str, url: &str) -> Self {
        Self::new(ElicitationKind::Url, [("message", message.into()), ("url", url.into())])
    }

    /// Lets a guest who is the session's requester see it and answer it.
    pub fn for_requester(self) -> Self {
        Self(Elicitation { audience: Some(Audience::Requester), ..self.0 })
    }

    /// Gives the question a deadline.
    pub fn expires_in(self, time: Duration) -> Self {
        Self(Elicitation { expires_in_ms: whole_millis(time), ..self.0 })
    }

    /// Tells it from identical questions in the turn, in place of counting them.
    pub fn key(self, key: impl Into<String>) -> Self {
        Self(Elicitation { key: Some(key.into()), ..self.0 })
    }

    fn new<'a>(kind: ElicitationKind, payload: impl IntoIterator<Item = (&'a str, Node<'a>)>) -> Self {
        Self(Elicitation {
            kind,
            payload: Some(Json::from(&Node::object(payload))),
            ..Elicitation::default()
        })
    }
}

impl From<Elicitation> for Question {
    fn from(elicitation: Elicitation) -> Self {
        Self(elicitation)
    }
}

impl From<Question> for Elicitation {
    fn from(question: Question) -> Self {
        question.0
    }
}

impl From<interlog_core::Elicitation> for Question {
    fn from(elicitation: interlog_core::Elicitation) -> Self {
        Self(elicitation.into())
    }
}

impl From<Question> for interlog_core::Elicitation {
    fn from(question: Question) -> Self {
        question.0.into()
    }
}

/// What has become of a question.
#[derive(Debug, Clone)]
pub struct Reply {
    session: Session,
    part: Part,
    details: model::Part,
}

impl Turn {
    /// Asks and waits. A replay asks nothing twice.
    pub async fn ask(&self, question: impl Into<Question>) -> Result<Reply> {
        let Opened { part, occurrence, .. } = self.open_question(question.into()).await?;
        let loan = Loan::of(occurrence);
        let reply = Reply::new(&self.session, part).wait().await?;
        loan.keep();
        Ok(reply)
    }

    /// As [`Turn::ask`], but returns at once, perhaps with a reply that still waits.
    pub async fn post(&self, question: impl Into<Question>) -> Result<Reply> {
        Ok(Reply::new(&self.session, self.open_question(question.into()).await?.part))
    }

    async fn open_question(&self, Question(mut asked): Question) -> model::Result<Opened> {
        if asked.call_id.is_empty() {
            asked.call_id = Uuid::now_v7().to_string();
        }
        let identity = (asked.tool.as_deref().unwrap_or(asked.kind.as_str()), &asked.payload);
        let nth = |occurrence| Elicitation { occurrence, ..asked.clone() }.into();
        self.open(asked.key.is_none().then_some(identity), None, nth).await
    }
}

impl Session {
    /// The reply that a question's part holds, for one that was appended some other way.
    pub async fn reply(&self, part: u64) -> Result<Reply> {
        Ok(Reply::new(self, self.part(part).await?))
    }
}

impl Reply {
    fn new(session: &Session, details: model::Part) -> Self {
        Self { session: session.clone(), part: details.clone().into(), details }
    }

    /// The question's part. Its `output` or `error` is the result to hand to a model.
    pub const fn part(&self) -> &Part {
        &self.part
    }

    /// As [`Reply::part`], with every field that the ledger has.
    pub const fn details(&self) -> &model::Part {
        &self.details
    }

    /// The page on which a person answers.
    pub fn link(&self) -> String {
        self.session.api.part_link(&self.part.session, self.part.part)
    }

    /// The reply once the question no longer waits. Dropping the future leaves the question open.
    pub async fn wait(self) -> Result<Self> {
        Ok(Self::new(&self.session, self.session.wait(self.details).await?))
    }

    /// Whether a person answered, rather than refused, or nobody did.
    pub fn accepted(&self) -> bool {
        self.part.state == Some(PartState::Submitted)
    }

    /// If it was accepted: a form's values, a prompt's text, or the list of answers to questions.
    pub fn content(&self) -> Option<Json> {
        let key = match self.part.kind {
            PartKind::Prompt => "answer",
            PartKind::Questions => "answers",
            _ => "content",
        };
        let output = self.part.output.as_ref().filter(|_| self.accepted())?.node().ok()?;
        Some(output.get(key).map_or_else(Json::empty_object, Json::from))
    }

    /// [`Reply::content`] as a type of the caller's.
    pub fn value<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        self.content().map(|content| content.read().map_err(|error| misfit("answer", &error))).transpose()
    }
}
