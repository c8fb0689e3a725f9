from google.protobuf import timestamp_pb2 as _timestamp_pb2
from interlog.v1 import events_pb2 as _events_pb2
from interlog.v1 import views_pb2 as _views_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class GetStatsRequest(_message.Message):
    __slots__ = ("session_prefix", "since", "until", "labels", "step_ms")
    SESSION_PREFIX_FIELD_NUMBER: _ClassVar[int]
    SINCE_FIELD_NUMBER: _ClassVar[int]
    UNTIL_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    STEP_MS_FIELD_NUMBER: _ClassVar[int]
    session_prefix: str
    since: _timestamp_pb2.Timestamp
    until: _timestamp_pb2.Timestamp
    labels: _containers.RepeatedScalarFieldContainer[str]
    step_ms: int
    def __init__(self, session_prefix: _Optional[str] = ..., since: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., until: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., labels: _Optional[_Iterable[str]] = ..., step_ms: _Optional[int] = ...) -> None: ...

class GetStatsResponse(_message.Message):
    __slots__ = ("sessions", "calls", "tools", "questions", "approvals", "approvals_by_tool", "degradations", "feedback", "missing_tools", "truncated", "damaged_sessions", "rules", "trend", "people", "agents", "labels", "days", "usage", "usage_by_tool")
    class UsageEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    SESSIONS_FIELD_NUMBER: _ClassVar[int]
    CALLS_FIELD_NUMBER: _ClassVar[int]
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    QUESTIONS_FIELD_NUMBER: _ClassVar[int]
    APPROVALS_FIELD_NUMBER: _ClassVar[int]
    APPROVALS_BY_TOOL_FIELD_NUMBER: _ClassVar[int]
    DEGRADATIONS_FIELD_NUMBER: _ClassVar[int]
    FEEDBACK_FIELD_NUMBER: _ClassVar[int]
    MISSING_TOOLS_FIELD_NUMBER: _ClassVar[int]
    TRUNCATED_FIELD_NUMBER: _ClassVar[int]
    DAMAGED_SESSIONS_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    TREND_FIELD_NUMBER: _ClassVar[int]
    PEOPLE_FIELD_NUMBER: _ClassVar[int]
    AGENTS_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    DAYS_FIELD_NUMBER: _ClassVar[int]
    USAGE_FIELD_NUMBER: _ClassVar[int]
    USAGE_BY_TOOL_FIELD_NUMBER: _ClassVar[int]
    sessions: int
    calls: int
    tools: _containers.RepeatedCompositeFieldContainer[ToolStats]
    questions: _containers.RepeatedCompositeFieldContainer[QuestionStats]
    approvals: ApprovalStats
    approvals_by_tool: _containers.RepeatedCompositeFieldContainer[ApprovalStats]
    degradations: _containers.RepeatedCompositeFieldContainer[DegradationStats]
    feedback: _containers.RepeatedCompositeFieldContainer[FeedbackStats]
    missing_tools: _containers.RepeatedCompositeFieldContainer[MissingTool]
    truncated: bool
    damaged_sessions: _containers.RepeatedScalarFieldContainer[str]
    rules: _containers.RepeatedCompositeFieldContainer[RuleStats]
    trend: _containers.RepeatedCompositeFieldContainer[TrendPoint]
    people: _containers.RepeatedCompositeFieldContainer[PersonStats]
    agents: _containers.RepeatedCompositeFieldContainer[GroupStats]
    labels: _containers.RepeatedCompositeFieldContainer[GroupStats]
    days: _containers.RepeatedCompositeFieldContainer[GroupStats]
    usage: _containers.ScalarMap[str, str]
    usage_by_tool: _containers.RepeatedCompositeFieldContainer[ToolUsage]
    def __init__(self, sessions: _Optional[int] = ..., calls: _Optional[int] = ..., tools: _Optional[_Iterable[_Union[ToolStats, _Mapping]]] = ..., questions: _Optional[_Iterable[_Union[QuestionStats, _Mapping]]] = ..., approvals: _Optional[_Union[ApprovalStats, _Mapping]] = ..., approvals_by_tool: _Optional[_Iterable[_Union[ApprovalStats, _Mapping]]] = ..., degradations: _Optional[_Iterable[_Union[DegradationStats, _Mapping]]] = ..., feedback: _Optional[_Iterable[_Union[FeedbackStats, _Mapping]]] = ..., missing_tools: _Optional[_Iterable[_Union[MissingTool, _Mapping]]] = ..., truncated: bool = ..., damaged_sessions: _Optional[_Iterable[str]] = ..., rules: _Optional[_Iterable[_Union[RuleStats, _Mapping]]] = ..., trend: _Optional[_Iterable[_Union[TrendPoint, _Mapping]]] = ..., people: _Optional[_Iterable[_Union[PersonStats, _Mapping]]] = ..., agents: _Optional[_Iterable[_Union[GroupStats, _Mapping]]] = ..., labels: _Optional[_Iterable[_Union[GroupStats, _Mapping]]] = ..., days: _Optional[_Iterable[_Union[GroupStats, _Mapping]]] = ..., usage: _Optional[_Mapping[str, str]] = ..., usage_by_tool: _Optional[_Iterable[_Union[ToolUsage, _Mapping]]] = ...) -> None: ...

class TrendPoint(_message.Message):
    __slots__ = ("start", "calls", "failed", "questions", "asked", "approved", "declined", "wait_p50_ms", "usage")
    class UsageEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    START_FIELD_NUMBER: _ClassVar[int]
    CALLS_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    QUESTIONS_FIELD_NUMBER: _ClassVar[int]
    ASKED_FIELD_NUMBER: _ClassVar[int]
    APPROVED_FIELD_NUMBER: _ClassVar[int]
    DECLINED_FIELD_NUMBER: _ClassVar[int]
    WAIT_P50_MS_FIELD_NUMBER: _ClassVar[int]
    USAGE_FIELD_NUMBER: _ClassVar[int]
    start: _timestamp_pb2.Timestamp
    calls: int
    failed: int
    questions: int
    asked: int
    approved: int
    declined: int
    wait_p50_ms: int
    usage: _containers.ScalarMap[str, str]
    def __init__(self, start: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., calls: _Optional[int] = ..., failed: _Optional[int] = ..., questions: _Optional[int] = ..., asked: _Optional[int] = ..., approved: _Optional[int] = ..., declined: _Optional[int] = ..., wait_p50_ms: _Optional[int] = ..., usage: _Optional[_Mapping[str, str]] = ...) -> None: ...

class RuleStats(_message.Message):
    __slots__ = ("rule", "calls", "allowed", "asked", "denied", "errors", "breaches", "approved", "declined", "waiting", "votes", "votes_needed", "wait_p50_ms", "usage")
    class UsageEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    RULE_FIELD_NUMBER: _ClassVar[int]
    CALLS_FIELD_NUMBER: _ClassVar[int]
    ALLOWED_FIELD_NUMBER: _ClassVar[int]
    ASKED_FIELD_NUMBER: _ClassVar[int]
    DENIED_FIELD_NUMBER: _ClassVar[int]
    ERRORS_FIELD_NUMBER: _ClassVar[int]
    BREACHES_FIELD_NUMBER: _ClassVar[int]
    APPROVED_FIELD_NUMBER: _ClassVar[int]
    DECLINED_FIELD_NUMBER: _ClassVar[int]
    WAITING_FIELD_NUMBER: _ClassVar[int]
    VOTES_FIELD_NUMBER: _ClassVar[int]
    VOTES_NEEDED_FIELD_NUMBER: _ClassVar[int]
    WAIT_P50_MS_FIELD_NUMBER: _ClassVar[int]
    USAGE_FIELD_NUMBER: _ClassVar[int]
    rule: str
    calls: int
    allowed: int
    asked: int
    denied: int
    errors: int
    breaches: int
    approved: int
    declined: int
    waiting: int
    votes: int
    votes_needed: int
    wait_p50_ms: int
    usage: _containers.ScalarMap[str, str]
    def __init__(self, rule: _Optional[str] = ..., calls: _Optional[int] = ..., allowed: _Optional[int] = ..., asked: _Optional[int] = ..., denied: _Optional[int] = ..., errors: _Optional[int] = ..., breaches: _Optional[int] = ..., approved: _Optional[int] = ..., declined: _Optional[int] = ..., waiting: _Optional[int] = ..., votes: _Optional[int] = ..., votes_needed: _Optional[int] = ..., wait_p50_ms: _Optional[int] = ..., usage: _Optional[_Mapping[str, str]] = ...) -> None: ...

class ToolStats(_message.Message):
    __slots__ = ("tool", "calls", "succeeded", "failed", "skipped", "failure_rate", "skip_rate", "duration_p50_ms", "duration_p95_ms")
    TOOL_FIELD_NUMBER: _ClassVar[int]
    CALLS_FIELD_NUMBER: _ClassVar[int]
    SUCCEEDED_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_FIELD_NUMBER: _ClassVar[int]
    FAILURE_RATE_FIELD_NUMBER: _ClassVar[int]
    SKIP_RATE_FIELD_NUMBER: _ClassVar[int]
    DURATION_P50_MS_FIELD_NUMBER: _ClassVar[int]
    DURATION_P95_MS_FIELD_NUMBER: _ClassVar[int]
    tool: str
    calls: int
    succeeded: int
    failed: int
    skipped: int
    failure_rate: float
    skip_rate: float
    duration_p50_ms: int
    duration_p95_ms: int
    def __init__(self, tool: _Optional[str] = ..., calls: _Optional[int] = ..., succeeded: _Optional[int] = ..., failed: _Optional[int] = ..., skipped: _Optional[int] = ..., failure_rate: _Optional[float] = ..., skip_rate: _Optional[float] = ..., duration_p50_ms: _Optional[int] = ..., duration_p95_ms: _Optional[int] = ...) -> None: ...

class QuestionStats(_message.Message):
    __slots__ = ("kind", "asked", "answered", "outcomes", "wait_p50_ms", "wait_p95_ms")
    KIND_FIELD_NUMBER: _ClassVar[int]
    ASKED_FIELD_NUMBER: _ClassVar[int]
    ANSWERED_FIELD_NUMBER: _ClassVar[int]
    OUTCOMES_FIELD_NUMBER: _ClassVar[int]
    WAIT_P50_MS_FIELD_NUMBER: _ClassVar[int]
    WAIT_P95_MS_FIELD_NUMBER: _ClassVar[int]
    kind: _views_pb2.PartKind
    asked: int
    answered: int
    outcomes: _containers.RepeatedCompositeFieldContainer[StateCount]
    wait_p50_ms: int
    wait_p95_ms: int
    def __init__(self, kind: _Optional[_Union[_views_pb2.PartKind, str]] = ..., asked: _Optional[int] = ..., answered: _Optional[int] = ..., outcomes: _Optional[_Iterable[_Union[StateCount, _Mapping]]] = ..., wait_p50_ms: _Optional[int] = ..., wait_p95_ms: _Optional[int] = ...) -> None: ...

class StateCount(_message.Message):
    __slots__ = ("state", "count")
    STATE_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    state: _events_pb2.PartState
    count: int
    def __init__(self, state: _Optional[_Union[_events_pb2.PartState, str]] = ..., count: _Optional[int] = ...) -> None: ...

class ApprovalStats(_message.Message):
    __slots__ = ("tool", "asked", "approved", "edited", "declined", "cancelled", "reused", "approval_rate", "edit_rate", "wait_p50_ms", "wait_p95_ms")
    TOOL_FIELD_NUMBER: _ClassVar[int]
    ASKED_FIELD_NUMBER: _ClassVar[int]
    APPROVED_FIELD_NUMBER: _ClassVar[int]
    EDITED_FIELD_NUMBER: _ClassVar[int]
    DECLINED_FIELD_NUMBER: _ClassVar[int]
    CANCELLED_FIELD_NUMBER: _ClassVar[int]
    REUSED_FIELD_NUMBER: _ClassVar[int]
    APPROVAL_RATE_FIELD_NUMBER: _ClassVar[int]
    EDIT_RATE_FIELD_NUMBER: _ClassVar[int]
    WAIT_P50_MS_FIELD_NUMBER: _ClassVar[int]
    WAIT_P95_MS_FIELD_NUMBER: _ClassVar[int]
    tool: str
    asked: int
    approved: int
    edited: int
    declined: int
    cancelled: int
    reused: int
    approval_rate: float
    edit_rate: float
    wait_p50_ms: int
    wait_p95_ms: int
    def __init__(self, tool: _Optional[str] = ..., asked: _Optional[int] = ..., approved: _Optional[int] = ..., edited: _Optional[int] = ..., declined: _Optional[int] = ..., cancelled: _Optional[int] = ..., reused: _Optional[int] = ..., approval_rate: _Optional[float] = ..., edit_rate: _Optional[float] = ..., wait_p50_ms: _Optional[int] = ..., wait_p95_ms: _Optional[int] = ...) -> None: ...

class DegradationStats(_message.Message):
    __slots__ = ("reason", "count")
    REASON_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    reason: str
    count: int
    def __init__(self, reason: _Optional[str] = ..., count: _Optional[int] = ...) -> None: ...

class FeedbackStats(_message.Message):
    __slots__ = ("tool", "worked", "partly", "failed")
    TOOL_FIELD_NUMBER: _ClassVar[int]
    WORKED_FIELD_NUMBER: _ClassVar[int]
    PARTLY_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    tool: str
    worked: int
    partly: int
    failed: int
    def __init__(self, tool: _Optional[str] = ..., worked: _Optional[int] = ..., partly: _Optional[int] = ..., failed: _Optional[int] = ...) -> None: ...

class MissingTool(_message.Message):
    __slots__ = ("name", "requests", "sessions", "description")
    NAME_FIELD_NUMBER: _ClassVar[int]
    REQUESTS_FIELD_NUMBER: _ClassVar[int]
    SESSIONS_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    name: str
    requests: int
    sessions: int
    description: str
    def __init__(self, name: _Optional[str] = ..., requests: _Optional[int] = ..., sessions: _Optional[int] = ..., description: _Optional[str] = ...) -> None: ...

class PersonStats(_message.Message):
    __slots__ = ("person", "decisions", "accepted", "declined", "cancelled", "edited", "wait_p50_ms", "wait_p95_ms")
    PERSON_FIELD_NUMBER: _ClassVar[int]
    DECISIONS_FIELD_NUMBER: _ClassVar[int]
    ACCEPTED_FIELD_NUMBER: _ClassVar[int]
    DECLINED_FIELD_NUMBER: _ClassVar[int]
    CANCELLED_FIELD_NUMBER: _ClassVar[int]
    EDITED_FIELD_NUMBER: _ClassVar[int]
    WAIT_P50_MS_FIELD_NUMBER: _ClassVar[int]
    WAIT_P95_MS_FIELD_NUMBER: _ClassVar[int]
    person: str
    decisions: int
    accepted: int
    declined: int
    cancelled: int
    edited: int
    wait_p50_ms: int
    wait_p95_ms: int
    def __init__(self, person: _Optional[str] = ..., decisions: _Optional[int] = ..., accepted: _Optional[int] = ..., declined: _Optional[int] = ..., cancelled: _Optional[int] = ..., edited: _Optional[int] = ..., wait_p50_ms: _Optional[int] = ..., wait_p95_ms: _Optional[int] = ...) -> None: ...

class GroupStats(_message.Message):
    __slots__ = ("name", "calls", "failed", "questions", "asked", "approved", "declined", "wait_p50_ms", "usage")
    class UsageEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    CALLS_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    QUESTIONS_FIELD_NUMBER: _ClassVar[int]
    ASKED_FIELD_NUMBER: _ClassVar[int]
    APPROVED_FIELD_NUMBER: _ClassVar[int]
    DECLINED_FIELD_NUMBER: _ClassVar[int]
    WAIT_P50_MS_FIELD_NUMBER: _ClassVar[int]
    USAGE_FIELD_NUMBER: _ClassVar[int]
    name: str
    calls: int
    failed: int
    questions: int
    asked: int
    approved: int
    declined: int
    wait_p50_ms: int
    usage: _containers.ScalarMap[str, str]
    def __init__(self, name: _Optional[str] = ..., calls: _Optional[int] = ..., failed: _Optional[int] = ..., questions: _Optional[int] = ..., asked: _Optional[int] = ..., approved: _Optional[int] = ..., declined: _Optional[int] = ..., wait_p50_ms: _Optional[int] = ..., usage: _Optional[_Mapping[str, str]] = ...) -> None: ...

class ToolUsage(_message.Message):
    __slots__ = ("tool", "usage")
    class UsageEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TOOL_FIELD_NUMBER: _ClassVar[int]
    USAGE_FIELD_NUMBER: _ClassVar[int]
    tool: str
    usage: _containers.ScalarMap[str, str]
    def __init__(self, tool: _Optional[str] = ..., usage: _Optional[_Mapping[str, str]] = ...) -> None: ...
