//! What a hook says of a call, and how each agent wants to hear it.

use std::borrow::Cow;

use interlog_core::model::Json;
use interlog_core::model::json::Node;

use super::{Agent, Moment};

/// A hook's word on a call.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Verdict {
    /// No opinion: the agent's own permissions decide.
    Silent,
    /// A person has approved it.
    Allow {
        /// What it is to run with, if the agent must be told.
        args: Option<Json>,
        /// For the model.
        note: Option<String>,
    },
    /// It must not run, for this reason, which the model reads.
    Deny(String),
}

impl Verdict {
    /// For a call that could not be checked.
    pub fn of_fault(cause: &str) -> Self {
        Self::Deny(format!("Interlog could not check this call, so it was not run: {cause}"))
    }

    /// What to print, if anything.
    pub fn in_words_of(&self, agent: Agent, moment: Moment) -> Option<String> {
        let specific = |event, fields: Vec<_>| {
            vec![(
                "hookSpecificOutput",
                Node::object([("hookEventName", Node::from(event))].into_iter().chain(fields)),
            )]
        };
        let decision = |fields| specific("PermissionRequest", vec![("decision", Node::object(fields))]);
        let (args, note) = match self {
            Self::Allow { args, note } => (args.as_ref().map(Json::node), note.as_deref().map(Node::from)),
            Self::Silent | Self::Deny(_) => (None, None),
        };
        let Ok(args) = args.transpose() else {
            return Self::of_fault("the approved arguments cannot be passed on").in_words_of(agent, moment);
        };
        let fields = match (agent, moment, self) {
            // With nothing on stdout, it would read stderr as the verdict.
            (Agent::Gemini, _, Self::Silent) => Vec::new(),
            (Agent::Gemini, _, Self::Deny(reason)) => {
                vec![("decision", "deny".into()), ("reason", reason.as_str().into())]
            }
            (Agent::Gemini, _, Self::Allow { .. }) => {
                let edit = args.map(|args| Node::object([("tool_input", args)]));
                given([("decision", Some("allow".into())), ("hookSpecificOutput", edit)])
            }
            (_, _, Self::Silent) => return None,
            (_, Moment::Permission, Self::Deny(reason)) => {
                decision(vec![("behavior", "deny".into()), ("message", reason.as_str().into())])
            }
            (_, Moment::Permission, Self::Allow { .. }) => {
                decision(given([("behavior", Some("allow".into())), ("updatedInput", args)]))
            }
            (_, _, Self::Deny(reason)) => specific(
                "PreToolUse",
                vec![
                    ("permissionDecision", "deny".into()),
                    ("permissionDecisionReason", reason.as_str().into()),
                ],
            ),
            // It takes `allow` only with an edit, and without one goes on as if nothing was said.
            (Agent::Codex, _, Self::Allow { args: None, .. }) => return None,
            (Agent::Codex, _, Self::Allow { .. }) => specific(
                "PreToolUse",
                given([("permissionDecision", Some("allow".into())), ("updatedInput", args)]),
            ),
            (Agent::Claude, _, Self::Allow { .. }) => specific(
                "PreToolUse",
                given([
                    ("permissionDecision", Some("allow".into())),
                    ("updatedInput", args),
                    ("additionalContext", note),
                ]),
            ),
        };
        Some(in_ascii(&Json::from(&Node::object(fields))))
    }
}

/// Gemini CLI decodes its hook's output piece by piece, and breaks a character that lies across two.
fn in_ascii(json: &Json) -> String {
    let escaped = |unit| {
        u8::try_from(unit)
            .ok()
            .filter(u8::is_ascii)
            .map_or_else(|| format!("\\u{unit:04x}"), |it| char::from(it).into())
    };
    json.as_str().encode_utf16().map(escaped).collect()
}

fn given<'a, const N: usize>(fields: [(&'a str, Option<Node<'a>>); N]) -> Vec<(&'a str, Node<'a>)> {
    fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

/// Why an agent would run something other than the edit, if it would.
pub(super) fn misfit(agent: Agent, moment: Moment, asked: &Json, edit: &Json) -> Option<&'static str> {
    let Ok(Node::Object(edited)) = edit.node() else { return Some("arguments must be an object") };
    let asked = if let Ok(Node::Object(entries)) = asked.node() { entries } else { Vec::new() };
    let has_command = |entries: &[(Cow<str>, Node)]| {
        entries.iter().any(|(key, it)| *key == "command" && it.as_str().is_some())
    };
    match agent {
        Agent::Codex if moment == Moment::Permission => Some("Codex takes no edit at its permission prompt"),
        Agent::Codex if has_command(&asked) => {
            let mut changes = (edited.iter().filter(|it| !asked.contains(it)))
                .chain(asked.iter().filter(|it| !edited.contains(it)));
            let fits = has_command(&edited) && changes.all(|(key, _)| key == "command");
            (!fits).then_some("Codex takes an edit only of the text of `command`")
        }
        Agent::Gemini if asked.iter().any(|(key, _)| edited.iter().all(|(kept, _)| kept != key)) => {
            Some("Gemini CLI cannot leave an argument out")
        }
        Agent::Claude | Agent::Codex | Agent::Gemini => None,
    }
}
