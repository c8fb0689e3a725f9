"""An agent whose token has `own_sessions`."""

import pytest
from support import Person, refused


@pytest.fixture
def ledger(client):
    return client("agent", own_sessions=True)


def test_an_owner_works_as_any_agent_does_with_its_subagents(admin, ledger, name, session, turn, bank):
    child = ledger.session(f"{name}-child")
    child.configure(parent=name)
    for each, n in [(session, 1), (child, 2)]:
        answered = Person(admin, name).will()
        for _ in range(2):
            attempt = each.turn("m1")
            assert attempt.run("pay", {}, bank.pay, confirm=True) == {"receipt": n}
            with attempt.stream_text(id="answer") as text:
                text.write("Paid.")
        assert answered().session == each.name
        assert [part.state or part.text for part in each.view().parts] == ["succeeded", "Paid."]
    assert "request_input" in [tool.name for tool in turn.tools()]
    asked = child.turn("m2").ask("Go on?", wait=False).part
    assert ledger.pending(root=name) == [asked]
    child.close()
    assert next(child.watch()).closed


def test_an_owner_lists_only_its_own(admin, ledger, name, turn, bank):
    admin.session(f"{name}-other").turn("m1").run("pay", {}, bank.pay, confirm=True, wait=False)
    own = turn.run("pay", {}, bank.pay, confirm=True, wait=False).part
    assert ledger.pending() == [own]
    assert [info.session for info in ledger.sessions()] == [name]
    assert {item.event.session for item in ledger.tail(follow=False)} == {name}
    assert ledger.stats().calls == 1
    with refused("PERMISSION_DENIED"):
        ledger.session(f"{name}-other").view()


@pytest.mark.parametrize("own_sessions", [True, False])
def test_no_other_agent_runs_an_owners_call(admin, client, name, turn, bank, own_sessions):
    admin.answer(turn.run("pay", {}, bank.pay, confirm=True, wait=False).part, "accept")
    other = client("agent", own_sessions=own_sessions)
    with refused("PERMISSION_DENIED"):
        other.session(name).replay(1).run("pay", {}, bank.pay, confirm=True)
    with refused("PERMISSION_DENIED"):
        other.session(f"{name}-child").configure(parent=name)
    assert bank.calls == []


def test_a_rotated_token_keeps_its_sessions(connect, closed, admin, ledger, name, turn, bank):
    admin.answer(turn.run("pay", {}, bank.pay, confirm=True, wait=False).part, "accept")
    rotated = connect(closed.url, token=admin.rotate_token(ledger.whoami().actor, overlap=0).token)
    assert rotated.session(name).turn("m1").run("pay", {}, bank.pay, confirm=True) == {"receipt": 1}
