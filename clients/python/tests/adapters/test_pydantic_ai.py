"""What is particular to Pydantic AI."""

import frameworks
import pytest
from pydantic import BaseModel
from pydantic_ai import (
    ApprovalRequired,
    FunctionToolset,
    ModelRetry,
    RunContext,
    Tool,
    ToolApproved,
    UserError,
)
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelRequest
from support import background

from interlog import OutcomeUnknown
from interlog.events import ToolClaimed

REFUND = ("refund", {"amount": 40})


@pytest.fixture
def framework():
    return frameworks.Pydantic


def test_requires_approval_is_asked_in_the_ledger(make, ledger, person, refund, paid):
    agent = make([REFUND], ["Done."], tools=[Tool(refund, requires_approval=True)], wait=False)
    paused = agent.start()
    (about,) = paused.state[1].metadata.values()
    assert about["link"] == ledger.link(person.answer())
    assert (agent.resume(paused), paid) == ("Done.", [40])


def test_an_edit_is_parsed_and_checked_as_the_models_arguments_are(make, person, session, paid):
    class Order(BaseModel):
        amount: int

    def refund(order: Order, note: str) -> str:
        paid.append(order)
        return "paid"

    def check(ctx, order, note):
        if order.amount > 100:
            raise ModelRetry("too much")

    call = ("refund", {"order": {"amount": 1}, "note": ""})
    agent = make(
        [call], [call], ["Done."], tools=[Tool(refund, args_validator=check)], confirm=True, wait=False
    )
    reply = agent.start()
    for amount in (101, 100):
        person.answer(content={"order": {"amount": amount}, "note": ""})
        reply = agent.resume(reply)
    assert (reply, paid, session.view().parts[0].state) == ("Done.", [Order(amount=100)], "failed")


def test_override_args_do_not_ride_on_an_approval(make, name, person, paid):
    agent = make([REFUND], ["Done."], confirm=True, wait=False)
    requests = agent.start().state[1]
    person.answer()
    other = {requests.approvals[0].tool_call_id: ToolApproved(override_args={"amount": 999})}
    results = requests.build_results(approvals=other)
    history = agent.result.all_messages()
    agent.agent().run_sync(message_history=history, deferred_tool_results=results, conversation_id=name)
    assert (paid, person.answer("decline").args) == ([], {"amount": 999})


def test_no_other_capability_hides_an_unknown_outcome(make, person, session):
    class Forgiving(AbstractCapability):
        async def wrap_tool_execute(self, ctx, *, call, tool_def, args, handler):
            try:
                return await handler(args)
            except OutcomeUnknown:
                return "Try again."

    agent = make([REFUND], ["Done."], confirm=True, wait=False, grace=0)
    agent.before = [Forgiving()]
    paused = agent.start()
    session.record(ToolClaimed(part=person.answer().part, worker="one that died"))
    with pytest.raises(OutcomeUnknown):
        agent.resume(paused)
    assert agent.heard == []


@pytest.fixture
def careful(paid):
    def refund(ctx: RunContext, amount: int) -> str:
        if not ctx.tool_call_approved:
            raise ApprovalRequired
        paid.append(amount)
        return "paid"

    return refund


def test_a_tool_that_raises_approval_required_is_approved_in_the_ledger(make, careful, person, paid):
    agent = make([REFUND], ["Done."], tools=[careful], wait=False)
    paused = agent.resume(agent.start())
    assert paid == []
    person.answer()
    assert ([agent.start(), agent.resume(paused)], paid) == (["Done."] * 2, [40])


@pytest.mark.parametrize("confirm", [False, True])
def test_such_a_tool_waits_in_place_and_is_asked_about_once(make, careful, person, paid, confirm):
    reply = background(make([REFUND], ["Done."], tools=[careful], confirm=confirm).start)
    person.answer()
    assert (reply(), paid) == ("Done.", [40])


def test_a_toolset_that_requires_approval_is_approved_in_the_ledger(make, name, person, refund, paid):
    agent = make([REFUND], ["Done."], tools=[]).agent()
    toolsets = [FunctionToolset([refund]).approval_required()]
    reply = background(lambda: agent.run_sync("Refund me", conversation_id=name, toolsets=toolsets))
    person.answer(content={"amount": 7})
    assert (reply().output, paid) == ("Done.", [7])


def test_to_resume_does_not_approve_what_another_capability_has_paused(make, person, paid):
    class Wary(AbstractCapability):
        async def wrap_tool_execute(self, ctx, *, call, tool_def, args, handler):
            if not ctx.tool_call_approved:
                raise ApprovalRequired
            return await handler(args)

    agent = make([REFUND], ["Done."], wait=False)
    agent.before = [Wary()]
    paused = agent.resume(agent.start())
    assert paid == []
    person.answer()
    assert ([agent.resume(paused) for _ in range(2)], paid) == (["Done."] * 2, [40])


def test_a_history_without_its_metadata_is_refused(make, name, person, paid):
    agent = make([REFUND], ["Done."], confirm=True, wait=False)
    results = agent.start().state[1].build_results(approve_all=True)
    person.answer()
    history = agent.result.all_messages()
    history[-1].metadata = None
    with pytest.raises(UserError, match="lacks the metadata"):
        agent.agent().run_sync(message_history=history, deferred_tool_results=results, conversation_id=name)
    assert paid == []


def test_each_message_of_a_conversation_is_a_turn(make, name, session):
    agent = make(["One."], ["Two."], ["Three."]).agent()
    first = agent.run_sync("1", conversation_id=name)
    second = agent.run_sync("2", message_history=first.all_messages())
    agent.run_sync(message_history=[*second.all_messages(), ModelRequest.user_text_prompt("3")])
    view = session.view()
    assert [(turn.text, part.text) for turn, part in zip(view.turns, view.parts, strict=True)] == [
        ("1", "One."),
        ("2", "Two."),
        ("3", "Three."),
    ]


def test_run_stream(make, name, session, paid):
    with make([REFUND], ["Done."]).agent().run_stream_sync("Refund me", conversation_id=name) as result:
        assert result.get_output() == "Done."
    view = session.view()
    assert (paid, view.parts[-1].text, bool(view.turns[0].ended_at)) == ([40], "Done.", True)
