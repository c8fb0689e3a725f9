"""One pass through a turn, which finds again whatever an earlier pass did."""

from __future__ import annotations

import hashlib
import itertools
import math
from collections.abc import AsyncIterator, Hashable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import NamedTuple, TypedDict

from ._connection import Connection, random_id
from ._json import canonical, dumps, loads
from .errors import CallError, LedgerError
from .events import Elicitation, EventData, NewEvent, ToolStarted
from .replies import AppendResult
from .views import Part

KEY_ATTRIBUTE = "interlog.key"


class CallOptions(TypedDict, total=False):
    """What every question and call takes."""

    wait: bool
    """`False` returns at once if a person has yet to answer."""
    expires_in: float | timedelta | None
    """Seconds until the ledger closes it as `expired`."""
    key: str | None
    """Tells it from identical calls in the turn, in place of counting them."""
    occurrence: int | None
    """Which of the turn's identical calls it is, from 0, in place of counting them."""
    call_id: str | None
    """The runtime's name for the call, which render hints refer to. A replay may give another."""
    agent: str | None
    """Which agent calls."""
    attributes: dict[str, str]
    """Telemetry, such as `traceparent`."""


def check_options(options: CallOptions, known: type = CallOptions) -> None:
    """A misspelt `confirm` must not run ungated."""
    if unknown := sorted(options.keys() - known.__annotations__.keys()):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    if options.get("key") is not None and options.get("occurrence") is not None:
        raise TypeError("give `key` or `occurrence`, not both")


class Opened(NamedTuple):
    """A call's part, and whether this attempt is the one that opened it."""

    part: Part
    mine: bool


@dataclass
class _Identical:
    """What a pass knows of the calls with one tool and the same arguments."""

    # Held across the append, since the ledger refuses occurrence 1 before it has occurrence 0.
    lock: AbstractAsyncContextManager[None]
    taken: set[int] = field(default_factory=set)


class Pass:
    """Its nth call with some tool and arguments is the ledger's nth such call of the turn."""

    def __init__(self, connection: Connection, session: str, turn: int) -> None:
        self.connection = connection
        self.session = session
        self.turn = turn
        self._calls: dict[Hashable, _Identical] = {}
        self._counts: dict[str, Iterator[int]] = {}

    async def record(self, event: EventData | NewEvent) -> AppendResult:
        """Appends an event, unless the turn is over."""
        return await self.connection.record(self.session, event, self.turn)

    async def record_once(self, data: EventData, event_id: str) -> None:
        """Appends an event unless its id is taken, as it is if another token sent it first."""
        try:
            await self.record(NewEvent(data, event_id))
        except LedgerError as error:
            if error.reason != "ID_CONFLICT":
                raise

    def next_id(self, content: object) -> str:
        """An id that another pass also gives to the nth event with this content."""
        digest = hashlib.sha256(dumps(content).encode()).hexdigest()[:32]
        count = self._counts.setdefault(digest, itertools.count())
        return f"once:{self.turn}:{digest}:{next(count)}"

    @asynccontextmanager
    async def open(self, call: ToolStarted | Elicitation, options: CallOptions) -> AsyncIterator[Opened]:
        """Opens a call or finds it. If it is left without an outcome, the next try finds it again."""
        call = _with_options(call, options)
        if call.occurrence is not None:
            yield await self._nth(call, call.occurrence)
            return
        same = self._identical(call)
        key = options.get("key")
        async with same.lock:
            taken = same.taken if key is None else set()
            for nth in itertools.filterfalse(taken.__contains__, itertools.count()):
                opened = await self._nth(call, nth)
                if opened.part.attributes.get(KEY_ATTRIBUTE) == key:
                    break
            taken.add(nth)
        try:
            yield opened
        except BaseException as error:
            if not isinstance(error, CallError) or error.part.state in ("running", "unknown"):
                taken.discard(nth)
            raise

    def _identical(self, call: ToolStarted | Elicitation) -> _Identical:
        values = call.args if isinstance(call, ToolStarted) else call.payload
        key = (call.tool, canonical(loads(dumps(values))))
        return self._calls.setdefault(key, _Identical(self.connection.runtime.lock()))

    async def _nth(self, call: ToolStarted | Elicitation, occurrence: int) -> Opened:
        event = NewEvent(replace(call, occurrence=occurrence), random_id())
        result = await self.record(event)
        part = await self.connection.part(self.session, result.part or result.seq)
        if result.duplicate and part.state == "running" and not part.require_confirmation:
            # Either another attempt opened it, or this one did and the first reply was lost.
            (opening,) = await self.connection.events(self.session, part.part - 1, limit=1)
            return Opened(part, opening.id == event.id)
        return Opened(part, not result.duplicate)


def _with_options(call: ToolStarted | Elicitation, options: CallOptions) -> ToolStarted | Elicitation:
    key = options.get("key")
    return replace(
        call,
        call_id=options.get("call_id") or random_id(),
        agent=options.get("agent"),
        attributes=options.get("attributes", {}) | ({} if key is None else {KEY_ATTRIBUTE: key}),
        expires_in_ms=_millis(options.get("expires_in")),
        occurrence=options.get("occurrence"),
    )


def _millis(time: float | timedelta | None) -> int | None:
    if time is None:
        return None
    seconds = time.total_seconds() if isinstance(time, timedelta) else time
    if not 0 < seconds < 2**53:
        raise ValueError(f"expires_in must be a positive number of seconds, not {time!r}")
    return math.ceil(seconds * 1000)
