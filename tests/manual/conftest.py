import os
from contextlib import closing
from pathlib import Path

import pytest
from terminal import Terminal


@pytest.fixture
def terminal(tmp_path):
    """A shell in an empty folder, in which nothing of the checkout is installed."""
    outer = {name: value for name, value in os.environ.items() if not name.startswith(("INTERLOG", "PYTHON"))}
    built = {name: os.path.abspath(os.environ[name]) for name in ["INTERLOG_BIN", "INTERLOG_PACKAGES"]}
    own = {
        "TMPDIR": str(tmp_path),
        "PATH": f"{Path(__file__).parent}:{outer['PATH']}",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    }
    with closing(Terminal(tmp_path, outer | built | own)) as terminal:
        yield terminal


@pytest.fixture
def served(terminal):
    """The same, with the command and an open ledger."""
    terminal.type('interlog() { "$INTERLOG_BIN" "$@"; }')
    terminal.type("interlog serve 2> serve.log &", lines=1)
    return terminal
