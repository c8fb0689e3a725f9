"""Warnings that point at the caller's own line."""

import inspect
import warnings
from collections.abc import Iterable

from .errors import DroppedCallWarning


def warn(message: str | Warning, category: type[Warning] = UserWarning) -> None:
    """The two APIs are unequally deep, so no fixed `stacklevel` would do."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_of_dropped(session: str, parts: Iterable[int]) -> None:
    """One warning for each approved call that the end of a turn dropped."""
    for part in parts:
        warn(f"part {part} of {session} was approved, but its turn ended before it ran", DroppedCallWarning)
