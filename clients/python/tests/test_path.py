"""A ledger that is served under a path."""

import asyncio
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

import pytest
from support import Person, Server, refused

from interlog import AsyncLedger, Ledger
from interlog._connection import Connection

PATH = "/tools/interlog"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("path")).start()  # The first start finds a free port.
    server.stop()
    address = server.url + PATH
    server.flags = ("--public-url", f"{address}/")
    server.start()
    yield address
    server.stop()


@pytest.fixture
def ledger(connect, address):
    return connect(f"{address}/")


def test_every_kind_of_call_works_under_a_path(ledger, address, name, turn, bank):
    answered = Person(ledger, name).will()
    assert turn.run("pay", {}, bank.pay, confirm=True) == {"receipt": 1}
    answered()
    assert next(ledger.watch(name)).parts[0].state == "succeeded"
    assert (ledger.server, ledger.policy().version, ledger.whoami().actor) == (address, 0, "local")


def test_appends_are_streamed_under_a_path(address, name, monkeypatch):
    monkeypatch.delattr(Connection, "_call")  # No unary call can be made.
    assert asyncio.run(AsyncLedger(address).session(name).turn("m1")).number == 1


def test_links_lead_to_pages_under_the_path(ledger, address, name, session, turn):
    reply = turn.ask("Go on?", wait=False)
    assert session.link == f"{address}/sessions/{name}"
    assert reply.link == ledger.link(reply.part) == session.part_link(2) == f"{session.link}/parts/2"
    for link in (session.link, reply.link):
        with build_opener(ProxyHandler({})).open(link) as page:
            assert "Go on?" in page.read().decode()


def test_another_path_is_not_found(connect, address):
    elsewhere = connect(f"http://{urlsplit(address).netloc}/elsewhere")
    with refused("NOT_FOUND", "address and its path"):
        elsewhere.session("s").turn("m1")


@pytest.mark.parametrize("path", ["", PATH])
def test_the_path_of_the_http_api_is_refused(path):
    with pytest.raises(ValueError, match=f"server address .* ends in /v1.*use http://localhost{path}$"):
        Ledger(f"http://localhost{path}/v1/")
