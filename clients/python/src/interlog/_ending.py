"""Recording how a function ended. An end names no turn, since a late one still settles its part."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ._connection import Connection
from ._json import loads, well_formed
from ._usage import Meter, with_usage
from .errors import LedgerError, ResultNotRecorded
from .events import ToolEnded
from .views import Outcome, Part

_ERROR_CHARS = 10_000


async def end_with_result(
    connection: Connection, part: Part, result: object, write: Callable[[object], str], meter: Meter
) -> Part:
    """Records a success. One whose result cannot be kept is still a success, and says so."""
    try:
        output = write(result)
    except Exception as error:
        fault = _describe(error)
    else:
        try:
            return await _end(connection, part, ToolEnded(ok=True, output=output), meter, "succeeded", result)
        except ResultNotRecorded as error:
            cause = error.__cause__
            if not isinstance(cause, LedgerError) or cause.reason not in ("TOO_LARGE", "INVALID_EVENT"):
                raise
            fault = cause.message[:_ERROR_CHARS]
    lost = ToolEnded(ok=True, result_lost=True, error=fault)
    return await as_stored(connection, await _end(connection, part, lost, meter, "result_lost", result))


async def as_stored(connection: Connection, ended: Part) -> Part:
    """A part to raise with, in the ledger's wording for a model. If it cannot be read, as it is known."""
    with suppress(LedgerError):
        return await connection.part(ended.session, ended.part)
    return ended


async def end_with_error(connection: Connection, part: Part, error: BaseException, meter: Meter) -> Part:
    """Records a failure."""
    return await _end(connection, part, ToolEnded(ok=False, error=_describe(error)), meter, "failed")


async def _end(
    connection: Connection,
    part: Part,
    ended: ToolEnded,
    meter: Meter,
    outcome: Outcome,
    result: object = None,
) -> Part:
    ended = replace(ended, part=part.part, worker=part.worker)
    try:
        stored = await with_usage(ended, meter.sums(), partial(connection.record, part.session))
    except LedgerError as cause:
        raise ResultNotRecorded(part, result) from cause
    output = None if ended.output is None else loads(ended.output)
    return replace(
        part, state=stored.state, outcome=outcome, output=output, error=ended.error, guidance=stored.guidance
    )


def _describe(error: BaseException) -> str:
    """An exception as text that always fits in an event."""
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    return well_formed(text)[:_ERROR_CHARS]
