//! The policy's routes.

use axum::extract::Request;
use axum::http::header::CONTENT_TYPE;
use interlog_core::model::{
    Error, GetPolicyRequest, ListPoliciesRequest, PutPolicyRequest, Reason, TryPolicyRequest, read_object,
};

use super::extract::{Authenticated, JsonBody, Query};
use super::{Reply, reply};
use crate::intake;

pub(super) async fn get(auth: Authenticated, Query(query): Query<GetPolicyRequest>) -> Reply {
    reply(auth.engine.get_policy(&auth.caller, query).await)
}

/// The body is a request in JSON if it says so, and otherwise the file itself.
pub(super) async fn put(auth: Authenticated, request: Request) -> Reply {
    let is_json =
        request.headers().get(CONTENT_TYPE).is_some_and(|it| it.as_bytes().starts_with(b"application/json"));
    let (text, _share) = intake::read(request).await?;
    let request = match (is_json, text.is_empty()) {
        (true, _) => read_object(&text, Reason::InvalidRequest)?,
        // A forgotten body must not take every rule away.
        (false, true) => {
            return Err(
                Error::new(Reason::InvalidRequest, "the body is empty; send the policy's file").into()
            );
        }
        (false, false) => PutPolicyRequest::new(&*text),
    };
    reply(auth.engine.put_policy(&auth.caller, request).await)
}

pub(super) async fn history(auth: Authenticated, Query(query): Query<ListPoliciesRequest>) -> Reply {
    reply(auth.engine.list_policies(&auth.caller, query).await)
}

pub(super) async fn trial(auth: Authenticated, JsonBody(body): JsonBody<TryPolicyRequest>) -> Reply {
    reply(auth.engine.try_policy(&auth.caller, body).await)
}
