"""Settings, outages and lost replies."""

import asyncio
import signal
import subprocess
import threading
from concurrent.futures import Future

import pytest
from support import Person, Server, background, until

import interlog
from interlog import AsyncLedger, Ledger, LedgerError, OutcomeUnknown, ResultNotRecorded, Unavailable
from interlog._connection import Connection
from interlog._pipeline import Pipeline
from interlog.events import Text


@pytest.mark.parametrize("confirm", [True, False])
def test_losing_every_first_reply_changes_nothing(session, person, bank, monkeypatch, confirm):
    submit, send, sent = Pipeline.submit, Connection._try, set()

    def lose_reply(self, batch):
        lost = Future()
        sent.add(batch.SerializeToString())
        submit(self, batch).add_done_callback(lambda _: lost.set_exception(EOFError()))
        return lost

    async def lose_unary_reply(self, method, request, *args, **kwargs):
        reply = await send(self, method, request, *args, **kwargs)
        if method == "Append" and request.SerializeToString() not in sent:
            sent.add(request.SerializeToString())
            raise Unavailable("OUTCOME_UNKNOWN", "the reply was lost")
        return reply

    monkeypatch.setattr(Pipeline, "submit", lose_reply)
    monkeypatch.setattr(Connection, "_try", lose_unary_reply)
    answered = person.will() if confirm else lambda: None
    turn = session.turn("m1")
    assert turn.run("pay", {}, bank.pay, confirm=confirm) == {"receipt": 1}
    answered()
    with turn.stream_text() as text:
        text.write("a")
        text.write("b")
    assert [(part.state, part.text) for part in session.view().parts] == [("succeeded", None), (None, "ab")]


def test_a_wait_and_a_text_ride_out_a_crash_of_the_ledger(connect, own_server, bank):
    ledger = connect(own_server.url)
    turn = ledger.session("s").turn("m1")
    running = background(turn.run, "pay", {}, bank.pay, confirm=True)
    until(ledger.pending)
    with turn.stream_text() as text:
        for n in range(300):
            text.write(f"{n} ")
            if n == 100:
                own_server.stop()
        own_server.start()
    Person(ledger, "s").answer()
    assert running() == {"receipt": 1}
    assert ledger.session("s").view().parts[1].text == "".join(f"{n} " for n in range(300))


def test_while_the_ledger_is_down_nothing_runs(connect, own_server, bank):
    ledger = connect(own_server.url, retry_for=0.2)
    turn = ledger.session("s").turn("m1")
    waiting = background(turn.run, "pay", {}, bank.pay, confirm=True)
    until(ledger.pending)
    own_server.stop()
    for call in (waiting, lambda: turn.run("other", {}, bank.pay), lambda: next(ledger.watch("s"))):
        with pytest.raises(Unavailable, match="interlog serve"):
            call()
    assert bank.calls == []


def test_a_ledger_that_hangs_is_given_up_on(connect, own_server, bank):
    ledger = connect(own_server.url, retry_for=0, timeout=0.2)
    own_server.process.send_signal(signal.SIGSTOP)
    with pytest.raises(Unavailable) as raised:
        ledger.session("s").turn("m1")
    assert raised.value.reason == "OUTCOME_UNKNOWN"


def test_a_result_that_the_ledger_missed_is_handed_over(connect, own_server, bank):
    def pay():
        own_server.stop()
        return bank.pay()

    with pytest.raises(ResultNotRecorded) as raised:
        connect(own_server.url, retry_for=0.1).session("s").turn("m1").run("pay", {}, pay)
    assert raised.value.result == {"receipt": 1}
    ledger = connect(own_server.start().url)
    with pytest.raises(OutcomeUnknown):
        ledger.session("s").turn("m1").run("pay", {}, bank.pay, grace=0)
    assert ledger.resolve(raised.value.part, raised.value.result).output == {"receipt": 1}


def test_tokens_and_tls_come_from_the_environment(connect, tmp_path, monkeypatch, bank, request):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
    server = Server(tmp_path / "data", "--tls-cert", cert, "--tls-key", key)
    bot, other, ada = (
        server.token(*who) for who in [("bot", "agent"), ("b2", "agent"), ("ada", "responder")]
    )
    monkeypatch.setenv("INTERLOG_SERVER", server.start().url)
    request.addfinalizer(server.stop)
    monkeypatch.setenv("INTERLOG_CA_CERT", str(cert))
    with pytest.raises(LedgerError, match="UNAUTHENTICATED"):
        connect().session("s").turn("m1")
    monkeypatch.setenv("INTERLOG_TOKEN", bot)
    pending = connect().session("s").turn("m1").run("pay", {}, bank.pay, confirm=True, wait=False)
    with pytest.raises(LedgerError, match="PERMISSION_DENIED"):
        connect().answer(pending.part, "accept")
    assert connect(token=ada).answer(pending.part, "accept").approved_by == "ada"
    assert connect(token=other).session("s").turn("m1").run("pay", {}, bank.pay, confirm=True) == {
        "receipt": 1
    }


@pytest.mark.parametrize("address", ["ftp://localhost", "localhost:99999", "localhost/a?b", "a b"])
def test_an_address_that_cannot_work_is_refused(address):
    with pytest.raises(ValueError, match="server address"):
        Ledger(address)


def test_a_bad_token_is_not_shown(server):
    with pytest.raises(ValueError, match="copy it again") as raised:
        Ledger(server.url, token="s3cret\nmore")
    assert "s3cret" not in str(raised.value)


def test_many_tasks_share_one_stream_and_each_gets_its_own_reply(server, name, monkeypatch):
    async def main():
        async with AsyncLedger(server.url) as ledger:
            texts = [Text(message_id="" if n == 50 else str(n), delta="x") for n in range(200)]
            return await asyncio.gather(*map(ledger.session(name).append, texts), return_exceptions=True)

    monkeypatch.delattr(Connection, "_call")  # No unary call can be made.
    replies = asyncio.run(main())
    assert replies.pop(50).reason == "INVALID_EVENT"
    assert [reply.seq for (reply,) in replies] == list(range(1, 200))


def test_a_cancelled_wait_leaves_the_question_for_the_next_try_on_any_loop(server, name):
    async def double(amount):
        return amount * 2

    async def give_up():
        turn = await ledger.session(name).turn("m1")
        task = asyncio.create_task(turn.run("double", {"amount": 2}, double, confirm=True))
        while not (pending := await ledger.pending(root=name)):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        task.cancel()
        await asyncio.wait([task])
        await ledger.answer(pending[0], "accept")
        return turn

    ledger = AsyncLedger(server.url)
    turn = asyncio.run(give_up())
    assert asyncio.run(turn.run("double", {"amount": 2}, double, confirm=True, wait=False)) == 4
    with pytest.raises(TypeError, match="AsyncLedger"):
        Ledger(server.url).session(name).turn("m1").run("double", {"amount": 2}, double)


def test_the_blocking_api_works_inside_an_event_loop_as_in_a_notebook(server, name):
    async def cell():
        session = Ledger(server.url).session(name)
        session.turn("m1").say("Hi")
        return next(session.watch()).parts[0].text

    assert asyncio.run(cell()) == "Hi"


def test_an_idle_client_leaves_no_thread_and_works_again(server, name, monkeypatch):
    monkeypatch.setattr("interlog._pipeline._IDLE_SECONDS", 0.05)
    before = set(threading.enumerate())
    session = AsyncLedger(server.url).session(name)
    asyncio.run(session.turn("m1"))
    until(lambda: set(threading.enumerate()) <= before)
    assert asyncio.run(session.turn("m2")).number == 2


@pytest.mark.parametrize("name", ["Ledger", "Session", "Turn", "TextStream"])
def test_both_apis_have_the_same_methods(name):
    def methods(cls):
        return {name for name in dir(cls) if name[0] != "_" and callable(getattr(cls, name))}

    assert methods(getattr(interlog, name)) == methods(getattr(interlog, f"Async{name}"))
