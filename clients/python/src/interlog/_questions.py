"""Asking a person."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

from ._json import Json, dumps
from ._options import CallOptions, check_options, event_fields
from ._replay import Replay
from .events import Elicitation, ToolStarted
from .forms import QuestionKind
from .views import Part

if TYPE_CHECKING:
    import typing_extensions

    V = typing_extensions.TypeVar("V", default=dict[str, Any])
else:
    V = TypeVar("V")

Schema: TypeAlias = type[V] | Mapping[str, Any]
"""A Pydantic model or a JSON Schema."""

_CONTENT_KEYS = {"prompt": "answer", "questions": "answers"}


@dataclass(frozen=True)
class Reply(Generic[V]):
    """What has become of a question."""

    part: Part
    link: str
    """The page on which a person answers."""
    _read: Callable[[Json], V] | None = field(default=None, repr=False, compare=False)

    @property
    def accepted(self) -> bool:
        """A person answered, rather than refused, or nobody did."""
        return self.part.state == "submitted"

    @property
    def declined(self) -> bool:
        """A person said no, or dismissed the question."""
        return self.part.state in ("declined", "cancelled")

    @property
    def waiting(self) -> bool:
        """Nobody has answered yet. Only with `wait=False`."""
        return self.part.waiting

    @property
    def message(self) -> str | None:
        """The person's words, or the reason for which the question was closed."""
        return self.part.reason

    @property
    def content(self) -> Json:
        """The answer as plain values, or `None` unless it was accepted."""
        output = self.part.output
        if not self.accepted or self.part.client:
            return output if self.accepted else None
        return output.get(_CONTENT_KEYS.get(self.part.kind, "content"), {})

    @cached_property
    def value(self) -> V:
        """The answer, as the model if one was given. Raises `ValueError` unless it was accepted."""
        if not self.accepted:
            why = f": {self.part.error}" if self.part.error else ""
            raise ValueError(f"check `accepted` first: the question is {self.part.state}{why}")
        value: V = self._read(self.content) if self._read else self.content
        return value

    def __bool__(self) -> bool:
        # Otherwise `if turn.ask("Go on?"):` would go on whatever the person said.
        return self.accepted


def json_schema(schema: Schema[Any]) -> Json:
    """The JSON Schema of a Pydantic model, or a JSON Schema as it is."""
    if isinstance(schema, Mapping):
        return schema
    if isinstance(schema, type) and hasattr(schema, "model_json_schema"):
        return schema.model_json_schema()
    raise TypeError(f"expected a Pydantic 2 model class or a JSON Schema, not {schema!r}")


def reader(schema: Any) -> Callable[[Json], Any] | None:
    """What makes the model from an answer. A strict model too gets its dates as text."""
    return partial(schema.model_validate, strict=False) if hasattr(schema, "model_validate") else None


def question(kind: QuestionKind, payload: Json, options: CallOptions, tool: str | None = None) -> Elicitation:
    """The event that asks."""
    check_options(options)
    tool = tool or ("AskUserQuestion" if kind == "questions" else "request_input")
    return Elicitation(kind=kind, payload=dumps(payload), tool=tool, **event_fields(options))


async def ask(
    replay: Replay,
    call: Elicitation | ToolStarted,
    options: CallOptions,
    read: Callable[[Json], Any] | None = None,
) -> Reply[Any]:
    """Opens or finds a part that a person settles."""
    async with replay.open(call) as (part, _):
        if options.get("wait", True):
            part = await replay.connection.settled(part)
        return Reply(part, replay.connection.link(part.session, part.part), read)
