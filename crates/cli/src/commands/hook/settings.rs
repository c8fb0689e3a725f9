//! An agent's settings file. All that is not Interlog's stays as it is, with its comments and its spacing.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use interlog_bridges::hook::Agent;
use jsonc_parser::cst::{CstArray, CstNode, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};

const BOM: char = '\u{FEFF}';

/// An agent reads no file that is looser than this, and so would have no hook.
const STRICT: ParseOptions = ParseOptions {
    allow_comments: false,
    allow_loose_object_property_names: false,
    allow_trailing_commas: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub struct Settings(String);

/// One hook.
pub struct Entry {
    pub event: &'static str,
    pub command: String,
    pub timeout: Duration,
}

impl Settings {
    pub const fn new(text: String) -> Self {
        Self(text)
    }

    pub fn text(&self) -> &str {
        &self.0
    }

    pub fn disables_hooks(&self) -> bool {
        let root = CstRootNode::parse(self.0.trim_start_matches(BOM), &ParseOptions::default()).ok();
        let settings = root.as_ref().and_then(CstRootNode::object_value);
        let flag =
            |object: Option<CstObject>, name| Some(object?.get(name)?.value()?.as_boolean_lit()?.value());
        let of_gemini = settings.as_ref().and_then(|settings| settings.object_value("hooksConfig"));
        flag(settings, "disableAllHooks") == Some(true) || flag(of_gemini, "enabled") == Some(false)
    }

    /// The text with these in the place of any hooks of Interlog's that it has.
    pub fn with(&self, agent: Agent, entries: &[Entry]) -> anyhow::Result<String> {
        let options = ParseOptions { allow_comments: agent == Agent::Gemini, ..STRICT };
        let root = CstRootNode::parse(self.0.trim_start_matches(BOM), &options)
            .map_err(|error| anyhow!("{error}"))?;
        if entries.is_empty() && root.value().is_none() {
            return Ok(self.0.clone());
        }
        let settings = root.object_value_or_create().context("it does not hold a JSON object")?;
        check_unique(&settings)?;
        let had_hooks = settings.get("hooks").is_some();
        let hooks = settings.object_value_or_create("hooks").context("its `hooks` is not an object")?;
        check_unique(&hooks)?;
        let mut emptied = hooks.properties();
        emptied.retain(|event| event.array_value().is_some_and(|groups| remove_ours(&groups, agent)));
        for Entry { event, command, timeout } in entries {
            let groups =
                hooks.array_value_or_create(event).with_context(|| format!("its `{event}` is not a list"))?;
            let timeout =
                if agent == Agent::Gemini { crate::flags::millis(*timeout) } else { timeout.as_secs() };
            groups.append(
                json!({"hooks": [{"type": "command", "command": command.as_str(), "timeout": timeout}]}),
            );
        }
        let was_ours = !had_hooks || !emptied.is_empty();
        emptied
            .into_iter()
            .filter(|event| event.array_value().is_some_and(|it| it.elements().is_empty()))
            .for_each(|it| it.remove());
        if let Some(all) = settings.get("hooks").filter(|_| was_ours && hooks.properties().is_empty()) {
            all.remove();
        }
        match entries.is_empty() {
            true if !had_hooks => Ok(self.0.clone()),
            true if self.0.starts_with(BOM) => Ok(format!("{BOM}{root}")),
            // Not every agent reads a file that begins with a byte order mark.
            _ => Ok(root.to_string()),
        }
    }
}

/// Says whether there were any.
fn remove_ours(groups: &CstArray, agent: Agent) -> bool {
    let mut found = false;
    for group in groups.elements() {
        let hooks = group
            .as_object()
            .and_then(|it| it.array_value("hooks"))
            .map(|it| it.elements())
            .unwrap_or_default();
        let (ours, others): (Vec<_>, Vec<_>) =
            hooks.into_iter().partition(|hook| is_ours(hook, agent).is_some());
        found |= !ours.is_empty();
        if others.is_empty() && !ours.is_empty() {
            group.remove()
        } else {
            ours.into_iter().for_each(CstNode::remove)
        }
    }
    found
}

fn is_ours(hook: &CstNode, agent: Agent) -> Option<()> {
    let command = hook.as_object()?.get("command")?.value()?.as_string_lit()?.decoded_value().ok()?;
    let [program, verb, name] = shell_words::split(&command).ok()?.first_chunk()?.clone();
    (program.rsplit('/').next()?.starts_with("interlog") && verb == "hook" && name == agent.as_str())
        .then_some(())
}

/// An agent would read the last of two, and this would change the first.
fn check_unique(object: &CstObject) -> anyhow::Result<()> {
    let mut seen = std::collections::HashSet::new();
    for name in object.properties().iter().filter_map(|property| property.decoded_name()) {
        ensure!(seen.insert(name.clone()), "it has the key {name:?} twice");
    }
    Ok(())
}
