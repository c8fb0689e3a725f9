from google.protobuf import timestamp_pb2 as _timestamp_pb2
from interlog.v1 import events_pb2 as _events_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class PolicyVersion(_message.Message):
    __slots__ = ("version", "hash", "applied_by", "applied_at", "text", "groups", "rules", "warnings", "people")
    class GroupsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _events_pb2.Names
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_events_pb2.Names, _Mapping]] = ...) -> None: ...
    class PeopleEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _events_pb2.Names
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_events_pb2.Names, _Mapping]] = ...) -> None: ...
    VERSION_FIELD_NUMBER: _ClassVar[int]
    HASH_FIELD_NUMBER: _ClassVar[int]
    APPLIED_BY_FIELD_NUMBER: _ClassVar[int]
    APPLIED_AT_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    PEOPLE_FIELD_NUMBER: _ClassVar[int]
    version: int
    hash: str
    applied_by: str
    applied_at: _timestamp_pb2.Timestamp
    text: str
    groups: _containers.MessageMap[str, _events_pb2.Names]
    rules: _containers.RepeatedCompositeFieldContainer[PolicyRule]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    people: _containers.MessageMap[str, _events_pb2.Names]
    def __init__(self, version: _Optional[int] = ..., hash: _Optional[str] = ..., applied_by: _Optional[str] = ..., applied_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., text: _Optional[str] = ..., groups: _Optional[_Mapping[str, _events_pb2.Names]] = ..., rules: _Optional[_Iterable[_Union[PolicyRule, _Mapping]]] = ..., warnings: _Optional[_Iterable[str]] = ..., people: _Optional[_Mapping[str, _events_pb2.Names]] = ...) -> None: ...

class PolicyRule(_message.Message):
    __slots__ = ("name", "tools", "when", "then", "approvers", "approvals", "exclude_requester", "expires_in_ms", "escalate_after_ms", "escalate_to", "message")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    WHEN_FIELD_NUMBER: _ClassVar[int]
    THEN_FIELD_NUMBER: _ClassVar[int]
    APPROVERS_FIELD_NUMBER: _ClassVar[int]
    APPROVALS_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_REQUESTER_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_IN_MS_FIELD_NUMBER: _ClassVar[int]
    ESCALATE_AFTER_MS_FIELD_NUMBER: _ClassVar[int]
    ESCALATE_TO_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    name: str
    tools: _containers.RepeatedScalarFieldContainer[str]
    when: str
    then: _events_pb2.PolicyOutcome
    approvers: _containers.RepeatedScalarFieldContainer[str]
    approvals: int
    exclude_requester: bool
    expires_in_ms: int
    escalate_after_ms: int
    escalate_to: _containers.RepeatedScalarFieldContainer[str]
    message: str
    def __init__(self, name: _Optional[str] = ..., tools: _Optional[_Iterable[str]] = ..., when: _Optional[str] = ..., then: _Optional[_Union[_events_pb2.PolicyOutcome, str]] = ..., approvers: _Optional[_Iterable[str]] = ..., approvals: _Optional[int] = ..., exclude_requester: bool = ..., expires_in_ms: _Optional[int] = ..., escalate_after_ms: _Optional[int] = ..., escalate_to: _Optional[_Iterable[str]] = ..., message: _Optional[str] = ...) -> None: ...

class GetPolicyRequest(_message.Message):
    __slots__ = ("version",)
    VERSION_FIELD_NUMBER: _ClassVar[int]
    version: int
    def __init__(self, version: _Optional[int] = ...) -> None: ...

class GetPolicyResponse(_message.Message):
    __slots__ = ("policy",)
    POLICY_FIELD_NUMBER: _ClassVar[int]
    policy: PolicyVersion
    def __init__(self, policy: _Optional[_Union[PolicyVersion, _Mapping]] = ...) -> None: ...

class PutPolicyRequest(_message.Message):
    __slots__ = ("text", "expected_version")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_VERSION_FIELD_NUMBER: _ClassVar[int]
    text: str
    expected_version: int
    def __init__(self, text: _Optional[str] = ..., expected_version: _Optional[int] = ...) -> None: ...

class PutPolicyResponse(_message.Message):
    __slots__ = ("policy",)
    POLICY_FIELD_NUMBER: _ClassVar[int]
    policy: PolicyVersion
    def __init__(self, policy: _Optional[_Union[PolicyVersion, _Mapping]] = ...) -> None: ...

class ListPoliciesRequest(_message.Message):
    __slots__ = ("before_version", "limit")
    BEFORE_VERSION_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    before_version: int
    limit: int
    def __init__(self, before_version: _Optional[int] = ..., limit: _Optional[int] = ...) -> None: ...

class ListPoliciesResponse(_message.Message):
    __slots__ = ("versions",)
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    versions: _containers.RepeatedCompositeFieldContainer[PolicyVersion]
    def __init__(self, versions: _Optional[_Iterable[_Union[PolicyVersion, _Mapping]]] = ...) -> None: ...

class TryPolicyRequest(_message.Message):
    __slots__ = ("text", "session_prefix", "since", "until")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    SESSION_PREFIX_FIELD_NUMBER: _ClassVar[int]
    SINCE_FIELD_NUMBER: _ClassVar[int]
    UNTIL_FIELD_NUMBER: _ClassVar[int]
    text: str
    session_prefix: str
    since: _timestamp_pb2.Timestamp
    until: _timestamp_pb2.Timestamp
    def __init__(self, text: _Optional[str] = ..., session_prefix: _Optional[str] = ..., since: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., until: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class TryPolicyResponse(_message.Message):
    __slots__ = ("calls", "unjudged", "rules", "warnings", "damaged_sessions")
    CALLS_FIELD_NUMBER: _ClassVar[int]
    UNJUDGED_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    DAMAGED_SESSIONS_FIELD_NUMBER: _ClassVar[int]
    calls: int
    unjudged: int
    rules: _containers.RepeatedCompositeFieldContainer[RuleTrial]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    damaged_sessions: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, calls: _Optional[int] = ..., unjudged: _Optional[int] = ..., rules: _Optional[_Iterable[_Union[RuleTrial, _Mapping]]] = ..., warnings: _Optional[_Iterable[str]] = ..., damaged_sessions: _Optional[_Iterable[str]] = ...) -> None: ...

class RuleTrial(_message.Message):
    __slots__ = ("rule", "allow", "ask", "deny", "differ", "errors", "examples")
    RULE_FIELD_NUMBER: _ClassVar[int]
    ALLOW_FIELD_NUMBER: _ClassVar[int]
    ASK_FIELD_NUMBER: _ClassVar[int]
    DENY_FIELD_NUMBER: _ClassVar[int]
    DIFFER_FIELD_NUMBER: _ClassVar[int]
    ERRORS_FIELD_NUMBER: _ClassVar[int]
    EXAMPLES_FIELD_NUMBER: _ClassVar[int]
    rule: str
    allow: int
    ask: int
    deny: int
    differ: int
    errors: _containers.RepeatedCompositeFieldContainer[TrialError]
    examples: _containers.RepeatedCompositeFieldContainer[TrialExample]
    def __init__(self, rule: _Optional[str] = ..., allow: _Optional[int] = ..., ask: _Optional[int] = ..., deny: _Optional[int] = ..., differ: _Optional[int] = ..., errors: _Optional[_Iterable[_Union[TrialError, _Mapping]]] = ..., examples: _Optional[_Iterable[_Union[TrialExample, _Mapping]]] = ...) -> None: ...

class TrialError(_message.Message):
    __slots__ = ("error", "count")
    ERROR_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    error: str
    count: int
    def __init__(self, error: _Optional[str] = ..., count: _Optional[int] = ...) -> None: ...

class TrialExample(_message.Message):
    __slots__ = ("session", "part", "tool", "was", "would", "differs", "error")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    WAS_FIELD_NUMBER: _ClassVar[int]
    WOULD_FIELD_NUMBER: _ClassVar[int]
    DIFFERS_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    session: str
    part: int
    tool: str
    was: _events_pb2.PolicyOutcome
    would: _events_pb2.PolicyOutcome
    differs: bool
    error: str
    def __init__(self, session: _Optional[str] = ..., part: _Optional[int] = ..., tool: _Optional[str] = ..., was: _Optional[_Union[_events_pb2.PolicyOutcome, str]] = ..., would: _Optional[_Union[_events_pb2.PolicyOutcome, str]] = ..., differs: bool = ..., error: _Optional[str] = ...) -> None: ...
