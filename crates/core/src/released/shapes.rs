//! The fields and variants that the first release had. Nothing here may change.
#![expect(missing_docs, reason = "each field is documented once, in proto/interlog/v1")]

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::convert::{Twin, both_ways, serde_as_model, structs};
use crate::model::{
    self, Action, Approval, ApprovalStats, Capture, Channel, DegradationStats, ElicitationKind, EndReason,
    Erasure, FeedbackStats, Field, FieldErrors, Form, Guidance, Json, MissingTool, Origin, PartKind,
    PartState, PermissionOption, QuestionStats, Rating, Reason, SessionOrder, SessionState, TextDelta,
    TextMap, Time, ToolStats,
};
use crate::named::named_enum;
use crate::wording;

structs! {
    SessionConfigured (Default, Hash) {
        title: Option<String>, parent: Option<String>, labels: Option<TextMap>, headless: Option<bool>,
        capture: Option<Capture>, mode: Option<String>, tool_modes: Option<BTreeMap<String, Vec<String>>>,
        meta_tools: Option<Vec<String>>,
    }
    TurnStarted (Default, Hash) { text: Option<String>, supersede: bool, attributes: TextMap }
    TurnEnded (Default, Hash) { reason: Option<String> }
    Text (Default, Hash) {
        message_id: String, delta: String, channel: Option<Channel>, agent: Option<String>,
    }
    RenderHint (Hash) { call_id: Option<String>, part: Option<u64>, render: Json }
    ToolStarted (Default, Hash) {
        call_id: String, tool: String, args: Option<Json>, arg_keys: Vec<String>, via: Option<String>,
        agent: Option<String>, attributes: TextMap, render: Option<Json>, client: bool,
        require_confirmation: bool, input_schema: Option<Json>, options: Vec<PermissionOption>,
        reuse_approval: bool, expires_in_ms: Option<u64>, occurrence: Option<u64>,
    }
    ToolClaimed (Default, Hash) {
        call_id: Option<String>, part: Option<u64>, args: Option<Json>, worker: Option<String>,
    }
    Elicitation (Default, Hash) {
        call_id: String, kind: ElicitationKind, payload: Option<Json>, tool: Option<String>,
        agent: Option<String>, expires_in_ms: Option<u64>, occurrence: Option<u64>, attributes: TextMap,
    }
    Answer (Hash) {
        part: u64, action: Action, content: Option<Json>, option: Option<String>, message: Option<String>,
    }
    PartClosed (Hash) { part: u64, state: PartState, reason: Option<String> }
    Feedback (Hash) { rating: Rating, tool: Option<String>, part: Option<u64>, note: Option<String> }
    ToolRequested (Default, Hash) { name: String, description: String, example_call: Option<String> }
    SessionClosed (Default, Hash) { reason: Option<String> }

    NewEvent { id: Option<String>, data: Data }
    Event {
        session: String, seq: u64, turn: u64, time: Time, actor: String, id: String, data: Data,
        part: Option<u64>, state: Option<PartState>, continues: bool, ruling: Option<Box<Ruling>>,
    }
    Ruling (Default) {
        form: Option<Form>, output: Option<Json>, error: Option<String>, expires_at: Option<Time>,
        reused_from: Option<u64>, approved_by: Option<String>, duration_ms: Option<u64>,
        guidance: Vec<Guidance>, values_dropped: bool, settings: Option<Settings>, edited: bool,
    }
    Part (Default) {
        session: String, part: u64, turn: u64, kind: PartKind, state: Option<PartState>,
        agent: Option<String>, opened_at: Time, opened_by: String, message_id: Option<String>,
        channel: Option<Channel>, text: Option<String>, call_id: Option<String>, tool: Option<String>,
        args: Option<Json>, arg_keys: Vec<String>, via: Option<String>, attributes: TextMap,
        render_kind: Option<String>, render: Option<Json>, client: bool, values_dropped: bool,
        require_confirmation: bool, input_schema: Option<Json>, options: Vec<PermissionOption>,
        option: Option<String>, approved_args: Option<Json>, edited: bool, approved_by: Option<String>,
        approved_at: Option<Time>, reused_from: Option<u64>, claimed_at: Option<Time>, worker: Option<String>,
        message: Option<String>, context: Option<String>, url: Option<String>, fields: Vec<Field>,
        warnings: Vec<String>, expires_at: Option<Time>, output: Option<Json>, error: Option<String>,
        guidance: Vec<Guidance>, settled_by: Option<String>, settled_at: Option<Time>, reason: Option<String>,
        wait_ms: Option<u64>, ended_at: Option<Time>, duration_ms: Option<u64>,
    }
    Turn (Default) {
        turn: u64, text: Option<String>, started_at: Option<Time>, ended_at: Option<Time>,
        end_reason: Option<String>, render_map: BTreeMap<String, Json>,
    }
    Settings (Default) {
        title: Option<String>, parent: Option<String>, labels: TextMap, headless: bool, capture: Capture,
        mode: Option<String>, tool_modes: BTreeMap<String, Vec<String>>, meta_tools: Vec<String>,
    }
    View (Default) {
        session: String, last_seq: u64, turn: u64, awaiting_human: bool, resume_due: bool, closed: bool,
        settings: Settings, parts: Vec<Part>, turns: Vec<Turn>, meta_events: Vec<Event>,
        next_page_token: Option<String>,
    }
    Change (Default) {
        part: Option<Part>, delta: Option<TextDelta>, turns: Vec<Turn>, settings: Option<Settings>,
        awaiting_human: bool, resume_due: bool,
    }
    SessionInfo {
        session: String, title: Option<String>, parent: Option<String>, labels: TextMap, last_seq: u64,
        turn: u64, waiting: u64, closed: bool, created_at: Time, updated_at: Time,
    }
    Update { event: Event, change: Change }
    Error {
        reason: Reason, message: String, part: Option<Box<Part>>, fields: FieldErrors, event: Option<u32>,
    }

    AppendRequest (Default) {
        session: String, events: Vec<NewEvent>, expected_seq: Option<u64>, turn: Option<u64>,
    }
    TailRequest (Default) {
        cursor: Option<String>, checkpoint: Option<String>, from: Option<Origin>, types: Vec<EventType>,
        session_prefix: String, include_values: bool,
    }
    GetSessionRequest (Default) {
        session: String, at_seq: Option<u64>, at_time: Option<Time>, limit: Option<u32>,
        page_token: Option<String>,
    }
    ReadEventsRequest (Default) { session: String, after_seq: u64, limit: Option<u32> }
    LookupRequest (Default) {
        session: String, tool: String, args: Option<Json>, occurrence: u64, turn: Option<u64>,
    }
    WaitPartRequest (Default) { session: String, part: u64, wait_ms: u64 }
    WatchRequest (Default) { session: String, after_seq: Option<u64> }
    ListPendingRequest (Default) {
        root: Option<String>, session_prefix: String, limit: Option<u32>, page_token: Option<String>,
    }
    ListSessionsRequest (Default) {
        session_prefix: String, order: Option<SessionOrder>, limit: Option<u32>, page_token: Option<String>,
        labels: Vec<String>, session_state: Option<SessionState>, tool: Option<String>,
        state: Option<PartState>, kind: Option<PartKind>, require_confirmation: bool,
        degradation: Option<String>, feedback_on: Option<String>, requested_tool: Option<String>,
        since: Option<Time>, until: Option<Time>,
    }
    GetStatsRequest (Default) { session_prefix: String, since: Option<Time>, until: Option<Time> }

    AppendResponse { results: Vec<AppendResult>, last_seq: u64 }
    AppendResult {
        seq: u64, turn: u64, part: Option<u64>, state: Option<PartState>, duplicate: bool,
        guidance: Vec<Guidance>,
    }
    ReadEventsResponse { events: Vec<Event>, last_seq: u64 }
    LookupResponse (Default) { part: Option<Part>, approval: Option<Approval> }
    ListPendingResponse { parts: Vec<Part>, next_page_token: Option<String> }
    ListSessionsResponse { sessions: Vec<SessionInfo>, next_page_token: Option<String> }
    ImportResponse { results: Vec<ImportResult> }
    ImportResult { session: String, stored: u64, skipped: u64, error: Option<Error> }
    TailFrame { cursor: String, item: TailItem }
    GetStatsResponse {
        sessions: u64, calls: u64, tools: Vec<ToolStats>, questions: Vec<QuestionStats>,
        approvals: ApprovalStats, approvals_by_tool: Vec<ApprovalStats>, degradations: Vec<DegradationStats>,
        feedback: Vec<FeedbackStats>, missing_tools: Vec<MissingTool>, truncated: bool,
    }
}

/// [`model::ToolEnded`] as it was first released, when a lost result was told by the wording of its error.
#[derive(Debug, Clone, Default, PartialEq, Hash)]
pub struct ToolEnded {
    pub call_id: Option<String>,
    pub part: Option<u64>,
    pub ok: bool,
    pub skipped: bool,
    pub cancelled: bool,
    pub output: Option<Json>,
    pub error: Option<String>,
    pub duration_ms: Option<u64>,
    pub worker: Option<String>,
}

both_ways!(
    ToolEnded,
    |released| {
        let ToolEnded { call_id, part, ok, skipped, cancelled, output, error, duration_ms, worker } =
            released;
        Self { call_id, part, ok, skipped, cancelled, output, error, duration_ms, worker, ..Self::default() }
    },
    |current| {
        let model::ToolEnded { call_id, part, ok, skipped, cancelled, output, duration_ms, worker, .. } =
            current;
        let error = current.error;
        let error = if current.result_lost { Some(wording::result_lost(error.as_deref())) } else { error };
        Self { call_id, part, ok, skipped, cancelled, output, error, duration_ms, worker }
    }
);

serde_as_model! {
    write: SessionConfigured TurnStarted TurnEnded Text RenderHint ToolStarted ToolClaimed ToolEnded Elicitation Answer
        PartClosed Feedback ToolRequested SessionClosed Data NewEvent Event Ruling Part Turn Settings View Change
        SessionInfo Update Error AppendResponse AppendResult ReadEventsResponse LookupResponse ListPendingResponse
        ListSessionsResponse ImportResponse ImportResult WatchFrame TailFrame TailItem GetStatsResponse;
    read_whole: SessionConfigured TurnStarted TurnEnded Text RenderHint ToolStarted ToolClaimed ToolEnded Elicitation
        Answer PartClosed Feedback ToolRequested SessionClosed GetSessionRequest ReadEventsRequest LookupRequest
        WaitPartRequest WatchRequest ListPendingRequest ListSessionsRequest GetStatsRequest;
    read: Event Ruling Part Turn Settings View Change SessionInfo Update Error AppendResponse AppendResult
        ReadEventsResponse LookupResponse ListPendingResponse ListSessionsResponse ImportResponse ImportResult
        WatchFrame GetStatsResponse;
}

/// An event of a later type reads as a `session_configured` with no field, which changes nothing.
macro_rules! event_types {
    ($($name:ident = $text:literal),+; later: $later_data:pat, $later_type:pat) => {
        named_enum! {
            /// The type of an event.
            EventType { $($name = $text),+ }
        }

        /// What happened.
        #[derive(Debug, Clone, PartialEq, Hash)]
        pub enum Data {
            $($name($name)),+
        }

        impl Data {
            /// The event's type.
            pub const fn event_type(&self) -> EventType {
                match self {
                    $(Self::$name(_) => EventType::$name),+
                }
            }
        }

        $(impl From<$name> for Data {
            fn from(data: $name) -> Self {
                Self::$name(data)
            }
        })+

        both_ways!(Data, |released| match released {
            $(Data::$name(data) => model::Data::$name(data.into())),+
        }, |current| match current {
            $(model::Data::$name(data) => Data::$name(data.into()),)+
            $later_data => SessionConfigured::default().into(),
        });

        both_ways!(EventType, |released| match released {
            $(EventType::$name => model::EventType::$name),+
        }, |current| match current {
            $(model::EventType::$name => EventType::$name,)+
            $later_type => EventType::SessionConfigured,
        });
    };
}

event_types! {
    SessionConfigured = "session_configured", TurnStarted = "turn_started", TurnEnded = "turn_ended", Text = "text",
    RenderHint = "render_hint", ToolStarted = "tool_started", ToolClaimed = "tool_claimed", ToolEnded = "tool_ended",
    Elicitation = "elicitation", Answer = "answer", PartClosed = "part_closed", Feedback = "feedback",
    ToolRequested = "tool_requested", SessionClosed = "session_closed";
    later: model::Data::ApprovalRevoked(_) | model::Data::ToolProgress(_) | model::Data::Unrecognized(_),
        model::EventType::ApprovalRevoked | model::EventType::ToolProgress | model::EventType::Unrecognized
}

/// One frame of a watch.
#[derive(Debug, Clone, PartialEq)]
pub enum WatchFrame {
    Snapshot(Box<View>),
    Update(Box<Update>),
    CaughtUp { seq: u64 },
    Heartbeat { seq: u64 },
    End { reason: EndReason },
}

both_ways!(
    WatchFrame,
    |released| match released {
        WatchFrame::Snapshot(view) => Self::Snapshot(view.into_model()),
        WatchFrame::Update(update) => Self::Update(update.into_model()),
        WatchFrame::CaughtUp { seq } => Self::CaughtUp { seq },
        WatchFrame::Heartbeat { seq } => Self::Heartbeat { seq },
        WatchFrame::End { reason } => Self::End { reason },
    },
    |current| match current {
        model::WatchFrame::Snapshot(view) => Self::Snapshot(Twin::from_model(view)),
        model::WatchFrame::Update(update) => Self::Update(Twin::from_model(update)),
        model::WatchFrame::CaughtUp { seq } => Self::CaughtUp { seq },
        model::WatchFrame::Heartbeat { seq } => Self::Heartbeat { seq },
        model::WatchFrame::End { reason } => Self::End { reason },
        model::WatchFrame::Unrecognized => Self::Heartbeat { seq: 0 },
    }
);

/// What a frame of the feed carries.
#[derive(Debug, Clone, PartialEq)]
pub enum TailItem {
    Event(Box<Event>),
    Erased(Erasure),
    CaughtUp {},
    Heartbeat {},
}

both_ways!(
    TailItem,
    |released| match released {
        TailItem::Event(event) => Self::Event(event.into_model()),
        TailItem::Erased(erasure) => Self::Erased(erasure),
        TailItem::CaughtUp {} => Self::CaughtUp {},
        TailItem::Heartbeat {} => Self::Heartbeat {},
    },
    |current| match current {
        model::TailItem::Event(event) => Self::Event(Twin::from_model(event)),
        model::TailItem::Erased(erasure) => Self::Erased(erasure),
        model::TailItem::CaughtUp {} => Self::CaughtUp {},
        model::TailItem::Heartbeat {} | model::TailItem::Damaged(_) | model::TailItem::Unrecognized =>
            Self::Heartbeat {},
    }
);
