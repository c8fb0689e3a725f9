"""The ledger as a whole."""

from __future__ import annotations

import math
import os
from collections.abc import AsyncGenerator, Sequence
from typing import Any, Literal

from . import _streams
from ._channel import Channel
from ._codec import build, decode
from ._connection import Connection
from ._json import Json, dumps
from ._runtime import ASYNCIO
from ._session import AsyncSession
from .events import Action, Answer, EventData, ToolEnded
from .replies import FeedItem, SessionInfo
from .v1 import ledger_pb2 as pb
from .views import Part, View


class Client:
    """The settings that `Ledger` and `AsyncLedger` share."""

    _runtime = ASYNCIO

    def __init__(
        self,
        server: str | None = None,
        *,
        token: str | None = None,
        ca_cert: str | os.PathLike[str] | None = None,
        retry_for: float = 30,
        timeout: float = 30,
    ) -> None:
        """Checks the settings. It connects on the first call, not here.

        The first three default to `INTERLOG_SERVER`, `INTERLOG_TOKEN` and `INTERLOG_CA_CERT`.
        A failing request is retried for `retry_for` seconds, and one try may take `timeout`.
        """
        channel = Channel(server, token, ca_cert)
        self._connection = Connection(channel, self._runtime, retry_for, timeout)

    def link(self, part: Part) -> str:
        """The page on which a person answers a part."""
        return self._connection.link(part.session, part.part)

    def close(self) -> None:
        """Closes the connection. A program that simply exits need not."""
        self._connection.channel.close()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._connection.channel.server!r})"


class AsyncLedger(Client):
    """A client for asyncio. Any number of tasks and event loops may share one."""

    def session(self, name: str) -> AsyncSession:
        """The session of this name, which its first event creates."""
        return AsyncSession(self._connection, name)

    async def pending(self, *, root: str | None = None, prefix: str = "") -> list[Part]:
        """The parts that wait for a person, oldest first. `root` is a session with its subagents."""
        request = build(pb.ListPendingRequest, root=root, session_prefix=prefix)
        pages = _pages(self._connection, "ListPending", request)
        return [decode(Part, part) async for page in pages for part in page.parts]

    async def sessions(
        self, *, prefix: str = "", order: Literal["name", "newest"] = "name"
    ) -> AsyncGenerator[SessionInfo, None]:
        """Every session whose name starts with `prefix`."""
        request = build(pb.ListSessionsRequest, session_prefix=prefix, order=order)
        async for page in _pages(self._connection, "ListSessions", request):
            for session in page.sessions:
                yield decode(SessionInfo, session)

    async def answer(
        self,
        part: Part,
        action: Action,
        content: Json = None,
        *,
        option: str | None = None,
        message: str | None = None,
    ) -> Part:
        """Settles a question or an approval for a person. The first answer wins.

        `content` is a form's values, a call's edited arguments, or a client tool's result.
        """
        said = Answer(part=part.part, action=action, content=content, option=option, message=message)
        return await _change(self._connection, part, said)

    async def resolve(self, part: Part, output: Json = None, *, error: str | None = None) -> Part:
        """Records how a call that raised `OutcomeUnknown` really ended, for replays to find."""
        if part.state not in ("running", "unknown"):
            raise ValueError(f"part {part.part} is {part.state}, so its outcome is not unknown")
        ok = error is None
        result = dumps(output) if ok else output
        ended = ToolEnded(part=part.part, ok=ok, output=result, error=error, worker=part.worker)
        return await _change(self._connection, part, ended)

    async def wait(self, part: Part, timeout: float = math.inf) -> Part:
        """The part once it no longer waits for a person, or as it stands after `timeout` seconds."""
        current = await self._connection.part(part.session, part.part)
        return await self._connection.settled(current, timeout)

    def watch(self, session: str) -> AsyncGenerator[View, None]:
        """A session's view now, and after each event until the session closes."""
        return AsyncSession(self._connection, session).watch()

    def tail(
        self,
        *,
        cursor: str | None = None,
        checkpoint: str | None = None,
        start: Literal["beginning", "now"] = "beginning",
        types: Sequence[str] = (),
        prefix: str = "",
        include_values: bool = False,
        follow: bool = True,
    ) -> AsyncGenerator[FeedItem, None]:
        """The events of all sessions, from `cursor`, else `checkpoint`, else `start`.

        It survives reconnects, and goes on for ever unless `follow` is false.
        """
        request = build(
            pb.TailRequest,
            cursor=cursor,
            checkpoint=checkpoint,
            types=[types] if isinstance(types, str) else types,
            session_prefix=prefix,
            include_values=include_values,
            **{"from": start},
        )
        return _streams.tail(self._connection, request, follow)

    async def commit_checkpoint(self, name: str, cursor: str) -> None:
        """Stores a place in the feed, for `tail(checkpoint=name)`."""
        request = pb.CommitCheckpointRequest(name=name, cursor=cursor)
        await self._connection.call("CommitCheckpoint", request)

    async def __aenter__(self) -> AsyncLedger:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()


async def _change(connection: Connection, part: Part, event: EventData) -> Part:
    await connection.record(part.session, event)
    return await connection.part(part.session, part.part)


async def _pages(connection: Connection, method: str, request: Any) -> AsyncGenerator[Any, None]:
    while True:
        page = await connection.call(method, request)
        yield page
        if not page.HasField("next_page_token"):
            return
        request.page_token = page.next_page_token
