//! Between a gRPC call and the engine's request, reply and error.

use std::sync::Arc;

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use interlog_core::model::{AppendRequest, Error};
use interlog_engine::FrameStream;
use interlog_proto::{Convert, v1};
use prost::Message;
use tonic::{Request, Response, Status};

use crate::credential::Credential;
use crate::intake::QUICK_BYTES;
use crate::refusal::status;

pub(super) type Reply<T> = Result<Response<T>, Status>;
pub(super) type Replies<T> = BoxStream<'static, Result<T, Status>>;

pub(super) fn open<P>(request: Request<P>) -> Result<(Arc<Credential>, P), Status> {
    let (_, extensions, message) = request.into_parts();
    Ok((Credential::of(&extensions).map_err(status)?, message))
}

pub(super) fn read<P, T: Convert<P>>(request: Request<P>) -> Result<(Arc<Credential>, T), Status> {
    let (auth, message) = open(request)?;
    Ok((auth, T::from_proto(message).map_err(|fault| status(fault.into()))?))
}

/// A large batch is checked off the runtime's threads.
pub(super) async fn read_batch(
    auth: &Credential,
    batch: Option<v1::AppendRequest>,
) -> Result<AppendRequest, Error> {
    let is_quick = batch.as_ref().is_none_or(|batch| batch.encoded_len() <= QUICK_BYTES);
    let convert = move || Ok(AppendRequest::from_proto(batch)?);
    if is_quick { convert() } else { Box::pin(auth.engine.in_turn(&auth.caller, convert)).await? }
}

pub(super) fn reply<T, P>(outcome: interlog_core::model::Result<T>, wrap: impl FnOnce(T) -> P) -> Reply<P> {
    outcome.map(|value| Response::new(wrap(value))).map_err(status)
}

pub(super) fn replies<T: Send + 'static, P: 'static>(
    auth: Arc<Credential>,
    frames: interlog_core::model::Result<FrameStream<T>>,
    wrap: impl FnMut(T) -> P + Send + 'static,
) -> Reply<Replies<P>> {
    reply(frames, |frames| auth.while_valid(frames).map_ok(wrap).map_err(status).boxed())
}
