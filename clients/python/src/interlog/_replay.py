"""Finding again what an earlier attempt did in a turn. The ledger matches calls; this only counts them."""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import AsyncIterator, Hashable, Iterator
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone

from ._connection import Connection
from ._json import dumps, loads
from .errors import CallError, LedgerError
from .events import Elicitation, EventData, NewEvent, ToolStarted
from .replies import AppendResult
from .views import Part

# These always count in an event's id, and any newer field only if it is set, so an upgrade changes no id.
_ID_FIELDS = (
    "message_id", "delta", "channel", "agent", "call_id", "part", "render",
    "rating", "tool", "note", "name", "description", "example_call",
)  # fmt: skip
_PART_FIELDS = ("call_id", "tool", "agent", "via", "attributes", "key", "effect_key", "audience")


@dataclass
class _IdenticalCalls:
    """The calls with one tool, one effect key and one spelling of the arguments."""

    # Held across the append, since the ledger refuses occurrence 1 before it has occurrence 0.
    lock: AbstractAsyncContextManager[None]
    found: dict[int, Hashable] = field(default_factory=dict)
    """What each occurrence has turned out to be, as `Replay._taken` names it."""


class Replay:
    """One attempt at a turn. Its nth call with some tool and arguments is the turn's nth such call."""

    def __init__(self, connection: Connection, session: str, turn: int) -> None:
        self.connection = connection
        self.session = session
        self.turn = turn
        self._calls: dict[Hashable, _IdenticalCalls] = {}
        self._taken: dict[Hashable, object] = {}
        self._opening: set[Future[None]] = set()
        self._counts: dict[str, Iterator[int]] = {}

    async def record(self, event: EventData | NewEvent) -> AppendResult:
        """Appends an event, unless the turn is over."""
        return await self.connection.record(self.session, event, self.turn)

    async def record_once(self, data: EventData, event_id: str) -> AppendResult | None:
        """Appends an event. `None` if its id is taken, as it is if another token sent it first."""
        try:
            return await self.record(NewEvent(data, event_id))
        except LedgerError as error:
            if error.reason != "ID_CONFLICT":
                raise
            return None

    def next_id(self, data: EventData, *scope: str | None) -> str:
        """An id that a replay also gives to the nth event with this content."""
        content = {name: value for name, value in vars(data).items() if value or name in _ID_FIELDS}
        digest = hashlib.sha256(dumps([content, *scope] if scope else content).encode()).hexdigest()[:32]
        count = self._counts.setdefault(digest, itertools.count())
        return f"once:{self.turn}:{digest}:{next(count)}"

    @asynccontextmanager
    async def open(self, call: ToolStarted | Elicitation) -> AsyncIterator[tuple[Part, AppendResult]]:
        """Opens a call or finds it. If it is left without an outcome, the next try finds it again."""
        if call.key is None and call.occurrence is None:
            place, result, part = await self._open_next(call)
        else:
            place, result, part = None, await self.record(call), None
        try:
            yield part or await opened_part(self.connection, self.session, call, result), result
        except BaseException as error:
            if not isinstance(error, CallError) or error.part.outcome in (None, "unknown"):
                self._taken.pop(place, None)
            raise

    async def part(self, result: AppendResult) -> Part:
        """The part that an event opened or found."""
        return await self.connection.part(self.session, result.part or result.seq)

    async def _open_next(self, call: ToolStarted | Elicitation) -> tuple[Hashable, AppendResult, Part | None]:
        """Takes the lowest occurrence that is free. The part comes too if it had to be read."""
        args, effect_key = (
            (call.args, call.effect_key) if isinstance(call, ToolStarted) else (call.payload, None)
        )
        name = (call.tool, dumps(args), effect_key)
        same = self._calls.setdefault(name, _IdenticalCalls(self.connection.backend.lock()))
        async with same.lock:
            nth = -1
            while True:
                nth += 1
                if same.found.get(nth) in self._taken:
                    continue
                with self._in_flight():
                    result = await self.record(replace(call, occurrence=nth))
                    # Other spellings find the same parts, while calls with one effect key share a part.
                    place = same.found[nth] = result.part if effect_key is None else (name, nth)
                    if (result.may_run or not result.duplicate) and self._take(place):
                        return place, result, None
                # Another spelling may have opened this part just now. Only that one can run it.
                for other in self._opening.copy():
                    await self.connection.backend.wait(other)
                part = await self.part(result)
                # An occurrence also counts the calls with a key, which are never an unkeyed call's.
                is_keyed = effect_key is None and (part.key, part.effect_key) != (None, None)
                if self._take(place) and not is_keyed:
                    return place, result, part

    def _take(self, place: Hashable) -> bool:
        """False if another call has it. One step, since threads share a turn."""
        token = object()
        return self._taken.setdefault(place, token) is token

    @contextmanager
    def _in_flight(self) -> Iterator[None]:
        done: Future[None] = Future()
        self._opening.add(done)
        try:
            yield
        finally:
            self._opening.discard(done)
            done.set_result(None)


async def opened_part(
    connection: Connection, session: str, call: ToolStarted | Elicitation, result: AppendResult
) -> Part:
    """The part that a call opened or found. One that may run at once is as it was sent, and is not read back.

    It then has this machine's time, and lacks what only the ledger knows, such as the actor.
    """
    if not (result.may_run and isinstance(call, ToolStarted)):
        return await connection.part(session, result.part or result.seq)
    return Part(
        session=session,
        part=result.seq,
        turn=result.turn,
        kind="tool",
        state=result.state,
        opened_at=datetime.now(timezone.utc),
        opened_by="",
        args=loads(dumps(call.args)),
        **{name: getattr(call, name) for name in _PART_FIELDS},
    )
