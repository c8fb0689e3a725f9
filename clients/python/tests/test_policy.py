"""The ledger's policy binds code that knows nothing of it."""

import asyncio
import pickle
from datetime import datetime, timedelta

import pytest
from support import Server, background, until

from interlog import (
    AlreadyVoted,
    ApprovalRequired,
    Declined,
    LedgerError,
    NotAnApprover,
    NotRun,
    Pending,
    PolicyDenied,
    StaleAnswer,
)
from interlog.events import ToolStarted

POLICY = """
[groups]
finance = ["fay", "finn"]

[[rule]]
name = "small"
tool = "refund"
when = "args.amount < 50"
then = "allow"

[[rule]]
name = "absurd"
tool = "refund"
when = "args.amount > 100000"
then = "deny"
message = "Open a ticket instead."

[[rule]]
name = "large"
tool = "refund"
then = "ask"
approvers = ["group:finance"]
approvals = 2

[[rule]]
name = "own"
tool = "leave"
then = "ask"
approvers = ["requester"]
"""
STOP = '[[rule]]\nname = "stop"\nthen = "deny"\n'
ROLES = {"agent": "agent", "admin": "admin", "fay": "responder", "finn": "responder", "lee": "responder"}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("policy"), "--max-page-items", "3", "--max-wait-ms", "200")
    server.tokens = {name: server.token(name, role) for name, role in ROLES.items()}
    yield server.start()
    server.stop()


@pytest.fixture
def people(connect, guarded):
    people = {name: connect(guarded.url, token=token) for name, token in guarded.tokens.items()}
    people["admin"].put_policy(POLICY)
    return people


@pytest.fixture
def ledger(people):
    return people["agent"]


def approve(people, part):
    return [people[name].answer(part, "accept") for name in ("fay", "finn")]


def test_an_ungated_call_waits_for_its_votes(people, session, turn, bank):
    result = background(turn.run, "refund", {"amount": 500}, bank.pay)
    (part,) = until(lambda: people["fay"].pending(root=session.name))
    assert (part.policy.rule, part.policy.outcome, part.policy.approvals) == ("large", "ask", 2)
    for outsider in ("lee", "admin"):
        with pytest.raises(NotAnApprover) as refusal:
            people[outsider].answer(part, "accept")
        assert refusal.value.part.policy.approvers == ["group:finance"]
    voted = people["fay"].answer(part, "accept", message="Fine")
    assert (voted.waiting, [(vote.actor, vote.message) for vote in voted.votes]) == (True, [("fay", "Fine")])
    with pytest.raises(AlreadyVoted):
        people["fay"].answer(part, "accept")
    assert bank.calls == []
    assert not people["finn"].answer(part, "accept").waiting
    assert result() == session.turn("m1").run("refund", {"amount": 500}, bank.pay) == {"receipt": 1}
    assert bank.calls == [{"amount": 500}]


def test_a_held_call_runs_with_the_edit_that_was_voted_for(people, session, turn, bank):
    part = turn.run("refund", {"amount": 500}, bank.pay, wait=False).part
    with pytest.raises(PolicyDenied):
        people["fay"].answer(part, "accept", {"amount": 200000})
    edited = people["fay"].answer(part, "accept", {"amount": 300})
    assert (edited.waiting, edited.edited_args, edited.edited_by) == (True, {"amount": 300}, "fay")
    with pytest.raises(StaleAnswer):
        people["finn"].answer(part, "accept")
    people["finn"].answer(part, "accept", seen_seq=session.view().last_seq)
    session.turn("m1").run("refund", {"amount": 500}, bank.pay)
    assert bank.calls == [{"amount": 300}]


@pytest.mark.parametrize("confirm", [False, True])
@pytest.mark.parametrize(("amount", "words"), [(200000, "Open a ticket"), ("5", "could not be checked")])
def test_a_denied_call_never_runs_and_blames_no_person(session, bank, confirm, amount, words):
    for _ in range(2):
        with pytest.raises(Declined, match=words) as denial:
            session.turn("m1").run("refund", {"amount": amount}, bank.pay, confirm=confirm)
        part = denial.value.part
        assert str(denial.value) == str(pickle.loads(pickle.dumps(denial.value))) == part.error
        assert (part.part, part.denied, part.settled_by, "person" in part.error) == (2, True, "ledger", False)
    assert bank.calls == []


def test_an_approvers_decline_is_no_denial(people, session, turn, bank):
    people["fay"].answer(
        turn.run("refund", {"amount": 500}, bank.pay, wait=False).part, "decline", message="No"
    )
    with pytest.raises(Declined, match="it is declined: No") as refusal:
        session.turn("m1").run("refund", {"amount": 500}, bank.pay)
    assert (refusal.value.part.refused, refusal.value.part.denied, bank.calls) == (True, False, [])


@pytest.mark.parametrize(("confirm", "approver"), [(False, None), (True, "ledger")])
def test_an_allowed_call_runs_once(session, bank, confirm, approver):
    for _ in range(2):
        assert session.turn("m1").run("refund", {"amount": 5}, bank.pay, confirm=confirm) == {"receipt": 1}
    part = session.part(2)
    assert (part.policy.outcome, part.approved_by) == ("allow", approver)


def test_a_new_rule_stops_an_approved_call(people, session, turn, bank):
    approve(people, turn.run("refund", {"amount": 500}, bank.pay, wait=False).part)
    people["admin"].put_policy(STOP)
    for _ in range(2):
        with pytest.raises(NotRun, match=r'policy has changed.*"stop"') as stop:
            session.turn("m1").run("refund", {"amount": 500}, bank.pay)
        assert (type(stop.value), stop.value.part.state, bank.calls) == (NotRun, "withdrawn", [])


@pytest.mark.parametrize("naming", [{}, {"key": "k"}, {"effect_key": "e"}])
def test_a_replay_finds_a_held_call_under_keys_only(people, session, bank, naming):
    session.configure(capture="keys_only")

    def attempt():
        return session.turn("m1").run("refund", {"amount": 500}, bank.pay, wait=False, **naming)

    part = attempt().part
    assert attempt().part.part == part.part
    approve(people, part)
    assert attempt() == attempt() == {"receipt": 1}
    assert bank.calls == [{"amount": 500}]


def test_keys_only_still_refuses_a_call_that_stays_plain(session, turn, bank):
    session.configure(capture="keys_only")
    with pytest.raises(LedgerError, match="keys_only"):
        turn.run("refund", {"amount": 5}, bank.pay)
    assert turn.run("refund", {"amount": 5}, bank.pay, confirm=True) == {"receipt": 1}


def test_what_asks_nobody_fails_closed(session, turn, bank):
    async def pay(**args):
        return bank.pay(**args)

    refund, later = turn.recorded(bank.pay, "refund"), turn.recorded(pay, "refund")
    for amount, error in ((500, ApprovalRequired), (200000, PolicyDenied)):
        with pytest.raises(error):
            refund(amount=amount)
        with pytest.raises(error):
            asyncio.run(later(amount=amount))
        with pytest.raises(error):
            turn.record(ToolStarted(call_id="c", tool="refund", args={"amount": amount}))
    assert (bank.calls, session.view().parts) == ([], [])
    assert refund(amount=5) == {"receipt": 1}
    seen = turn.record(ToolStarted(call_id="c", tool="refund", args={"amount": 500}, observed=True))
    assert session.part(seen.part).policy.breach


def test_the_requester_is_set_once_and_may_be_the_approver(people, session, bank):
    session.configure(requester="lee")
    with pytest.raises(LedgerError, match="requester"):
        session.configure(requester="fay")
    assert session.view().settings.requester == "lee"
    held = session.turn("m1").run("leave", {}, bank.pay, wait=False)
    assert isinstance(held, Pending)
    assert people["lee"].answer(held.part, "accept").state == "approved"


def test_versions_are_put_read_and_listed(connect, own_server):
    ledger = connect(own_server.url)
    assert (ledger.policy().version, list(ledger.policies())) == (0, [])
    first = ledger.put_policy(POLICY, expected_version=0)
    assert (first.version, first.groups, first.rules[2].then) == (1, {"finance": ["fay", "finn"]}, "ask")
    with pytest.raises(LedgerError, match="SEQ_CONFLICT"):
        ledger.put_policy(STOP, expected_version=0)
    with pytest.raises(LedgerError, match=r"line 1.*INVALID_REQUEST"):
        ledger.put_policy("rules = 1")
    with pytest.raises(TypeError, match="TOML"):
        ledger.put_policy(None)
    for number in range(2, 8):
        ledger.put_policy(f"# {number}")
    assert (ledger.policy().text, ledger.policy(1)) == ("# 7", first)
    for size in (None, 2):
        assert [each.version for each in ledger.policies(page_size=size)] == [7, 6, 5, 4, 3, 2, 1]


def test_only_an_admin_tries_or_changes_it(people, ledger, session, turn, bank):
    turn.run("refund", {"amount": 5}, bank.pay)
    admin = people["admin"]
    trial = admin.try_policy(STOP, session_prefix=session.name)
    stop = trial.rules[0]
    assert (trial.calls, stop.rule, stop.deny, stop.examples[0].was) == (1, "stop", 1, "allow")
    assert admin.try_policy(STOP, since=datetime.now().astimezone() + timedelta(days=1)).calls == 0
    for forbidden in (ledger.put_policy, ledger.try_policy):
        with pytest.raises(LedgerError, match="PERMISSION_DENIED"):
            forbidden(STOP)
    assert (admin.policy().text, admin.policy().applied_by) == (POLICY, "admin")
