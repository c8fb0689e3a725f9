"""One conversation or run."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from typing import TYPE_CHECKING, TypedDict

from . import _streams
from ._codec import build, decode
from ._connection import Connection
from ._json import Json, dumps
from ._replay import Pass
from ._turn import AsyncTurn
from .errors import LedgerError
from .events import Capture, EventData, NewEvent, SessionClosed, SessionConfigured, TurnStarted
from .replies import AppendResult, Lookup
from .v1 import ledger_pb2 as pb
from .views import Event, Part, Update, View

if TYPE_CHECKING:
    from typing_extensions import Unpack


class _Settings(TypedDict, total=False):
    title: str
    parent: str
    labels: dict[str, str]
    headless: bool
    capture: Capture
    mode: str
    tool_modes: dict[str, list[str]]
    meta_tools: list[str]


class AsyncSession:
    """A session, which its first event creates."""

    def __init__(self, connection: Connection, name: str) -> None:
        self._connection = connection
        self.name = name

    @property
    def link(self) -> str:
        """The session's page."""
        return self._connection.link(self.name)

    async def turn(
        self,
        message_id: str | int,
        text: str | None = None,
        *,
        supersede: bool = False,
        attributes: Mapping[str, str] | None = None,
    ) -> AsyncTurn:
        """Starts the turn that answers this message, or enters it again.

        `text` is the user's message. `supersede` closes whatever still waits for a person, where
        the turn would be refused with `AWAITING_HUMAN`.
        """
        if message_id is None or message_id == "":
            raise ValueError("message_id is empty, so every message would replay the first turn")
        started = TurnStarted(text=text, supersede=supersede, attributes=dict(attributes or {}))
        event = NewEvent(started, f"turn:{message_id}")
        try:
            number = (await self._connection.record(self.name, event)).turn
        except LedgerError as error:
            first = await self._first_start(event.id, text, error)
            number = first.turn
        return AsyncTurn(Pass(self._connection, self.name, number))

    async def _first_start(self, id: str | None, text: str | None, refusal: LedgerError) -> Event:
        """Another token, trace id or no text is still the same message. Another text is not."""
        if refusal.reason == "ID_CONFLICT":
            async for event in self.events():
                is_start = event.id == id and isinstance(event.data, TurnStarted)
                if is_start and text in (None, getattr(event.data, "text", None)):
                    return event
        raise refusal

    async def configure(self, **settings: Unpack[_Settings]) -> None:
        """Changes the settings given, and leaves the others as they are."""
        await self.append(SessionConfigured(**settings))

    async def close(self, reason: str | None = None) -> None:
        """Ends the session for good. Twice is harmless."""
        try:
            await self.append(SessionClosed(reason=reason))
        except LedgerError as error:
            if error.reason != "SESSION_CLOSED":
                raise

    async def append(
        self,
        *events: EventData | NewEvent,
        turn: int | None = None,
        expected_seq: int | None = None,
    ) -> list[AppendResult]:
        """Stores events from `interlog.events`, all or none."""
        return await self._connection.append(self.name, events, turn, expected_seq)

    async def view(self, at_seq: int | None = None) -> View:
        """The whole session, now or as of an event."""
        view = View(session=self.name)
        request = build(pb.GetSessionRequest, session=self.name, at_seq=at_seq)
        while True:
            page = await self._connection.call("GetSession", request)
            view = view.with_page(decode(View, page.view))
            if view.next_page_token is None:
                return view
            request = pb.GetSessionRequest(session=self.name, page_token=view.next_page_token)

    async def part(self, number: int) -> Part:
        """One part as it stands."""
        return await self._connection.part(self.name, number)

    async def lookup(self, tool: str, args: Json = None, occurrence: int = 0) -> Lookup:
        """What became of the current turn's nth call with this tool and these arguments."""
        request = pb.LookupRequest(session=self.name, tool=tool, args=dumps(args), occurrence=occurrence)
        return decode(Lookup, await self._connection.call("Lookup", request))

    async def events(self, after_seq: int = 0) -> AsyncGenerator[Event, None]:
        """The stored events, in order."""
        while page := await self._connection.events(self.name, after_seq):
            after_seq = page[-1].seq
            for event in page:
                yield event

    async def watch(self) -> AsyncGenerator[View, None]:
        """The view now, and after each event until the session closes. It survives reconnects."""
        view = View(session=self.name)
        async with aclosing(_streams.watch(self._connection, self.name, None)) as frames:
            async for frame in frames:
                view = frame if isinstance(frame, View) else view.updated(frame)
                yield view

    async def updates(self, after_seq: int = 0) -> AsyncGenerator[Update, None]:
        """Each event with what it changed in the view, until the session closes."""
        async with aclosing(_streams.watch(self._connection, self.name, after_seq)) as frames:
            async for frame in frames:
                if isinstance(frame, Update):
                    yield frame
