"""The options that every adapter takes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from datetime import timedelta
from typing import TypedDict

from .._json import Json
from .._options import CallOptions, RunOptions, check_options, millis
from .place import Call


class AdapterOptions(TypedDict, total=False):
    """What every adapter takes."""

    confirm: Collection[str] | bool
    """The tools whose calls a person must approve, or `True` for all. A rule of the policy comes first."""
    wait: bool
    """`False` pauses the run by the framework's own means, where it would wait for a person."""
    effect_keys: Mapping[str, Callable[[Json], str]]
    """For a tool, what names the effect of a call with these arguments, such as the order to refund."""
    expires_in: float | timedelta | None
    """Seconds until the ledger closes a question or an approval as `expired`."""
    for_requester: Collection[str]
    """The tools, built-in ones included, whose calls a guest who is the requester may see and answer."""
    built_in_tools: bool
    """`False` keeps the ledger's own tools from the model."""
    grace: float
    """Seconds to wait for the result of another worker that has begun a call; 5 if not given."""


def check(options: AdapterOptions) -> AdapterOptions:
    """Refuses at once what would otherwise gate nothing, or fail in mid-run."""
    check_options(options, AdapterOptions)
    millis("expires_in", options.get("expires_in"))
    for option, names in (
        ("confirm", _confirmed(options)),
        ("for_requester", options.get("for_requester", ())),
    ):
        # A string would match each tool whose name is a piece of it, and a tool would match none.
        is_list = isinstance(names, Collection) and not isinstance(names, str | Mapping)
        if not (is_list and all(isinstance(name, str) for name in names)):
            raise TypeError(f"{option} must be a list of the tools' names")
    return options


def named_tools(options: AdapterOptions) -> set[str]:
    """The tools that are less safe if their name is misspelt."""
    return {*_confirmed(options), *options.get("effect_keys", {})}


def call_options(options: AdapterOptions, call: Call, key: str, agent: str | None) -> CallOptions:
    """How to open any call."""
    audience = call.tool in options.get("for_requester", ())
    return CallOptions(
        call_id=call.id,
        key=key,
        agent=agent,
        expires_in=options.get("expires_in"),
        audience="requester" if audience else None,
    )


def gate_options(options: AdapterOptions, call: Call, confirm: bool) -> RunOptions:
    """What a call to one of the agent's own tools adds to that."""
    confirm = confirm or options.get("confirm") is True or call.tool in _confirmed(options)
    return RunOptions(confirm=confirm, effect_key=effect_key(options, call))


def effect_key(options: AdapterOptions, call: Call) -> str | None:
    """The call's effect key, if its tool has them."""
    name = options.get("effect_keys", {}).get(call.tool)
    if name is None:
        return None
    key = name(call.args)
    if not isinstance(key, str) or not key:
        raise TypeError(f"the effect key of {call.tool} must be a str that is not empty")
    return key


def _confirmed(options: AdapterOptions) -> Collection[str]:
    names = options.get("confirm", ())
    return () if isinstance(names, bool) else names
