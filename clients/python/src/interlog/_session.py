"""One conversation or run, and the way into its turns."""

from __future__ import annotations

from collections.abc import Mapping

from ._replay import Replay
from ._session_base import AsyncSessionBase
from ._turn import AsyncTurn
from ._warn import warn_of_dropped
from .errors import LedgerError
from .events import NewEvent, PartClosed, TurnStarted


class AsyncSession(AsyncSessionBase):
    """A session, which its first event creates."""

    async def turn(
        self,
        message_id: str | int,
        text: str | None = None,
        *,
        supersede: bool = False,
        keep_approved: bool = False,
        attributes: Mapping[str, str] | None = None,
    ) -> AsyncTurn:
        """Starts the turn that answers this message, or enters it again.

        `text` is the user's message. `supersede` closes whatever still waits for a person, where
        the turn would be refused with `AWAITING_HUMAN`. A call that is approved and has not run is dropped
        with a warning, unless `keep_approved` asks for `AwaitingClaim` instead.
        """
        if message_id is None or message_id == "":
            raise ValueError("message_id is empty, so every message would replay the first turn")
        started = TurnStarted(
            text=text, supersede=supersede, keep_approved=keep_approved, attributes=dict(attributes or {})
        )
        event = NewEvent(started, f"turn:{message_id}")
        try:
            result = await self.record(event)
            number, dropped = result.turn, result.dropped
        except LedgerError as error:
            number, dropped = await self._first_start(event.id, text, error)
        warn_of_dropped(self.name, dropped)
        return AsyncTurn(self, Replay(self._connection, self.name, number), dropped)

    def replay(self, turn: int) -> AsyncTurn:
        """Enters a turn that has started, for code that knows its number and not its message."""
        return AsyncTurn(self, Replay(self._connection, self.name, turn))

    async def _first_start(
        self, id: str | None, text: str | None, refusal: LedgerError
    ) -> tuple[int, list[int]]:
        """The turn's number, and the calls that its start dropped.

        Another token, trace id or no text is still the same message. Another text is not.
        """
        if refusal.reason == "ID_CONFLICT":
            superseded: list[int] = []
            async for event in self.events():
                match event.data:
                    case PartClosed(state="superseded", part=part):
                        superseded.append(part)
                    case TurnStarted(text=first) if event.id == id and text in (None, first):
                        return event.turn, [part for part in superseded if (await self.part(part)).never_ran]
                    case TurnStarted():
                        superseded.clear()
        raise refusal
