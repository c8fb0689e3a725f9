"""Streamed text and the recording wrapper."""

import asyncio
import inspect

import pytest
from support import until

from interlog import StaleTurn
from interlog.events import Text


def test_streamed_text_arrives_whole_and_in_order(session, turn, bank):
    pieces = [f"{n} " for n in range(500)] + ["é" * 140_000]
    with turn.stream_text(channel="reasoning") as text:
        text.write("")
        text.write("Well: ")
        turn.run("pay", {}, bank.pay)
        for piece in pieces:
            text.write(piece)
    thought, call = session.view().parts
    assert (thought.channel, call.tool) == ("reasoning", "pay")
    assert thought.text == "Well: " + "".join(pieces)


def test_text_is_sent_without_a_flush(session, turn):
    text = turn.stream_text("a")
    for piece in "abc":
        text.write(piece)
    assert until(lambda: session.part(2).text == "abc")


def test_text_that_is_refused_raises(session, turn):
    with pytest.raises(StaleTurn), turn.stream_text() as text:
        text.write("a")
        session.turn("m2")
        text.write("b")


def test_a_recorded_tool_behaves_as_before(session, turn):
    found = object()

    def search(ctx, query, limit=3, **filters):
        """Finds things."""
        return {"hit": found} if query else 1 / 0

    tool = turn.recorded(search)
    assert (inspect.signature(tool), tool.__doc__) == (inspect.signature(search), "Finds things.")
    assert (
        tool("secret", "cats", since=found) == tool(ctx="secret", query="cats", since=found) == {"hit": found}
    )
    with pytest.raises(ZeroDivisionError):
        tool("secret", "")
    good = ("search", {"query": "cats", "since": "<object>"}, "succeeded", {"hit": "<object>"})
    parts = session.view().parts
    assert [(part.tool, part.args, part.state, part.output) for part in parts[:2]] == [good, good]
    assert (parts[2].state, parts[2].error) == ("failed", "ZeroDivisionError: division by zero")


def test_a_recorded_async_tool_may_be_cancelled(session, turn):
    async def nap(cancel):
        if cancel:
            asyncio.current_task().cancel()
        await asyncio.sleep(0)

    tool = turn.recorded(nap, "rest")
    asyncio.run(tool(False))
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(tool(True))
    states = [(part.tool, part.state) for part in session.view().parts]
    assert states == [("rest", "succeeded"), ("rest", "cancelled")]


def test_recording_respects_keys_only(session, turn):
    session.configure(capture="keys_only")
    assert turn.recorded(lambda card: card, "echo")("4111") == "4111"
    (part,) = session.view().parts
    assert (part.args, part.arg_keys, part.values_dropped) == (None, ["card"], True)


def test_a_recorded_tool_takes_the_options_that_describe_a_call(session, turn):
    turn.recorded(lambda: 1, "one", via="mcp", agent="ada", call_id="c1", render={"kind": "table"})()
    (part,) = session.view().parts
    assert (part.via, part.agent, part.call_id, part.render_kind) == ("mcp", "ada", "c1", "table")
    with pytest.raises(TypeError, match="confirm"):
        turn.recorded(print, confirm=True)


def test_a_text_with_an_id_is_completed_and_not_repeated(session):
    whole = "é" * 140_000
    for written in (whole[:7], whole, whole, "another " + whole):
        with session.turn("m1").stream_text(id="answer") as text:
            text.write(written)
    assert [(part.message_id, part.text) for part in session.view().parts] == [("answer", whole)]


def test_a_text_whose_id_holds_something_else_records_nothing(session):
    for channel in ("text", "reasoning"):
        with session.turn("m1").stream_text(id="answer", channel=channel) as text:
            text.write(channel)
    assert [part.text for part in session.view().parts] == ["text"]
    with pytest.raises(ValueError, match="empty"):
        session.turn("m1").stream_text(id="")


def test_a_closed_writer_takes_no_more(session, turn):
    writer = turn.writer()
    writer.write("a")
    writer.write("b")
    writer.close()
    assert session.part(2).text == "ab"
    with pytest.raises(ValueError, match="closed"):
        writer.write("c")


def test_a_turns_raw_event_is_fenced_and_a_sessions_is_not(session, turn):
    event = Text(message_id="a", delta="b")
    assert turn.record(event).part == 2
    session.turn("m2")
    with pytest.raises(StaleTurn):
        turn.record(event)
    assert session.record(event).turn == 2
