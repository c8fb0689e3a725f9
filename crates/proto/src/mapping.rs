//! Which core type is which message.

use std::collections::BTreeMap;

use interlog_core::model::{
    self, Capture, Data, EndReason, FieldType, Json, Outcome, PartKind, PartState, PolicyOutcome, Reason,
    TailFrame, TailItem, WatchFrame,
};

use crate::convert::{Convert, Malformed, enums, messages, required};
use crate::events::event_type;
use crate::v1::{self, append_stream_response, tail_response, watch_response};

enums! {
    Action { Accept Decline Cancel }
    Audience { Requester }
    Capture { Full KeysOnly }
    Channel { Text Reasoning }
    ElicitationKind { Form Questions Prompt Url }
    EndReason { Closed Erased Shutdown }
    FieldFormat { Date DateTime Email Uri Multiline Cron }
    FieldType { String Number Integer Boolean }
    OptionKind { AllowOnce AllowAlways RejectOnce RejectAlways }
    Origin { Beginning Now }
    PartKind { Text Tool Form Questions Prompt Url }
    PendingOrder { Age Deadline }
    PolicyOutcome { Allow Ask Deny }
    PartState {
        Pending Parked Approved Running Submitted Declined Cancelled Succeeded Failed Skipped
        Expired Superseded Withdrawn Unavailable Degraded NotHandled Unknown
    }
    Rating { Worked Partly Failed }
    SessionOrder { Name Newest }
    SessionState { Open Waiting Closed }
}

messages! {
    Form { message context url fields warnings }
    Field {
        name label description r#type(FieldType::String) format(None)
        required nullable default choices multiple allow_other decimal
        minimum maximum exclusive_minimum exclusive_maximum multiple_of min_length max_length
        min_items max_items unique_items patterns hints
    }
    Choice { value label description }

    NewEvent { id data .. }
    Ruling {
        form output error expires_at reused_from approved_by duration_ms guidance values_dropped settings edited
        warnings policy judged_under person ..
    }
    Person { name groups subject guest .. }
    Judgement {
        version rule outcome(PolicyOutcome::Deny) approvers approvals message failed breach people requester
        exclude_requester expires_in_ms escalates_at escalate_to escalation_people ..
    }
    SessionConfigured { title parent labels headless capture mode tool_modes meta_tools requester .. }
    Settings { title parent labels headless capture(Capture::KeysOnly) mode tool_modes meta_tools requester .. }
    TurnStarted { text supersede attributes keep_approved .. }
    TurnEnded { reason usage .. }
    Text { message_id delta channel agent low_surrogate high_surrogate .. }
    RenderHint { call_id part render .. }
    ToolStarted {
        call_id tool args arg_keys via agent attributes render client require_confirmation
        input_schema options reuse_approval expires_in_ms occurrence key effect_key obey_policy observed audience ..
    }
    PermissionOption { id name kind }
    ToolClaimed { call_id part args worker .. }
    ToolProgress { call_id part message done total output worker .. }
    ToolEnded { call_id part ok skipped cancelled output error duration_ms worker result_lost usage .. }
    Elicitation { call_id kind payload tool agent expires_in_ms occurrence attributes key audience .. }
    Answer { part action content option message once seen_seq on_behalf_of .. }
    ApprovalRevoked { part .. }
    PartClosed { part state reason .. }
    Feedback { rating tool part note .. }
    ToolRequested { name description example_call .. }
    SessionClosed { reason .. }
    Guidance { tool reason when }

    Part {
        session part turn kind(PartKind::Tool) state(Some(PartState::Unknown)) agent opened_at opened_by
        message_id channel(None) text
        call_id tool args arg_keys via attributes render_kind render client values_dropped
        require_confirmation input_schema options(Vec::new()) option approved_args edited approved_by approved_at
        reused_from claimed_at worker message context url fields warnings expires_at
        output error guidance settled_by settled_at reason wait_ms ended_at duration_ms
        key effect_key outcome reuse_approval standing revoked_by revoked_at as_asked as_answered restored_at
        policy votes edited_args edited_by audience(None) settled_via imported progress usage ..
    }
    CallProgress { message done total output updated_at .. }
    ProgressDelta { part progress .. }
    Decision { seq time person via action message edited title part .. }
    Vote { actor time message via groups guest .. }
    Imported { by at .. }
    Presentation { render title labels .. }
    Turn { turn text started_at ended_at end_reason render_map usage .. }
    View { session last_seq turn awaiting_human resume_due closed settings parts turns meta_events next_page_token imported .. }
    Change { part delta turns settings awaiting_human resume_due imported progress .. }
    TextDelta { part text }
    SessionInfo { session title parent labels last_seq turn waiting closed created_at updated_at imported hit .. }
    Hit { place turn part seq time before text after .. }
    Error { reason message part fields event .. }

    AppendResponse { results last_seq policy_version .. }
    AppendResult { seq turn part state(Some(PartState::Unknown)) duplicate guidance may_run args_differ dropped .. }
    GetSessionRequest { session at_seq at_time limit page_token .. }
    ReadEventsRequest { session after_seq limit .. }
    ReadEventsResponse { events last_seq imported .. }
    LookupRequest { session tool args occurrence turn .. }
    LookupResponse { part approval .. }
    Approval { approved part turn }
    WaitPartRequest { session part wait_ms .. }
    WatchRequest { session after_seq epoch .. }
    Update { event change .. }
    TailRequest { cursor checkpoint from types session_prefix include_values .. }
    Erasure { session time actor }
    Damage { entries sessions .. }
    ListPendingRequest { root session_prefix limit page_token tool actor agent kind labels for_me search order .. }
    ListPendingResponse { parts next_page_token damaged_sessions total .. }
    ListDecisionsRequest { session_prefix person mine action tool labels since until limit page_token .. }
    ListDecisionsResponse { decisions next_page_token damaged_sessions .. }
    ListSessionsRequest {
        session_prefix order limit page_token labels session_state tool state kind require_confirmation
        degradation feedback_on requested_tool since until search parent root text ..
    }
    ListPartsRequest {
        session_prefix tool state kind actor agent decided_by action rule labels since until limit page_token ..
    }
    ListPartsResponse { parts next_page_token damaged_sessions .. }
    ListSessionsResponse { sessions next_page_token damaged_sessions .. }
    Tool { name description input_schema }
    CheckFormResponse { form error }
    ImportResponse { results .. }
    ImportResult { session stored skipped error .. }

    GetStatsRequest { session_prefix since until labels step_ms .. }
    GetStatsResponse {
        sessions calls tools questions approvals approvals_by_tool degradations feedback missing_tools truncated
        damaged_sessions rules trend people agents labels days usage usage_by_tool ..
    }
    TrendPoint { start calls failed questions asked approved declined wait_p50_ms usage .. }
    PersonStats { person decisions accepted declined cancelled edited wait_p50_ms wait_p95_ms .. }
    GroupStats { name calls failed questions asked approved declined wait_p50_ms usage .. }
    ToolUsage { tool usage .. }
    RuleStats {
        rule calls allowed asked denied errors breaches approved declined waiting votes votes_needed wait_p50_ms usage ..
    }
    ToolStats { tool calls succeeded failed skipped failure_rate skip_rate duration_p50_ms duration_p95_ms }
    QuestionStats { kind(PartKind::Form) asked answered outcomes wait_p50_ms wait_p95_ms }
    StateCount { state(PartState::Unknown) count }
    ApprovalStats {
        tool asked approved edited declined cancelled reused approval_rate edit_rate wait_p50_ms wait_p95_ms
    }
    DegradationStats { reason count }
    FeedbackStats { tool worked partly failed }
    MissingTool { name requests sessions description }

    PolicyVersion { version hash applied_by applied_at text groups rules warnings people .. }
    PolicyRule {
        name tools when then(PolicyOutcome::Deny) approvers approvals exclude_requester expires_in_ms
        escalate_after_ms escalate_to message ..
    }
    GetPolicyRequest { version .. }
    PutPolicyRequest { text expected_version .. }
    ListPoliciesRequest { before_version limit .. }
    ListPoliciesResponse { versions .. }
    TryPolicyRequest { text session_prefix since until .. }
    TryPolicyResponse { calls unjudged rules warnings damaged_sessions .. }
    RuleTrial { rule allow ask deny differ errors examples .. }
    TrialError { error count .. }
    TrialExample { session part tool was would differs error .. }

    GetCallerResponse { actor role person groups session_prefix own_sessions session expires_at .. }
    TokenInfo { name role state session_prefix own_sessions created_at expires_at revoked_at .. }
    CreateTokenRequest { name role session_prefix expires_in_ms own_sessions .. }
    CreateTokenResponse { token info .. }
    ListTokensResponse { tokens .. }
    RotateTokenRequest { name overlap_ms expires_in_ms .. }
    RotateTokenResponse { token info .. }
    RevokeTokenRequest { name withdraw .. }
    CreateGuestRequest { session person expires_in_ms .. }
    CreateGuestResponse { token expires_at .. }
    AuditRecord { number time actor action subject detail .. }
    ListAuditRequest { before limit .. }
    ListAuditResponse { records next_before .. }

    NoticeChannel { name holder held_until state backlog oldest_due sent failures fault .. }
    HoldChannelsRequest { holder channels renew release .. }
    HoldChannelsResponse { held channels .. }
    ListChannelsResponse { channels .. }
}

required!(model::ApprovalStats => v1::ApprovalStats);
required!(model::PolicyVersion => v1::PolicyVersion);
required!(model::TokenInfo => v1::TokenInfo);
required!(model::CallProgress => v1::CallProgress);
required!(model::Event => v1::Event);
required!(model::Change => v1::Change);
required!(model::Settings => v1::Settings);
required!(model::Part => v1::Part);
required!(model::View => v1::View);
required!(model::AppendRequest => v1::AppendRequest);

macro_rules! wrapped {
    ($($core:ty => $proto:ident),+) => {$(
        impl Convert<v1::$proto> for $core {
            fn into_proto(self) -> v1::$proto {
                v1::$proto { values: self.into_proto() }
            }

            fn from_proto(proto: v1::$proto) -> Result<Self, Malformed> {
                Self::from_proto(proto.values)
            }
        }
    )+};
}

wrapped!(Vec<String> => Names, model::TextMap => Labels, BTreeMap<String, Vec<String>> => ToolModes);

impl Convert<i32> for Outcome {
    fn into_proto(self) -> i32 {
        i32::from(match self {
            Self::Succeeded => v1::Outcome::Succeeded,
            Self::ResultLost => v1::Outcome::ResultLost,
            Self::Failed => v1::Outcome::Failed,
            Self::Declined => v1::Outcome::Declined,
            Self::NotRun => v1::Outcome::NotRun,
            Self::Unknown | Self::Unrecognized => v1::Outcome::Unknown,
        })
    }

    fn from_proto(number: i32) -> Result<Self, Malformed> {
        Ok(Self::ALL.iter().copied().find(|known| known.into_proto() == number).unwrap_or(Self::Unrecognized))
    }
}

impl Convert<v1::AppendRequest> for model::AppendRequest {
    fn into_proto(self) -> v1::AppendRequest {
        let Self { session, events, expected_seq, turn, _non_exhaustive } = self;
        v1::AppendRequest { session, events: events.into_proto(), expected_seq, turn }
    }

    fn from_proto(proto: v1::AppendRequest) -> Result<Self, Malformed> {
        let v1::AppendRequest { session, events, expected_seq, turn } = proto;
        let read = |(index, mut event): (usize, v1::NewEvent)| {
            // A payload that is not JSON is the model's mistake, to be recorded as degraded.
            let payload = match &mut event.data {
                Some(v1::new_event::Data::Elicitation(question)) => question.payload.take(),
                _ => None,
            };
            let kind = event.data.as_ref().map(event_type);
            let (id, mut data) = (event.id, Data::from_proto(event.data));
            if let Ok(Data::Elicitation(question)) = &mut data {
                question.payload = payload.as_deref().map(Json::or_string);
            }
            let data = data.map_err(|fault| if kind.is_some() { fault } else { fault.in_field("data") });
            Ok(model::NewEvent {
                id,
                ..model::NewEvent::new(data.map_err(|fault| fault.in_event(index, kind))?)
            })
        };
        let events = events.into_iter().enumerate().map(read).collect::<Result<_, _>>()?;
        Ok(Self { session, events, expected_seq, turn, _non_exhaustive: () })
    }
}

impl Convert<v1::CheckFormRequest> for model::CheckFormRequest {
    fn into_proto(self) -> v1::CheckFormRequest {
        v1::CheckFormRequest { kind: self.kind.into_proto(), payload: self.payload.into() }
    }

    fn from_proto(proto: v1::CheckFormRequest) -> Result<Self, Malformed> {
        let kind = Convert::from_proto(proto.kind).map_err(|fault| fault.in_field("kind"))?;
        Ok(Self { kind, payload: Json::or_string(&proto.payload) })
    }
}

const REASON_PREFIX: &str = "ERROR_REASON_";

impl Convert<i32> for Reason {
    fn into_proto(self) -> i32 {
        v1::ErrorReason::from_str_name(&format!("{REASON_PREFIX}{self}")).unwrap_or_default().into()
    }

    fn from_proto(number: i32) -> Result<Self, Malformed> {
        let known = v1::ErrorReason::try_from(number).ok();
        // A newer server's reason must not hide its message.
        Ok(known
            .and_then(|known| known.as_str_name().strip_prefix(REASON_PREFIX)?.parse().ok())
            .unwrap_or(Self::Internal))
    }
}

impl Convert<v1::AppendStreamResponse> for model::Result<model::AppendResponse> {
    fn into_proto(self) -> v1::AppendStreamResponse {
        let outcome = match self {
            Ok(reply) => append_stream_response::Outcome::Reply(reply.into_proto()),
            Err(error) => append_stream_response::Outcome::Error(error.into_proto()),
        };
        v1::AppendStreamResponse { outcome: Some(outcome) }
    }

    fn from_proto(proto: v1::AppendStreamResponse) -> Result<Self, Malformed> {
        Ok(match proto.outcome.ok_or_else(|| Malformed::missing().in_field("outcome"))? {
            append_stream_response::Outcome::Reply(reply) => Ok(Convert::from_proto(reply)?),
            append_stream_response::Outcome::Error(error) => Err(Convert::from_proto(error)?),
        })
    }
}

impl Convert<watch_response::Frame> for WatchFrame {
    fn into_proto(self) -> watch_response::Frame {
        use watch_response::Frame;
        match self {
            Self::Snapshot(page) => Frame::Snapshot(page.into_proto()),
            Self::Update(update) => Frame::Update(update.into_proto()),
            Self::CaughtUp { seq } => Frame::CaughtUp(v1::Mark { seq }),
            Self::Heartbeat { seq } => Frame::Heartbeat(v1::Mark { seq }),
            Self::End { reason } => Frame::End(v1::End { reason: reason.into_proto() }),
            Self::Unrecognized => Frame::Heartbeat(v1::Mark::default()),
        }
    }

    fn from_proto(proto: watch_response::Frame) -> Result<Self, Malformed> {
        use watch_response::Frame;
        Ok(match proto {
            Frame::Snapshot(page) => Self::Snapshot(Convert::from_proto(page)?),
            Frame::Update(update) => Self::Update(Convert::from_proto(update)?),
            Frame::CaughtUp(v1::Mark { seq }) => Self::CaughtUp { seq },
            Frame::Heartbeat(v1::Mark { seq }) => Self::Heartbeat { seq },
            Frame::End(end) => Self::End {
                reason: Convert::from_proto(end.reason)
                    .or_else(|fault| fault.pass_over(EndReason::Closed))?,
            },
        })
    }
}

impl Convert<v1::TailResponse> for TailFrame {
    fn into_proto(self) -> v1::TailResponse {
        use tail_response::Frame;
        let mut damaged = None;
        let frame = match self.item {
            TailItem::Event(event) => Frame::Event(event.into_proto()),
            TailItem::Erased(erasure) => Frame::Erased(erasure.into_proto()),
            TailItem::Damaged(damage) => {
                damaged = Some(damage.into_proto());
                Frame::Heartbeat(v1::Progress {})
            }
            TailItem::CaughtUp {} => Frame::CaughtUp(v1::Progress {}),
            TailItem::Heartbeat {} | TailItem::Unrecognized => Frame::Heartbeat(v1::Progress {}),
        };
        v1::TailResponse {
            cursor: self.cursor,
            frame: Some(frame),
            damaged,
            imported: self.imported.into_proto(),
        }
    }

    fn from_proto(proto: v1::TailResponse) -> Result<Self, Malformed> {
        use tail_response::Frame;
        let item = match proto.frame {
            Some(Frame::Event(event)) => TailItem::Event(Convert::from_proto(event)?),
            Some(Frame::Erased(erasure)) => TailItem::Erased(Convert::from_proto(erasure)?),
            Some(Frame::CaughtUp(_)) => TailItem::CaughtUp {},
            // Of a newer server's kind of frame, only the cursor is of use.
            Some(Frame::Heartbeat(_)) | None => proto
                .damaged
                .map(Convert::from_proto)
                .transpose()?
                .map_or(TailItem::Heartbeat {}, TailItem::Damaged),
        };
        Ok(Self { imported: Convert::from_proto(proto.imported)?, ..Self::new(proto.cursor, item) })
    }
}
