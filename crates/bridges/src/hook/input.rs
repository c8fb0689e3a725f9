//! What an agent hands its hook. Fields that are not listed here are passed over.

use interlog_core::model::{Error, Json, Reason, Result};
use serde::Deserialize;

use super::{Agent, Moment};

/// Texts that are only recorded stay JSON, so that half a character in one does not make the rest unreadable.
#[derive(Deserialize)]
pub(super) struct Input {
    pub hook_event_name: String,
    session_id: Option<String>,
    pub cwd: Option<Json>,
    pub prompt: Option<Json>,
    #[serde(alias = "prompt_response")]
    pub last_assistant_message: Option<Json>,
    pub agent_type: Option<String>,

    tool_name: Option<String>,
    tool_input: Option<Json>,
    pub tool_use_id: Option<String>,
    pub tool_response: Option<Json>,
    pub error: Option<Json>,
    pub is_interrupt: Option<bool>,
    pub duration_ms: Option<Json>,
}

/// When a hook runs, as far as its input tells. Input that does not tell may be before a call.
pub fn moment_of(agent: Agent, input: &[u8]) -> Option<Moment> {
    #[derive(Deserialize)]
    struct Named {
        hook_event_name: String,
    }
    match serde_json::from_slice(without_bom(input)) {
        Ok(Named { hook_event_name: name }) if !is_of_another(agent, &name) => agent.moment(&name),
        _ => Some(Moment::BeforeCall),
    }
}

/// Whether it is another agent's name for the moment before a call, as when a hook is set up for the wrong one.
pub(super) fn is_of_another(agent: Agent, event: &str) -> bool {
    agent.moment(event).is_none()
        && [Agent::Claude, Agent::Gemini].iter().any(|it| it.moment(event) == Some(Moment::BeforeCall))
}

impl Input {
    pub fn read(input: &[u8]) -> Result<Self> {
        serde_json::from_slice(without_bom(input)).map_err(|error| unreadable(&error.to_string()))
    }

    pub fn session_id(&self) -> Result<&str> {
        self.session_id
            .as_deref()
            .filter(|id| !id.is_empty())
            .ok_or_else(|| unreadable("it has no `session_id`"))
    }

    pub fn tool(&self) -> Result<&str> {
        self.tool_name.as_deref().ok_or_else(|| unreadable("it has no `tool_name`"))
    }

    /// A person must not approve nothing in the place of arguments that were lost.
    pub fn args(&self) -> Result<&Json> {
        self.tool_input.as_ref().ok_or_else(|| unreadable("it has no `tool_input`"))
    }
}

pub(super) fn unreadable(cause: &str) -> Error {
    Error::new(Reason::InvalidRequest, format!("the hook's input cannot be read: {cause}"))
}

fn without_bom(input: &[u8]) -> &[u8] {
    input.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(input)
}
