"""An agent of the OpenAI Agents SDK whose refund needs an approval, and is paid once however often it dies.

    pip install "./clients/python[openai-agents]"
    python openai_agents_refund.py ticket-9            # waits; approve in `interlog inbox`, or on the page
    python openai_agents_refund.py ticket-9 --pause    # exits while it waits; approve, then run it again

The model is scripted, so no key is needed. Put a real model's name in its place.
"""

import json
import sys
from pathlib import Path
from typing import Any
from urllib.parse import quote
from uuid import uuid4

from agents import Agent, function_tool, set_tracing_disabled
from agents.testing import ModelCall, ModelStep, ScriptedModel, assistant_message, function_call

from interlog import current_idempotency_key
from interlog.openai_agents import InterlogRunner

set_tracing_disabled(True)


@function_tool(needs_approval=True)
def refund(amount: int) -> str:
    """Pays money back to the customer."""
    with open("payments.txt", "a") as bank:  # It ignores the key, so a second call would pay again.
        print(current_idempotency_key(), amount, file=bank)
    return f"Refunded {amount}."


def scripted(call: ModelCall) -> list[Any]:
    if output := call.input[-1].get("output"):
        return [assistant_message(output)]
    return [function_call("refund", {"amount": 40}, call_id=uuid4().hex)]


def main(ticket: str, wait: bool) -> str:
    agent = Agent("clerk", model=ScriptedModel([ModelStep(responder=scripted)] * 2), tools=[refund])
    saved = Path(f"{quote(ticket, safe='')}.state.json")
    input = json.loads(saved.read_text()) if saved.exists() else "I want my money back."
    result = InterlogRunner(wait=wait).run_sync(agent, input, session_name=ticket, message_id="message-1")
    if result.interruptions:
        saved.write_text(result.to_state().to_string())
        return f"waiting for the approval of {result.interruptions[0].name}"
    return str(result.final_output)


if __name__ == "__main__":
    print(main(sys.argv[1], wait="--pause" not in sys.argv))
