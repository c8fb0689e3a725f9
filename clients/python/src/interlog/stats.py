"""The figures that `Ledger.stats` returns."""

from ._generated.stats import *  # noqa: F403
