"""A message as the HTTP API writes it, read as if it had come over gRPC."""

from __future__ import annotations

from datetime import datetime, timezone
from typing import Any

from google.protobuf.message_factory import GetMessageClass
from google.protobuf.timestamp_pb2 import Timestamp

from ._codec import decode, enum_numbers, json_fields
from ._generated import CLASSES, WRAPPERS
from ._json import Json, dumps

_NEWER = -1
"""No enum has this number, so it reads as a value from a newer ledger does."""


def decode_http(descriptor: Any, form: Json) -> Any:
    """The plain object for a message with no oneof. It passes over the fields that this SDK does not know."""
    return decode(CLASSES[descriptor.name], _message(descriptor, form))


def parse_time(text: str) -> datetime:
    """Reads RFC 3339, which `datetime.fromisoformat` cannot before Python 3.11."""
    return _timestamp(text).ToDatetime(timezone.utc)


def _timestamp(text: str) -> Timestamp:
    timestamp = Timestamp()
    timestamp.FromJsonString(text)
    return timestamp


def _message(descriptor: Any, form: Json) -> Any:
    if descriptor.name == "Timestamp":
        return _timestamp(form)
    if descriptor.name in WRAPPERS:
        form = {"values": form}
    json = json_fields(descriptor.name)
    values = {
        name: dumps(value) if name in json else _field(field, value)
        for name, value in form.items()
        if (field := descriptor.fields_by_name.get(name)) and value is not None
    }
    return GetMessageClass(descriptor)(**values)


def _field(field: Any, value: Json) -> Any:
    if isinstance(value, list):
        return [_field(field, item) for item in value]
    if field.enum_type:
        return enum_numbers(field.enum_type).get(value, _NEWER)
    if field.message_type is None:
        return value
    if field.name == "usage":
        return {name: str(amount) for name, amount in value.items()}
    if field.message_type.GetOptions().map_entry:
        return {key: _field(field.message_type.fields_by_name["value"], item) for key, item in value.items()}
    return _message(field.message_type, value)
