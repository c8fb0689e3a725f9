"""What models and their providers really send: long ids, split characters and no arguments."""

import pytest

from interlog import JsonText, LedgerError, ToolFailed
from interlog.events import NewEvent, Text, ToolStarted

LONG = "i" * 4096
HIGH, LOW = "\ud83d", "\ude00"
PIECES = [f"{LOW}a{HIGH}", "", f"{LOW}{HIGH}", LOW, f"b{HIGH}c{HIGH}{LOW}"]
WHOLE = "\ufffda😀😀b\ufffdc😀"


def texts(session):
    return [part.text for part in session.view().parts]


def test_an_id_of_4_kib_works_everywhere(session, person, bank):
    for attempt in range(2):
        turn = session.turn(LONG)
        turn.render(LONG, {"kind": "receipt"})
        if attempt == 0:
            person.will()
        assert turn.run("pay", {}, bank.pay, confirm=True, call_id=LONG, key=LONG) == {"receipt": 1}
        assert turn.ask("Sure?", call_id=LONG, key=LONG, wait=False).part.call_id == LONG
        assert turn.dispatch("agent_feedback", {"rating": "worked"}, key=LONG) == {"recorded": True}
        turn.say("Paid.", message_id=LONG, channel="reasoning")
        with turn.stream_text(id=LONG) as text:
            text.write("Done.")
    turn.recorded(bank.pay, call_id=LONG)()
    parts = session.view().parts
    assert [part.call_id or part.message_id for part in parts] == [LONG] * 5
    assert parts[0].render_kind == "receipt"


@pytest.mark.parametrize("id", [None, "answer"])
def test_a_streamed_character_arrives_whole(session, turn, id):
    with turn.stream_text(id=id) as text:
        for piece in PIECES:
            text.write(piece)
            text.flush()
    assert texts(session) == [WHOLE]


def test_a_replay_completes_a_text_that_stopped_inside_a_character(session):
    for written in (f"a{HIGH}", f"a{HIGH}{LOW}b", "a😀b!"):
        with session.turn("m1").stream_text(id="answer") as text:
            text.write(written)
    assert texts(session) == ["a😀b!"]


def test_a_character_that_is_said_in_halves_arrives_whole_and_once(session):
    for _ in range(2):
        turn = session.turn("m1")
        for piece in PIECES:
            turn.say(piece, message_id="m")
    assert texts(session) == [WHOLE]


def test_a_character_that_is_appended_in_halves_arrives_whole_and_once(session):
    for n, piece in 2 * list(enumerate(PIECES)):
        session.append(NewEvent(Text(message_id="m", delta=piece), str(n)))
    assert texts(session) == [WHOLE]


def test_half_a_character_breaks_no_recorded_tool(session, turn):
    assert turn.recorded(lambda text: text, "echo")("".join(PIECES)) == "".join(PIECES)
    part = session.part(2)
    assert (part.args, part.output) == ({"text": WHOLE}, WHOLE)


def test_an_error_keeps_its_characters(turn):
    def fail():
        raise OSError("".join(PIECES))

    with pytest.raises(ToolFailed, match=WHOLE):
        turn.run("fail", {}, fail)


def test_every_spelling_of_no_arguments_is_one_call(session, bank):
    spellings = ["", None, [], {}]
    for order in (spellings, spellings[::-1]):
        turn = session.turn("m1")
        assert [turn.run("pay", args, bank.pay)["receipt"] for args in order] == [1, 2, 3, 4]
    assert bank.calls == [{}] * 4
    assert [session.lookup("pay", args, 3).part.output for args in spellings] == [{"receipt": 4}] * 4


@pytest.mark.parametrize("stored", ["", []])
def test_a_call_that_was_stored_with_no_arguments_runs(session, turn, bank, stored):
    call = ToolStarted(call_id="c", tool="pay", args=stored, require_confirmation=True)
    session.answer(turn.record(call).seq, "accept")
    assert turn.run("pay", {}, bank.pay, confirm=True, wait=False) == {"receipt": 1}


def test_a_model_is_told_what_is_wrong_with_its_arguments(turn):
    assert "rating" in turn.dispatch("agent_feedback", "")["error"]
    assert "trailing comma" in turn.dispatch("agent_feedback", '{"rating": "worked",}')["error"]
    assert "trailing comma" in turn.dispatch("request_input", '{"message": "Sure?",}')["error"]
    with pytest.raises(LedgerError, match="trailing comma"):
        turn.ask_client("locate", JsonText('{"near": 1,}'))
