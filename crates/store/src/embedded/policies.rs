//! The versions of the policy. They cannot be derived, and a ledger that lost them would let every call through.

use std::time::SystemTime;

use interlog_core::LEDGER_ACTOR;
use interlog_core::model::PolicyVersion;
use interlog_core::policy::Policy;
use serde::{Deserialize, Serialize};

use super::folder::{Folder, JsonFile};
use crate::error::{StoreError, StoreResult};

const FILE: &str = "policies.json";

const DENY_ALL: &str = r#"[[rule]]
name = "the policy was lost"
then = "deny"
message = "An operator must apply the ledger's policy again."
"#;

/// Oldest first.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Versions {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub policies: Vec<PolicyVersion>,
}

impl JsonFile for Versions {}

impl Versions {
    /// `known` is how many there have been at least.
    pub fn load(data: &Folder, known: u64) -> StoreResult<Self> {
        let lost = |fault: String| StoreError::PolicyLost { file: data.path.join(FILE), fault };
        let found: Self = match data.read_json(FILE) {
            Err(StoreError::Damaged { cause, .. }) => return Err(lost(format!("is damaged ({cause})"))),
            found => found?.unwrap_or_default(),
        };
        let is_whole = |(number, it): &(u64, &PolicyVersion)| {
            it.version == *number && it.hash == Policy::hash_of(&it.text)
        };
        match (1..).zip(&found.policies).find(|numbered| !is_whole(numbered)) {
            Some((number, _)) => Err(lost(format!("is damaged in version {number}"))),
            None if found.newest() < known => Err(lost(format!("is missing, or lacks version {known}"))),
            None => Ok(found),
        }
    }

    /// Takes the place of versions that are lost.
    pub fn denying_all() -> Self {
        let (applied_by, applied_at) = (Some(LEDGER_ACTOR.to_owned()), Some(SystemTime::now().into()));
        let (text, hash) = (DENY_ALL.to_owned(), Policy::hash_of(DENY_ALL));
        Self {
            policies: vec![PolicyVersion {
                version: 1,
                hash,
                applied_by,
                applied_at,
                text,
                ..Default::default()
            }],
        }
    }

    pub const fn newest(&self) -> u64 {
        self.policies.len() as u64
    }

    pub fn save(&self, data: &Folder) -> StoreResult<()> {
        if self.policies.is_empty() { Ok(()) } else { data.write_json(FILE, self) }
    }
}
