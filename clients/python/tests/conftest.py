import asyncio
import threading
import uuid
from importlib.util import find_spec

import pytest
from support import Bank, OnLoop, Person, Server

from interlog import AsyncLedger, Ledger

# Every framework needs Pydantic, which the suite of the oldest versions goes without.
collect_ignore = [] if find_spec("pydantic") else ["adapters"]


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    for name in ("INTERLOG_SERVER", "INTERLOG_TOKEN", "INTERLOG_CA_CERT"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    # Low limits, so that ordinary tests go through several pages and waits, and large values can be small.
    limits = "--max-page-items 3 --max-wait-ms 200 --max-event-bytes 262144 --max-batch-bytes 524288"
    server = Server(tmp_path_factory.mktemp("data"), *limits.split()).start()
    yield server
    server.stop()


@pytest.fixture
def own_server(tmp_path):
    """One to stop and start."""
    server = Server(tmp_path / "data", "--max-page-items", "3").start()
    yield server
    server.stop()


@pytest.fixture(scope="module")
def closed(tmp_path_factory):
    """One that asks for a token. It starts with an admin's, named `root`."""
    server = Server(tmp_path_factory.mktemp("closed"), "--max-page-items", "3", "--max-wait-ms", "200")
    server.admin = server.token("root", "admin")
    yield server.start()
    server.stop()


@pytest.fixture
def admin(connect, closed):
    return connect(closed.url, token=closed.admin)


@pytest.fixture
def client(connect, closed, admin):
    """Makes a token with a new name, and returns a client that has it."""

    def client(role, **options):
        made = admin.create_token(f"{role}-{uuid.uuid4()}", role, **options)
        return connect(closed.url, token=made.token)

    return client


@pytest.fixture(scope="session")
def loop():
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield loop
    loop.call_soon_threadsafe(loop.stop)


@pytest.fixture(params=["blocking", "asyncio"])
def connect(request, loop):
    """Makes clients. A test that uses it runs once for each API."""
    made = []

    def connect(*args, **kwargs):
        blocking = request.param == "blocking"
        made.append(Ledger(*args, **kwargs) if blocking else OnLoop(AsyncLedger(*args, **kwargs), loop))
        return made[-1]

    yield connect
    for ledger in made:
        ledger.close()


@pytest.fixture
def ledger(connect, server):
    return connect(server.url)


@pytest.fixture
def name():
    return f"s-{uuid.uuid4()}"


@pytest.fixture
def session(ledger, name):
    return ledger.session(name)


@pytest.fixture
def turn(session):
    return session.turn("m1")


@pytest.fixture
def person(ledger, name):
    return Person(ledger, name)


@pytest.fixture
def bank():
    return Bank()
