//! The gRPC services.

mod access;
mod calls;
mod notices;
mod policy;
mod tail;

use std::convert::Infallible;

use axum::Router;
use axum::response::IntoResponse;
use axum::routing::post;
use futures_util::stream::{self};
use futures_util::{StreamExt, TryStreamExt};
use interlog_core::model::{Error, Reason};
use interlog_proto::v1::access_service_server::AccessServiceServer;
use interlog_proto::v1::admin_service_server::{AdminService, AdminServiceServer};
use interlog_proto::v1::ledger_service_server::{LedgerService, LedgerServiceServer};
use interlog_proto::v1::notice_service_server::NoticeServiceServer;
use interlog_proto::v1::policy_service_server::PolicyServiceServer;
use interlog_proto::{Convert, DESCRIPTOR, from_status, v1};
use tokio::sync::oneshot;
use tonic::server::NamedService;
use tonic::{Request, Status, Streaming};
use tower::Service;

use self::calls::{Replies, Reply, open, read, read_batch, replies, reply};
use crate::refusal::status;

pub(crate) fn routes() -> Router {
    // `intake` bounds messages, with an error that a client can act on.
    let mut router =
        add_service(Router::new(), LedgerServiceServer::new(Grpc).max_decoding_message_size(usize::MAX));
    router = add_service(router, AdminServiceServer::new(Grpc).max_decoding_message_size(usize::MAX));
    router =
        add_service(router, PolicyServiceServer::new(policy::Policies).max_decoding_message_size(usize::MAX));
    router =
        add_service(router, AccessServiceServer::new(access::Access).max_decoding_message_size(usize::MAX));
    router =
        add_service(router, NoticeServiceServer::new(notices::Notices).max_decoding_message_size(usize::MAX));
    router = router.route(tail::PATH, post(tail::serve));
    let reflection = || {
        let descriptors =
            [DESCRIPTOR, tonic_health::pb::FILE_DESCRIPTOR_SET, tonic_types::pb::FILE_DESCRIPTOR_SET];
        let builder = tonic_reflection::server::Builder::configure();
        descriptors
            .into_iter()
            .fold(builder, |builder, set| builder.register_encoded_file_descriptor_set(set))
    };
    match (reflection().build_v1(), reflection().build_v1alpha()) {
        (Ok(current), Ok(older)) => add_service(add_service(router, current), older),
        (Err(error), _) | (_, Err(error)) => {
            tracing::error!(%error, "gRPC reflection is off");
            router
        }
    }
}

pub(crate) fn add_service<S>(router: Router, service: S) -> Router
where
    S: Service<axum::extract::Request, Error = Infallible, Response: IntoResponse, Future: Send>,
    S: NamedService + Clone + Send + Sync + 'static,
{
    router.route_service(&format!("/{}/{{method}}", S::NAME), service)
}

/// Has no state: the ledger comes with each request's [`Credential`].
struct Grpc;

#[tonic::async_trait]
impl LedgerService for Grpc {
    type AppendStreamStream = Replies<v1::AppendStreamResponse>;
    type WatchStream = Replies<v1::WatchResponse>;
    type TailStream = Replies<v1::TailResponse>;

    async fn append(&self, request: Request<v1::AppendRequest>) -> Reply<v1::AppendResponse> {
        let (auth, batch) = open(request)?;
        let request = read_batch(&auth, Some(batch)).await.map_err(status)?;
        reply(auth.engine.append(&auth.caller, request).await, Convert::into_proto)
    }

    async fn append_stream(
        &self,
        request: Request<Streaming<v1::AppendStreamRequest>>,
    ) -> Reply<Self::AppendStreamStream> {
        let (auth, messages) = open(request)?;
        let mut messages = messages.map_err(|status| from_status(&status));
        // What ends the requests ends the call, but only after the earlier batches are acknowledged.
        let ((ended, ending), reader) = (oneshot::channel(), auth.clone());
        let batches = async_stream::stream! {
            let outcome = loop {
                match messages.try_next().await {
                    Ok(Some(message)) => yield read_batch(&reader, message.batch).await,
                    outcome => break outcome.err(),
                }
            };
            ended.send(outcome).ok();
        };
        let cut_short = |_| {
            Some(Error::new(
                Reason::Unavailable,
                "the server stopped reading; send the unacknowledged batches again",
            ))
        };
        let last = stream::once(ending)
            .filter_map(move |ending| async move { ending.unwrap_or_else(cut_short).map(status).map(Err) });
        reply(auth.engine.append_stream(auth.caller.clone(), batches), |outcomes| {
            outcomes.map(|outcome| Ok(outcome.into_proto())).chain(last).boxed()
        })
    }

    async fn get_session(&self, request: Request<v1::GetSessionRequest>) -> Reply<v1::GetSessionResponse> {
        let (auth, request) = read(request)?;
        reply(auth.engine.get_session(&auth.caller, request).await, |view| v1::GetSessionResponse {
            view: view.into_proto(),
        })
    }

    async fn read_events(&self, request: Request<v1::ReadEventsRequest>) -> Reply<v1::ReadEventsResponse> {
        let (auth, request) = read(request)?;
        reply(auth.engine.read_events(&auth.caller, request).await, Convert::into_proto)
    }

    async fn lookup(&self, request: Request<v1::LookupRequest>) -> Reply<v1::LookupResponse> {
        let (auth, request) = read(request)?;
        reply(auth.engine.lookup(&auth.caller, request).await, Convert::into_proto)
    }

    async fn wait_part(&self, request: Request<v1::WaitPartRequest>) -> Reply<v1::WaitPartResponse> {
        let (auth, request) = read(request)?;
        reply(auth.wait_part(request).await, |part| v1::WaitPartResponse { part: part.into_proto() })
    }

    async fn watch(&self, request: Request<v1::WatchRequest>) -> Reply<Self::WatchStream> {
        let (auth, request) = read(request)?;
        let frames = auth.engine.watch(&auth.caller, request).await;
        let mut epoch = Some(auth.engine.epoch());
        replies(auth, frames, move |frame| v1::WatchResponse {
            frame: Some(frame.into_proto()),
            epoch: epoch.take(),
        })
    }

    async fn tail(&self, _: Request<v1::TailRequest>) -> Reply<Self::TailStream> {
        Err(Status::internal("`Tail` has a route of its own"))
    }

    async fn commit_checkpoint(
        &self,
        request: Request<v1::CommitCheckpointRequest>,
    ) -> Reply<v1::CommitCheckpointResponse> {
        let (auth, request) = open(request)?;
        reply(auth.engine.commit_checkpoint(&auth.caller, &request.name, &request.cursor).await, |()| {
            Default::default()
        })
    }

    async fn delete_checkpoint(
        &self,
        request: Request<v1::DeleteCheckpointRequest>,
    ) -> Reply<v1::DeleteCheckpointResponse> {
        let (auth, request) = open(request)?;
        reply(auth.engine.delete_checkpoint(&auth.caller, &request.name).await, |()| Default::default())
    }

    async fn list_pending(&self, request: Request<v1::ListPendingRequest>) -> Reply<v1::ListPendingResponse> {
        let (auth, request) = read(request)?;
        reply(auth.engine.list_pending(&auth.caller, request).await, Convert::into_proto)
    }

    async fn list_decisions(
        &self,
        request: Request<v1::ListDecisionsRequest>,
    ) -> Reply<v1::ListDecisionsResponse> {
        let (auth, request) = read(request)?;
        reply(auth.engine.list_decisions(&auth.caller, request).await, Convert::into_proto)
    }

    async fn list_parts(&self, request: Request<v1::ListPartsRequest>) -> Reply<v1::ListPartsResponse> {
        let (auth, request) = read(request)?;
        reply(auth.engine.list_parts(&auth.caller, request).await, Convert::into_proto)
    }

    async fn list_sessions(
        &self,
        request: Request<v1::ListSessionsRequest>,
    ) -> Reply<v1::ListSessionsResponse> {
        let (auth, request) = read(request)?;
        reply(auth.engine.list_sessions(&auth.caller, request).await, Convert::into_proto)
    }

    async fn list_tools(&self, request: Request<v1::ListToolsRequest>) -> Reply<v1::ListToolsResponse> {
        let (auth, request) = open(request)?;
        let tools = auth.engine.list_tools(&auth.caller, &request.session).await;
        reply(tools, |tools| v1::ListToolsResponse { tools: tools.into_proto() })
    }

    async fn check_form(&self, request: Request<v1::CheckFormRequest>) -> Reply<v1::CheckFormResponse> {
        let (auth, request) = read(request)?;
        reply(auth.engine.check_form(&auth.caller, request).await, Convert::into_proto)
    }

    async fn get_stats(&self, request: Request<v1::GetStatsRequest>) -> Reply<v1::GetStatsResponse> {
        let (auth, request) = read(request)?;
        reply(auth.engine.get_stats(&auth.caller, request).await, Convert::into_proto)
    }
}

#[tonic::async_trait]
impl AdminService for Grpc {
    type BackupStream = Replies<v1::BackupResponse>;

    async fn erase_session(
        &self,
        request: Request<v1::EraseSessionRequest>,
    ) -> Reply<v1::EraseSessionResponse> {
        let (auth, request) = open(request)?;
        reply(auth.engine.erase_session(&auth.caller, &request.session).await, |()| Default::default())
    }

    async fn backup(&self, request: Request<v1::BackupRequest>) -> Reply<Self::BackupStream> {
        let (auth, _) = open(request)?;
        let chunks = auth.engine.backup(&auth.caller);
        replies(auth, chunks, |chunk| v1::BackupResponse { chunk })
    }

    async fn import(&self, request: Request<Streaming<v1::ImportRequest>>) -> Reply<v1::ImportResponse> {
        let (auth, messages) = open(request)?;
        let messages = messages.map_err(|status| from_status(&status));
        let events = messages.map(|message| Ok(Convert::from_proto(message?.events)?));
        reply(auth.engine.import(&auth.caller, events).await, Convert::into_proto)
    }
}
