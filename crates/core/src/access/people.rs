//! From a credential to a person, so that two credentials of one person are one voter.

use std::collections::{BTreeMap, BTreeSet};

use super::names::{folded, is_address, same_name};
use super::{Credential, Identity, denied};
use crate::model::{Person, Result};
use crate::policy::Policy;

/// Begins the name of a group of the identity provider's.
pub(crate) const PROVIDER_GROUP: &str = "oidc/";

/// The policy's `[people]`, and the provider's groups that its rules name.
#[derive(Default)]
pub(crate) struct People {
    /// By folded name.
    names: BTreeMap<String, Linked>,
    pub provider_groups: BTreeSet<String>,
}

/// What a name is to its person.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Link {
    Own,
    Token,
    Address,
    Account,
}

struct Linked {
    person: String,
    is_token: bool,
    signs_in: bool,
}

impl People {
    pub fn of(policy: Option<&Policy>) -> &Self {
        static NOBODY: People = People { names: BTreeMap::new(), provider_groups: BTreeSet::new() };
        policy.map_or(&NOBODY, Policy::people)
    }

    /// Gives a person a name, or says why not.
    pub fn link(&mut self, person: &str, name: &str, link: Link) -> Result<(), String> {
        match link {
            Link::Address if !is_address(name) => return Err(format!("{name:?} is not an address")),
            Link::Account
                if !name.split_once(':').is_some_and(|(at, id)| !at.is_empty() && !id.is_empty()) =>
            {
                return Err(format!(
                    "{name:?} is not an account; write SERVICE:ID, as in \"slack:U024BE7LH\""
                ));
            }
            _ => {}
        }
        let new = || Linked { person: person.to_owned(), is_token: false, signs_in: false };
        let linked = self.names.entry(folded(name)).or_insert_with(new);
        if linked.person != person {
            return Err(format!("{name:?} is a name of {:?} already", linked.person));
        }
        linked.is_token |= link == Link::Token;
        linked.signs_in |= link != Link::Token;
        Ok(())
    }

    /// Each person's other names.
    pub fn describe(&self) -> BTreeMap<String, Vec<String>> {
        let mut people = BTreeMap::<_, Vec<_>>::new();
        for (name, Linked { person, .. }) in &self.names {
            people
                .entry(person.clone())
                .or_default()
                .extend((!same_name(name, person)).then(|| name.clone()));
        }
        people
    }

    /// The person whom a policy, a runtime or a delegate means by a name.
    pub fn named<'a>(&'a self, name: &'a str) -> &'a str {
        self.find(name).map_or(name, |linked| &linked.person)
    }

    pub fn are_one(&self, one: &str, other: &str) -> bool {
        same_name(self.named(one), self.named(other))
    }

    /// Whether some person lists a token of this name as theirs.
    pub fn has_token(&self, name: &str) -> bool {
        self.find(name).is_some_and(|linked| linked.is_token)
    }

    /// Who decides when this actor sends an answer.
    pub fn person(&self, actor: &str, credential: &Credential, on_behalf_of: Option<&str>) -> Result<Person> {
        Ok(match (credential, on_behalf_of) {
            (Credential::Guest(person), _) => Person { guest: true, ..Person::new(self.named(person)) },
            (_, Some(person)) => Person::new(self.named(person)),
            (Credential::SignIn(identity), None) => Person {
                groups: identity.policy_groups().filter(|it| self.provider_groups.contains(it)).collect(),
                subject: Some(identity.subject.clone()),
                ..Person::new(self.signed_in(identity)?)
            },
            (Credential::None | Credential::Token(_), None) => Person::new(self.bearer(actor)?),
        })
    }

    /// A token is not a person's just because it has their name.
    pub fn bearer<'a>(&'a self, token: &'a str) -> Result<&'a str> {
        match self.find(token) {
            Some(Linked { person, is_token: false, .. }) => Err(denied(format!(
                "the policy has {token:?} as a name of the person {person:?}, but not among their `tokens`"
            ))),
            linked => Ok(linked.map_or(token, |linked| &linked.person)),
        }
    }

    /// Without an address or a link, one person could vote under two names.
    fn signed_in<'a>(&'a self, identity: &'a Identity) -> Result<&'a str> {
        let account = identity.account();
        match (self.find(&account).filter(|linked| linked.signs_in), &identity.address) {
            (Some(linked), _) => Ok(&linked.person),
            (None, Some(address)) => match self.find(address) {
                Some(Linked { person, signs_in: false, .. }) => Err(denied(format!(
                    "the policy has {address:?} as a token of the person {person:?}, but not among their `addresses`"
                ))),
                linked => Ok(linked.map_or(address, |linked| &linked.person)),
            },
            (None, None) => Err(denied(format!(
                "the identity provider gave no verified address, so the ledger cannot tell who decides; \
                 an admin can list {account:?} among a person's `accounts` in the policy"
            ))),
        }
    }

    fn find(&self, name: &str) -> Option<&Linked> {
        if self.names.is_empty() { None } else { self.names.get(&folded(name)) }
    }
}
