"""A real ledger, with its notifier within it."""

import json
import os
import socket
import subprocess
import time
from urllib.request import ProxyHandler, Request, build_opener

BINARY = os.environ["INTERLOG_BIN"]
PATIENCE = 90
# No variable of the developer's may point a test at another ledger, service or proxy.
ENVIRONMENT = {"PATH": os.environ["PATH"]}


def until(poll):
    deadline = time.monotonic() + PATIENCE
    while not (value := poll()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value


def fetch(url, body=None, method=None):
    data = body.encode() if isinstance(body, str) else body and json.dumps(body).encode()
    with build_opener(ProxyHandler({})).open(Request(url, data, method=method), timeout=PATIENCE) as reply:
        text = reply.read().decode()
        return json.loads(text) if "json" in reply.headers.get("content-type", "") else text


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def event(type_, **data):
    return {"type": type_, "data": data}


def gated(tool="refund", **args):
    return event("tool_started", call_id="c", tool=tool, args=args, require_confirmation=True)


class Ledger:
    def __init__(self, folder):
        self.folder, self.process, self.address = folder, None, "127.0.0.1:0"
        self.file, self.log = folder / "notify.toml", folder / "log"

    def configure(self, text, **secrets):
        self.file.write_text(text)
        self.environment = ENVIRONMENT | secrets
        return self

    def start(self):
        command = [BINARY, "serve", "--data", self.folder / "data", "--listen", self.address]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*command, "--notify", self.file], env=self.environment, stdout=subprocess.PIPE, stderr=log
            )
        line = self.process.stdout.readline().decode()
        assert line, self.log.read_text()
        self.url = line.split()[-1]
        self.address = self.url.removeprefix("http://")

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None

    def test(self):
        """Runs `notify --test`, with no ledger to reach."""
        command = [BINARY, "notify", self.file, "--test", "--server", f"http://127.0.0.1:{free_port()}"]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, check=False)

    def apply(self, policy):
        fetch(f"{self.url}/v1/policy", policy, "PUT")

    def append(self, session, *events):
        return fetch(f"{self.url}/v1/sessions/{session}/events", {"events": events})

    def part(self, session):
        return fetch(f"{self.url}/v1/sessions/{session}/parts/1")

    def channel(self):
        return fetch(f"{self.url}/v1/channels")["channels"][0]
