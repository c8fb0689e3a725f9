"""Protobuf messages to plain objects and back. Fields have the same names on both sides."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from datetime import datetime, timezone
from functools import cache
from typing import Any, NamedTuple, TypeVar

from google.protobuf.descriptor import EnumDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from ._generated import CLASSES, WRAPPERS
from ._json import dumps, loads
from ._quantity import read_quantity
from ._surrogates import with_halves
from .events import NewEvent, Text
from .v1 import events_pb2
from .views import Event

T = TypeVar("T")
M = TypeVar("M", bound=Message)

_EVENT_FIELDS = {
    field.message_type.name: field.name
    for field in events_pb2.NewEvent.DESCRIPTOR.fields
    if field.message_type
}


class _Shape(NamedTuple):
    names: frozenset[str]
    json: frozenset[str]
    required: tuple[str, ...]


@cache
def _shape(cls: Any) -> _Shape:
    fields = dataclasses.fields(cls)
    return _Shape(
        names=frozenset(field.name for field in fields),
        json=frozenset(field.name for field in fields if "Json" in str(field.type)),
        required=tuple(
            field.name for field in fields if field.default is field.default_factory is dataclasses.MISSING
        ),
    )


def json_fields(message: str) -> frozenset[str]:
    """The fields of the message with this name that hold JSON text."""
    return _shape(CLASSES[message]).json if message in CLASSES else frozenset()


def decode(cls: type[T], message: Message) -> T:
    """The plain object for a message. It passes over the fields that this SDK does not know."""
    shape = _shape(cls)  # type: ignore[arg-type]
    values: dict[str, Any] = {}
    for field, value in message.ListFields():
        if field.name in shape.names:
            values[field.name] = _read(field, value, field.name in shape.json)
    if cls is Event:
        values["type"], values["data"] = _typed_data(message)
    for name in shape.required:
        if name not in values:  # Protobuf leaves out a zero.
            zero = _read(message.DESCRIPTOR.fields_by_name[name], getattr(message, name))
            values[name] = None if name in shape.json else zero
    return cls(**values)


def _typed_data(event: Any) -> tuple[str | None, Any]:
    """A later type has its data in a field of its own, and only a stand-in in the oneof."""
    name = event.later_type or event.WhichOneof("data")
    return name, _read_message(getattr(event, name)) if name in _EVENT_FIELDS.values() else None


def _read(field: Any, value: Any, is_json: bool = False) -> Any:
    if isinstance(value, str):
        return loads(value) if is_json else value
    if isinstance(value, int | float | bytes):
        return _enum_name(field.enum_type, value) if field.enum_type else value
    if isinstance(value, Message):
        return _read_message(value)
    if field.name == "usage":
        return {name: read_quantity(value[name]) for name in sorted(value)}
    if isinstance(value, Mapping):
        return {key: _read(field, value[key], is_json) for key in sorted(value)}
    return [_read(field, item) for item in value]


def _read_message(message: Any) -> Any:
    name = message.DESCRIPTOR.name
    if name == "Timestamp":
        return message.ToDatetime(timezone.utc)
    if name in WRAPPERS:
        return _read(message.DESCRIPTOR.fields[0], message.values)
    return decode(CLASSES[name], message)


@cache
def enum_numbers(enum: EnumDescriptor) -> dict[str, int]:
    prefix = enum.values[0].name.removesuffix("UNSPECIFIED")
    return {
        value.name.removeprefix(prefix).lower().replace("date_time", "date-time"): value.number
        for value in enum.values
        if value.number
    }


@cache
def _enum_name(enum: EnumDescriptor, number: int) -> str:
    names = (name for name, known in enum_numbers(enum).items() if known == number)
    return next(names, "unknown" if "unknown" in enum_numbers(enum) else "unrecognized")


def build(cls: type[M], **values: object) -> M:
    """A message from plain values. `None` leaves a field out."""
    return _message(cls, {name: value for name, value in values.items() if value is not None})


def _message(cls: type[M], values: dict[str, Any]) -> M:
    composite = _composite_fields(cls)  # type: ignore[arg-type]
    written = values | {
        name: _write(composite[name], values[name]) for name in composite.keys() & values.keys()
    }
    try:
        return cls(**written)
    except TypeError as error:
        given = ", ".join(f"{name}: {type(value).__name__}" for name, value in written.items())
        raise TypeError(f"a field of {cls.__name__}({given}) has the wrong type") from error


@cache
def _composite_fields(cls: Any) -> dict[str, Any]:
    """Those that protobuf does not take as plain values."""
    return {field.name: field for field in cls.DESCRIPTOR.fields if field.enum_type or field.message_type}


def _write(field: Any, value: Any) -> Any:
    if field.enum_type:
        numbers = enum_numbers(field.enum_type)
        if value not in numbers:
            raise ValueError(f"{field.name} must be one of {', '.join(numbers)}, not {value!r}")
        return numbers[value]
    if field.message_type is None:
        return value
    if field.name == "usage":
        return {name: str(amount) for name, amount in value.items()}
    if field.message_type.GetOptions().map_entry:
        entry = field.message_type.fields_by_name["value"]
        return {key: _write(entry, item) for key, item in value.items()}
    cls = GetMessageClass(field.message_type)
    if field.message_type.name in WRAPPERS:
        return build(cls, values=value)
    if field.message_type.name == "Timestamp":
        return _timestamp(cls(), field.name, value)
    if isinstance(value, list | tuple):
        return [_encode(cls, item) for item in value]
    return _encode(cls, value)


def _timestamp(message: Any, name: str, value: object) -> Any:
    if not isinstance(value, datetime):
        raise TypeError(f"{name} must be a datetime, not {type(value).__name__}")
    message.FromDatetime(value.astimezone(timezone.utc))  # Protobuf would take a local time for UTC.
    return message


def _encode(cls: type[M], value: Any) -> M:
    if isinstance(value, NewEvent):
        field = _EVENT_FIELDS.get(type(value.data).__name__)
        if field is None:
            raise TypeError(f"expected an event from interlog.events, not {type(value.data)}")
        return build(cls, id=value.id, **{field: value.data})
    if isinstance(value, Text):
        value = with_halves(value)
    json = _shape(value.__class__).json
    given = {name: item for name, item in vars(value).items() if item is not None}
    return _message(cls, given | {name: dumps(given[name]) for name in json & given.keys()})
