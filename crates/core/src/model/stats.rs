//! The reply to `GetStats`.
#![expect(missing_docs, reason = "each field is documented once, in proto/interlog/v1/stats.proto")]

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::growing::growing;
use super::{PartKind, PartState, Time, Usage};

macro_rules! figures {
    ($($item:item)+) => {$(
        #[skip_serializing_none]
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        $item
    )+};
}

growing! {
    #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
    pub struct GetStatsResponse {
        pub sessions: u64,
        pub calls: u64,
        pub tools: Vec<ToolStats>,
        pub questions: Vec<QuestionStats>,
        pub approvals: ApprovalStats,
        pub approvals_by_tool: Vec<ApprovalStats>,
        pub degradations: Vec<DegradationStats>,
        pub feedback: Vec<FeedbackStats>,
        pub missing_tools: Vec<MissingTool>,
        pub truncated: bool,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub damaged_sessions: Vec<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub rules: Vec<RuleStats>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub trend: Vec<TrendPoint>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub people: Vec<PersonStats>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub agents: Vec<GroupStats>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub labels: Vec<GroupStats>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub days: Vec<GroupStats>,
        #[serde(default, skip_serializing_if = "Usage::is_empty")]
        pub usage: Usage,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub usage_by_tool: Vec<ToolUsage>,
    }

    #[skip_serializing_none]
    #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
    pub struct PersonStats {
        pub person: String,
        pub decisions: u64,
        pub accepted: u64,
        pub declined: u64,
        pub cancelled: u64,
        pub edited: u64,
        pub wait_p50_ms: Option<u64>,
        pub wait_p95_ms: Option<u64>,
    }

    #[skip_serializing_none]
    #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
    pub struct GroupStats {
        pub name: String,
        pub calls: u64,
        pub failed: u64,
        pub questions: u64,
        pub asked: u64,
        pub approved: u64,
        pub declined: u64,
        pub wait_p50_ms: Option<u64>,
        #[serde(default, skip_serializing_if = "Usage::is_empty")]
        pub usage: Usage,
    }

    #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
    pub struct ToolUsage {
        pub tool: String,
        pub usage: Usage,
    }

    #[skip_serializing_none]
    #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
    pub struct TrendPoint {
        pub start: Time,
        pub calls: u64,
        pub failed: u64,
        pub questions: u64,
        pub asked: u64,
        pub approved: u64,
        pub declined: u64,
        pub wait_p50_ms: Option<u64>,
        #[serde(default, skip_serializing_if = "Usage::is_empty")]
        pub usage: Usage,
    }

    #[skip_serializing_none]
    #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
    pub struct RuleStats {
        pub rule: String,
        pub calls: u64,
        pub allowed: u64,
        pub asked: u64,
        pub denied: u64,
        pub errors: u64,
        pub breaches: u64,
        pub approved: u64,
        pub declined: u64,
        pub waiting: u64,
        pub votes: u64,
        pub votes_needed: u64,
        pub wait_p50_ms: Option<u64>,
        #[serde(default, skip_serializing_if = "Usage::is_empty")]
        pub usage: Usage,
    }
}

figures! {
    pub struct ToolStats {
        pub tool: String,
        pub calls: u64,
        pub succeeded: u64,
        pub failed: u64,
        pub skipped: u64,
        pub failure_rate: Option<f64>,
        pub skip_rate: Option<f64>,
        pub duration_p50_ms: Option<u64>,
        pub duration_p95_ms: Option<u64>,
    }

    pub struct QuestionStats {
        pub kind: PartKind,
        pub asked: u64,
        pub answered: u64,
        pub outcomes: Vec<StateCount>,
        pub wait_p50_ms: Option<u64>,
        pub wait_p95_ms: Option<u64>,
    }

    pub struct StateCount {
        pub state: PartState,
        pub count: u64,
    }

    #[derive(Default)]
    pub struct ApprovalStats {
        pub tool: Option<String>,
        pub asked: u64,
        pub approved: u64,
        pub edited: u64,
        pub declined: u64,
        pub cancelled: u64,
        pub reused: u64,
        pub approval_rate: Option<f64>,
        pub edit_rate: Option<f64>,
        pub wait_p50_ms: Option<u64>,
        pub wait_p95_ms: Option<u64>,
    }

    pub struct DegradationStats {
        pub reason: String,
        pub count: u64,
    }

    #[derive(Default)]
    pub struct FeedbackStats {
        pub tool: String,
        pub worked: u64,
        pub partly: u64,
        pub failed: u64,
    }

    pub struct MissingTool {
        pub name: String,
        pub requests: u64,
        pub sessions: u64,
        pub description: String,
    }
}

impl FeedbackStats {
    /// All ratings together.
    pub const fn total(&self) -> u64 {
        self.worked + self.partly + self.failed
    }
}
