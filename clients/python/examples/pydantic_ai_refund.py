"""A Pydantic AI agent whose refund needs an approval, and is paid once however often the process dies.

    pip install "./clients/python[pydantic-ai]"
    python pydantic_ai_refund.py ticket-8            # waits; approve in `interlog inbox`, or on the page
    python pydantic_ai_refund.py ticket-8 --pause    # exits while it waits; approve, then run it again

The model is scripted, so no key is needed. Put a real model's name in its place.
"""

import sys
from pathlib import Path
from urllib.parse import quote

from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, ModelMessagesTypeAdapter, Tool
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import AgentInfo, FunctionModel

from interlog import current_idempotency_key
from interlog.pydantic_ai import InterlogCapability


def refund(amount: int) -> str:
    """Pays money back to the customer."""
    with open("payments.txt", "a") as bank:  # It ignores the key, so a second call would pay again.
        print(current_idempotency_key(), amount, file=bank)
    return f"Refunded {amount}."


def scripted(messages: list[ModelMessage], _: AgentInfo) -> ModelResponse:
    if isinstance(result := messages[-1].parts[0], ToolReturnPart):
        return ModelResponse([TextPart(str(result.content))])
    return ModelResponse([ToolCallPart("refund", {"amount": 40})])


def main(ticket: str, wait: bool) -> str:
    agent = Agent[None, str | DeferredToolRequests](
        FunctionModel(scripted),
        tools=[Tool(refund, requires_approval=True)],
        output_type=[str, DeferredToolRequests],
        capabilities=[InterlogCapability(wait=wait)],
    )
    saved = Path(f"{quote(ticket, safe='')}.history.json")
    if saved.exists():
        history = ModelMessagesTypeAdapter.validate_json(saved.read_bytes())
        calls = [part.tool_call_id for part in history[-1].parts if isinstance(part, ToolCallPart)]
        wake = DeferredToolResults(approvals=dict.fromkeys(calls, True))  # The ledger still decides.
        result = agent.run_sync(message_history=history, deferred_tool_results=wake)
    else:
        result = agent.run_sync("I want my money back.", conversation_id=ticket, run_id="message-1")
    if isinstance(result.output, str):
        return result.output
    saved.write_bytes(result.all_messages_json())
    return f"waiting for {next(iter(result.output.metadata.values()))['link']}"


if __name__ == "__main__":
    print(main(sys.argv[1], wait="--pause" not in sys.argv))
