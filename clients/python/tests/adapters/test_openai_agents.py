"""What is particular to the OpenAI Agents SDK."""

import asyncio
import sys

import agents
import frameworks
import pytest
from agents import Agent, ToolGuardrailFunctionOutput, UserError, function_tool, handoff, tool_input_guardrail
from agents.mcp import MCPServerStdio
from agents.testing import ScriptedModel, assistant_message, function_call
from openai.types.responses.response_output_item import McpApprovalRequest
from pydantic import BaseModel
from support import background, until

from interlog.openai_agents import InterlogRunner

REFUND = ("refund", {"amount": 40})
BANK = """
from mcp.server.mcpserver import MCPServer

server = MCPServer("bank")
server.tool("refund")(lambda amount: f"paid {amount}")
server.run()
"""


@pytest.fixture
def framework():
    return frameworks.OpenAI


@pytest.fixture
def run(ledger, name):
    def run(agent, input="Refund me", options=(), message_id="m1", **more):
        runner = InterlogRunner(ledger, **dict(options))
        return runner.run_sync(agent, input, session_name=name, message_id=message_id, **more)

    return run


def states(session):
    return [part.state for part in session.view().parts if part.tool]


def test_needs_approval_is_asked_in_the_ledger_and_the_states_own_approval_is_not_enough(
    make, run, refund, person, paid
):
    async def is_large(context, args, call_id):
        return args["amount"] > 10

    tools = [function_tool(refund, needs_approval=is_large)]
    agent = make([("refund", {"amount": 1})], [REFUND], ["Done."], tools=tools).agent()
    state = run(agent, options={"wait": False}).to_state()
    state.approve(state.get_interruptions()[0])
    person.answer("decline")
    assert (run(agent, state).final_output, paid) == ("Done.", [1])


@pytest.mark.parametrize("link", [lambda agent: agent, handoff], ids=["agent", "handoff"])
def test_the_agents_behind_handoffs_are_gated(make, run, link, person, session, paid):
    owner = make([("transfer_to_clerk", {})], [REFUND], ["Done."])
    desk, clerk = Agent("desk", model=owner.model()), owner.agent()
    desk.handoffs, clerk.handoffs = [link(clerk)], [link(desk)]
    options = {"confirm": ["refund"], "wait": False}
    saved = run(desk, options=options).to_state().to_json()
    assert (person.answer().agent, paid) == ("clerk", [])
    result = run(desk, saved, options)
    assert (result.final_output, paid) == ("Done.", [40])
    owner.script = [REFUND], ["Again."]
    assert run(result.last_agent, message_id="m2").final_output == "Again."
    assert states(session) == ["succeeded"] * 2


def test_the_tools_of_an_mcp_server_are_gated(make, ledger, name, person):
    owner = make([REFUND], ["Done."], tools=[])

    async def main():
        command = {"command": sys.executable, "args": ["-c", BANK]}
        async with MCPServerStdio(
            command, require_approval="always", client_session_timeout_seconds=300
        ) as bank:
            agent, runner = owner.agent().clone(mcp_servers=[bank]), InterlogRunner(ledger, wait=False)
            paused = await runner.run(agent, "Refund me", session_name=name, message_id="m1")
            person.answer(content={"amount": "7"})
            return await runner.run(agent, paused.to_state(), session_name=name, message_id="m1")

    assert asyncio.run(main()).final_output == "Done."
    assert "paid 7" in owner.heard[0] and "A person changed" in owner.heard[0]


def test_what_cannot_be_gated_is_refused(make, run):
    clerk = make(["Hi."]).agent()
    for tool in (agents.LocalShellTool(executor=print), clerk.as_tool("ask_clerk", "Asks.")):
        with pytest.raises(UserError, match="cannot gate"):
            run(clerk.clone(tools=[tool]))
    searching = clerk.clone(tools=[agents.WebSearchTool()])
    assert run(searching).final_output == "Hi."
    with pytest.raises(UserError, match="cannot gate web_search"):
        run(searching, options={"confirm": ["web_search"]})


def test_to_resume_does_not_approve_the_call_of_a_hosted_tool(run):
    config = {"type": "mcp", "server_label": "bank", "require_approval": "always"}
    request = McpApprovalRequest(
        id="r", type="mcp_approval_request", server_label="bank", name="refund", arguments="{}"
    )
    model = ScriptedModel([[request], [assistant_message("Paid.")]])
    agent = Agent("clerk", model=model, tools=[agents.HostedMCPTool(config)])
    state = run(agent, run(agent).to_state()).to_state()
    (waiting,) = state.get_interruptions()
    state.approve(waiting)
    assert run(agent, state).final_output == "Paid."


def test_an_agent_with_no_tools_may_be_a_tool(make, session):
    translator = Agent("translator", model=ScriptedModel([[assistant_message("Hola")]]))
    agent = make(
        [("translate", {"input": "Hi"})], ["Done."], tools=[translator.as_tool("translate", "Translates.")]
    )
    assert (agent.start(), agent.heard, states(session)) == ("Done.", ["Hola"], ["succeeded"])


@pytest.mark.parametrize("wait", [True, False])
def test_arguments_that_the_sdk_cannot_read_do_not_pause_the_run(run, refund, session, wait):
    calls = [function_call("refund", '{"amount": 4', call_id="a"), function_call("ping", "", call_id="b")]
    model = ScriptedModel([calls, [assistant_message("Done.")]])
    agent = Agent(
        "clerk",
        model=model,
        tools=[function_tool(refund), function_tool(lambda: "pong", name_override="ping")],
    )
    result = run(agent, options={"wait": wait})
    heard = [item["output"] for item in result.to_input_list() if item.get("type") == "function_call_output"]
    assert (result.final_output, states(session), heard[1]) == ("Done.", ["succeeded"], "pong")
    assert "not valid" in heard[0]


def test_a_call_that_a_guardrail_stops_is_not_left_running(make, refund, session, paid):
    never = tool_input_guardrail(lambda data: ToolGuardrailFunctionOutput.reject_content("No."))
    agent = make(
        [REFUND], ["Sorry."], tools=[function_tool(refund, tool_input_guardrails=[never])], wait=False
    )
    assert (agent.start(), paid, states(session)) == ("Sorry.", [], ["skipped"])


def test_a_timeout_counts_the_tool_and_not_the_wait(make, ledger, name, session):
    async def refund(amount: int) -> None:
        await asyncio.Event().wait()

    agent = make([REFUND], ["Sorry."], tools=[function_tool(refund, timeout=0.001)], confirm=True)
    reply = background(agent.start)
    part = until(lambda: ledger.pending(root=name))[0]
    assert ledger.wait(part, 0.1).waiting and not agent.heard
    ledger.answer(part, "accept")
    assert (reply(), states(session)) == ("Sorry.", ["failed"])
    assert "timed out" in agent.heard[0]


def test_a_decline_is_not_held_to_the_tools_output_schema(make, person):
    class Receipt(BaseModel):
        amount: int

    def refund(amount: int) -> Receipt:
        return Receipt(amount=amount)

    tools = [function_tool(refund, output_type=Receipt)]
    agent = make([REFUND], [REFUND], ["Done."], tools=tools, confirm=True, wait=False)
    reply = agent.start()
    for action in ("decline", "accept"):
        person.answer(action, message="Too much")
        reply = agent.resume(reply)
    assert (agent.start(), agent.heard[1]) == ("Done.", '{"amount":40}')
    assert "Too much" in agent.heard[0]


def test_the_callers_hooks_and_context_are_kept(make, run, session):
    class Hooks(agents.RunHooks):
        async def on_llm_end(self, context, agent, response):
            context.context.append("response")

        async def on_tool_end(self, context, agent, tool, result):
            context.context.append(tool.name)

    seen, asked = [], [{"role": "user", "content": [{"type": "input_text", "text": "Refund me"}]}]
    run(make([REFUND], ["Done."]).agent(), asked, hooks=Hooks(), context=seen)
    assert (seen, session.view().turns[0].text) == (["response", "refund", "response"], "Refund me")


def test_the_sdks_own_memory_lasts_across_a_pause_and_into_the_next_turn(make, run, person, session, paid):
    agent, memory = make([REFUND], ["Done."], ["Bye."]).agent(), agents.SQLiteSession("s")
    options = {"confirm": True, "wait": False}
    saved = run(agent, options=options, session=memory).to_state().to_json()
    person.answer()
    assert run(agent, saved, options, session=memory).final_output == "Done."
    assert run(agent, "Thanks", message_id="m2", session=memory).final_output == "Bye."
    assert ([turn.text for turn in session.view().turns], paid) == (["Refund me", "Thanks"], [40])
