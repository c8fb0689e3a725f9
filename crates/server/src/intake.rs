//! Bounds on request bodies, one by one and all together, while they are still arriving.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes};
use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use futures_util::{StreamExt, TryStreamExt};
use interlog_core::model::{Error, Reason, Result};
use interlog_engine::Share;
use tokio::time::{Instant, timeout_at};

use crate::credential::Credential;
use crate::refusal::{refuse, status};

/// Above this a request is parsed off the runtime's threads, in its token's turn.
pub(crate) const QUICK_BYTES: usize = 128 << 10;

/// How long one body or message may take to arrive.
const ARRIVAL_TIME: Duration = Duration::from_secs(60);

/// A client that is still sending cannot hear a refusal, so the rest of its body is thrown away for this long.
const DISCARD_TIME: Duration = Duration::from_secs(2);

/// Reads an HTTP body as text. Keep the share until the request is answered.
pub(crate) async fn read(request: Request) -> Result<(String, Share)> {
    let (auth, deadline) = (Credential::of(request.extensions())?, Some(Instant::now() + ARRIVAL_TIME));
    let (share, most_bytes) = auth.engine.intake(&auth.caller);
    let (mut chunks, mut bytes) = (request.into_body().into_data_stream(), Vec::new());
    while let Some(chunk) = next_chunk(&mut chunks, &auth, deadline).await? {
        if let Err(error) =
            check_size(bytes.len() + chunk.len(), most_bytes).and_then(|()| share.grow(chunk.len()))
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

fn check_size(bytes: usize, most: usize) -> Result<()> {
    if bytes <= most {
        return Ok(());
    }
    Err(Error::new(Reason::TooLarge, format!("the request has more than {most} bytes; send smaller batches")))
}

/// The token is checked again, or one that has been revoked could finish a request that it began before.
async fn next_chunk(
    chunks: &mut BodyDataStream,
    auth: &Credential,
    deadline: Option<Instant>,
) -> Result<Option<Bytes>> {
    let chunk = by(deadline, chunks.try_next()).await?;
    auth.recheck().await?;
    chunk.map_err(|_| Error::new(Reason::Unavailable, "the request's body broke off"))
}

async fn by<T>(deadline: Option<Instant>, arrival: impl Future<Output = T>) -> Result<T> {
    let Some(deadline) = deadline else { return Ok(arrival.await) };
    let late =
        |_| Error::new(Reason::Unavailable, "the request took more than a minute to arrive; send it again");
    timeout_at(deadline, arrival).await.map_err(late)
}

/// Counts a gRPC body against the intake, and refuses a message by the length that it announces.
pub(crate) async fn meter(request: Request, next: Next) -> Response {
    let auth = match Credential::of(request.extensions()) {
        Ok(auth) => auth,
        Err(error) => return refuse(request.headers(), error),
    };
    let mut framing = Framing::new(auth.engine.intake(&auth.caller));
    let share = framing.share.clone();
    let request = request.map(|body| {
        let chunks = async_stream::try_stream! {
            let mut chunks = body.into_data_stream();
            while let Some(chunk) = next_chunk(&mut chunks, &auth, framing.deadline()).await? {
                // The messages before a refused one must get through, or a stream's client would blame the wrong batch.
                let mut unread = &chunk[..];
                let outcome = framing.advance(&mut unread);
                yield chunk.slice(..chunk.len() - unread.len());
                outcome?;
            }
        };
        Body::from_stream(TryStreamExt::map_err(chunks, |error: Error| status(error)))
    });
    let response = next.run(request).await;
    drop(share);
    response
}

/// Follows the messages of a gRPC body: a flag, a length of four bytes, and that many bytes.
struct Framing {
    share: Arc<Share>,
    most_bytes: usize,
    prefix: Vec<u8>,
    remaining: usize,
    /// When the last message began.
    announced: Instant,
}

impl Framing {
    fn new((share, most_bytes): (Share, usize)) -> Self {
        Self { share: share.into(), most_bytes, prefix: Vec::new(), remaining: 0, announced: Instant::now() }
    }

    /// A stream may idle between messages, but nothing may sit on a share of the intake.
    fn deadline(&self) -> Option<Instant> {
        (self.share.held() > 0).then(|| self.announced + ARRIVAL_TIME)
    }

    /// Leaves in `chunk` what comes from a refusal on.
    fn advance(&mut self, chunk: &mut &[u8]) -> Result<()> {
        while let Some((&byte, rest)) = chunk.split_first() {
            if self.remaining == 0 {
                self.prefix.push(byte);
                if let [_, a, b, c, d] = *self.prefix {
                    self.remaining = u32::from_be_bytes([a, b, c, d]) as usize;
                    check_size(self.remaining, self.most_bytes)?;
                    self.prefix.clear();
                    self.announced = Instant::now();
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
    use interlog_core::Principal;
    use interlog_engine::{Config, Ledger};

    use super::*;

    /// A stream whose messages may have 100 bytes.
    async fn stream() -> Framing {
        let ledger =
            Ledger::start(Arc::new(interlog_store::memory::Memory::default()), Config::DEFAULT).await;
        Framing::new((ledger.engine().intake(&Principal::local()).0, 100))
    }

    #[tokio::test]
    async fn a_stream_holds_only_the_message_that_is_arriving() {
        let mut framing = stream().await;
        for byte in [0, 0, 0, 0, 8, 1, 2, 3, 4, 5, 6, 7, 8].repeat(3).into_iter().chain([0, 0, 0, 0, 9, 1, 2])
        {
            framing.advance(&mut &[byte][..]).unwrap();
        }
        assert_eq!(framing.share.held(), 2);
    }

    #[tokio::test]
    async fn the_messages_before_one_that_is_too_large_get_through() {
        let mut unread = &[0, 0, 0, 0, 1, 7, 0, 0, 0, 0, 101, 7][..];
        assert_eq!(stream().await.advance(&mut unread).unwrap_err().reason, Reason::TooLarge);
        assert_eq!(unread, [101, 7]);
    }

    #[tokio::test]
    async fn half_a_message_has_a_deadline_and_an_idle_stream_has_none() {
        let mut framing = stream().await;
        framing.advance(&mut &[0, 0, 0, 0, 2, 7][..]).unwrap();
        let overdue = framing.deadline().map(|deadline| deadline - ARRIVAL_TIME);
        assert_eq!(by(overdue, std::future::pending::<()>()).await.unwrap_err().reason, Reason::Unavailable);
        framing.advance(&mut &[7][..]).unwrap();
        assert_eq!(framing.deadline(), None);
    }
}
