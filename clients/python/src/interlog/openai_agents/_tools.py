"""Function tools whose calls go through the ledger."""

from __future__ import annotations

import copy
from collections.abc import Awaitable
from typing import Any

from agents import FunctionTool, ItemHelpers, RunContextWrapper, ToolOutputText, ToolTimeoutError
from agents.tool import (
    _DEFAULT_FAILURE_HANDLED_ATTR,
    default_tool_timeout_error_message,
    invoke_function_tool,
    maybe_invoke_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext
from agents.util._approvals import evaluate_function_tool_approval
from pydantic_core import to_jsonable_python

from .._adapter import Call, Result, Run, Tool
from .._json import Json, dumps, is_nothing, loads
from .._run import Pending
from .._tools import is_question
from ..replies import Tool as BuiltInTool


class Tools:
    """Makes the tools of one run."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.arguments: dict[str, str] = {}
        """Those of the latest calls, by id. `needs_approval` is given them with their numbers rounded."""

    def gated(self, original: FunctionTool, agent: str) -> FunctionTool:
        """A copy that the SDK pauses for only while the ledger holds the call."""

        async def prepare(
            context: Any, arguments: str, call_id: str, raised: list[Exception]
        ) -> tuple[Call, Tool]:
            asks = await evaluate_function_tool_approval(original, context, arguments, call_id)
            return call_of(call_id, original.qualified_name, arguments), Tool(
                invoke=lambda args: _invoke(original, context, args, raised),
                output=lambda value: to_jsonable_python(value, bytes_mode="base64", fallback=str),
                schema=original.params_json_schema,
                confirm=asks.outcome != "invoke",
            )

        async def needs_approval(context: RunContextWrapper[Any], args: Json, call_id: str) -> bool:
            return await self._run.holds(*await prepare(context, self.arguments[call_id], call_id, []), agent)

        async def on_invoke_tool(context: ToolContext[Any], arguments: str) -> Any:
            raised: list[Exception] = []
            call, tool = await prepare(context, arguments, context.tool_call_id, raised)
            try:
                result = await self._run.call(call, tool, agent, wait=True)
            except Exception as error:
                if error not in raised:
                    raise
                return await _report(original, context, error)
            assert isinstance(result, Result)
            return _reply(original, context, result)

        gated = copy.copy(original)
        gated.on_invoke_tool = on_invoke_tool
        gated.needs_approval = False if self._run.waits else needs_approval
        gated.timeout_seconds = None  # The wait for a person does not count.
        return gated

    def built_in(self, tool: BuiltInTool, agent: str) -> FunctionTool:
        """One of the ledger's own."""

        async def needs_approval(context: RunContextWrapper[Any], args: Json, call_id: str) -> bool:
            call = call_of(call_id, tool.name, self.arguments[call_id])
            return isinstance(await self._run.dispatch(call, agent), Pending)

        async def on_invoke_tool(context: ToolContext[Any], arguments: str) -> str:
            call = call_of(context.tool_call_id, tool.name, arguments)
            return str(dumps(await self._run.dispatch(call, agent, wait=True)))

        return FunctionTool(
            tool.name,
            tool.description,
            tool.input_schema,
            on_invoke_tool,
            strict_json_schema=False,
            needs_approval=False if self._run.waits or not is_question(tool.name) else needs_approval,
        )


def call_of(call_id: str, tool: str, arguments: str) -> Call:
    """Arguments that are not JSON stay text, which the model is then told."""
    try:
        args = loads(arguments.strip() or "null")
        return Call(call_id, tool, {} if is_nothing(args) else args)
    except ValueError:
        return Call(call_id, tool, arguments)


async def _invoke(tool: FunctionTool, context: ToolContext[Any], args: Json, raised: list[Exception]) -> Any:
    # The SDK would make a result of an exception, and the ledger would take that for a success.
    raising = set_function_tool_failure_error_function(copy.copy(tool), None)
    raising.timeout_behavior = "raise_exception"
    context.tool_arguments = str(dumps(args))
    try:
        return await invoke_function_tool(
            function_tool=raising, context=context, arguments=context.tool_arguments
        )
    except Exception as error:
        raised.append(error)
        raise


async def _report(tool: FunctionTool, context: ToolContext[Any], error: Exception) -> str:
    """What the tool's own settings make of its exception."""
    report: str | Awaitable[str] | None
    if not isinstance(error, ToolTimeoutError):
        report = await maybe_invoke_function_tool_failure_error_function(
            function_tool=tool, context=context, error=error
        )
    elif tool.timeout_behavior == "raise_exception":
        report = None
    elif tool.timeout_error_function:
        report = tool.timeout_error_function(context, error)
    else:
        report = default_tool_timeout_error_message(
            tool_name=tool.name, timeout_seconds=error.timeout_seconds
        )
    if report is None:
        raise error
    return _as_error(context, await report if isinstance(report, Awaitable) else report)


def _reply(tool: FunctionTool, context: ToolContext[Any], result: Result) -> Any:
    if result.error is not None:
        return _as_error(context, "\n".join(filter(None, [result.note, result.error])))
    if result.note is None or tool.output_json_schema is not None or context.tool_call is None:
        return result.value
    shown = ItemHelpers.tool_call_output_item(context.tool_call, result.value)["output"]
    if isinstance(shown, str):
        return f"{result.note}\n{shown}"
    return [
        ToolOutputText(text=result.note),
        *(result.value if isinstance(result.value, list | tuple) else [result.value]),
    ]


def _as_error(context: ToolContext[Any], text: str) -> str:
    """The SDK does not hold such a text to the tool's output schema."""
    setattr(context, _DEFAULT_FAILURE_HANDLED_ATTR, True)
    return text
