"""What the spans say."""

from harness import answer, call, derived, end, event, question, until
from receiver import attributes

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
JOINED = {"traceparent": f"00-{TRACE}-{PARENT}-01", "tracestate": "a=b"}
ERROR = 2


def append_a_turn_with_values(ledger):
    ledger.append(
        "s",
        event("turn_started", text="VALUE text"),
        call("refund", args={"to": "VALUE asked"}, require_confirmation=True, attributes={"team": "a"}),
        event("answer", part=2, action="accept", content={"to": "VALUE edited"}),
        event("tool_claimed", part=2, args={"to": "VALUE edited"}, worker="w"),
        end(output="VALUE output", worker="w", duration_ms=12),
        question("VALUE question"),
        answer(6, "VALUE answer"),
        call(),
        end(ok=False, error="timed out"),
        event("turn_ended", reason="VALUE reason"),
        event("feedback", rating="partly", part=2, note="slow"),
        event("tool_requested", name="fax", description="Sends one"),
    )


def test_usage_is_on_the_span_of_its_call_or_turn(ledger, receiver):
    ledger.append(
        "s",
        event("turn_ended", usage={"output_tokens": 1}),
        event("turn_started"),
        call(),
        end(usage={"cost_usd": "0.25"}),
        event("turn_ended", usage={"input_tokens": 2**53 + 1, "cache_read_tokens": 7}),
    )
    ledger.export(receiver)
    usages = [
        (span.name, {key: value for key, value in attributes(span).items() if "usage" in key})
        for span in receiver.spans
    ]
    assert [usage for _, usage in usages] == [
        {"gen_ai.usage.output_tokens": 1},
        {"interlog.usage.cost_usd": 0.25},
        {"gen_ai.usage.input_tokens": 2**53 + 1, "gen_ai.usage.cache_read.input_tokens": 7},
    ]
    assert (usages[0][0], usages[2][0]) == ("turn_ended", "turn")


def test_a_turn_is_a_trace_without_values(ledger, receiver):
    append_a_turn_with_values(ledger)
    ledger.export(receiver)
    refund, asked, failed, turn, feedback, wish = receiver.spans
    assert "VALUE" not in str(receiver.spans)
    assert {span.trace_id for span in receiver.spans} == {derived("trace", 1, "s")}
    assert (turn.name, turn.span_id, turn.parent_span_id) == ("turn", derived("turn", 1, "s"), b"")
    assert {span.parent_span_id for span in (refund, asked, failed, wish)} == {turn.span_id}
    assert (refund.name, refund.span_id) == ("execute_tool refund", derived("part", 2, "s"))
    assert (refund.kind, refund.status.code) == (refund.SPAN_KIND_INTERNAL, 0)
    assert [step.name for step in refund.events] == ["interlog.approved", "interlog.running"]
    assert attributes(refund) == {
        "team": "a",
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.conversation.id": "s",
        "gen_ai.tool.name": "refund",
        "gen_ai.tool.call.id": "c",
        "interlog.turn": 1,
        "interlog.part": 2,
        "interlog.actor": "admin",
        "interlog.kind": "tool",
        "interlog.state": "succeeded",
        "interlog.arg_keys": ["to"],
        "interlog.require_confirmation": True,
        "interlog.answered_by": "admin",
        "interlog.approved_by": "admin",
        "interlog.edited": True,
        "interlog.worker": "w",
        "interlog.wait_ms": 0,
        "interlog.duration_ms": 12,
    }
    assert (asked.name, attributes(asked)["interlog.state"]) == ("ask request_input", "submitted")
    assert (failed.status.code, failed.status.message) == (ERROR, "timed out")
    assert attributes(failed)["error.type"] == "failed"
    assert (feedback.parent_span_id, feedback.events[0].name) == (refund.span_id, "gen_ai.evaluation.result")
    assert attributes(feedback.events[0]) == {
        "gen_ai.evaluation.name": "feedback",
        "gen_ai.evaluation.score.label": "partly",
        "gen_ai.evaluation.score.value": 0.5,
        "gen_ai.evaluation.explanation": "slow",
    }
    assert (wish.name, attributes(wish)["gen_ai.tool.name"]) == ("tool_requested", "fax")


def test_values_take_a_reader_beside_the_telemetry_token(ledger, receiver):
    append_a_turn_with_values(ledger)
    for role in ("telemetry", "reader"):
        assert "INTERLOG_READER_TOKEN" in ledger.export(receiver, "--values", role=role, exit_code=1)
    assert receiver.spans == []
    ledger.export(receiver, "--values", INTERLOG_READER_TOKEN=ledger.tokens["reader"])
    refund, asked, _, turn, *_ = map(attributes, receiver.spans)
    assert refund["gen_ai.tool.call.arguments"] == '{"to":"VALUE edited"}'
    assert refund["gen_ai.tool.call.result"] == '"VALUE output"'
    assert asked["gen_ai.tool.call.result"] == '{"answer":"VALUE answer"}'
    assert turn["interlog.turn.text"] == "VALUE text"


def test_a_delegates_token_alone_exports_values(ledger, receiver):
    append_a_turn_with_values(ledger)
    ledger.export(receiver, "--values", INTERLOG_TOKEN=ledger.token("backend", "delegate"))
    assert attributes(receiver.spans[0])["gen_ai.tool.call.result"] == '"VALUE output"'


def test_a_traceparent_joins_the_runtimes_trace(ledger, receiver):
    ledger.append("a", event("turn_started", attributes=JOINED), call(), end(), event("turn_ended"))
    ledger.append("a", event("feedback", rating="worked"))
    ledger.append("b", event("turn_started"), call(attributes=JOINED), end())
    ledger.append("c", call(attributes={"traceparent": "00-nonsense"}), end())
    ledger.export(receiver)
    inherited, turn, feedback, own, invalid = receiver.spans
    assert {span.trace_id.hex() for span in (inherited, turn, feedback, own)} == {TRACE}
    assert (turn.parent_span_id.hex(), own.parent_span_id.hex(), turn.trace_state) == (PARENT, PARENT, "a=b")
    assert inherited.parent_span_id == feedback.parent_span_id == turn.span_id
    assert [(link.trace_id, link.span_id) for link in own.links] == [
        (derived("trace", 1, "b"), derived("turn", 1, "b"))
    ]
    assert (invalid.trace_id, invalid.parent_span_id) == (derived("trace", 0, "c"), b"")


def test_a_late_end_is_a_child_of_the_unknown_call(ledger, receiver):
    ledger.append("s", event("turn_started"), call(), event("turn_started"), end(ok=False))
    ledger.export(receiver)
    unknown, _, late = receiver.spans
    assert (attributes(unknown)["interlog.state"], unknown.status.code) == ("unknown", 0)
    assert (late.name, late.span_id, late.status.code) == ("tool_ended", derived("event", 5, "s"), ERROR)
    assert (late.trace_id, late.parent_span_id) == (unknown.trace_id, unknown.span_id)


def test_a_part_from_before_the_start_gives_only_its_later_steps(ledger, receiver):
    ledger.append("s", event("turn_started"), question())
    ledger.export(receiver, "--from", "now")
    ledger.append("s", answer(2), event("turn_ended"))
    ledger.export(receiver, "--from", "now")
    (step,) = receiver.spans
    assert (step.name, attributes(step)["interlog.state"]) == ("answer", "submitted")
    assert (step.trace_id, step.parent_span_id) == (derived("trace", 1, "s"), derived("part", 2, "s"))


def test_a_span_past_the_hold_is_sent_unfinished_and_frees_the_checkpoint(ledger, receiver):
    ledger.exporter(receiver, "--hold", "1s")
    ledger.append("s", event("turn_started", attributes=JOINED), question())
    until(lambda: ledger.behind("otlp") == 0)
    ledger.append("s", answer(2))
    until(lambda: receiver.named("answer"))
    turn, asked, step = receiver.spans
    assert attributes(turn)["interlog.unfinished"] and attributes(asked)["interlog.unfinished"]
    assert attributes(asked)["interlog.state"] == "pending"
    assert (step.trace_id.hex(), step.parent_span_id) == (TRACE, asked.span_id)


def test_an_erased_sessions_open_spans_are_never_sent(ledger, receiver):
    ledger.exporter(receiver)
    ledger.append("gone", event("turn_started"), question())
    until(lambda: ledger.behind("otlp.sent") == 0)
    ledger.append("kept", call(), end())
    ledger.request("DELETE", "/v1/sessions/gone").close()
    until(lambda: ledger.behind("otlp") == 0)
    assert [attributes(span)["gen_ai.conversation.id"] for span in receiver.spans] == ["kept"]


def test_a_prefix_has_its_own_checkpoint(ledger, receiver):
    for session in ("a-1", "b-1"):
        ledger.append(session, call(), end())
    for prefix in ("b-", "a-", "b-"):
        ledger.export(receiver, "--prefix", prefix)
    assert [attributes(span)["gen_ai.conversation.id"] for span in receiver.spans] == ["b-1", "a-1"]
