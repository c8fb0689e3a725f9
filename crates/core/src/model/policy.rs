//! The policy as readers see it, and its requests and replies.
#![expect(missing_docs, reason = "each field is documented once, in proto/interlog/v1/policy.proto")]

use std::collections::BTreeMap;
use std::ops::Not;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::Time;
use super::api::{replies, requests};
use super::growing::growing;
use super::judgement::PolicyOutcome;

growing! {
    /// One version of the policy.
    #[skip_serializing_none]
    #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
    #[serde(default)]
    pub struct PolicyVersion {
        pub version: u64,
        pub hash: String,
        pub applied_by: Option<String>,
        pub applied_at: Option<Time>,
        pub text: String,
        pub groups: BTreeMap<String, Vec<String>>,
        pub rules: Vec<PolicyRule>,
        pub warnings: Vec<String>,
        #[serde(skip_serializing_if = "BTreeMap::is_empty")]
        pub people: BTreeMap<String, Vec<String>>,
    }

    /// One rule of a policy.
    #[skip_serializing_none]
    #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
    #[serde(default)]
    pub struct PolicyRule {
        pub name: String,
        pub tools: Vec<String>,
        pub when: Option<String>,
        pub then: PolicyOutcome,
        pub approvers: Vec<String>,
        pub approvals: u64,
        #[serde(skip_serializing_if = "Not::not")]
        pub exclude_requester: bool,
        pub expires_in_ms: Option<u64>,
        pub escalate_after_ms: Option<u64>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub escalate_to: Vec<String>,
        pub message: Option<String>,
    }

    /// A body with no `text` is refused: it must not pass for a policy with no rules.
    #[derive(Debug, Clone, Default, PartialEq, Deserialize)]
    #[serde(deny_unknown_fields)]
    pub struct PutPolicyRequest {
        pub text: String,
        pub expected_version: Option<u64>,
    }
}

requests! {
    pub struct GetPolicyRequest {
        pub version: Option<u64>,
    }

    pub struct ListPoliciesRequest {
        pub before_version: Option<u64>,
        pub limit: Option<u32>,
    }

    pub struct TryPolicyRequest {
        pub text: String,
        pub session_prefix: String,
        pub since: Option<Time>,
        pub until: Option<Time>,
    }
}

replies! {
    pub struct ListPoliciesResponse {
        pub versions: Vec<PolicyVersion>,
    }

    pub struct TryPolicyResponse {
        pub calls: u64,
        pub unjudged: u64,
        pub rules: Vec<RuleTrial>,
        pub warnings: Vec<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub damaged_sessions: Vec<String>,
    }

    pub struct RuleTrial {
        pub rule: Option<String>,
        pub allow: u64,
        pub ask: u64,
        pub deny: u64,
        pub differ: u64,
        pub errors: Vec<TrialError>,
        pub examples: Vec<TrialExample>,
    }

    pub struct TrialError {
        pub error: String,
        pub count: u64,
    }

    pub struct TrialExample {
        pub session: String,
        pub part: u64,
        pub tool: String,
        pub was: PolicyOutcome,
        pub would: PolicyOutcome,
        pub differs: bool,
        pub error: Option<String>,
    }
}

impl PutPolicyRequest {
    /// Replaces whichever version is in force.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}
