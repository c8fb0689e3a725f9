//! From a person to their addresses and back. All of it is the operator's word, and none an event's.

use std::collections::BTreeMap;

use interlog_core::access::same_name;
use interlog_core::model::{Part, PolicyVersion};
use interlog_core::policy::Policy;

use crate::services::Service;

/// Each person's addresses and accounts.
pub(crate) type Names = BTreeMap<String, Vec<String>>;

pub(crate) struct Directory {
    hash: String,
    policy: Option<Policy>,
    /// The policy's people come first, since the ledger counts votes by them.
    people: Vec<(String, Vec<String>)>,
}

impl Directory {
    pub fn new(of_file: &Names, policy: PolicyVersion) -> Self {
        let PolicyVersion { hash, text, people, groups, rules, .. } = policy;
        let mut people = Vec::from_iter(people);
        for (name, names) in of_file {
            match people.iter_mut().find(|known| goes_by(known, name)) {
                Some((_, known)) => known.extend(names.iter().cloned()),
                None => people.push((name.clone(), names.clone())),
            }
        }
        // Someone whom the policy names by an address needs no entry to get mail.
        let in_rules = rules.into_iter().flat_map(|rule| [rule.approvers, rule.escalate_to]);
        people.extend(groups.into_values().chain(in_rules).flatten().map(|name| (name, Vec::new())));
        Self { hash, policy: Policy::parse(&text).ok(), people }
    }

    pub fn is_of(&self, policy: &PolicyVersion) -> bool {
        self.hash == policy.hash
    }

    pub fn regroup(&self, part: &mut Part) {
        self.policy.iter().for_each(|policy| policy.regroup(part));
    }

    /// Whose an account is, such as `slack:U024BE7LH`. Nobody's, if two people have it.
    pub fn owner(&self, account: &str) -> Option<&str> {
        let mut owners = self.people.iter().filter(|(_, names)| names.iter().any(|name| name == account));
        owners.next().filter(|_| owners.next().is_none()).map(|(person, _)| person.as_str())
    }

    /// Where a service reaches a person.
    pub fn address(&self, person: &str, service: Service) -> Option<&str> {
        address_of(self.people.iter().find(|known| goes_by(known, person))?, service)
    }

    /// Where it reaches anyone.
    pub fn addresses(&self, service: Service) -> impl Iterator<Item = &str> {
        self.people.iter().filter_map(move |person| address_of(person, service))
    }
}

fn goes_by((own, names): &(String, Vec<String>), name: &str) -> bool {
    std::iter::once(own).chain(names).any(|known| same_name(known, name))
}

fn address_of((own, names): &(String, Vec<String>), service: Service) -> Option<&str> {
    std::iter::once(own).chain(names).find_map(|name| service.address_in(name))
}
