from google.protobuf import timestamp_pb2 as _timestamp_pb2
from interlog.v1 import forms_pb2 as _forms_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class PartState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PART_STATE_UNSPECIFIED: _ClassVar[PartState]
    PART_STATE_PENDING: _ClassVar[PartState]
    PART_STATE_PARKED: _ClassVar[PartState]
    PART_STATE_APPROVED: _ClassVar[PartState]
    PART_STATE_RUNNING: _ClassVar[PartState]
    PART_STATE_SUBMITTED: _ClassVar[PartState]
    PART_STATE_DECLINED: _ClassVar[PartState]
    PART_STATE_CANCELLED: _ClassVar[PartState]
    PART_STATE_SUCCEEDED: _ClassVar[PartState]
    PART_STATE_FAILED: _ClassVar[PartState]
    PART_STATE_SKIPPED: _ClassVar[PartState]
    PART_STATE_EXPIRED: _ClassVar[PartState]
    PART_STATE_SUPERSEDED: _ClassVar[PartState]
    PART_STATE_WITHDRAWN: _ClassVar[PartState]
    PART_STATE_UNAVAILABLE: _ClassVar[PartState]
    PART_STATE_DEGRADED: _ClassVar[PartState]
    PART_STATE_NOT_HANDLED: _ClassVar[PartState]
    PART_STATE_UNKNOWN: _ClassVar[PartState]

class Action(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ACTION_UNSPECIFIED: _ClassVar[Action]
    ACTION_ACCEPT: _ClassVar[Action]
    ACTION_DECLINE: _ClassVar[Action]
    ACTION_CANCEL: _ClassVar[Action]

class PolicyOutcome(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    POLICY_OUTCOME_UNSPECIFIED: _ClassVar[PolicyOutcome]
    POLICY_OUTCOME_ALLOW: _ClassVar[PolicyOutcome]
    POLICY_OUTCOME_ASK: _ClassVar[PolicyOutcome]
    POLICY_OUTCOME_DENY: _ClassVar[PolicyOutcome]

class Audience(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    AUDIENCE_UNSPECIFIED: _ClassVar[Audience]
    AUDIENCE_REQUESTER: _ClassVar[Audience]

class OptionKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    OPTION_KIND_UNSPECIFIED: _ClassVar[OptionKind]
    OPTION_KIND_ALLOW_ONCE: _ClassVar[OptionKind]
    OPTION_KIND_ALLOW_ALWAYS: _ClassVar[OptionKind]
    OPTION_KIND_REJECT_ONCE: _ClassVar[OptionKind]
    OPTION_KIND_REJECT_ALWAYS: _ClassVar[OptionKind]

class Channel(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CHANNEL_UNSPECIFIED: _ClassVar[Channel]
    CHANNEL_TEXT: _ClassVar[Channel]
    CHANNEL_REASONING: _ClassVar[Channel]

class Capture(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CAPTURE_UNSPECIFIED: _ClassVar[Capture]
    CAPTURE_FULL: _ClassVar[Capture]
    CAPTURE_KEYS_ONLY: _ClassVar[Capture]

class Rating(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    RATING_UNSPECIFIED: _ClassVar[Rating]
    RATING_WORKED: _ClassVar[Rating]
    RATING_PARTLY: _ClassVar[Rating]
    RATING_FAILED: _ClassVar[Rating]
PART_STATE_UNSPECIFIED: PartState
PART_STATE_PENDING: PartState
PART_STATE_PARKED: PartState
PART_STATE_APPROVED: PartState
PART_STATE_RUNNING: PartState
PART_STATE_SUBMITTED: PartState
PART_STATE_DECLINED: PartState
PART_STATE_CANCELLED: PartState
PART_STATE_SUCCEEDED: PartState
PART_STATE_FAILED: PartState
PART_STATE_SKIPPED: PartState
PART_STATE_EXPIRED: PartState
PART_STATE_SUPERSEDED: PartState
PART_STATE_WITHDRAWN: PartState
PART_STATE_UNAVAILABLE: PartState
PART_STATE_DEGRADED: PartState
PART_STATE_NOT_HANDLED: PartState
PART_STATE_UNKNOWN: PartState
ACTION_UNSPECIFIED: Action
ACTION_ACCEPT: Action
ACTION_DECLINE: Action
ACTION_CANCEL: Action
POLICY_OUTCOME_UNSPECIFIED: PolicyOutcome
POLICY_OUTCOME_ALLOW: PolicyOutcome
POLICY_OUTCOME_ASK: PolicyOutcome
POLICY_OUTCOME_DENY: PolicyOutcome
AUDIENCE_UNSPECIFIED: Audience
AUDIENCE_REQUESTER: Audience
OPTION_KIND_UNSPECIFIED: OptionKind
OPTION_KIND_ALLOW_ONCE: OptionKind
OPTION_KIND_ALLOW_ALWAYS: OptionKind
OPTION_KIND_REJECT_ONCE: OptionKind
OPTION_KIND_REJECT_ALWAYS: OptionKind
CHANNEL_UNSPECIFIED: Channel
CHANNEL_TEXT: Channel
CHANNEL_REASONING: Channel
CAPTURE_UNSPECIFIED: Capture
CAPTURE_FULL: Capture
CAPTURE_KEYS_ONLY: Capture
RATING_UNSPECIFIED: Rating
RATING_WORKED: Rating
RATING_PARTLY: Rating
RATING_FAILED: Rating

class NewEvent(_message.Message):
    __slots__ = ("id", "session_configured", "turn_started", "turn_ended", "text", "render_hint", "tool_started", "tool_claimed", "tool_ended", "elicitation", "answer", "part_closed", "feedback", "tool_requested", "session_closed", "approval_revoked", "tool_progress")
    ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_CONFIGURED_FIELD_NUMBER: _ClassVar[int]
    TURN_STARTED_FIELD_NUMBER: _ClassVar[int]
    TURN_ENDED_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    RENDER_HINT_FIELD_NUMBER: _ClassVar[int]
    TOOL_STARTED_FIELD_NUMBER: _ClassVar[int]
    TOOL_CLAIMED_FIELD_NUMBER: _ClassVar[int]
    TOOL_ENDED_FIELD_NUMBER: _ClassVar[int]
    ELICITATION_FIELD_NUMBER: _ClassVar[int]
    ANSWER_FIELD_NUMBER: _ClassVar[int]
    PART_CLOSED_FIELD_NUMBER: _ClassVar[int]
    FEEDBACK_FIELD_NUMBER: _ClassVar[int]
    TOOL_REQUESTED_FIELD_NUMBER: _ClassVar[int]
    SESSION_CLOSED_FIELD_NUMBER: _ClassVar[int]
    APPROVAL_REVOKED_FIELD_NUMBER: _ClassVar[int]
    TOOL_PROGRESS_FIELD_NUMBER: _ClassVar[int]
    id: str
    session_configured: SessionConfigured
    turn_started: TurnStarted
    turn_ended: TurnEnded
    text: Text
    render_hint: RenderHint
    tool_started: ToolStarted
    tool_claimed: ToolClaimed
    tool_ended: ToolEnded
    elicitation: Elicitation
    answer: Answer
    part_closed: PartClosed
    feedback: Feedback
    tool_requested: ToolRequested
    session_closed: SessionClosed
    approval_revoked: ApprovalRevoked
    tool_progress: ToolProgress
    def __init__(self, id: _Optional[str] = ..., session_configured: _Optional[_Union[SessionConfigured, _Mapping]] = ..., turn_started: _Optional[_Union[TurnStarted, _Mapping]] = ..., turn_ended: _Optional[_Union[TurnEnded, _Mapping]] = ..., text: _Optional[_Union[Text, _Mapping]] = ..., render_hint: _Optional[_Union[RenderHint, _Mapping]] = ..., tool_started: _Optional[_Union[ToolStarted, _Mapping]] = ..., tool_claimed: _Optional[_Union[ToolClaimed, _Mapping]] = ..., tool_ended: _Optional[_Union[ToolEnded, _Mapping]] = ..., elicitation: _Optional[_Union[Elicitation, _Mapping]] = ..., answer: _Optional[_Union[Answer, _Mapping]] = ..., part_closed: _Optional[_Union[PartClosed, _Mapping]] = ..., feedback: _Optional[_Union[Feedback, _Mapping]] = ..., tool_requested: _Optional[_Union[ToolRequested, _Mapping]] = ..., session_closed: _Optional[_Union[SessionClosed, _Mapping]] = ..., approval_revoked: _Optional[_Union[ApprovalRevoked, _Mapping]] = ..., tool_progress: _Optional[_Union[ToolProgress, _Mapping]] = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ("id", "session_configured", "turn_started", "turn_ended", "text", "render_hint", "tool_started", "tool_claimed", "tool_ended", "elicitation", "answer", "part_closed", "feedback", "tool_requested", "session_closed", "session", "seq", "turn", "time", "actor", "part", "state", "continues", "ruling", "later_type", "approval_revoked", "tool_progress")
    ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_CONFIGURED_FIELD_NUMBER: _ClassVar[int]
    TURN_STARTED_FIELD_NUMBER: _ClassVar[int]
    TURN_ENDED_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    RENDER_HINT_FIELD_NUMBER: _ClassVar[int]
    TOOL_STARTED_FIELD_NUMBER: _ClassVar[int]
    TOOL_CLAIMED_FIELD_NUMBER: _ClassVar[int]
    TOOL_ENDED_FIELD_NUMBER: _ClassVar[int]
    ELICITATION_FIELD_NUMBER: _ClassVar[int]
    ANSWER_FIELD_NUMBER: _ClassVar[int]
    PART_CLOSED_FIELD_NUMBER: _ClassVar[int]
    FEEDBACK_FIELD_NUMBER: _ClassVar[int]
    TOOL_REQUESTED_FIELD_NUMBER: _ClassVar[int]
    SESSION_CLOSED_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    SEQ_FIELD_NUMBER: _ClassVar[int]
    TURN_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    ACTOR_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    CONTINUES_FIELD_NUMBER: _ClassVar[int]
    RULING_FIELD_NUMBER: _ClassVar[int]
    LATER_TYPE_FIELD_NUMBER: _ClassVar[int]
    APPROVAL_REVOKED_FIELD_NUMBER: _ClassVar[int]
    TOOL_PROGRESS_FIELD_NUMBER: _ClassVar[int]
    id: str
    session_configured: SessionConfigured
    turn_started: TurnStarted
    turn_ended: TurnEnded
    text: Text
    render_hint: RenderHint
    tool_started: ToolStarted
    tool_claimed: ToolClaimed
    tool_ended: ToolEnded
    elicitation: Elicitation
    answer: Answer
    part_closed: PartClosed
    feedback: Feedback
    tool_requested: ToolRequested
    session_closed: SessionClosed
    session: str
    seq: int
    turn: int
    time: _timestamp_pb2.Timestamp
    actor: str
    part: int
    state: PartState
    continues: bool
    ruling: Ruling
    later_type: str
    approval_revoked: ApprovalRevoked
    tool_progress: ToolProgress
    def __init__(self, id: _Optional[str] = ..., session_configured: _Optional[_Union[SessionConfigured, _Mapping]] = ..., turn_started: _Optional[_Union[TurnStarted, _Mapping]] = ..., turn_ended: _Optional[_Union[TurnEnded, _Mapping]] = ..., text: _Optional[_Union[Text, _Mapping]] = ..., render_hint: _Optional[_Union[RenderHint, _Mapping]] = ..., tool_started: _Optional[_Union[ToolStarted, _Mapping]] = ..., tool_claimed: _Optional[_Union[ToolClaimed, _Mapping]] = ..., tool_ended: _Optional[_Union[ToolEnded, _Mapping]] = ..., elicitation: _Optional[_Union[Elicitation, _Mapping]] = ..., answer: _Optional[_Union[Answer, _Mapping]] = ..., part_closed: _Optional[_Union[PartClosed, _Mapping]] = ..., feedback: _Optional[_Union[Feedback, _Mapping]] = ..., tool_requested: _Optional[_Union[ToolRequested, _Mapping]] = ..., session_closed: _Optional[_Union[SessionClosed, _Mapping]] = ..., session: _Optional[str] = ..., seq: _Optional[int] = ..., turn: _Optional[int] = ..., time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., actor: _Optional[str] = ..., part: _Optional[int] = ..., state: _Optional[_Union[PartState, str]] = ..., continues: bool = ..., ruling: _Optional[_Union[Ruling, _Mapping]] = ..., later_type: _Optional[str] = ..., approval_revoked: _Optional[_Union[ApprovalRevoked, _Mapping]] = ..., tool_progress: _Optional[_Union[ToolProgress, _Mapping]] = ...) -> None: ...

class Ruling(_message.Message):
    __slots__ = ("form", "output", "error", "expires_at", "reused_from", "approved_by", "duration_ms", "guidance", "values_dropped", "settings", "edited", "warnings", "policy", "judged_under", "person")
    FORM_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_AT_FIELD_NUMBER: _ClassVar[int]
    REUSED_FROM_FIELD_NUMBER: _ClassVar[int]
    APPROVED_BY_FIELD_NUMBER: _ClassVar[int]
    DURATION_MS_FIELD_NUMBER: _ClassVar[int]
    GUIDANCE_FIELD_NUMBER: _ClassVar[int]
    VALUES_DROPPED_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    EDITED_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    JUDGED_UNDER_FIELD_NUMBER: _ClassVar[int]
    PERSON_FIELD_NUMBER: _ClassVar[int]
    form: _forms_pb2.Form
    output: str
    error: str
    expires_at: _timestamp_pb2.Timestamp
    reused_from: int
    approved_by: str
    duration_ms: int
    guidance: _containers.RepeatedCompositeFieldContainer[Guidance]
    values_dropped: bool
    settings: Settings
    edited: bool
    warnings: _containers.RepeatedScalarFieldContainer[str]
    policy: Judgement
    judged_under: str
    person: Person
    def __init__(self, form: _Optional[_Union[_forms_pb2.Form, _Mapping]] = ..., output: _Optional[str] = ..., error: _Optional[str] = ..., expires_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., reused_from: _Optional[int] = ..., approved_by: _Optional[str] = ..., duration_ms: _Optional[int] = ..., guidance: _Optional[_Iterable[_Union[Guidance, _Mapping]]] = ..., values_dropped: bool = ..., settings: _Optional[_Union[Settings, _Mapping]] = ..., edited: bool = ..., warnings: _Optional[_Iterable[str]] = ..., policy: _Optional[_Union[Judgement, _Mapping]] = ..., judged_under: _Optional[str] = ..., person: _Optional[_Union[Person, _Mapping]] = ...) -> None: ...

class Person(_message.Message):
    __slots__ = ("name", "groups", "subject", "guest")
    NAME_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    GUEST_FIELD_NUMBER: _ClassVar[int]
    name: str
    groups: _containers.RepeatedScalarFieldContainer[str]
    subject: str
    guest: bool
    def __init__(self, name: _Optional[str] = ..., groups: _Optional[_Iterable[str]] = ..., subject: _Optional[str] = ..., guest: bool = ...) -> None: ...

class Judgement(_message.Message):
    __slots__ = ("version", "rule", "outcome", "approvers", "approvals", "message", "failed", "breach", "people", "requester", "exclude_requester", "expires_in_ms", "escalates_at", "escalate_to", "escalation_people")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    RULE_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    APPROVERS_FIELD_NUMBER: _ClassVar[int]
    APPROVALS_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    BREACH_FIELD_NUMBER: _ClassVar[int]
    PEOPLE_FIELD_NUMBER: _ClassVar[int]
    REQUESTER_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_REQUESTER_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_IN_MS_FIELD_NUMBER: _ClassVar[int]
    ESCALATES_AT_FIELD_NUMBER: _ClassVar[int]
    ESCALATE_TO_FIELD_NUMBER: _ClassVar[int]
    ESCALATION_PEOPLE_FIELD_NUMBER: _ClassVar[int]
    version: int
    rule: str
    outcome: PolicyOutcome
    approvers: _containers.RepeatedScalarFieldContainer[str]
    approvals: int
    message: str
    failed: bool
    breach: bool
    people: _containers.RepeatedScalarFieldContainer[str]
    requester: str
    exclude_requester: bool
    expires_in_ms: int
    escalates_at: _timestamp_pb2.Timestamp
    escalate_to: _containers.RepeatedScalarFieldContainer[str]
    escalation_people: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, version: _Optional[int] = ..., rule: _Optional[str] = ..., outcome: _Optional[_Union[PolicyOutcome, str]] = ..., approvers: _Optional[_Iterable[str]] = ..., approvals: _Optional[int] = ..., message: _Optional[str] = ..., failed: bool = ..., breach: bool = ..., people: _Optional[_Iterable[str]] = ..., requester: _Optional[str] = ..., exclude_requester: bool = ..., expires_in_ms: _Optional[int] = ..., escalates_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., escalate_to: _Optional[_Iterable[str]] = ..., escalation_people: _Optional[_Iterable[str]] = ...) -> None: ...

class SessionConfigured(_message.Message):
    __slots__ = ("title", "parent", "labels", "headless", "capture", "mode", "tool_modes", "meta_tools", "requester")
    TITLE_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    HEADLESS_FIELD_NUMBER: _ClassVar[int]
    CAPTURE_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    TOOL_MODES_FIELD_NUMBER: _ClassVar[int]
    META_TOOLS_FIELD_NUMBER: _ClassVar[int]
    REQUESTER_FIELD_NUMBER: _ClassVar[int]
    title: str
    parent: str
    labels: Labels
    headless: bool
    capture: Capture
    mode: str
    tool_modes: ToolModes
    meta_tools: Names
    requester: str
    def __init__(self, title: _Optional[str] = ..., parent: _Optional[str] = ..., labels: _Optional[_Union[Labels, _Mapping]] = ..., headless: bool = ..., capture: _Optional[_Union[Capture, str]] = ..., mode: _Optional[str] = ..., tool_modes: _Optional[_Union[ToolModes, _Mapping]] = ..., meta_tools: _Optional[_Union[Names, _Mapping]] = ..., requester: _Optional[str] = ...) -> None: ...

class Settings(_message.Message):
    __slots__ = ("title", "parent", "labels", "headless", "capture", "mode", "tool_modes", "meta_tools", "requester")
    class LabelsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class ToolModesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Names
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Names, _Mapping]] = ...) -> None: ...
    TITLE_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    HEADLESS_FIELD_NUMBER: _ClassVar[int]
    CAPTURE_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    TOOL_MODES_FIELD_NUMBER: _ClassVar[int]
    META_TOOLS_FIELD_NUMBER: _ClassVar[int]
    REQUESTER_FIELD_NUMBER: _ClassVar[int]
    title: str
    parent: str
    labels: _containers.ScalarMap[str, str]
    headless: bool
    capture: Capture
    mode: str
    tool_modes: _containers.MessageMap[str, Names]
    meta_tools: _containers.RepeatedScalarFieldContainer[str]
    requester: str
    def __init__(self, title: _Optional[str] = ..., parent: _Optional[str] = ..., labels: _Optional[_Mapping[str, str]] = ..., headless: bool = ..., capture: _Optional[_Union[Capture, str]] = ..., mode: _Optional[str] = ..., tool_modes: _Optional[_Mapping[str, Names]] = ..., meta_tools: _Optional[_Iterable[str]] = ..., requester: _Optional[str] = ...) -> None: ...

class Labels(_message.Message):
    __slots__ = ("values",)
    class ValuesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.ScalarMap[str, str]
    def __init__(self, values: _Optional[_Mapping[str, str]] = ...) -> None: ...

class ToolModes(_message.Message):
    __slots__ = ("values",)
    class ValuesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Names
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Names, _Mapping]] = ...) -> None: ...
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.MessageMap[str, Names]
    def __init__(self, values: _Optional[_Mapping[str, Names]] = ...) -> None: ...

class Names(_message.Message):
    __slots__ = ("values",)
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, values: _Optional[_Iterable[str]] = ...) -> None: ...

class TurnStarted(_message.Message):
    __slots__ = ("text", "supersede", "attributes", "keep_approved")
    class AttributesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TEXT_FIELD_NUMBER: _ClassVar[int]
    SUPERSEDE_FIELD_NUMBER: _ClassVar[int]
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    KEEP_APPROVED_FIELD_NUMBER: _ClassVar[int]
    text: str
    supersede: bool
    attributes: _containers.ScalarMap[str, str]
    keep_approved: bool
    def __init__(self, text: _Optional[str] = ..., supersede: bool = ..., attributes: _Optional[_Mapping[str, str]] = ..., keep_approved: bool = ...) -> None: ...

class TurnEnded(_message.Message):
    __slots__ = ("reason", "usage")
    class UsageEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    REASON_FIELD_NUMBER: _ClassVar[int]
    USAGE_FIELD_NUMBER: _ClassVar[int]
    reason: str
    usage: _containers.ScalarMap[str, str]
    def __init__(self, reason: _Optional[str] = ..., usage: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Text(_message.Message):
    __slots__ = ("message_id", "delta", "channel", "agent", "low_surrogate", "high_surrogate")
    MESSAGE_ID_FIELD_NUMBER: _ClassVar[int]
    DELTA_FIELD_NUMBER: _ClassVar[int]
    CHANNEL_FIELD_NUMBER: _ClassVar[int]
    AGENT_FIELD_NUMBER: _ClassVar[int]
    LOW_SURROGATE_FIELD_NUMBER: _ClassVar[int]
    HIGH_SURROGATE_FIELD_NUMBER: _ClassVar[int]
    message_id: str
    delta: str
    channel: Channel
    agent: str
    low_surrogate: int
    high_surrogate: int
    def __init__(self, message_id: _Optional[str] = ..., delta: _Optional[str] = ..., channel: _Optional[_Union[Channel, str]] = ..., agent: _Optional[str] = ..., low_surrogate: _Optional[int] = ..., high_surrogate: _Optional[int] = ...) -> None: ...

class RenderHint(_message.Message):
    __slots__ = ("call_id", "part", "render")
    CALL_ID_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    RENDER_FIELD_NUMBER: _ClassVar[int]
    call_id: str
    part: int
    render: str
    def __init__(self, call_id: _Optional[str] = ..., part: _Optional[int] = ..., render: _Optional[str] = ...) -> None: ...

class ToolStarted(_message.Message):
    __slots__ = ("call_id", "tool", "args", "arg_keys", "via", "agent", "attributes", "render", "client", "require_confirmation", "input_schema", "options", "reuse_approval", "expires_in_ms", "occurrence", "key", "effect_key", "obey_policy", "observed", "audience")
    class AttributesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    CALL_ID_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    ARGS_FIELD_NUMBER: _ClassVar[int]
    ARG_KEYS_FIELD_NUMBER: _ClassVar[int]
    VIA_FIELD_NUMBER: _ClassVar[int]
    AGENT_FIELD_NUMBER: _ClassVar[int]
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    RENDER_FIELD_NUMBER: _ClassVar[int]
    CLIENT_FIELD_NUMBER: _ClassVar[int]
    REQUIRE_CONFIRMATION_FIELD_NUMBER: _ClassVar[int]
    INPUT_SCHEMA_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    REUSE_APPROVAL_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_IN_MS_FIELD_NUMBER: _ClassVar[int]
    OCCURRENCE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    EFFECT_KEY_FIELD_NUMBER: _ClassVar[int]
    OBEY_POLICY_FIELD_NUMBER: _ClassVar[int]
    OBSERVED_FIELD_NUMBER: _ClassVar[int]
    AUDIENCE_FIELD_NUMBER: _ClassVar[int]
    call_id: str
    tool: str
    args: str
    arg_keys: _containers.RepeatedScalarFieldContainer[str]
    via: str
    agent: str
    attributes: _containers.ScalarMap[str, str]
    render: str
    client: bool
    require_confirmation: bool
    input_schema: str
    options: _containers.RepeatedCompositeFieldContainer[PermissionOption]
    reuse_approval: bool
    expires_in_ms: int
    occurrence: int
    key: str
    effect_key: str
    obey_policy: bool
    observed: bool
    audience: Audience
    def __init__(self, call_id: _Optional[str] = ..., tool: _Optional[str] = ..., args: _Optional[str] = ..., arg_keys: _Optional[_Iterable[str]] = ..., via: _Optional[str] = ..., agent: _Optional[str] = ..., attributes: _Optional[_Mapping[str, str]] = ..., render: _Optional[str] = ..., client: bool = ..., require_confirmation: bool = ..., input_schema: _Optional[str] = ..., options: _Optional[_Iterable[_Union[PermissionOption, _Mapping]]] = ..., reuse_approval: bool = ..., expires_in_ms: _Optional[int] = ..., occurrence: _Optional[int] = ..., key: _Optional[str] = ..., effect_key: _Optional[str] = ..., obey_policy: bool = ..., observed: bool = ..., audience: _Optional[_Union[Audience, str]] = ...) -> None: ...

class PermissionOption(_message.Message):
    __slots__ = ("id", "name", "kind")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    kind: OptionKind
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., kind: _Optional[_Union[OptionKind, str]] = ...) -> None: ...

class ToolClaimed(_message.Message):
    __slots__ = ("call_id", "part", "args", "worker")
    CALL_ID_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    ARGS_FIELD_NUMBER: _ClassVar[int]
    WORKER_FIELD_NUMBER: _ClassVar[int]
    call_id: str
    part: int
    args: str
    worker: str
    def __init__(self, call_id: _Optional[str] = ..., part: _Optional[int] = ..., args: _Optional[str] = ..., worker: _Optional[str] = ...) -> None: ...

class ToolProgress(_message.Message):
    __slots__ = ("call_id", "part", "message", "done", "total", "output", "worker")
    CALL_ID_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    WORKER_FIELD_NUMBER: _ClassVar[int]
    call_id: str
    part: int
    message: str
    done: float
    total: float
    output: str
    worker: str
    def __init__(self, call_id: _Optional[str] = ..., part: _Optional[int] = ..., message: _Optional[str] = ..., done: _Optional[float] = ..., total: _Optional[float] = ..., output: _Optional[str] = ..., worker: _Optional[str] = ...) -> None: ...

class ToolEnded(_message.Message):
    __slots__ = ("call_id", "part", "ok", "skipped", "cancelled", "output", "error", "duration_ms", "worker", "result_lost", "usage")
    class UsageEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    CALL_ID_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    OK_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_FIELD_NUMBER: _ClassVar[int]
    CANCELLED_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    DURATION_MS_FIELD_NUMBER: _ClassVar[int]
    WORKER_FIELD_NUMBER: _ClassVar[int]
    RESULT_LOST_FIELD_NUMBER: _ClassVar[int]
    USAGE_FIELD_NUMBER: _ClassVar[int]
    call_id: str
    part: int
    ok: bool
    skipped: bool
    cancelled: bool
    output: str
    error: str
    duration_ms: int
    worker: str
    result_lost: bool
    usage: _containers.ScalarMap[str, str]
    def __init__(self, call_id: _Optional[str] = ..., part: _Optional[int] = ..., ok: bool = ..., skipped: bool = ..., cancelled: bool = ..., output: _Optional[str] = ..., error: _Optional[str] = ..., duration_ms: _Optional[int] = ..., worker: _Optional[str] = ..., result_lost: bool = ..., usage: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Elicitation(_message.Message):
    __slots__ = ("call_id", "kind", "payload", "tool", "agent", "expires_in_ms", "occurrence", "attributes", "key", "audience")
    class AttributesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    CALL_ID_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    PAYLOAD_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    AGENT_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_IN_MS_FIELD_NUMBER: _ClassVar[int]
    OCCURRENCE_FIELD_NUMBER: _ClassVar[int]
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    AUDIENCE_FIELD_NUMBER: _ClassVar[int]
    call_id: str
    kind: _forms_pb2.ElicitationKind
    payload: str
    tool: str
    agent: str
    expires_in_ms: int
    occurrence: int
    attributes: _containers.ScalarMap[str, str]
    key: str
    audience: Audience
    def __init__(self, call_id: _Optional[str] = ..., kind: _Optional[_Union[_forms_pb2.ElicitationKind, str]] = ..., payload: _Optional[str] = ..., tool: _Optional[str] = ..., agent: _Optional[str] = ..., expires_in_ms: _Optional[int] = ..., occurrence: _Optional[int] = ..., attributes: _Optional[_Mapping[str, str]] = ..., key: _Optional[str] = ..., audience: _Optional[_Union[Audience, str]] = ...) -> None: ...

class Answer(_message.Message):
    __slots__ = ("part", "action", "content", "option", "message", "once", "seen_seq", "on_behalf_of")
    PART_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    CONTENT_FIELD_NUMBER: _ClassVar[int]
    OPTION_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    ONCE_FIELD_NUMBER: _ClassVar[int]
    SEEN_SEQ_FIELD_NUMBER: _ClassVar[int]
    ON_BEHALF_OF_FIELD_NUMBER: _ClassVar[int]
    part: int
    action: Action
    content: str
    option: str
    message: str
    once: bool
    seen_seq: int
    on_behalf_of: str
    def __init__(self, part: _Optional[int] = ..., action: _Optional[_Union[Action, str]] = ..., content: _Optional[str] = ..., option: _Optional[str] = ..., message: _Optional[str] = ..., once: bool = ..., seen_seq: _Optional[int] = ..., on_behalf_of: _Optional[str] = ...) -> None: ...

class ApprovalRevoked(_message.Message):
    __slots__ = ("part",)
    PART_FIELD_NUMBER: _ClassVar[int]
    part: int
    def __init__(self, part: _Optional[int] = ...) -> None: ...

class PartClosed(_message.Message):
    __slots__ = ("part", "state", "reason")
    PART_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    part: int
    state: PartState
    reason: str
    def __init__(self, part: _Optional[int] = ..., state: _Optional[_Union[PartState, str]] = ..., reason: _Optional[str] = ...) -> None: ...

class Feedback(_message.Message):
    __slots__ = ("rating", "tool", "part", "note")
    RATING_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    rating: Rating
    tool: str
    part: int
    note: str
    def __init__(self, rating: _Optional[_Union[Rating, str]] = ..., tool: _Optional[str] = ..., part: _Optional[int] = ..., note: _Optional[str] = ...) -> None: ...

class ToolRequested(_message.Message):
    __slots__ = ("name", "description", "example_call")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    EXAMPLE_CALL_FIELD_NUMBER: _ClassVar[int]
    name: str
    description: str
    example_call: str
    def __init__(self, name: _Optional[str] = ..., description: _Optional[str] = ..., example_call: _Optional[str] = ...) -> None: ...

class SessionClosed(_message.Message):
    __slots__ = ("reason",)
    REASON_FIELD_NUMBER: _ClassVar[int]
    reason: str
    def __init__(self, reason: _Optional[str] = ...) -> None: ...

class Guidance(_message.Message):
    __slots__ = ("tool", "reason", "when")
    TOOL_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    WHEN_FIELD_NUMBER: _ClassVar[int]
    tool: str
    reason: str
    when: str
    def __init__(self, tool: _Optional[str] = ..., reason: _Optional[str] = ..., when: _Optional[str] = ...) -> None: ...
