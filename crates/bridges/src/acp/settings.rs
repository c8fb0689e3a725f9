//! What the bridge changes in the opening of a connection and of a session.

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    AGENT_METHOD_NAMES, NewSessionResponse, SessionConfigKind, SessionConfigOption,
    SessionConfigOptionCategory, SessionConfigSelectOptions,
};
use agent_client_protocol_schema::v1::{Error, ErrorCode};
use interlog_core::model::{ElicitationKind, Json};
use serde_json::{Map, Value, json};

use crate::connectors::Connector;

/// From before config options, and still all that some agents have.
const SET_MODEL: &str = "session/set_model";

/// The editor's `initialize` as the agent gets it, and the elicitations that the editor can show itself.
/// The ledger can hold both kinds. A later version of ACP could carry requests that the bridge does not gate.
pub(super) fn initialize(params: &Json) -> (Value, Vec<ElicitationKind>) {
    let mut params: Map<String, Value> = params.read().unwrap_or_default();
    let mut capabilities = object(params.get("clientCapabilities"));
    let mut modes = object(capabilities.get("elicitation"));
    let mut shown = vec![ElicitationKind::Form, ElicitationKind::Url];
    shown.retain(|mode| {
        let is_shown = modes.get(mode.as_str()).is_some_and(Value::is_object);
        modes.extend((!is_shown).then(|| (mode.to_string(), json!({}))));
        is_shown
    });
    capabilities.insert("elicitation".into(), modes.into());
    params.insert("clientCapabilities".into(), capabilities.into());
    params.insert("protocolVersion".into(), json!(ProtocolVersion::V1));
    (params.into(), shown)
}

fn object(value: Option<&Value>) -> Map<String, Value> {
    value.and_then(Value::as_object).cloned().unwrap_or_default()
}

/// Why the agent's reply to `initialize` will not do.
pub(super) fn check_version(reply: &Json) -> Result<(), String> {
    match reply.read::<Value>().unwrap_or_default().get("protocolVersion") {
        Some(version) if *version == json!(ProtocolVersion::V1) => Ok(()),
        other => Err(format!("the agent speaks ACP version {}, and Interlog only 1", json!(other))),
    }
}

/// A new session whose model and mode are being chosen. The editor hears of it only afterwards.
pub(super) struct Setup {
    /// The editor's id for its `session/new`.
    pub id: Value,
    /// The agent's reply, kept true to the choices made.
    pub session: Value,
    /// The last is the one under way.
    choices: Vec<Choice>,
}

struct Choice {
    /// `model` or `mode`.
    what: &'static str,
    value: String,
}

impl Setup {
    pub fn new(id: Value, reply: &Json, connector: &Connector) -> Self {
        let wanted = [("mode", connector.mode.clone()), ("model", connector.model.clone())];
        let choices = wanted.into_iter().filter_map(|(what, value)| Some(Choice { what, value: value? }));
        Self { id, session: reply.read().unwrap_or_default(), choices: choices.collect() }
    }

    /// The method and params of the next request to the agent.
    pub fn next_request(&self) -> Option<(&'static str, Value)> {
        let Choice { what, value } = self.choices.last()?;
        let session = self.session.get("sessionId");
        Some(match (self.config_option(what), *what) {
            (Some(option), _) => (
                AGENT_METHOD_NAMES.session_set_config_option,
                json!({ "sessionId": session, "configId": option.id, "value": value }),
            ),
            (None, "mode") => {
                (AGENT_METHOD_NAMES.session_set_mode, json!({ "sessionId": session, "modeId": value }))
            }
            (None, _) => (SET_MODEL, json!({ "sessionId": session, "modelId": value })),
        })
    }

    /// Takes the agent's reply to that request, and returns a warning if there is one. A mode may be
    /// what keeps the agent from harm, so to go on without it is an error.
    pub fn replied(&mut self, reply: Result<Json, Error>) -> Result<Option<String>, String> {
        let Some(Choice { what, value }) = self.choices.pop() else { return Ok(None) };
        let reply = match reply {
            Ok(reply) => reply.read::<Value>().unwrap_or_default(),
            Err(error) if error.code == ErrorCode::MethodNotFound && what == "model" => {
                return Ok(Some(format!("the agent offers no choice of model, so {value:?} is not used")));
            }
            Err(error) => {
                return Err(format!("the agent refused the {what} {value:?}: {error}{}", self.offered(what)));
            }
        };
        let current = if what == "mode" { "/modes/currentModeId" } else { "/models/currentModelId" };
        for (pointer, now) in [(current, Some(&json!(value))), ("/configOptions", reply.get("configOptions"))]
        {
            if let Some((stale, now)) = self.session.pointer_mut(pointer).zip(now) {
                stale.clone_from(now);
            }
        }
        Ok(None)
    }

    fn typed(&self) -> Option<NewSessionResponse> {
        serde_json::from_value(self.session.clone()).ok()
    }

    fn config_option(&self, what: &str) -> Option<SessionConfigOption> {
        let category = if what == "mode" {
            SessionConfigOptionCategory::Mode
        } else {
            SessionConfigOptionCategory::Model
        };
        let fits = |option: &SessionConfigOption| {
            option.category.as_ref() == Some(&category) || *option.id.0 == *what
        };
        self.typed()?.config_options?.into_iter().find(fits)
    }

    fn offered(&self, what: &str) -> String {
        let values: Vec<_> = match self.config_option(what).map(|option| option.kind) {
            Some(SessionConfigKind::Select(select)) => {
                let options = match select.options {
                    SessionConfigSelectOptions::Ungrouped(options) => options,
                    SessionConfigSelectOptions::Grouped(groups) => {
                        groups.into_iter().flat_map(|group| group.options).collect()
                    }
                    _ => Vec::new(),
                };
                options.iter().map(|option| option.value.to_string()).collect()
            }
            _ => {
                let modes = self.typed().and_then(|session| session.modes).filter(|_| what == "mode");
                modes
                    .iter()
                    .flat_map(|modes| &modes.available_modes)
                    .map(|mode| mode.id.to_string())
                    .collect()
            }
        };
        if values.is_empty() { String::new() } else { format!(". It offers {}", values.join(", ")) }
    }
}
