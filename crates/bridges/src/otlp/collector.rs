//! Getting spans accepted: batches, retries and refusals.

use std::time::Duration;

use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTracePartialSuccess, ExportTraceServiceRequest,
};
use opentelemetry_proto::tonic::common::v1::InstrumentationScope;
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span};
use prost::Message;
use tracing::{info, warn};

use super::attributes::Attributes;
use super::transport::{Failure, FailureKind, Transport};
use super::{Config, Error};

pub(super) const BATCH_SPANS: usize = 512;
/// Well under the 4 MiB that a gRPC server takes by default.
const BATCH_BYTES: usize = 1 << 20;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const LONGEST_REQUESTED_PAUSE: Duration = Duration::from_secs(3600);
const REMARK_CHARS: usize = 200;

/// The far end of the exporter.
pub struct Collector {
    config: Config,
    transport: Transport,
    /// Go on without spans that the collector calls invalid or too large, rather than stop.
    pub skip_rejected: bool,
    /// Log what the collector says. Leave it off where spans hold values, which it may quote.
    pub show_remarks: bool,
}

impl Collector {
    /// Loads the certificates. It connects when there is something to send.
    pub fn new(config: Config) -> Result<Self, Error> {
        Ok(Self { transport: Transport::new(&config)?, config, skip_rejected: false, show_remarks: false })
    }

    pub(super) fn address(&self) -> String {
        self.config.address()
    }

    /// Returns once the collector has taken every span, however long it is down.
    pub(super) async fn deliver(&self, spans: &[Span]) -> Result<(), Error> {
        let mut batches: Vec<_> = spans.chunks(BATCH_SPANS).rev().collect();
        while let Some(batch) = batches.pop() {
            let (first, second) = batch.split_at(batch.len() / 2);
            let can_split = !first.is_empty();
            if can_split && batch.iter().map(Message::encoded_len).sum::<usize>() > BATCH_BYTES {
                batches.extend([second, first]);
                continue;
            }
            let Err(failure) = self.send(batch).await else { continue };
            match failure.kind {
                FailureKind::TooLarge if can_split => batches.extend([second, first]),
                FailureKind::TooLarge | FailureKind::BadData if self.skip_rejected => {
                    warn!(
                        spans = batch.len(),
                        "skipped what the collector rejected: {}",
                        self.explain(&failure)
                    );
                }
                _ => return Err(self.refusal(&failure)),
            }
        }
        Ok(())
    }

    async fn send(&self, batch: &[Span]) -> Result<(), Failure> {
        let mut backoff = FIRST_PAUSE;
        let receipt = loop {
            let failure = match self.transport.export(&self.config, self.request(batch)).await {
                Ok(receipt) => break receipt,
                Err(failure) => failure,
            };
            let FailureKind::Transient(requested) = failure.kind else { return Err(failure) };
            let pause = requested.min(LONGEST_REQUESTED_PAUSE) + backoff.mul_f64(0.5 + fastrand::f64() / 2.0);
            warn!(
                "cannot export to {}: {}; trying again in {pause:.1?}",
                self.address(),
                self.explain(&failure)
            );
            tokio::time::sleep(pause).await;
            backoff = (backoff * 2).min(LONGEST_PAUSE);
        };
        if backoff > FIRST_PAUSE {
            info!("the collector takes spans again");
        }
        // OTLP forbids sending a partly accepted request again, and does not say which spans were rejected.
        let ExportTracePartialSuccess { rejected_spans, error_message } =
            receipt.partial_success.unwrap_or_default();
        if rejected_spans > 0 || !error_message.is_empty() {
            warn!(
                "the collector rejected {rejected_spans} of {} spans{}",
                batch.len(),
                self.quote(&error_message)
            );
        }
        Ok(())
    }

    fn request(&self, batch: &[Span]) -> ExportTraceServiceRequest {
        let mut resource = Resource::default();
        for (name, value) in &self.config.resource {
            resource.attributes.text(name, value.as_str());
        }
        let (name, version) = ("interlog".into(), env!("CARGO_PKG_VERSION").into());
        let scope = Some(InstrumentationScope { name, version, ..InstrumentationScope::default() });
        let scope_spans = vec![ScopeSpans { scope, spans: batch.to_vec(), ..ScopeSpans::default() }];
        let spans = ResourceSpans { resource: Some(resource), scope_spans, ..ResourceSpans::default() };
        ExportTraceServiceRequest { resource_spans: vec![spans] }
    }

    fn refusal(&self, failure: &Failure) -> Error {
        let cure = match failure.kind {
            FailureKind::Unauthorized => "Check the credentials in OTEL_EXPORTER_OTLP_HEADERS",
            FailureKind::TooLarge | FailureKind::BadData => {
                "See the collector's log, or pass --skip-rejected to go on without them"
            }
            _ => "Check the endpoint and the protocol, and see the collector's log",
        };
        Error::Refused { collector: self.address(), cause: self.explain(failure), cure }
    }

    fn explain(&self, failure: &Failure) -> String {
        // What is said of a credential may quote it in any form, such as decoded or in part.
        let remark = if failure.kind == FailureKind::Unauthorized { "" } else { &failure.remark };
        format!("{}{}", failure.cause, self.quote(remark))
    }

    /// A remark that repeats any word of a header or of the URL's query is left out whole.
    fn quote(&self, remark: &str) -> String {
        let headers = self.config.headers.values().map(|value| String::from_utf8_lossy(value.as_bytes()));
        let mut secrets = headers.chain(self.config.url.query().map(Into::into));
        let is_revealing = secrets.any(|secret| {
            secret.split([' ', '=', '&']).any(|word| !word.is_empty() && remark.contains(word))
        });
        if remark.is_empty() || is_revealing || !self.show_remarks {
            return String::new();
        }
        format!(" ({:?})", remark.chars().take(REMARK_CHARS).collect::<String>())
    }
}
