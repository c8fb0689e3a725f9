"""The package as users install it, outside the checkout, running its examples against the real binary."""

import json
import os
import queue
import shutil
import subprocess
import sys
import sysconfig
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from standardwebhooks import Webhook
from support import HOOK_SECRET, PATIENCE, Person, background, fetch

from interlog import Ledger, read_notice

HERE = Path(__file__).parent
SDK = HERE.parents[1]
CHANNEL = """
[[channel]]
name = "wake"
type = "webhook"
url = "http://127.0.0.1:{port}/hook"
secret_env = "HOOK_SECRET"
on = ["part.waiting", "part.settled"]
values = true
"""


def call(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def install(folder, requirement):
    """A new environment that has only the requirement. Returns its Python."""
    python = folder / "venv/bin/python"
    call(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    pinned = ["--constraint", SDK / "requirements/newest.txt"]
    call(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", *pinned, requirement)
    return python


def lend_frameworks(python):
    """Lets an environment import the frameworks that this one has, which has no `interlog`."""
    packages = call(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip()
    Path(packages, "frameworks.pth").write_text(sysconfig.get_path("purelib"))
    return python


@pytest.fixture(scope="module", autouse=True)
def bytecode_is_kept():
    """Compiling the frameworks again for each process would take most of the suite's time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, SDK)  # By way of the sdist.
    python = install(folder, *folder.glob("*.whl"))
    check = "import interlog, importlib.resources as r; assert (r.files(interlog) / 'py.typed').is_file()"
    call(python, "-c", check, cwd=folder)
    return lend_frameworks(python)


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    folder = tmp_path_factory.mktemp("git")
    shutil.copytree(SDK, folder / "repo/clients/python", ignore=shutil.ignore_patterns("__pycache__"))
    git = ["git", "-C", folder / "repo", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "Copy"]):
        call(*git, *command)
    return lend_frameworks(install(folder, f"git+file://{folder}/repo#subdirectory=clients/python"))


@pytest.fixture(params=["from_wheel", "from_git"])
def python(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def ledger(own_server, tmp_path, monkeypatch):
    shutil.copytree(SDK / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("INTERLOG_SERVER", own_server.url)
    with Ledger() as ledger:
        yield ledger


def test_the_first_example_asks_pays_and_replays(python, ledger):
    script, session, result = ["refund.py"], "ticket-42", "{'paid': 12.0}"
    person = Person(ledger, session)
    with subprocess.Popen([python, *script], stdout=subprocess.PIPE, text=True) as first:
        try:
            person.answer(content={"amount": 12})
            person.answer()
            paying, outcome = first.communicate(timeout=PATIENCE)[0].splitlines()[-2:]
        finally:
            first.kill()
    assert (paying[:9], outcome) == ("paying 12", result)
    last_seq = ledger.session(session).view().last_seq
    assert call(python, *script, timeout=PATIENCE).splitlines() == [result]
    assert ledger.session(session).view().last_seq == last_seq


def test_the_snippet_in_the_manual_is_the_example():
    def code(text):
        lines = (line.split("#")[0].rstrip() for line in text.splitlines())
        return [line for line in lines if "turn" in line.replace("return", "")]

    for page in (SDK / "README.md", SDK / "../../docs/guides/python.md"):
        snippet = page.read_text().split("```python")[1].split("```")[0]
        assert code(snippet) == code((SDK / "examples/refund.py").read_text())


def test_the_langgraph_example_pauses_and_resumes(python, ledger):
    assert call(python, "langgraph_refund.py", "t").endswith("/sessions/t/parts/2\n")
    Person(ledger, "t").answer(content={"amount": 30})
    assert call(python, "langgraph_refund.py", "t") == "paid 30\n"
    assert Path("payments.txt").read_text() == "t:2 30\n"


def deliver(python, body, headers):
    """The status and the payments of one delivery. It gets a process of its own, as on a serverless host."""
    variables = os.environ | {"PORT": "0"}
    with subprocess.Popen([python, "wake.py"], stdout=subprocess.PIPE, text=True, env=variables) as hook:
        try:
            status, _ = fetch(hook.stdout.readline().strip(), body, headers)
        finally:
            hook.kill()
        return status, [line for line in hook.stdout if line.startswith("paying")]


@pytest.fixture
def webhooks(ledger, own_server, tmp_path, monkeypatch):
    """Starts the ledger again with a notifier. Gives the body and the headers of each new notice."""
    received, ids = queue.Queue(), set()

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            if self.headers["webhook-id"] not in ids:
                ids.add(self.headers["webhook-id"])
                received.put(
                    (body, {name: value for name, value in self.headers.items() if "webhook" in name})
                )
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        background(receiver.serve_forever)
        (tmp_path / "notify.toml").write_text(CHANNEL.format(port=receiver.server_port))
        monkeypatch.setenv("HOOK_SECRET", HOOK_SECRET)
        own_server.stop()
        own_server.flags += ("--notify", tmp_path / "notify.toml")
        own_server.start()
        yield lambda: received.get(timeout=PATIENCE)
        receiver.shutdown()


def test_the_wake_example_exits_and_pays_once_though_each_notice_comes_twice(from_wheel, ledger, webhooks):
    session, payments = ledger.session("refunds/7"), []
    assert call(from_wheel, "wake.py", "7").endswith("/parts/2\n")
    for amount in (50, 40):
        waiting = read_notice(*webhooks(), HOOK_SECRET)
        assert (waiting.type, waiting.data.values) == ("part.waiting", session.part(waiting.data.part))
        ledger.answer(waiting.data.values, "accept", {"amount": amount})
        body, headers = webhooks()
        assert Webhook(HOOK_SECRET).verify(body, headers)["type"] == "part.settled"
        last_seq = session.view().last_seq
        assert deliver(from_wheel, body + b" ", headers) == (400, [])
        assert session.view().last_seq == last_seq
        for join in [background(deliver, from_wheel, body, headers) for _ in range(2)]:
            status, paid = join()
            assert status == 204
            payments += paid
    assert payments == ["paying 40\n"]
    view = session.view()
    said = "Refunded. Your receipt is refunds/7:4."
    assert [part.state or part.text for part in view.parts] == ["submitted", "succeeded", said]
    assert view.turns[0].ended_at


def scenario(python, name):
    shutil.copy(HERE / "workers.py", ".")
    return json.loads(call(python, "workers.py", name))


def test_two_langgraph_workers_that_resume_one_approval_pay_once(from_wheel, ledger):
    found = scenario(from_wheel, "race")
    assert (found["early"][:7], found["payments"], found["claims_sent"]) == ("waiting", 1, 2)
    assert sorted(found["outcomes"]) in (["paid 40", "paid 40"], ["paid 40", "unknown"])


def test_a_langgraph_worker_killed_at_each_step_never_pays_twice(from_wheel, ledger):
    runs = scenario(from_wheel, "kill")
    assert {run["approvals"] for run in runs} == {1}
    # Only a death between the claim and the recorded end leaves a doubt, with or without a payment.
    doubts = {(run["step"], run["payments"]) for run in runs if run["outcome"] == "unknown"}
    assert doubts == {("after ToolClaimed", 0), ("before pay", 0), ("after pay", 1), ("before ToolEnded", 1)}
    others = [run for run in runs if run["outcome"] != "unknown"]
    assert {(run["outcome"], run["payments"]) for run in others} == {("paid 40", 1)}
    steps = {"before TurnStarted", "after ToolStarted", "before ToolClaimed", "after ToolEnded", "after put"}
    assert steps <= {run["step"] for run in others}


@pytest.mark.parametrize("framework", ["langchain", "openai_agents", "pydantic_ai"])
def test_an_adapters_example_pays_once_wherever_it_is_killed(from_wheel, ledger, framework):
    for driver in ("workers.py", "deaths.py"):
        shutil.copy(HERE / driver, ".")
    # The step, what the next start says, the payments, and the calls that a person was asked about.
    expected = [
        ["while waiting", "Refunded 40.", 1, 1],
        ["before ToolClaimed", "Refunded 40.", 1, 1],
        ["after ToolClaimed", "unknown", 0, 1],
        ["before ToolEnded", "unknown", 1, 1],
        ["after ToolEnded", "Refunded 40.", 1, 1],
    ]
    runs = json.loads(call(from_wheel, "deaths.py", f"{framework}_refund"))
    assert runs == expected * 2  # Once where it waits in place, and once where it pauses.
