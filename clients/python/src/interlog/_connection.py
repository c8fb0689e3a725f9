"""Requests that are tried again until they have an answer or the time is up."""

from __future__ import annotations

import math
import random
import time
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote
from uuid import uuid4

import grpc

from ._backend import BLOCKING, Backend
from ._codec import build, decode
from ._status import error_from_message, error_from_status
from ._transport import Transport
from .errors import LedgerError, Unavailable
from .events import EventData, NewEvent
from .replies import AppendResult
from .v1 import ledger_pb2 as pb
from .v1.access_pb2 import GetCallerRequest
from .views import Event, Part

_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 2.0
_LONGEST_WAIT = 30.0
# A message that is too large ends the whole stream, and a large one holds up the others.
_STREAMED_BYTES = 1 << 20
_JITTER = random.SystemRandom()  # Leaves the program's seeded generator alone.


class Retry:
    """A run of failures of one request."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.succeeded()

    def succeeded(self) -> None:
        """The next failure starts a new run."""
        self._deadline: float | None = None
        self._pause = _FIRST_PAUSE
        self._in_doubt = False

    def note(self, error: LedgerError) -> None:
        """Remembers a try that may have stored something."""
        self._in_doubt |= error.reason == "OUTCOME_UNKNOWN"

    async def failed(self, error: LedgerError) -> None:
        """Pauses before the next try, or raises the error to give up with."""
        if not isinstance(error, Unavailable):
            raise error from None
        self.note(error)
        if self._deadline is None:
            self._deadline = time.monotonic() + self._connection.retry_for
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise self._give_up(error) from None
        # Jitter keeps the clients of a restarted server from coming back in step.
        await self._connection.backend.sleep(min(left, self._pause * _JITTER.uniform(0.5, 1)))
        self._pause = min(self._pause * 2, _LONGEST_PAUSE)

    def _give_up(self, error: LedgerError) -> Unavailable:
        message = (
            f"got no service from the ledger at {self._connection.transport.server}: "
            f"{error.message}. Check that `interlog serve` runs there, "
            "or name another in INTERLOG_SERVER"
        )
        if self._in_doubt:
            return Unavailable("OUTCOME_UNKNOWN", f"{message}. What was sent may have been stored")
        return Unavailable(error.reason, message)


@dataclass(frozen=True)
class Connection:
    """A transport, a way to wait on it, and how long to keep trying."""

    transport: Transport
    backend: Backend
    retry_for: float
    timeout: float

    async def call(self, method: str, request: object, wait: float = 0) -> Any:
        """Makes a unary call that is harmless to repeat. The server may hold it for `wait`."""
        return await self._call(method, request, wait, Retry(self))

    async def call_once(self, method: str, request: object, doubt: str) -> Any:
        """Makes a unary call that is not repeated once it may have taken effect. `doubt` tells the caller."""
        retry = Retry(self)
        while True:
            try:
                # An outage, or a connection that has died unnoticed, then leaves nothing in doubt.
                await self._try("GetCaller", GetCallerRequest())
                return await self._try(method, request, writes=True)
            except LedgerError as error:
                if error.reason == "OUTCOME_UNKNOWN":
                    lost = f"got no reply from the ledger at {self.transport.server}: {error.message}"
                    raise Unavailable(error.reason, f"{lost}. {doubt}") from None
                await retry.failed(error)

    async def _call(self, method: str, request: object, wait: float, retry: Retry) -> Any:
        while True:
            try:
                return await self._try(method, request, wait, writes=method in ("Append", "PutPolicy"))
            except LedgerError as error:
                await retry.failed(error)

    async def _try(self, method: str, request: object, wait: float = 0, *, writes: bool = False) -> Any:
        send, metadata = self.transport.method(method), self.transport.metadata
        try:
            return await self.backend.unary(send, request, metadata=metadata, timeout=self.timeout + wait)
        except grpc.RpcError as status:
            raise error_from_status(status, writes=writes) from None

    async def stream(self, method: str, request: object) -> AsyncGenerator[Any, None]:
        """The messages of one streaming call. It always ends with a `LedgerError`."""
        call = self.transport.method(method)(request, metadata=self.transport.metadata)
        try:
            async with aclosing(self.backend.messages(call)) as messages:
                async for message in messages:
                    yield message
        except grpc.RpcError as status:
            raise error_from_status(status) from None
        finally:
            call.cancel()
        raise Unavailable("UNAVAILABLE", "the stream ended")

    async def append(
        self,
        session: str,
        events: Iterable[EventData | NewEvent],
        turn: int | None = None,
        expected_seq: int | None = None,
    ) -> list[AppendResult]:
        """Stores a batch once, however often it has to be sent."""
        named = [_named(event) for event in events]
        batch = build(pb.AppendRequest, session=session, events=named, turn=turn, expected_seq=expected_seq)
        retry = Retry(self)
        # A blocking call stays on its thread, where the stream would pass the batch through three others.
        is_streamed = self.backend is not BLOCKING and batch.ByteSize() < _STREAMED_BYTES
        reply = await self._pipelined(batch, retry) if is_streamed else None
        if reply is None:
            reply = await self._call("Append", batch, 0, retry)
        return [decode(AppendResult, result) for result in reply.results]

    async def _pipelined(self, batch: pb.AppendRequest, retry: Retry) -> pb.AppendResponse | None:
        """`None` if the batch must be sent again. That is done alone, so an error is its own."""
        pending = self.transport.pipeline.submit(batch)
        await self.backend.wait(pending, self.timeout)
        failure = pending.exception() if pending.done() else TimeoutError()
        if failure is None:
            if pending.result().HasField("reply"):
                return pending.result().reply
            await retry.failed(error_from_message(pending.result().error))
            return None
        if isinstance(failure, TimeoutError):
            self.transport.pipeline.reset()
        retry.note(
            error_from_status(failure, writes=True)
            if isinstance(failure, grpc.RpcError)
            else Unavailable("OUTCOME_UNKNOWN", "the stream ended")
        )
        return None

    async def record(
        self, session: str, event: EventData | NewEvent, turn: int | None = None
    ) -> AppendResult:
        """Stores one event."""
        return (await self.append(session, [event], turn))[0]

    async def events(self, session: str, after_seq: int, limit: int | None = None) -> list[Event]:
        """One page of events."""
        request = build(pb.ReadEventsRequest, session=session, after_seq=after_seq, limit=limit)
        return [decode(Event, event) for event in (await self.call("ReadEvents", request)).events]

    async def part(self, session: str, number: int, wait: float = 0) -> Part:
        """A part, once it no longer waits for a person or after `wait` seconds."""
        request = pb.WaitPartRequest(session=session, part=number, wait_ms=math.ceil(wait * 1000))
        return decode(Part, (await self.call("WaitPart", request, wait)).part)

    async def refreshed(self, part: Part, wait: float = 0) -> Part:
        """The same part again. After a restore its number may belong to another, with another answer."""
        found = await self.part(part.session, part.part, wait)
        if found.opened_at != part.opened_at:
            raise LedgerError(
                "PART_NOT_FOUND",
                f"the ledger was restored, and part {part.part} of {part.session} is another part now",
            )
        return found

    async def settled(self, part: Part, timeout: float = math.inf) -> Part:
        """The part once it no longer waits for a person, or at the time limit."""
        deadline, longest = time.monotonic() + timeout, _LONGEST_WAIT
        while part.waiting and (left := deadline - time.monotonic()) > 0:
            try:
                wait = min(left, longest)
                part = await replace(self, retry_for=0).refreshed(part, wait)
            except Unavailable:
                # A call that returns at once shows when the ledger is back, so that each outage
                # of a long wait gets the whole retry time.
                part = await self.refreshed(part)
                await self.backend.sleep(_FIRST_PAUSE)
            except LedgerError as error:
                if error.reason != "TOO_LARGE" or wait < _FIRST_PAUSE:
                    raise
                longest = wait / 4  # The server's limit on one wait is a setting.
        return part

    def link(self, session: str, part: int | None = None) -> str:
        """The page of a session or of one of its parts."""
        page = f"{self.transport.server}/sessions/{quote(session, safe='')}"
        return page if part is None else f"{page}/parts/{part}"


def random_id() -> str:
    """An id that nobody else makes."""
    return str(uuid4())


def _named(event: EventData | NewEvent) -> NewEvent:
    event = event if isinstance(event, NewEvent) else NewEvent(event)
    return NewEvent(event.data, random_id()) if event.id is None else event
