"""The blocking API. Each method is its asyncio twin, run to its end on the calling thread."""

from __future__ import annotations

import functools
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator, Mapping
from typing import Any, Concatenate, ParamSpec, TypeVar

from ._ledger import AsyncLedger, Client
from ._recorder import F
from ._runtime import BLOCKING, finish
from ._session import AsyncSession
from ._text import AsyncTextStream
from ._turn import AsyncTurn
from .events import Channel

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Any, P], T]:
    @functools.wraps(method)
    def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return finish(method(self._twin, *args, **kwargs))

    return call


def _iterating(
    method: Callable[Concatenate[Any, P], AsyncGenerator[T, None]],
) -> Callable[Concatenate[Any, P], Generator[T, None, None]]:
    @functools.wraps(method)
    def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> Generator[T, None, None]:
        return _items(method(self._twin, *args, **kwargs))

    return call


def _items(source: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    try:
        while True:
            yield finish(anext(source))
    except StopAsyncIteration:
        return
    finally:
        finish(source.aclose())


class TextStream:
    """One text part. Pieces written while an append is under way join into the next one."""

    def __init__(self, twin: AsyncTextStream) -> None:
        self._twin = twin

    write = _blocking(AsyncTextStream.write)
    flush = _blocking(AsyncTextStream.flush)

    def __enter__(self) -> TextStream:
        return self

    def __exit__(self, *_: object) -> None:
        self.flush()


class Turn:
    """One pass through a turn. Another pass that makes the same calls finds what this one did."""

    def __init__(self, twin: AsyncTurn) -> None:
        self._twin = twin
        self.number = twin.number

    run = _blocking(AsyncTurn.run)
    ask = _blocking(AsyncTurn.ask)
    prompt = _blocking(AsyncTurn.prompt)
    questions = _blocking(AsyncTurn.questions)
    ask_url = _blocking(AsyncTurn.ask_url)
    ask_client = _blocking(AsyncTurn.ask_client)
    tools = _blocking(AsyncTurn.tools)
    dispatch = _blocking(AsyncTurn.dispatch)
    say = _blocking(AsyncTurn.say)
    render = _blocking(AsyncTurn.render)
    feedback = _blocking(AsyncTurn.feedback)
    end = _blocking(AsyncTurn.end)

    def recorded(self, function: F, tool: str | None = None) -> F:
        """Wraps a tool, sync or async, to record each start and end. Unlike `run`, it always runs."""
        return self._twin.recorded(function, tool)

    def stream_text(
        self, message_id: str | None = None, *, channel: Channel = "text", agent: str | None = None
    ) -> TextStream:
        """A text part to write piece by piece, in a `with` block. A replay writes it again."""
        return TextStream(self._twin.stream_text(message_id, channel=channel, agent=agent))


class Session:
    """A session, which its first event creates."""

    def __init__(self, twin: AsyncSession) -> None:
        self._twin = twin
        self.name = twin.name
        self.link = twin.link

    def turn(
        self,
        message_id: str | int,
        text: str | None = None,
        *,
        supersede: bool = False,
        attributes: Mapping[str, str] | None = None,
    ) -> Turn:
        """Starts the turn that answers this message, or enters it again."""
        entering = self._twin.turn(message_id, text, supersede=supersede, attributes=attributes)
        return Turn(finish(entering))

    configure = _blocking(AsyncSession.configure)
    close = _blocking(AsyncSession.close)
    append = _blocking(AsyncSession.append)
    view = _blocking(AsyncSession.view)
    part = _blocking(AsyncSession.part)
    lookup = _blocking(AsyncSession.lookup)
    events = _iterating(AsyncSession.events)
    watch = _iterating(AsyncSession.watch)
    updates = _iterating(AsyncSession.updates)


class Ledger(Client):
    """A blocking client. Any number of threads may share one."""

    _runtime = BLOCKING

    @property
    def _twin(self) -> Client:
        return self  # `AsyncLedger`'s methods need nothing beyond `Client`.

    def session(self, name: str) -> Session:
        """The session of this name, which its first event creates."""
        return Session(AsyncSession(self._connection, name))

    pending = _blocking(AsyncLedger.pending)
    sessions = _iterating(AsyncLedger.sessions)
    answer = _blocking(AsyncLedger.answer)
    resolve = _blocking(AsyncLedger.resolve)
    wait = _blocking(AsyncLedger.wait)
    watch = _iterating(AsyncLedger.watch)
    tail = _iterating(AsyncLedger.tail)
    commit_checkpoint = _blocking(AsyncLedger.commit_checkpoint)

    def __enter__(self) -> Ledger:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
