"""The way into a run's turn."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from .._backend import ASYNCIO, Backend
from .._connection import random_id
from .._ledger import AsyncLedger, LedgerBase
from .._session import AsyncSession
from .._warn import warn
from ..replies import Tool
from .place import Place, first_place
from .run import Run, enclosing_call
from .settings import AdapterOptions, check, named_tools


class Adapter:
    """A ledger and an adapter's options. It keeps nothing of a run, so any number of runs may share one."""

    def __init__(self, ledger: LedgerBase | None, options: AdapterOptions) -> None:
        self.options = check(options)
        self._connection = (ledger or AsyncLedger())._connection

    async def begin(
        self,
        session: str | None,
        message_id: str | int | None,
        text: str | None,
        *,
        scope: str = "",
        backend: Backend = ASYNCIO,
    ) -> Run:
        """Starts the turn that answers a message, or enters it again. A run inside a tool joins that turn."""
        if outer := enclosing_call():
            # The outer call runs at most once, so nothing needs to find this run's calls again.
            place = first_place(outer.turn, f"{random_id()}/")
        else:
            turn = await self._session(session, backend).turn(
                "" if message_id is None else message_id, text, supersede=True
            )
            place = first_place(turn.number, scope)
        return self.resume(session, place, backend)

    def resume(self, session: str | None, place: Place, backend: Backend = ASYNCIO) -> Run:
        """Goes on from a place that was saved."""
        return Run(self._session(session, backend).replay(place["turn"]), place, self.options)

    async def built_in_tools(
        self, session: str | None, taken: Iterable[str] = (), backend: Backend = ASYNCIO
    ) -> list[Tool]:
        """The ledger's tools that the session offers now, but for those whose name the agent has taken."""
        if not self.options.get("built_in_tools", True):
            return []
        names = set(taken)
        return [tool for tool in await self._session(session, backend).tools() if tool.name not in names]

    def warn_of_strays(self, tools: Iterable[str]) -> None:
        """It is no error, since an agent may gain tools as it runs."""
        if strays := sorted(named_tools(self.options) - set(tools)):
            warn(f"`confirm` or `effect_keys` names a tool that the agent does not have: {', '.join(strays)}")

    def _session(self, name: str | None, backend: Backend) -> AsyncSession:
        outer = enclosing_call()
        if not (name := outer.session if outer else name):
            raise ValueError("the run names no session")
        return AsyncSession(replace(self._connection, backend=backend), name)
