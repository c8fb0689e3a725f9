import json
import os
import re
import sys
from pathlib import Path

import anyio
import pytest
from mcp import ClientSessionGroup, MCPError
from mcp.types import ElicitResult, ListRootsResult, Root

HERE = Path(__file__).parent
SHOP = ["--", sys.executable, str(HERE / "shop.py")]
EVERYTHING = ["--", str(HERE / "node_modules/.bin/mcp-server-everything"), "stdio"]
FORM = {
    "message": "How many?",
    "requestedSchema": {"type": "object", "properties": {"n": {"type": "integer"}}},
}
OPTIONS = [{"label": "src", "description": "The code"}, {"label": "docs", "description": "The manual"}]
QUESTIONS = {"questions": [{"header": "Scope", "question": "Which files?", "options": OPTIONS}]}
BIG = 9007199254740993

pytestmark = pytest.mark.anyio
each_revision = pytest.mark.parametrize(
    ("mode", "revision"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")]
)


def edited(arguments):
    return f"A person changed the arguments of this call to: {json.dumps(arguments, separators=(',', ':'))}"


async def typescript_call(session, tool, arguments, *server):
    """The last message of a gated call by the official TypeScript client, as a task if the tool needs one."""
    bridge = session.interlog("mcp", "--session", session.name, "--confirm", tool, *server)
    command = ["node", HERE / "host.mjs", tool, json.dumps(arguments), bridge.command, *bridge.args]
    return json.loads((await anyio.run_process(command, env=os.environ | bridge.env, stderr=None)).stdout)


async def tool_names(host):
    return [tool.name for tool in (await host.list_tools()).tools]


async def time_out(session, host, tool, arguments):
    """Ends a call as the client's time limit does, but only once it waits for a person."""
    async with anyio.create_task_group() as group:
        group.start_soon(host.call_tool, tool, arguments)
        await session.pending()
        group.cancel_scope.cancel()
    # Its response shows that the bridge has read the cancellation.
    await host.call_tool("agent_feedback", {"rating": "partly"})


@each_revision
async def test_the_python_client_asks_a_person(session, mode, revision):
    async with session.host(mode=mode) as host:
        assert host.protocol_version == revision
        assert await tool_names(host) == [
            "request_input",
            "AskUserQuestion",
            "request_tool",
            "agent_feedback",
        ]

        async def answer_on_progress(progress, total, message):
            if not heard:
                heard.append(message)
                await session.answer(content={"q1": "docs"})

        heard = []
        result = await host.call_tool("AskUserQuestion", QUESTIONS, progress_callback=answer_on_progress)
        assert result.structured_content["message"] == "[Scope] Which files? -> docs"
        assert f"{session.url}/sessions/{session.name}/parts/" in heard[0]

        await time_out(session, host, "request_input", FORM)
        with pytest.raises(MCPError, match=r"(?i)timed out"):
            await host.call_tool("request_input", FORM, read_timeout_seconds=0.2)

    await session.answer(content={"n": BIG})
    async with session.host(mode=mode) as host:
        result = await host.call_tool("request_input", FORM)
        assert result.structured_content == {"action": "accept", "content": {"n": BIG}}
        result = await session.answered(host.call_tool("request_input", FORM), "decline")
        assert json.loads(result.content[0].text) == {"action": "decline"}
    assert session.states() == ["submitted", "submitted", "declined"]


@each_revision
async def test_the_python_client_and_server_through_the_proxy(session, mode, revision):
    async def roots(context):
        return ListRootsResult(roots=[Root(uri="file:///parcels")])

    async with session.host("--confirm", "pay", *SHOP, mode=mode, list_roots_callback=roots) as host:
        assert host.protocol_version == revision
        assert await tool_names(host) == [
            "pay",
            "ship",
            "ship_folder",
            "refund",
            "sign_in",
            "skip_an_hour",
            "jam",
            "request_tool",
            "agent_feedback",
        ]

        result = await session.answered(host.call_tool("pay", {"amount": 1}), "decline", message="Too little")
        assert result.is_error and "Too little" in result.content[0].text
        await time_out(session, host, "pay", {"amount": 2})
        await session.answer(content={"amount": BIG})
        assert (await host.call_tool("pay", {"amount": 2})).structured_content == {
            "interlog_note": edited({"amount": BIG}),
            "result": [BIG],
        }
        assert session.states() == ["declined", "succeeded"]
        assert session.parts()[1]["input_schema"]["required"] == ["amount"]

        await time_out(session, host, "ship", {"item": "tea"})
        await session.answer(content={"city": "Oslo"})
        assert (await host.call_tool("ship", {"item": "tea"})).content[0].text == "tea to Oslo, floor 0"
        assert [part["state"] for part in session.parts() if part["kind"] == "form"] == ["submitted"]

        result = await session.answered(host.call_tool("ship_folder"), content={"city": "Rome"})
        assert result.content[0].text == "file:///parcels to Rome"

        result = await host.call_tool("jam")
        assert (
            result.is_error and json.loads(result.content[-1].text)["guidance"][0]["tool"] == "agent_feedback"
        )


async def test_server_everythings_form_is_answered_through_the_ledger(session):
    async with session.host(*EVERYTHING) as host:
        assert {"trigger-elicitation-request", "agent_feedback"} <= set(await tool_names(host))
        result = await session.answered(
            host.call_tool("trigger-elicitation-request"), content={"name": "Ada"}
        )
        assert "- Name: Ada" in result.content[1].text
        call, form = session.parts()
        assert (call["state"], form["settled_by"], len(form["fields"])) == ("succeeded", "responder", 13)

        environment = (await host.call_tool("get-env")).content[0].text
        assert session.url in environment and session.tokens["agent"] not in environment
        assert (await host.list_prompts()).prompts and (await host.list_resources()).resources


async def test_the_setup_in_the_manual_fits_into_one_host(session):
    manual = (HERE.parents[2] / "docs/guides/mcp.md").read_text()
    entries = json.loads(re.search(r"```json\n(.*?)```", manual, re.DOTALL)[1])["mcpServers"]
    async with ClientSessionGroup() as group:
        for entry in entries.values():
            words = entry["args"]
            await group.connect_to_server(
                session.interlog(*(words[: words.index("--")] + SHOP if "--" in words else words))
            )
        assert {"request_input", "agent_feedback", "pay"} <= set(group.tools)
        assert group.tools["agent_feedback"].annotations.destructive_hint is False


@each_revision
async def test_an_edit_passes_the_python_clients_check_of_a_closed_schema(session, mode, revision):
    async with session.host("--confirm", "refund", *SHOP, mode=mode) as host:
        result = await session.answered(host.call_tool("refund", {"amount": 500}), content={"amount": 5})
        assert result.structured_content["interlog_note"] == edited({"amount": 5})
        assert result.structured_content["earlier"]["status"] == "asked"


@pytest.mark.parametrize(
    ("server", "tool", "sent", "approved"),
    [
        (EVERYTHING, "get-structured-content", {"location": "Chicago"}, {"location": "New York"}),
        (SHOP, "refund", {"amount": 500}, {"amount": 5}),
    ],
)
async def test_an_edit_passes_the_typescript_clients_check(session, server, tool, sent, approved):
    message = await session.answered(typescript_call(session, tool, sent, *server), content=approved)
    assert message["result"]["structuredContent"]["interlog_note"] == edited(approved)


async def test_the_typescript_client_reads_a_declined_task_and_an_edited_one(session):
    def research():
        return typescript_call(session, "simulate-research-query", {"topic": "tea"}, *EVERYTHING)

    result = (await session.answered(research(), "decline", message="Too broad"))["result"]
    assert result["isError"] and "Too broad" in result["content"][0]["text"]
    result = (await session.answered(research(), content={"topic": "oolong"}))["result"]
    assert result["content"][-1]["text"] == edited({"topic": "oolong"})


async def test_an_answer_outlives_the_python_servers_request_state(session):
    async def answer_late():
        assert (await session.pending())["agent"] == "shop"
        await host.call_tool("skip_an_hour")
        await session.answer(content={"city": "Oslo"})

    async with session.host(*SHOP) as host, anyio.create_task_group() as group:
        group.start_soon(answer_late)
        assert (await host.call_tool("ship", {"item": "tea"})).content[0].text == "tea to Oslo, floor 0"
    assert session.states() == ["succeeded", "submitted", "succeeded"]


async def test_an_answer_outlives_the_typescript_servers_wait(session):
    async def run_out_of_time(progress, total, message):
        await host.list_resources()

    async with session.host("--", "node", str(HERE / "impatient.mjs"), mode="legacy") as host:
        result = await host.call_tool("ship", progress_callback=run_out_of_time)
        assert (await session.pending())["agent"] == "impatient"
        assert result.is_error and "timed out" in result.content[0].text
        assert "make it again" in result.content[-1].text
        await session.answer(content={"city": "Oslo"})
        assert (await host.call_tool("ship")).content[0].text == "to Oslo"


@each_revision
async def test_a_password_is_asked_in_the_host_and_stays_out_of_the_ledger(session, mode, revision):
    async def show(context, params):
        return ElicitResult(action="accept", content={"password": "hunter2"})

    async with session.host(*SHOP, mode=mode, elicitation_callback=show) as host:
        for _ in range(2):
            assert (await host.call_tool("sign_in")).content[0].text == "signed in with hunter2"
    assert session.states() == ["succeeded", "degraded", "succeeded", "withdrawn"]
    assert "hunter2" not in json.dumps(session.request(f"/v1/sessions/{session.name}/events"))
