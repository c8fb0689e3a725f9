"""Streaming a model's text into the ledger without waiting for each piece."""

from __future__ import annotations

import threading
from concurrent.futures import Future
from dataclasses import replace

from ._json import well_formed
from ._replay import Replay
from ._surrogates import split_off_half
from .events import Text

_EVENT_CHARS = 100_000


class _ReplayedText:
    """A text with an id. It records only what goes beyond the text that an earlier attempt stored."""

    def __init__(self, replay: Replay, template: Text, id: str) -> None:
        self._replay = replay
        self._template = template
        self._id = f"text:{replay.turn}:{id}"
        self._stored: bytes | None = None
        self._offset = 0
        self._stopped = False
        self._half = ""

    async def record(self, delta: str) -> None:
        if self._stored is None:
            self._stored = await self._open()
        # Only whole characters can be compared, so a first half waits for its second.
        delta, self._half = split_off_half(self._half + delta)
        piece, start = well_formed(delta).encode(), self._offset
        self._offset += len(piece)
        known = self._stored[start : self._offset]
        self._stopped |= not piece.startswith(known)
        if not self._stopped and (rest := piece[len(known) :]):
            text = replace(self._template, delta=rest.decode())
            self._stopped = not await self._replay.record_once(text, f"{start + len(known)}:{self._id}")

    async def _open(self) -> bytes:
        opened = await self._replay.record_once(self._template, self._id)
        self._stopped = opened is None
        if opened is None or not opened.duplicate:
            return b""
        return ((await self._replay.part(opened)).text or "").encode()


class AsyncTextStream:
    """One text part. Pieces written while an append is under way join into the next one."""

    def __init__(self, replay: Replay, template: Text, id: str | None = None) -> None:
        self._replay = replay
        self._template = template
        self._replayed = None if id is None else _ReplayedText(replay, template, id)
        self._lock = threading.Lock()
        self._unsent = ""
        self._opened = False
        self._closed = False
        self._error: BaseException | None = None
        self._sending: Future[None] | None = None
        self._sender: object = None

    async def write(self, delta: str) -> None:
        """Adds to the text. It waits only for the first piece, or when the ledger lags far behind."""
        with self._lock:
            if self._error:
                raise self._error
            if self._closed:
                raise ValueError("the text is closed")
            self._unsent += delta
            if not self._unsent:
                return
            # The first piece fixes the part's place among whatever the caller records next.
            must_wait = not self._opened or len(self._unsent) > _EVENT_CHARS
            self._opened = True
            if self._sending is None:
                self._sending = Future()
                self._sender = self._replay.connection.backend.spawn(self._send(self._sending))
        if must_wait:
            await self.flush()

    async def flush(self) -> None:
        """Returns once all that was written is stored, or raises why it is not."""
        if sending := self._sending:
            await self._replay.connection.backend.wait(sending)
        if self._error:
            raise self._error

    async def close(self) -> None:
        """As `flush`, and refuses any later piece."""
        self._closed = True
        await self.flush()

    async def _send(self, done: Future[None]) -> None:
        # One append at a time, so that a retry cannot overtake later text.
        try:
            while delta := self._take():
                if self._replayed:
                    await self._replayed.record(delta)
                else:
                    await self._replay.record(replace(self._template, delta=delta))
        except BaseException as error:
            self._error = error
        finally:
            done.set_result(None)

    def _take(self) -> str:
        with self._lock:
            delta, self._unsent = self._unsent[:_EVENT_CHARS], self._unsent[_EVENT_CHARS:]
            if not delta:
                self._sending = None
        return delta

    async def __aenter__(self) -> AsyncTextStream:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.flush()
