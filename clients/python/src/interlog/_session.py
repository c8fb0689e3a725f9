"""One conversation or run, and the way into its turns."""

from __future__ import annotations

from collections.abc import Mapping

from ._replay import Replay
from ._session_base import AsyncSessionBase
from ._turn import AsyncTurn
from .errors import LedgerError
from .events import NewEvent, TurnStarted
from .views import Event


class AsyncSession(AsyncSessionBase):
    """A session, which its first event creates."""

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
        return self.replay(number)

    def replay(self, turn: int) -> AsyncTurn:
        """Enters a turn that has started, for code that knows its number and not its message."""
        return AsyncTurn(self, Replay(self._connection, self.name, turn))

    async def _first_start(self, id: str | None, text: str | None, refusal: LedgerError) -> Event:
        """Another token, trace id or no text is still the same message. Another text is not."""
        if refusal.reason == "ID_CONFLICT":
            async for event in self.events():
                is_start = event.id == id and isinstance(event.data, TurnStarted)
                if is_start and text in (None, getattr(event.data, "text", None)):
                    return event
        raise refusal
