//! The connection that every call shares.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use interlog_proto::v1::access_service_client::AccessServiceClient;
use interlog_proto::v1::admin_service_client::AdminServiceClient;
use interlog_proto::v1::ledger_service_client::LedgerServiceClient;
use interlog_proto::v1::notice_service_client::NoticeServiceClient;
use interlog_proto::v1::policy_service_client::PolicyServiceClient;
use tonic::body::Body;
use tonic::codegen::http;
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Request, Status};
use tonic_health::pb::health_client::HealthClient;
use tower::util::MapResponse;

/// A page holds 16 MiB, and always has room for one item, which may carry several large values.
const REPLY_BYTES: usize = 128 << 20;

pub(crate) type Transport = InterceptedService<MapResponse<Channel, fn(Reply) -> Reply>, Authorization>;

type Reply = http::Response<Body>;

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
        LedgerServiceClient::with_origin(self.transport(), self.origin())
            .max_decoding_message_size(REPLY_BYTES)
    }

    pub(crate) fn admin(&self) -> AdminServiceClient<Transport> {
        AdminServiceClient::with_origin(self.transport(), self.origin())
            .max_decoding_message_size(REPLY_BYTES)
    }

    pub(crate) fn policy(&self) -> PolicyServiceClient<Transport> {
        PolicyServiceClient::with_origin(self.transport(), self.origin())
            .max_decoding_message_size(REPLY_BYTES)
    }

    pub(crate) fn access(&self) -> AccessServiceClient<Transport> {
        AccessServiceClient::with_origin(self.transport(), self.origin())
            .max_decoding_message_size(REPLY_BYTES)
    }

    pub(crate) fn notices(&self) -> NoticeServiceClient<Transport> {
        NoticeServiceClient::with_origin(self.transport(), self.origin())
            .max_decoding_message_size(REPLY_BYTES)
    }

    pub(crate) fn health(&self) -> HealthClient<Transport> {
        HealthClient::with_origin(self.transport(), self.origin())
    }

    /// Its path goes before that of each method.
    fn origin(&self) -> http::Uri {
        self.endpoint.uri().clone()
    }

    fn transport(&self) -> Transport {
        let channel = self.channel.get_or_init(|| self.endpoint.connect_lazy());
        InterceptedService::new(MapResponse::new(channel.clone(), as_status), self.authorization.clone())
    }
}

/// A proxy answers for a ledger that is away with a page of its own, which tonic would try to read as a message.
fn as_status(reply: Reply) -> Reply {
    let code = match reply.status().as_u16() {
        _ if reply.headers().contains_key("grpc-status") => return reply,
        200 => return reply,
        401 => Code::Unauthenticated,
        403 => Code::PermissionDenied,
        404 => Code::Unimplemented,
        413 => Code::OutOfRange,
        408 | 429 | 500.. => Code::Unavailable,
        _ => Code::Internal,
    };
    Status::new(code, format!("a proxy on the way answered {}", reply.status())).into_http()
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
