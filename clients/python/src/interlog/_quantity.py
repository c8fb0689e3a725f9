"""The exact numbers of a `usage`, which travel as text."""

from __future__ import annotations

from collections.abc import Mapping
from decimal import Decimal
from typing import TypeAlias

Quantity: TypeAlias = int | Decimal
"""An exact amount, as it is read. A whole one is an `int`."""

Usage: TypeAlias = Mapping[str, int | float | Decimal | str]
"""Amounts by name, such as `input_tokens` or `cost_usd`. A float counts as the decimal that it prints as."""


def read_quantity(text: str) -> Quantity:
    """The number that the ledger wrote."""
    return int(text) if text.isdecimal() else Decimal(text)
