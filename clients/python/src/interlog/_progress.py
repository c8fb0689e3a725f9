"""Telling the ledger how far a running call is, without slowing or failing the call."""

from __future__ import annotations

import math
import threading
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace

from ._backend import BLOCKING, run_blocking
from ._connection import Connection
from ._quantity import Usage
from ._usage import Meter
from ._warn import warn
from .errors import LedgerError
from .events import ToolProgress
from .views import Part

_PAUSE_SECONDS = 0.25
_PATIENCE_SECONDS = 10.0
_OUTPUT_BYTES = 1 << 20


class Reporter:
    """Reports on one running call, from any thread or task.

    No method waits for the ledger or fails because of it. Reports are joined and sent in the background,
    four times a second at most. If the ledger refuses one, there is a warning, and the rest are dropped.
    """

    def __init__(self, call: tuple[Connection, Part] | None = None, meter: Meter | None = None) -> None:
        self._call = call
        self._meter = meter or Meter()
        self._lock, self._over = threading.Lock(), threading.Event()
        self._status = ToolProgress()
        self._output: list[str] = []
        self._room = _OUTPUT_BYTES
        self._has_news = False
        self._sending: Future[None] | None = None

    def message(self, message: str) -> None:
        """Says what the call is doing."""
        with self._lock:
            self._status = replace(self._status, message=_whole(message).decode())
            self._send_soon()

    def amount(self, done: float, total: float | None = None) -> None:
        """Says how much is done, and of how much if that is known. A negative or endless one is left out."""
        with self._lock:
            self._status = replace(self._status, done=_sound(done), total=_sound(total))
            self._send_soon()

    def output(self, text: str) -> None:
        """Adds to its partial output. What goes past the ledger's limit of 1 MiB a call is left out."""
        encoded = _whole(text)
        with self._lock:
            if self._call and self._room > 0 and encoded:
                self._output.append(encoded[: self._room].decode(errors="ignore"))
                self._room -= len(encoded)
                self._send_soon()

    def add_usage(self, usage: Usage) -> None:
        """Adds to what the call has used up. The sums are recorded with its end, also if it fails."""
        self._meter.add(usage)

    def _send_soon(self) -> None:
        self._has_news = True
        if self._call and not self._sending and not self._over.is_set():
            self._sending = Future()
            args = (*self._call, self._sending)
            threading.Thread(target=self._send, args=args, name="interlog-progress", daemon=True).start()

    def _take(self) -> ToolProgress | None:
        with self._lock:
            if not self._has_news:
                self._sending = None
                return None
            report = replace(self._status, output="".join(self._output) or None)
            self._has_news, self._output = False, []
            return report

    def _send(self, connection: Connection, part: Part, done: Future[None]) -> None:
        connection = replace(connection, backend=BLOCKING)
        try:
            while report := self._take():
                named = replace(report, part=part.part, worker=part.worker)
                run_blocking(connection.record(part.session, named))
                self._over.wait(_PAUSE_SECONDS)
        except LedgerError as error:
            self._over.set()
            if error.reason != "ALREADY_SETTLED":
                warn(f"the progress of part {part.part} of {part.session} is not recorded: {error.reason}")
        finally:
            done.set_result(None)

    def _close(self) -> Future[None] | None:
        """Takes no more reports, and returns what is still being sent."""
        with self._lock:
            self._over.set()
            return self._sending


_current: ContextVar[Reporter] = ContextVar("interlog.reporter")


def reporter() -> Reporter:
    """The reporter of the call whose function `run`, `recorded` or an adapter is running here.

    Anywhere else it is one that does nothing, so a tool can be called on its own.
    """
    return _current.get(None) or Reporter()


@asynccontextmanager
async def reporting(connection: Connection, part: Part, meter: Meter) -> AsyncIterator[None]:
    """Around a call's function. It lets the last report go before the call's end, unless it is cancelled."""
    own = Reporter((connection, part), meter)
    token, is_cancelled = _current.set(own), False
    try:
        yield
    except BaseException as error:
        is_cancelled = not isinstance(error, Exception)
        raise
    finally:
        with suppress(ValueError):  # A coroutine that is dropped is closed in another context.
            _current.reset(token)
        if (sending := own._close()) and not is_cancelled:
            await connection.backend.wait(sending, _PATIENCE_SECONDS)


def _whole(text: str) -> bytes:
    """A program's output may hold half a character, which protobuf cannot."""
    return text.encode(errors="replace")


def _sound(amount: float | None) -> float | None:
    return float(amount) if amount is not None and 0 <= amount < math.inf else None
