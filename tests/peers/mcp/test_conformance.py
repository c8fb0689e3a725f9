"""The official conformance suite, with the bridge as its server and as its client."""

import os
import re
import subprocess
import sys

import pytest
from conftest import listening
from test_peers import HERE

SUITE = ["node", HERE / "conformance.mjs"]
# In these the suite wants the server's questions for itself, and the bridge puts them to a person.
ASKING = {"tools-call-elicitation", "elicitation-sep1034-defaults", "elicitation-sep1330-enums"} | {
    f"input-required-result-{name}"
    for name in (
        "basic-elicitation",
        "ignore-extra-params",
        "missing-input-response",
        "multi-round",
        "multiple-input-requests",
        "non-tool-request",
        "request-state",
        "result-type",
        "tampered-state",
        "validate-input",
    )
}
# No revision requires these.
EXTRA = {"server-session-lifecycle", "http-header-validation", "http-custom-header-server-validation"}


@pytest.mark.parametrize(("revision", "count"), [("2025-11-25", 27 + 1), ("2026-07-28", 27 + 2)])
def test_the_bridge_as_a_server(open_ledger, tmp_path, revision, count):
    server = ["--max-sessions", "4", "--", sys.executable, HERE / "specimen.py"]
    with listening("mcp", "--session", revision, *server, INTERLOG_SERVER=open_ledger) as url:
        command = [*SUITE, "server", "--url", url, "--requirements", revision]
        report = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=False).stdout
    scored, unscored = report.split("Not scored")
    marks = {name: mark for mark, name in re.findall(r"^([✓✗]) ([\w-]+):", scored, re.MULTILINE)}
    left_out = ASKING | set(re.findall(r"[✓✗] ([\w-]+)", unscored)) - EXTRA
    assert [mark for name, mark in marks.items() if name not in left_out] == ["✓"] * count, report


@pytest.mark.parametrize(
    ("revision", "scenario"),
    [
        ("2025-11-25", "initialize"),
        ("2025-11-25", "tools_call"),
        ("2025-11-25", "elicitation-sep1034-client-defaults"),
        ("2026-07-28", "tools_call"),
        ("2026-07-28", "sep-2322-client-request-state"),
        ("2026-07-28", "request-metadata"),
        ("2026-07-28", "http-standard-headers"),
        ("2026-07-28", "http-custom-headers"),
        ("2026-07-28", "http-invalid-tool-headers"),
        ("2026-07-28", "json-schema-ref-no-deref"),
    ],
)
def test_the_bridge_as_a_client(open_ledger, tmp_path, revision, scenario):
    client = ["--command", f"{sys.executable} {HERE / 'examinee.py'}", "--timeout", "120000"]
    command = [*SUITE, "client", *client, "--spec-version", revision, "--scenario", scenario]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"INTERLOG_SERVER": open_ledger}, check=True)
