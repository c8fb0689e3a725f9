"""The versions of the policy, and what `Ledger.try_policy` returns."""

from ._generated.policy import *  # noqa: F403
