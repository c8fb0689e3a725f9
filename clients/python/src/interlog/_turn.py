"""A turn that a restarted program enters again."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from . import _questions, _run, _tools
from ._backend import BLOCKING
from ._connection import random_id
from ._json import Json, dumps, is_nothing
from ._options import CallOptions, ClientToolOptions, RecordOptions, RunOptions, check_options, event_fields
from ._quantity import Usage
from ._questions import Reply, Schema, V, json_schema, question, reader
from ._recorder import F, recorded
from ._replay import Replay
from ._session_base import AsyncSessionBase
from ._text import AsyncTextStream
from ._usage import Meter, total, with_usage
from ._warn import warn, warn_of_dropped
from .events import (
    Channel,
    EventData,
    Feedback,
    NewEvent,
    Rating,
    RenderHint,
    Text,
    ToolRequested,
    ToolStarted,
    TurnEnded,
)
from .forms import QuestionKind
from .replies import AppendResult, Tool

if TYPE_CHECKING:
    from typing_extensions import Unpack


class AsyncTurn:
    """One attempt at a turn. A replay that makes the same calls finds what this one did."""

    def __init__(self, session: AsyncSessionBase, replay: Replay, dropped: Sequence[int] = ()) -> None:
        self.session = session
        self.dropped = list(dropped)
        """The calls that were approved and unclaimed when this turn started, and will never run."""
        self._replay = replay
        self._meter = Meter()

    @property
    def number(self) -> int:
        """The ledger's number for the turn."""
        return self._replay.turn

    async def run(
        self,
        tool: str,
        args: Mapping[str, Json] | Literal[""] | None,
        function: Callable[..., Any],
        **options: Unpack[RunOptions],
    ) -> Json:
        """Waits for any approval, claims the call, and records `function(**approved_args)`.

        Returns the recorded result, now and on a replay, or `Pending` under `wait=False`. A function
        with a parameter `idempotency_key` gets a key that names this call for good. The ledger's
        policy may hold, allow or deny the call, whatever `confirm` says. The function can report its
        progress and its usage through `interlog.reporter()`.

        Raises `Declined`, `NotRun`, `ToolFailed`, `OutcomeUnknown` or `ResultNotRecorded`.
        """
        check_options(options, RunOptions)
        args = {} if is_nothing(args) else args
        if not isinstance(args, Mapping) or not callable(function):
            raise TypeError("run takes a tool's name, a mapping of arguments, and a function")
        if self._replay.connection.backend is BLOCKING and inspect.iscoroutinefunction(function):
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

    async def elicit(
        self, kind: QuestionKind, payload: Json, *, tool: str | None = None, **options: Unpack[CallOptions]
    ) -> Reply[Json]:
        """Asks with a payload of any kind, as it is."""
        return await self._ask(kind, payload, options, tool=tool)

    async def ask_client(
        self, tool: str, args: Mapping[str, Json], **options: Unpack[ClientToolOptions]
    ) -> Reply[Json]:
        """Calls a tool that the person's UI carries out. The value is what the UI answers."""
        check_options(options, ClientToolOptions)
        call = ToolStarted(tool=tool, args=dumps(args), client=True, **event_fields(options))
        return await _questions.ask(self._replay, call, options)

    async def _ask(
        self,
        kind: QuestionKind,
        payload: Json,
        options: CallOptions,
        read: Callable[[Json], Any] | None = None,
        tool: str | None = None,
    ) -> Reply[Any]:
        reply = await _questions.ask(self._replay, question(kind, payload, options, tool), options, read)
        if reply.part.state == "degraded":
            warn(f"nobody could be asked: {reply.part.error}")
        return reply

    async def tools(self) -> list[Tool]:
        """The built-in tools that the session offers now, to hand to a model."""
        return await self.session.tools()

    async def dispatch(self, name: str, args: Json, **options: Unpack[CallOptions]) -> Json:
        """Carries out a model's call to a built-in tool, and returns the result for the model.

        `args` is a mapping or JSON text. Under `wait=False` the result may be `Pending`.
        """
        return await _tools.dispatch(self._replay, name, args, options)

    def recorded(self, function: F, tool: str | None = None, **options: Unpack[RecordOptions]) -> F:
        """Wraps a tool, sync or async, to record each start and end. A replay runs it again.

        It asks nobody, so a call that the policy stops raises `ApprovalRequired` or `PolicyDenied`.
        """
        return recorded(self._replay, function, tool, options)

    async def say(
        self, text: str, *, message_id: str | None = None, channel: Channel = "text", agent: str | None = None
    ) -> None:
        """Records a whole message. A replay does not repeat it. Texts with one `message_id` join."""
        message = Text(message_id=message_id or "", delta=text, channel=channel, agent=agent)
        event_id = self._replay.next_id(message)
        await self._replay.record_once(replace(message, message_id=message_id or event_id), event_id)

    def stream_text(
        self,
        message_id: str | None = None,
        *,
        id: str | None = None,
        channel: Channel = "text",
        agent: str | None = None,
    ) -> AsyncTextStream:
        """A text part to write piece by piece, in a `with` block.

        A replay writes it again, unless it has an `id`: then it only adds what the stored text lacks.
        """
        if id == "":
            raise ValueError("id is empty, so every text of the turn would replay the first")
        text = Text(message_id=message_id or id or random_id(), delta="", channel=channel, agent=agent)
        return AsyncTextStream(self._replay, text, id)

    writer = stream_text

    async def display(self, shown: Mapping[str, Json], **options: Unpack[CallOptions]) -> None:
        """Shows a card, `{title, text, fields}`, or a table, `{title, columns, rows}`, and waits for nobody.

        The session must have `display` in its `meta_tools`. A replay does not repeat it. Raises `ToolFailed`.
        """
        await _tools.display(self._replay, shown, options)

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

    async def request_tool(self, name: str, description: str, *, example_call: str | None = None) -> None:
        """Names a tool that the agent missed. A replay does not repeat it."""
        request = ToolRequested(name=name, description=description, example_call=example_call)
        await self._replay.record_once(request, self._replay.next_id(request))

    async def record(self, event: EventData | NewEvent) -> AppendResult:
        """Appends any event unless the turn is over. Without an id, a replay appends it again."""
        return await self._replay.record(event)

    def add_usage(self, usage: Usage) -> None:
        """Adds to the usage that `end` will record, such as the tokens of one request to a model."""
        self._meter.add(usage)

    async def end(self, reason: str | None = None, *, usage: Usage | None = None) -> None:
        """Ends the run, which withdraws whatever still waits. Safe to replay: the first end stands.

        `usage` is what the turn used up beside its calls, on top of what `add_usage` was given.
        """
        record = partial(self._replay.record_once, event_id=f"turn-ended:{self.number}")
        if ended := await with_usage(TurnEnded(reason=reason), total(self._meter.sums(), usage), record):
            warn_of_dropped(self.session.name, ended.dropped)
