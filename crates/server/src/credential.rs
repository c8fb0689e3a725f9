//! A request's credential, for gRPC, gRPC-Web and HTTP alike.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{Request, State};
use axum::http::{Extensions, HeaderMap, header};
use axum::middleware::Next;
use axum::response::Response;
use futures_util::{Stream, StreamExt};
use interlog_core::Principal;
use interlog_core::model::{Error, Part, Reason, Result, WaitPartRequest};
use interlog_engine::{Engine, FrameStream};
use parking_lot::Mutex;

use crate::refusal::refuse;

/// A busy request has its token checked this often, and a quiet one whenever it moves.
const RECHECK: Duration = Duration::from_millis(2);

/// An authenticated caller, with what it takes to check again. Handlers find it among a request's extensions.
pub(crate) struct Credential {
    pub engine: Engine,
    pub caller: Principal,
    secret: Option<String>,
    checked: Mutex<Instant>,
}

pub(crate) async fn authenticate(State(engine): State<Engine>, mut request: Request, next: Next) -> Response {
    let secret = bearer(request.headers()).map(str::to_owned);
    match engine.authenticate(secret.as_deref()).await {
        Ok(caller) => {
            request.extensions_mut().insert(Arc::new(Credential {
                engine,
                caller,
                secret,
                checked: Instant::now().into(),
            }));
            next.run(request).await
        }
        Err(error) => refuse(request.headers(), error),
    }
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, secret) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}

impl Credential {
    pub fn of(extensions: &Extensions) -> Result<Arc<Self>> {
        extensions
            .get()
            .cloned()
            .ok_or_else(|| Error::new(Reason::Internal, "the request was not authenticated"))
    }

    /// Fails if the token has been revoked or has expired, or the ledger has got its first token.
    pub async fn recheck(&self) -> Result<()> {
        if self.checked.lock().elapsed() >= RECHECK {
            self.engine.authenticate(self.secret.as_deref()).await?;
            *self.checked.lock() = Instant::now();
        }
        Ok(())
    }

    /// The stream, for as long as the token holds.
    pub fn while_valid<T: Send + 'static>(
        self: Arc<Self>,
        items: impl Stream<Item = Result<T>> + Send + 'static,
    ) -> FrameStream<T> {
        Box::pin(async_stream::try_stream! {
            let mut items = std::pin::pin!(items);
            while let Some(item) = items.next().await {
                self.recheck().await?;
                yield item?;
            }
        })
    }

    /// Waits for a part. A minute is long enough for a token to be revoked.
    pub async fn wait_part(&self, request: WaitPartRequest) -> Result<Part> {
        let part = self.engine.wait_part(&self.caller, request).await?;
        self.recheck().await.map(|()| part)
    }
}
