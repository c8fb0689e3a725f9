//! The calls that have one reply.

use futures_util::stream;
use interlog_core::model::{
    AppendRequest, AppendResponse, AppendResult, CheckFormRequest, CheckFormResponse, Data, Error, Event,
    GetSessionRequest, GetStatsRequest, GetStatsResponse, ImportResponse, ListDecisionsRequest,
    ListDecisionsResponse, ListPartsRequest, ListPartsResponse, ListPendingRequest, ListPendingResponse,
    ListPoliciesRequest, ListPoliciesResponse, ListSessionsRequest, ListSessionsResponse, LookupRequest,
    LookupResponse, NewEvent, Part, PartState, PolicyVersion, PutPolicyRequest, ReadEventsRequest,
    ReadEventsResponse, Reason, Result, Tool, ToolClaimed, ToolEnded, TryPolicyRequest, TryPolicyResponse,
    View, WaitPartRequest,
};
use interlog_proto::{Convert, v1};
use prost::Message;
use uuid::Uuid;

use super::Api;
use crate::retry::{Retry, read};

/// Half the server's default limit, and below the idle time of most proxies.
const WAIT_MS: u64 = 30_000;

/// Fits any server, whose limit on a message is a setting. A larger event goes alone.
const IMPORT_MESSAGE_BYTES: usize = 512 << 10;

/// Makes one unary call, with retries.
macro_rules! call {
    ($client:ident.$service:ident.$method:ident($request:expr)) => {
        call!(reading, $client.$service.$method($request))
    };
    ($kind:ident, $client:ident.$service:ident.$method:ident($request:expr)) => {{
        let request = &$request;
        Retry::$kind(&$client.0)
            .call(|| async move { $client.0.$service().$method(request.clone()).await })
            .await
    }};
}

pub(super) use call;

impl Api {
    /// Appends a batch, all or nothing. Events get their ids before the first try, so retries store
    /// nothing twice. Give ids of your own to be as safe across a crash or an `OUTCOME_UNKNOWN`.
    pub async fn append(&self, batch: AppendRequest) -> Result<AppendResponse> {
        self.send_batch(&with_ids(batch)).await
    }

    pub(crate) async fn send_batch(&self, batch: &v1::AppendRequest) -> Result<AppendResponse> {
        read(call!(writing, self.ledger.append(*batch))?)
    }

    /// Appends one event.
    pub async fn append_event(&self, session: &str, event: NewEvent) -> Result<AppendResult> {
        only_result(self.append(AppendRequest::new(session, [event])).await?)
    }

    /// Appends one event that has no id of its own.
    pub async fn record(&self, session: &str, data: impl Into<Data>) -> Result<AppendResult> {
        self.append_event(session, NewEvent::new(data)).await
    }

    /// Claims an approved call, with its approved arguments. True if this worker, and no other, may run it now.
    pub async fn claim(&self, call: &Part, worker: &str) -> Result<bool> {
        use Reason::{AlreadyClaimed, AlreadySettled, NotApproved, SessionClosed};
        let (args, worker) = (call.approved_args.clone(), Some(worker.to_owned()));
        let claim = ToolClaimed { part: Some(call.part), args, worker, ..ToolClaimed::default() };
        match self.record(&call.session, claim.clone()).await {
            Ok(claimed) => self.may_run(&call.session, &claimed, claim.worker).await,
            Err(error)
                if matches!(error.reason, AlreadyClaimed | AlreadySettled | NotApproved | SessionClosed) =>
            {
                Ok(false)
            }
            Err(error) => Err(error),
        }
    }

    /// A server of the first release never says that a call may run, and would leave each one running for ever.
    pub(crate) async fn may_run(
        &self,
        session: &str,
        began: &AppendResult,
        worker: Option<String>,
    ) -> Result<bool> {
        if began.may_run || began.duplicate || began.state != Some(PartState::Running) {
            return Ok(began.may_run);
        }
        let cause = "the server is older than this client, so the call was not run; upgrade the server";
        let end = ToolEnded {
            part: began.part,
            skipped: true,
            error: Some(cause.into()),
            worker,
            ..Default::default()
        };
        self.record(session, end).await?;
        Err(Error::new(Reason::InvalidRequest, cause))
    }

    /// One page of a session's view. [`Api::view`] fetches them all.
    pub async fn get_session(&self, request: GetSessionRequest) -> Result<View> {
        let request: v1::GetSessionRequest = request.into_proto();
        read(call!(self.ledger.get_session(request))?.view)
    }

    /// One page of a session's events. [`Api::events`] goes through them all.
    pub async fn read_events(&self, request: ReadEventsRequest) -> Result<ReadEventsResponse> {
        let request: v1::ReadEventsRequest = request.into_proto();
        read(call!(self.ledger.read_events(request))?)
    }

    /// Finds a call of the current turn by tool and arguments, and the newest decision on it.
    pub async fn lookup(&self, request: LookupRequest) -> Result<LookupResponse> {
        let request: v1::LookupRequest = request.into_proto();
        read(call!(self.ledger.lookup(request))?)
    }

    /// A part once it stops waiting for a person, or at the time limit.
    pub async fn wait_part(&self, request: WaitPartRequest) -> Result<Part> {
        let request: v1::WaitPartRequest = request.into_proto();
        read(call!(self.ledger.wait_part(request))?.part)
    }

    /// A part as it stands.
    pub async fn part(&self, session: &str, part: u64) -> Result<Part> {
        self.wait_part(WaitPartRequest { session: session.into(), part, wait_ms: 0, ..Default::default() })
            .await
    }

    /// The same part as it stands now. `PART_NOT_FOUND` if a restore has given its number to another.
    pub async fn refresh(&self, known: &Part) -> Result<Part> {
        same_part(Some(known), self.part(&known.session, known.part).await?)
    }

    /// A part once it stops waiting for a person, however long that takes.
    /// Dropping the future leaves the question open.
    pub async fn wait(&self, session: &str, part: u64) -> Result<Part> {
        self.wait_for(session, part, None).await
    }

    /// As [`Api::wait`], but `PART_NOT_FOUND` if a restore has given the part's number to another.
    pub async fn settled(&self, known: &Part) -> Result<Part> {
        self.wait_for(&known.session, known.part, Some(known)).await
    }

    async fn wait_for(&self, session: &str, part: u64, known: Option<&Part>) -> Result<Part> {
        let mut wait_ms = WAIT_MS;
        loop {
            let request = WaitPartRequest { session: session.into(), part, wait_ms, ..Default::default() };
            match self.wait_part(request).await.and_then(|found| same_part(known, found)) {
                Ok(part) if part.is_waiting() => {}
                // The server's limit on one wait is a setting.
                Err(error) if error.reason == Reason::TooLarge && wait_ms > 100 => wait_ms /= 2,
                outcome => return outcome,
            }
        }
    }

    /// Stores a reader's place in the feed under a name.
    pub async fn commit_checkpoint(&self, name: &str, cursor: &str) -> Result<()> {
        let request = v1::CommitCheckpointRequest { name: name.into(), cursor: cursor.into() };
        call!(self.ledger.commit_checkpoint(request)).map(drop)
    }

    /// Forgets a named place.
    pub async fn delete_checkpoint(&self, name: &str) -> Result<()> {
        call!(self.ledger.delete_checkpoint(v1::DeleteCheckpointRequest { name: name.into() })).map(drop)
    }

    /// One page of the parts that wait for a person. [`Api::pending`] goes through them all.
    pub async fn list_pending(&self, request: ListPendingRequest) -> Result<ListPendingResponse> {
        let request: v1::ListPendingRequest = request.into_proto();
        read(call!(self.ledger.list_pending(request))?)
    }

    /// One page of what people have decided. [`Api::decisions`] goes through them all.
    pub async fn list_decisions(&self, request: ListDecisionsRequest) -> Result<ListDecisionsResponse> {
        let request: v1::ListDecisionsRequest = request.into_proto();
        read(call!(self.ledger.list_decisions(request))?)
    }

    /// One page of calls and questions across sessions. [`Api::parts`] goes through them all.
    pub async fn list_parts(&self, request: ListPartsRequest) -> Result<ListPartsResponse> {
        let request: v1::ListPartsRequest = request.into_proto();
        read(call!(self.ledger.list_parts(request))?)
    }

    /// One page of sessions. [`Api::sessions`] goes through them all.
    pub async fn list_sessions(&self, request: ListSessionsRequest) -> Result<ListSessionsResponse> {
        let request: v1::ListSessionsRequest = request.into_proto();
        read(call!(self.ledger.list_sessions(request))?)
    }

    /// The built-in tools to hand to a session's model.
    pub async fn list_tools(&self, session: &str) -> Result<Vec<Tool>> {
        read(call!(self.ledger.list_tools(v1::ListToolsRequest { session: session.into() }))?.tools)
    }

    /// Says how a question would be shown, or why it would degrade. Stores nothing.
    pub async fn check_form(&self, request: CheckFormRequest) -> Result<CheckFormResponse> {
        let request: v1::CheckFormRequest = request.into_proto();
        read(call!(self.ledger.check_form(request))?)
    }

    /// Figures across sessions, over a range of time.
    pub async fn get_stats(&self, request: GetStatsRequest) -> Result<GetStatsResponse> {
        let request: v1::GetStatsRequest = request.into_proto();
        read(call!(self.ledger.get_stats(request))?)
    }

    /// The policy in force, or an earlier version. It is version 0 on a ledger that has never had one.
    pub async fn get_policy(&self, version: Option<u64>) -> Result<PolicyVersion> {
        read(call!(self.policy.get_policy(v1::GetPolicyRequest { version }))?.policy)
    }

    /// Puts a policy in force, on every server by the time that this returns. Needs the admin role.
    pub async fn put_policy(&self, request: PutPolicyRequest) -> Result<PolicyVersion> {
        let request: v1::PutPolicyRequest = request.into_proto();
        read(call!(writing, self.policy.put_policy(request))?.policy)
    }

    /// One page of the policy's versions, newest first.
    pub async fn list_policies(&self, request: ListPoliciesRequest) -> Result<ListPoliciesResponse> {
        let request: v1::ListPoliciesRequest = request.into_proto();
        read(call!(self.policy.list_policies(request))?)
    }

    /// What a policy would have said of recorded calls. It changes nothing, and needs the admin role.
    pub async fn try_policy(&self, request: TryPolicyRequest) -> Result<TryPolicyResponse> {
        let request: v1::TryPolicyRequest = request.into_proto();
        read(call!(self.policy.try_policy(request))?)
    }

    /// Stores events that a ledger has stored before, as they are. Needs the admin role.
    /// A session that is refused has its error in the reply.
    pub async fn import(&self, events: Vec<Event>) -> Result<ImportResponse> {
        let messages = &import_messages(events);
        let send = || async move { self.0.admin().import(stream::iter(messages.clone())).await };
        read(Retry::writing(&self.0).call(send).await?)
    }

    /// Removes a whole session for good. Needs the admin role.
    pub async fn erase_session(&self, session: &str) -> Result<()> {
        call!(self.admin.erase_session(v1::EraseSessionRequest { session: session.into() })).map(drop)
    }
}

/// The batch as it is sent on every try.
pub(crate) fn with_ids(mut batch: AppendRequest) -> v1::AppendRequest {
    for event in &mut batch.events {
        event.id.get_or_insert_with(|| Uuid::now_v7().to_string());
    }
    batch.into_proto()
}

fn import_messages(events: Vec<Event>) -> Vec<v1::ImportRequest> {
    let (mut messages, mut bytes) = (Vec::<v1::ImportRequest>::new(), 0);
    for event in events {
        let event: v1::Event = event.into_proto();
        let size = event.encoded_len();
        bytes += size;
        match messages.last_mut().filter(|_| bytes <= IMPORT_MESSAGE_BYTES) {
            Some(message) => message.events.push(event),
            None => {
                messages.push(v1::ImportRequest { events: vec![event] });
                bytes = size;
            }
        }
    }
    messages
}

pub(crate) fn only_result(mut reply: AppendResponse) -> Result<AppendResult> {
    reply.results.pop().ok_or_else(|| Error::new(Reason::Internal, "the server's reply has no result"))
}

fn same_part(known: Option<&Part>, found: Part) -> Result<Part> {
    if known.is_none_or(|known| known.opened_at == found.opened_at) {
        return Ok(found);
    }
    let message = format!("part {} was lost in a restore, and its number now names another", found.part);
    Err(Error::new(Reason::PartNotFound, message))
}
