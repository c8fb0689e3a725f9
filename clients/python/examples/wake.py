"""An agent that exits while it waits for a person, and is woken by a notice to finish.

    python wake.py ticket-42          # asks, and exits
    HOOK_SECRET=... python wake.py    # stands in for a serverless function, and keeps nothing in memory

Point a webhook channel of `interlog notify` at the address that it prints, with `on = ["part.settled"]`.
"""

import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from interlog import CallError, InvalidNotice, Ledger, LedgerError, OutcomeUnknown, Pending, Turn, read_notice

PREFIX = "refunds/"
LONGEST_BODY = 1 << 20
AMOUNT = {"properties": {"amount": {"type": "number", "exclusiveMinimum": 0}}, "required": ["amount"]}

ledger = Ledger()


def refund(amount: float, idempotency_key: str) -> str:
    print(f"paying {amount}\n", end="", flush=True)
    return idempotency_key


def agent(turn: Turn) -> str | None:
    """Runs from the start each time, and finds what is done. Returns the link of what it waits for."""
    form = turn.ask("How much?", AMOUNT, wait=False)
    if form.waiting:
        return form.link
    if form.accepted:
        try:
            receipt = turn.run("refund", form.value, refund, confirm=True, input_schema=AMOUNT, wait=False)
            if isinstance(receipt, Pending):
                return receipt.link
            turn.say(f"Refunded. Your receipt is {receipt}.")
        except OutcomeUnknown:
            return None  # A repeat of the notice is paying, and the turn is its to end.
        except CallError as error:
            turn.say(str(error))
    turn.end()
    return None


def wake(name: str, part: int) -> None:
    session = ledger.session(name)
    try:
        agent(session.replay(session.part(part).turn))
    except LedgerError as error:
        # A notice can outlive its turn. After any other error it must come again.
        if error.reason not in ("STALE_TURN", "SESSION_CLOSED", "SESSION_ERASED"):
            raise


class Hook(BaseHTTPRequestHandler):
    timeout = 30

    def do_POST(self) -> None:
        length = self.headers.get("content-length", "")
        if not length.isdecimal() or int(length) > LONGEST_BODY:
            return self.send_error(413)
        try:
            notice = read_notice(self.rfile.read(int(length)), self.headers, os.environ["HOOK_SECRET"])
            # A channel may tell of every session, and this agent must replay only its own.
            if notice.type == "part.settled" and notice.data.session.startswith(PREFIX):
                wake(notice.data.session, notice.data.part)
        except InvalidNotice as error:
            return self.send_error(400, explain=str(error))
        except Exception:
            self.send_error(500)
            raise
        print(f"handled {notice.type}\n", end="", flush=True)
        self.send_response(204)  # Only now, so that the notice comes again if this process dies.
        self.end_headers()


if len(sys.argv) > 1:
    print(agent(ledger.session(PREFIX + sys.argv[1]).turn("message-1")) or "done")
else:
    with ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", 8000))), Hook) as server:
        print(f"http://127.0.0.1:{server.server_port}/hook", flush=True)
        server.serve_forever()
