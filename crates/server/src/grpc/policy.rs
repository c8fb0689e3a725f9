//! The policy's service.

use interlog_proto::v1::policy_service_server::PolicyService;
use interlog_proto::{Convert, v1};
use tonic::Request;

use super::calls::{Reply, read, reply};

pub(super) struct Policies;

#[tonic::async_trait]
impl PolicyService for Policies {
    async fn get_policy(&self, request: Request<v1::GetPolicyRequest>) -> Reply<v1::GetPolicyResponse> {
        let (auth, request) = read(request)?;
        reply(auth.engine.get_policy(&auth.caller, request).await, |policy| v1::GetPolicyResponse {
            policy: policy.into_proto(),
        })
    }

    async fn put_policy(&self, request: Request<v1::PutPolicyRequest>) -> Reply<v1::PutPolicyResponse> {
        let (auth, request) = read(request)?;
        reply(auth.engine.put_policy(&auth.caller, request).await, |policy| v1::PutPolicyResponse {
            policy: policy.into_proto(),
        })
    }

    async fn list_policies(
        &self,
        request: Request<v1::ListPoliciesRequest>,
    ) -> Reply<v1::ListPoliciesResponse> {
        let (auth, request) = read(request)?;
        reply(auth.engine.list_policies(&auth.caller, request).await, Convert::into_proto)
    }

    async fn try_policy(&self, request: Request<v1::TryPolicyRequest>) -> Reply<v1::TryPolicyResponse> {
        let (auth, request) = read(request)?;
        reply(auth.engine.try_policy(&auth.caller, request).await, Convert::into_proto)
    }
}
