//! The connection that every call shares.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use interlog_proto::v1::admin_service_client::AdminServiceClient;
use interlog_proto::v1::ledger_service_client::LedgerServiceClient;
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Channel, Endpoint};
use tonic::{Request, Status};
use tonic_health::pb::health_client::HealthClient;

/// A page holds 16 MiB, and always has room for one item, which may carry several large values.
const REPLY_BYTES: usize = 128 << 20;

pub(crate) type Transport = InterceptedService<Channel, Authorization>;

pub(crate) struct Connection {
    pub server: String,
    pub endpoint: Endpoint,
    /// Made on first use, since that needs a runtime.
    pub channel: OnceLock<Channel>,
    pub authorization: Authorization,
    pub first_retry_time: Duration,
    pub later_retry_time: Duration,
    pub has_answered: AtomicBool,
}

impl Connection {
    /// How long failures may go on.
    pub(crate) fn retry_time(&self) -> Duration {
        if self.has_answered.load(Relaxed) { self.later_retry_time } else { self.first_retry_time }
    }

    pub(crate) fn ledger(&self) -> LedgerServiceClient<Transport> {
        LedgerServiceClient::new(self.transport()).max_decoding_message_size(REPLY_BYTES)
    }

    pub(crate) fn admin(&self) -> AdminServiceClient<Transport> {
        AdminServiceClient::new(self.transport()).max_decoding_message_size(REPLY_BYTES)
    }

    pub(crate) fn health(&self) -> HealthClient<Transport> {
        HealthClient::new(self.transport())
    }

    fn transport(&self) -> Transport {
        let channel = self.channel.get_or_init(|| self.endpoint.connect_lazy());
        InterceptedService::new(channel.clone(), self.authorization.clone())
    }
}

/// The `authorization` header, if there is a token.
#[derive(Clone)]
pub(crate) struct Authorization(pub(crate) Option<AsciiMetadataValue>);

impl Interceptor for Authorization {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(header) = &self.0 {
            request.metadata_mut().insert("authorization", header.clone());
        }
        Ok(request)
    }
}
