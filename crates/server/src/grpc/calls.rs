//! Between a gRPC call and the engine's request, reply and error.

use std::sync::Arc;

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use interlog_engine::FrameStream;
use interlog_proto::Convert;
use tonic::{Request, Response, Status};

use crate::credential::Credential;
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

pub(super) fn reply<T, P>(outcome: interlog_core::model::Result<T>, wrap: impl FnOnce(T) -> P) -> Reply<P> {
    outcome.map(|value| Response::new(wrap(value))).map_err(status)
}

pub(super) fn replies<T: Send + 'static, P: 'static>(
    auth: Arc<Credential>,
    frames: interlog_core::model::Result<FrameStream<T>>,
    wrap: fn(T) -> P,
) -> Reply<Replies<P>> {
    reply(frames, |frames| auth.while_valid(frames).map_ok(wrap).map_err(status).boxed())
}
