//! Every field and variant that a program could name in full. One more, or one fewer, and this does not compile.

use interlog_client::types::*;

macro_rules! structs {
    ($($name:ident { $($field:ident)+ })+) => {$(
        const _: fn($name) -> $name = |$name { $($field),+ }| $name { $($field),+ };
    )+};
}

macro_rules! enums {
    ($($name:ident { $($variant:ident)+ })+) => {$(
        const _: fn($name) = |($($name::$variant { .. })|+)| ();
    )+};
}

structs! {
    AppendRequest { session events expected_seq turn }
    TailRequest { cursor checkpoint from types session_prefix include_values }
    CheckFormRequest { kind payload }
    GetSessionRequest { session at_seq at_time limit page_token }
    ReadEventsRequest { session after_seq limit }
    LookupRequest { session tool args occurrence turn }
    WaitPartRequest { session part wait_ms }
    WatchRequest { session after_seq }
    ListPendingRequest { root session_prefix limit page_token }
    ListSessionsRequest { session_prefix order limit page_token labels session_state tool state kind
        require_confirmation degradation feedback_on requested_tool since until }
    GetStatsRequest { session_prefix since until }
    AppendResponse { results last_seq }
    AppendResult { seq turn part state duplicate guidance }
    ReadEventsResponse { events last_seq }
    LookupResponse { part approval }
    Approval { approved part turn }
    ListPendingResponse { parts next_page_token }
    ListSessionsResponse { sessions next_page_token }
    ImportResponse { results }
    ImportResult { session stored skipped error }
    Tool { name description input_schema }
    CheckFormResponse { form error }
    Update { event change }
    Erasure { session time actor }
    TailFrame { cursor item }
    SessionConfigured { title parent labels headless capture mode tool_modes meta_tools }
    TurnStarted { text supersede attributes }
    TurnEnded { reason }
    Text { message_id delta channel agent }
    RenderHint { call_id part render }
    ToolStarted { call_id tool args arg_keys via agent attributes render client require_confirmation
        input_schema options reuse_approval expires_in_ms occurrence }
    PermissionOption { id name kind }
    ToolClaimed { call_id part args worker }
    ToolEnded { call_id part ok skipped cancelled output error duration_ms worker }
    Elicitation { call_id kind payload tool agent expires_in_ms occurrence attributes }
    Answer { part action content option message }
    PartClosed { part state reason }
    Feedback { rating tool part note }
    ToolRequested { name description example_call }
    SessionClosed { reason }
    NewEvent { id data }
    Event { session seq turn time actor id data part state continues ruling }
    Ruling { form output error expires_at reused_from approved_by duration_ms guidance values_dropped settings
        edited }
    Guidance { tool reason when }
    Part { session part turn kind state agent opened_at opened_by message_id channel text call_id tool args
        arg_keys via attributes render_kind render client values_dropped require_confirmation input_schema
        options option approved_args edited approved_by approved_at reused_from claimed_at worker message
        context url fields warnings expires_at output error guidance settled_by settled_at reason wait_ms
        ended_at duration_ms }
    Turn { turn text started_at ended_at end_reason render_map }
    Settings { title parent labels headless capture mode tool_modes meta_tools }
    View { session last_seq turn awaiting_human resume_due closed settings parts turns meta_events
        next_page_token }
    Change { part delta turns settings awaiting_human resume_due }
    TextDelta { part text }
    SessionInfo { session title parent labels last_seq turn waiting closed created_at updated_at }
    Error { reason message part fields event }
    GetStatsResponse { sessions calls tools questions approvals approvals_by_tool degradations feedback
        missing_tools truncated }
    ToolStats { tool calls succeeded failed skipped failure_rate skip_rate duration_p50_ms duration_p95_ms }
    QuestionStats { kind asked answered outcomes wait_p50_ms wait_p95_ms }
    StateCount { state count }
    ApprovalStats { tool asked approved edited declined cancelled reused approval_rate edit_rate wait_p50_ms
        wait_p95_ms }
    DegradationStats { reason count }
    FeedbackStats { tool worked partly failed }
    MissingTool { name requests sessions description }
    Caller { actor role session_prefix }
    Limits { name_bytes event_bytes batch_events batch_bytes json_depth form_fields field_choices
        session_events waiting_parts text_bytes page_items page_bytes wait_ms }
}

enums! {
    WatchFrame { Snapshot Update CaughtUp Heartbeat End }
    TailItem { Event Erased CaughtUp Heartbeat }
    Origin { Beginning Now }
    SessionOrder { Name Newest }
    SessionState { Open Waiting Closed }
    EndReason { Closed Erased Shutdown }
    Action { Accept Decline Cancel }
    OptionKind { AllowOnce AllowAlways RejectOnce RejectAlways }
    Channel { Text Reasoning }
    Capture { Full KeysOnly }
    Rating { Worked Partly Failed }
    PartState { Pending Parked Approved Running Submitted Declined Cancelled Succeeded Failed Skipped Expired
        Superseded Withdrawn Unavailable Degraded NotHandled Unknown }
    PartKind { Text Tool Form Questions Prompt Url }
    Operation { Append Read Observe Checkpoint Administer }
    Role { Agent Responder Reader Telemetry Admin }
    Data { SessionConfigured TurnStarted TurnEnded Text RenderHint ToolStarted ToolClaimed ToolEnded
        Elicitation Answer PartClosed Feedback ToolRequested SessionClosed }
    EventType { SessionConfigured TurnStarted TurnEnded Text RenderHint ToolStarted ToolClaimed ToolEnded
        Elicitation Answer PartClosed Feedback ToolRequested SessionClosed }
}
