"""Runs the LangGraph example in worker processes that race or are killed, and prints what happened.

Workers are forked, which saves importing LangGraph each time. So this process never uses gRPC itself.
"""

import json
import multiprocessing
import os
import signal
import sys
import threading
from pathlib import Path

import langgraph_refund as example
from langgraph.checkpoint.sqlite import SqliteSaver

from interlog import Ledger, OutcomeUnknown
from interlog._connection import Connection

FORK = multiprocessing.get_context("fork")


def start(function, *args):
    """Returns a function that waits for the process, and gives its result or `None` if it was killed."""
    results = FORK.SimpleQueue()
    process = FORK.Process(target=lambda: results.put(function(*args)), daemon=True)
    process.start()

    def join():
        process.join(120)
        assert process.exitcode in (0, -signal.SIGKILL), process.exitcode
        return None if process.exitcode else results.get()

    return join


def work(ticket, at_step=lambda step: None):
    """The example, calling `at_step` before and after each append, checkpoint and payment."""
    append = Connection.append

    async def stepped_append(self, session, events, *guards):
        (event,) = events
        name = type(getattr(event, "data", event)).__name__
        at_step(f"before {name}")
        result = await append(self, session, events, *guards)
        at_step(f"after {name}")
        return result

    def step(owner, name):
        function = getattr(owner, name)

        def stepped(*args, **kwargs):
            at_step(f"before {name}")
            result = function(*args, **kwargs)
            at_step(f"after {name}")
            return result

        stepped.__wrapped__ = function
        setattr(owner, name, stepped)

    Connection.append = stepped_append
    for owner, name in [(example, "pay"), (SqliteSaver, "put"), (SqliteSaver, "put_writes")]:
        step(owner, name)
    try:
        return example.work(ticket)
    except OutcomeUnknown:
        return "unknown"


def approve(ticket):
    """Approves whatever waits, and returns how many approvals the session has asked for."""
    with Ledger() as ledger:
        for part in ledger.pending(root=ticket):
            ledger.answer(part, "accept")
        return len(ledger.session(ticket).view().parts)


def payments(ticket):
    bank = Path("payments.txt")
    return (
        sum(line.startswith(f"{ticket}:") for line in bank.read_text().splitlines()) if bank.exists() else 0
    )


def race():
    start(work, "t")()
    early = start(work, "t")()
    start(approve, "t")()
    together, claims = FORK.Barrier(2), FORK.Value("i", 0)

    def claim_together(step):
        if step == "before ToolClaimed":
            together.wait(60)
            with claims.get_lock():
                claims.value += 1

    outcomes = [join() for join in [start(work, "t", claim_together) for _ in range(2)]]
    return {"early": early, "outcomes": outcomes, "payments": payments("t"), "claims_sent": claims.value}


def life(ticket, at_step):
    """Asks, is approved and resumes, all in one process."""
    steps, lock = [], threading.Lock()

    def count(step):
        with lock:  # LangGraph writes its checkpoints from other threads.
            steps.append(step)
            at_step(step, steps.count(step))

    work(ticket, count)
    approve(ticket)
    example.work(ticket)
    return steps


def recover(ticket):
    outcome = work(ticket)
    approvals = approve(ticket)
    if outcome.startswith("waiting"):
        outcome = example.work(ticket)
    return {"outcome": outcome, "approvals": approvals, "payments": payments(ticket)}


def kill():
    steps = start(life, "rehearsal", lambda step, nth: None)()
    runs = []
    for index, step in enumerate(steps):
        ticket, fatal = f"t{index}", (step, steps[: index + 1].count(step))

        def die(*reached, fatal=fatal):
            if reached == fatal:
                os.kill(os.getpid(), signal.SIGKILL)

        assert start(life, ticket, die)() is None, f"the worker never reached {fatal}"
        runs.append({"step": step} | start(recover, ticket)())
    return runs


if __name__ == "__main__":
    print(json.dumps({"race": race, "kill": kill}[sys.argv[1]]()))
