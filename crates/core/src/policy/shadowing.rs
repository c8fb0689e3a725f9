//! Rules that can never match, because an earlier one takes all their calls.

use super::Rule;

/// The first of the earlier rules that, together, leave nothing for this one.
pub(super) fn shadow<'a>(earlier: &'a [Rule], rule: &Rule) -> Option<&'a Rule> {
    let always_first =
        |other: &&Rule| other.written.when.is_none() || other.written.when == rule.written.when;
    let taker = |glob: &str| earlier.iter().filter(always_first).find(|other| takes(other, glob));
    if rule.written.tools.is_empty() {
        return taker("*");
    }
    rule.written.tools.iter().map(|glob| taker(glob)).collect::<Option<Vec<_>>>()?.into_iter().next()
}

/// Whether the rule is for every tool that the glob matches. A `*` covers any wildcard, but no other wildcard does.
fn takes(rule: &Rule, glob: &str) -> bool {
    let covers = |pattern: &glob::Pattern| {
        let is_comparable =
            !glob.contains('[') && (!glob.contains(['*', '?']) || !pattern.as_str().contains(['?', '[']));
        [glob, "*"].contains(&pattern.as_str()) || is_comparable && pattern.matches(glob)
    };
    rule.tools.is_empty() || rule.tools.iter().any(covers)
}
