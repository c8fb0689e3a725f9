"""Copies of the agents of one run, whose tools go through the ledger. The SDK has no middleware."""

from __future__ import annotations

import copy
import weakref
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

from agents import (
    Agent,
    CodeInterpreterTool,
    FileSearchTool,
    FunctionTool,
    Handoff,
    HostedMCPTool,
    ImageGenerationTool,
    ModelResponse,
    RunContextWrapper,
    RunHooks,
    RunState,
    ToolApprovalItem,
    ToolSearchTool,
    UserError,
    WebSearchTool,
)
from agents.result import RunResultBase
from agents.sandbox import SandboxAgent
from agents.tool import ProgrammaticToolCallingTool
from agents.usage import deserialize_usage
from agents.util._approvals import parse_function_tool_arguments

from .._adapter import Adapter, Call, Run
from .._adapter.counts import Counts, counts
from .._adapter.settings import named_tools
from ..events import Channel
from ._tools import Tools, call_of

_HOSTED = (
    CodeInterpreterTool,
    FileSearchTool,
    HostedMCPTool,
    ImageGenerationTool,
    ProgrammaticToolCallingTool,
    ToolSearchTool,
    WebSearchTool,
)
_ORIGINAL = "_interlog_original"


class Guard:
    """One run."""

    def __init__(self, adapter: Adapter, session: str, run: Run) -> None:
        self.run = run
        self._adapter = adapter
        self._session = session
        self._tools = Tools(run)
        self._agents: dict[int, Agent[Any]] = {}
        self._offered: dict[str, FunctionTool] = {}

    def agent(self, given: Agent[Any]) -> Agent[Any]:
        """The copy of an agent, which hands off only to other copies."""
        original: Agent[Any] = getattr(given, _ORIGINAL, given)  # A result's `last_agent` is a copy already.
        if isinstance(original, SandboxAgent):
            raise UserError(f"InterlogRunner cannot gate the sandbox's tools of {original.name}")
        if id(original) not in self._agents:
            agent = self._agents[id(original)] = copy.copy(original)
            setattr(agent, _ORIGINAL, original)
            agent.get_all_tools = lambda run_context: self._all_tools(agent, run_context)  # type: ignore[method-assign]
            agent.handoffs = [self._handoff(each) for each in original.handoffs]
        return self._agents[id(original)]

    def hooks(self, given: RunHooks[Any] | None) -> RunHooks[Any]:
        """The caller's hooks, and the recording of each response."""
        theirs, hooks = given or RunHooks[Any](), RunHooks[Any]()
        for name in dir(hooks):
            if name.startswith("on_"):
                setattr(hooks, name, getattr(theirs, name))

        async def on_llm_end(
            context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse
        ) -> None:
            await self._responded(context, agent, response)
            await theirs.on_llm_end(context, agent, response)

        hooks.on_llm_end = on_llm_end  # type: ignore[method-assign]
        return hooks

    async def restore(self, agent: Agent[Any], saved: Mapping[str, Any], context: Any) -> RunState[Any]:
        """A state is tied to its agents, so it is read anew for the copies."""
        state = await RunState.from_json(self.agent(agent), dict(saved), context_override=context)
        calls: list[Call] = []
        for response in saved["model_responses"]:
            self.run.skip(
                calls := self._calls(response["output"]), _usage(deserialize_usage(response["usage"]))
            )
        waiting = {call.id for call, part in await self.run.parts_of(calls) if part.waiting}
        # A hosted tool's call is not among these: no ledger stands behind its approval.
        ready = {call.id for call in calls} - waiting
        for item in state.get_interruptions():
            if item.call_id in ready:
                state.approve(item)  # This only lets the call through to the ledger, which decides it.
        return state

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """The SDK wraps what a tool raises. This lets the ledger's errors out as they are."""
        try:
            yield
        except Exception:
            self.run.check()
            raise
        finally:
            await self.run.abandon()

    async def finish(self, result: RunResultBase) -> None:
        """Ends the turn, unless the run is to be resumed."""
        if result.final_output is not None:
            await self.run.end()

    def _handoff(self, given: Agent[Any] | Handoff[Any, Any]) -> Agent[Any] | Handoff[Any, Any]:
        if isinstance(given, Agent):
            return self.agent(given)

        async def on_invoke_handoff(context: RunContextWrapper[Any], arguments: str) -> Agent[Any]:
            return self.agent(await given.on_invoke_handoff(context, arguments))

        handoff = copy.copy(given)
        handoff.on_invoke_handoff = on_invoke_handoff
        # A saved state finds its agents through this.
        if given._agent_ref and isinstance(target := given._agent_ref(), Agent):
            handoff._agent_ref = weakref.ref(self.agent(target))
        return handoff

    async def _all_tools(self, agent: Agent[Any], context: RunContextWrapper[Any]) -> list[Any]:
        own = await type(agent).get_all_tools(agent, context)
        names = [getattr(tool, "qualified_name", tool.name) for tool in own]
        if self.run.place["step"] == 0 and not agent.handoffs:
            self._adapter.warn_of_strays(names)
        built_in = await self._adapter.built_in_tools(self._session, names)
        tools = [
            *(self._tool(tool, agent.name) for tool in own),
            *(self._tools.built_in(tool, agent.name) for tool in built_in),
        ]
        self._offered = {tool.qualified_name: tool for tool in tools if isinstance(tool, FunctionTool)}
        return tools

    def _tool(self, tool: Any, agent: str) -> Any:
        if isinstance(tool, FunctionTool):
            inner = tool._agent_instance
            if inner and (inner.tools or inner.mcp_servers or inner.handoffs):
                raise UserError(
                    f"InterlogRunner cannot gate the tools of the agent behind {tool.name}. In place of "
                    "`as_tool`, write a function tool that runs that agent with the same runner"
                )
            return self._tools.gated(tool, agent)
        if isinstance(tool, _HOSTED) and tool.name not in named_tools(self._adapter.options):
            return tool
        raise UserError(f"InterlogRunner cannot gate {tool.name}, since it is not a function tool")

    async def _responded(
        self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse
    ) -> None:
        await self.run.abandon()
        items = [item.model_dump() for item in response.output]
        await self.run.responded(_texts(items), self._calls(items), _usage(response.usage), agent.name)
        # For arguments that it cannot read, the SDK would pause without asking the ledger.
        for item in response.output:
            if item.type == "function_call" and parse_function_tool_arguments(item.arguments) is None:
                holds = getattr(self._offered.get(_qualified_name(item.model_dump())), "needs_approval", None)
                if callable(holds) and not await holds(context, {}, item.call_id):
                    context.approve_tool(ToolApprovalItem(agent=agent, raw_item=item))

    def _calls(self, items: Iterable[Mapping[str, Any]]) -> list[Call]:
        calls = [item for item in items if item["type"] == "function_call"]
        self._tools.arguments = {item["call_id"]: item["arguments"] for item in calls}
        return [call_of(item["call_id"], _qualified_name(item), item["arguments"]) for item in calls]


def _qualified_name(call: Mapping[str, Any]) -> str:
    namespace, name = call.get("namespace"), str(call["name"])
    return f"{namespace}.{name}" if namespace and namespace != name else name


def _usage(usage: object) -> Counts:
    return counts(
        usage,
        input_tokens="input_tokens",
        output_tokens="output_tokens",
        cache_read_tokens="input_tokens_details.cached_tokens",
        cache_write_tokens="input_tokens_details.cache_write_tokens",
        reasoning_tokens="output_tokens_details.reasoning_tokens",
    )


def _texts(items: Iterable[Mapping[str, Any]]) -> Iterator[tuple[Channel, str]]:
    for item in items:
        if item["type"] == "reasoning":
            yield (
                "reasoning",
                "\n\n".join(each["text"] for each in item["summary"] or item.get("content") or ()),
            )
        elif item["type"] == "message":
            yield "text", "".join(each.get("text") or each.get("refusal") or "" for each in item["content"])
