//! How the agents differ in their events.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

/// A coding agent that has hooks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Agent {
    /// Claude Code.
    Claude,
    /// Codex CLI.
    Codex,
    /// Gemini CLI.
    Gemini,
}

/// When a hook runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Moment {
    /// A person has sent a prompt.
    Prompt,
    /// The agent is about to make a call.
    BeforeCall,
    /// It is about to ask for its user's permission.
    Permission,
    /// A call has returned.
    AfterCall,
    /// A call has failed.
    Failure,
    /// A subagent has finished.
    SubagentReply,
    /// The agent has finished its turn.
    Reply,
}

impl Agent {
    /// Its name in a command and in a session's name.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
        }
    }

    /// Its name for each moment that it has.
    pub const fn events(self) -> &'static [(&'static str, Moment)] {
        use Moment::*;
        match self {
            Self::Claude => &[
                ("UserPromptSubmit", Prompt),
                ("PreToolUse", BeforeCall),
                ("PermissionRequest", Permission),
                ("PostToolUse", AfterCall),
                ("PostToolUseFailure", Failure),
                ("SubagentStop", SubagentReply),
                ("Stop", Reply),
            ],
            Self::Codex => &[
                ("UserPromptSubmit", Prompt),
                ("PreToolUse", BeforeCall),
                ("PermissionRequest", Permission),
                ("PostToolUse", AfterCall),
                ("Stop", Reply),
            ],
            Self::Gemini => &[
                ("BeforeAgent", Prompt),
                ("BeforeTool", BeforeCall),
                ("AfterTool", AfterCall),
                ("AfterAgent", Reply),
            ],
        }
    }

    /// The moment that it means by an event's name.
    pub fn moment(self, event: &str) -> Option<Moment> {
        self.events().iter().find(|(name, _)| *name == event).map(|(_, moment)| *moment)
    }

    /// Well within the time that it gives a hook whose settings name none.
    pub const fn usual_wait(self) -> Duration {
        Duration::from_secs(if matches!(self, Self::Gemini) { 50 } else { 540 })
    }
}

impl Moment {
    /// Whether the hook's verdict decides if a call runs.
    pub const fn decides(self) -> bool {
        matches!(self, Self::BeforeCall | Self::Permission)
    }
}

impl FromStr for Agent {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let known = [Self::Claude, Self::Codex, Self::Gemini];
        known.into_iter().find(|agent| agent.as_str() == name).ok_or("expected claude, codex or gemini")
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
