//! Someone whom the identity provider vouches for, and the role that the operator grants them.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::names::{check_name, is_address, same_name};
use super::{Credential, PROVIDER_GROUP, People, Principal, denied};
use crate::model::{Result, Role, Time};
use crate::policy::Policy;

/// Begins the name of someone who has no address.
const ACCOUNT: &str = "oidc:";

/// What the identity provider says of someone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Identity {
    /// The provider's own name for them.
    pub subject: String,
    /// Their address, if the provider has verified it.
    pub address: Option<String>,
    /// Their groups, as the provider names them.
    pub groups: Vec<String>,
}

/// Gives a role to those who match: `ROLE=group:NAME`, `ROLE=ADDRESS`, `ROLE=*@DOMAIN` or `ROLE=oidc:SUBJECT`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Grant {
    role: Role,
    to: Grantee,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Grantee {
    Group(String),
    Domain(String),
    Name(String),
}

impl Identity {
    /// An address that could pass for any other kind of name is left out.
    pub fn new(subject: String, address: Option<&str>, groups: Vec<String>) -> Self {
        let is_sound = |address: &&str| {
            let halves = address.split_once('@');
            halves.is_some_and(|(user, domain)| !user.is_empty() && !domain.is_empty() && !is_address(domain))
                && !address.contains([':', ' '])
                && check_name("address", address).is_ok()
        };
        Self { subject, address: address.filter(is_sound).map(str::to_ascii_lowercase), groups }
    }

    /// Fails if a token with this name would pass for a person who does not list it as theirs.
    pub fn check_token_name(name: &str, has_sign_in: bool, policy: Option<&Policy>) -> Result<()> {
        let people = People::of(policy);
        if has_sign_in && Self::could_have(name) && !people.has_token(name) {
            return Err(denied(
                "could be that of someone who signs in; choose one with no `@`, and no `oidc:` before it",
            ));
        }
        people.bearer(name).map(drop)
    }

    /// Whether a name is of a kind that those who sign in have.
    fn could_have(name: &str) -> bool {
        is_address(name) || name.starts_with(ACCOUNT)
    }

    /// The actor of their events.
    pub fn actor(&self) -> String {
        self.address.clone().unwrap_or_else(|| self.account())
    }

    /// Them, with the role of the first grant that matches. `tokens` names those that are active.
    pub fn principal<'a>(
        self,
        expires_at: Time,
        grants: &[Grant],
        mut tokens: impl Iterator<Item = &'a str>,
        policy: Option<&Policy>,
    ) -> Result<Principal> {
        let actor = self.actor();
        check_name("sub", &actor).map_err(|error| denied(error.message))?;
        let Some(Grant { role, .. }) = grants.iter().find(|grant| grant.matches(&self)) else {
            return Err(denied(format!("{actor:?} has no role on this ledger; ask its operator for one")));
        };
        if tokens.any(|token| same_name(token, &actor)) && !People::of(policy).has_token(&actor) {
            return Err(denied(format!(
                "a token has the name {actor:?}; an admin can revoke it, or give both to one person in the policy"
            )));
        }
        let credential = Credential::SignIn(Box::new(self));
        Ok(Principal { credential, expires_at: Some(expires_at), ..Principal::new(actor, *role) })
    }

    /// Keeps as many groups as fit in this many bytes, and first those that a grant or the policy names.
    pub fn trim_groups(&mut self, bytes: usize, grants: &[Grant], policy: Option<&Policy>) {
        let is_named = |group: &String| {
            grants.iter().any(|grant| matches!(&grant.to, Grantee::Group(name) if name == group))
                || People::of(policy).provider_groups.contains(&format!("{PROVIDER_GROUP}{group}"))
        };
        self.groups.sort_by_cached_key(|group| !is_named(group));
        let mut used = 0;
        self.groups.retain(|group| {
            used += group.len() + "\"\",".len();
            used <= bytes
        });
    }

    pub(super) fn account(&self) -> String {
        format!("{ACCOUNT}{}", self.subject)
    }

    pub(super) fn policy_groups(&self) -> impl Iterator<Item = String> {
        self.groups.iter().map(|group| format!("{PROVIDER_GROUP}{group}"))
    }
}

impl Grant {
    fn matches(&self, identity: &Identity) -> bool {
        let address = identity.address.as_deref();
        match &self.to {
            Grantee::Group(group) => identity.groups.contains(group),
            Grantee::Domain(domain) => address
                .and_then(|it| it.split_once('@'))
                .is_some_and(|(_, its)| its.eq_ignore_ascii_case(domain)),
            Grantee::Name(name) => {
                address.is_some_and(|it| same_name(it, name)) || *name == identity.account()
            }
        }
    }
}

impl FromStr for Grant {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const FORMS: &str = "expected ROLE=group:NAME, ROLE=ADDRESS, ROLE=*@DOMAIN or ROLE=oidc:SUBJECT";
        let (role, to) = text.split_once('=').ok_or(FORMS)?;
        let to = to.trim();
        let to = match (to.strip_prefix("group:"), to.strip_prefix("*@")) {
            (Some(""), _) | (_, Some("")) => return Err(FORMS.into()),
            // As a policy names it, or as the provider does.
            (Some(group), _) => {
                Grantee::Group(group.strip_prefix(PROVIDER_GROUP).unwrap_or(group).to_owned())
            }
            (_, Some(domain)) if !domain.contains('*') => Grantee::Domain(domain.to_owned()),
            _ if Identity::could_have(to) && !to.contains('*') && !to.starts_with('@') => {
                Grantee::Name(to.to_owned())
            }
            _ => return Err(FORMS.into()),
        };
        Ok(Self { role: Role::of_token(role.trim())?, to })
    }
}
