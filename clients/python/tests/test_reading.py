"""Views, lists and streams, across pages and restarts."""

import subprocess
from datetime import timedelta, timezone
from itertools import islice

import pytest
from support import BINARY, Person

from interlog import LedgerError, StaleTurn, ToolFailed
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
    ledger.delete_checkpoint("export")
    assert next(ledger.tail(checkpoint="export", session_prefix="a")).event.seq == 1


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
    with pytest.raises(StaleTurn):
        session.lookup("pay", {"a": 1}, turn=2)


@pytest.fixture
def day(ledger, name, bank):
    """Two sessions with something for each figure and each condition. Returns when they began."""
    paid, failed = ledger.session(f"{name}/paid"), ledger.session(f"{name}/failed")
    paid.configure(labels={"team": "billing"})
    Person(ledger, paid.name).will()
    paid.turn("m1").run("pay", {}, bank.pay, confirm=True)
    paid.feedback("worked", tool="pay")
    paid.close()
    turn = failed.turn("m1")
    with pytest.raises(ToolFailed):
        turn.run("pay", {}, lambda: 1 / 0)
    with pytest.warns(UserWarning, match="password"):
        turn.ask("Sign in", {"properties": {"password": {"type": "string"}}})
    turn.request_tool("find", "Finds an order")
    return next(paid.events()).time.astimezone(timezone(timedelta(hours=9)))


def test_statistics_are_typed(ledger, name, day):
    stats = ledger.stats(name, since=day)
    assert (stats.sessions, stats.calls, stats.approvals.approval_rate) == (2, 2, 1.0)
    assert [(tool.tool, tool.failure_rate, tool.skipped) for tool in stats.tools] == [("pay", 0.5, 0)]
    assert [(kind.kind, kind.outcomes[0].state) for kind in stats.questions] == [("form", "degraded")]
    assert (stats.missing_tools[0].name, stats.feedback[0].worked) == ("find", 1)
    before = ledger.stats(name, until=day)
    assert (before.calls, before.tools, before.approvals.approval_rate) == (0, [], None)
    with pytest.raises(TypeError, match="datetime"):
        ledger.stats(since="yesterday")


def test_a_search_takes_every_condition(ledger, name, day):
    def found(**search):
        return [info.session.split("/")[1] for info in ledger.sessions(session_prefix=name, **search)]

    paid = {
        "labels": ["team=billing"],
        "session_state": "closed",
        "require_confirmation": True,
        "feedback_on": "pay",
    }
    failed = {"state": "failed", "kind": "form", "degradation": "secret", "requested_tool": "find"}
    for wanted, conditions in [("paid", paid), ("failed", failed)]:
        for condition, value in conditions.items():
            assert found(**{condition: value}) == [wanted], condition
    assert found(tool="pay", since=day, page_size=1) == ["failed", "paid"]
    assert (found(tool="other"), found(until=day), found(labels="team")) == ([], [], ["paid"])
    with pytest.raises(TypeError, match="tools"):
        found(tools="pay")
    with pytest.raises(ValueError, match="open, waiting, closed"):
        found(session_state="done")


def test_a_view_as_of_a_time(session, turn):
    (started,) = session.events(page_size=1)
    assert session.view(at_time=started.time).last_seq == 1
