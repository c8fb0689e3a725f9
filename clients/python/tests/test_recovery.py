"""A ledger that was restored, or whose stored events are damaged."""

import threading
import warnings
from contextlib import aclosing

import pytest
from support import PATIENCE, Person, Server, background

from interlog import DamageWarning, Ledger, LedgerError, OutcomeUnknown, Unavailable
from interlog._connection import Connection
from interlog.events import Text


def say(session, *words):
    session.append(*(Text(message_id=word, delta=word) for word in words))


def texts(view):
    return [part.text for part in view.parts]


def restore_and(server, write):
    """Writes another history on another port, so that no reader is back before it is there."""
    aside = Server(server.restore().data).start()
    try:
        with Ledger(aside.url) as ledger:
            write(ledger)
    finally:
        aside.stop()
    server.start()


@pytest.mark.parametrize("new", [[], ["v", "w", "x", "y", "z"]])
def test_a_watch_starts_afresh_after_a_restore_and_updates_end(connect, own_server, new):
    session = connect(own_server.url).session("s")
    say(session, "kept")
    own_server.backup()
    say(session, "lost")
    views, updates = session.watch(), session.updates(1)
    assert (texts(next(views)), next(updates).event.seq) == (["kept", "lost"], 2)
    restore_and(own_server, lambda ledger: new and say(ledger.session("s"), *new))
    assert texts(next(views)) == ["kept", *new]
    with pytest.raises(LedgerError, match=r"restored.*INVALID_CURSOR"):
        next(updates)
    own_server.stop()
    own_server.start()
    say(session, "more")
    assert texts(next(views)) == ["kept", *new, "more"]


def test_a_break_in_the_new_snapshot_splices_nothing(connect, own_server, monkeypatch):
    stream, breaks = Connection.stream, [Unavailable("UNAVAILABLE", "cut")]

    async def break_between_pages(self, method, request):
        async with aclosing(stream(self, method, request)) as frames:
            async for frame in frames:
                yield frame
                if frame.snapshot.HasField("next_page_token") and breaks:
                    raise breaks.pop()

    monkeypatch.setattr(Connection, "stream", break_between_pages)
    session = connect(own_server.url).session("s")
    own_server.backup()
    say(session, "lost")
    views = session.watch()
    next(views)
    restore_and(own_server, lambda ledger: say(ledger.session("s"), *"vwxyz"))
    assert (texts(next(views)), breaks) == ([*"vwxyz"], [])


def test_a_planned_move_breaks_no_stream(connect, own_server):
    session = connect(own_server.url).session("s")
    say(session, "a")
    views, updates = session.watch(), session.updates()
    assert (next(views).last_seq, next(updates).event.seq) == (1, 1)
    own_server.backup()
    own_server.restore("--nothing-lost").start()
    say(session, "b", "c")
    assert (texts(next(views)), next(updates).event.seq) == (["a", "b"], 2)


def test_a_call_that_was_approved_before_a_restore_does_not_run_again(connect, own_server, bank):
    ledger = connect(own_server.url)
    turn = ledger.session("s").turn("m1")
    ledger.answer(turn.run("pay", {}, bank.pay, confirm=True, wait=False).part, "accept")
    assert turn.ask("Sure?", wait=False).part.restored_at is None
    own_server.backup()
    ledger.session("s").turn("m1").run("pay", {}, bank.pay, confirm=True)
    own_server.restore().start()
    with pytest.raises(OutcomeUnknown) as raised:
        ledger.session("s").turn("m1").run("pay", {}, bank.pay, confirm=True)
    assert (raised.value.part.state, len(bank.calls)) == ("unknown", 1)
    (waiting,) = ledger.pending()
    assert waiting.restored_at >= waiting.opened_at


def test_a_wait_does_not_take_another_calls_approval(connect, own_server, bank, monkeypatch):
    settled, waits = Connection.settled, threading.Event()
    monkeypatch.setattr(Connection, "settled", lambda *args: waits.set() or settled(*args))

    def approve_another(ledger):
        ledger.session("s").turn("m1").run("mail", {}, bank.pay, confirm=True, wait=False)
        Person(ledger, "s").answer()

    ledger = connect(own_server.url)
    turn = ledger.session("s").turn("m1")
    own_server.backup()
    running = background(turn.run, "pay", {}, bank.pay, confirm=True)
    assert waits.wait(PATIENCE)
    restore_and(own_server, approve_another)
    with pytest.raises(LedgerError, match=r"restored.*PART_NOT_FOUND"):
        running()
    assert bank.calls == []


@pytest.fixture
def damaged(own_server):
    """A stopped server with a question in each session, and a wrong bit in the second event of `hit`."""
    with Ledger(own_server.url) as ledger:
        for name in ("a", "hit", "x", "y", "z"):
            turn = ledger.session(name).turn("m1")
            turn.say("unlucky" if name == "hit" else "fine")
            turn.ask("Sure?", wait=False)
    own_server.stop(gently=True)
    segment = own_server.data / "log/0000000001.log"
    segment.write_bytes(segment.read_bytes().replace(b"unlucky", b"tnlucky", 1))
    return own_server


def test_lists_give_what_is_whole_and_name_what_is_not(connect, damaged):
    ledger = connect(damaged.start().url)
    with pytest.warns(DamageWarning, match="'hit'") as caught:
        assert [part.session for part in ledger.pending()] == [*"axyz"]
    assert [warning.message.sessions for warning in caught] == [["hit"]]
    found = []
    with pytest.raises(LedgerError, match=r"'hit'.*DATA_LOSS") as raised:
        found.extend(info.session for info in ledger.sessions(kind="form"))
    assert (found, list(raised.value.fields)) == ([*"axyz"], ["hit"])
    assert ledger.stats().damaged_sessions == ["hit"]


def test_the_feed_tells_of_a_gap_and_goes_on(connect, damaged):
    ledger = connect(damaged.start().url)
    with pytest.warns(DamageWarning, match="'hit'"):
        assert len([item.event.seq for item in ledger.tail(follow=False)]) == 14
    with warnings.catch_warnings():
        warnings.simplefilter("error", DamageWarning)
        (gap,) = ledger.tail(types=["feedback"], include_damage=True, follow=False)
    assert (gap.damaged.entries, gap.damaged.sessions) == (1, ["hit"])


def test_a_salvaged_session_is_read_past_its_lost_events(connect, damaged, tmp_path):
    damaged.cli("salvage", "--data", damaged.data, "--into", tmp_path / "new")
    damaged.data = tmp_path / "new"
    ledger = connect(damaged.start().url)
    session = ledger.session("hit")
    events = list(session.events())
    assert (events[1].type, events[1].data, events[-1].type) == ("lost", None, "session_closed")
    assert [update.event for update in session.updates()] == events
    assert list(session.watch()) == [session.view()]
    assert len(list(ledger.tail(session_prefix="hit", follow=False))) == len(events)
