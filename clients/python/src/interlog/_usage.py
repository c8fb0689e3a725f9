"""Adding up what a call or a turn uses. No fault in that may cost it its end."""

from __future__ import annotations

import threading
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from decimal import Context, Decimal, Inexact, InvalidOperation
from typing import TypeVar

from ._json import well_formed
from ._quantity import Usage
from ._warn import warn
from .errors import LedgerError, UsageWarning
from .events import ToolEnded, TurnEnded

End = TypeVar("End", ToolEnded, TurnEnded)
T = TypeVar("T")

_MOST = 2**64 - 1
_LAST_PLACE = Decimal("1e-36")
_EXACT = Context(prec=80, traps=[Inexact, InvalidOperation])


class Meter:
    """Exact sums, which any thread may add to."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._sums: dict[str, Decimal] = {}

    def add(self, usage: Mapping[str, object] | None) -> None:
        """`None` is an amount that is not known. What is no amount is left out, with a warning."""
        if not isinstance(usage, Mapping | None):
            warn(f"usage must be a mapping, so this {type(usage).__name__} is left out", UsageWarning)
            return
        for name, value in (usage or {}).items():
            if (amount := _exact(value)) is not None:
                with self._lock:
                    key = well_formed(str(name))
                    self._sums[key] = _EXACT.add(self._sums.get(key, 0), amount)
            elif value is not None:
                fault = "it must be a number from 0 to 2^64 - 1, with up to 36 places"
                warn(f"the usage {name!r} is left out: {fault}", UsageWarning)

    def sums(self) -> dict[str, str]:
        """As text, which JSON keeps exactly."""
        with self._lock:
            return {name: f"{_EXACT.normalize(amount):f}" for name, amount in self._sums.items()}


def total(*usages: Mapping[str, object] | None) -> dict[str, str]:
    """The sums by name."""
    meter = Meter()
    for usage in usages:
        meter.add(usage)
    return meter.sums()


async def with_usage(end: End, usage: Usage | None, record: Callable[[End], Awaitable[T]]) -> T:
    """Records an end, and without its usage if that is what the ledger refuses."""
    try:
        return await record(replace(end, usage=usage or {}))
    except LedgerError as error:
        if not usage or error.reason not in ("INVALID_EVENT", "TOO_LARGE"):
            raise
        recorded = await record(end)
        warn(f"the usage is not recorded: {error.message}", UsageWarning)
        return recorded


def _exact(value: object) -> Decimal | None:
    try:
        amount = _EXACT.quantize(Decimal(str(value)), _LAST_PLACE)
        return amount.copy_abs() if amount.is_finite() and 0 <= amount <= _MOST else None
    except (ArithmeticError, ValueError):
        return None
