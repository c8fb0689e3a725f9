import fcntl
import json
import os
import pty
import shlex
import shutil
import signal
import subprocess
import termios

import pytest
from conftest import PATIENCE, package

LAUNCHER = "node_modules/.bin/interlog"


@pytest.fixture(scope="module", autouse=True)
def project(user):
    (user.folder / "package.json").write_text('{"type": "module"}')
    install = ["npm", "install", "--no-audit", "--no-fund", "--loglevel=error"]
    user.run(*install, "--prefer-offline", package("interlog-[0-9]*.tgz"))
    # No registry is asked for the other platforms' packages.
    user.run(*install, "--offline", package("interlog-cli-[0-9]*.tgz"), package("interlog-cli-[a-z]*.tgz"))


@pytest.fixture(scope="module")
def server(user):
    with user.start(LAUNCHER, "serve", "--listen", "127.0.0.1:0", "--log", "error") as process:
        try:
            yield ["--server", process.stdout.readline().split()[-1]]
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.fixture
def ask(user, server, request):
    """Starts `interlog ask`, and returns it once it waits, with a function that gives its part."""
    session = request.node.name

    def part():
        return json.loads(user.run(LAUNCHER, "show", session, "--json", *server))["parts"][0]

    def ask(**options):
        command = [LAUNCHER, "ask", "--confirm", "Deploy?", "--session", session, *server]
        asking = user.start(*command, stderr=subprocess.PIPE, **options)
        request.addfinalizer(asking.terminate)
        assert any("/parts/" in line for line in asking.stderr)
        return asking, part

    return ask


def test_npx_runs_the_demo(user):
    user.sees_the_demo("npx", "--offline", "interlog")


def test_the_fixture_of_the_guide_finds_the_binary(user):
    user.copies("js", "refund.test.js")
    assert "# pass 1" in user.run("node", "--test", "--test-reporter=tap", "refund.test.js")


def test_the_launcher_exits_as_the_binary_does(user, server, ask):
    asking, part = ask()
    user.run(LAUNCHER, "answer", part()["session"], str(part()["part"]), "--decline", *server)
    assert asking.wait(PATIENCE) == 3


@pytest.mark.parametrize(
    ("sent", "code", "state"),
    [("SIGINT", 130, "withdrawn"), ("SIGTERM", 143, "withdrawn"), ("SIGHUP", -signal.SIGHUP, "pending")],
)
def test_the_launcher_passes_signals_on(ask, sent, code, state):
    asking, part = ask()
    asking.send_signal(signal.Signals[sent])
    # The pipes close only once the binary has gone too.
    asking.communicate(timeout=PATIENCE)
    assert (asking.returncode, part()["state"]) == (code, state)


@pytest.mark.parametrize("is_typed", [True, False])
def test_an_interrupt_in_a_terminal_withdraws_the_question(ask, is_typed):
    keyboard, terminal = pty.openpty()
    asking, part = ask(
        stdin=terminal, start_new_session=True, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    )
    if is_typed:
        os.write(keyboard, b"\x03")
    else:
        asking.send_signal(signal.SIGINT)
    assert (asking.wait(PATIENCE), part()["state"]) == (130, "withdrawn")


def test_a_hook_names_the_binary_and_not_the_launcher(user, server):
    install = ["hook", "install", "claude", "--settings", "settings.json", "--record-only", *server]
    user.run("npx", "--offline", "interlog", *install)
    hooks = json.loads((user.folder / "settings.json").read_text())["hooks"]
    [binary] = (user.folder / "node_modules").glob("interlog-cli-*/interlog")
    assert shlex.split(hooks["PreToolUse"][0]["hooks"][0]["command"])[0] == str(binary.resolve())


def test_a_missing_binary_is_named(user, tmp_path):
    alone = shutil.copy(user.folder / LAUNCHER, tmp_path / "interlog.cjs")
    launcher = user.start("node", alone, stderr=subprocess.PIPE)
    assert "is not installed" in launcher.communicate()[1] and launcher.returncode == 1
