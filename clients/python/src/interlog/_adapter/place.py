"""Telling a model's calls apart, whether a run is resumed in mid-turn or begun again.

A model that is asked again gives its calls new ids, and a resumed run has not seen the earlier calls. So a
call's key is its number among the turn's identical calls, and the counts are saved with the run.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import TypedDict

from .._json import Json


@dataclass(frozen=True)
class Call:
    """A model's call to a tool."""

    id: str
    tool: str
    args: Json


class _Spent(TypedDict, total=False):
    usage: dict[str, str]
    """What the model's responses have used up so far."""


class Place(_Spent):
    """How far a run has come. It is plain JSON, so that a framework can save it."""

    turn: int
    scope: str
    """Sets the run apart from others in the same turn. It is empty for the run that owns the turn."""
    step: int
    """The number of the model's responses so far."""
    counts: dict[str, int]
    """How often the model has made each call."""
    latest: dict[str, int]
    """The numbers of the calls in the latest response."""


def first_place(turn: int, scope: str) -> Place:
    """Before the model's first response."""
    return Place(turn=turn, scope=scope, step=0, counts={}, latest={})


def after_response(place: Place, calls: Iterable[Call]) -> Place:
    """The place once the model has made these calls."""
    counts, latest = dict(place["counts"]), {}
    for call in calls:
        name = name_of(call)
        latest[f"{name} {call.id}"] = counts.get(name, 0)
        counts[name] = counts.get(name, 0) + 1
    return {**place, "step": place["step"] + 1, "counts": counts, "latest": latest}


def key_of(place: Place, call: Call) -> str:
    """A call that a hook has changed goes by the call that the model made."""
    number = place["latest"].get(f"{name_of(call)} {call.id}")
    return key_if_changed(place, call) if number is None else f"{place['scope']}{number}"


def key_if_changed(place: Place, call: Call) -> str:
    """The key of whatever a hook makes of this call. One that the model never made goes by its id."""
    for entry, number in place["latest"].items():
        name, _, call_id = entry.partition(" ")
        if call_id == call.id:
            return f"{place['scope']}{name}:{number}"
    return f"{place['scope']}{place['step']}:{call.id}"


def digest(text: str) -> str:
    """A short name for a text."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


def name_of(call: Call) -> str:
    """What identical calls have in common."""
    return digest(json.dumps([call.tool, _plain(call.args)], sort_keys=True, default=str))


def _plain(value: Json) -> Json:
    """To the ledger, `1.0` is `1`."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float | Decimal):
        return int(value) if float(value).is_integer() else float(value)
    return value
