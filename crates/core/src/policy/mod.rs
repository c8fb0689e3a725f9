//! The operator's rules: which calls may run, which need approval, and whose. `docs/guides/policy.md` describes the file.
//!
//! A policy only says what a call needs. The `approval` module sees to it that the call gets that.

mod condition;
mod file;
mod filter;
mod glob;
mod operators;
mod scope;
mod shadowing;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cel::Env;
use sha2::{Digest as _, Sha256};

use self::condition::Condition;
pub use self::file::Fault;
pub use self::filter::Filter;
use self::glob::Glob;
use self::scope::Scope;
pub(crate) use self::scope::{Call, Effort, Exhausted};
use crate::access::{PROVIDER_GROUP, People, same_name};
use crate::digest::Digest;
use crate::form::clipped;
use crate::model::{Judgement, Part, PolicyRule, PolicyVersion, Time};

/// Among approvers, the person for whom the agent acts.
pub(crate) const REQUESTER: &str = "requester";
pub(crate) const GROUP: &str = "group:";

const QUOTED_CHARS: usize = 300;

/// A policy that is checked and ready to judge.
pub struct Policy {
    version: u64,
    text: String,
    hash: String,
    /// Of `hash`, as a session's state keeps it.
    digest: Digest,
    people: People,
    groups: Groups,
    rules: Vec<Rule>,
    warnings: Vec<Fault>,
    env: Arc<Env>,
}

#[derive(Default)]
struct Groups(BTreeMap<String, Vec<String>>);

struct Rule {
    written: PolicyRule,
    tools: Vec<Glob>,
    condition: Option<Condition>,
}

/// The rule that decides a call.
#[derive(Debug, Clone)]
pub(crate) struct Match {
    pub judgement: Box<Judgement>,
    /// Why the rule could not be evaluated. It quotes the rule, and none of the call's values.
    pub fault: Option<String>,
    escalate_after_ms: Option<u64>,
}

impl Policy {
    /// The most bytes in a file.
    pub const MOST_BYTES: usize = 256 << 10;

    /// Reads a file, all of it or none.
    pub fn parse(text: &str) -> Result<Self, Fault> {
        let text = text.strip_prefix('\u{FEFF}').unwrap_or(text).replace("\r\n", "\n");
        let (file::Content { people, groups, rules, warnings, env }, hash) =
            (file::read(&text)?, Self::hash_of(&text));
        Ok(Self { version: 0, digest: Digest::of(&hash), text, hash, people, groups, rules, warnings, env })
    }

    /// What [`PolicyVersion::hash`] is for this text.
    pub fn hash_of(text: &str) -> String {
        Sha256::digest(text).iter().take(8).map(|byte| format!("{byte:02x}")).collect()
    }

    /// The policy with the number that its judgements will have.
    #[must_use]
    pub fn numbered(self, version: u64) -> Self {
        Self { version, ..self }
    }

    /// That number.
    pub const fn version(&self) -> u64 {
        self.version
    }

    /// Whether it has no rule, and so judges nothing.
    pub const fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// What is legal and likely a mistake.
    pub fn warnings(&self) -> &[Fault] {
        &self.warnings
    }

    /// As readers see it, but for who applied it and when.
    pub fn describe(&self) -> PolicyVersion {
        PolicyVersion {
            version: self.version,
            hash: self.hash.clone(),
            text: self.text.clone(),
            people: self.people.describe(),
            groups: self.groups.0.clone(),
            rules: self.rules.iter().map(|rule| rule.written.clone()).collect(),
            warnings: self.warnings.iter().map(Fault::to_string).collect(),
            ..PolicyVersion::default()
        }
    }

    /// Gives a waiting part the groups as this policy has them, which is how its next answer will be judged.
    pub fn regroup(&self, part: &mut Part) {
        if part.is_waiting() {
            part.policy.iter_mut().for_each(|rule| self.name_people(rule));
        }
    }

    pub(crate) const fn people(&self) -> &People {
        &self.people
    }

    pub(crate) fn hash(&self) -> &str {
        &self.hash
    }

    pub(crate) const fn digest(&self) -> Digest {
        self.digest
    }

    pub(crate) fn needs_requester(&self) -> bool {
        self.rules.iter().any(|rule| {
            rule.names_requester() || rule.condition.as_ref().is_some_and(|it| it.reads_requester)
        })
    }

    /// The first rule that matches the call, or that cannot be evaluated for it.
    pub(crate) fn judge(&self, call: &Call, effort: &mut Effort) -> Result<Option<Match>, Exhausted> {
        let scope = Scope::new(call, effort);
        let found = self.first_match(call, &scope);
        scope.settle(effort).map(|()| found)
    }

    fn first_match(&self, call: &Call, scope: &Scope) -> Option<Match> {
        let mut context = None;
        for rule in &self.rules {
            scope.charge(rule.tools.len() as u64);
            if !rule.is_for(call.tool) {
                continue;
            }
            let holds = rule.condition.as_ref().map_or(Ok(true), |condition| {
                condition.holds(scope, context.get_or_insert_with(|| scope.context(&self.env)))
            });
            let fault = match (holds, &rule.written.when) {
                (Ok(false), _) => continue,
                (Ok(true), _) if rule.names_requester() && call.requester.is_none() => {
                    Some(scope::NO_REQUESTER.to_owned())
                }
                (Ok(true), _) => None,
                (Err(cause), when) => Some(format!(
                    "in `{}`, {cause}",
                    clipped(when.as_deref().unwrap_or_default(), QUOTED_CHARS)
                )),
            };
            return Some(self.decided_by(&rule.written, call, fault));
        }
        None
    }

    fn decided_by(&self, rule: &PolicyRule, call: &Call, fault: Option<String>) -> Match {
        let denial = Judgement { version: self.version, rule: rule.name.clone(), ..Judgement::default() };
        if fault.is_some() {
            return Match {
                judgement: Box::new(Judgement { failed: true, ..denial }),
                fault,
                escalate_after_ms: None,
            };
        }
        let mut judgement = Box::new(Judgement {
            outcome: rule.then,
            approvers: rule.approvers.clone(),
            approvals: rule.approvals,
            message: rule.message.clone(),
            requester: call.requester.map(str::to_owned),
            exclude_requester: rule.exclude_requester,
            expires_in_ms: rule.expires_in_ms,
            escalate_to: rule.escalate_to.clone(),
            ..denial
        });
        self.name_people(&mut judgement);
        Match { judgement, fault, escalate_after_ms: rule.escalate_after_ms }
    }

    /// Brings a judgement's people up to date with the groups. A list with a group that is gone stays as it was.
    pub(crate) fn name_people(&self, judgement: &mut Judgement) {
        let Judgement {
            approvers, people, escalate_to, escalation_people, requester, exclude_requester, ..
        } = judgement;
        *requester = requester.as_deref().map(|name| self.people.named(name).to_owned());
        let excluded = requester.as_deref().filter(|_| *exclude_requester);
        for (named, people) in [(approvers, people), (escalate_to, escalation_people)] {
            if let Some(mut found) = self.groups.people(named, requester.as_deref(), &self.people) {
                found.retain(|person| excluded.is_none_or(|excluded| !same_name(person, excluded)));
                *people = found.into_iter().map(str::to_owned).collect();
            }
        }
    }
}

impl std::fmt::Debug for Policy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Policy").field(&self.version).field(&self.hash).finish()
    }
}

impl Groups {
    /// `None` if a group is unknown. The provider's groups add nobody, since their members are not known ahead.
    fn people<'a>(
        &'a self,
        named: &'a [String],
        requester: Option<&'a str>,
        known: &'a People,
    ) -> Option<BTreeSet<&'a str>> {
        let mut people = BTreeSet::new();
        for name in named {
            match name.strip_prefix(GROUP) {
                Some(group) if group.starts_with(PROVIDER_GROUP) => {}
                Some(group) => people.extend(self.0.get(group)?.iter().map(|name| known.named(name))),
                None if name == REQUESTER => people.extend(requester),
                None => people.extend([known.named(name)]),
            }
        }
        Some(people)
    }
}

impl Rule {
    fn is_for(&self, tool: &str) -> bool {
        self.tools.is_empty() || self.tools.iter().any(|pattern| pattern.matches(tool))
    }

    fn names_requester(&self) -> bool {
        let PolicyRule { approvers, escalate_to, exclude_requester, .. } = &self.written;
        *exclude_requester || approvers.iter().chain(escalate_to).any(|name| name == REQUESTER)
    }
}

impl Match {
    /// A judgement that another ledger made.
    pub fn stored(judgement: Box<Judgement>) -> Self {
        Self { judgement, fault: None, escalate_after_ms: None }
    }

    /// Starts the clock for escalation.
    pub fn opened_at(mut self, time: Time) -> Self {
        if let Some(after) = self.escalate_after_ms.take() {
            self.judgement.escalates_at = Some(time.plus_millis(after));
        }
        self
    }
}
