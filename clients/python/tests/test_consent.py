"""An approval covers what the person saw, and no more."""

import warnings

import pytest

from interlog import AwaitingClaim, DroppedCallWarning, JsonText, LedgerError, NotRun, Pending, StaleAnswer
from interlog.events import ApprovalRevoked

REUSE = {"confirm": True, "reuse_approval": True, "wait": False}


def ask_to_pay(turn, amount=40, **options):
    pending = turn.run("pay", {"amount": amount}, pytest.fail, confirm=True, wait=False, **options)
    return pending.part


def test_an_approval_given_once_is_not_reused(ledger, turn, bank):
    part = ask_to_pay(turn, reuse_approval=True)
    assert part.offers_standing
    assert not ledger.answer(part, "accept", once=True).standing
    assert isinstance(turn.run("pay", {"amount": 40}, bank.pay, **REUSE), Pending)


def test_a_standing_approval_is_taken_back_through_a_call_that_reused_it(session, turn, bank):
    first = ask_to_pay(turn)
    assert not first.offers_standing
    assert session.answer(first.part, "accept").standing
    assert turn.run("pay", {"amount": 40}, bank.pay, **REUSE) == {"receipt": 1}
    reuser = session.view().parts[-1].part
    session.revoke_approval(reuser)

    revoked = session.part(first.part)
    assert (revoked.standing, revoked.revoked_by, revoked.never_ran) == (False, "local", True)
    (event,) = (event for event in session.events() if event.type == "approval_revoked")
    assert (event.part, event.data) == (first.part, ApprovalRevoked(part=reuser))
    assert isinstance(turn.run("pay", {"amount": 40}, bank.pay, **REUSE), Pending)
    with pytest.raises(NotRun):
        session.turn("m1").run("pay", {"amount": 40}, bank.pay, confirm=True)


def test_a_changed_part_must_be_seen_again_and_then_keeps_what_was_seen(ledger, session, turn):
    part = ask_to_pay(turn)
    turn.render(part.part, {"kind": "invoice"})
    with pytest.raises(StaleAnswer) as raised:
        ledger.answer(part, "accept", seen_seq=part.part)
    assert (raised.value.part.state, raised.value.part.as_asked.render) == ("pending", None)

    ledger.answer(part, "accept", seen_seq=session.view().last_seq)
    turn.render(part.part, {"kind": "dry_run"})
    now = session.part(part.part)
    then = now.as_it_was_answered()
    assert (now.render_kind, then.render_kind, then.render) == ("dry_run", "invoice", {"kind": "invoice"})


def test_arguments_edited_to_null_approve_nothing(ledger, session, turn):
    part = ask_to_pay(turn)
    with pytest.raises(LedgerError, match="must be a JSON object") as raised:
        ledger.answer(part, "accept", JsonText(" null\n"))
    assert (raised.value.reason, session.part(part.part).state) == ("INVALID_ANSWER", "pending")
    assert ledger.answer(part, "accept", None).approved_args == {"amount": 40}
    assert (
        ledger.answer(turn.ask_client("locate", {}, wait=False).part, "accept", JsonText("null")).output == {}
    )


def test_arguments_that_break_their_schema_carry_a_warning(session, turn):
    part = ask_to_pay(turn, input_schema={"properties": {"amount": {"maximum": 5}}})
    assert "maximum of 5" in part.warnings[0]
    assert list(session.events())[-1].ruling.warnings == part.warnings


def test_a_new_turn_names_the_approved_calls_that_it_drops_or_is_refused(ledger, session, turn):
    approved = [ledger.answer(ask_to_pay(turn, amount), "accept").part for amount in (1, 2)]
    ask_to_pay(turn, 3)
    with pytest.raises(AwaitingClaim) as raised:
        session.turn("m2", supersede=True, keep_approved=True)
    assert raised.value.part.part == approved[0]

    for attributes in ({}, {}, {"traceparent": "another"}):
        with pytest.warns(DroppedCallWarning) as warned:
            assert session.turn("m2", supersede=True, attributes=attributes).dropped == approved
        assert [str(warning.message).split()[1] for warning in warned] == [str(part) for part in approved]
    assert [part.never_ran for part in session.view().parts] == [True, True, False]
    with warnings.catch_warnings():
        warnings.simplefilter("error", DroppedCallWarning)
        assert session.turn("m3", keep_approved=True).dropped == session.turn("m3").dropped == []


@pytest.mark.parametrize("closes_session", [False, True])
def test_an_end_warns_of_the_approved_call_that_it_drops(ledger, session, turn, closes_session):
    ledger.answer(ask_to_pay(turn), "accept")
    with pytest.warns(DroppedCallWarning, match="part 2 of"):
        session.close() if closes_session else turn.end()
