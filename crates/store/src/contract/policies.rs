//! The versions of the policy.

use interlog_core::model::PolicyVersion;
use interlog_core::policy::Policy;

use super::Harness;
use crate::backend::Policies;

pub fn version(version: u64) -> PolicyVersion {
    let text = format!("# version {version} é\n");
    PolicyVersion {
        version,
        hash: Policy::hash_of(&text),
        text,
        applied_by: Some("root".into()),
        ..Default::default()
    }
}

pub async fn versions_follow_on_and_are_all_kept(harness: impl Harness) {
    let store = harness.open().await;
    assert_eq!(
        (store.policy_version().await.unwrap(), store.policies(u64::MAX, 9).await.unwrap()),
        (0, vec![])
    );
    for (number, is_next) in [(2, false), (1, true), (1, false), (2, true), (3, true)] {
        assert_eq!(store.add_policy(version(number)).await.unwrap(), is_next);
    }
    assert_eq!(store.policy_version().await.unwrap(), 3);
    let store = harness.reopen(store).await;
    assert_eq!(store.policies(u64::MAX, 2).await.unwrap(), [version(3), version(2)]);
    assert_eq!(store.policies(2, 9).await.unwrap(), [version(1)]);
}
