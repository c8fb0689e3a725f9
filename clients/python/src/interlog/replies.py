"""The ledger's smaller replies. `proto/interlog/v1/ledger.proto` documents each field."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime

from ._json import Json
from .views import Event, Guidance, Part, PartState


@dataclass(frozen=True, kw_only=True)
class AppendResult:
    """What became of one event."""

    seq: int
    turn: int
    part: int | None = None
    state: PartState | None = None
    duplicate: bool = False
    guidance: list[Guidance] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Approval:
    """A person's decision on a call."""

    approved: bool
    part: int
    turn: int


@dataclass(frozen=True, kw_only=True)
class Lookup:
    """A call of the current turn, and a person's newest decision on it from any turn."""

    part: Part | None = None
    approval: Approval | None = None


@dataclass(frozen=True, kw_only=True)
class SessionInfo:
    """A session in a list."""

    session: str
    title: str | None = None
    parent: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    last_seq: int
    turn: int
    waiting: int
    closed: bool
    created_at: datetime
    updated_at: datetime


@dataclass(frozen=True, kw_only=True)
class Erasure:
    """A session was erased: drop any copy of it."""

    session: str
    time: datetime
    actor: str


@dataclass(frozen=True, kw_only=True)
class FeedItem:
    """An event or an erasure, with the cursor that resumes after it."""

    cursor: str
    event: Event | None = None
    erased: Erasure | None = None


@dataclass(frozen=True, kw_only=True)
class Tool:
    """A built-in tool, as a model is told of it."""

    name: str
    description: str
    input_schema: Json

    def for_anthropic(self) -> dict[str, Json]:
        """An entry of `tools` in Anthropic's Messages API."""
        return dict(vars(self))

    def for_openai(self) -> dict[str, Json]:
        """An entry of `tools` in OpenAI's Chat Completions API, or LangChain's `bind_tools`."""
        named = {"name": self.name, "description": self.description}
        return {"type": "function", "function": named | {"parameters": self.input_schema}}
