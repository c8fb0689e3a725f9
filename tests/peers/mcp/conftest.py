"""A real ledger with tokens, a person who answers over HTTP, and the official client as the host."""

import json
import os
import subprocess
import uuid
from contextlib import contextmanager
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

import anyio
import pytest
from mcp import Client, StdioServerParameters

BINARY = os.environ["INTERLOG_BIN"]
PATIENCE = 60


@contextmanager
def listening(*arguments, **variables):
    """Runs a command of Interlog's on a free port, and yields its URL."""
    command = [BINARY, arguments[0], "--listen", "127.0.0.1:0", *arguments[1:]]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | variables) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


class Session:
    def __init__(self, url, tokens):
        self.url, self.tokens, self.name = url, tokens, uuid.uuid4().hex

    def environment(self):
        return {"INTERLOG_SERVER": self.url, "INTERLOG_TOKEN": self.tokens["agent"]}

    def interlog(self, *arguments):
        return StdioServerParameters(command=BINARY, args=arguments, env=self.environment())

    def host(self, *arguments, **options):
        bridge = self.interlog("mcp", "--session", self.name, *arguments)
        return Client(bridge, read_timeout_seconds=PATIENCE, **options)

    @contextmanager
    def listener(self, *arguments):
        """The URL of a bridge for hosts with the agent's token. This becomes that token's session."""
        with listening("mcp", "--session", self.name, *arguments, INTERLOG_SERVER=self.url) as url:
            self.name += quote("/agent", safe="")
            yield url

    def request(self, path, body=None):
        headers = {"authorization": f"Bearer {self.tokens['responder']}", "content-type": "application/json"}
        request = Request(self.url + path, body and json.dumps(body).encode(), headers)
        with build_opener(ProxyHandler({})).open(request, timeout=PATIENCE) as response:
            return json.load(response)

    def parts(self):
        return self.request(f"/v1/sessions/{self.name}")["parts"]

    def states(self):
        return [part["state"] for part in self.parts()]

    async def pending(self):
        with anyio.fail_after(PATIENCE):
            while True:
                if parts := self.request(f"/v1/pending?session_prefix={self.name}")["parts"]:
                    return parts[0]
                await anyio.sleep(0.05)

    async def answer(self, action="accept", **data):
        data = {"part": (await self.pending())["part"], "action": action, **data}
        self.request(f"/v1/sessions/{self.name}/events", {"events": [{"type": "answer", "data": data}]})

    async def answered(self, call, action="accept", **data):
        """The result of a call whose one question gets this answer."""
        async with anyio.create_task_group() as group:
            group.start_soon(lambda: self.answer(action, **data))
            return await call


@pytest.fixture(scope="session")
def ledger(tmp_path_factory):
    data = ["--data", str(tmp_path_factory.mktemp("ledger"))]
    tokens = {
        role: subprocess.check_output(
            [BINARY, "token", "create", *data, "--name", role, "--role", role], text=True
        ).strip()
        for role in ("agent", "responder")
    }
    with listening("serve", *data) as url:
        yield url, tokens


@pytest.fixture(scope="session")
def open_ledger(tmp_path_factory):
    with listening("serve", "--data", str(tmp_path_factory.mktemp("open"))) as url:
        yield url


@pytest.fixture
def session(ledger):
    return Session(*ledger)


@pytest.fixture
def anyio_backend():
    return "asyncio"
