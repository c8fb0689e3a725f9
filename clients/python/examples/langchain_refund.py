"""A LangChain agent whose refund needs an approval, and is paid once however often the process dies.

    pip install "./clients/python[langchain]" langgraph-checkpoint-sqlite
    python langchain_refund.py ticket-7            # waits; approve in `interlog inbox`, or on the page
    python langchain_refund.py ticket-7 --pause    # exits while it waits; approve, then run it again

The model is scripted, so no key is needed. Put a real model's name in its place.
"""

import sys
from typing import Any
from uuid import uuid4

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite import SqliteSaver

from interlog import current_idempotency_key
from interlog.langchain import InterlogMiddleware


def refund(amount: int) -> str:
    """Pays money back to the customer."""
    with open("payments.txt", "a") as bank:  # It ignores the key, so a second call would pay again.
        print(current_idempotency_key(), amount, file=bank)
    return f"Refunded {amount}."


class Scripted(BaseChatModel):
    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, *_: Any, **__: Any) -> BaseChatModel:
        return self

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        if isinstance(messages[-1], ToolMessage):
            reply = AIMessage(messages[-1].text)
        else:
            reply = AIMessage("", tool_calls=[{"name": "refund", "args": {"amount": 40}, "id": uuid4().hex}])
        return ChatResult(generations=[ChatGeneration(message=reply)])


def main(ticket: str, wait: bool) -> str:
    config: RunnableConfig = {"configurable": {"thread_id": ticket}}
    with SqliteSaver.from_conn_string("checkpoints.sqlite") as saver:
        interlog = InterlogMiddleware(confirm=["refund"], wait=wait)
        agent = create_agent(Scripted(), [refund], middleware=[interlog], checkpointer=saver)
        asked = HumanMessage("I want my money back.", id="message-1")
        state = agent.invoke(None if agent.get_state(config).values else {"messages": [asked]}, config)
    if "__interrupt__" in state:
        return f"waiting for {state['__interrupt__'][0].value['link']}"
    return str(state["messages"][-1].text)


if __name__ == "__main__":
    print(main(sys.argv[1], wait="--pause" not in sys.argv))
