"""JSON text to Python values and back, with exact numbers and keys in order."""

from __future__ import annotations

import dataclasses
import json
import re
from collections.abc import Callable, Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any, TypeAlias
from uuid import UUID

Json: TypeAlias = Any
"""A JSON value. A number that no `int` or `float` holds exactly is a `Decimal`."""

_TRAILING_COMMA = re.compile(r",[ \t\n\r]*[}\]]")
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)


class JsonText(str):
    """JSON that is already text, to be sent as it is. `JsonText("null")` is an explicit null."""

    __slots__ = ()


def dumps(value: object, other: Callable[[object], Json] | None = None) -> JsonText:
    """Writes compact JSON. `other` gives a stand-in for a value that has no JSON form."""
    try:
        text = _write(value, other)
    except RecursionError:
        raise ValueError("the value contains itself, or is nested too deeply for JSON") from None
    # Half a surrogate pair has no UTF-8. It gets a stand-in too, or else its JSON escape.
    return JsonText(well_formed(text) if other else text.encode(errors="backslashreplace").decode())


def well_formed(text: str) -> str:
    """Joins each surrogate pair, and puts U+FFFD for a half that is alone."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def is_nothing(args: object) -> bool:
    """Whether this is one of the ways in which providers spell "no arguments", and so stands for `{}`."""
    return (
        args is None or (isinstance(args, str) and not args.strip()) or (isinstance(args, list) and not args)
    )


def _write(value: object, other: Callable[[object], Json] | None) -> str:
    try:
        match value:
            case JsonText():
                return value
            case None | str() | int() | float():
                return _ENCODER.encode(value)
            case Decimal() if value.is_finite():
                return str(value)
            case Mapping():
                entries = (f"{_key(key)}:{_write(item, other)}" for key, item in value.items())
                return "{" + ",".join(entries) + "}"
            case list() | tuple():
                return "[" + ",".join(_write(item, other) for item in value) + "]"
            case _:
                return _write(_plain(value), other)
    except (TypeError, ValueError):
        if other is None:
            raise
        return _write(other(value), None)


def _key(key: object) -> str:
    if not isinstance(key, str):
        raise TypeError(f"a key in JSON must be a str, not {type(key).__name__}")
    return _ENCODER.encode(key)


def _plain(value: object) -> Json:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, UUID | PurePath):
        return str(value)
    if not isinstance(value, type):
        if hasattr(value, "model_dump"):
            return value.model_dump(mode="json")
        if dataclasses.is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    raise TypeError(f"this {type(value).__name__} has no JSON form")


def loads(text: str) -> Json:
    """Reads JSON without rounding any number."""
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        # Before 3.13, Python says only that it expected a name or a value.
        comma = error.doc.rfind(",", 0, error.pos + 1)
        expected_item = error.msg.startswith(("Expecting property name", "Expecting value"))
        if expected_item and _TRAILING_COMMA.fullmatch(error.doc, comma, error.pos + 1):
            raise json.JSONDecodeError("Illegal trailing comma", error.doc, comma) from None
        raise


def _integer(text: str) -> int | Decimal:
    try:
        return int(text)
    except ValueError:  # More digits than Python converts.
        return Decimal(text)


def _fraction(text: str) -> float | Decimal:
    nearest = float(text)
    try:
        exact = Decimal(text)
    except ArithmeticError:  # An exponent of 19 digits must not make a session unreadable.
        return nearest
    return nearest if Decimal(repr(nearest)) == exact else exact


_DECODER = json.JSONDecoder(parse_int=_integer, parse_float=_fraction)


def with_decimals(value: Json, model: object) -> Json:
    """Makes each number a `Decimal` where `model` has one, so that money never becomes a float."""
    if isinstance(model, Decimal) and type(value) in (int, float):
        number = Decimal(repr(value))
        return model if model == number else number
    if isinstance(model, Mapping) and isinstance(value, dict):
        return {key: with_decimals(item, model.get(key)) for key, item in value.items()}
    if isinstance(model, list | tuple) and model and isinstance(value, list):
        last = len(model) - 1
        return [with_decimals(item, model[min(n, last)]) for n, item in enumerate(value)]
    return value
