"""A turn that a restarted program enters again."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from . import _questions, _run, _tools
from ._codec import decode
from ._connection import random_id
from ._json import Json, dumps
from ._questions import Reply, Schema, V, json_schema, question, reader
from ._recorder import F, recorded
from ._replay import CallOptions, Pass, check_options
from ._run import RunOptions
from ._runtime import BLOCKING
from ._text import AsyncTextStream
from .events import Channel, Feedback, Rating, RenderHint, Text, ToolStarted, TurnEnded
from .forms import QuestionKind
from .replies import Tool
from .v1.ledger_pb2 import ListToolsRequest

if TYPE_CHECKING:
    from typing_extensions import Unpack


class AsyncTurn:
    """One pass through a turn. Another pass that makes the same calls finds what this one did."""

    def __init__(self, replay: Pass) -> None:
        self._replay = replay

    @property
    def number(self) -> int:
        """The ledger's number for the turn."""
        return self._replay.turn

    async def run(
        self,
        tool: str,
        args: Mapping[str, Json],
        function: Callable[..., Any],
        **options: Unpack[RunOptions],
    ) -> Json:
        """Waits for any approval, claims the call, and records `function(**approved_args)`.

        Returns the recorded result, now and on a replay, or `Pending` under `wait=False`. A function
        with a parameter `idempotency_key` gets a key that names this call for good.

        Raises `Declined`, `NotRun`, `ToolFailed`, `OutcomeUnknown` or `ResultNotRecorded`.
        """
        check_options(options, RunOptions)
        if not isinstance(args, Mapping) or not callable(function):
            raise TypeError("run takes a tool's name, a mapping of arguments, and a function")
        if self._replay.connection.runtime is BLOCKING and inspect.iscoroutinefunction(function):
            raise TypeError("an async function needs AsyncLedger")
        return await _run.run(self._replay, tool, args, function, options)

    async def ask(
        self, message: str, schema: Schema[V] | None = None, **options: Unpack[CallOptions]
    ) -> Reply[V]:
        """Asks with a form from a Pydantic model or a flat JSON Schema; with neither, yes or no."""
        fields = {"type": "object", "properties": {}} if schema is None else json_schema(schema)
        payload = {"message": message, "requestedSchema": fields}
        return await self._ask("form", payload, options, reader(schema))

    async def prompt(
        self,
        question: str,
        choices: Sequence[str] = (),
        context: str | None = None,
        **options: Unpack[CallOptions],
    ) -> Reply[str]:
        """Asks for free text. `choices` are suggestions."""
        extras = {"context": context, "choices": choices}
        payload = {"question": question} | {name: extra for name, extra in extras.items() if extra}
        return await self._ask("prompt", payload, options)

    async def questions(
        self, questions: Sequence[Mapping[str, Json]], **options: Unpack[CallOptions]
    ) -> Reply[list[dict[str, Json]]]:
        """Asks up to four multiple-choice questions: `{header, question, options, multiSelect}`."""
        return await self._ask("questions", {"questions": questions}, options)

    async def ask_url(self, message: str, url: str, **options: Unpack[CallOptions]) -> Reply[dict[str, Json]]:
        """Asks for consent to open a link, for secrets and sign-ins that must bypass the ledger."""
        return await self._ask("url", {"message": message, "url": url}, options)

    async def ask_client(
        self, tool: str, args: Mapping[str, Json], **options: Unpack[CallOptions]
    ) -> Reply[Json]:
        """Calls a tool that the person's UI carries out. The value is what the UI answers."""
        call = ToolStarted(call_id="", tool=tool, args=dumps(args), client=True)
        return await _questions.ask(self._replay, call, options)

    async def _ask(
        self,
        kind: QuestionKind,
        payload: Json,
        options: CallOptions,
        read: Callable[[Json], Any] | None = None,
    ) -> Reply[Any]:
        reply = await _questions.ask(self._replay, question(kind, payload), options, read)
        if reply.part.state == "degraded":
            warnings.warn(f"nobody could be asked: {reply.part.error}", stacklevel=3)
        return reply

    async def tools(self) -> list[Tool]:
        """The built-in tools that the session offers now, to hand to a model."""
        request = ListToolsRequest(session=self._replay.session)
        reply = await self._replay.connection.call("ListTools", request)
        return [decode(Tool, tool) for tool in reply.tools]

    async def dispatch(self, name: str, args: Json, **options: Unpack[CallOptions]) -> Json:
        """Carries out a model's call to a built-in tool, and returns the result for the model.

        `args` is a mapping or JSON text. Under `wait=False` the result may be `Pending`.
        """
        return await _tools.dispatch(self._replay, name, args, options)

    def recorded(self, function: F, tool: str | None = None) -> F:
        """Wraps a tool, sync or async, to record each start and end. Unlike `run`, it always runs."""
        return recorded(self._replay, function, tool)

    async def say(self, text: str, *, channel: Channel = "text", agent: str | None = None) -> None:
        """Records a whole message. A replay does not repeat it."""
        message = Text(message_id="", delta=text, channel=channel, agent=agent)
        event_id = self._replay.next_id(message)
        await self._replay.record_once(replace(message, message_id=event_id), event_id)

    def stream_text(
        self, message_id: str | None = None, *, channel: Channel = "text", agent: str | None = None
    ) -> AsyncTextStream:
        """A text part to write piece by piece, in a `with` block. A replay writes it again."""
        text = Text(message_id=message_id or random_id(), delta="", channel=channel, agent=agent)
        return AsyncTextStream(self._replay, text)

    async def render(self, call: str | int, render: Mapping[str, Json]) -> None:
        """Says how to show a call, named by its call id or its part. `render` needs a `kind`."""
        by_id = isinstance(call, str)
        hint = RenderHint(
            call_id=str(call) if by_id else None, part=None if by_id else int(call), render=render
        )
        await self._replay.record_once(hint, self._replay.next_id(hint))

    async def feedback(
        self,
        rating: Rating,
        *,
        tool: str | None = None,
        part: int | None = None,
        note: str | None = None,
    ) -> None:
        """Rates a tool or a result. A replay does not repeat it."""
        feedback = Feedback(rating=rating, tool=tool, part=part, note=note)
        await self._replay.record_once(feedback, self._replay.next_id(feedback))

    async def end(self, reason: str | None = None) -> None:
        """Ends the run, which withdraws whatever still waits. Safe to replay."""
        await self._replay.record_once(TurnEnded(reason=reason), f"turn-ended:{self.number}")
