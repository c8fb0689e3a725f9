//! Who is still needed for a call depends on the groups of the policy in force, which its part does not know.

use interlog_client::Api;
use interlog_core::model::Part;
use interlog_core::policy::Policy;

/// Brings the parts that wait under a rule up to date. For a token that may not read the policy they stay as they are.
pub async fn regroup(client: &Api, parts: &mut [Part]) {
    if parts.iter().any(|part| part.is_waiting() && part.policy.is_some())
        && let Some(policy) = client.get_policy(None).await.ok().and_then(|it| Policy::parse(&it.text).ok())
    {
        parts.iter_mut().for_each(|part| policy.regroup(part));
    }
}
