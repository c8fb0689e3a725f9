from interlog.v1 import views_pb2 as _views_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ErrorReason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ERROR_REASON_UNSPECIFIED: _ClassVar[ErrorReason]
    ERROR_REASON_INVALID_EVENT: _ClassVar[ErrorReason]
    ERROR_REASON_INVALID_REQUEST: _ClassVar[ErrorReason]
    ERROR_REASON_INVALID_ANSWER: _ClassVar[ErrorReason]
    ERROR_REASON_INVALID_CURSOR: _ClassVar[ErrorReason]
    ERROR_REASON_TOO_LARGE: _ClassVar[ErrorReason]
    ERROR_REASON_ID_CONFLICT: _ClassVar[ErrorReason]
    ERROR_REASON_SEQ_CONFLICT: _ClassVar[ErrorReason]
    ERROR_REASON_STALE_TURN: _ClassVar[ErrorReason]
    ERROR_REASON_AMBIGUOUS_CALL: _ClassVar[ErrorReason]
    ERROR_REASON_ALREADY_SETTLED: _ClassVar[ErrorReason]
    ERROR_REASON_AWAITING_HUMAN: _ClassVar[ErrorReason]
    ERROR_REASON_ALREADY_CLAIMED: _ClassVar[ErrorReason]
    ERROR_REASON_NOT_APPROVED: _ClassVar[ErrorReason]
    ERROR_REASON_ARGS_MISMATCH: _ClassVar[ErrorReason]
    ERROR_REASON_TOOL_NOT_IN_MODE: _ClassVar[ErrorReason]
    ERROR_REASON_META_SHADOW: _ClassVar[ErrorReason]
    ERROR_REASON_SESSION_CLOSED: _ClassVar[ErrorReason]
    ERROR_REASON_SESSION_NOT_FOUND: _ClassVar[ErrorReason]
    ERROR_REASON_SESSION_ERASED: _ClassVar[ErrorReason]
    ERROR_REASON_PART_NOT_FOUND: _ClassVar[ErrorReason]
    ERROR_REASON_NOT_FOUND: _ClassVar[ErrorReason]
    ERROR_REASON_UNAUTHENTICATED: _ClassVar[ErrorReason]
    ERROR_REASON_PERMISSION_DENIED: _ClassVar[ErrorReason]
    ERROR_REASON_RESOURCE_EXHAUSTED: _ClassVar[ErrorReason]
    ERROR_REASON_UNAVAILABLE: _ClassVar[ErrorReason]
    ERROR_REASON_OUTCOME_UNKNOWN: _ClassVar[ErrorReason]
    ERROR_REASON_DATA_LOSS: _ClassVar[ErrorReason]
    ERROR_REASON_INTERNAL: _ClassVar[ErrorReason]
    ERROR_REASON_STALE_ANSWER: _ClassVar[ErrorReason]
    ERROR_REASON_AWAITING_CLAIM: _ClassVar[ErrorReason]
    ERROR_REASON_APPROVAL_REQUIRED: _ClassVar[ErrorReason]
    ERROR_REASON_POLICY_DENIED: _ClassVar[ErrorReason]
    ERROR_REASON_NOT_AN_APPROVER: _ClassVar[ErrorReason]
    ERROR_REASON_ALREADY_VOTED: _ClassVar[ErrorReason]
ERROR_REASON_UNSPECIFIED: ErrorReason
ERROR_REASON_INVALID_EVENT: ErrorReason
ERROR_REASON_INVALID_REQUEST: ErrorReason
ERROR_REASON_INVALID_ANSWER: ErrorReason
ERROR_REASON_INVALID_CURSOR: ErrorReason
ERROR_REASON_TOO_LARGE: ErrorReason
ERROR_REASON_ID_CONFLICT: ErrorReason
ERROR_REASON_SEQ_CONFLICT: ErrorReason
ERROR_REASON_STALE_TURN: ErrorReason
ERROR_REASON_AMBIGUOUS_CALL: ErrorReason
ERROR_REASON_ALREADY_SETTLED: ErrorReason
ERROR_REASON_AWAITING_HUMAN: ErrorReason
ERROR_REASON_ALREADY_CLAIMED: ErrorReason
ERROR_REASON_NOT_APPROVED: ErrorReason
ERROR_REASON_ARGS_MISMATCH: ErrorReason
ERROR_REASON_TOOL_NOT_IN_MODE: ErrorReason
ERROR_REASON_META_SHADOW: ErrorReason
ERROR_REASON_SESSION_CLOSED: ErrorReason
ERROR_REASON_SESSION_NOT_FOUND: ErrorReason
ERROR_REASON_SESSION_ERASED: ErrorReason
ERROR_REASON_PART_NOT_FOUND: ErrorReason
ERROR_REASON_NOT_FOUND: ErrorReason
ERROR_REASON_UNAUTHENTICATED: ErrorReason
ERROR_REASON_PERMISSION_DENIED: ErrorReason
ERROR_REASON_RESOURCE_EXHAUSTED: ErrorReason
ERROR_REASON_UNAVAILABLE: ErrorReason
ERROR_REASON_OUTCOME_UNKNOWN: ErrorReason
ERROR_REASON_DATA_LOSS: ErrorReason
ERROR_REASON_INTERNAL: ErrorReason
ERROR_REASON_STALE_ANSWER: ErrorReason
ERROR_REASON_AWAITING_CLAIM: ErrorReason
ERROR_REASON_APPROVAL_REQUIRED: ErrorReason
ERROR_REASON_POLICY_DENIED: ErrorReason
ERROR_REASON_NOT_AN_APPROVER: ErrorReason
ERROR_REASON_ALREADY_VOTED: ErrorReason

class Error(_message.Message):
    __slots__ = ("reason", "message", "part", "fields", "event")
    class FieldsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    EVENT_FIELD_NUMBER: _ClassVar[int]
    reason: ErrorReason
    message: str
    part: _views_pb2.Part
    fields: _containers.ScalarMap[str, str]
    event: int
    def __init__(self, reason: _Optional[_Union[ErrorReason, str]] = ..., message: _Optional[str] = ..., part: _Optional[_Union[_views_pb2.Part, _Mapping]] = ..., fields: _Optional[_Mapping[str, str]] = ..., event: _Optional[int] = ...) -> None: ...
