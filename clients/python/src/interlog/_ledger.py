"""The ledger as a whole."""

from __future__ import annotations

import math
import os
from collections.abc import AsyncGenerator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Literal

from . import _streams
from ._access import AccessCalls
from ._backend import ASYNCIO
from ._codec import build, decode
from ._connection import Connection
from ._damage import check_whole, warn_unless_whole
from ._json import Json, dumps
from ._options import check_options, millis
from ._quantity import Usage
from ._session import AsyncSession
from ._transport import Transport
from .events import Action, ToolEnded
from .forms import QuestionKind
from .policy import PolicyTrial, PolicyVersion
from .replies import (
    DecisionSearch,
    FeedItem,
    FormCheck,
    PartSearch,
    PendingSearch,
    SessionInfo,
    SessionSearch,
)
from .stats import Stats
from .v1 import ledger_pb2 as pb
from .v1 import policy_pb2
from .v1.stats_pb2 import GetStatsRequest
from .views import Decision, Part, View

if TYPE_CHECKING:
    from typing_extensions import Unpack


class LedgerBase:
    """The settings that `Ledger` and `AsyncLedger` share."""

    _backend = ASYNCIO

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
        transport = Transport(server, token, ca_cert)
        self._connection = Connection(transport, self._backend, retry_for, timeout)

    @property
    def server(self) -> str:
        """The server's URL, with no slash at the end."""
        return self._connection.transport.server

    def link(self, part: Part) -> str:
        """The page on which a person answers a part."""
        return self._connection.link(part.session, part.part)

    def close(self) -> None:
        """Closes the connection. A program that simply exits need not."""
        self._connection.transport.close()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.server!r})"


class AsyncLedger(LedgerBase, AccessCalls):
    """A client for asyncio. Any number of tasks and event loops may share one."""

    def session(self, name: str) -> AsyncSession:
        """The session of this name, which its first event creates."""
        return AsyncSession(self._connection, name)

    async def pending(
        self, *, page_size: int | None = None, prefix: str = "", **search: Unpack[PendingSearch]
    ) -> list[Part]:
        """The waiting parts that meet all the conditions, oldest first unless `order` says otherwise.

        The parts of damaged sessions are missing, and a `DamageWarning` names those sessions.
        """
        request = build(pb.ListPendingRequest, limit=page_size, **_conditions(search, PendingSearch, prefix))
        pages = [page async for page in _pages(self._connection, "ListPending", request)]
        warn_unless_whole({name for page in pages for name in page.damaged_sessions})
        return [decode(Part, part) for page in pages for part in page.parts]

    async def count_pending(self, **search: Unpack[PendingSearch]) -> int:
        """How many parts `pending` would return, without reading them."""
        request = build(pb.ListPendingRequest, limit=1, **_conditions(search, PendingSearch))
        page = await self._connection.call("ListPending", request)
        warn_unless_whole(set(page.damaged_sessions))
        return int(page.total)

    async def decisions(
        self, *, page_size: int | None = None, **search: Unpack[DecisionSearch]
    ) -> AsyncGenerator[Decision, None]:
        """The answers that meet all the conditions, newest first. Damage ends it as it does `sessions`."""
        request = build(pb.ListDecisionsRequest, limit=page_size, **_conditions(search, DecisionSearch))
        async for decision in _items(self._connection, "ListDecisions", request, "decisions"):
            yield decode(Decision, decision)

    async def parts(
        self, *, page_size: int | None = None, **search: Unpack[PartSearch]
    ) -> AsyncGenerator[Part, None]:
        """The calls and questions that meet all the conditions, as they stand now, newest first.

        Damage ends it as it does `sessions`.
        """
        request = build(pb.ListPartsRequest, limit=page_size, **_conditions(search, PartSearch))
        async for part in _items(self._connection, "ListParts", request, "parts"):
            yield decode(Part, part)

    async def sessions(
        self, *, page_size: int | None = None, prefix: str = "", **search: Unpack[SessionSearch]
    ) -> AsyncGenerator[SessionInfo, None]:
        """Every session that meets all the conditions, by name unless `order` says otherwise.

        In a search for `text`, each has a `hit` that says where.

        If sessions are damaged, the others come, and then `DATA_LOSS` with their names as its `fields`.
        """
        conditions = _conditions(search, SessionSearch, prefix)
        request = build(pb.ListSessionsRequest, limit=page_size, **conditions)
        async for session in _items(self._connection, "ListSessions", request, "sessions"):
            yield decode(SessionInfo, session)

    async def stats(
        self,
        session_prefix: str = "",
        since: datetime | None = None,
        until: datetime | None = None,
        *,
        labels: Sequence[str] = (),
        step: float | timedelta | None = None,
    ) -> Stats:
        """Counts calls, questions, decisions, feedback and usage, from `since` and before `until`.

        `step`, in seconds or as a `timedelta`, asks for a `trend` with a point for each such stretch.
        """
        request = build(
            GetStatsRequest,
            session_prefix=session_prefix,
            since=since,
            until=until,
            labels=_listed(labels),
            step_ms=millis("step", step),
        )
        return decode(Stats, await self._connection.call("GetStats", request))

    async def policy(self, version: int | None = None) -> PolicyVersion:
        """The policy in force, or an earlier version. It is version 0 on a ledger that has never had one."""
        request = build(policy_pb2.GetPolicyRequest, version=version)
        return decode(PolicyVersion, (await self._connection.call("GetPolicy", request)).policy)

    async def put_policy(self, text: str, *, expected_version: int | None = None) -> PolicyVersion:
        """Puts a policy in force, given as TOML. It needs an admin's token.

        It raises `SEQ_CONFLICT` if `expected_version` is given and another version is in force.
        """
        request = policy_pb2.PutPolicyRequest(text=_toml(text), expected_version=expected_version)
        return decode(PolicyVersion, (await self._connection.call("PutPolicy", request)).policy)

    async def policies(self, *, page_size: int | None = None) -> AsyncGenerator[PolicyVersion, None]:
        """Every version, newest first, with only its number, its hash, and who applied it and when."""
        request = build(policy_pb2.ListPoliciesRequest, limit=page_size)
        while page := (await self._connection.call("ListPolicies", request)).versions:
            request.before_version = page[-1].version
            for version in page:
                yield decode(PolicyVersion, version)
            if request.before_version == 1:
                return

    async def try_policy(
        self,
        text: str,
        *,
        session_prefix: str = "",
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> PolicyTrial:
        """What a policy would have said of recorded calls. It changes nothing, and needs an admin's token."""
        request = build(
            policy_pb2.TryPolicyRequest,
            text=_toml(text),
            session_prefix=session_prefix,
            since=since,
            until=until,
        )
        return decode(PolicyTrial, await self._connection.call("TryPolicy", request))

    async def answer(
        self,
        part: Part,
        action: Action,
        content: Json = None,
        *,
        option: str | None = None,
        message: str | None = None,
        once: bool = False,
        seen_seq: int | None = None,
        on_behalf_of: str | None = None,
    ) -> Part:
        """Settles a question or an approval for a person. The first answer wins.

        Where a rule of the policy needs more approvals, an accept is a vote, and the part that is returned
        is still `waiting`.

        `content` is a form's values, a call's edited arguments, or a client tool's result. An approval with
        `once` is never reused. With `seen_seq`, the session's seq as the person saw it, an accept of a part
        that has changed since raises `StaleAnswer`.

        A delegate's token names the person whose answer it is in `on_behalf_of`.
        """
        session = AsyncSession(self._connection, part.session)
        return await session.answer(
            part.part,
            action,
            content,
            option=option,
            message=message,
            once=once,
            seen_seq=seen_seq,
            on_behalf_of=on_behalf_of,
        )

    async def resolve(
        self, part: Part, output: Json = None, *, error: str | None = None, usage: Usage | None = None
    ) -> Part:
        """Records how a call that raised `OutcomeUnknown` really ended, for replays to find."""
        if part.state not in ("running", "unknown"):
            raise ValueError(f"part {part.part} is {part.state}, so its outcome is not unknown")
        ok = error is None
        result = dumps(output) if ok else output
        ended = ToolEnded(
            part=part.part, ok=ok, output=result, error=error, worker=part.worker, usage=usage or {}
        )
        await self._connection.record(part.session, ended)
        return await self._connection.part(part.session, part.part)

    async def wait(self, part: Part, timeout: float = math.inf) -> Part:
        """The part once it no longer waits for a person, or as it stands after `timeout` seconds."""
        return await AsyncSession(self._connection, part.session).wait(part.part, timeout)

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
        session_prefix: str = "",
        include_values: bool = False,
        include_damage: bool = False,
        follow: bool = True,
        prefix: str = "",
    ) -> AsyncGenerator[FeedItem, None]:
        """The events of all sessions, from `cursor`, else `checkpoint`, else `start`.

        It survives reconnects, and goes on for ever unless `follow` is false. Entries that cannot be read
        give a `DamageWarning`, or with `include_damage` an item that has only `cursor` and `damaged`.
        """
        request = build(
            pb.TailRequest,
            cursor=cursor,
            checkpoint=checkpoint,
            types=_listed(types),
            session_prefix=_either(session_prefix, prefix),
            include_values=include_values,
            **{"from": start},
        )
        return _streams.tail(self._connection, request, follow, include_damage)

    async def commit_checkpoint(self, name: str, cursor: str) -> None:
        """Stores a place in the feed, for `tail(checkpoint=name)`."""
        request = pb.CommitCheckpointRequest(name=name, cursor=cursor)
        await self._connection.call("CommitCheckpoint", request)

    async def delete_checkpoint(self, name: str) -> None:
        """Forgets a stored place."""
        await self._connection.call("DeleteCheckpoint", pb.DeleteCheckpointRequest(name=name))

    async def check_form(self, kind: QuestionKind, payload: Json) -> FormCheck:
        """Says how a question would be shown, or why it would degrade. Stores nothing."""
        request = build(pb.CheckFormRequest, kind=kind, payload=dumps(payload))
        return decode(FormCheck, await self._connection.call("CheckForm", request))

    async def __aenter__(self) -> AsyncLedger:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()


def _conditions(search: Mapping[str, Any], known: type, prefix: str = "") -> dict[str, Any]:
    check_options(search, known)
    session_prefix = _either(search.get("session_prefix"), prefix)
    return {**search, "session_prefix": session_prefix, "labels": _listed(search.get("labels") or ())}


def _listed(names: Sequence[str]) -> Sequence[str]:
    """One name is not a list of its letters."""
    return [names] if isinstance(names, str) else names


def _either(session_prefix: str | None, prefix: str) -> str:
    """`prefix` is the deprecated name of `session_prefix`."""
    if session_prefix and prefix:
        raise TypeError("give `session_prefix` or `prefix`, not both")
    return session_prefix or prefix


def _toml(text: object) -> str:
    """Protobuf would send `None` as an empty file, which lifts every rule."""
    if not isinstance(text, str):
        raise TypeError(f"a policy is the text of a TOML file, not {type(text).__name__}")
    return text


async def _items(connection: Connection, method: str, request: Any, field: str) -> AsyncGenerator[Any, None]:
    damaged: set[str] = set()
    async for page in _pages(connection, method, request):
        damaged.update(page.damaged_sessions)
        for item in getattr(page, field):
            yield item
    check_whole(damaged)


async def _pages(connection: Connection, method: str, request: Any) -> AsyncGenerator[Any, None]:
    while True:
        page = await connection.call(method, request)
        yield page
        if not page.HasField("next_page_token"):
            return
        request.page_token = page.next_page_token
