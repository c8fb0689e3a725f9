"""The blocking API. Each method is the asyncio one of the same name, run to its end on the calling thread."""

from __future__ import annotations

import functools
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator, Mapping
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from ._backend import BLOCKING, run_blocking
from ._ledger import AsyncLedger, LedgerBase
from ._options import RecordOptions
from ._recorder import F
from ._session import AsyncSession
from ._text import AsyncTextStream
from ._turn import AsyncTurn
from .events import Channel

if TYPE_CHECKING:
    from typing_extensions import Unpack

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Any, P], T]:
    @functools.wraps(method)
    def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return run_blocking(method(self._async, *args, **kwargs))

    return call


def _iterating(
    method: Callable[Concatenate[Any, P], AsyncGenerator[T, None]],
) -> Callable[Concatenate[Any, P], Generator[T, None, None]]:
    @functools.wraps(method)
    def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> Generator[T, None, None]:
        return _items(method(self._async, *args, **kwargs))

    return call


def _items(source: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    try:
        while True:
            yield run_blocking(anext(source))
    except StopAsyncIteration:
        return
    finally:
        run_blocking(source.aclose())


class TextStream:
    """One text part. Pieces written while an append is under way join into the next one."""

    def __init__(self, inner: AsyncTextStream) -> None:
        self._async = inner

    write = _blocking(AsyncTextStream.write)
    flush = _blocking(AsyncTextStream.flush)
    close = _blocking(AsyncTextStream.close)

    def __enter__(self) -> TextStream:
        return self

    def __exit__(self, *_: object) -> None:
        self.flush()


class Turn:
    """One attempt at a turn. A replay that makes the same calls finds what this one did."""

    def __init__(self, session: Session, inner: AsyncTurn) -> None:
        self.session = session
        self._async = inner
        self.number = inner.number
        self.dropped = inner.dropped
        self.add_usage = inner.add_usage

    run = _blocking(AsyncTurn.run)
    ask = _blocking(AsyncTurn.ask)
    prompt = _blocking(AsyncTurn.prompt)
    questions = _blocking(AsyncTurn.questions)
    ask_url = _blocking(AsyncTurn.ask_url)
    elicit = _blocking(AsyncTurn.elicit)
    ask_client = _blocking(AsyncTurn.ask_client)
    tools = _blocking(AsyncTurn.tools)
    dispatch = _blocking(AsyncTurn.dispatch)
    say = _blocking(AsyncTurn.say)
    display = _blocking(AsyncTurn.display)
    render = _blocking(AsyncTurn.render)
    feedback = _blocking(AsyncTurn.feedback)
    request_tool = _blocking(AsyncTurn.request_tool)
    record = _blocking(AsyncTurn.record)
    end = _blocking(AsyncTurn.end)

    def recorded(self, function: F, tool: str | None = None, **options: Unpack[RecordOptions]) -> F:
        """Wraps a tool, sync or async, to record each start and end. A replay runs it again.

        It asks nobody, so a call that the policy stops raises `ApprovalRequired` or `PolicyDenied`.
        """
        return self._async.recorded(function, tool, **options)

    def stream_text(
        self,
        message_id: str | None = None,
        *,
        id: str | None = None,
        channel: Channel = "text",
        agent: str | None = None,
    ) -> TextStream:
        """A text part to write piece by piece, in a `with` block. Without an `id`, a replay repeats it."""
        return TextStream(self._async.stream_text(message_id, id=id, channel=channel, agent=agent))

    writer = stream_text


class Session:
    """A session, which its first event creates."""

    def __init__(self, inner: AsyncSession) -> None:
        self._async = inner
        self.name = inner.name
        self.link = inner.link

    def turn(
        self,
        message_id: str | int,
        text: str | None = None,
        *,
        supersede: bool = False,
        keep_approved: bool = False,
        attributes: Mapping[str, str] | None = None,
    ) -> Turn:
        """Starts the turn that answers this message, or enters it again."""
        entering = self._async.turn(
            message_id, text, supersede=supersede, keep_approved=keep_approved, attributes=attributes
        )
        return Turn(self, run_blocking(entering))

    def replay(self, turn: int) -> Turn:
        """Enters a turn that has started, for code that knows its number and not its message."""
        return Turn(self, self._async.replay(turn))

    def part_link(self, part: int) -> str:
        """The page on which a person answers a part."""
        return self._async.part_link(part)

    configure = _blocking(AsyncSession.configure)
    close = _blocking(AsyncSession.close)
    append = _blocking(AsyncSession.append)
    record = _blocking(AsyncSession.record)
    answer = _blocking(AsyncSession.answer)
    revoke_approval = _blocking(AsyncSession.revoke_approval)
    feedback = _blocking(AsyncSession.feedback)
    wait = _blocking(AsyncSession.wait)
    tools = _blocking(AsyncSession.tools)
    view = _blocking(AsyncSession.view)
    part = _blocking(AsyncSession.part)
    lookup = _blocking(AsyncSession.lookup)
    events = _iterating(AsyncSession.events)
    watch = _iterating(AsyncSession.watch)
    updates = _iterating(AsyncSession.updates)


class Ledger(LedgerBase):
    """A blocking client. Any number of threads may share one."""

    _backend = BLOCKING

    @property
    def _async(self) -> LedgerBase:
        return self  # `AsyncLedger`'s methods need nothing beyond `LedgerBase`, so none may call another.

    def session(self, name: str) -> Session:
        """The session of this name, which its first event creates."""
        return Session(AsyncSession(self._connection, name))

    pending = _blocking(AsyncLedger.pending)
    count_pending = _blocking(AsyncLedger.count_pending)
    decisions = _iterating(AsyncLedger.decisions)
    parts = _iterating(AsyncLedger.parts)
    sessions = _iterating(AsyncLedger.sessions)
    stats = _blocking(AsyncLedger.stats)
    policy = _blocking(AsyncLedger.policy)
    put_policy = _blocking(AsyncLedger.put_policy)
    policies = _iterating(AsyncLedger.policies)
    try_policy = _blocking(AsyncLedger.try_policy)
    answer = _blocking(AsyncLedger.answer)
    resolve = _blocking(AsyncLedger.resolve)
    wait = _blocking(AsyncLedger.wait)
    watch = _iterating(AsyncLedger.watch)
    tail = _iterating(AsyncLedger.tail)
    commit_checkpoint = _blocking(AsyncLedger.commit_checkpoint)
    delete_checkpoint = _blocking(AsyncLedger.delete_checkpoint)
    check_form = _blocking(AsyncLedger.check_form)
    whoami = _blocking(AsyncLedger.whoami)
    create_token = _blocking(AsyncLedger.create_token)
    tokens = _blocking(AsyncLedger.tokens)
    rotate_token = _blocking(AsyncLedger.rotate_token)
    revoke_token = _blocking(AsyncLedger.revoke_token)
    create_guest = _blocking(AsyncLedger.create_guest)
    audit = _iterating(AsyncLedger.audit)

    def __enter__(self) -> Ledger:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
