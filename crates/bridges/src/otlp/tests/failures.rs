use std::time::{Duration, UNIX_EPOCH};

use bytes::Bytes;
use hyper::Response;
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::otlp::transport::FailureKind::{self, Transient};
use crate::otlp::transport::{grpc_failure, http_outcome};

fn http(status: u16, retry_after: &str) -> FailureKind {
    let reply = Response::builder().status(status).header("retry-after", retry_after).body(Bytes::new());
    http_outcome(&reply.unwrap(), UNIX_EPOCH + Duration::from_secs(60)).unwrap_err().kind
}

#[test]
fn http_retries_four_statuses() {
    let retried: Vec<_> = (300..600).filter(|&status| matches!(http(status, ""), Transient(_))).collect();
    assert_eq!(retried, [429, 502, 503, 504]);
}

#[test]
fn retry_after_is_seconds_or_a_date() {
    for (header, seconds) in
        [("7", 7), ("Thu, 01 Jan 1970 00:01:30 GMT", 30), ("Thu, 01 Jan 1970 00:00:30 GMT", 0), ("soon", 0)]
    {
        assert_eq!(http(503, header), Transient(Duration::from_secs(seconds)), "{header}");
    }
}

#[test]
fn a_web_page_is_no_acceptance() {
    let page = Response::builder().header("content-type", "text/html; charset=utf-8").body("<html>".into());
    assert_eq!(http_outcome(&page.unwrap(), UNIX_EPOCH).unwrap_err().kind, FailureKind::Other);
}

#[test]
fn grpc_retries_six_codes_and_exhaustion_that_names_a_delay() {
    use Code::{Aborted, Cancelled, DataLoss, DeadlineExceeded, OutOfRange, Unavailable};
    let is_retried = |code: &Code| matches!(grpc_failure(&Status::new(*code, "")).kind, Transient(_));
    let retried: Vec<_> = (1..=16).map(Code::from_i32).filter(is_retried).collect();
    assert_eq!(retried, [Cancelled, DeadlineExceeded, Aborted, OutOfRange, Unavailable, DataLoss]);
    let delay = Duration::from_secs(3);
    let throttled =
        Status::with_error_details(Code::ResourceExhausted, "", ErrorDetails::with_retry_info(Some(delay)));
    assert_eq!(grpc_failure(&throttled).kind, Transient(delay));
}
