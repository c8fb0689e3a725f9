"""A LangGraph graph that pauses for an approval, and pays once however many workers resume it.

pip install langgraph langgraph-checkpoint-sqlite
python langgraph_refund.py ticket-7    # prints a link and exits; approve, then run it again
"""

import sys
from typing import TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

from interlog import Ledger, NotRun, OutcomeUnknown, Pending


class State(TypedDict, total=False):
    ticket: str
    message_id: str
    amount: int
    outcome: str


def pay(amount: int, idempotency_key: str) -> str:
    """Stands in for a bank. It ignores the key, so a second call would pay again."""
    with open("payments.txt", "a") as bank:
        print(idempotency_key, amount, file=bank)
    return f"paid {amount}"


def assess(state: State) -> State:
    """Stands in for a model."""
    return {"amount": 40}


def refund(state: State) -> State:
    # LangGraph runs only this node again on resuming, so the call has a key and is not counted.
    with Ledger() as ledger:
        turn = ledger.session(state["ticket"]).turn(state["message_id"])
        args = {"amount": state["amount"]}
        while True:
            try:
                result = turn.run("refund", args, pay, confirm=True, key="refund", wait=False, grace=1)
            except NotRun as refusal:
                return {"outcome": str(refusal)}
            if not isinstance(result, Pending):
                return {"outcome": result}
            interrupt(result.link)  # Resuming only wakes the node. The decision is the ledger's.


def work(ticket: str) -> str:
    """Takes the ticket's graph as far as it can go."""
    builder = StateGraph(State).add_sequence([assess, refund]).add_edge(START, "assess")
    config: RunnableConfig = {"configurable": {"thread_id": ticket}}
    with SqliteSaver.from_conn_string("checkpoints.sqlite") as saver:
        graph = builder.compile(checkpointer=saver)
        saved = graph.get_state(config)
        if saved.interrupts:
            state = graph.invoke(Command(resume=True), config)
        else:
            start: State = {"ticket": ticket, "message_id": "message-1"}
            state = graph.invoke(None if saved.values else start, config)
    return str(state.get("outcome") or f"waiting for {state['__interrupt__'][0].value}")


if __name__ == "__main__":
    try:
        print(work(sys.argv[1]))
    except OutcomeUnknown as doubt:
        sys.exit(f"{doubt}. Ask the bank about {doubt.idempotency_key}.")
