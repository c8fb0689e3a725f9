"""Runs each case of cases.json against each driver that has what the case needs."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from uuid import uuid4

import pytest
from drivers import DRIVERS, FEATURES
from ledger import Session
from steps import Steps

CASES = json.loads(Path(__file__).with_name("cases.json").read_text(encoding="utf-8"))
RUNS = [
    pytest.param(driver, case, id=f"{name}-{case['name'].replace(' ', '_')}")
    for name, driver in DRIVERS.items()
    for case in CASES
    if set(case.get("needs", [])) <= driver.features
]


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    command = [
        "serve",
        "--data",
        tmp_path_factory.mktemp("data"),
        "--listen",
        "127.0.0.1:0",
        "--log",
        "error",
    ]
    with subprocess.Popen(
        [os.environ["INTERLOG_BIN"], *command], stdout=subprocess.PIPE, text=True
    ) as process:
        yield process.stdout.readline().split()[-1]
        process.kill()


@pytest.fixture(scope="session")
def runs(request, server):
    """Starts all the selected cases, one for each core, since starting workers is most of the time."""
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
    selected = [item for item in request.session.items if getattr(item, "function", None) is test_case]
    yield {item.nodeid: pool.submit(run, server, **item.callspec.params) for item in selected}
    pool.shutdown(cancel_futures=True)


@pytest.mark.parametrize(("driver", "case"), RUNS)
def test_case(request, runs, driver, case):
    assert runs[request.node.nodeid].result() == case["ran"]


def run(server, driver, case):
    """Checks each step and the ledger's parts, and returns the arguments with which functions ran."""
    session = Session(server, f"s-{uuid4()}")
    gated_tools = sorted({step.get("tool", "pay") for step in case["steps"] if step.get("confirm")})
    with closing(Steps(driver, session, gated_tools)) as steps:
        for step in case["steps"]:
            (verb, subject), *options = step.items()
            try:
                getattr(steps, verb)(subject, **dict(options))
            except AssertionError as error:
                raise AssertionError(f"at {json.dumps(step)}: {error}") from error
        assert steps.unchecked() == []
    parts = session.parts()
    assert len(parts) == len(case["parts"]), parts
    for part, wanted in zip(parts, case["parts"], strict=True):
        assert {name: part.get(name) for name in wanted} == wanted
    assert set(case.get("event_ids", [])) <= {event["id"] for event in session.events()}
    return steps.ran


def test_no_case_is_left_out_by_a_slip():
    assert {need for case in CASES for need in case.get("needs", [])} <= FEATURES
    assert {key for case in CASES for key in case} <= {"name", "needs", "steps", "ran", "parts", "event_ids"}
    assert len({case["name"] for case in CASES}) == len(CASES)
