//! Which tools a rule is for.

use ::glob::{Pattern, PatternError};

const WILDCARDS: [char; 3] = ['*', '?', '['];

pub(super) struct Glob {
    pattern: Pattern,
    /// What comes before its first wildcard. That settles most matches, far sooner than the pattern does.
    start: String,
}

impl Glob {
    pub fn new(text: &str) -> Result<Self, PatternError> {
        Ok(Self {
            pattern: Pattern::new(text)?,
            start: text.split(WILDCARDS).next().unwrap_or_default().to_owned(),
        })
    }

    pub fn as_str(&self) -> &str {
        self.pattern.as_str()
    }

    pub fn matches(&self, tool: &str) -> bool {
        tool.starts_with(&self.start)
            && if self.start == self.as_str() { tool == self.start } else { self.pattern.matches(tool) }
    }

    /// Whether it matches every tool that another glob does. A `*` covers any wildcard, but no other wildcard does.
    pub fn covers(&self, other: &str) -> bool {
        let is_comparable =
            !other.contains('[') && (!other.contains(WILDCARDS) || !self.as_str().contains(['?', '[']));
        [other, "*"].contains(&self.as_str()) || is_comparable && self.matches(other)
    }
}
