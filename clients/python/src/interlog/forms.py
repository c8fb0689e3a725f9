"""A question as the ledger read it."""

from ._generated.forms import *  # noqa: F403
