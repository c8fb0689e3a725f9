//! The health check, which needs no token.

use interlog_core::model::{Error, Reason, Result, Time};
use interlog_proto::{TIME_HEADER, VERSION_HEADER};
use tonic::Response;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;

use super::Api;
use crate::retry::Retry;

/// What a server says of itself.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Health {
    /// Whether it takes appends.
    pub is_ready: bool,
    /// Its version. The first release does not tell.
    pub version: Option<String>,
    /// The time by its clock. The first release does not tell.
    pub time: Option<Time>,
}

impl Api {
    /// Asks the server about itself. Needs no token.
    pub async fn health(&self) -> Result<Health> {
        let ask = || async {
            let reply = self.0.health().check(HealthCheckRequest::default()).await?;
            let header = |name| reply.metadata().get(name)?.to_str().ok();
            Ok(Response::new(Health {
                is_ready: reply.get_ref().status() == ServingStatus::Serving,
                version: header(VERSION_HEADER).map(str::to_owned),
                time: header(TIME_HEADER).and_then(|time| time.parse().ok()),
            }))
        };
        Retry::reading(&self.0).call(ask).await
    }

    /// Succeeds if the ledger takes appends. Needs no token.
    pub async fn check_health(&self) -> Result<()> {
        let unready =
            || Error::new(Reason::Unavailable, "the ledger takes no appends; the server's log says why");
        self.health().await?.is_ready.then_some(()).ok_or_else(unready)
    }
}
