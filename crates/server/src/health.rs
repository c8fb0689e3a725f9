//! What a health check learns.

use std::time::{Duration, SystemTime};

use axum::response::{IntoResponse, Response};
use interlog_core::model::Time;
use interlog_engine::Engine;
use interlog_proto::v1::ledger_service_server;
use interlog_proto::{TIME_HEADER, VERSION_HEADER};
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

const HEALTH_POLL: Duration = Duration::from_secs(1);

/// Adds the server's version and time. A proxy would put its own time in `Date`.
pub(crate) async fn introduce(reply: Response) -> impl IntoResponse {
    let now = Time::from(SystemTime::now()).to_string();
    ([(VERSION_HEADER, env!("CARGO_PKG_VERSION").to_owned()), (TIME_HEADER, now)], reply)
}

/// Keeps the gRPC health service current.
pub(crate) async fn report(engine: Engine, reporter: HealthReporter) {
    let mut reported = None;
    loop {
        let status = if engine.check_health().await.is_ok() {
            ServingStatus::Serving
        } else {
            ServingStatus::NotServing
        };
        if reported.replace(status) != Some(status) {
            for service in ["", ledger_service_server::SERVICE_NAME] {
                reporter.set_service_status(service, status).await;
            }
        }
        tokio::time::sleep(HEALTH_POLL).await;
    }
}
