"""Each kind of question, and the built-in tools."""

import json
import pickle

import pytest
from support import BIG

from interlog import BUILT_IN_TOOLS, LedgerError, Pending, is_built_in

SCHEMA = {"properties": {"order": {"type": "integer", "minimum": 1}, "note": {"type": "string"}}}
OPTIONS = [{"label": "src", "description": "Code"}, {"label": "docs", "description": "Prose"}]
QUESTIONS = [{"header": "Scope", "question": "Which files?", "options": OPTIONS}]


def test_a_form_is_asked_once_and_its_answer_is_exact(session, person):
    person.will(content={"order": BIG}, message="There")
    for _ in range(2):
        reply = session.turn("m1").ask("Which?", SCHEMA, expires_in=3600)
        assert (reply.accepted, reply.value, reply.message) == (True, {"order": BIG}, "There")
    (part,) = session.view().parts
    assert [field.name for field in part.fields] == ["order", "note"]
    assert (part.expires_at - part.opened_at).total_seconds() == 3600


def test_the_same_question_twice_in_one_attempt_is_two_questions(session):
    for _ in range(2):
        turn = session.turn("m1")
        replies = [turn.ask("Sure?", wait=False) for _ in range(2)]
        assert [(reply.waiting, reply.link[-8:]) for reply in replies] == [
            (True, f"/parts/{n}") for n in (2, 3)
        ]


def test_a_refusal_is_false_and_has_no_value(turn, person):
    person.will("decline")
    reply = turn.ask("Sure?")
    assert (bool(reply), reply.declined, reply.content) == (False, True, None)
    with pytest.raises(ValueError, match="declined"):
        _ = reply.value


def test_a_form_that_cannot_be_shown_warns_and_is_no_refusal(turn):
    with pytest.warns(UserWarning, match="password"):
        reply = turn.ask("Sign in", {"properties": {"password": {"type": "string"}}})
    assert (reply.accepted, reply.declined, reply.part.state) == (False, False, "degraded")


def test_the_other_kinds_of_question(turn, person):
    person.will(content={"answer": "Ada"})
    assert turn.prompt("Who?", ["Ada", "Eve"], "For the receipt").value == "Ada"
    person.will(content={"q1": "docs"})
    assert turn.questions(QUESTIONS).value[0]["selectedLabels"] == ["docs"]
    person.will()
    assert turn.ask_url("Sign in", "https://example.com/").accepted
    person.will(content=[52.5, 13.4])
    assert turn.ask_client("locate", {}).value == [52.5, 13.4]


def test_errors_carry_the_fields_and_the_part(turn, ledger):
    part = turn.ask("Which?", SCHEMA, wait=False).part
    with pytest.raises(LedgerError) as invalid:
        ledger.answer(part, "accept", {"order": 0})
    assert (invalid.value.reason, list(invalid.value.fields)) == ("INVALID_ANSWER", ["order"])
    assert ledger.wait(part, timeout=0.01).waiting
    won = ledger.answer(part, "accept", {"order": 1})
    with pytest.raises(LedgerError) as late:
        ledger.answer(part, "decline")
    error = pickle.loads(pickle.dumps(late.value))
    assert (error.reason, error.part, error.event) == ("ALREADY_SETTLED", won, 0)
    with pytest.raises(ValueError, match="accept, decline, cancel"):
        ledger.answer(part, "approve")


def test_the_built_in_tools_are_ready_for_a_model(session, turn):
    session.configure(meta_tools=["request_tool", "agent_feedback"])
    tools = turn.tools()
    assert {tool.name for tool in tools} == BUILT_IN_TOOLS
    assert list(tools[0].for_anthropic()) == ["name", "description", "input_schema"]
    assert tools[0].for_openai()["function"]["parameters"]["required"] == ["message", "requestedSchema"]


def test_dispatch_asks_and_reports_once(session, person):
    def calls(**options):
        turn = session.turn("m1")
        return [
            turn.dispatch(
                "request_input", json.dumps({"message": "Which?", "requestedSchema": SCHEMA}), **options
            ),
            turn.dispatch("agent_feedback", '{"rating": "partly"}'),
            turn.dispatch("request_tool", {"name": "find", "description": "Finds an order"}),
        ]

    assert isinstance(calls(wait=False)[0], Pending)
    person.answer(content={"order": 7})
    assert calls() == [{"action": "accept", "content": {"order": 7}}, {"recorded": True}, {"recorded": True}]
    assert [event.type for event in session.view().meta_events] == ["feedback", "tool_requested"]


@pytest.mark.parametrize(
    ("tool", "args", "fault"),
    [
        ("request_input", "{not json", "unsupported payload"),
        ("AskUserQuestion", {"questions": QUESTIONS}, "mode"),
        ("agent_feedback", {"rating": "great"}, "worked, partly, failed"),
        ("agent_feedback", {"rating": "worked", "part": 99}, "99"),
        ("agent_feedback", {"rating": "worked", "part": "x"}, "wrong type"),
        ("agent_feedback", {"rating": "worked", "note": {"a": 1}}, "schema"),
        ("request_tool", {"name": "find"}, "description"),
        ("request_tool", "[", "schema"),
    ],
)
def test_a_models_mistake_goes_back_to_the_model(session, turn, tool, args, fault):
    session.configure(mode="act")
    assert fault in turn.dispatch(tool, args)["error"]


def test_dispatch_takes_only_built_in_tools(turn):
    with pytest.raises(ValueError, match="built-in"):
        turn.dispatch("refund", {})
    assert (is_built_in("refund"), is_built_in("request_input")) == (False, True)


def test_a_payload_is_checked_asked_and_answered_by_its_number(ledger, session, turn):
    assert "unsupported payload" in ledger.check_form("prompt", {}).error
    assert ledger.check_form("prompt", {"question": "Who?"}).form.message == "Who?"
    asked = turn.elicit("prompt", {"question": "Who?"}, tool="ask_name", key="k", wait=False)
    assert (asked.part.tool, asked.link) == ("ask_name", session.part_link(2))
    assert session.wait(2, timeout=0.01).waiting
    assert not session.answer(2, "accept", {"answer": "Ada"}).refused
    assert turn.elicit("prompt", {"question": "Who?"}, tool="ask_name", key="k").value == "Ada"


def test_a_client_tool_says_how_it_is_reached_and_shown(session, turn):
    part = turn.ask_client("locate", {}, via="ui", render={"kind": "map"}, wait=False).part
    assert (part.via, part.render_kind) == ("ui", "map")
    assert session.answer(part.part, "cancel").refused
    with pytest.raises(TypeError, match="via"):
        turn.ask("Sure?", via="ui")
