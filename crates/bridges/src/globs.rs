//! The globs of `--confirm`.

use glob::MatchOptions;
pub use glob::Pattern;

/// Reads one. A list in one value would match no tool, and so gate none.
pub fn parse(text: &str) -> Result<Pattern, String> {
    if text.is_empty() || text.contains([',', '|', '{']) {
        return Err("expected one glob, such as 'delete_*'; repeat --confirm for each".into());
    }
    Pattern::new(text).map_err(|error| error.msg.to_owned())
}

/// Case does not count, since it may not to whoever runs the tool.
pub(crate) fn matches(pattern: &Pattern, tool: &str) -> bool {
    let options = MatchOptions { case_sensitive: false, ..MatchOptions::new() };
    pattern.matches_with(tool, options) || pattern.matches_with(&tool.to_uppercase().to_lowercase(), options)
}
