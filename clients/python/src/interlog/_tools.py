"""Carrying out a model's calls to the built-in tools."""

from __future__ import annotations

from typing import Any, cast

from ._json import Json, is_nothing, loads
from ._options import CallOptions, RunOptions, check_options
from ._questions import ask, question
from ._replay import Replay
from ._run import Pending, run
from .errors import LedgerError, ToolFailed
from .events import Feedback, ToolRequested
from .forms import QuestionKind

_QUESTIONS: dict[str, QuestionKind] = {"request_input": "form", "AskUserQuestion": "questions"}
_REPORTS: dict[str, Any] = {"request_tool": ToolRequested, "agent_feedback": Feedback}

BUILT_IN_TOOLS = frozenset(_QUESTIONS) | frozenset(_REPORTS)
"""The names that `dispatch` takes, beside `display`, which a program may have a tool of its own for."""

_MODEL_MISTAKES = ("INVALID_EVENT", "PART_NOT_FOUND", "TOOL_NOT_IN_MODE", "TOO_LARGE")


def is_built_in(tool: str) -> bool:
    """Whether this is one of `BUILT_IN_TOOLS`."""
    return tool in BUILT_IN_TOOLS


def is_question(tool: str) -> bool:
    """Whether this is a built-in tool that asks a person."""
    return tool in _QUESTIONS


async def dispatch(replay: Replay, name: str, args: Json, options: CallOptions) -> Json:
    """The result for the model. Its own mistakes come back as `{"error": ...}`."""
    check_options(options)
    if name not in BUILT_IN_TOOLS and name != "display":
        raise ValueError(f"{name!r} is none of the built-in tools {sorted(BUILT_IN_TOOLS)}")
    args = {} if is_nothing(args) else args
    try:
        if name == "display":
            return await display(replay, args, options)
        if name in _REPORTS:
            return await _report(replay, name, args, options.get("key"))
        reply = await ask(replay, question(_QUESTIONS[name], args, options), options)
    except ToolFailed as failure:
        return {"error": failure.part.error}
    except LedgerError as error:
        if error.reason not in _MODEL_MISTAKES:
            raise
        return {"error": error.message}
    if reply.waiting:
        return Pending(reply.part, reply.link)
    return reply.part.output if reply.part.error is None else {"error": reply.part.error}


async def display(replay: Replay, args: Json, options: CallOptions) -> Json:
    """The ledger answers the call itself, so the function runs only where the tool is off."""

    def is_off(**_: object) -> None:
        raise RuntimeError("the session does not have `display` in its `meta_tools`")

    check_options(options)
    return await run(replay, "display", args, is_off, cast(RunOptions, options))


async def _report(replay: Replay, name: str, args: Json, key: str | None) -> Json:
    try:
        data = _REPORTS[name](**(loads(args) if isinstance(args, str) else args))
        await replay.record_once(data, replay.next_id(data, key))
    except (TypeError, ValueError) as error:
        return {"error": f"the arguments do not fit the schema of {name}: {error}"}
    return {"recorded": True}
