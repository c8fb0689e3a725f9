"""Kills an adapter's example at each step that matters, starts it again, and prints what happened.

Workers are forked, which saves importing the framework each time. So this process never uses gRPC itself.
"""

import importlib
import json
import os
import signal
import sys

from workers import approve, payments, start

from interlog import Ledger, OutcomeUnknown, _run
from interlog._connection import Connection

STEPS = (
    "before ToolClaimed",
    "after ToolClaimed",
    "before ToolEnded",
    "after ToolEnded",
)

example = importlib.import_module(sys.argv[1])
_run.GRACE_SECONDS = 0


def work(ticket, wait, fatal=None):
    append, settled = Connection.append, Connection.settled

    def reach(step):
        if step == fatal:
            os.kill(os.getpid(), signal.SIGKILL)

    async def stepped_append(self, session, events, *guards):
        name = type(getattr(events[0], "data", events[0])).__name__
        reach(f"before {name}")
        result = await append(self, session, events, *guards)
        reach(f"after {name}")
        return result

    async def answered(self, part, *args):
        if part.waiting:
            await settled(self, part, 0.01)
            reach("while waiting")
            approve(ticket)
        return await settled(self, part, *args)

    Connection.append, Connection.settled = stepped_append, answered
    try:
        outcome = example.main(ticket, wait)
        if outcome.startswith("waiting"):
            reach("while waiting")
            approve(ticket)
            outcome = example.main(ticket, wait)
    except OutcomeUnknown:
        return "unknown"
    return outcome


def calls(ticket):
    with Ledger() as ledger:
        return sum(part.kind == "tool" for part in ledger.session(ticket).view().parts)


runs = []
for wait in (True, False):
    for step in ("while waiting", *STEPS):
        ticket = f"t{len(runs)}"
        assert start(work, ticket, wait, step)() is None, f"the worker never reached {step}"
        outcome = start(work, ticket, wait)()
        runs.append([step, outcome, payments(ticket), start(calls, ticket)()])
print(json.dumps(runs))
