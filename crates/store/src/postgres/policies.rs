//! The versions of the policy. A server learns of a new one as it does of a new token.

use async_trait::async_trait;
use interlog_core::model::PolicyVersion;

use super::database::{DURABLY, Lane};
use super::migrate::VERSION;
use super::rows::{self, Columns, bigint};
use super::{Postgres, status};
use crate::backend::Policies;
use crate::error::StoreResult;

#[async_trait]
impl Policies for Postgres {
    async fn policy_version(&self) -> StoreResult<u64> {
        Ok(self.status().await?.policy_version)
    }

    async fn policies(&self, before: u64, limit: usize) -> StoreResult<Vec<PolicyVersion>> {
        let sql = "SELECT body FROM interlog.policies WHERE version < $1 ORDER BY version DESC LIMIT $2";
        let rows = self.database.query(Lane::Urgent, sql, &[&bigint(before), &bigint(limit as u64)]).await?;
        rows.iter().map(|row| row.json("body")).collect()
    }

    async fn add_policy(&self, policy: PolicyVersion) -> StoreResult<bool> {
        let sql = format!(
            "INSERT INTO interlog.policies SELECT $1::bigint, $2::text
            WHERE interlog.require_schema($3) AND $1 = (SELECT coalesce(max(version), 0) + 1 FROM interlog.policies)
            ON CONFLICT DO NOTHING RETURNING {DURABLY}"
        );
        let (version, body) = (bigint(policy.version), rows::to_json(&policy)?);
        let added = self.database.query(Lane::Reading, &sql, &[&version, &body, &VERSION]).await?;
        status::until_every_server_knows().await;
        Ok(!added.is_empty())
    }
}
