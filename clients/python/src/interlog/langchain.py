"""A middleware for LangChain's `create_agent`. It needs the extra `interlog[langchain]`."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr, ToolCallRequest
from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    BaseMessage,
    HumanMessage,
    ToolMessage,
    message_to_dict,
    messages_from_dict,
)
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.config import get_config
from langgraph.errors import GraphBubbleUp
from langgraph.runtime import Runtime
from langgraph.types import Command, interrupt
from typing_extensions import NotRequired, Unpack

from ._adapter import Adapter, AdapterOptions, Call, Place, Result, Run, Tool, ToolError
from ._adapter.counts import Counts, counts
from ._adapter.place import digest
from ._adapter.run import enclosing_call
from ._backend import ASYNCIO, BLOCKING, Backend, run_blocking
from ._connection import random_id
from ._json import Json, dumps
from ._ledger import LedgerBase
from ._run import Pending
from ._tools import is_built_in
from .errors import OutcomeUnknown
from .events import Channel

__all__ = ["InterlogMiddleware"]

_Reply = ToolMessage | Command[Any]
_COMMAND = "langgraph_command"
_MARK = "interlog"
"""In a tool message's metadata, it says that the message is this middleware's own."""


class _State(AgentState[Any]):
    interlog: NotRequired[Annotated[Place, PrivateStateAttr]]


class InterlogMiddleware(AgentMiddleware[_State, Any, Any]):
    """Records an agent's turns, texts and calls, and runs each call at most once and never unapproved.

    The session is the run's `thread_id`, and the turn is the id of the last human message. Put it last among
    the middleware, so that no other changes a call after its approval.
    """

    state_schema = _State

    def __init__(self, ledger: LedgerBase | None = None, **options: Unpack[AdapterOptions]) -> None:
        """`ledger` is a `Ledger` or an `AsyncLedger`, and either serves both `invoke` and `ainvoke`."""
        self._adapter = Adapter(ledger, options)

    def before_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        return run_blocking(self._begin(state, BLOCKING))

    async def abefore_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        return await self._begin(state, ASYNCIO)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        return run_blocking(self._model(request, _as_async(handler), BLOCKING))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        return await self._model(request, handler, ASYNCIO)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Reply]
    ) -> _Reply:
        return run_blocking(self._tool(request, _as_async(handler), BLOCKING))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Reply]]
    ) -> _Reply:
        return await self._tool(request, handler, ASYNCIO)

    def after_agent(self, state: _State, runtime: Runtime[Any]) -> None:
        run_blocking(self._run(state, BLOCKING).end())

    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> None:
        await self._run(state, ASYNCIO).end()

    async def _begin(self, state: _State, backend: Backend) -> dict[str, Any]:
        asked = next((each for each in reversed(state["messages"]) if isinstance(each, HumanMessage)), None)
        message_id, text = (asked.id, asked.text or None) if asked else (random_id(), None)
        # An agent that is a node of a larger graph shares the turn with the other nodes.
        parents = get_config()["configurable"].get("checkpoint_ns", "").rpartition("|")[0]
        scope = f"{digest(parents)}/" if parents else ""
        run = await self._adapter.begin(_session(), message_id, text, scope=scope, backend=backend)
        return {"interlog": run.place}

    def _run(self, state: Any, backend: Backend) -> Run:
        if "interlog" not in state:
            raise ValueError(
                "this run was begun without InterlogMiddleware, so send the thread a new message"
            )
        return self._adapter.resume(_session(), state["interlog"], backend)

    async def _model(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
        backend: Backend,
    ) -> ExtendedModelResponse[Any]:
        run = self._run(request.state, backend)
        names = [tool.name for tool in request.tools if isinstance(tool, BaseTool)]
        if run.place["step"] == 0:
            self._adapter.warn_of_strays(names)
        else:
            # Another middleware may have made a tool's message of `OutcomeUnknown`.
            for _, part in await run.parts_of(_calls_answered_by_others(request.state["messages"])):
                if part.state in ("running", "unknown"):
                    raise OutcomeUnknown(part)
        built_in = await self._adapter.built_in_tools(_session(), names, backend)
        tools = [*request.tools, *(convert_to_openai_tool(_definition(tool)) for tool in built_in)]
        response = await handler(request.override(tools=tools))
        for message in response.result:
            if isinstance(message, AIMessage):
                calls = map(_call, message.tool_calls)
                await run.responded(_texts(message), calls, _usage(message), message.name)
        return ExtendedModelResponse(response, Command(update={"interlog": run.place}))

    async def _tool(
        self,
        request: ToolCallRequest,
        handler: Callable[[ToolCallRequest], Awaitable[_Reply]],
        backend: Backend,
    ) -> _Reply:
        run, call = self._run(request.state, backend), _call(request.tool_call)
        if not request.tool and is_built_in(call.tool) and self._adapter.options.get("built_in_tools", True):
            while isinstance(output := await run.dispatch(call), Pending):
                _pause(output)
            return _marked(_message(call, output))
        tool = Tool(
            invoke=lambda args: handler(request.override(tool_call={**request.tool_call, "args": args})),
            output=_output,
            schema=convert_to_openai_tool(request.tool)["function"].get("parameters")
            if request.tool
            else None,
            pauses=(GraphBubbleUp,),
        )
        while isinstance(result := await run.call(call, tool), Pending):
            _pause(result)
        return _marked(_reply(call, result))


def _session() -> str | None:
    thread = get_config()["configurable"].get("thread_id")
    if thread is None and not enclosing_call():
        raise ValueError('the thread names the session, so pass {"configurable": {"thread_id": ...}}')
    return None if thread is None else str(thread)


def _as_async(handler: Callable[[Any], Any]) -> Callable[[Any], Awaitable[Any]]:
    async def call(request: Any) -> Any:
        return handler(request)

    return call


def _pause(pending: Pending) -> None:
    """To resume only wakes the node, whatever the value. The decision is the ledger's."""
    part = pending.part
    interrupt({"session": part.session, "part": part.part, "tool": part.tool, "link": pending.link})


def _definition(tool: Any) -> dict[str, Any]:
    return {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}


def _call(call: Any) -> Call:
    return Call(call["id"] or "", call["name"], call["args"])


def _texts(message: AIMessage) -> Iterator[tuple[Channel, str]]:
    thoughts = (
        block.get("reasoning", "") for block in message.content_blocks if block["type"] == "reasoning"
    )
    yield "reasoning", "".join(thoughts)
    yield "text", str(message.text)


def _usage(message: AIMessage) -> Counts:
    return counts(
        message,
        input_tokens="usage_metadata.input_tokens",
        output_tokens="usage_metadata.output_tokens",
        cache_read_tokens="usage_metadata.input_token_details.cache_read",
        cache_write_tokens="usage_metadata.input_token_details.cache_creation",
        reasoning_tokens="usage_metadata.output_token_details.reasoning",
    )


def _marked(reply: _Reply) -> _Reply:
    if isinstance(reply, ToolMessage):
        reply.response_metadata[_MARK] = True
    return reply


def _calls_answered_by_others(messages: Sequence[AnyMessage]) -> list[Call]:
    ours = set()
    for message in reversed(messages):
        if isinstance(message, AIMessage):
            return [_call(call) for call in message.tool_calls if call["id"] not in ours]
        if isinstance(message, ToolMessage) and _MARK in message.response_metadata:
            ours.add(message.tool_call_id)
    return []


def _output(reply: _Reply) -> Json:
    if isinstance(reply, ToolMessage):
        if reply.status == "error":
            raise ToolError(reply.text)
        return reply.content
    update = dict(reply.update or {})
    if "messages" in update:
        update["messages"] = [message_to_dict(message) for message in update["messages"]]
    return {_COMMAND: {"update": update, "goto": reply.goto, "graph": reply.graph}}


def _reply(call: Call, result: Result) -> _Reply:
    reply: _Reply
    if result.fresh:
        reply = result.value
    elif result.error is not None:
        reply = ToolMessage(result.error, name=call.tool, tool_call_id=call.id, status="error")
    elif isinstance(result.value, dict) and _COMMAND in result.value:
        reply = _command(call, **result.value[_COMMAND])
    else:
        reply = _message(call, result.value)
    return _noted(reply, call, result.note) if result.note else reply


def _message(call: Call, output: Json) -> ToolMessage:
    is_blocks = isinstance(output, list) and all(isinstance(each, str | dict) for each in output)
    content = output if is_blocks or isinstance(output, str) else str(dumps(output))
    return ToolMessage(content, name=call.tool, tool_call_id=call.id)


def _command(call: Call, update: dict[str, Any], goto: Any, graph: str | None) -> Command[Any]:
    if "messages" in update:
        messages = messages_from_dict(update["messages"])
        replies = [message for message in messages if isinstance(message, ToolMessage)]
        if replies:
            replies[-1].tool_call_id = call.id  # A model that was asked again has given the call a new id.
        update = {**update, "messages": messages}
    return Command(update=update, goto=goto, graph=graph)


def _noted(reply: Any, call: Call, note: str) -> Any:
    if isinstance(reply, Command) and isinstance(reply.update, dict) and "messages" in reply.update:
        messages: list[BaseMessage] = [_noted(each, call, note) for each in reply.update["messages"]]
        return replace(reply, update={**reply.update, "messages": messages})
    if not isinstance(reply, ToolMessage) or reply.tool_call_id != call.id:
        return reply
    if isinstance(reply.content, str):
        return reply.model_copy(update={"content": f"{note}\n{reply.content}"})
    return reply.model_copy(update={"content": [{"type": "text", "text": note}, *reply.content]})
