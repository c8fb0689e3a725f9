"""The official clients and servers, with Streamable HTTP on either side of the bridge."""

import json
import os
import socket
import subprocess
import sys
from contextlib import asynccontextmanager

import anyio
import httpx2
import pytest
from conftest import PATIENCE
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ListRootsResult, Root
from test_peers import BIG, EVERYTHING, FORM, HERE, SHOP, each_revision, edited, time_out

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def remote_shop():
    with socket.create_server(("127.0.0.1", 0)) as port:
        app = ["--app-dir", HERE, "--factory", "shop:shop.streamable_http_app", "--log-level", "warning"]
        command = [sys.executable, "-m", "uvicorn", *app, "--fd", str(port.fileno())]
        with subprocess.Popen(command, pass_fds=[port.fileno()]) as server:
            yield ["--url", f"http://127.0.0.1:{port.getsockname()[1]}/mcp"]
            server.kill()


@asynccontextmanager
async def host_by_url(session, *arguments, **options):
    headers = {"authorization": f"Bearer {session.tokens['agent']}"}
    with session.listener(*arguments) as url:
        async with (
            httpx2.AsyncClient(headers=headers, timeout=PATIENCE, trust_env=False) as http,
            Client(streamable_http_client(url, http_client=http), **options) as host,
        ):
            yield host


async def roots(context):
    return ListRootsResult(roots=[Root(uri="file:///parcels")])


@each_revision
async def test_the_python_client_asks_a_person_by_url(session, mode, revision):
    async def answer_on_progress(progress, total, message):
        if not heard:
            heard.append(message)
            await session.answer(content={"n": BIG})

    heard = []
    async with host_by_url(session, mode=mode) as host:
        assert host.protocol_version == revision
        await time_out(session, host, "request_input", FORM)
        result = await host.call_tool("request_input", FORM, progress_callback=answer_on_progress)
        assert result.structured_content == {"action": "accept", "content": {"n": BIG}}
    assert f"/sessions/{session.name}/parts/" in heard[0]
    assert session.states() == ["submitted"]


@each_revision
@pytest.mark.parametrize("sides", ["host", "server", "both"])
async def test_the_python_client_and_server_with_http_on(session, remote_shop, sides, mode, revision):
    flags = ["--confirm", "pay", *(SHOP if sides == "host" else remote_shop)]
    options = {"mode": mode, "list_roots_callback": roots}
    connecting = (
        session.host(*flags, **options) if sides == "server" else host_by_url(session, *flags, **options)
    )
    async with connecting as host:
        assert host.protocol_version == revision
        result = await session.answered(host.call_tool("pay", {"amount": 1}), "decline", message="Too little")
        assert result.is_error and "Too little" in result.content[0].text

        await time_out(session, host, "pay", {"amount": 2})
        result = await session.answered(host.call_tool("pay", {"amount": 2}), content={"amount": BIG})
        assert set(result.structured_content["result"]) == {BIG}
        assert result.content[-1].text == edited({"amount": BIG})

        result = await session.answered(host.call_tool("ship_folder"), content={"city": "Oslo"})
        assert result.content[0].text == "file:///parcels to Oslo"
    assert session.states() == ["declined", "succeeded", "succeeded", "submitted"]


async def test_the_typescript_client_runs_an_edited_call_by_url(session):
    tool, approved = "get-structured-content", {"location": "New York"}
    with session.listener("--confirm", tool, *EVERYTHING) as url:
        command = ["node", HERE / "host.mjs", tool, json.dumps({"location": "Chicago"}), url]
        host = anyio.run_process(command, env=os.environ | session.environment(), stderr=None)
        message = json.loads((await session.answered(host, content=approved)).stdout)
    assert message["result"]["structuredContent"]["interlog_note"] == edited(approved)
