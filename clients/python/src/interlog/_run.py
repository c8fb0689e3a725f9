"""Running a tool at most once, and never unapproved."""

from __future__ import annotations

import inspect
import os
import socket
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ._connection import Connection, random_id
from ._json import Json, dumps, loads, with_decimals
from ._questions import Schema, json_schema
from ._replay import CallOptions, Pass
from .errors import (
    Declined,
    LedgerError,
    NotRun,
    OutcomeUnknown,
    ResultNotRecorded,
    ToolFailed,
    idempotency_key,
)
from .events import PermissionOption, ToolClaimed, ToolEnded, ToolStarted
from .views import Part

_GRACE_SECONDS = 5.0
_POLL_SECONDS = 0.2
_ERROR_CHARS = 10_000
_LOST_CLAIM = ("ALREADY_CLAIMED", "NOT_APPROVED", "ALREADY_SETTLED", "SESSION_CLOSED")
_NOT_KEPT = "The call ran to its end, but its result could not be recorded"


class RunOptions(CallOptions, total=False):
    """What `run` takes beside `CallOptions`."""

    confirm: bool
    """A person must approve the call first."""
    reuse_approval: bool
    """A person's approval of the same call earlier in the session will do."""
    input_schema: Schema[Any] | None
    """A Pydantic model or a JSON Schema that edited arguments must satisfy."""
    options: list[PermissionOption]
    """The choices to offer with the approval."""
    render: Mapping[str, Json] | None
    """How to show the call."""
    via: str | None
    """How the tool is reached, such as `mcp`."""
    grace: float
    """Seconds to wait for the result of another attempt that has begun the call; 5 if not given."""


@dataclass(frozen=True)
class Pending:
    """What `wait=False` returns for a call that waits for a person."""

    part: Part
    link: str
    """The page on which a person answers."""


async def run(
    replay: Pass,
    tool: str,
    args: Mapping[str, Json],
    function: Callable[..., Any],
    options: RunOptions,
) -> Json:
    """Opens or finds the call, and brings it to an outcome."""
    connection, wait = replay.connection, options.get("wait", True)
    async with replay.open(_call(tool, args, options), options) as (part, mine):
        if wait:
            part = await connection.settled(part)
        if part.waiting:
            return Pending(part, connection.link(part.session, part.part))
        if part.state == "approved":
            part, mine = await _claim(connection, part)
        elif part.require_confirmation:
            mine = False
        if mine and part.state == "running":
            return await _execute(connection, part, function, args)
        grace = options.get("grace", _GRACE_SECONDS if wait else 0)
        return _outcome(await _ended(connection, part, grace))


def _call(tool: str, args: Mapping[str, Json], options: RunOptions) -> ToolStarted:
    schema = options.get("input_schema")
    return ToolStarted(
        call_id="",
        tool=tool,
        args=dumps(args),
        require_confirmation=options.get("confirm", False),
        reuse_approval=options.get("reuse_approval", False),
        input_schema=None if schema is None else json_schema(schema),
        options=options.get("options", []),
        render=options.get("render"),
        via=options.get("via"),
    )


async def _claim(connection: Connection, part: Part) -> tuple[Part, bool]:
    """The part after this attempt's claim, and whether the claim won."""
    worker = f"{socket.gethostname()[:64]}:{os.getpid()}:{random_id()}"
    claim = ToolClaimed(part=part.part, args=dumps(part.approved_args), worker=worker)
    try:
        stored = await connection.record(part.session, claim)
    except LedgerError as error:
        if error.reason not in _LOST_CLAIM:
            raise
    else:
        # A retry can find its claim stored, and the call settled meanwhile.
        if stored.state == "running":
            return replace(part, state="running", worker=worker), True
    return await connection.part(part.session, part.part), False


async def _execute(
    connection: Connection, part: Part, function: Callable[..., Any], given: Mapping[str, Json]
) -> Json:
    # Cancellation and interrupts record nothing: nobody knows how far the function came.
    try:
        result = await connection.runtime.invoke(_bound(function, part, given))
    except Exception as error:
        raise ToolFailed(await end(connection, part, error=describe(error))) from error
    part = await end_with_result(connection, part, result, dumps)
    if part.error is not None:
        raise ResultNotRecorded(part, result)
    return part.output


def _bound(function: Callable[..., Any], part: Part, given: Mapping[str, Json]) -> Callable[[], Any]:
    args = with_decimals(part.approved_args if part.require_confirmation else part.args, given)
    with suppress(ValueError):  # Some built-ins have no signature.
        if "idempotency_key" in inspect.signature(function).parameters:
            args = {"idempotency_key": idempotency_key(part), **args}
    return partial(function, **args)


def describe(error: BaseException) -> str:
    """An exception as text that always fits in an event."""
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    return text[:_ERROR_CHARS].encode(errors="replace").decode()


async def end_with_result(
    connection: Connection, part: Part, result: object, write: Callable[[object], str]
) -> Part:
    """Records a success. One whose result cannot be kept is still a success, and says so."""
    try:
        output = write(result)
    except Exception as error:
        fault = describe(error)
    else:
        try:
            return await end(connection, part, output=output, result=result)
        except ResultNotRecorded as error:
            cause = error.__cause__
            if not isinstance(cause, LedgerError) or cause.reason != "TOO_LARGE":
                raise
            fault = cause.message
    return await end(connection, part, ok=True, error=f"{_NOT_KEPT}: {fault}", result=result)


async def end(
    connection: Connection,
    part: Part,
    *,
    ok: bool = False,
    output: str | None = None,
    error: str | None = None,
    result: object = None,
) -> Part:
    """Records an end. It is not fenced by the turn, since a late end still settles the part."""
    ok = ok or error is None
    ended = ToolEnded(part=part.part, ok=ok, output=output, error=error, worker=part.worker)
    try:
        stored = await connection.record(part.session, ended)
    except LedgerError as cause:
        raise ResultNotRecorded(part, result) from cause
    value = None if output is None else loads(output)
    return replace(part, state=stored.state, output=value, error=error, guidance=stored.guidance)


async def _ended(connection: Connection, part: Part, grace: float) -> Part:
    """A worker that is slow looks like one that died, so it gets some time to record its end."""
    deadline = time.monotonic() + grace
    while part.state == "running" and (left := deadline - time.monotonic()) > 0:
        await connection.runtime.sleep(min(left, _POLL_SECONDS))
        part = await connection.part(part.session, part.part)
    return part


def _outcome(part: Part) -> Json:
    match part.state:
        case "succeeded" if (part.error or "").startswith(_NOT_KEPT):
            raise ResultNotRecorded(part)
        case "succeeded":
            return part.output
        case "failed":
            raise ToolFailed(part)
        case "running" | "unknown":
            raise OutcomeUnknown(part)
        case "declined":
            raise Declined(part)
        case "cancelled" if part.ended_at is None:
            raise Declined(part)
        case "cancelled" if part.claimed_at or not part.require_confirmation:
            raise ToolFailed(part)  # The runtime abandoned it after it had begun.
        case _:
            raise NotRun(part)
