"""One run of an agent, as a turn: its texts, and each of its calls at most once."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any

from .. import _run
from .._ending import end_with_error, end_with_result
from .._json import Json, dumps
from .._progress import reporter, reporting
from .._quantity import Usage
from .._run import Pending
from .._turn import AsyncTurn
from .._usage import Meter, total, with_usage
from ..errors import LedgerError, OutcomeUnknown, ResultNotRecorded, idempotency_key, stored_args
from ..events import Channel, ToolEnded
from ..replies import AppendResult
from ..views import Part
from .counts import Counts
from .place import Call, Place, after_response, digest, key_if_changed, key_of, name_of
from .settings import AdapterOptions, call_options, effect_key, gate_options

_STOPS = (OutcomeUnknown, ResultNotRecorded, LedgerError)
"""These end a run. A model that heard of one would try the call again."""

_MODEL_MISTAKES = ("TOO_LARGE", "TOOL_NOT_IN_MODE")
_PAUSED = "The tool paused the run, and is called again when the run is resumed."
_ASKED = "The tool asked for an approval, and is called again once it has one."
_ABANDONED = "The framework did not call the tool."

# A tool that has paused or asked is called again. That is a new call, whose key has one of these added.
_AFTER_PAUSE, _AFTER_ASKING = "+", "?"

_RUNNING: ContextVar[Part | None] = ContextVar("interlog_call", default=None)


def enclosing_call() -> Part | None:
    """The call whose tool is running here."""
    return _RUNNING.get()


def was_asked_for(part: Part) -> bool:
    """Whether a call is the one by which the ledger answers the framework's request for an approval."""
    return (part.key or "").rstrip(_AFTER_PAUSE).endswith(_AFTER_ASKING)


def current_idempotency_key() -> str:
    """Names for good the call whose tool an adapter is running, for a service that drops repeats."""
    if (part := _RUNNING.get()) is None:
        raise LookupError("current_idempotency_key() works only inside a tool that an adapter runs")
    return idempotency_key(part)


class ToolError(Exception):
    """A failure that a tool has reported in its result."""


@dataclass(frozen=True, kw_only=True)
class Tool:
    """One of the agent's tools, as its framework has it."""

    invoke: Callable[[Json], Awaitable[Any]]
    """Runs it with the approved arguments."""
    output: Callable[[Any], Json]
    """What to record of a result. It raises `ToolError` for one that reports a failure."""
    schema: Mapping[str, Json] | None = None
    confirm: bool = False
    """The framework's own mark asks for an approval."""
    pauses: tuple[type[Exception], ...] = ()
    """The exceptions with which a tool pauses the run."""
    asks: tuple[type[Exception], ...] = ()
    """Those with which it asks for an approval. The next attempt at the call asks in the ledger."""
    has_asked: bool = False
    """Something has asked for an approval before the call came to the ledger."""


@dataclass(frozen=True, kw_only=True)
class Result:
    """What the model is to hear of a call."""

    value: Any = None
    """What the tool has just returned if `fresh`, and otherwise the recorded output."""
    fresh: bool = False
    error: str | None = None
    """Why there is no value."""
    note: str | None = None
    """Says so if the call has other arguments than the model gave."""


@dataclass(frozen=True)
class _Opened:
    part: Part
    result: AppendResult


class Run:
    """A framework's run, from some place on."""

    def __init__(self, turn: AsyncTurn, place: Place, options: AdapterOptions) -> None:
        self.place = place
        self._turn = turn
        self._connection = turn._replay.connection
        self._options = options
        self._nested = enclosing_call() is not None
        # To pause inside a tool would leave the outer call without an end.
        self.waits = self._nested or options.get("wait", True)
        self._ahead: dict[tuple[str, str], _Opened | Result] = {}
        self._stop: Exception | None = None

    async def responded(
        self,
        texts: Iterable[tuple[Channel, str]],
        calls: Iterable[Call],
        usage: Counts,
        agent: str | None = None,
    ) -> None:
        """Records a response of the model, and moves past it."""
        for channel, text in texts:
            name = f"{self.place['scope']}{self.place['step']}:{channel}:{digest(text)}"
            # What an agent says to the tool that runs it is not for a guest.
            shown = "reasoning" if self._nested else channel
            async with self._turn.stream_text(id=name, channel=shown, agent=agent) as stream:
                await stream.write(text)
        self.skip(calls, usage)

    def skip(self, calls: Iterable[Call], usage: Counts) -> None:
        """Moves past a response that is recorded already."""
        # Frameworks have a zero for what the provider has not told them.
        spent = {name: amount for name, amount in total(usage).items() if amount != "0"}
        self.place = after_response(self.place, calls)
        if self._nested:
            reporter().add_usage(spent)
        elif spent:
            self.place["usage"] = total(self.place.get("usage"), spent)

    async def dispatch(self, call: Call, agent: str | None = None, wait: bool = False) -> Json | Pending:
        """Carries out a call to a built-in tool."""
        options = call_options(self._options, call, key_of(self.place, call), agent)
        options["wait"] = wait or self.waits
        with self._noting_stops():
            return await self._turn.dispatch(call.tool, call.args, **options)

    async def call(
        self, call: Call, tool: Tool, agent: str | None = None, wait: bool = False
    ) -> Result | Pending:
        """Brings a call as far as it can go. It raises what the tool raises, and what stops the run."""
        with self._noting_stops():
            return await self._call(call, tool, agent, wait)

    def check(self) -> None:
        """Raises what has stopped the run, which the framework may have wrapped or swallowed."""
        if self._stop:
            raise self._stop from self._stop.__cause__

    async def holds(self, call: Call, tool: Tool, agent: str | None = None) -> bool:
        """Opens a call ahead of `call`, for a framework that must first know whether it waits."""
        with self._noting_stops():
            opened = self._ahead.get(_identity(call)) or await self._open(call, tool, agent)
        if isinstance(opened, _Opened) and opened.part.waiting:
            return True
        self._ahead[_identity(call)] = opened
        return False

    async def abandon(self) -> None:
        """Ends the calls that `holds` has begun and that were never run."""
        while self._ahead:
            _, opened = self._ahead.popitem()
            if isinstance(opened, _Opened) and opened.result.may_run:
                await self._end_unrun(opened.part, _ABANDONED)

    async def parts_of(self, calls: Sequence[Call]) -> list[tuple[Call, Part]]:
        """What the ledger has of these calls of the latest response. It opens none."""
        parts = (await self._turn.session.view()).parts if calls else []
        return [(call, part) for part in parts for call in calls if self._is_part_of(part, call)]

    async def has_opened(self, call: Call) -> bool:
        """Whether a call came to the ledger before anything else had asked for its approval."""
        parts = await self.parts_of([call])
        return any(part.turn == self._turn.number and not was_asked_for(part) for _, part in parts)

    async def end(self) -> None:
        """Ends the turn, if it is this run's own."""
        self.check()
        if not self.place["scope"]:
            await self._turn.end(usage=self.place.get("usage"))

    @contextmanager
    def _noting_stops(self) -> Iterator[None]:
        try:
            yield
        except _STOPS as error:
            self._stop = self._stop or error
            raise

    async def _call(self, call: Call, tool: Tool, agent: str | None, wait: bool) -> Result | Pending:
        opened = self._ahead.pop(_identity(call), None) or await self._open(call, tool, agent)
        if isinstance(opened, Result):
            return opened
        part, may_run = await _run.clear(self._connection, opened.part, opened.result, wait or self.waits)
        if part.waiting:
            return Pending(part, self._connection.link(part.session, part.part))
        note = _note(part, opened.result)
        if may_run:
            return Result(value=await self._execute(part, tool), fresh=True, note=note)
        part = await _run.ended(self._connection, part, self._options.get("grace", _run.GRACE_SECONDS))
        if part.outcome == "succeeded":
            return Result(value=part.output, note=note)
        if part.outcome == "result_lost":
            return Result(value=part.error, note=note)
        if part.outcome in ("failed", "declined", "not_run"):
            return Result(error=part.error or f"The call has no result: it is {part.state}.", note=note)
        raise OutcomeUnknown(part)

    def _is_part_of(self, part: Part, call: Call) -> bool:
        with suppress(KeyError):
            if (
                part.effect_key
                and part.tool == call.tool
                and part.effect_key == effect_key(self._options, call)
            ):
                return True
        if part.turn != self._turn.number:
            return False
        key = (part.key or "").rstrip(_AFTER_PAUSE + _AFTER_ASKING)
        if key == key_of(self.place, call):
            return name_of(call) == name_of(Call(call.id, part.tool or "", part.args))
        return key == key_if_changed(self.place, call)

    async def _open(self, call: Call, tool: Tool, agent: str | None) -> _Opened | Result:
        try:
            if not isinstance(call.args, Mapping):
                raise ValueError("they must be a JSON object")
            dumps(call.args)
        except (TypeError, ValueError) as error:
            return Result(error=f"The call was not run, since its arguments are not valid: {error}")
        try:
            options = gate_options(self._options, call, tool.confirm)
        except KeyError as missing:
            return Result(error=f"The call was not run, since its arguments lack {missing}")
        options["input_schema"] = tool.schema
        key = key_of(self.place, call) + (_AFTER_ASKING if tool.has_asked else "")
        while True:
            options["confirm"] |= key.endswith(_AFTER_ASKING)
            options.update(call_options(self._options, call, key, agent))  # type: ignore[typeddict-item]
            try:
                result = await self._turn.record(_run.tool_started(call.tool, call.args, options))
            except LedgerError as error:
                if error.reason not in _MODEL_MISTAKES:
                    raise
                return Result(error=f"The call was not run: {error.message}")
            part = await self._turn._replay.part(result)
            why = (part.error or "") if part.state == "skipped" else ""
            if _ASKED not in why and _PAUSED not in why:
                return _Opened(part, result)
            key += _AFTER_ASKING if _ASKED in why else _AFTER_PAUSE

    async def _execute(self, part: Part, tool: Tool) -> Any:
        running, meter = _RUNNING.set(part), Meter()
        try:
            async with reporting(self._connection, part, meter):
                value = await tool.invoke(stored_args(part))
        except tool.asks:
            await self._end_unrun(part, _ASKED, meter.sums())
            raise
        except tool.pauses:
            await self._end_unrun(part, _PAUSED, meter.sums())
            raise
        except _STOPS as error:
            # The tool has used the ledger itself, and may be half done.
            raise OutcomeUnknown(part) from error
        except Exception as error:
            await end_with_error(self._connection, part, error, meter)
            raise
        finally:
            _RUNNING.reset(running)
        await self._record(part, tool, value, meter)
        return value

    async def _record(self, part: Part, tool: Tool, value: Any, meter: Meter) -> None:
        try:
            output = tool.output(value)
        except ToolError as error:
            await end_with_error(self._connection, part, error, meter)
            return
        except Exception:
            output = value  # The call has succeeded all the same, and at worst its result is lost.
        await end_with_result(self._connection, part, output, dumps, meter)

    async def _end_unrun(self, part: Part, why: str, usage: Usage | None = None) -> None:
        ended = ToolEnded(part=part.part, worker=part.worker, ok=False, skipped=True, error=why)
        await with_usage(ended, usage, partial(self._connection.record, part.session))


def _identity(call: Call) -> tuple[str, str]:
    """A provider may give two calls one id."""
    return call.id, name_of(call)


def _note(part: Part, opened: AppendResult) -> str | None:
    if opened.args_differ:
        return f"This call had been made already, with the arguments: {dumps(stored_args(part))}"
    if part.edited:
        return f"A person changed the arguments of this call to: {dumps(stored_args(part))}"
    return None
