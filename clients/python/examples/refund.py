"""Asks for an amount and pays it once a person approves. Stop it anywhere and run it again.

Answer in `interlog inbox`, or on the server's page.
"""

import sys

from pydantic import BaseModel, Field

from interlog import Ledger


class Refund(BaseModel):
    amount: float = Field(gt=0, le=500)


def refund(amount: float) -> dict[str, float]:
    print(f"paying {amount}")
    return {"paid": amount}


message_id = sys.argv[1] if len(sys.argv) > 1 else "message-1"

turn = Ledger().session("ticket-42").turn(message_id)  # the same id is the same turn after a crash
form = turn.ask("How much?", Refund, expires_in=3600)  # a Pydantic model or a JSON Schema; waits
if form.accepted:  # form.value is a Refund
    result = turn.run("refund", {"amount": form.value.amount}, refund, confirm=True)
    print(result)
