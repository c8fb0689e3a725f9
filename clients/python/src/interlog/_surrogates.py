"""Halves of UTF-16 surrogate pairs, which a `str` from a provider's JSON may hold and UTF-8 cannot."""

from __future__ import annotations

from dataclasses import replace

from ._json import well_formed
from .events import Text


def split_off_half(text: str) -> tuple[str, str]:
    """The text, and any first half of a character at which it stops."""
    return (text[:-1], text[-1]) if "\ud800" <= text[-1:] <= "\udbff" else (text, "")


def with_halves(text: Text) -> Text:
    """Moves a half at either end of the delta into its field, so that the ledger can join it to the other."""
    if not isinstance(text.delta, str):
        return text  # The codec says what is wrong with it.
    delta, high = split_off_half(text.delta)
    return replace(
        text,
        delta=well_formed(delta),
        low_surrogate=ord(delta[0]) if "\udc00" <= delta[:1] <= "\udfff" else text.low_surrogate,
        high_surrogate=ord(high) if high else text.high_surrogate,
    )
