"""Running a tool at most once, and never unapproved. Only the ledger's `may_run` lets a function run."""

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
from ._ending import as_stored, end_with_error, end_with_result
from ._json import Json, dumps, with_decimals
from ._options import RunOptions, event_fields
from ._progress import reporting
from ._questions import json_schema
from ._replay import Replay
from ._usage import Meter
from ._warn import warn
from .errors import (
    ArgsDifferWarning,
    CallError,
    Declined,
    LedgerError,
    NotRun,
    OutcomeUnknown,
    ResultNotRecorded,
    ToolFailed,
    idempotency_key,
    stored_args,
)
from .events import ToolClaimed, ToolEnded, ToolStarted
from .replies import AppendResult
from .views import Outcome, Part

GRACE_SECONDS = 5.0
_POLL_SECONDS = 0.2
_LOST_CLAIM = ("ALREADY_CLAIMED", "NOT_APPROVED", "ALREADY_SETTLED", "SESSION_CLOSED")
_OLD_SERVER = "the server is older than this SDK, so the call was not run. Upgrade the server"
_ERRORS: dict[Outcome | None, type[CallError]] = {
    "result_lost": ResultNotRecorded,
    "failed": ToolFailed,
    "declined": Declined,
    "not_run": NotRun,
}


@dataclass(frozen=True)
class Pending:
    """What `wait=False` returns for a call that waits for a person."""

    part: Part
    link: str
    """The page on which a person answers."""


async def run(
    replay: Replay,
    tool: str,
    args: Mapping[str, Json],
    function: Callable[..., Any],
    options: RunOptions,
) -> Json:
    """Opens or finds the call, and brings it to an outcome."""
    connection, wait = replay.connection, options.get("wait", True)
    async with replay.open(tool_started(tool, args, options)) as (part, opened):
        if opened.args_differ:
            await _report_other_args(connection, part, options.get("on_args_differ"))
        part, may_run = await clear(connection, part, opened, wait)
        if part.waiting:
            return Pending(part, connection.link(part.session, part.part))
        if may_run:
            return await _execute(connection, part, function, args)
        part = await ended(connection, part, options.get("grace", GRACE_SECONDS if wait else 0))
        if part.outcome != "succeeded":
            raise _ERRORS.get(part.outcome, OutcomeUnknown)(part)
        return part.output


async def clear(connection: Connection, part: Part, opened: AppendResult, wait: bool) -> tuple[Part, bool]:
    """Takes a call through its approval and its claim. Returns its part, and whether this attempt runs it."""
    may_run = await _may_run(connection, part, opened)
    if wait:
        part = await connection.settled(part)
    if part.state == "approved":
        part, may_run = await _claim(connection, part)
    return part, may_run and part.state == "running"


def tool_started(tool: str, args: Mapping[str, Json], options: RunOptions) -> ToolStarted:
    """The event that opens a call or finds it."""
    schema = options.get("input_schema")
    return ToolStarted(
        tool=tool,
        args=dumps(args),
        require_confirmation=options.get("confirm", False),
        obey_policy=True,
        input_schema=None if schema is None else json_schema(schema),
        **event_fields(options),
    )


async def _report_other_args(
    connection: Connection, part: Part, listener: Callable[[Part], object] | None
) -> None:
    if listener:
        await connection.backend.invoke(partial(listener, part))
    else:
        found = f"{part.tool} (part {part.part} of {part.session})"
        warn(f"the effect key found {found}, whose arguments stand in place of these", ArgsDifferWarning)


async def _may_run(connection: Connection, part: Part, result: AppendResult) -> bool:
    """A server from before `may_run` would leave each call running for ever, so it is refused."""
    if result.state == "running" and not (result.may_run or result.duplicate):
        skipped = ToolEnded(part=part.part, ok=False, skipped=True, error=_OLD_SERVER, worker=part.worker)
        with suppress(LedgerError):
            await connection.record(part.session, skipped)
        raise LedgerError("INVALID_REQUEST", _OLD_SERVER)
    return result.may_run


async def _claim(connection: Connection, part: Part) -> tuple[Part, bool]:
    """The part after this attempt's claim, and whether it may run."""
    worker = f"{socket.gethostname()[:64]}:{os.getpid()}:{random_id()}"
    claim = ToolClaimed(part=part.part, args=dumps(stored_args(part)), worker=worker)
    try:
        result = await connection.record(part.session, claim)
    except LedgerError as error:
        if error.reason not in _LOST_CLAIM:
            raise
    else:
        claimed = replace(part, state="running", worker=worker)
        if await _may_run(connection, claimed, result):
            return claimed, True
    return await connection.refreshed(part), False


async def _execute(
    connection: Connection, part: Part, function: Callable[..., Any], given: Mapping[str, Json]
) -> Json:
    # Cancellation and interrupts record nothing: nobody knows how far the function came.
    meter = Meter()
    try:
        async with reporting(connection, part, meter):
            result = await connection.backend.invoke(_bound(function, part, given))
    except Exception as error:
        failed = await end_with_error(connection, part, error, meter)
        raise ToolFailed(await as_stored(connection, failed)) from error
    part = await end_with_result(connection, part, result, dumps, meter)
    if part.outcome != "succeeded":
        raise ResultNotRecorded(part, result)
    return part.output


def _bound(function: Callable[..., Any], part: Part, given: Mapping[str, Json]) -> Callable[[], Any]:
    args = with_decimals(stored_args(part), given)
    with suppress(ValueError):  # Some built-ins have no signature.
        if "idempotency_key" in inspect.signature(function).parameters:
            args = {"idempotency_key": idempotency_key(part), **args}
    return partial(function, **args)


async def ended(connection: Connection, part: Part, grace: float) -> Part:
    """A worker that is slow looks like one that died, so it gets some time to record its end."""
    deadline = time.monotonic() + grace
    while part.state == "running" and (left := deadline - time.monotonic()) > 0:
        await connection.backend.sleep(min(left, _POLL_SECONDS))
        part = await connection.refreshed(part)
    return part
