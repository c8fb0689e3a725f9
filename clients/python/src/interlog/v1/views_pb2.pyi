from google.protobuf import timestamp_pb2 as _timestamp_pb2
from interlog.v1 import events_pb2 as _events_pb2
from interlog.v1 import forms_pb2 as _forms_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Outcome(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    OUTCOME_UNSPECIFIED: _ClassVar[Outcome]
    OUTCOME_SUCCEEDED: _ClassVar[Outcome]
    OUTCOME_RESULT_LOST: _ClassVar[Outcome]
    OUTCOME_FAILED: _ClassVar[Outcome]
    OUTCOME_DECLINED: _ClassVar[Outcome]
    OUTCOME_NOT_RUN: _ClassVar[Outcome]
    OUTCOME_UNKNOWN: _ClassVar[Outcome]

class PartKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PART_KIND_UNSPECIFIED: _ClassVar[PartKind]
    PART_KIND_TEXT: _ClassVar[PartKind]
    PART_KIND_TOOL: _ClassVar[PartKind]
    PART_KIND_FORM: _ClassVar[PartKind]
    PART_KIND_QUESTIONS: _ClassVar[PartKind]
    PART_KIND_PROMPT: _ClassVar[PartKind]
    PART_KIND_URL: _ClassVar[PartKind]
OUTCOME_UNSPECIFIED: Outcome
OUTCOME_SUCCEEDED: Outcome
OUTCOME_RESULT_LOST: Outcome
OUTCOME_FAILED: Outcome
OUTCOME_DECLINED: Outcome
OUTCOME_NOT_RUN: Outcome
OUTCOME_UNKNOWN: Outcome
PART_KIND_UNSPECIFIED: PartKind
PART_KIND_TEXT: PartKind
PART_KIND_TOOL: PartKind
PART_KIND_FORM: PartKind
PART_KIND_QUESTIONS: PartKind
PART_KIND_PROMPT: PartKind
PART_KIND_URL: PartKind

class Part(_message.Message):
    __slots__ = ("session", "part", "turn", "kind", "state", "agent", "opened_at", "opened_by", "message_id", "channel", "text", "call_id", "tool", "args", "arg_keys", "via", "attributes", "render_kind", "render", "client", "values_dropped", "require_confirmation", "input_schema", "options", "option", "approved_args", "edited", "approved_by", "approved_at", "reused_from", "claimed_at", "worker", "message", "context", "url", "fields", "warnings", "expires_at", "output", "error", "guidance", "settled_by", "settled_at", "reason", "wait_ms", "ended_at", "duration_ms", "key", "effect_key", "outcome", "reuse_approval", "standing", "revoked_by", "revoked_at", "as_asked", "as_answered", "restored_at", "policy", "votes", "edited_args", "edited_by", "audience", "settled_via", "imported", "progress", "usage")
    class AttributesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class UsageEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    SESSION_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    TURN_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    AGENT_FIELD_NUMBER: _ClassVar[int]
    OPENED_AT_FIELD_NUMBER: _ClassVar[int]
    OPENED_BY_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_ID_FIELD_NUMBER: _ClassVar[int]
    CHANNEL_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    CALL_ID_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    ARGS_FIELD_NUMBER: _ClassVar[int]
    ARG_KEYS_FIELD_NUMBER: _ClassVar[int]
    VIA_FIELD_NUMBER: _ClassVar[int]
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    RENDER_KIND_FIELD_NUMBER: _ClassVar[int]
    RENDER_FIELD_NUMBER: _ClassVar[int]
    CLIENT_FIELD_NUMBER: _ClassVar[int]
    VALUES_DROPPED_FIELD_NUMBER: _ClassVar[int]
    REQUIRE_CONFIRMATION_FIELD_NUMBER: _ClassVar[int]
    INPUT_SCHEMA_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    OPTION_FIELD_NUMBER: _ClassVar[int]
    APPROVED_ARGS_FIELD_NUMBER: _ClassVar[int]
    EDITED_FIELD_NUMBER: _ClassVar[int]
    APPROVED_BY_FIELD_NUMBER: _ClassVar[int]
    APPROVED_AT_FIELD_NUMBER: _ClassVar[int]
    REUSED_FROM_FIELD_NUMBER: _ClassVar[int]
    CLAIMED_AT_FIELD_NUMBER: _ClassVar[int]
    WORKER_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    URL_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_AT_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    GUIDANCE_FIELD_NUMBER: _ClassVar[int]
    SETTLED_BY_FIELD_NUMBER: _ClassVar[int]
    SETTLED_AT_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    WAIT_MS_FIELD_NUMBER: _ClassVar[int]
    ENDED_AT_FIELD_NUMBER: _ClassVar[int]
    DURATION_MS_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    EFFECT_KEY_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    REUSE_APPROVAL_FIELD_NUMBER: _ClassVar[int]
    STANDING_FIELD_NUMBER: _ClassVar[int]
    REVOKED_BY_FIELD_NUMBER: _ClassVar[int]
    REVOKED_AT_FIELD_NUMBER: _ClassVar[int]
    AS_ASKED_FIELD_NUMBER: _ClassVar[int]
    AS_ANSWERED_FIELD_NUMBER: _ClassVar[int]
    RESTORED_AT_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    VOTES_FIELD_NUMBER: _ClassVar[int]
    EDITED_ARGS_FIELD_NUMBER: _ClassVar[int]
    EDITED_BY_FIELD_NUMBER: _ClassVar[int]
    AUDIENCE_FIELD_NUMBER: _ClassVar[int]
    SETTLED_VIA_FIELD_NUMBER: _ClassVar[int]
    IMPORTED_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    USAGE_FIELD_NUMBER: _ClassVar[int]
    session: str
    part: int
    turn: int
    kind: PartKind
    state: _events_pb2.PartState
    agent: str
    opened_at: _timestamp_pb2.Timestamp
    opened_by: str
    message_id: str
    channel: _events_pb2.Channel
    text: str
    call_id: str
    tool: str
    args: str
    arg_keys: _containers.RepeatedScalarFieldContainer[str]
    via: str
    attributes: _containers.ScalarMap[str, str]
    render_kind: str
    render: str
    client: bool
    values_dropped: bool
    require_confirmation: bool
    input_schema: str
    options: _containers.RepeatedCompositeFieldContainer[_events_pb2.PermissionOption]
    option: str
    approved_args: str
    edited: bool
    approved_by: str
    approved_at: _timestamp_pb2.Timestamp
    reused_from: int
    claimed_at: _timestamp_pb2.Timestamp
    worker: str
    message: str
    context: str
    url: str
    fields: _containers.RepeatedCompositeFieldContainer[_forms_pb2.Field]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    expires_at: _timestamp_pb2.Timestamp
    output: str
    error: str
    guidance: _containers.RepeatedCompositeFieldContainer[_events_pb2.Guidance]
    settled_by: str
    settled_at: _timestamp_pb2.Timestamp
    reason: str
    wait_ms: int
    ended_at: _timestamp_pb2.Timestamp
    duration_ms: int
    key: str
    effect_key: str
    outcome: Outcome
    reuse_approval: bool
    standing: bool
    revoked_by: str
    revoked_at: _timestamp_pb2.Timestamp
    as_asked: Presentation
    as_answered: Presentation
    restored_at: _timestamp_pb2.Timestamp
    policy: _events_pb2.Judgement
    votes: _containers.RepeatedCompositeFieldContainer[Vote]
    edited_args: str
    edited_by: str
    audience: _events_pb2.Audience
    settled_via: str
    imported: Imported
    progress: CallProgress
    usage: _containers.ScalarMap[str, str]
    def __init__(self, session: _Optional[str] = ..., part: _Optional[int] = ..., turn: _Optional[int] = ..., kind: _Optional[_Union[PartKind, str]] = ..., state: _Optional[_Union[_events_pb2.PartState, str]] = ..., agent: _Optional[str] = ..., opened_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., opened_by: _Optional[str] = ..., message_id: _Optional[str] = ..., channel: _Optional[_Union[_events_pb2.Channel, str]] = ..., text: _Optional[str] = ..., call_id: _Optional[str] = ..., tool: _Optional[str] = ..., args: _Optional[str] = ..., arg_keys: _Optional[_Iterable[str]] = ..., via: _Optional[str] = ..., attributes: _Optional[_Mapping[str, str]] = ..., render_kind: _Optional[str] = ..., render: _Optional[str] = ..., client: bool = ..., values_dropped: bool = ..., require_confirmation: bool = ..., input_schema: _Optional[str] = ..., options: _Optional[_Iterable[_Union[_events_pb2.PermissionOption, _Mapping]]] = ..., option: _Optional[str] = ..., approved_args: _Optional[str] = ..., edited: bool = ..., approved_by: _Optional[str] = ..., approved_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., reused_from: _Optional[int] = ..., claimed_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., worker: _Optional[str] = ..., message: _Optional[str] = ..., context: _Optional[str] = ..., url: _Optional[str] = ..., fields: _Optional[_Iterable[_Union[_forms_pb2.Field, _Mapping]]] = ..., warnings: _Optional[_Iterable[str]] = ..., expires_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., output: _Optional[str] = ..., error: _Optional[str] = ..., guidance: _Optional[_Iterable[_Union[_events_pb2.Guidance, _Mapping]]] = ..., settled_by: _Optional[str] = ..., settled_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., reason: _Optional[str] = ..., wait_ms: _Optional[int] = ..., ended_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., duration_ms: _Optional[int] = ..., key: _Optional[str] = ..., effect_key: _Optional[str] = ..., outcome: _Optional[_Union[Outcome, str]] = ..., reuse_approval: bool = ..., standing: bool = ..., revoked_by: _Optional[str] = ..., revoked_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., as_asked: _Optional[_Union[Presentation, _Mapping]] = ..., as_answered: _Optional[_Union[Presentation, _Mapping]] = ..., restored_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., policy: _Optional[_Union[_events_pb2.Judgement, _Mapping]] = ..., votes: _Optional[_Iterable[_Union[Vote, _Mapping]]] = ..., edited_args: _Optional[str] = ..., edited_by: _Optional[str] = ..., audience: _Optional[_Union[_events_pb2.Audience, str]] = ..., settled_via: _Optional[str] = ..., imported: _Optional[_Union[Imported, _Mapping]] = ..., progress: _Optional[_Union[CallProgress, _Mapping]] = ..., usage: _Optional[_Mapping[str, str]] = ...) -> None: ...

class CallProgress(_message.Message):
    __slots__ = ("message", "done", "total", "output", "updated_at")
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    UPDATED_AT_FIELD_NUMBER: _ClassVar[int]
    message: str
    done: float
    total: float
    output: str
    updated_at: _timestamp_pb2.Timestamp
    def __init__(self, message: _Optional[str] = ..., done: _Optional[float] = ..., total: _Optional[float] = ..., output: _Optional[str] = ..., updated_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class Vote(_message.Message):
    __slots__ = ("actor", "time", "message", "via", "groups", "guest")
    ACTOR_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    VIA_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    GUEST_FIELD_NUMBER: _ClassVar[int]
    actor: str
    time: _timestamp_pb2.Timestamp
    message: str
    via: str
    groups: _containers.RepeatedScalarFieldContainer[str]
    guest: bool
    def __init__(self, actor: _Optional[str] = ..., time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., message: _Optional[str] = ..., via: _Optional[str] = ..., groups: _Optional[_Iterable[str]] = ..., guest: bool = ...) -> None: ...

class Imported(_message.Message):
    __slots__ = ("by", "at")
    BY_FIELD_NUMBER: _ClassVar[int]
    AT_FIELD_NUMBER: _ClassVar[int]
    by: str
    at: _timestamp_pb2.Timestamp
    def __init__(self, by: _Optional[str] = ..., at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class Presentation(_message.Message):
    __slots__ = ("render", "title", "labels")
    class LabelsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    RENDER_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    render: str
    title: str
    labels: _containers.ScalarMap[str, str]
    def __init__(self, render: _Optional[str] = ..., title: _Optional[str] = ..., labels: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Turn(_message.Message):
    __slots__ = ("turn", "text", "started_at", "ended_at", "end_reason", "render_map", "usage")
    class RenderMapEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class UsageEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TURN_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    STARTED_AT_FIELD_NUMBER: _ClassVar[int]
    ENDED_AT_FIELD_NUMBER: _ClassVar[int]
    END_REASON_FIELD_NUMBER: _ClassVar[int]
    RENDER_MAP_FIELD_NUMBER: _ClassVar[int]
    USAGE_FIELD_NUMBER: _ClassVar[int]
    turn: int
    text: str
    started_at: _timestamp_pb2.Timestamp
    ended_at: _timestamp_pb2.Timestamp
    end_reason: str
    render_map: _containers.ScalarMap[str, str]
    usage: _containers.ScalarMap[str, str]
    def __init__(self, turn: _Optional[int] = ..., text: _Optional[str] = ..., started_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., ended_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., end_reason: _Optional[str] = ..., render_map: _Optional[_Mapping[str, str]] = ..., usage: _Optional[_Mapping[str, str]] = ...) -> None: ...

class View(_message.Message):
    __slots__ = ("session", "last_seq", "turn", "awaiting_human", "resume_due", "closed", "settings", "parts", "turns", "meta_events", "next_page_token", "imported")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    LAST_SEQ_FIELD_NUMBER: _ClassVar[int]
    TURN_FIELD_NUMBER: _ClassVar[int]
    AWAITING_HUMAN_FIELD_NUMBER: _ClassVar[int]
    RESUME_DUE_FIELD_NUMBER: _ClassVar[int]
    CLOSED_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    TURNS_FIELD_NUMBER: _ClassVar[int]
    META_EVENTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    IMPORTED_FIELD_NUMBER: _ClassVar[int]
    session: str
    last_seq: int
    turn: int
    awaiting_human: bool
    resume_due: bool
    closed: bool
    settings: _events_pb2.Settings
    parts: _containers.RepeatedCompositeFieldContainer[Part]
    turns: _containers.RepeatedCompositeFieldContainer[Turn]
    meta_events: _containers.RepeatedCompositeFieldContainer[_events_pb2.Event]
    next_page_token: str
    imported: Imported
    def __init__(self, session: _Optional[str] = ..., last_seq: _Optional[int] = ..., turn: _Optional[int] = ..., awaiting_human: bool = ..., resume_due: bool = ..., closed: bool = ..., settings: _Optional[_Union[_events_pb2.Settings, _Mapping]] = ..., parts: _Optional[_Iterable[_Union[Part, _Mapping]]] = ..., turns: _Optional[_Iterable[_Union[Turn, _Mapping]]] = ..., meta_events: _Optional[_Iterable[_Union[_events_pb2.Event, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., imported: _Optional[_Union[Imported, _Mapping]] = ...) -> None: ...

class Change(_message.Message):
    __slots__ = ("part", "delta", "turns", "settings", "awaiting_human", "resume_due", "imported", "progress")
    PART_FIELD_NUMBER: _ClassVar[int]
    DELTA_FIELD_NUMBER: _ClassVar[int]
    TURNS_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    AWAITING_HUMAN_FIELD_NUMBER: _ClassVar[int]
    RESUME_DUE_FIELD_NUMBER: _ClassVar[int]
    IMPORTED_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    part: Part
    delta: TextDelta
    turns: _containers.RepeatedCompositeFieldContainer[Turn]
    settings: _events_pb2.Settings
    awaiting_human: bool
    resume_due: bool
    imported: Imported
    progress: ProgressDelta
    def __init__(self, part: _Optional[_Union[Part, _Mapping]] = ..., delta: _Optional[_Union[TextDelta, _Mapping]] = ..., turns: _Optional[_Iterable[_Union[Turn, _Mapping]]] = ..., settings: _Optional[_Union[_events_pb2.Settings, _Mapping]] = ..., awaiting_human: bool = ..., resume_due: bool = ..., imported: _Optional[_Union[Imported, _Mapping]] = ..., progress: _Optional[_Union[ProgressDelta, _Mapping]] = ...) -> None: ...

class ProgressDelta(_message.Message):
    __slots__ = ("part", "progress")
    PART_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    part: int
    progress: CallProgress
    def __init__(self, part: _Optional[int] = ..., progress: _Optional[_Union[CallProgress, _Mapping]] = ...) -> None: ...

class TextDelta(_message.Message):
    __slots__ = ("part", "text")
    PART_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    part: int
    text: str
    def __init__(self, part: _Optional[int] = ..., text: _Optional[str] = ...) -> None: ...

class SessionInfo(_message.Message):
    __slots__ = ("session", "title", "parent", "labels", "last_seq", "turn", "waiting", "closed", "created_at", "updated_at", "imported", "hit")
    class LabelsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    SESSION_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    LAST_SEQ_FIELD_NUMBER: _ClassVar[int]
    TURN_FIELD_NUMBER: _ClassVar[int]
    WAITING_FIELD_NUMBER: _ClassVar[int]
    CLOSED_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    UPDATED_AT_FIELD_NUMBER: _ClassVar[int]
    IMPORTED_FIELD_NUMBER: _ClassVar[int]
    HIT_FIELD_NUMBER: _ClassVar[int]
    session: str
    title: str
    parent: str
    labels: _containers.ScalarMap[str, str]
    last_seq: int
    turn: int
    waiting: int
    closed: bool
    created_at: _timestamp_pb2.Timestamp
    updated_at: _timestamp_pb2.Timestamp
    imported: Imported
    hit: Hit
    def __init__(self, session: _Optional[str] = ..., title: _Optional[str] = ..., parent: _Optional[str] = ..., labels: _Optional[_Mapping[str, str]] = ..., last_seq: _Optional[int] = ..., turn: _Optional[int] = ..., waiting: _Optional[int] = ..., closed: bool = ..., created_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., updated_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., imported: _Optional[_Union[Imported, _Mapping]] = ..., hit: _Optional[_Union[Hit, _Mapping]] = ...) -> None: ...

class Decision(_message.Message):
    __slots__ = ("seq", "time", "person", "via", "action", "message", "edited", "title", "part")
    SEQ_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    PERSON_FIELD_NUMBER: _ClassVar[int]
    VIA_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    EDITED_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    seq: int
    time: _timestamp_pb2.Timestamp
    person: str
    via: str
    action: _events_pb2.Action
    message: str
    edited: bool
    title: str
    part: Part
    def __init__(self, seq: _Optional[int] = ..., time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., person: _Optional[str] = ..., via: _Optional[str] = ..., action: _Optional[_Union[_events_pb2.Action, str]] = ..., message: _Optional[str] = ..., edited: bool = ..., title: _Optional[str] = ..., part: _Optional[_Union[Part, _Mapping]] = ...) -> None: ...

class Hit(_message.Message):
    __slots__ = ("place", "turn", "part", "seq", "time", "before", "text", "after")
    PLACE_FIELD_NUMBER: _ClassVar[int]
    TURN_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    SEQ_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    place: str
    turn: int
    part: int
    seq: int
    time: _timestamp_pb2.Timestamp
    before: str
    text: str
    after: str
    def __init__(self, place: _Optional[str] = ..., turn: _Optional[int] = ..., part: _Optional[int] = ..., seq: _Optional[int] = ..., time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., before: _Optional[str] = ..., text: _Optional[str] = ..., after: _Optional[str] = ...) -> None: ...
