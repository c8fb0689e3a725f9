"""Reading a framework's figures, which come from a provider and may have any shape."""

from __future__ import annotations

from collections.abc import Mapping

Counts = Mapping[str, object]
"""What a framework says that one response used up, under the ledger's names."""


def counts(source: object, **paths: str) -> Counts:
    """For each name, what is at its dotted path of keys or attributes, or `None`."""
    return {name: _at(source, path) for name, path in paths.items()}


def _at(value: object, path: str) -> object:
    for step in path.split("."):
        value = value.get(step) if isinstance(value, Mapping) else getattr(value, step, None)
    return value
