//! Bounds on request bodies, one by one and all together, while they are still arriving.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use axum::BoxError;
use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use futures_util::{StreamExt, stream};
use interlog_core::{Error, Reason, Result};

use crate::refusal::status;

/// Room in a request for what is not its events' data: ids, names and framing.
const ENVELOPE_BYTES: usize = 1 << 20;

/// A client that is still sending cannot hear a refusal, so the rest of its body is thrown away for this long.
const DISCARD_TIME: Duration = Duration::from_secs(2);

/// The bytes of all requests that are being read or handled.
#[derive(Clone)]
pub(crate) struct Intake {
    used: Arc<AtomicUsize>,
    budget: usize,
    request_bytes: usize,
}

/// One request's share of the intake, given back when it is dropped.
pub(crate) struct Share {
    intake: Intake,
    bytes: AtomicUsize,
}

impl Intake {
    pub fn new(config: &interlog_engine::Config) -> Self {
        let request_bytes = config.limits.batch_bytes.saturating_add(ENVELOPE_BYTES);
        Self { used: Arc::default(), budget: config.queue_bytes.max(request_bytes), request_bytes }
    }

    /// Reads an HTTP body as text. Keep the share until the request is answered.
    pub async fn read(&self, body: Body) -> Result<(String, Share)> {
        let (share, mut chunks, mut bytes) = (self.share(), body.into_data_stream(), Vec::new());
        while let Some(chunk) = chunks.next().await {
            let chunk =
                chunk.map_err(|_| Error::new(Reason::InvalidRequest, "the request's body broke off"))?;
            if let Err(error) =
                self.check_size(bytes.len() + chunk.len()).and_then(|()| share.grow(chunk.len()))
            {
                drop((share, bytes));
                tokio::time::timeout(DISCARD_TIME, async { while let Some(Ok(_)) = chunks.next().await {} })
                    .await
                    .ok();
                return Err(error);
            }
            bytes.extend_from_slice(&chunk);
        }
        let not_text =
            |error| Error::new(Reason::InvalidRequest, format!("the request's body is not UTF-8: {error}"));
        Ok((String::from_utf8(bytes).map_err(not_text)?, share))
    }

    fn share(&self) -> Share {
        Share { intake: self.clone(), bytes: AtomicUsize::new(0) }
    }

    fn check_size(&self, bytes: usize) -> Result<()> {
        if bytes <= self.request_bytes {
            return Ok(());
        }
        Err(Error::new(
            Reason::TooLarge,
            format!("the request has more than {} bytes; send smaller batches", self.request_bytes),
        ))
    }
}

impl Share {
    fn grow(&self, bytes: usize) -> Result<()> {
        self.bytes.fetch_add(bytes, Relaxed);
        if self.intake.used.fetch_add(bytes, Relaxed) + bytes <= self.intake.budget {
            return Ok(());
        }
        Err(Error::new(
            Reason::ResourceExhausted,
            "the server is reading too many requests; retry after a pause",
        ))
    }

    fn release(&self) {
        self.intake.used.fetch_sub(self.bytes.swap(0, Relaxed), Relaxed);
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.release();
    }
}

/// Counts a gRPC body against the intake, and refuses a message by the length that it announces.
pub(crate) async fn meter(State(intake): State<Intake>, request: Request, next: Next) -> Response {
    let share = Arc::new(intake.share());
    let mut framing = Framing { share: share.clone(), prefix: Vec::new(), remaining: 0 };
    let request = request.map(|body| {
        Body::from_stream(body.into_data_stream().flat_map(move |chunk| match chunk {
            Ok(chunk) => stream::iter(framing.admit(chunk).into_iter().flatten()),
            Err(error) => stream::iter([None, Some(Err(error.into_inner()))].into_iter().flatten()),
        }))
    });
    let response = next.run(request).await;
    drop(share);
    response
}

/// Follows the messages of a gRPC body: a flag, a length of four bytes, and that many bytes.
struct Framing {
    share: Arc<Share>,
    prefix: Vec<u8>,
    remaining: usize,
}

impl Framing {
    /// The chunk as far as it may pass, and then any refusal. The messages before a refused one must get
    /// through, or a stream's client would blame the wrong batch.
    fn admit(&mut self, chunk: Bytes) -> [Option<Result<Bytes, BoxError>>; 2] {
        let mut unread = &chunk[..];
        let refusal = self.advance(&mut unread).err();
        [Some(Ok(chunk.slice(..chunk.len() - unread.len()))), refusal.map(|error| Err(status(error).into()))]
    }

    fn advance(&mut self, chunk: &mut &[u8]) -> Result<()> {
        while let Some((&byte, rest)) = chunk.split_first() {
            if self.remaining == 0 {
                self.prefix.push(byte);
                if let [_, a, b, c, d] = *self.prefix {
                    self.remaining = u32::from_be_bytes([a, b, c, d]) as usize;
                    self.share.intake.check_size(self.remaining)?;
                    self.prefix.clear();
                    // A stream's last message has gone on to the writer's queue, which counts it.
                    self.share.release();
                }
                *chunk = rest;
            } else {
                let (taken, rest) = chunk.split_at(self.remaining.min(chunk.len()));
                self.share.grow(taken.len())?;
                self.remaining -= taken.len();
                *chunk = rest;
            }
        }
        // Only a stream outlives its handler. An idle one must hold nothing.
        if self.remaining == 0 && Arc::strong_count(&self.share) == 1 {
            self.share.release();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn intake(budget: usize) -> Intake {
        Intake { used: Arc::default(), budget, request_bytes: 100 }
    }

    fn stream(intake: &Intake) -> Framing {
        Framing { share: Arc::new(intake.share()), prefix: Vec::new(), remaining: 0 }
    }

    #[test]
    fn a_stream_holds_only_the_message_that_is_arriving() {
        let intake = intake(10);
        let mut framing = stream(&intake);
        for byte in [0, 0, 0, 0, 8, 1, 2, 3, 4, 5, 6, 7, 8].repeat(3).into_iter().chain([0, 0, 0, 0, 9, 1, 2])
        {
            framing.advance(&mut &[byte][..]).unwrap();
        }
        assert_eq!(intake.used.load(Relaxed), 2);
        drop(framing);
        assert_eq!(intake.used.load(Relaxed), 0);
    }

    #[test]
    fn the_messages_before_a_refused_one_get_through() {
        let [passed, refusal] =
            stream(&intake(10)).admit(Bytes::from_static(&[0, 0, 0, 0, 1, 7, 0, 0, 0, 0, 101, 7]));
        assert_eq!(passed.unwrap().unwrap(), [0, 0, 0, 0, 1, 7, 0, 0, 0, 0][..]);
        assert!(refusal.unwrap().is_err());
    }

    #[test]
    fn one_message_is_too_large_and_many_exhaust_the_intake() {
        let intake = intake(3);
        assert_eq!(
            stream(&intake).advance(&mut &[0, 0, 0, 0, 101][..]).unwrap_err().reason,
            Reason::TooLarge
        );
        let mut first = stream(&intake);
        first.advance(&mut &[0, 0, 0, 0, 9, 1, 2][..]).unwrap();
        assert_eq!(
            stream(&intake).advance(&mut &[0, 0, 0, 0, 9, 1, 2][..]).unwrap_err().reason,
            Reason::ResourceExhausted
        );
    }
}
