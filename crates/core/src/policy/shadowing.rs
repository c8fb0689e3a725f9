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

/// Whether the rule is for every tool that the glob matches.
fn takes(rule: &Rule, glob: &str) -> bool {
    rule.tools.is_empty() || rule.tools.iter().any(|own| own.covers(glob))
}
