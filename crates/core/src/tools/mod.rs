//! The built-in tools, as a model is told of them.

use crate::model::{Json, Tool};

/// Asks with a form. Its arguments are the payload of a `form` elicitation.
pub const REQUEST_INPUT: &str = "request_input";
/// Asks multiple-choice questions. Its arguments are the payload of a `questions` elicitation.
pub const ASK_USER_QUESTION: &str = "AskUserQuestion";
/// Reports a missing tool. Its arguments are the data of a `tool_requested` event.
pub const REQUEST_TOOL: &str = "request_tool";
/// Reports how a tool did. Its arguments are the data of a `feedback` event.
pub const AGENT_FEEDBACK: &str = "agent_feedback";
/// Shows a card or a table, and waits for nobody. The ledger itself answers its `tool_started`.
pub const DISPLAY: &str = "display";

/// The tools that a session offers only if its `meta_tools` name them.
pub const META_TOOLS: &[&str] = &[REQUEST_TOOL, AGENT_FEEDBACK, DISPLAY];

/// Each tool's name, description and input schema.
const DEFINITIONS: [(&str, &str, &str); 5] = [
    (REQUEST_INPUT, include_str!("request_input.txt"), include_str!("request_input.json")),
    (ASK_USER_QUESTION, include_str!("ask_user_question.txt"), include_str!("ask_user_question.json")),
    (REQUEST_TOOL, include_str!("request_tool.txt"), include_str!("request_tool.json")),
    (AGENT_FEEDBACK, include_str!("agent_feedback.txt"), include_str!("agent_feedback.json")),
    (DISPLAY, include_str!("display.txt"), include_str!("display.json")),
];

/// The four tools whose arguments are an event's data, whatever a session's mode and settings allow.
pub fn built_in() -> Vec<Tool> {
    all().into_iter().filter(|tool| tool.name != DISPLAY).collect()
}

/// Every tool, whatever a session's mode and settings allow.
pub fn all() -> Vec<Tool> {
    let tool = |(name, description, schema): (&str, &str, &str)| Tool {
        name: name.to_owned(),
        description: description.trim_end().to_owned(),
        input_schema: Json::or_string(schema),
    };
    DEFINITIONS.map(tool).into()
}

#[cfg(test)]
mod tests;
