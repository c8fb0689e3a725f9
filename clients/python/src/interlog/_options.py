"""The keyword arguments of questions and calls."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any, TypedDict

from ._connection import random_id
from ._json import Json
from .events import Audience, PermissionOption
from .views import Part


class _CallLabels(TypedDict, total=False):
    call_id: str | None
    """The runtime's name for the call, which render hints refer to. A replay may give another."""
    agent: str | None
    """Which agent calls."""
    attributes: dict[str, str]
    """Telemetry, such as `traceparent`."""
    audience: Audience | None
    """`"requester"` lets a guest who is the session's requester see it, with its values, and answer it."""


class CallOptions(_CallLabels, total=False):
    """What every question and call takes."""

    wait: bool
    """`False` returns at once if a person has yet to answer."""
    expires_in: float | timedelta | None
    """Seconds until the ledger closes it as `expired`."""
    key: str | None
    """Tells it from identical calls in the turn, in place of counting them."""
    occurrence: int | None
    """Which of the turn's identical calls it is, from 0, in place of counting them."""


class RecordOptions(_CallLabels, total=False):
    """How to record a tool call."""

    render: Mapping[str, Json] | None
    """How to show the call."""
    via: str | None
    """How the tool is reached, such as `mcp`."""


class ClientToolOptions(CallOptions, RecordOptions, total=False):
    """What `ask_client` takes."""


class RunOptions(CallOptions, RecordOptions, total=False):
    """What `run` takes."""

    confirm: bool
    """A person must approve the call first, unless a rule of the policy decides it."""
    reuse_approval: bool
    """A person's approval of the same call earlier in the session will do."""
    input_schema: type[Any] | Mapping[str, Any] | None
    """A Pydantic model or a JSON Schema that edited arguments must satisfy."""
    options: list[PermissionOption]
    """The choices to offer with the approval."""
    grace: float
    """Seconds to wait for the result of another attempt that has begun the call; 5 if not given."""
    effect_key: str | None
    """Names the effect, such as the order to refund. A reworded call with this key finds the first."""
    on_args_differ: Callable[[Part], object] | None
    """Gets the part if `effect_key` found a call with other arguments. If it raises, nothing runs."""


def check_options(options: Mapping[str, Any], known: type = CallOptions) -> None:
    """A misspelt `confirm` must not run ungated."""
    if unknown := sorted(options.keys() - known.__annotations__.keys()):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    if options.get("key") is not None and options.get("occurrence") is not None:
        raise TypeError("give `key` or `occurrence`, not both")


def event_fields(options: Mapping[str, Any]) -> dict[str, Any]:
    """What checked options put into the event that opens a call or a question."""
    names = (
        "agent",
        "attributes",
        "audience",
        "key",
        "occurrence",
        "render",
        "via",
        "effect_key",
        "options",
        "reuse_approval",
    )
    return {name: options[name] for name in names if name in options} | {
        "call_id": options.get("call_id") or random_id(),
        "expires_in_ms": millis("expires_in", options.get("expires_in")),
    }


def millis(name: str, time: float | timedelta | None) -> int | None:
    """A positive length of time, given in seconds or as a `timedelta`."""
    if time is None:
        return None
    seconds = time.total_seconds() if isinstance(time, timedelta) else time
    if not 0 < seconds < 2**53:
        raise ValueError(f"{name} must be a positive number of seconds, not {time!r}")
    return math.ceil(seconds * 1000)
