"""Written for the released SDK. `postgres/released_sdks.rs` says what it must print."""

import itertools
import sys
from typing import NoReturn

from interlog import Ledger, ResultNotRecorded


def never() -> NoReturn:
    raise AssertionError("a finished call was run again")


def replay(ledger: Ledger) -> str:
    turn = ledger.session("s").turn("m1")
    paid = turn.run("pay", {}, never)
    try:
        return f"{paid}, {turn.run('dump', {}, never)}"
    except ResultNotRecorded:
        return f"{paid}, result lost"


def read(ledger: Ledger) -> str:
    session = ledger.session("s")
    last = session.view().last_seq
    watched = list(itertools.islice(session.updates(), last))
    feed = itertools.islice((frame.event for frame in ledger.tail() if frame.event), last)
    return f"view {last}, events {len(list(session.events()))}, watch {len(watched)}, feed {len(list(feed))}"


with Ledger() as client:
    print({"replay": replay, "read": read}[sys.argv[1]](client))
