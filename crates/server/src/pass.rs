//! A request's credential, for gRPC, gRPC-Web and HTTP alike.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{Request, State};
use axum::http::{Extensions, HeaderMap, header};
use axum::middleware::Next;
use axum::response::Response;
use futures_util::{Stream, StreamExt};
use interlog_core::{Caller, Error, Part, Reason, Result, WaitPartRequest};
use interlog_engine::{Frames, Ledger};

use crate::refusal::refuse;

/// A busy stream has its token checked this often, and a quiet one before each frame.
const RECHECK: Duration = Duration::from_millis(2);

/// An authenticated caller, with what it takes to check again. Handlers find it among a request's extensions.
pub(crate) struct Pass {
    pub ledger: Ledger,
    pub caller: Caller,
    secret: Option<String>,
}

pub(crate) async fn require_pass(State(ledger): State<Ledger>, mut request: Request, next: Next) -> Response {
    let secret = bearer(request.headers()).map(str::to_owned);
    match ledger.authenticate(secret.as_deref()).await {
        Ok(caller) => {
            request.extensions_mut().insert(Arc::new(Pass { ledger, caller, secret }));
            next.run(request).await
        }
        Err(error) => refuse(request.headers(), error),
    }
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, secret) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}

impl Pass {
    pub fn take(extensions: &mut Extensions) -> Result<Arc<Self>> {
        extensions.remove().ok_or_else(|| Error::new(Reason::Internal, "the request was not authenticated"))
    }

    /// Fails if the token has been revoked or has expired, or the ledger has got its first token.
    pub async fn recheck(&self) -> Result<()> {
        self.ledger.authenticate(self.secret.as_deref()).await.map(drop)
    }

    /// The stream, for as long as the token holds.
    pub fn while_valid<T: Send + 'static>(
        self: Arc<Self>,
        items: impl Stream<Item = Result<T>> + Send + 'static,
    ) -> Frames<T> {
        Box::pin(async_stream::try_stream! {
            let mut items = std::pin::pin!(items);
            let mut checked = Instant::now();
            while let Some(item) = items.next().await {
                if checked.elapsed() >= RECHECK {
                    self.recheck().await?;
                    checked = Instant::now();
                }
                yield item?;
            }
        })
    }

    /// Waits for a part. A minute is long enough for a token to be revoked.
    pub async fn wait_part(&self, request: WaitPartRequest) -> Result<Part> {
        let part = self.ledger.wait_part(&self.caller, request).await?;
        self.recheck().await.map(|()| part)
    }
}
