"""Recording a tool's start and end, without changing what it does."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar, cast

from ._backend import ASYNCIO, BLOCKING, run_blocking
from ._connection import Connection
from ._ending import end_with_error, end_with_result
from ._json import JsonText, dumps
from ._options import RecordOptions, check_options, event_fields
from ._progress import reporting
from ._replay import Replay, opened_part
from ._usage import Meter, with_usage
from .errors import InterlogError
from .events import ToolEnded, ToolStarted
from .views import Part

F = TypeVar("F", bound=Callable[..., Any])


def recorded(replay: Replay, function: F, tool: str | None, options: RecordOptions) -> F:
    """The function, recording each call. Whether it is async decides how the ledger is awaited."""
    check_options(options, RecordOptions)
    name = tool or getattr(function, "__name__", type(function).__name__)
    is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)
    connection = replace(replay.connection, backend=ASYNCIO if is_async else BLOCKING)

    async def call(*args: Any, **kwargs: Any) -> Any:
        started = ToolStarted(tool=name, args=_named(function, args, kwargs), **event_fields(options))
        opened = await connection.record(replay.session, started, replay.turn)
        part = await opened_part(connection, replay.session, started, opened)
        meter = Meter()
        try:
            async with reporting(connection, part, meter):
                result = await function(*args, **kwargs) if is_async else function(*args, **kwargs)
        except BaseException as error:
            await _record_failure(connection, part, error, meter)
            raise
        await end_with_result(connection, part, result, _dumps_anything, meter)
        return result

    def blocking_call(*args: Any, **kwargs: Any) -> Any:
        return run_blocking(call(*args, **kwargs))

    return cast(F, functools.wraps(function)(call if is_async else blocking_call))


async def _record_failure(connection: Connection, part: Part, error: BaseException, meter: Meter) -> None:
    with suppress(InterlogError):  # The tool's own exception matters more.
        if isinstance(error, Exception):
            await end_with_error(connection, part, error, meter)
        elif not isinstance(error, GeneratorExit):
            cancelled = ToolEnded(part=part.part, ok=False, cancelled=True)
            record = functools.partial(replace(connection, retry_for=0).record, part.session)
            await with_usage(cancelled, meter.sums(), record)


def _named(function: Callable[..., Any], args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> JsonText:
    positional: Mapping[str, Any] = {"args": args} if args else {}
    with suppress(TypeError, ValueError):
        positional = inspect.signature(function).bind_partial(*args).arguments
    values = {**positional, **kwargs}
    return _dumps_anything({name: value for name, value in values.items() if not _is_context(name)})


def _is_context(name: str) -> bool:
    """What a framework passes to a tool is no argument of the model's, and may hold secrets."""
    return name in ("self", "cls", "ctx")


def _dumps_anything(value: object) -> JsonText:
    return dumps(value, lambda other: f"<{type(other).__name__}>")
