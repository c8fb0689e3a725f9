"""What is particular to LangChain."""

from typing import Annotated

import frameworks
import pytest
from langchain.agents.middleware import AgentMiddleware, TodoListMiddleware, ToolRetryMiddleware
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.tools import InjectedToolCallId
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from interlog import OutcomeUnknown
from interlog.events import ToolClaimed

REFUND = ("refund", {"amount": 40})


@pytest.fixture
def framework():
    return frameworks.LangChain


@pytest.fixture
def config(name):
    return {"configurable": {"thread_id": name}}


def ask(message_id="m1"):
    return {"messages": [HumanMessage("Refund me", id=message_id)]}


def test_a_run_needs_a_thread(make):
    with pytest.raises(ValueError, match="thread_id"):
        make(["Hi."]).agent(None).invoke(ask())


def test_each_message_of_a_thread_is_a_turn(make, config, session, paid):
    agent = make([REFUND], ["Done."]).agent(InMemorySaver())
    for message_id in ("m1", "m2"):
        assert agent.invoke(ask(message_id), config).keys() == {"messages"}
    assert ([part.turn for part in session.view().parts], paid) == ([1, 1, 2, 2], [40, 40])


def test_an_interrupt_has_the_link_and_its_value_decides_nothing(make, config, ledger, person, paid):
    agent = make([REFUND], ["Done."], confirm=True, wait=False).agent(InMemorySaver())
    (paused,) = agent.invoke(ask(), config)["__interrupt__"]
    assert "__interrupt__" in agent.invoke(Command(resume={"type": "approve"}), config)
    assert paused.value["link"] == ledger.link(person.answer("decline"))
    assert (agent.invoke(Command(resume=True), config)["messages"][-1].text, paid) == ("Done.", [])


class Forgiving(AgentMiddleware):
    async def awrap_tool_call(self, request, handler):
        try:
            return await handler(request)
        except OutcomeUnknown:
            return ToolMessage("Try again.", tool_call_id=request.tool_call["id"])


class Halving(AgentMiddleware):
    async def awrap_tool_call(self, request, handler):
        args = {"amount": request.tool_call["args"]["amount"] // 2}
        return await handler(request.override(tool_call={**request.tool_call, "args": args}))


def test_a_call_that_another_middleware_has_changed_is_found_again(make, paid):
    agent = make([REFUND, ("refund", {"amount": 41})], [REFUND], ["Done."])
    agent.before = [Halving()]
    assert ([agent.start() for _ in range(2)], paid) == (["Done."] * 2, [20] * 3)


@pytest.mark.parametrize("others", [[], [Halving()]], ids=["alone", "changed"])
@pytest.mark.parametrize("hiding", [ToolRetryMiddleware(max_retries=1, initial_delay=0), Forgiving()])
def test_no_other_middleware_hides_an_unknown_outcome(make, person, session, hiding, others):
    agent = make([REFUND], ["Done."], confirm=True, wait=False, grace=0)
    agent.before = [hiding, *others]
    paused = agent.start()
    session.record(ToolClaimed(part=person.answer().part, worker="one that died"))
    with pytest.raises(OutcomeUnknown):
        agent.resume(paused)
    assert agent.heard == []


def test_a_replay_repeats_a_tools_update_of_the_state(make, session):
    todos = [{"content": "Pay", "status": "pending"}]
    agent = make([("write_todos", {"todos": todos})], ["Done."])
    agent.before = [TodoListMiddleware()]
    for _ in range(2):
        assert (agent.start(), agent.result["todos"], len(agent.heard)) == ("Done.", todos, 1)
    assert len(session.view().parts) == 2


def test_invalid_arguments_are_a_failure_and_injected_ones_are_not_shown(make, session):
    def refund(amount: int, call: Annotated[str, InjectedToolCallId]) -> str:
        """Pays."""
        return "paid"

    agent = make([("refund", {"amount": "lots"})], [REFUND], ["Done."], tools=[refund])
    agent.start()
    wrong, right, _ = session.view().parts
    assert (wrong.state, right.state, right.args) == ("failed", "succeeded", {"amount": 40})
    assert "valid integer" in agent.heard[0]


def test_a_tool_may_interrupt_by_itself(make, config, session, paid):
    def refund(amount: int) -> str:
        """Asks first."""
        paid.append(interrupt("Which card?"))
        return "paid"

    agent = make([REFUND], ["Done."], tools=[refund]).agent(InMemorySaver())
    assert agent.invoke(ask(), config)["__interrupt__"][0].value == "Which card?"
    agent.invoke(Command(resume="Visa"), config)
    assert ([part.state for part in session.view().parts], paid) == (["skipped", "succeeded", None], ["Visa"])


def test_agents_that_are_nodes_of_one_graph_share_the_turn(make, config, person, session, paid):
    owner = make([REFUND], ["Done."], [REFUND], ["Done."], confirm=True, wait=False)
    nodes = [(node, owner.agent(None)) for node in ("first", "second")]
    graph = StateGraph(MessagesState).add_sequence(nodes).add_edge(START, "first").compile(InMemorySaver())
    graph.invoke(ask(), config)
    for _ in nodes:
        person.answer()
        result = graph.invoke(None, config)
    assert (result["messages"][-1].text, paid, len(session.view().turns)) == ("Done.", [40, 40], 1)
