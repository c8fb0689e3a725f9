"""How a reader is told that what it got is not complete."""

from collections.abc import Collection

from ._warn import warn
from .errors import DamageWarning, LedgerError
from .replies import Damage

_NAMED = 10


def check_whole(damaged: Collection[str]) -> None:
    """Ends an iterator, which has handed over all that is whole by now."""
    if damaged:
        raise LedgerError(
            "DATA_LOSS", _incomplete(damaged), fields=dict.fromkeys(sorted(damaged), "is damaged")
        )


def warn_unless_whole(damaged: Collection[str]) -> None:
    """For a list, where an error would take the whole sessions with it."""
    if damaged:
        warn(DamageWarning(_incomplete(damaged), damaged))


def warn_of_gap(damage: Damage, cursor: str) -> None:
    """It names the cursor, since Python shows a warning with the same words only once."""
    message = f"the feed has a gap before the cursor {cursor}: {damage.entries} of its entries cannot be read"
    known = f". These sessions lost events: {_names(damage.sessions)}" if damage.sessions else ""
    warn(DamageWarning(message + known, damage.sessions))


def _incomplete(damaged: Collection[str]) -> str:
    return f"this is not complete, since stored events of these sessions are damaged: {_names(damaged)}"


def _names(sessions: Collection[str]) -> str:
    more = f", and {len(sessions) - _NAMED} more" if len(sessions) > _NAMED else ""
    return ", ".join(map(repr, sorted(sessions)[:_NAMED])) + more
