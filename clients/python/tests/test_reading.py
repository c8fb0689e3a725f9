"""Views, lists and streams, across pages and restarts."""

import subprocess
from itertools import islice

import pytest
from support import BINARY, Person

from interlog import LedgerError
from interlog.events import NewEvent, Text


def busy_turn(ledger, name, message_id, bank):
    session = ledger.session(name)
    session.configure(title=message_id, labels={"team": "billing"}, tool_modes={"pay": ["act"]})
    turn = session.turn(message_id, "Hello")
    turn.render("c1", {"kind": "receipt"})
    session.append(*(Text(message_id="a", delta=piece) for piece in "abc"))
    Person(ledger, name).will(content={"amount": 1})
    turn.run("pay", {"amount": 2}, bank.pay, confirm=True, call_id="c1")
    turn.render(turn.ask("Sure?", wait=False).part.part, {"kind": "dialog"})
    turn.feedback("worked")
    turn.end()


@pytest.mark.parametrize("gently", [True, False])
def test_a_watched_view_equals_the_servers_at_every_event(connect, own_server, bank, gently):
    ledger = connect(own_server.url)
    session = ledger.session("s")
    busy_turn(ledger, "s", "m1", bank)
    watching = ledger.watch("s")
    views = [next(watching)]
    busy_turn(ledger, "s", "m2", bank)
    views += islice(watching, 5)
    own_server.stop(gently)
    own_server.start()
    busy_turn(ledger, "s", "m3", bank)
    session.close()
    session.close()
    views += watching
    assert views == [session.view(seq) for seq in range(views[0].last_seq, session.view().last_seq + 1)]
    assert views[-1].closed
    assert [update.event for update in session.updates(4)] == list(session.events(4))


def test_a_watch_may_begin_before_its_session_and_fails_once_it_is_erased(server, session, name):
    watching = session.watch()
    assert next(watching).last_seq == 0
    session.turn("m1")
    assert next(watching).turn == 1
    subprocess.run([BINARY, "erase", name, "--yes", "--server", server.url], check=True)
    with pytest.raises(LedgerError, match="SESSION_ERASED"):
        next(watching)


def test_the_feed_resumes_after_a_restart_and_from_a_checkpoint(connect, own_server):
    ledger = connect(own_server.url)
    feed = ledger.tail(types=["turn_started"], prefix="a")
    items = []
    for message_id in ("m1", "m2", "m3"):
        ledger.session("b").turn(message_id)
        ledger.session("a").turn(message_id, "private").say("Hi")
        items.append(next(feed))
        if message_id == "m1":
            own_server.stop()
            own_server.start()
    seen = [(item.event.session, item.event.turn, item.event.data.text) for item in items]
    assert seen == [("a", turn, None) for turn in (1, 2, 3)]
    ledger.commit_checkpoint("export", items[-1].cursor)
    rest = ledger.tail(checkpoint="export", include_values=True, follow=False)
    assert [item.event.data.delta for item in rest] == ["Hi"]
    assert list(ledger.tail(start="now", follow=False)) == []


def test_lists_go_through_every_page(ledger, name):
    names = [f"{name}/{n}" for n in range(7)]
    for each in names:
        ledger.session(each).turn("m1").ask("Sure?", wait=False)
    assert sorted(part.session for part in ledger.pending(prefix=name)) == names
    assert [(info.session, info.waiting) for info in ledger.sessions(prefix=name)] == [(n, 1) for n in names]
    assert ledger.link(ledger.pending(root=names[0])[0]).endswith(f"/sessions/{name}%2F0/parts/2")


def test_raw_events_and_lookup(session, turn, bank):
    event = NewEvent(Text(message_id="a", delta="b"), id="mine")
    assert [session.append(event)[0].duplicate for _ in range(2)] == [False, True]
    with pytest.raises(LedgerError, match="SEQ_CONFLICT"):
        session.append(event.data, expected_seq=1)
    turn.run("pay", {"a": 1}, bank.pay)
    assert session.lookup("pay", {"a": 1.0}).part.output == {"receipt": 1}
    assert session.lookup("pay", {"a": 1}, occurrence=1).part is None
