//! What a rule of the policy says of one call, and the people who decide it.
#![expect(missing_docs, reason = "each field is documented once, in proto/interlog/v1/events.proto")]

use std::ops::Not;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::Time;
use super::growing::growing;
use crate::named::named_enum;

named_enum! {
    /// What a rule says of a call.
    #[derive(Default)]
    PolicyOutcome { Allow = "allow", Ask = "ask", #[default] Deny = "deny" }
}

growing! {
    /// It is stored with the event, so that a replay never evaluates a rule.
    #[skip_serializing_none]
    #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
    #[serde(default)]
    pub struct Judgement {
        pub version: u64,
        pub rule: String,
        pub outcome: PolicyOutcome,
        pub approvers: Vec<String>,
        pub approvals: u64,
        pub message: Option<String>,
        #[serde(skip_serializing_if = "Not::not")]
        pub failed: bool,
        #[serde(skip_serializing_if = "Not::not")]
        pub breach: bool,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub people: Vec<String>,
        pub requester: Option<String>,
        #[serde(skip_serializing_if = "Not::not")]
        pub exclude_requester: bool,
        pub expires_in_ms: Option<u64>,
        pub escalates_at: Option<Time>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub escalate_to: Vec<String>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub escalation_people: Vec<String>,
    }

    /// Someone who decides, as the ledger knew them at the time.
    #[skip_serializing_none]
    #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
    #[serde(default)]
    pub struct Person {
        pub name: String,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub groups: Vec<String>,
        pub subject: Option<String>,
        #[serde(skip_serializing_if = "Not::not")]
        pub guest: bool,
    }
}

/// All that a rule asks about a person.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Voter<'a> {
    pub name: &'a str,
    pub groups: &'a [String],
    pub guest: bool,
}

impl Person {
    /// Someone of whom only the name is known.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// As a rule sees them.
    pub fn voter(&self) -> Voter<'_> {
        Voter { name: &self.name, groups: &self.groups, guest: self.guest }
    }
}

impl Judgement {
    /// Whether it has the call wait for people.
    pub fn asks(&self) -> bool {
        self.outcome == PolicyOutcome::Ask && !self.breach
    }
}
