"""Which call of a replay is which call of the first attempt."""

import pytest
from support import BIG, Crash, background

from interlog import JsonText, LedgerError, OutcomeUnknown
from interlog.events import ToolEnded, ToolStarted


def test_the_same_message_is_the_same_turn(session):
    first = session.turn("m1", "Hello", attributes={"traceparent": "a"})
    assert session.turn("m1", "Hello", attributes={"traceparent": "b"}).number == first.number == 1
    assert session.turn("m1").number == 1
    assert [event.id for event in session.events()] == ["turn:m1"]
    with pytest.raises(LedgerError, match="ID_CONFLICT"):
        session.turn("m1", "Another message")
    with pytest.raises(ValueError, match="empty"):
        session.turn("")


def test_a_new_turn_waits_for_the_person_unless_it_supersedes(session, turn):
    turn.ask("Sure?", wait=False)
    with pytest.raises(LedgerError, match="AWAITING_HUMAN"):
        session.turn("m2")
    session.turn("m2", supersede=True)
    assert session.part(2).state == "superseded"


@pytest.mark.parametrize(
    "spellings",
    [
        [{"a": 1, "b": 2}, {"a": 1, "b": 2}],
        [{"a": 1, "b": 2}, {"b": 2.0, "a": 1}],
        [{"a": [1]}, {"a": " [1.0]"}],
        [{"a": 10**22}, {"a": 1e22}, {"a": JsonText("10e21")}],
        [{"a": 1}, {"a": True}, {"a": "1"}, {"a": "true"}],
        [{"a": BIG}, {"a": BIG - 1}],
        [{"a": {}}, {"a": []}, {"a": None}, {}],
        [{"a": {"k": 2}}, {"a": '{"k": 1, "k": 2}'}],
    ],
)
def test_calls_are_counted_as_the_ledger_compares_them(session, bank, spellings):
    for _ in range(2):
        turn = session.turn("m1")
        receipts = [turn.run("pay", args, bank.pay)["receipt"] for args in spellings]
        assert receipts == list(range(1, len(spellings) + 1))


def test_identical_calls_at_once_each_run_once(session, bank):
    for _ in range(2):
        turn = session.turn("m1")
        for finished in [background(turn.run, "pay", {}, bank.pay) for _ in range(8)]:
            finished()
        assert len(bank.calls) == 8


def test_a_key_or_an_occurrence_finds_a_call_from_the_middle_of_a_turn(session, turn, bank):
    for options in [{"key": "a"}, {}, {"key": "b"}, {}]:
        turn.run("pay", {}, bank.pay, **options)
    again = session.turn("m1")
    named = [{"key": "b"}, {"key": "b"}, {"key": "a"}, {"occurrence": 3}, {}, {}]
    assert [again.run("pay", {}, bank.pay, **options)["receipt"] for options in named] == [3, 3, 1, 4, 2, 4]
    assert len(bank.calls) == 4


def test_a_retry_loop_around_run_does_not_make_a_second_call(turn, bank):
    with pytest.raises(Crash):
        turn.run("pay", {}, bank.pay_and_crash)
    for _ in range(2):
        with pytest.raises(OutcomeUnknown):
            turn.run("pay", {}, bank.pay, grace=0)
    assert len(bank.calls) == 1


def test_a_replay_may_bring_other_call_ids(session, bank):
    for call_id in ("call_1", "call_2"):
        assert session.turn("m1").run("pay", {}, bank.pay, call_id=call_id) == {"receipt": 1}


def test_a_replay_repeats_no_message_hint_feedback_or_end(session):
    for _ in range(2):
        turn = session.turn("m1")
        turn.say("Done.")
        turn.say("Done.")
        turn.render("c1", {"kind": "table"})
        turn.feedback("worked", note="Quick")
        turn.end("answered")
    types = [event.type for event in session.events()]
    assert types == ["turn_started", "text", "text", "render_hint", "feedback", "turn_ended"]
    view = session.view()
    assert [part.text for part in view.parts] == ["Done.", "Done."]
    assert (view.turns[0].render_map, view.turns[0].end_reason) == ({"c1": {"kind": "table"}}, "answered")


def test_the_ids_that_stop_repeats_are_those_of_the_first_release(session, turn):
    turn.say("Done.")
    turn.dispatch("agent_feedback", {"rating": "worked"})
    assert [event.id for event in session.events(1)] == [
        "once:1:97006ae1d7d790dcf9d60a1afedbe8f8:0",
        "once:1:4772723b8fb606ae5d20f96f9cd15f49:0",
    ]


def test_other_spellings_at_once_each_run_once(session, bank):
    spellings = [{"a": JsonText("1." + "0" * zeros)} for zeros in range(1, 9)]
    for _ in range(2):
        turn = session.turn("m1")
        for finished in [background(turn.run, "pay", args, bank.pay) for args in spellings]:
            finished()
        assert len(bank.calls) == 8


def test_a_retry_in_either_spelling_finds_the_call_that_has_no_outcome(turn, bank):
    turn.run("pay", {"a": 1}, bank.pay)
    with pytest.raises(Crash):
        turn.run("pay", {"a": 1.0}, bank.pay_and_crash)
    for args in ({"a": 1}, {"a": 1.0}):
        with pytest.raises(OutcomeUnknown):
            turn.run("pay", args, bank.pay, grace=0)
    assert len(bank.calls) == 2


def test_a_turn_is_entered_by_its_number_too(session, turn, bank):
    for each in (turn, turn.session.replay(turn.number)):
        assert each.run("pay", {}, bank.pay) == {"receipt": 1}
        each.say("Hel", message_id="a")
        each.say("lo", message_id="a")
        each.request_tool("find", "Finds an order", example_call="find(7)")
    view = session.view()
    assert [(part.message_id, part.text) for part in view.parts[1:]] == [("a", "Hello")]
    assert [event.data.example_call for event in view.meta_events] == ["find(7)"]


def test_a_call_that_the_first_release_keyed_is_found_by_its_key_alone(session, turn, bank):
    keyed = ToolStarted(call_id="c", tool="pay", args={}, attributes={"interlog.key": "a"}, occurrence=0)
    turn.record(ToolEnded(part=turn.record(keyed).part, ok=True, output="old"))
    assert turn.run("pay", {}, bank.pay) == {"receipt": 1}
    assert turn.run("pay", {}, bank.pay, key="a") == "old"
