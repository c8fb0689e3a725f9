"""A real server, and what the tests need to drive both APIs alike."""

import asyncio
import inspect
import os
import shutil
import subprocess
import threading
import time
import urllib.error
import urllib.request
from concurrent.futures import Future
from contextlib import contextmanager
from datetime import datetime, timezone

import pytest
from standardwebhooks import Webhook

import interlog
from interlog.testing import TemporaryLedger

BINARY = os.environ["INTERLOG_BIN"]
PATIENCE = 300
BIG = 9007199254740993
HOOK_SECRET = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="


class Server(TemporaryLedger):
    def __init__(self, data, *flags):
        super().__init__(*flags, data=data)

    def stop(self, gently=False):
        super().stop(gently)

    def cli(self, *args):
        subprocess.run([BINARY, *args], check=True, stdout=subprocess.DEVNULL)

    def backup(self):
        self.cli("backup", f"{self.data}.backup", "--server", self.url)

    def restore(self, *flags):
        """Stops, and puts the backup in the place of its data."""
        self.stop()
        shutil.rmtree(self.data)
        self.cli("restore", f"{self.data}.backup", "--data", self.data, *flags)
        return self


@contextmanager
def refused(reason, match=None):
    with pytest.raises(interlog.LedgerError, match=match) as raised:
        yield raised
    assert raised.value.reason == reason, raised.value


def signed(body, secret=HOOK_SECRET, at=None):
    """The headers that the `standardwebhooks` library gives a body."""
    at = int(time.time() if at is None else at)
    signature = Webhook(secret).sign("msg_1", datetime.fromtimestamp(at, timezone.utc), body)
    return {"webhook-id": "msg_1", "webhook-timestamp": str(at), "webhook-signature": signature}


def fetch(url, body=None, headers=()):
    """The status and the body of a response, with no proxy."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        response = opener.open(urllib.request.Request(url, body, dict(headers)), timeout=PATIENCE)
    except urllib.error.HTTPError as refusal:
        response = refusal
    with response:
        return response.status, response.read()


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return found


def background(function, *args, **kwargs):
    """Returns a function that waits for the result."""
    future = Future()

    def work():
        try:
            future.set_result(function(*args, **kwargs))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return lambda: future.result(PATIENCE)


class Person:
    def __init__(self, ledger, session):
        self.ledger, self.session = ledger, session

    def answer(self, action="accept", content=None, **more):
        """Answers the session's oldest question, as soon as there is one."""
        part = until(lambda: self.ledger.pending(root=self.session))[0]
        return self.ledger.answer(part, action, content, **more)

    def will(self, *args, **kwargs):
        return background(self.answer, *args, **kwargs)


class Crash(BaseException):
    """Like the death of the process, it lets nothing be recorded."""


class Bank:
    def __init__(self):
        self.calls = []

    def pay(self, **args):
        self.calls.append(args)
        return {"receipt": len(self.calls)}

    def pay_and_crash(self, **args):
        self.pay(**args)
        raise Crash


class OnLoop:
    """An object of the asyncio API, run on a real event loop and called as its blocking twin is."""

    WRAPPED = (interlog.AsyncSession, interlog.AsyncTurn, interlog.AsyncTextStream)

    def __init__(self, target, loop):
        self._target, self._loop = target, loop

    def __getattr__(self, name):
        member = getattr(self._target, name)
        return (
            (lambda *args, **kwargs: self._adapt(member(*args, **kwargs)))
            if callable(member)
            else self._adapt(member)
        )

    def __enter__(self):
        return self.__getattr__("__aenter__")()

    def __exit__(self, *error):
        return self.__getattr__("__aexit__")(*error)

    def _adapt(self, value):
        if inspect.isasyncgen(value):
            return self._items(value)
        if inspect.isawaitable(value):
            value = self._await(value)
        return OnLoop(value, self._loop) if isinstance(value, self.WRAPPED) else value

    def _await(self, awaitable):
        async def wait():
            return await awaitable

        return asyncio.run_coroutine_threadsafe(wait(), self._loop).result(PATIENCE)

    def _items(self, source):
        while (item := self._await(anext(source, None))) is not None:
            yield item
