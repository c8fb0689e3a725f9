"""A run of the SDK as a turn."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Mapping
from typing import Any

from agents import Agent, Runner, RunResult, RunResultStreaming, RunState, StreamEvent, TResponseInputItem
from typing_extensions import Unpack

from .._adapter import Adapter, AdapterOptions
from .._ledger import LedgerBase
from ._guard import Guard

Input = str | list[TResponseInputItem] | RunState[Any] | Mapping[str, Any]
"""What `Runner.run` takes, or a paused run's state as `to_json` gives it."""


class InterlogRunner:
    """A `Runner` that records turns, texts and calls, and runs each call at most once and never unapproved.

    A tool with `needs_approval` is approved in the ledger. Any number of runs may share one runner.
    """

    def __init__(self, ledger: LedgerBase | None = None, **options: Unpack[AdapterOptions]) -> None:
        """`ledger` is a `Ledger` or an `AsyncLedger`."""
        self._adapter = Adapter(ledger, options)

    async def run(
        self, agent: Agent[Any], input: Input, *, session_name: str, message_id: str | int, **options: Any
    ) -> RunResult:
        """As `Runner.run`, in the turn of this message. To resume, give the state and the same two names."""
        guard, arguments = await self._prepare(agent, input, session_name, message_id, options)
        async with guard.running():
            result = await Runner.run(**arguments)
        await guard.finish(result)
        return result

    def run_sync(
        self, agent: Agent[Any], input: Input, *, session_name: str, message_id: str | int, **options: Any
    ) -> RunResult:
        """As `run`, where no event loop is running."""
        return asyncio.run(
            self.run(agent, input, session_name=session_name, message_id=message_id, **options)
        )

    async def run_streamed(
        self, agent: Agent[Any], input: Input, *, session_name: str, message_id: str | int, **options: Any
    ) -> RunResultStreaming:
        """As `Runner.run_streamed`, but it is awaited. The turn ends when `stream_events()` does."""
        guard, arguments = await self._prepare(agent, input, session_name, message_id, options)
        result = Runner.run_streamed(**arguments)
        events = result.stream_events

        async def stream_events() -> AsyncIterator[StreamEvent]:
            async with guard.running():
                async for event in events():
                    yield event
            await guard.finish(result)

        result.stream_events = stream_events  # type: ignore[method-assign]
        return result

    async def _prepare(
        self, agent: Agent[Any], input: Input, session: str, message_id: str | int, options: dict[str, Any]
    ) -> tuple[Guard, dict[str, Any]]:
        saved = input.to_json() if isinstance(input, RunState) else input
        text = None if isinstance(saved, Mapping) else _last_message(saved)
        guard = Guard(self._adapter, session, await self._adapter.begin(session, message_id, text))
        if isinstance(saved, Mapping):
            input = await guard.restore(agent, saved, options.get("context"))
        hooks = guard.hooks(options.get("hooks"))
        return guard, options | {"starting_agent": guard.agent(agent), "input": input, "hooks": hooks}


def _last_message(input: str | list[Any]) -> str | None:
    if isinstance(input, str):
        return input
    content = next((item["content"] for item in reversed(input) if item.get("role") == "user"), "")
    pieces = [content] if isinstance(content, str) else [each["text"] for each in content if "text" in each]
    return "\n".join(pieces) or None
