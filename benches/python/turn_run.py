"""Times `turn.run` for a call that nobody gates. It prints each call's microseconds on a line."""

import sys
import time

from interlog import Ledger

WARM_UP = 50


def search(order: int, query: str) -> dict[str, object]:
    return {"order": order, "found": query}


def main(server: str, session: str, calls: int) -> None:
    with Ledger(server) as ledger:
        turn, nanos = ledger.session(session).turn("m1"), []
        for order in range(WARM_UP + calls):
            args = {"order": order, "query": "Where is the parcel that was sent a week ago?"}
            started = time.perf_counter_ns()
            turn.run("search", args, search)
            nanos.append(time.perf_counter_ns() - started)
    sys.stdout.writelines(f"{taken // 1000}\n" for taken in nanos[WARM_UP:])


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
