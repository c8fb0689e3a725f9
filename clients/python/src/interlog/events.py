"""The data of each type of event. `proto/interlog/v1/events.proto` documents each field.

`None` leaves a field out. To send a JSON null, give `JsonText("null")`.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from ._json import Json
from .forms import QuestionKind

Action = Literal["accept", "decline", "cancel"]
Capture = Literal["full", "keys_only"]
Channel = Literal["text", "reasoning"]
Rating = Literal["worked", "partly", "failed"]


@dataclass(frozen=True, kw_only=True)
class SessionConfigured:
    """Sets the fields given, and leaves the others as they are."""

    title: str | None = None
    parent: str | None = None
    labels: dict[str, str] | None = None
    headless: bool | None = None
    capture: Capture | None = None
    mode: str | None = None
    tool_modes: dict[str, list[str]] | None = None
    meta_tools: list[str] | None = None


@dataclass(frozen=True, kw_only=True)
class TurnStarted:
    """Ends an open turn and opens the next."""

    text: str | None = None
    supersede: bool = False
    attributes: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class TurnEnded:
    """The run is over: waiting parts become withdrawn, and running ones unknown."""

    reason: str | None = None


@dataclass(frozen=True, kw_only=True)
class Text:
    """Deltas with one `message_id` and channel in a turn join into one part."""

    message_id: str
    delta: str
    channel: Channel | None = None
    agent: str | None = None


@dataclass(frozen=True, kw_only=True)
class RenderHint:
    """Says how to show a call."""

    call_id: str | None = None
    part: int | None = None
    render: Json


@dataclass(frozen=True, kw_only=True)
class PermissionOption:
    """One way to settle an approval."""

    id: str
    name: str
    kind: Literal["allow_once", "allow_always", "reject_once", "reject_always"]


@dataclass(frozen=True, kw_only=True)
class ToolStarted:
    """Opens a tool part."""

    call_id: str
    tool: str
    args: Json = None
    arg_keys: list[str] = field(default_factory=list)
    via: str | None = None
    agent: str | None = None
    attributes: dict[str, str] = field(default_factory=dict)
    render: Json = None
    client: bool = False
    require_confirmation: bool = False
    input_schema: Json = None
    options: list[PermissionOption] = field(default_factory=list)
    reuse_approval: bool = False
    expires_in_ms: int | None = None
    occurrence: int | None = None


@dataclass(frozen=True, kw_only=True)
class ToolClaimed:
    """Takes the sole right to run an approved call."""

    call_id: str | None = None
    part: int | None = None
    args: Json = None
    worker: str | None = None


@dataclass(frozen=True, kw_only=True)
class ToolEnded:
    """Ends a call."""

    call_id: str | None = None
    part: int | None = None
    ok: bool
    skipped: bool = False
    cancelled: bool = False
    output: Json = None
    error: str | None = None
    duration_ms: int | None = None
    worker: str | None = None


@dataclass(frozen=True, kw_only=True)
class Elicitation:
    """Opens a question."""

    call_id: str
    kind: QuestionKind
    payload: Json = None
    tool: str | None = None
    agent: str | None = None
    expires_in_ms: int | None = None
    occurrence: int | None = None
    attributes: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Answer:
    """A person settles a question, an approval or a client tool."""

    part: int
    action: Action
    content: Json = None
    option: str | None = None
    message: str | None = None


@dataclass(frozen=True, kw_only=True)
class PartClosed:
    """Settles a part with no person's decision. A client may send the first three states."""

    part: int
    state: Literal["withdrawn", "degraded", "not_handled", "unknown", "expired", "superseded", "unavailable"]
    reason: str | None = None


@dataclass(frozen=True, kw_only=True)
class Feedback:
    """A rating from an agent or a person."""

    rating: Rating
    tool: str | None = None
    part: int | None = None
    note: str | None = None


@dataclass(frozen=True, kw_only=True)
class ToolRequested:
    """A tool that the agent missed."""

    name: str
    description: str
    example_call: str | None = None


@dataclass(frozen=True, kw_only=True)
class SessionClosed:
    """Ends the session."""

    reason: str | None = None


EventData = (
    SessionConfigured
    | TurnStarted
    | TurnEnded
    | Text
    | RenderHint
    | ToolStarted
    | ToolClaimed
    | ToolEnded
    | Elicitation
    | Answer
    | PartClosed
    | Feedback
    | ToolRequested
    | SessionClosed
)


@dataclass(frozen=True)
class NewEvent:
    """An event with an id of your choice, which any process can safely send again."""

    data: EventData
    id: str | None = None
