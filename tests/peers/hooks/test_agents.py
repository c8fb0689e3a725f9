"""The real agents, with the hook as `interlog hook install` sets it up."""

import json
import os
import subprocess
import time
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from agents import REPLY, Codex, Gemini

BINARY = os.environ["INTERLOG_BIN"]
POLICY = """
[[rule]]
name = "writing"
when = "args.command.contains('>>')"
then = "ask"
"""


class Ledger:
    def __init__(self, folder):
        command = [BINARY, "serve", "--data", folder / "data", "--listen", "127.0.0.1:0", "--log", "error"]
        self.process = subprocess.Popen(command, env={}, stdout=subprocess.PIPE, text=True)
        self.url, self.headers = self.process.stdout.readline().split()[-1], {}

    def stop(self):
        self.process.kill()
        self.process.wait()

    def call(self, path, body=None, method=None):
        request = Request(f"{self.url}/v1/{path}", body and body.encode(), self.headers, method=method)
        with build_opener(ProxyHandler({})).open(request, timeout=60) as reply:
            return json.load(reply)

    def install(self, agent, *flags):
        command = [BINARY, "hook", "install", agent.name, "--server", self.url, *flags]
        done = subprocess.run(command, env=agent.environment, capture_output=True, text=True, check=True)
        self.headers = {"authorization": f"Bearer {done.stdout.split()[0]}"}

    def answer(self, agent, action, command=None, **more):
        """Answers the next call that waits, and returns its session."""
        deadline = time.monotonic() + 120
        while not (parts := self.call("pending")["parts"]):
            assert time.monotonic() < deadline and agent.process.poll() is None, "no call waits"
            time.sleep(0.05)
        session = f"sessions/{quote(parts[0]['session'], safe='')}"
        edit = {"content": parts[0]["args"] | {"command": command}} if command else {}
        answer = {"type": "answer", "data": {"part": parts[0]["part"], "action": action} | edit | more}
        self.call(f"{session}/events", json.dumps({"events": [answer]}))
        return session


@pytest.fixture
def ledger(tmp_path):
    ledger = Ledger(tmp_path)
    yield ledger
    ledger.stop()


@pytest.fixture(params=[Codex, Gemini])
def agent(request, tmp_path):
    agent = request.param(tmp_path)
    yield agent
    agent.stop()


def test_only_what_is_approved_runs_and_the_turn_is_on_record(agent, ledger):
    ledger.install(agent)
    ledger.call("policy", POLICY, "PUT")
    agent.start(
        "Write the file", *(f"echo {word} >> out" for word in ("approved", "asked", "rejected")), "cat out"
    )
    ledger.answer(agent, "accept")
    ledger.answer(agent, "accept", "echo edited >> out")
    session = ledger.answer(agent, "decline", message="Not on a Friday")

    assert "Not on a Friday" in agent.finish()
    assert (agent.project / "out").read_text() == "approved\nedited\n"
    view = ledger.call(session)
    assert view["session"].startswith(f"{agent.name}/") and view["turns"][0]["text"] == "Write the file"
    assert [part.get("state") or part["text"].strip() for part in view["parts"]] == [
        "succeeded",
        "succeeded",
        "declined",
        "succeeded",
        REPLY,
    ]
    assert "edited" in json.dumps(view["parts"][3]["output"])


def test_with_the_ledger_gone_no_call_runs_even_if_the_shell_prints_a_greeting(agent, ledger):
    ledger.install(agent)
    (agent.home / "greeting").write_text("echo hello")
    agent.environment["BASH_ENV"] = str(agent.home / "greeting")
    ledger.stop()
    agent.start("Write the file", "echo unchecked >> out")
    assert "cannot reach the ledger" in agent.finish()
    assert not (agent.project / "out").exists()


@pytest.mark.parametrize("agent", [Codex], indirect=True)
def test_its_own_permission_prompts_are_answered_in_the_inbox(agent, ledger):
    ledger.install(agent, "--prompts")
    agent.more_arguments = {"sandbox_permissions": "require_escalated", "justification": "It writes"}
    agent.start("Write the file", "echo allowed >> out", "echo refused >> out")
    ledger.answer(agent, "accept")
    session = ledger.answer(agent, "decline", message="Not on a Friday")

    assert "Not on a Friday" in agent.finish()
    assert (agent.project / "out").read_text() == "allowed\n"
    states = [part.get("state") for part in ledger.call(session)["parts"]]
    assert states == ["skipped", "succeeded", "skipped", "declined", None]
