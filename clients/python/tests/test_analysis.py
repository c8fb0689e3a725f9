"""Usage, and the searches and statistics that analysts use."""

from datetime import datetime, timedelta, timezone
from decimal import Decimal

import pytest
from support import BIG, Person, refused

from interlog import ToolFailed, UsageWarning, reporter
from interlog.events import TurnEnded


def search():
    for cost in (0.1, Decimal("0.2"), "1e-30"):
        reporter().add_usage({"cost_usd": cost, "bytes": BIG, "unknown": None})
    return "found"


def test_usage_is_exact_and_a_replay_adds_none(ledger, session, name):
    for tokens in (100, 999):
        turn = session.turn("m1")
        turn.run("search", {}, search)
        turn.add_usage({"input_tokens": tokens, "cost_usd": 1.5})
        turn.end(usage={"input_tokens": 20})
    view, cost = session.view(), Decimal("0.300000000000000000000000000001")
    assert view.parts[0].usage == {"bytes": 3 * BIG, "cost_usd": cost}
    assert view.turns[0].usage == {"cost_usd": Decimal("1.5"), "input_tokens": 120}
    assert isinstance(view.turns[0].usage["input_tokens"], int)
    stats = ledger.stats(name)
    assert stats.usage == {
        "bytes": 3 * BIG,
        "cost_usd": Decimal("1.800000000000000000000000000001"),
        "input_tokens": 120,
    }
    assert [(each.tool, each.usage) for each in stats.usage_by_tool] == [("search", view.parts[0].usage)]


def test_a_call_that_fails_or_is_only_recorded_has_its_usage(turn, session):
    def fail():
        reporter().add_usage({"requests": 1})
        raise OSError("no route")

    with pytest.raises(ToolFailed):
        turn.run("fail", {}, fail)
    with pytest.raises(OSError, match="no route"):
        turn.recorded(fail)()
    assert [part.usage for part in session.view().parts] == [{"requests": 1}] * 2


@pytest.mark.parametrize("odd", [-1, float("nan"), float("inf"), True, "many", 2**64, 1e-40, [1]])
def test_an_odd_amount_is_left_out(turn, session, odd):
    with pytest.warns(UsageWarning, match="'odd'"):
        turn.end(usage={"odd": odd, "sound": 1})
    assert session.view().turns[0].usage == {"sound": 1}
    with refused("INVALID_EVENT", "usage"):
        session.record(TurnEnded(usage={"odd": odd}))


def test_usage_that_the_ledger_refuses_costs_no_result_and_no_end(turn, session):
    too_many = {f"n{n}": 1 for n in range(33)}

    def count():
        reporter().add_usage(too_many)
        return "done"

    with pytest.warns(UsageWarning, match="32"):
        assert turn.run("count", {}, count) == "done"
    with pytest.warns(UsageWarning, match="32"):
        turn.end(usage=too_many)
    view = session.view()
    assert (view.parts[0].output, view.parts[0].usage, bool(view.turns[0].ended_at)) == ("done", {}, True)


def test_parts_text_and_people_are_found(ledger, session, turn, name):
    session.configure(labels={"team": "red"})
    Person(ledger, name).will()
    turn.run("refund", {"order": "Order 88213"}, lambda order: "paid", confirm=True, agent="clerk")
    for n in range(3):
        turn.run("search", {"n": n}, lambda n: n)
    scope = {"session_prefix": name}
    assert [part.output for part in ledger.parts(tool="search", page_size=2, **scope)] == [2, 1, 0]
    week_ago = datetime.now(timezone.utc) - timedelta(days=7)
    (approved,) = ledger.parts(
        decided_by="local", action="accept", since=week_ago, labels="team=red", **scope
    )
    assert (approved.tool, approved.state) == ("refund", "succeeded")
    (found,) = ledger.sessions(text="ORDER 882", **scope)
    assert (found.hit.place, found.hit.part, found.hit.text) == ("arguments", approved.part, "Order 882")
    stats = ledger.stats(name)
    assert [(each.person, each.accepted) for each in stats.people] == [("local", 1)]
    assert [(each.name, each.calls) for each in stats.agents] == [("local", 3), ("clerk", 1)]
    assert [(each.name, each.calls) for each in stats.labels] == [("team=red", 4)]
    assert sum(day.calls for day in stats.days) == 4
