//! One try at an export, over gRPC or HTTP, and what OTLP says to make of a failure.

use std::error::Error as StdError;
use std::io::Write;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use flate2::write::GzEncoder;
use http_body_util::{BodyExt, Full, Limited};
use hyper::header::{CONTENT_ENCODING, CONTENT_TYPE, HeaderValue, RETRY_AFTER, USER_AGENT};
use hyper::http::uri::PathAndQuery;
use hyper::{HeaderMap, Method, Request, Response};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTraceServiceRequest as Export, ExportTraceServiceResponse as Receipt,
};
use prost::Message;
use tonic::codec::CompressionEncoding;
use tonic::metadata::MetadataMap;
use tonic::{Code, Status};
use tonic_prost::ProstCodec;
use tonic_types::StatusExt;

use super::{Config, Error, Protocol, tls};

const EXPORT_METHOD: &str = "/opentelemetry.proto.collector.trace.v1.TraceService/Export";
const PROTOBUF: &str = "application/x-protobuf";
const AGENT: &str = concat!("interlog/", env!("CARGO_PKG_VERSION"));
const REPLY_BYTES: usize = 4 << 20;
/// Without pings, every retry would go down the same dead HTTP/2 connection.
const PING_INTERVAL: Duration = Duration::from_secs(30);

type Pool<Body> = Client<HttpsConnector<HttpConnector>, Body>;

/// Why an export was not accepted.
#[derive(Debug)]
pub(super) struct Failure {
    pub kind: FailureKind,
    /// In our words, or a library's.
    pub cause: String,
    /// In the collector's words, which may quote anything that it was sent.
    pub remark: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum FailureKind {
    /// Worth another try, after at least this long.
    Transient(Duration),
    TooLarge,
    BadData,
    Unauthorized,
    Other,
}

impl Failure {
    fn transient(cause: String) -> Self {
        Self { kind: FailureKind::Transient(Duration::ZERO), cause, remark: String::new() }
    }

    /// The outer errors of a transport say no more than "client error".
    fn of_transport(error: &(dyn StdError + 'static)) -> Self {
        let root = std::iter::successors(Some(error), |&error| error.source()).last();
        Self::transient(root.unwrap_or(error).to_string())
    }
}

pub(super) enum Transport {
    Grpc(Pool<tonic::body::Body>),
    Http(Pool<Full<Bytes>>),
}

impl Transport {
    /// It connects on the first export.
    pub fn new(config: &Config) -> Result<Self, Error> {
        let connector =
            HttpsConnectorBuilder::new().with_tls_config(tls::client_config(config)?).https_or_http();
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let mut pool = Client::builder(TokioExecutor::new());
        pool.timer(TokioTimer::new()).pool_timer(TokioTimer::new()).http2_keep_alive_interval(PING_INTERVAL);
        Ok(match config.protocol {
            Protocol::Grpc => {
                Self::Grpc(pool.http2_only(true).build(connector.enable_http2().wrap_connector(tcp)))
            }
            Protocol::Http => Self::Http(pool.build(connector.enable_http1().wrap_connector(tcp))),
        })
    }

    pub async fn export(&self, config: &Config, export: Export) -> Result<Receipt, Failure> {
        let mut headers = config.headers.clone();
        headers.entry(USER_AGENT).or_insert(HeaderValue::from_static(AGENT));
        let attempt = async {
            match self {
                Self::Grpc(pool) => over_grpc(pool, config, headers, export).await,
                Self::Http(pool) => over_http(pool, config, headers, &export).await,
            }
        };
        let Some(limit) = config.timeout else { return attempt.await };
        let too_slow = |_| Err(Failure::transient(format!("no answer within {limit:?}")));
        tokio::time::timeout(limit, attempt).await.unwrap_or_else(too_slow)
    }
}

async fn over_grpc(
    pool: &Pool<tonic::body::Body>,
    config: &Config,
    headers: HeaderMap,
    export: Export,
) -> Result<Receipt, Failure> {
    let mut grpc = tonic::client::Grpc::with_origin(pool.clone(), config.url.clone())
        .accept_compressed(CompressionEncoding::Gzip);
    if config.gzip {
        grpc = grpc.send_compressed(CompressionEncoding::Gzip);
    }
    let mut request = tonic::Request::new(export);
    *request.metadata_mut() = MetadataMap::from_headers(headers);
    if let Some(limit) = config.timeout {
        request.set_timeout(limit);
    }
    grpc.ready().await.map_err(|error| Failure::of_transport(&error))?;
    let codec = ProstCodec::<Export, Receipt>::default();
    let reply = grpc.unary(request, PathAndQuery::from_static(EXPORT_METHOD), codec).await;
    reply.map(tonic::Response::into_inner).map_err(|status| grpc_failure(&status))
}

pub(super) fn grpc_failure(status: &Status) -> Failure {
    if let Some(error) = status.source() {
        return Failure::of_transport(error);
    }
    let delay = status.get_details_retry_info().map(|info| info.retry_delay.unwrap_or_default());
    let kind = match status.code() {
        Code::Cancelled
        | Code::DeadlineExceeded
        | Code::Aborted
        | Code::OutOfRange
        | Code::Unavailable
        | Code::DataLoss => FailureKind::Transient(delay.unwrap_or_default()),
        Code::ResourceExhausted => delay.map_or(FailureKind::TooLarge, FailureKind::Transient),
        Code::InvalidArgument => FailureKind::BadData,
        Code::Unauthenticated | Code::PermissionDenied => FailureKind::Unauthorized,
        _ => FailureKind::Other,
    };
    Failure { kind, cause: format!("gRPC status {:?}", status.code()), remark: status.message().to_owned() }
}

async fn over_http(
    pool: &Pool<Full<Bytes>>,
    config: &Config,
    mut headers: HeaderMap,
    export: &Export,
) -> Result<Receipt, Failure> {
    let mut body = export.encode_to_vec();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(PROTOBUF));
    if config.gzip {
        body = gzip(&body).map_err(|error| Failure::of_transport(&error))?;
        headers.insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    }
    let mut request = Request::new(Full::from(body));
    (*request.method_mut(), *request.uri_mut()) = (Method::POST, config.url.clone());
    *request.headers_mut() = headers;
    let (head, body) =
        pool.request(request).await.map_err(|error| Failure::of_transport(&error))?.into_parts();
    // The status is the verdict, so a body that breaks off costs only the details.
    let body =
        Limited::new(body, REPLY_BYTES).collect().await.map(|body| body.to_bytes()).unwrap_or_default();
    http_outcome(&Response::from_parts(head, body), SystemTime::now())
}

fn gzip(bytes: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes)?;
    encoder.finish()
}

pub(super) fn http_outcome(reply: &Response<Bytes>, now: SystemTime) -> Result<Receipt, Failure> {
    let header = |name| reply.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let kind = match reply.status().as_u16() {
        // A tracing UI or a sign-in page answers 200 to anything, and stores nothing.
        200..300 if header(CONTENT_TYPE).starts_with("text/html") && !reply.body().is_empty() => {
            let cause = "it answered with a web page".to_owned();
            return Err(Failure { kind: FailureKind::Other, cause, remark: String::new() });
        }
        200..300 => return Ok(Receipt::decode(reply.body().clone()).unwrap_or_default()),
        429 | 502..=504 => FailureKind::Transient(retry_after(header(RETRY_AFTER), now).unwrap_or_default()),
        400 => FailureKind::BadData,
        401 | 403 => FailureKind::Unauthorized,
        413 => FailureKind::TooLarge,
        _ => FailureKind::Other,
    };
    let remark = tonic_types::Status::decode(reply.body().clone()).unwrap_or_default().message;
    Err(Failure { kind, cause: format!("HTTP status {}", reply.status()), remark })
}

/// Seconds, or a date.
fn retry_after(text: &str, now: SystemTime) -> Option<Duration> {
    let until_date = || httpdate::parse_http_date(text).ok()?.duration_since(now).ok();
    text.parse().map(Duration::from_secs).ok().or_else(until_date)
}
