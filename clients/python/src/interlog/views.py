"""A session's parts, turns and stored events, and how a reader keeps its view current."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass, replace

from ._generated.events import *  # noqa: F403
from ._generated.events import Feedback, SessionClosed, ToolRequested
from ._generated.forms import *  # noqa: F403
from ._generated.ledger import Update as Update
from ._generated.views import *  # noqa: F403
from ._generated.views import CallProgress as CallProgress
from ._generated.views import Part as Part
from ._generated.views import TurnInfo as TurnInfo
from ._generated.views import ViewFields


@dataclass(frozen=True, kw_only=True)
class View(ViewFields):
    """A session as of one event."""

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
        if change.progress and (call := self.part(change.progress.part)):
            progress = _advanced(call.progress, change.progress.progress)
            parts = _with_part(parts, replace(call, progress=progress))
        is_meta = isinstance(event.data, Feedback | ToolRequested)
        return replace(
            self,
            last_seq=event.seq,
            turn=event.turn,
            awaiting_human=change.awaiting_human,
            resume_due=change.resume_due,
            imported=change.imported or self.imported,
            closed=self.closed or isinstance(event.data, SessionClosed),
            settings=change.settings or self.settings,
            parts=parts,
            turns=_merged(self.turns, change.turns),
            meta_events=[*self.meta_events, event] if is_meta else self.meta_events,
        )


def _advanced(known: CallProgress | None, report: CallProgress) -> CallProgress:
    if known is None:
        return report
    has_status = (report.message, report.done, report.total) != (None, None, None)
    status = report if has_status else known
    return replace(status, output=known.output + report.output, updated_at=report.updated_at)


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
