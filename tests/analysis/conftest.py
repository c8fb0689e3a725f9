"""A real ledger with a seeded history, for DuckDB to read."""

import json
import os
import random
import subprocess
import urllib.request
from contextlib import contextmanager

import pytest

TOOLS = ["search", "read_file", "=cmd|' /C calc'!A0", "'quoted", 'é,"\n日本']
QUESTIONS = [
    ("prompt", {"question": "Which?"}, {"answer": "This"}),
    ("form", {"message": "Sure?", "requestedSchema": {"properties": {}}}, {}),
    ("url", {"message": "Sign in", "url": "https://example.com"}, None),
]
UNREADABLE = [{"message": "m"}, {"message": "m", "requestedSchema": {"properties": {"password": {}}}}]


class Ledger:
    def __init__(self, url, folder, token=None):
        self.url, self.folder, self.token = url, folder, token
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("INTERLOG_")}
        self.environment = {**inherited, "INTERLOG_SERVER": url} | (
            {"INTERLOG_TOKEN": token} if token else {}
        )

    def with_token(self, name, role):
        """The same ledger, as the holder of a new token."""
        token = self.run("token", "create", "--server", self.url, "--name", name, "--role", role)
        return Ledger(self.url, self.folder, token.strip())

    def run(self, *arguments):
        command = [os.path.abspath(os.environ["INTERLOG_BIN"]), *arguments]
        return subprocess.check_output(command, cwd=self.folder, env=self.environment, text=True)

    def append(self, session, event_type, /, **data):
        body = json.dumps({"events": [{"type": event_type, "data": data}]}).encode()
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        request = urllib.request.Request(f"{self.url}/v1/sessions/{session}/events", body, headers)
        with urllib.request.urlopen(request) as reply:
            return json.load(reply)["results"][0]


def end(ledger, session, part, rng):
    outcome = rng.choice(
        [{}] * 5 + [{"ok": False, "error": "-1"}] * 2 + [{"skipped": True}, {"cancelled": True}]
    )
    duration = rng.choice([None, rng.randrange(10), rng.randrange(100_000)])
    ledger.append(session, "tool_ended", part=part, duration_ms=duration, **{"ok": True, **outcome})


def open_part(ledger, session, rng):
    """Opens a call or a question, and returns what settles it."""
    roll = rng.random()
    if roll < 0.5:
        part = ledger.append(session, "tool_started", call_id="c", tool=rng.choice(TOOLS))["part"]
        return lambda: end(ledger, session, part, rng)
    if roll < 0.75:
        call = {"tool": rng.choice(TOOLS[:3]), "args": {"n": rng.randrange(2)}, "reuse_approval": True}
        opened = ledger.append(session, "tool_started", call_id="g", require_confirmation=True, **call)
        content = rng.choice([None, None, {"n": 7}])
    else:
        kind, payload, content = (
            rng.choice(QUESTIONS) if roll < 0.95 else ("form", rng.choice(UNREADABLE), None)
        )
        opened = ledger.append(session, "elicitation", call_id="q", kind=kind, payload=payload)

    def settle():
        if opened["state"] != "pending":
            return
        action = rng.choice(["accept", "accept", "accept", "decline", "cancel"])
        given = content if action == "accept" else None
        state = ledger.append(session, "answer", part=opened["part"], action=action, content=given)["state"]
        if state == "approved":
            ledger.append(session, "tool_claimed", part=opened["part"], args=given)
            end(ledger, session, opened["part"], rng)

    return settle


def play(ledger):
    rng = random.Random(8)
    for session in ["a1", "a2", "b1"]:
        for _ in range(8):
            ledger.append(session, "turn_started", supersede=True)
            settlers = [open_part(ledger, session, rng) for _ in range(12)]
            for settle in rng.sample(settlers, 10):
                settle()
    # Each number of samples puts the percentiles at another rank.
    for samples in [1, 2, 3, 19, 20, 21, 40]:
        for _ in range(samples):
            part = ledger.append("ranks", "tool_started", call_id="c", tool=f"n{samples}")["part"]
            ledger.append("ranks", "tool_ended", part=part, ok=True, duration_ms=rng.randrange(10**6))
    ledger.append("ranks", "tool_started", call_id="c", tool="longest")
    ledger.append("ranks", "tool_ended", call_id="c", ok=True, duration_ms=2**64 - 1)


@contextmanager
def serving(folder):
    command = [os.environ["INTERLOG_BIN"], "serve", "--data", folder / "data", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield Ledger(server.stdout.readline().split()[-1], folder)
        finally:
            server.kill()


@pytest.fixture(scope="session")
def ledger(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("analysis")) as ledger:
        play(ledger)
        yield ledger


@pytest.fixture
def empty(tmp_path):
    with serving(tmp_path) as ledger:
        yield ledger
