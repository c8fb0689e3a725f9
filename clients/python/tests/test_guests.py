"""People who come through a trusted backend: a delegate's answers, and guests."""

from datetime import datetime, timedelta, timezone

import pytest
from support import background, refused, until

from interlog import NotAnApprover, View

POLICY = """
[[rule]]
name = "own"
tool = "refund"
when = "args.amount < 100"
then = "ask"
approvers = ["requester"]

[[rule]]
name = "large"
tool = "refund"
then = "ask"
approvers = ["fay"]

[[rule]]
name = "two"
tool = "wire"
then = "ask"
approvers = ["fay", "finn"]
approvals = 2
"""
QUESTION = {"header": "Size", "question": "Which?", "options": [{"label": "S"}, {"label": "M"}]}
FORM = {"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}}


@pytest.fixture
def session(admin, client, name):
    admin.put_policy(POLICY)
    session = client("agent", own_sessions=True).session(name)
    session.configure(requester="ada")
    return session


@pytest.fixture
def backend(client):
    return client("delegate")


@pytest.fixture
def invite(connect, closed, backend, name):
    return lambda person: connect(closed.url, token=backend.create_guest(name, person).token)


def test_a_delegate_answers_for_a_person(backend, session, turn, bank):
    result = background(turn.run, "pay", {}, bank.pay, confirm=True)
    (part,) = until(lambda: backend.pending(root=session.name))
    with refused("PERMISSION_DENIED", "on_behalf_of"):
        backend.answer(part, "accept")
    part = backend.answer(part, "accept", on_behalf_of="fay")
    assert (part.approved_by, part.settled_by, part.settled_via) == ("fay", "fay", backend.whoami().actor)
    assert result() == {"receipt": 1}
    (answer,) = (event for event in session.events() if event.type == "answer")
    assert (answer.actor, answer.data.on_behalf_of) == (part.settled_via, "fay")


def test_a_delegates_people_vote_under_the_policy(backend, client, name, turn, bank):
    number = turn.run("wire", {}, bank.pay, wait=False).part.part
    with refused("PERMISSION_DENIED"):
        client("responder").session(name).answer(number, "accept", on_behalf_of="fay")
    session = backend.session(name)
    with pytest.raises(NotAnApprover):
        session.answer(number, "accept", on_behalf_of="lee")
    assert session.answer(number, "accept", on_behalf_of="fay").waiting
    part, via = session.answer(number, "accept", on_behalf_of="finn"), backend.whoami().actor
    assert part.state == "approved"
    assert [(vote.actor, vote.via) for vote in part.votes] == [("fay", via), ("finn", via)]


@pytest.mark.parametrize("audience", ["requester", None])
def test_every_way_to_open_a_part_takes_an_audience(invite, session, turn, bank, audience):
    options = {"audience": audience, "wait": False}
    turn.run("look", {}, bank.pay, **options)
    turn.run("pay", {}, bank.pay, confirm=True, **options)
    turn.recorded(bank.pay, audience=audience)()
    turn.ask("Go on?", **options)
    turn.prompt("Why?", **options)
    turn.questions([QUESTION], **options)
    turn.ask_url("Sign in", "https://example.com", **options)
    turn.elicit("prompt", {"question": "Who?"}, **options)
    turn.ask_client("locate", {}, **options)
    turn.dispatch("request_input", FORM, **options)
    parts = session.view().parts
    assert [part.audience for part in parts] == [audience] * 10
    seen = invite("ada").session(session.name).view().parts
    assert [part.part for part in seen] == [part.part for part in parts if audience]


def test_a_misspelt_audience_opens_nothing(session, turn, bank):
    with pytest.raises(ValueError, match="audience must be one of requester"):
        turn.run("pay", {}, bank.pay, audience="requestor")
    assert (session.view().parts, bank.calls) == ([], [])


def test_a_replay_keeps_the_first_audience(session, turn):
    first = turn.ask("Go on?", wait=False).part
    assert session.turn("m1").ask("Go on?", wait=False, audience="requester").part == first


def test_a_guest_reads_and_answers_only_what_is_theirs(invite, session, turn, bank):
    turn.say("SECRET thought", channel="reasoning")
    turn.run("score", {"fraud": "SECRET"}, bank.pay)
    turn.say("One moment.")
    internal = turn.prompt("SECRET?", wait=False).part
    asked = turn.prompt("Which card?", audience="requester", wait=False).part
    guest = invite("ada")
    seen = guest.session(session.name)
    assert [part.text or part.message for part in seen.view().parts] == ["One moment.", "Which card?"]
    events = list(seen.events())
    assert [event.seq for event in events] == [event.seq for event in session.events()]
    assert {event.type for event in events if event.data is None} == {"hidden"}
    assert "SECRET" not in repr(events)
    with refused("PART_NOT_FOUND"):
        seen.part(internal.part)
    assert [part.part for part in guest.pending()] == [asked.part]
    with refused("PERMISSION_DENIED"):
        next(guest.tail())
    with refused("PERMISSION_DENIED"):
        guest.session("another").view()
    assert invite("bob").session(session.name).view().part(asked.part) is None
    waited = background(seen.wait, asked.part)
    assert guest.answer(asked, "accept", {"answer": "Visa"}).settled_by == "ada"
    assert waited().state == "submitted"
    assert session.turn("m1").prompt("Which card?", audience="requester").value == "Visa"


def test_a_part_that_a_guest_sees_late_takes_its_place_in_order(backend, invite, session, turn, bank):
    guest = invite("ada").session(session.name)
    views = guest.watch()
    next(views)
    refund = turn.run("refund", {"amount": 500}, bank.pay, wait=False).part
    for text in ("I have ", "asked."):
        turn.say(text, message_id="t")
    backend.answer(refund, "accept", {"amount": 50}, on_behalf_of="fay")
    with refused("PERMISSION_DENIED"):
        guest.answer(refund.part, "accept", {"amount": 99}, seen_seq=guest.view().last_seq)
    assert guest.answer(refund.part, "accept", seen_seq=guest.view().last_seq).approved_by == "ada"
    session.turn("m1").run("refund", {"amount": 500}, bank.pay)
    assert bank.calls == [{"amount": 50}]
    session.close()

    views = list(views)
    assert [[part.kind for part in view.parts] for view in views[:4]] == [
        [],
        ["text"],
        ["text"],
        ["tool", "text"],
    ]
    assert views[-1] == guest.view()
    folded = View(session=session.name)
    for update in guest.updates():
        folded = folded.updated(update)
    assert folded == views[-1]


@pytest.mark.filterwarnings("ignore::interlog.DroppedCallWarning")
def test_a_guest_learns_that_a_call_never_ran_though_not_who_approved_it(
    backend, invite, session, turn, bank
):
    part = turn.run("refund", {"amount": 500}, bank.pay, audience="requester", wait=False).part
    backend.answer(part, "accept", on_behalf_of="fay")
    turn.end()
    seen = invite("ada").session(session.name).part(part.part)
    assert (seen.never_ran, seen.approved_by) == (True, None)


def test_a_guest_is_short_lived_and_ends_with_its_maker(connect, closed, admin, backend, client, name):
    made = backend.create_guest(name, "ada", expires_in=timedelta(minutes=30))
    assert made.expires_at <= datetime.now(timezone.utc) + timedelta(minutes=30)
    assert made.token not in repr(made)
    guest = connect(closed.url, token=made.token)
    me = guest.whoami()
    assert (me.role, me.person, me.session, me.expires_at) == ("guest", "ada", name, made.expires_at)
    with refused("TOO_LARGE"):
        backend.create_guest(name, "ada", expires_in=timedelta(days=2))
    for other in (guest, client("agent")):
        with refused("PERMISSION_DENIED"):
            other.create_guest(name, "ada")
    admin.revoke_token(backend.whoami().actor)
    with refused("UNAUTHENTICATED"):
        guest.whoami()
