"""Reading a session and appending to it."""

from __future__ import annotations

import math
from collections.abc import AsyncGenerator
from contextlib import aclosing
from datetime import datetime
from typing import TYPE_CHECKING

from . import _streams
from ._codec import build, decode
from ._connection import Connection
from ._json import Json, JsonText, dumps
from ._warn import warn_of_dropped
from .errors import LedgerError
from .events import (
    Action,
    Answer,
    ApprovalRevoked,
    EventData,
    Feedback,
    NewEvent,
    Rating,
    SessionClosed,
    SessionConfigured,
    SettingsChange,
)
from .replies import AppendResult, Lookup, Tool
from .v1 import ledger_pb2 as pb
from .views import Event, Part, Update, View

if TYPE_CHECKING:
    from typing_extensions import Unpack


class AsyncSessionBase:
    """All of a session but the way into its turns, so that a turn can refer to it."""

    def __init__(self, connection: Connection, name: str) -> None:
        self._connection = connection
        self.name = name

    @property
    def link(self) -> str:
        """The session's page."""
        return self._connection.link(self.name)

    def part_link(self, part: int) -> str:
        """The page on which a person answers a part."""
        return self._connection.link(self.name, part)

    async def configure(self, **settings: Unpack[SettingsChange]) -> None:
        """Changes the settings given, and leaves the others as they are."""
        await self.append(SessionConfigured(**settings))

    async def close(self, reason: str | None = None) -> None:
        """Ends the session for good. Twice is harmless."""
        try:
            closed = await self.record(SessionClosed(reason=reason))
        except LedgerError as error:
            if error.reason != "SESSION_CLOSED":
                raise
        else:
            warn_of_dropped(self.name, closed.dropped)

    async def append(
        self,
        *events: EventData | NewEvent,
        turn: int | None = None,
        expected_seq: int | None = None,
    ) -> list[AppendResult]:
        """Stores events from `interlog.events`, all or none."""
        return await self._connection.append(self.name, events, turn, expected_seq)

    async def record(
        self, event: EventData | NewEvent, *, turn: int | None = None, expected_seq: int | None = None
    ) -> AppendResult:
        """Stores one event."""
        return (await self.append(event, turn=turn, expected_seq=expected_seq))[0]

    async def answer(
        self,
        part: int,
        action: Action,
        content: Json = None,
        *,
        option: str | None = None,
        message: str | None = None,
        once: bool = False,
        seen_seq: int | None = None,
        on_behalf_of: str | None = None,
    ) -> Part:
        """Answers for a person as `Ledger.answer` does, and returns the part. After a vote it still waits."""
        if action == "accept" and isinstance(content, JsonText) and content.strip() == "null":
            await self._refuse_null_edit(part)
        await self.record(
            Answer(
                part=part,
                action=action,
                content=content,
                option=option,
                message=message,
                once=once,
                seen_seq=seen_seq,
                on_behalf_of=on_behalf_of,
            )
        )
        return await self.part(part)

    async def _refuse_null_edit(self, number: int) -> None:
        """The ledger reads null as no content, and would approve the arguments that were to be changed."""
        if (part := await self.part(number)).require_confirmation:
            fault = "edited arguments must be a JSON object"
            raise LedgerError("INVALID_ANSWER", f"content: {fault}", part, {"content": fault})

    async def revoke_approval(self, part: int) -> None:
        """Takes back a call's approval, so that identical calls ask again. It needs a responder's token."""
        await self.record(ApprovalRevoked(part=part))

    async def feedback(
        self, rating: Rating, *, tool: str | None = None, part: int | None = None, note: str | None = None
    ) -> None:
        """Rates a tool or a result, whatever the turn."""
        await self.record(Feedback(rating=rating, tool=tool, part=part, note=note))

    async def view(self, at_seq: int | None = None, *, at_time: datetime | None = None) -> View:
        """The whole session: now, as of an event, or as of a time."""
        view = View(session=self.name)
        request = build(pb.GetSessionRequest, session=self.name, at_seq=at_seq, at_time=at_time)
        while True:
            page = await self._connection.call("GetSession", request)
            view = view.with_page(decode(View, page.view))
            if view.next_page_token is None:
                return view
            request = pb.GetSessionRequest(session=self.name, page_token=view.next_page_token)

    async def part(self, number: int) -> Part:
        """One part as it stands."""
        return await self._connection.part(self.name, number)

    async def wait(self, part: int, timeout: float = math.inf) -> Part:
        """A part once it no longer waits for a person, or as it stands after `timeout` seconds."""
        return await self._connection.settled(await self.part(part), timeout)

    async def tools(self) -> list[Tool]:
        """The built-in tools that the session offers now, to hand to a model."""
        reply = await self._connection.call("ListTools", pb.ListToolsRequest(session=self.name))
        return [decode(Tool, tool) for tool in reply.tools]

    async def lookup(
        self, tool: str, args: Json = None, occurrence: int = 0, *, turn: int | None = None
    ) -> Lookup:
        """What became of a call of the current turn. `occurrence` counts identical calls from 0."""
        request = pb.LookupRequest(
            session=self.name, tool=tool, args=dumps(args), occurrence=occurrence, turn=turn
        )
        return decode(Lookup, await self._connection.call("Lookup", request))

    async def events(
        self, after_seq: int = 0, *, page_size: int | None = None
    ) -> AsyncGenerator[Event, None]:
        """The stored events, in order."""
        while page := await self._connection.events(self.name, after_seq, page_size):
            after_seq = page[-1].seq
            for event in page:
                yield event

    async def watch(self) -> AsyncGenerator[View, None]:
        """The view now, and after each event until the session closes. It survives reconnects.

        If the ledger is restored meanwhile, the next view is the restored one, which may have fewer events.
        """
        view = View(session=self.name)
        async with aclosing(_streams.watch(self._connection, self.name, None)) as frames:
            async for frame in frames:
                view = frame if isinstance(frame, View) else view.updated(frame)
                yield view

    async def updates(self, after_seq: int = 0) -> AsyncGenerator[Update, None]:
        """Each event with what it changed in the view, until the session closes.

        If the ledger is restored meanwhile, it raises `INVALID_CURSOR`, since seqs now name other events.
        """
        async with aclosing(_streams.watch(self._connection, self.name, after_seq)) as frames:
            async for frame in frames:
                if isinstance(frame, View):
                    raise LedgerError(
                        "INVALID_CURSOR",
                        f"the ledger was restored, so the events of {self.name} so far may be gone. "
                        "Drop them, and start again from seq 0 or with `watch()`",
                    )
                yield frame
