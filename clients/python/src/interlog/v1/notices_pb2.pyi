from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class NoticeChannel(_message.Message):
    __slots__ = ("name", "holder", "held_until", "state", "backlog", "oldest_due", "sent", "failures", "fault")
    NAME_FIELD_NUMBER: _ClassVar[int]
    HOLDER_FIELD_NUMBER: _ClassVar[int]
    HELD_UNTIL_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    BACKLOG_FIELD_NUMBER: _ClassVar[int]
    OLDEST_DUE_FIELD_NUMBER: _ClassVar[int]
    SENT_FIELD_NUMBER: _ClassVar[int]
    FAILURES_FIELD_NUMBER: _ClassVar[int]
    FAULT_FIELD_NUMBER: _ClassVar[int]
    name: str
    holder: str
    held_until: _timestamp_pb2.Timestamp
    state: str
    backlog: int
    oldest_due: _timestamp_pb2.Timestamp
    sent: int
    failures: int
    fault: str
    def __init__(self, name: _Optional[str] = ..., holder: _Optional[str] = ..., held_until: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., state: _Optional[str] = ..., backlog: _Optional[int] = ..., oldest_due: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., sent: _Optional[int] = ..., failures: _Optional[int] = ..., fault: _Optional[str] = ...) -> None: ...

class HoldChannelsRequest(_message.Message):
    __slots__ = ("holder", "channels", "renew", "release")
    HOLDER_FIELD_NUMBER: _ClassVar[int]
    CHANNELS_FIELD_NUMBER: _ClassVar[int]
    RENEW_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    holder: str
    channels: _containers.RepeatedCompositeFieldContainer[NoticeChannel]
    renew: bool
    release: bool
    def __init__(self, holder: _Optional[str] = ..., channels: _Optional[_Iterable[_Union[NoticeChannel, _Mapping]]] = ..., renew: bool = ..., release: bool = ...) -> None: ...

class HoldChannelsResponse(_message.Message):
    __slots__ = ("held", "channels")
    HELD_FIELD_NUMBER: _ClassVar[int]
    CHANNELS_FIELD_NUMBER: _ClassVar[int]
    held: bool
    channels: _containers.RepeatedCompositeFieldContainer[NoticeChannel]
    def __init__(self, held: bool = ..., channels: _Optional[_Iterable[_Union[NoticeChannel, _Mapping]]] = ...) -> None: ...

class ListChannelsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListChannelsResponse(_message.Message):
    __slots__ = ("channels",)
    CHANNELS_FIELD_NUMBER: _ClassVar[int]
    channels: _containers.RepeatedCompositeFieldContainer[NoticeChannel]
    def __init__(self, channels: _Optional[_Iterable[_Union[NoticeChannel, _Mapping]]] = ...) -> None: ...

class DeleteChannelRequest(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class DeleteChannelResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
