//! A session's settings: how they change, and which tools they offer.

use crate::model::{Error, Reason, Result, SessionConfigured, Settings, Tool};
use crate::tools::{self, ASK_USER_QUESTION, META_TOOLS};

impl Settings {
    /// The built-in tools to hand to the model.
    pub fn tools(&self) -> Vec<Tool> {
        tools::all().into_iter().filter(|tool| self.offers(&tool.name)).collect()
    }

    pub(crate) fn changed_by(&self, change: &SessionConfigured) -> Self {
        let (change, old) = (change.clone(), self.clone());
        Self {
            title: change.title.or(old.title),
            parent: change.parent.or(old.parent),
            labels: change.labels.unwrap_or(old.labels),
            headless: change.headless.unwrap_or(old.headless),
            capture: change.capture.unwrap_or(old.capture),
            mode: change.mode.or(old.mode).filter(|mode| !mode.is_empty()),
            tool_modes: change.tool_modes.unwrap_or(old.tool_modes),
            meta_tools: change.meta_tools.unwrap_or(old.meta_tools),
            requester: old.requester.or(change.requester),
            _non_exhaustive: (),
        }
    }

    pub(crate) fn offers(&self, tool: &str) -> bool {
        (!META_TOOLS.contains(&tool) || self.has_meta_tool(tool)) && self.check_mode(tool).is_ok()
    }

    pub(crate) fn has_meta_tool(&self, tool: &str) -> bool {
        self.meta_tools.iter().any(|name| name == tool)
    }

    /// The one rule behind both listing and calling.
    pub(crate) fn check_mode(&self, tool: &str) -> Result<()> {
        let Some(mode) = &self.mode else { return Ok(()) };
        let allowed = match self.tool_modes.get(tool) {
            Some(modes) => modes.contains(mode),
            None => tool != ASK_USER_QUESTION || mode == "plan",
        };
        if allowed {
            return Ok(());
        }
        Err(Error::new(Reason::ToolNotInMode, format!("the tool {tool:?} is not available in {mode:?} mode")))
    }
}
