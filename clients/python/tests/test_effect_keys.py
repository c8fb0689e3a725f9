"""What is special to Python about effect keys. The shared replay cases cover the protocol."""

import asyncio
from decimal import Decimal

import pytest

from interlog import ArgsDifferWarning, AsyncLedger, Ledger


def test_a_reworded_call_runs_the_stored_arguments_and_says_so(session, person, bank):
    options = {"confirm": True, "effect_key": "order-1"}
    session.turn("m1").run("pay", {"amount": Decimal("5.10")}, bank.pay, wait=False, **options)
    person.answer()
    told = []
    result = session.turn("m1").run(
        "pay", {"amount": Decimal(6)}, bank.pay, on_args_differ=told.append, **options
    )
    assert (result, repr(bank.calls)) == ({"receipt": 1}, "[{'amount': Decimal('5.1')}]")
    assert [(part.state, part.effect_key) for part in told] == [("approved", "order-1")]


def test_a_listener_that_raises_stops_the_call(turn, session, person, bank):
    def refuse(part):
        raise PermissionError

    options = {"confirm": True, "effect_key": "order-1", "on_args_differ": refuse}
    turn.run("pay", {"amount": 5}, bank.pay, wait=False, **options)
    person.answer()
    with pytest.raises(PermissionError):
        turn.run("pay", {"amount": 6}, bank.pay, **options)
    assert (bank.calls, session.part(2).state) == ([], "approved")
    assert turn.run("pay", {"amount": 5}, bank.pay, **options) == {"receipt": 1}


def test_with_no_listener_a_warning_names_the_callers_line_and_no_value(server, name, bank):
    async def reword():
        async with AsyncLedger(server.url) as ledger:
            turn = await ledger.session(name).turn("m1")
            await turn.run("pay", {"card": "other"}, bank.pay, effect_key="private")

    with Ledger(server.url) as ledger, pytest.warns(ArgsDifferWarning, match="part 2") as warned:
        turn = ledger.session(name).turn("m1")
        for card in ("secret", "other"):
            turn.run("pay", {"card": card}, bank.pay, effect_key="private")
        asyncio.run(reword())
    assert [warning.filename for warning in warned] == [__file__] * 2
    assert not any(value in str(warned[0].message) for value in ("secret", "other", "private"))
    assert bank.calls == [{"card": "secret"}]
