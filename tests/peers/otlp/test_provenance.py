"""Spans say whose answer it was, how it came, and whether the ledger witnessed it."""

import json

from harness import answer, call, end, event, question
from receiver import attributes

POLICY = '[[rule]]\nname = "two"\ntool = "wire"\nthen = "ask"\napprovals = 2\n'


def accept(part, **more):
    return event("answer", part=part, action="accept", **more)


def people(span):
    found = attributes(span)
    return [found.get(f"interlog.{name}") for name in ("answered_by", "answered_via", "approved_by")]


def test_an_answer_names_the_person_and_the_token_that_it_came_through(ledger, receiver):
    backend = ledger.token("backend", "delegate")
    with ledger.request("POST", "/v1/sessions/s/guests", {"person": "ada"}, backend) as reply:
        guest = json.load(reply)["token"]
    ledger.append("s", event("session_configured", requester="ada"), question(), question())
    ledger.append("s", call(require_confirmation=True, audience="requester"))
    ledger.append("s", answer(2))
    ledger.append("s", accept(3, content={"answer": "yes"}, on_behalf_of="fay"), token=backend)
    ledger.append("s", accept(4), token=guest)
    ledger.append("s", event("tool_claimed", part=4), end())
    ledger.export(receiver)
    assert list(map(people, receiver.spans)) == [
        ["admin", None, None],
        ["fay", "backend", None],
        ["ada", "backend", "ada"],
    ]


def test_votes_through_a_delegate_are_their_peoples(ledger, receiver):
    (ledger.folder / "policy.toml").write_text(POLICY)
    ledger.run("policy", "apply", ledger.folder / "policy.toml")
    backend = ledger.token("backend", "delegate")
    ledger.append("s", call("wire", obey_policy=True))
    for person in ("fay", "finn"):
        ledger.append("s", accept(1, on_behalf_of=person), token=backend)
    ledger.append("s", event("tool_claimed", part=1), end())
    ledger.export(receiver)
    (span,) = receiver.spans
    voters = [attributes(vote)["interlog.actor"] for vote in span.events if vote.name == "interlog.vote"]
    assert voters == attributes(span)["interlog.votes"] == ["fay", "finn"]
    assert people(span) == ["finn", "backend", "finn"]


def test_every_span_of_an_imported_session_names_who_imported_it(ledger, receiver):
    ledger.append("own", event("turn_started"), call(), end(), question(), answer(4), event("turn_ended"))
    ledger.append("own", event("feedback", rating="worked"))
    copied = (json.loads(line) | {"session": "copy"} for line in ledger.run("export").splitlines())
    (ledger.folder / "copy.jsonl").write_text("\n".join(map(json.dumps, copied)))
    ledger.run("import", ledger.folder / "copy.jsonl")
    ledger.append("copy", call(), end())
    ledger.export(receiver)
    spans = map(attributes, receiver.spans)
    marks = [(span["gen_ai.conversation.id"], span.get("interlog.imported_by")) for span in spans]
    assert marks == [("own", None)] * 4 + [("copy", "admin")] * 5
