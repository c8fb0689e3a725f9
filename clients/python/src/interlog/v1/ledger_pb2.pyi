from google.protobuf import timestamp_pb2 as _timestamp_pb2
from interlog.v1 import errors_pb2 as _errors_pb2
from interlog.v1 import events_pb2 as _events_pb2
from interlog.v1 import forms_pb2 as _forms_pb2
from interlog.v1 import stats_pb2 as _stats_pb2
from interlog.v1 import views_pb2 as _views_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class EndReason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    END_REASON_UNSPECIFIED: _ClassVar[EndReason]
    END_REASON_CLOSED: _ClassVar[EndReason]
    END_REASON_ERASED: _ClassVar[EndReason]
    END_REASON_SHUTDOWN: _ClassVar[EndReason]

class Origin(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ORIGIN_UNSPECIFIED: _ClassVar[Origin]
    ORIGIN_BEGINNING: _ClassVar[Origin]
    ORIGIN_NOW: _ClassVar[Origin]

class PendingOrder(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PENDING_ORDER_UNSPECIFIED: _ClassVar[PendingOrder]
    PENDING_ORDER_AGE: _ClassVar[PendingOrder]
    PENDING_ORDER_DEADLINE: _ClassVar[PendingOrder]

class SessionState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SESSION_STATE_UNSPECIFIED: _ClassVar[SessionState]
    SESSION_STATE_OPEN: _ClassVar[SessionState]
    SESSION_STATE_WAITING: _ClassVar[SessionState]
    SESSION_STATE_CLOSED: _ClassVar[SessionState]

class SessionOrder(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SESSION_ORDER_UNSPECIFIED: _ClassVar[SessionOrder]
    SESSION_ORDER_NAME: _ClassVar[SessionOrder]
    SESSION_ORDER_NEWEST: _ClassVar[SessionOrder]
END_REASON_UNSPECIFIED: EndReason
END_REASON_CLOSED: EndReason
END_REASON_ERASED: EndReason
END_REASON_SHUTDOWN: EndReason
ORIGIN_UNSPECIFIED: Origin
ORIGIN_BEGINNING: Origin
ORIGIN_NOW: Origin
PENDING_ORDER_UNSPECIFIED: PendingOrder
PENDING_ORDER_AGE: PendingOrder
PENDING_ORDER_DEADLINE: PendingOrder
SESSION_STATE_UNSPECIFIED: SessionState
SESSION_STATE_OPEN: SessionState
SESSION_STATE_WAITING: SessionState
SESSION_STATE_CLOSED: SessionState
SESSION_ORDER_UNSPECIFIED: SessionOrder
SESSION_ORDER_NAME: SessionOrder
SESSION_ORDER_NEWEST: SessionOrder

class AppendRequest(_message.Message):
    __slots__ = ("session", "events", "expected_seq", "turn")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_SEQ_FIELD_NUMBER: _ClassVar[int]
    TURN_FIELD_NUMBER: _ClassVar[int]
    session: str
    events: _containers.RepeatedCompositeFieldContainer[_events_pb2.NewEvent]
    expected_seq: int
    turn: int
    def __init__(self, session: _Optional[str] = ..., events: _Optional[_Iterable[_Union[_events_pb2.NewEvent, _Mapping]]] = ..., expected_seq: _Optional[int] = ..., turn: _Optional[int] = ...) -> None: ...

class AppendResponse(_message.Message):
    __slots__ = ("results", "last_seq", "policy_version")
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    LAST_SEQ_FIELD_NUMBER: _ClassVar[int]
    POLICY_VERSION_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedCompositeFieldContainer[AppendResult]
    last_seq: int
    policy_version: int
    def __init__(self, results: _Optional[_Iterable[_Union[AppendResult, _Mapping]]] = ..., last_seq: _Optional[int] = ..., policy_version: _Optional[int] = ...) -> None: ...

class AppendResult(_message.Message):
    __slots__ = ("seq", "turn", "part", "state", "duplicate", "guidance", "may_run", "args_differ", "dropped")
    SEQ_FIELD_NUMBER: _ClassVar[int]
    TURN_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    DUPLICATE_FIELD_NUMBER: _ClassVar[int]
    GUIDANCE_FIELD_NUMBER: _ClassVar[int]
    MAY_RUN_FIELD_NUMBER: _ClassVar[int]
    ARGS_DIFFER_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FIELD_NUMBER: _ClassVar[int]
    seq: int
    turn: int
    part: int
    state: _events_pb2.PartState
    duplicate: bool
    guidance: _containers.RepeatedCompositeFieldContainer[_events_pb2.Guidance]
    may_run: bool
    args_differ: bool
    dropped: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, seq: _Optional[int] = ..., turn: _Optional[int] = ..., part: _Optional[int] = ..., state: _Optional[_Union[_events_pb2.PartState, str]] = ..., duplicate: bool = ..., guidance: _Optional[_Iterable[_Union[_events_pb2.Guidance, _Mapping]]] = ..., may_run: bool = ..., args_differ: bool = ..., dropped: _Optional[_Iterable[int]] = ...) -> None: ...

class AppendStreamRequest(_message.Message):
    __slots__ = ("batch",)
    BATCH_FIELD_NUMBER: _ClassVar[int]
    batch: AppendRequest
    def __init__(self, batch: _Optional[_Union[AppendRequest, _Mapping]] = ...) -> None: ...

class AppendStreamResponse(_message.Message):
    __slots__ = ("reply", "error")
    REPLY_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    reply: AppendResponse
    error: _errors_pb2.Error
    def __init__(self, reply: _Optional[_Union[AppendResponse, _Mapping]] = ..., error: _Optional[_Union[_errors_pb2.Error, _Mapping]] = ...) -> None: ...

class GetSessionRequest(_message.Message):
    __slots__ = ("session", "at_seq", "limit", "page_token", "at_time")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    AT_SEQ_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    AT_TIME_FIELD_NUMBER: _ClassVar[int]
    session: str
    at_seq: int
    limit: int
    page_token: str
    at_time: _timestamp_pb2.Timestamp
    def __init__(self, session: _Optional[str] = ..., at_seq: _Optional[int] = ..., limit: _Optional[int] = ..., page_token: _Optional[str] = ..., at_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class GetSessionResponse(_message.Message):
    __slots__ = ("view",)
    VIEW_FIELD_NUMBER: _ClassVar[int]
    view: _views_pb2.View
    def __init__(self, view: _Optional[_Union[_views_pb2.View, _Mapping]] = ...) -> None: ...

class ReadEventsRequest(_message.Message):
    __slots__ = ("session", "after_seq", "limit")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    AFTER_SEQ_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    session: str
    after_seq: int
    limit: int
    def __init__(self, session: _Optional[str] = ..., after_seq: _Optional[int] = ..., limit: _Optional[int] = ...) -> None: ...

class ReadEventsResponse(_message.Message):
    __slots__ = ("events", "last_seq", "imported")
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    LAST_SEQ_FIELD_NUMBER: _ClassVar[int]
    IMPORTED_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedCompositeFieldContainer[_events_pb2.Event]
    last_seq: int
    imported: _views_pb2.Imported
    def __init__(self, events: _Optional[_Iterable[_Union[_events_pb2.Event, _Mapping]]] = ..., last_seq: _Optional[int] = ..., imported: _Optional[_Union[_views_pb2.Imported, _Mapping]] = ...) -> None: ...

class LookupRequest(_message.Message):
    __slots__ = ("session", "tool", "args", "occurrence", "turn")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    ARGS_FIELD_NUMBER: _ClassVar[int]
    OCCURRENCE_FIELD_NUMBER: _ClassVar[int]
    TURN_FIELD_NUMBER: _ClassVar[int]
    session: str
    tool: str
    args: str
    occurrence: int
    turn: int
    def __init__(self, session: _Optional[str] = ..., tool: _Optional[str] = ..., args: _Optional[str] = ..., occurrence: _Optional[int] = ..., turn: _Optional[int] = ...) -> None: ...

class LookupResponse(_message.Message):
    __slots__ = ("part", "approval")
    PART_FIELD_NUMBER: _ClassVar[int]
    APPROVAL_FIELD_NUMBER: _ClassVar[int]
    part: _views_pb2.Part
    approval: Approval
    def __init__(self, part: _Optional[_Union[_views_pb2.Part, _Mapping]] = ..., approval: _Optional[_Union[Approval, _Mapping]] = ...) -> None: ...

class Approval(_message.Message):
    __slots__ = ("approved", "part", "turn")
    APPROVED_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    TURN_FIELD_NUMBER: _ClassVar[int]
    approved: bool
    part: int
    turn: int
    def __init__(self, approved: bool = ..., part: _Optional[int] = ..., turn: _Optional[int] = ...) -> None: ...

class WaitPartRequest(_message.Message):
    __slots__ = ("session", "part", "wait_ms")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    WAIT_MS_FIELD_NUMBER: _ClassVar[int]
    session: str
    part: int
    wait_ms: int
    def __init__(self, session: _Optional[str] = ..., part: _Optional[int] = ..., wait_ms: _Optional[int] = ...) -> None: ...

class WaitPartResponse(_message.Message):
    __slots__ = ("part",)
    PART_FIELD_NUMBER: _ClassVar[int]
    part: _views_pb2.Part
    def __init__(self, part: _Optional[_Union[_views_pb2.Part, _Mapping]] = ...) -> None: ...

class WatchRequest(_message.Message):
    __slots__ = ("session", "after_seq", "epoch")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    AFTER_SEQ_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    session: str
    after_seq: int
    epoch: str
    def __init__(self, session: _Optional[str] = ..., after_seq: _Optional[int] = ..., epoch: _Optional[str] = ...) -> None: ...

class WatchResponse(_message.Message):
    __slots__ = ("epoch", "snapshot", "update", "caught_up", "heartbeat", "end")
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    UPDATE_FIELD_NUMBER: _ClassVar[int]
    CAUGHT_UP_FIELD_NUMBER: _ClassVar[int]
    HEARTBEAT_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    epoch: str
    snapshot: _views_pb2.View
    update: Update
    caught_up: Mark
    heartbeat: Mark
    end: End
    def __init__(self, epoch: _Optional[str] = ..., snapshot: _Optional[_Union[_views_pb2.View, _Mapping]] = ..., update: _Optional[_Union[Update, _Mapping]] = ..., caught_up: _Optional[_Union[Mark, _Mapping]] = ..., heartbeat: _Optional[_Union[Mark, _Mapping]] = ..., end: _Optional[_Union[End, _Mapping]] = ...) -> None: ...

class Update(_message.Message):
    __slots__ = ("event", "change")
    EVENT_FIELD_NUMBER: _ClassVar[int]
    CHANGE_FIELD_NUMBER: _ClassVar[int]
    event: _events_pb2.Event
    change: _views_pb2.Change
    def __init__(self, event: _Optional[_Union[_events_pb2.Event, _Mapping]] = ..., change: _Optional[_Union[_views_pb2.Change, _Mapping]] = ...) -> None: ...

class Mark(_message.Message):
    __slots__ = ("seq",)
    SEQ_FIELD_NUMBER: _ClassVar[int]
    seq: int
    def __init__(self, seq: _Optional[int] = ...) -> None: ...

class End(_message.Message):
    __slots__ = ("reason",)
    REASON_FIELD_NUMBER: _ClassVar[int]
    reason: EndReason
    def __init__(self, reason: _Optional[_Union[EndReason, str]] = ...) -> None: ...

class TailRequest(_message.Message):
    __slots__ = ("cursor", "checkpoint", "types", "session_prefix", "include_values")
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINT_FIELD_NUMBER: _ClassVar[int]
    FROM_FIELD_NUMBER: _ClassVar[int]
    TYPES_FIELD_NUMBER: _ClassVar[int]
    SESSION_PREFIX_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_VALUES_FIELD_NUMBER: _ClassVar[int]
    cursor: str
    checkpoint: str
    types: _containers.RepeatedScalarFieldContainer[str]
    session_prefix: str
    include_values: bool
    def __init__(self, cursor: _Optional[str] = ..., checkpoint: _Optional[str] = ..., types: _Optional[_Iterable[str]] = ..., session_prefix: _Optional[str] = ..., include_values: bool = ..., **kwargs) -> None: ...

class TailResponse(_message.Message):
    __slots__ = ("cursor", "event", "erased", "caught_up", "heartbeat", "damaged", "imported")
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    EVENT_FIELD_NUMBER: _ClassVar[int]
    ERASED_FIELD_NUMBER: _ClassVar[int]
    CAUGHT_UP_FIELD_NUMBER: _ClassVar[int]
    HEARTBEAT_FIELD_NUMBER: _ClassVar[int]
    DAMAGED_FIELD_NUMBER: _ClassVar[int]
    IMPORTED_FIELD_NUMBER: _ClassVar[int]
    cursor: str
    event: _events_pb2.Event
    erased: Erasure
    caught_up: Progress
    heartbeat: Progress
    damaged: Damage
    imported: _views_pb2.Imported
    def __init__(self, cursor: _Optional[str] = ..., event: _Optional[_Union[_events_pb2.Event, _Mapping]] = ..., erased: _Optional[_Union[Erasure, _Mapping]] = ..., caught_up: _Optional[_Union[Progress, _Mapping]] = ..., heartbeat: _Optional[_Union[Progress, _Mapping]] = ..., damaged: _Optional[_Union[Damage, _Mapping]] = ..., imported: _Optional[_Union[_views_pb2.Imported, _Mapping]] = ...) -> None: ...

class Damage(_message.Message):
    __slots__ = ("entries", "sessions")
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    SESSIONS_FIELD_NUMBER: _ClassVar[int]
    entries: int
    sessions: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, entries: _Optional[int] = ..., sessions: _Optional[_Iterable[str]] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Erasure(_message.Message):
    __slots__ = ("session", "time", "actor")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    ACTOR_FIELD_NUMBER: _ClassVar[int]
    session: str
    time: _timestamp_pb2.Timestamp
    actor: str
    def __init__(self, session: _Optional[str] = ..., time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., actor: _Optional[str] = ...) -> None: ...

class CommitCheckpointRequest(_message.Message):
    __slots__ = ("name", "cursor")
    NAME_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    name: str
    cursor: str
    def __init__(self, name: _Optional[str] = ..., cursor: _Optional[str] = ...) -> None: ...

class CommitCheckpointResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class DeleteCheckpointRequest(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class DeleteCheckpointResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListPendingRequest(_message.Message):
    __slots__ = ("root", "session_prefix", "limit", "page_token", "tool", "actor", "agent", "kind", "labels", "for_me", "search", "order")
    ROOT_FIELD_NUMBER: _ClassVar[int]
    SESSION_PREFIX_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    ACTOR_FIELD_NUMBER: _ClassVar[int]
    AGENT_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    FOR_ME_FIELD_NUMBER: _ClassVar[int]
    SEARCH_FIELD_NUMBER: _ClassVar[int]
    ORDER_FIELD_NUMBER: _ClassVar[int]
    root: str
    session_prefix: str
    limit: int
    page_token: str
    tool: str
    actor: str
    agent: str
    kind: _views_pb2.PartKind
    labels: _containers.RepeatedScalarFieldContainer[str]
    for_me: bool
    search: str
    order: PendingOrder
    def __init__(self, root: _Optional[str] = ..., session_prefix: _Optional[str] = ..., limit: _Optional[int] = ..., page_token: _Optional[str] = ..., tool: _Optional[str] = ..., actor: _Optional[str] = ..., agent: _Optional[str] = ..., kind: _Optional[_Union[_views_pb2.PartKind, str]] = ..., labels: _Optional[_Iterable[str]] = ..., for_me: bool = ..., search: _Optional[str] = ..., order: _Optional[_Union[PendingOrder, str]] = ...) -> None: ...

class ListPendingResponse(_message.Message):
    __slots__ = ("parts", "next_page_token", "damaged_sessions", "total")
    PARTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    DAMAGED_SESSIONS_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    parts: _containers.RepeatedCompositeFieldContainer[_views_pb2.Part]
    next_page_token: str
    damaged_sessions: _containers.RepeatedScalarFieldContainer[str]
    total: int
    def __init__(self, parts: _Optional[_Iterable[_Union[_views_pb2.Part, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., damaged_sessions: _Optional[_Iterable[str]] = ..., total: _Optional[int] = ...) -> None: ...

class ListDecisionsRequest(_message.Message):
    __slots__ = ("session_prefix", "person", "mine", "action", "tool", "labels", "since", "until", "limit", "page_token")
    SESSION_PREFIX_FIELD_NUMBER: _ClassVar[int]
    PERSON_FIELD_NUMBER: _ClassVar[int]
    MINE_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    SINCE_FIELD_NUMBER: _ClassVar[int]
    UNTIL_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    session_prefix: str
    person: str
    mine: bool
    action: _events_pb2.Action
    tool: str
    labels: _containers.RepeatedScalarFieldContainer[str]
    since: _timestamp_pb2.Timestamp
    until: _timestamp_pb2.Timestamp
    limit: int
    page_token: str
    def __init__(self, session_prefix: _Optional[str] = ..., person: _Optional[str] = ..., mine: bool = ..., action: _Optional[_Union[_events_pb2.Action, str]] = ..., tool: _Optional[str] = ..., labels: _Optional[_Iterable[str]] = ..., since: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., until: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., limit: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListDecisionsResponse(_message.Message):
    __slots__ = ("decisions", "next_page_token", "damaged_sessions")
    DECISIONS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    DAMAGED_SESSIONS_FIELD_NUMBER: _ClassVar[int]
    decisions: _containers.RepeatedCompositeFieldContainer[_views_pb2.Decision]
    next_page_token: str
    damaged_sessions: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, decisions: _Optional[_Iterable[_Union[_views_pb2.Decision, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., damaged_sessions: _Optional[_Iterable[str]] = ...) -> None: ...

class ListSessionsRequest(_message.Message):
    __slots__ = ("session_prefix", "order", "limit", "page_token", "labels", "session_state", "tool", "state", "kind", "require_confirmation", "degradation", "feedback_on", "requested_tool", "since", "until", "search", "parent", "root", "text")
    SESSION_PREFIX_FIELD_NUMBER: _ClassVar[int]
    ORDER_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    SESSION_STATE_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    REQUIRE_CONFIRMATION_FIELD_NUMBER: _ClassVar[int]
    DEGRADATION_FIELD_NUMBER: _ClassVar[int]
    FEEDBACK_ON_FIELD_NUMBER: _ClassVar[int]
    REQUESTED_TOOL_FIELD_NUMBER: _ClassVar[int]
    SINCE_FIELD_NUMBER: _ClassVar[int]
    UNTIL_FIELD_NUMBER: _ClassVar[int]
    SEARCH_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    ROOT_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    session_prefix: str
    order: SessionOrder
    limit: int
    page_token: str
    labels: _containers.RepeatedScalarFieldContainer[str]
    session_state: SessionState
    tool: str
    state: _events_pb2.PartState
    kind: _views_pb2.PartKind
    require_confirmation: bool
    degradation: str
    feedback_on: str
    requested_tool: str
    since: _timestamp_pb2.Timestamp
    until: _timestamp_pb2.Timestamp
    search: str
    parent: str
    root: str
    text: str
    def __init__(self, session_prefix: _Optional[str] = ..., order: _Optional[_Union[SessionOrder, str]] = ..., limit: _Optional[int] = ..., page_token: _Optional[str] = ..., labels: _Optional[_Iterable[str]] = ..., session_state: _Optional[_Union[SessionState, str]] = ..., tool: _Optional[str] = ..., state: _Optional[_Union[_events_pb2.PartState, str]] = ..., kind: _Optional[_Union[_views_pb2.PartKind, str]] = ..., require_confirmation: bool = ..., degradation: _Optional[str] = ..., feedback_on: _Optional[str] = ..., requested_tool: _Optional[str] = ..., since: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., until: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., search: _Optional[str] = ..., parent: _Optional[str] = ..., root: _Optional[str] = ..., text: _Optional[str] = ...) -> None: ...

class ListPartsRequest(_message.Message):
    __slots__ = ("session_prefix", "tool", "state", "kind", "actor", "agent", "decided_by", "action", "rule", "labels", "since", "until", "limit", "page_token")
    SESSION_PREFIX_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    ACTOR_FIELD_NUMBER: _ClassVar[int]
    AGENT_FIELD_NUMBER: _ClassVar[int]
    DECIDED_BY_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    RULE_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    SINCE_FIELD_NUMBER: _ClassVar[int]
    UNTIL_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    session_prefix: str
    tool: str
    state: _events_pb2.PartState
    kind: _views_pb2.PartKind
    actor: str
    agent: str
    decided_by: str
    action: _events_pb2.Action
    rule: str
    labels: _containers.RepeatedScalarFieldContainer[str]
    since: _timestamp_pb2.Timestamp
    until: _timestamp_pb2.Timestamp
    limit: int
    page_token: str
    def __init__(self, session_prefix: _Optional[str] = ..., tool: _Optional[str] = ..., state: _Optional[_Union[_events_pb2.PartState, str]] = ..., kind: _Optional[_Union[_views_pb2.PartKind, str]] = ..., actor: _Optional[str] = ..., agent: _Optional[str] = ..., decided_by: _Optional[str] = ..., action: _Optional[_Union[_events_pb2.Action, str]] = ..., rule: _Optional[str] = ..., labels: _Optional[_Iterable[str]] = ..., since: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., until: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., limit: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListPartsResponse(_message.Message):
    __slots__ = ("parts", "next_page_token", "damaged_sessions")
    PARTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    DAMAGED_SESSIONS_FIELD_NUMBER: _ClassVar[int]
    parts: _containers.RepeatedCompositeFieldContainer[_views_pb2.Part]
    next_page_token: str
    damaged_sessions: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, parts: _Optional[_Iterable[_Union[_views_pb2.Part, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., damaged_sessions: _Optional[_Iterable[str]] = ...) -> None: ...

class ListSessionsResponse(_message.Message):
    __slots__ = ("sessions", "next_page_token", "damaged_sessions")
    SESSIONS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    DAMAGED_SESSIONS_FIELD_NUMBER: _ClassVar[int]
    sessions: _containers.RepeatedCompositeFieldContainer[_views_pb2.SessionInfo]
    next_page_token: str
    damaged_sessions: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, sessions: _Optional[_Iterable[_Union[_views_pb2.SessionInfo, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., damaged_sessions: _Optional[_Iterable[str]] = ...) -> None: ...

class ListToolsRequest(_message.Message):
    __slots__ = ("session",)
    SESSION_FIELD_NUMBER: _ClassVar[int]
    session: str
    def __init__(self, session: _Optional[str] = ...) -> None: ...

class ListToolsResponse(_message.Message):
    __slots__ = ("tools",)
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    tools: _containers.RepeatedCompositeFieldContainer[Tool]
    def __init__(self, tools: _Optional[_Iterable[_Union[Tool, _Mapping]]] = ...) -> None: ...

class Tool(_message.Message):
    __slots__ = ("name", "description", "input_schema")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    INPUT_SCHEMA_FIELD_NUMBER: _ClassVar[int]
    name: str
    description: str
    input_schema: str
    def __init__(self, name: _Optional[str] = ..., description: _Optional[str] = ..., input_schema: _Optional[str] = ...) -> None: ...

class CheckFormRequest(_message.Message):
    __slots__ = ("kind", "payload")
    KIND_FIELD_NUMBER: _ClassVar[int]
    PAYLOAD_FIELD_NUMBER: _ClassVar[int]
    kind: _forms_pb2.ElicitationKind
    payload: str
    def __init__(self, kind: _Optional[_Union[_forms_pb2.ElicitationKind, str]] = ..., payload: _Optional[str] = ...) -> None: ...

class CheckFormResponse(_message.Message):
    __slots__ = ("form", "error")
    FORM_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    form: _forms_pb2.Form
    error: str
    def __init__(self, form: _Optional[_Union[_forms_pb2.Form, _Mapping]] = ..., error: _Optional[str] = ...) -> None: ...
