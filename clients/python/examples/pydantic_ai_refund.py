"""A Pydantic AI agent with the ledger's built-in tools and a refund that needs approval.

    pip install pydantic-ai-slim
    python pydantic_ai_refund.py ticket-8    # answer in `interlog inbox`, or on the server's page

The model is scripted, so no key is needed. Put a real model's name in its place.
"""

import asyncio
import sys
from typing import Any

from pydantic_ai import Agent, RunContext, Tool
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import AgentInfo, FunctionModel

import interlog
from interlog import AsyncLedger, AsyncTurn, NotRun


async def pay(amount: int) -> str:
    print(f"paying {amount}")
    return f"Refunded {amount}."


async def refund(ctx: RunContext[AsyncTurn], amount: int) -> Any:
    """Pays money back to the customer."""
    try:
        return await ctx.deps.run("refund", {"amount": amount}, pay, confirm=True, call_id=ctx.tool_call_id)
    except NotRun as refusal:
        return refusal.part.error or refusal.part.output


def built_in(tool: interlog.Tool) -> Tool[AsyncTurn]:
    async def call(ctx: RunContext[AsyncTurn], /, **args: Any) -> Any:
        return await ctx.deps.dispatch(tool.name, args, call_id=ctx.tool_call_id)

    return Tool.from_schema(call, tool.name, tool.description, tool.input_schema, takes_ctx=True)


def scripted(messages: list[ModelMessage], _: AgentInfo) -> ModelResponse:
    match messages[-1].parts[-1]:
        case ToolReturnPart(tool_name="request_input", content={"content": {"amount": amount}}):
            return ModelResponse([ToolCallPart("refund", {"amount": amount})])
        case ToolReturnPart(content=content):
            return ModelResponse([TextPart(str(content))])
        case _:
            schema = {"properties": {"amount": {"type": "integer"}}, "required": ["amount"]}
            form = {"message": "How much?", "requestedSchema": schema}
            return ModelResponse([ToolCallPart("request_input", form)])


async def main(ticket: str) -> None:
    async with AsyncLedger() as ledger:
        request = "I want my money back."
        turn = await ledger.session(ticket).turn("message-1", request)
        tools: list[Tool[AsyncTurn]] = [Tool(refund, takes_ctx=True), *map(built_in, await turn.tools())]
        agent = Agent(FunctionModel(scripted), deps_type=AsyncTurn, tools=tools)
        reply = (await agent.run(request, deps=turn)).output
        await turn.say(reply)
        await turn.end()
        print(reply)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
