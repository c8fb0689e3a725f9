"""A capability for a Pydantic AI agent. It needs the extra `interlog[pydantic-ai]`."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from pydantic_ai import (
    AgentRunResult,
    ApprovalRequired,
    CallDeferred,
    DeferredToolRequests,
    FunctionToolset,
    RunContext,
    ToolDefinition,
    ToolReturn,
    UserError,
)
from pydantic_ai import Tool as FunctionTool
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.exceptions import SkipToolExecution, ToolFailed
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset
from pydantic_core import to_jsonable_python
from typing_extensions import Unpack

from ._adapter import Adapter, AdapterOptions, Call, Place, Result, Run, Tool
from ._adapter.counts import Counts, counts
from ._adapter.run import enclosing_call, was_asked_for
from ._json import Json, dumps, is_nothing, loads
from ._ledger import LedgerBase
from ._run import Pending
from .events import Channel

__all__ = ["InterlogCapability"]

_MARK = "interlog"
"""In a response's metadata it holds the run's place, and in a tool's it says how the tool is to be called."""


class InterlogCapability(AbstractCapability[Any]):
    """Records an agent's turns, texts and calls, and runs each call at most once and never unapproved.

    The session is the run's `conversation_id`, and the turn is the `run_id` of the run that has the prompt.
    A tool that has `requires_approval` or raises `ApprovalRequired` is approved in the ledger.
    """

    def __init__(self, ledger: LedgerBase | None = None, **options: Unpack[AdapterOptions]) -> None:
        """`ledger` is a `Ledger` or an `AsyncLedger`."""
        self._adapter = Adapter(ledger, options)
        self._run: Run | None = None
        self._has_begun = False
        self._marked: ModelResponse | None = None

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    async def for_run(self, ctx: RunContext[Any]) -> InterlogCapability:
        return copy.copy(self)

    def get_toolset(self) -> Callable[[RunContext[Any]], Awaitable[FunctionToolset[Any]]]:
        return self._built_in_tools

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _ApprovedByLedger(toolset)

    async def prepare_tools(
        self, ctx: RunContext[Any], tool_defs: list[ToolDefinition]
    ) -> list[ToolDefinition]:
        if not self._has_begun:
            self._adapter.warn_of_strays(tool.name for tool in tool_defs)
        return [
            replace(tool, kind="function", metadata={**(tool.metadata or {}), _MARK: "confirm"})
            if tool.kind == "unapproved"
            else tool
            for tool in tool_defs
        ]

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        if self._run:
            self._run.check()
        # Not before the run, since a new turn would supersede the calls that it is resumed for.
        if not self._has_begun:
            prompt = ctx.prompt if ctx.prompt is not None else _unanswered_prompt(ctx.messages)
            if prompt is None and _saved_place(ctx.messages):
                self._current(ctx)
            else:
                self._run = await self._adapter.begin(ctx.conversation_id, ctx.run_id, _text(prompt))
            self._has_begun = True
        return request_context

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        run = self._current(ctx)
        await run.responded(_texts(response), map(_call, response.tool_calls), _usage(response), _agent(ctx))
        if self._marked and self._marked.metadata:
            self._marked.metadata.pop(_MARK, None)  # Only the latest counts, and each has all before it.
        response.metadata = {**(response.metadata or {}), _MARK: run.place}
        self._marked = response
        return response

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: Callable[[dict[str, Any]], Awaitable[Any]],
    ) -> Any:
        run, asked, mark = self._current(ctx), _call(call), (tool_def.metadata or {}).get(_MARK)
        if mark == "built_in":
            return _unless_pending(await run.dispatch(asked, _agent(ctx)))

        async def invoke(approved: Json) -> Any:
            try:
                is_same = dumps(approved) == dumps(asked.args)
                return await handler(args if is_same else await _validated(ctx, tool_def, approved))
            except SkipToolExecution as skip:
                return skip.result

        tool = Tool(
            invoke=invoke,
            output=_output,
            schema=tool_def.parameters_json_schema,
            confirm=mark == "confirm",
            pauses=(CallDeferred,),
            asks=(ApprovalRequired,),
            has_asked=ctx.tool_call_approved and not await run.has_opened(asked),
        )
        try:
            result = await run.call(asked, tool, _agent(ctx))
        except ApprovalRequired:
            result = await run.call(asked, tool, _agent(ctx))
        return _reply(_unless_pending(result))

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        if self._run:
            self._run.check()
            if not isinstance(result.output, DeferredToolRequests):
                await self._run.end()
        return result

    def _current(self, ctx: RunContext[Any]) -> Run:
        if self._run is None:
            if not (place := _saved_place(ctx.messages)):
                raise UserError(
                    "InterlogCapability cannot resume this history, since its last response lacks the "
                    f"metadata {_MARK!r}. Save the messages whole, as `all_messages_json()` does"
                )
            self._run = self._adapter.resume(ctx.conversation_id, place)
        return self._run

    async def _built_in_tools(self, ctx: RunContext[Any]) -> FunctionToolset[Any]:
        tools = [
            FunctionTool[Any].from_schema(_never_called, tool.name, tool.description, tool.input_schema)
            for tool in await self._adapter.built_in_tools(ctx.conversation_id)
        ]
        return FunctionToolset(tools, metadata={_MARK: "built_in"})


class _ApprovedByLedger(WrapperToolset[Any]):
    """To resume approves every call, so a tool is told only what the ledger has decided."""

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        part = enclosing_call()
        approved = part is not None and (part.require_confirmation or was_asked_for(part))
        return await super().call_tool(name, tool_args, replace(ctx, tool_call_approved=approved), tool)


def _never_called(**_: Any) -> None:
    raise UserError("a built-in tool is carried out by InterlogCapability, which this call has passed by")


def _saved_place(messages: Sequence[ModelMessage]) -> Place | None:
    last = next((each for each in reversed(messages) if isinstance(each, ModelResponse)), None)
    return (last.metadata or {}).get(_MARK) if last else None


def _unanswered_prompt(messages: Sequence[ModelMessage]) -> Any:
    """A chat's backend passes the new message in the history. A tool's content looks the same."""
    parts = messages[-1].parts if messages and isinstance(messages[-1], ModelRequest) else ()
    if any(hasattr(part, "tool_call_id") for part in parts):
        return None
    return next((part.content for part in reversed(parts) if isinstance(part, UserPromptPart)), None)


def _text(prompt: Any) -> str | None:
    pieces = [prompt] if isinstance(prompt, str) else prompt or ()
    return "\n".join(piece for piece in pieces if isinstance(piece, str)) or None


def _agent(ctx: RunContext[Any]) -> str | None:
    return ctx.agent.name if ctx.agent else None


def _texts(response: ModelResponse) -> Iterator[tuple[Channel, str]]:
    for part in response.parts:
        if isinstance(part, TextPart | ThinkingPart):
            yield "text" if isinstance(part, TextPart) else "reasoning", part.content


def _usage(response: ModelResponse) -> Counts:
    return counts(
        response.usage,
        input_tokens="input_tokens",
        output_tokens="output_tokens",
        cache_read_tokens="cache_read_tokens",
        cache_write_tokens="cache_write_tokens",
        reasoning_tokens="output_reasoning_tokens",
        cost_usd="cost",
    )


def _call(call: ToolCallPart) -> Call:
    args: Json = {} if is_nothing(call.args) else call.args
    try:
        return Call(call.tool_call_id, call.tool_name, loads(args) if isinstance(args, str) else args)
    except ValueError:
        return Call(call.tool_call_id, call.tool_name, args)


async def _validated(ctx: RunContext[Any], tool_def: ToolDefinition, args: Json) -> dict[str, Any]:
    """Edited arguments pass the checks that the model's did."""
    if not (ctx.tool_manager and ctx.tool_manager.tools):
        raise UserError(f"the edited arguments of {tool_def.name} cannot be checked here")
    tool = ctx.tool_manager.tools[tool_def.name]
    valid: dict[str, Any] = tool.args_validator.validate_json(
        str(dumps(args)), context=ctx.validation_context
    )
    if tool.args_validator_func and inspect.isawaitable(checking := tool.args_validator_func(ctx, **valid)):
        await checking
    return valid


def _output(result: Any) -> Json:
    value = result.return_value if isinstance(result, ToolReturn) else result
    return to_jsonable_python(value, bytes_mode="base64")


def _unless_pending(result: Any) -> Any:
    """To approve the deferred call only wakes the run. The decision is the ledger's."""
    if isinstance(result, Pending):
        raise ApprovalRequired(
            {"session": result.part.session, "part": result.part.part, "link": result.link}
        )
    return result


def _reply(result: Result) -> Any:
    if result.error is not None:
        raise ToolFailed("\n".join(filter(None, [result.note, result.error])))
    if result.note is None:
        return result.value
    reply = result.value if isinstance(result.value, ToolReturn) else ToolReturn(result.value)
    more = [reply.content] if isinstance(reply.content, str) else reply.content or ()
    return replace(reply, content=[result.note, *more])
