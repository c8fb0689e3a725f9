"""What the ledger returns. The files in `proto/interlog/v1` document each field."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from ._json import Json
from .events import (
    Capture,
    Channel,
    EventData,
    Feedback,
    PermissionOption,
    SessionClosed,
    ToolRequested,
)
from .forms import Field, Form, QuestionKind

PartState = Literal[
    "pending", "parked", "approved", "running", "submitted", "declined", "cancelled", "succeeded",
    "failed", "skipped", "expired", "superseded", "withdrawn", "unavailable", "degraded",
    "not_handled", "unknown",
]  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Guidance:
    """A suggestion to the model that comes with a result."""

    tool: str
    reason: str
    when: str


@dataclass(frozen=True, kw_only=True, repr=False)
class Part:
    """One text, tool call or question."""

    session: str
    part: int
    turn: int
    kind: Literal["text", "tool"] | QuestionKind
    state: PartState | None = None
    agent: str | None = None
    opened_at: datetime
    opened_by: str

    message_id: str | None = None
    channel: Channel | None = None
    text: str | None = None

    call_id: str | None = None
    tool: str | None = None
    args: Json = None
    arg_keys: list[str] = field(default_factory=list)
    via: str | None = None
    attributes: dict[str, str] = field(default_factory=dict)
    render_kind: str | None = None
    render: Json = None
    client: bool = False
    values_dropped: bool = False

    require_confirmation: bool = False
    input_schema: Json = None
    options: list[PermissionOption] = field(default_factory=list)
    option: str | None = None
    approved_args: Json = None
    edited: bool = False
    approved_by: str | None = None
    approved_at: datetime | None = None
    reused_from: int | None = None
    claimed_at: datetime | None = None
    worker: str | None = None

    message: str | None = None
    context: str | None = None
    url: str | None = None
    fields: list[Field] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    expires_at: datetime | None = None

    output: Json = None
    error: str | None = None
    guidance: list[Guidance] = field(default_factory=list)
    settled_by: str | None = None
    settled_at: datetime | None = None
    reason: str | None = None
    wait_ms: int | None = None
    ended_at: datetime | None = None
    duration_ms: int | None = None

    @property
    def waiting(self) -> bool:
        """It waits for a person."""
        return self.state in ("pending", "parked")

    def __repr__(self) -> str:
        # Short, and with no values, since it ends up in logs.
        names = ("session", "part", "kind", "tool", "state")
        return f"Part({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A session's settings as a whole."""

    title: str | None = None
    parent: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    headless: bool = False
    capture: Capture = "full"
    mode: str | None = None
    tool_modes: dict[str, list[str]] = field(default_factory=dict)
    meta_tools: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Ruling:
    """What the ledger worked out about an event."""

    form: Form | None = None
    output: Json = None
    error: str | None = None
    expires_at: datetime | None = None
    reused_from: int | None = None
    approved_by: str | None = None
    duration_ms: int | None = None
    guidance: list[Guidance] = field(default_factory=list)
    values_dropped: bool = False
    settings: Settings | None = None
    edited: bool = False


@dataclass(frozen=True, kw_only=True)
class Event:
    """An event as it is stored. `type` and `data` are `None` for one from a newer server."""

    session: str
    seq: int
    turn: int
    time: datetime
    actor: str
    id: str
    type: str | None = None
    part: int | None = None
    state: PartState | None = None
    data: EventData | None = None
    ruling: Ruling | None = None
    continues: bool = False


@dataclass(frozen=True, kw_only=True)
class TurnInfo:
    """One turn of a view."""

    turn: int
    text: str | None = None
    started_at: datetime | None = None
    ended_at: datetime | None = None
    end_reason: str | None = None
    render_map: dict[str, Json] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class TextDelta:
    """More of a text part."""

    part: int
    text: str


@dataclass(frozen=True, kw_only=True)
class Change:
    """What one event changed in the view."""

    part: Part | None = None
    delta: TextDelta | None = None
    turns: list[TurnInfo] = field(default_factory=list)
    settings: Settings | None = None
    awaiting_human: bool = False
    resume_due: bool = False


@dataclass(frozen=True, kw_only=True)
class Update:
    """An event and its effect."""

    event: Event
    change: Change


@dataclass(frozen=True, kw_only=True)
class View:
    """A session as of one event."""

    session: str
    last_seq: int = 0
    turn: int = 0
    awaiting_human: bool = False
    resume_due: bool = False
    closed: bool = False
    settings: Settings = field(default_factory=Settings)
    parts: list[Part] = field(default_factory=list)
    turns: list[TurnInfo] = field(default_factory=list)
    meta_events: list[Event] = field(default_factory=list)
    next_page_token: str | None = None

    def part(self, number: int) -> Part | None:
        """The part with this number."""
        at = _place(self.parts, number)
        return next((part for part in self.parts[at : at + 1] if part.part == number), None)

    def with_page(self, page: View) -> View:
        """This view and its next page."""
        return replace(
            page,
            parts=self.parts + page.parts,
            turns=_merged(self.turns, page.turns),
            meta_events=self.meta_events + page.meta_events,
        )

    def updated(self, update: Update) -> View:
        """The view after the next event."""
        event, change = update.event, update.change
        parts = _with_part(self.parts, change.part) if change.part else self.parts
        if change.delta and (text := self.part(change.delta.part)):
            parts = _with_part(parts, replace(text, text=(text.text or "") + change.delta.text))
        is_meta = isinstance(event.data, Feedback | ToolRequested)
        return replace(
            self,
            last_seq=event.seq,
            turn=event.turn,
            awaiting_human=change.awaiting_human,
            resume_due=change.resume_due,
            closed=self.closed or isinstance(event.data, SessionClosed),
            settings=change.settings or self.settings,
            parts=parts,
            turns=_merged(self.turns, change.turns),
            meta_events=[*self.meta_events, event] if is_meta else self.meta_events,
        )


def _place(parts: list[Part], number: int) -> int:
    return bisect_left(parts, number, key=lambda part: part.part)


def _with_part(parts: list[Part], part: Part) -> list[Part]:
    changed = parts.copy()
    changed[_place(parts, part.part) : _place(parts, part.part + 1)] = [part]
    return changed


def _merged(known: list[TurnInfo], news: list[TurnInfo]) -> list[TurnInfo]:
    if not news:
        return known
    turns = {turn.turn: turn for turn in known}
    for turn in news:
        render_map = turns.get(turn.turn, turn).render_map | turn.render_map
        turns[turn.turn] = replace(turn, render_map=render_map)
    return [turns[number] for number in sorted(turns)]
