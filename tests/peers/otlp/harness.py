"""A real ledger with tokens, and the exporter as a process."""

import hashlib
import json
import os
import subprocess
import time
from urllib.request import ProxyHandler, Request, build_opener

BINARY = os.environ["INTERLOG_BIN"]
PATIENCE = 90
# No variable of the developer's may point a test at another ledger, collector or proxy.
ENVIRONMENT = {"PATH": os.environ["PATH"]}


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)


def derived(kind, number, session):
    """An id, worked out as the docs say."""
    return hashlib.sha256(f"{kind}/{number}/{session}".encode()).digest()[: 16 if kind == "trace" else 8]


def event(type_, **data):
    return {"type": type_, "data": data}


def call(tool="search", **more):
    return event("tool_started", call_id="c", tool=tool, **more)


def end(ok=True, **more):
    return event("tool_ended", call_id="c", ok=ok, **more)


def question(text="Go on?"):
    return event("elicitation", call_id="q", kind="prompt", payload={"question": text})


def answer(part, text="yes"):
    return event("answer", part=part, action="accept", content={"answer": text})


class Ledger:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        self.tokens = {}
        for role in ("admin", "telemetry", "reader"):
            create = [BINARY, "token", "create", "--data", folder / "data", "--name", role, "--role", role]
            self.tokens[role] = subprocess.check_output(create, text=True, env=ENVIRONMENT).strip()
        self.serve("127.0.0.1:0")

    def serve(self, address):
        serve = [BINARY, "serve", "--data", self.folder / "data", "--listen", address, "--heartbeat", "1s"]
        self.server = subprocess.Popen(serve, stdout=subprocess.PIPE, text=True, env=ENVIRONMENT)
        self.processes.append(self.server)
        self.url = self.server.stdout.readline().split()[-1]

    def request(self, method, path, body=None, token=None):
        token = token or self.tokens["admin"]
        headers = {"authorization": f"Bearer {token}", "content-type": "application/json"}
        request = Request(self.url + path, body and json.dumps(body).encode(), headers, method=method)
        return build_opener(ProxyHandler({})).open(request, timeout=PATIENCE)

    def append(self, session, *events, token=None):
        self.request("POST", f"/v1/sessions/{session}/events", {"events": events}, token).close()

    def token(self, name, role):
        with self.request("POST", "/v1/tokens", {"name": name, "role": role}) as reply:
            return json.load(reply)["token"]

    def run(self, *arguments):
        """A command's output, as the admin."""
        env = {**ENVIRONMENT, "INTERLOG_SERVER": self.url, "INTERLOG_TOKEN": self.tokens["admin"]}
        return subprocess.check_output([BINARY, *arguments], text=True, env=env)

    def behind(self, checkpoint):
        """How many events a reader that starts at the checkpoint gets."""
        with self.request("GET", f"/v1/tail?checkpoint={checkpoint}") as lines:
            frames = (json.loads(line[5:]) for line in lines if line.startswith(b"data:"))
            count = 0
            while "caught_up" not in (frame := next(frames)):
                count += "event" in frame
            return count

    def spawn(self, command, role="telemetry", **variables):
        log = self.folder / f"{len(self.processes)}.log"
        env = {**ENVIRONMENT, "INTERLOG_SERVER": self.url, "INTERLOG_TOKEN": self.tokens[role], **variables}
        with log.open("w") as file:
            process = subprocess.Popen(command, env=env, stdout=file, stderr=file)
        process.log = log.read_text
        self.processes.append(process)
        return process

    def exporter(self, receiver, *flags, **variables):
        collector = ["--endpoint", receiver.endpoint, "--protocol", receiver.protocol]
        return self.spawn([BINARY, "otlp", *collector, *flags], **variables)

    def export(self, receiver, *flags, exit_code=0, **variables):
        """Exports what is stored, and returns the log."""
        exporter = self.exporter(receiver, "--no-follow", *flags, **variables)
        assert exporter.wait(PATIENCE) == exit_code, exporter.log()
        return exporter.log()
