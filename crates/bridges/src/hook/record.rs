//! Prompts, calls, results and replies, as events.

use std::collections::BTreeMap;

use futures_util::TryStreamExt;
use interlog_core::form::clipped;
use interlog_core::model::json::Node;
use interlog_core::model::{
    Data, Error, GetSessionRequest, Json, Part, PartState, Reason, Result, SessionConfigured, Text, TextMap,
    ToolEnded, ToolStarted, TurnEnded, TurnStarted,
};
use interlog_core::oversight::UNAPPROVED;
use serde_json::Value;
use uuid::Uuid;

use super::gate::{PLAN, QUESTIONS};
use super::{Agent, Hook, Moment};

/// Fits an event at the ledger's default limit, however it is encoded.
const TEXT_CHARS: usize = 500_000;
const FOLDER_CHARS: usize = 200;
/// How far back a call with no id is looked for. It is nearly always among the last few events.
const LOOK_BACK: [u64; 3] = [8, 64, 512];

/// A call that is recorded as running.
pub(super) struct Running {
    pub part: u64,
    pub call_id: String,
    args: Option<Json>,
}

impl Hook<'_> {
    pub(super) async fn record(&self, moment: Moment) -> Result<()> {
        let events = match moment {
            Moment::Prompt => {
                let text = self.input.prompt.as_ref().map(text);
                vec![
                    TurnStarted { text, supersede: true, ..Default::default() }.into(),
                    self.settings().into(),
                ]
            }
            Moment::BeforeCall => vec![ToolStarted { observed: true, ..self.call()? }.into()],
            Moment::AfterCall | Moment::Failure => return self.end(moment).await,
            Moment::SubagentReply => Vec::from_iter(self.reply()),
            Moment::Reply => Vec::from_iter(self.reply().into_iter().chain([TurnEnded::default().into()])),
            Moment::Permission => Vec::new(),
        };
        if events.is_empty() { Ok(()) } else { self.append(events).await.map(drop) }
    }

    /// The call as the input has it.
    pub(super) fn call(&self) -> Result<ToolStarted> {
        let tool = self.input.tool()?;
        let render = match tool {
            "Bash" | "run_shell_command" => Some(r#"{"kind":"command"}"#),
            PLAN => Some(r#"{"kind":"markdown","names":{"text":"plan"}}"#),
            _ => None,
        };
        Ok(ToolStarted {
            call_id: self.call_id(),
            tool: tool.to_owned(),
            args: Some(self.input.args()?.clone()),
            via: Some(self.agent.to_string()),
            agent: self.input.agent_type.clone(),
            render: render.map(Json::or_string),
            ..Default::default()
        })
    }

    pub(super) fn call_id(&self) -> String {
        self.input.tool_use_id.clone().unwrap_or_else(|| Uuid::new_v4().to_string())
    }

    /// Each process is another, so the agent is the worker.
    pub(super) fn ending(&self) -> ToolEnded {
        ToolEnded { worker: Some(self.agent.to_string()), ..Default::default() }
    }

    /// The running call that an input with no id means: one with its arguments, or else the only one of its tool.
    pub(super) async fn running_call(&self) -> Result<Option<Running>> {
        let head = GetSessionRequest { session: self.session.clone(), limit: Some(1), ..Default::default() };
        let last_seq = match self.api.get_session(head).await {
            Err(error) if error.reason == Reason::SessionNotFound => return Ok(None),
            view => view?.last_seq,
        };
        let (wanted, mut calls) = (essence(self.input.args()?), Vec::new());
        for after_seq in LOOK_BACK.map(|count| last_seq.saturating_sub(count)) {
            calls = self.running_since(after_seq).await?;
            if let Some(at) = calls.iter().position(|call| call.args.as_ref().and_then(essence) == wanted) {
                return Ok(Some(calls.swap_remove(at)));
            }
            if after_seq == 0 {
                break;
            }
        }
        Ok(calls.pop().filter(|_| calls.is_empty()))
    }

    async fn running_since(&self, after_seq: u64) -> Result<Vec<Running>> {
        let (tool, mut calls) = (self.input.tool()?, BTreeMap::new());
        let mut events = self.api.events(&self.session, after_seq);
        while let Some(event) = events.try_next().await? {
            let (Some(part), Some(state)) = (event.part, event.state) else { continue };
            match (event.data, calls.get_mut(&part)) {
                (Data::ToolStarted(call), _) if call.tool == tool => {
                    calls.insert(part, (state, Running { part, call_id: call.call_id, args: call.args }));
                }
                (Data::ToolClaimed(claim), Some((was, call))) => (*was, call.args) = (state, claim.args),
                (_, Some((was, _))) => *was = state,
                (_, None) => {}
            }
        }
        let running = calls.into_values().filter(|(state, _)| *state == PartState::Running);
        Ok(running.map(|(_, call)| call).collect())
    }

    async fn end(&self, moment: Moment) -> Result<()> {
        let end = self.result(moment);
        match self.end_with(end.clone()).await {
            Err(Error { reason: Reason::TooLarge | Reason::InvalidEvent, message, .. }) if end.ok => {
                self.end_with(ToolEnded { result_lost: true, output: None, error: Some(message), ..end })
                    .await
            }
            // It was a question, and its answer is the record.
            Err(error) if !error.reason.is_transient() && self.input.tool()? == QUESTIONS => Ok(()),
            outcome => outcome,
        }
    }

    async fn end_with(&self, end: ToolEnded) -> Result<()> {
        let by_id = self.input.tool_use_id.clone().map(|id| ToolEnded { call_id: Some(id), ..end.clone() });
        let mut outcome = self.end_call(by_id).await;
        if self.input.tool_use_id.is_none()
            || outcome.as_ref().is_err_and(|it| it.reason == Reason::AmbiguousCall)
        {
            let found = self.running_call().await?;
            outcome =
                self.end_call(found.map(|call| ToolEnded { part: Some(call.part), ..end.clone() })).await;
        }
        // An agent can miss a verdict, as when its shell prints something first.
        let is_unapproved = match outcome {
            Ok(Some(part)) if has_lost_edit(&part, self.input.args()?) => true,
            Ok(Some(_)) => return Ok(()),
            Err(error)
                if error.reason == Reason::NotApproved && end.ok && self.input.tool()? != QUESTIONS =>
            {
                true
            }
            Err(error) if !matches!(error.reason, Reason::PartNotFound | Reason::SessionNotFound) => {
                return Err(error);
            }
            // It ran without the hook. If the policy would have held it, that now shows.
            Ok(None) | Err(_) => false,
        };
        let attributes =
            TextMap::from_iter(is_unapproved.then(|| (UNAPPROVED.to_owned(), "true".to_owned())));
        let call =
            ToolStarted { observed: true, attributes, call_id: Uuid::new_v4().to_string(), ..self.call()? };
        let end = ToolEnded { call_id: Some(call.call_id.clone()), ..end };
        self.append([call.into(), end.into()]).await.map(drop)
    }

    async fn end_call(&self, end: Option<ToolEnded>) -> Result<Option<Part>> {
        let Some(end) = end else { return Ok(None) };
        let ended = self.append([end.into()]).await?;
        self.api.part(&self.session, ended.part.unwrap_or_default()).await.map(Some)
    }

    fn result(&self, moment: Moment) -> ToolEnded {
        let input = &self.input;
        // Gemini CLI has no event for a failure.
        let reported = || {
            Some(Json::from(
                input.tool_response.as_ref()?.node().ok()?.get("error").filter(|it| **it != Node::Null)?,
            ))
        };
        let error = if self.agent == Agent::Gemini { reported() } else { input.error.clone() };
        let ok = moment == Moment::AfterCall && error.is_none();
        ToolEnded {
            ok,
            cancelled: input.is_interrupt == Some(true),
            output: input.tool_response.clone().filter(|_| ok),
            error: error.as_ref().map(text),
            duration_ms: input.duration_ms.as_ref().and_then(|millis| millis.read().ok()),
            ..self.ending()
        }
    }

    fn reply(&self) -> Option<Data> {
        let delta = self.input.last_assistant_message.as_ref().map(text).filter(|reply| !reply.is_empty())?;
        let (message_id, agent) = (Uuid::new_v4().to_string(), self.input.agent_type.clone());
        Some(Text { message_id, delta, agent, ..Default::default() }.into())
    }

    fn settings(&self) -> SessionConfigured {
        let folder = self.input.cwd.as_ref().map(|folder| clipped(&text(folder), FOLDER_CHARS).into_owned());
        let project = folder.as_deref().and_then(|folder| folder.trim_end_matches('/').rsplit('/').next());
        SessionConfigured {
            title: project.map(|project| format!("{} in {project}", self.agent)),
            labels: folder.map(|folder| TextMap::from([("cwd".to_owned(), folder)])),
            requester: self.options.requester.clone(),
            ..Default::default()
        }
    }
}

fn text(value: &Json) -> String {
    clipped(&value.to_plain_text(), TEXT_CHARS).into_owned()
}

/// What tells one call from another. Codex adds a `description` when it asks for permission.
fn essence(args: &Json) -> Option<Value> {
    let mut args: Value = args.read().ok()?;
    args.as_object_mut().and_then(|entries| entries.remove("description"));
    Some(args)
}

fn has_lost_edit(part: &Part, ran_with: &Json) -> bool {
    let [asked, approved] = [&part.args, &part.approved_args].map(|args| args.as_ref().and_then(essence));
    part.edited && asked != approved && asked == essence(ran_with)
}
