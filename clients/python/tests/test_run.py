"""What `run` promises: approved first, at most once, and the same outcome on a replay."""

import pickle
import threading
from dataclasses import replace
from datetime import date
from decimal import Decimal

import pytest
from support import BIG, Crash, background, until

from interlog import (
    Declined,
    JsonText,
    LedgerError,
    NotRun,
    OutcomeUnknown,
    Pending,
    ResultNotRecorded,
    StaleTurn,
    ToolFailed,
)
from interlog._connection import Connection
from interlog.events import ToolClaimed

ARGS = {"amount": 5}


@pytest.fixture
def refund(session, bank):
    """Each call enters the turn anew, as after a restart."""

    def refund(function=bank.pay, args=ARGS, **options):
        return session.turn("m1").run("refund", args, function, **{"confirm": True, "grace": 0} | options)

    return refund


def test_it_waits_for_approval_runs_once_and_replays_the_result(refund, ledger, name, person, bank):
    running = background(refund)
    until(lambda: ledger.pending(root=name))
    assert bank.calls == []
    person.answer()
    assert running() == refund() == {"receipt": 1}
    assert bank.calls == [ARGS]


def test_without_waiting_it_gives_a_link_and_a_replay_runs_it(refund, server, name, person, bank):
    pending = refund(wait=False)
    assert isinstance(pending, Pending)
    assert pending.link == f"{server.url}/sessions/{name}/parts/2"
    assert refund(wait=False).part.part == 2
    assert bank.calls == []
    person.answer()
    assert refund(wait=False) == {"receipt": 1}


def test_the_function_gets_the_edited_arguments_exactly(refund, person, bank):
    person.will(content=JsonText(f'{{"z":{BIG},"a":0.1000000000000000000001,"m":2.5}}'))
    refund()
    assert list(bank.calls[0].items()) == [("z", BIG), ("a", Decimal("0.1000000000000000000001")), ("m", 2.5)]


def test_changing_the_arguments_after_asking_changes_nothing(refund, ledger, name, person, bank):
    args = {"to": ["ada"], "on": date(2026, 1, 2)}
    running = background(refund, args=args)
    until(lambda: ledger.pending(root=name))
    args["to"].append("eve")
    person.answer()
    running()
    assert bank.calls == [{"to": ["ada"], "on": "2026-01-02"}]


@pytest.mark.parametrize(("edit", "paid"), [(None, "19.90"), ({"amount": 9.99}, "9.99")])
def test_a_decimal_stays_a_decimal(refund, person, bank, edit, paid):
    person.will(content=edit)
    refund(args={"amount": Decimal("19.90")})
    assert repr(bank.calls[0]["amount"]) == f"Decimal('{paid}')"


def test_an_edit_must_fit_the_input_schema(refund, person):
    refund(wait=False, input_schema={"properties": {"amount": {"maximum": 10}}})
    with pytest.raises(LedgerError, match="INVALID_ANSWER"):
        person.answer(content={"amount": 11})


@pytest.mark.parametrize("action", ["decline", "cancel"])
def test_a_refusal_raises_declined_with_the_reason(refund, person, bank, action):
    person.will(action, message="Too much")
    for _ in range(2):
        with pytest.raises(Declined, match="Too much") as raised:
            refund()
        assert pickle.loads(pickle.dumps(raised.value)).reason == "Too much"
    assert bank.calls == []


@pytest.mark.parametrize("state", ["expired", "unavailable"])
def test_an_ending_without_a_person_is_not_a_refusal(refund, session, bank, state):
    session.configure(headless=state == "unavailable")
    with pytest.raises(NotRun) as raised:
        refund(expires_in=0.01)
    assert (type(raised.value), raised.value.part.state, bank.calls) == (NotRun, state, [])


@pytest.mark.parametrize("confirm", [True, False])
def test_a_crash_in_the_function_leaves_the_outcome_unknown(refund, ledger, person, bank, confirm):
    if confirm:
        person.will()
    with pytest.raises(Crash):
        refund(bank.pay_and_crash, confirm=confirm)
    with pytest.raises(OutcomeUnknown) as raised:
        refund(confirm=confirm)
    ledger.resolve(raised.value.part, {"receipt": 7})
    assert refund(confirm=confirm) == {"receipt": 7}
    assert len(bank.calls) == 1


def test_the_idempotency_key_names_the_call_for_good(refund, session, name):
    keys = []

    def pay(amount, idempotency_key):
        keys.append(idempotency_key)
        raise Crash

    with pytest.raises(Crash):
        refund(pay, confirm=False)
    with pytest.raises(OutcomeUnknown) as raised:
        refund(pay, confirm=False)
    assert keys == [raised.value.idempotency_key] == [f"{name}:2"]


def test_a_key_among_the_arguments_is_the_one_reported(session):
    def pay(idempotency_key):
        raise Crash

    with pytest.raises(Crash):
        session.turn("m").run("pay", {"idempotency_key": "mine"}, pay)
    with pytest.raises(OutcomeUnknown) as raised:
        session.turn("m").run("pay", {"idempotency_key": "mine"}, pay)
    assert raised.value.idempotency_key == "mine"


@pytest.mark.parametrize("grace", [0, 60])
def test_of_two_workers_that_both_see_the_approval_one_runs(refund, person, bank, monkeypatch, grace):
    refund(wait=False)
    person.answer()
    record, arrived, refused = Connection.record, [], threading.Event()

    async def claim_together(self, session, event, turn=None):
        if isinstance(event, ToolClaimed):
            arrived.append(event)
            while len(arrived) < 2:
                await self.backend.sleep(0.01)
        try:
            return await record(self, session, event, turn)
        except LedgerError:
            refused.set()
            raise

    def pay(**args):
        until(refused.is_set if grace else lambda: outcomes)
        return bank.pay(**args)

    def work():
        try:
            outcomes.append(refund(pay, grace=grace))
        except OutcomeUnknown as doubt:
            outcomes.append(doubt.part.state)

    monkeypatch.setattr(Connection, "record", claim_together)
    outcomes = []
    for finished in [background(work), background(work)]:
        finished()
    assert outcomes == [{"receipt": 1} if grace else "running", {"receipt": 1}]
    assert len(bank.calls) == 1
    assert [claim.args for claim in arrived] == ['{"amount":5}'] * 2
    assert arrived[0].worker != arrived[1].worker


def test_a_function_that_raises_fails_in_the_same_way_on_a_replay(refund, bank):
    with pytest.raises(ToolFailed, match="ZeroDivisionError") as first:
        refund(lambda amount: amount / 0, confirm=False)
    with pytest.raises(ToolFailed) as again:
        refund(confirm=False)
    assert isinstance(first.value.__cause__, ZeroDivisionError)
    assert (str(again.value), bank.calls) == (str(first.value), [])


@pytest.mark.parametrize(
    ("result", "recorded"), [(None, None), (False, False), ((BIG, {"z": 1, "a": 2}), [BIG, {"z": 1, "a": 2}])]
)
def test_the_first_attempt_returns_what_a_replay_returns(refund, result, recorded):
    attempts = [refund(lambda amount: result, confirm=False) for _ in range(2)]
    assert repr(attempts) == repr([recorded, recorded])


@pytest.mark.parametrize(
    "make", [object, lambda: float("nan"), lambda: "x" * 300_000, lambda: "x" * (8 << 20)]
)
def test_a_result_that_cannot_be_kept_is_still_a_success(refund, session, bank, make):
    result = make()
    with pytest.raises(ResultNotRecorded) as first:
        refund(lambda amount: result, confirm=False)
    with pytest.raises(ResultNotRecorded):
        refund(confirm=False)
    assert first.value.result is result
    stored = session.part(2)
    assert (stored.state, stored.outcome, bank.calls) == ("succeeded", "result_lost", [])
    assert first.value.part == stored


def test_a_result_is_recorded_even_if_a_new_turn_began_meanwhile(refund, session):
    def pay(amount):
        return session.turn("m2").number

    assert refund(pay, confirm=False) == 2
    assert session.part(2).state == "succeeded"


def test_an_ended_turn_replays_until_the_next_begins_and_then_does_nothing(refund, session, bank):
    refund(confirm=False)
    session.turn("m1").end()
    assert refund(confirm=False) == {"receipt": 1}
    session.turn("m2")
    last_seq = session.view().last_seq
    with pytest.raises(StaleTurn):
        refund(confirm=False)
    with pytest.raises(StaleTurn):
        session.turn("m1").ask("Sure?")
    session.turn("m1").end()
    assert (len(bank.calls), session.view().last_seq) == (1, last_seq)


def test_a_later_turn_asks_again_unless_told_to_reuse_the_approval(refund, session, person, bank):
    person.will()
    refund()
    later = session.turn("m2")
    assert later.run("refund", ARGS, bank.pay, confirm=True, reuse_approval=True) == {"receipt": 2}
    assert isinstance(later.run("refund", ARGS, bank.pay, confirm=True, wait=False), Pending)


@pytest.mark.parametrize(
    ("mistake", "error"),
    [
        ({"confrim": True}, TypeError),
        ({"key": "a", "occurrence": 0}, TypeError),
        ({"expires_in": 0}, ValueError),
        ({"args": [5]}, TypeError),
        ({"args": {"amount": object()}}, TypeError),
        ({"args": {"amount": float("inf")}}, ValueError),
        ({"args": {1: 2}}, TypeError),
        ({"function": "pay"}, TypeError),
    ],
)
def test_a_mistake_in_the_call_records_and_runs_nothing(refund, session, bank, mistake, error):
    with pytest.raises(error):
        refund(confirm=False, **mistake)
    assert (session.view().parts, bank.calls) == ([], [])


@pytest.mark.parametrize("confirm", [True, False])
def test_a_server_that_never_says_may_run_runs_nothing(refund, session, person, bank, monkeypatch, confirm):
    record = Connection.record

    async def as_an_old_server(*args):
        return replace(await record(*args), may_run=False)

    monkeypatch.setattr(Connection, "record", as_an_old_server)
    if confirm:
        person.will()
    with pytest.raises(LedgerError, match="Upgrade the server"):
        refund(confirm=confirm)
    assert (session.part(2).state, bank.calls) == ("skipped", [])


def test_a_call_that_may_run_at_once_is_read_back_only_if_it_fails(refund, session, bank, monkeypatch):
    with monkeypatch.context() as patched:
        patched.delattr(Connection, "part")
        assert refund(confirm=False) == {"receipt": 1}
    assert bank.calls == [ARGS]
    with pytest.raises(ToolFailed) as raised:
        refund(lambda: 1 / 0, {}, confirm=False)
    assert raised.value.part == session.part(raised.value.part.part)
