"""The fixture `interlog_ledger`. Name this module in the `pytest_plugins` of your top `conftest.py`."""

from collections.abc import Iterator

import pytest

from . import TemporaryLedger


@pytest.fixture
def interlog_ledger(monkeypatch: pytest.MonkeyPatch) -> Iterator[TemporaryLedger]:
    """A new ledger for each test, which a plain `Ledger()` and any child process will use."""
    with TemporaryLedger() as ledger:
        monkeypatch.setenv("INTERLOG_SERVER", ledger.url)
        for name in ("INTERLOG_TOKEN", "INTERLOG_CA_CERT"):
            monkeypatch.delenv(name, raising=False)
        yield ledger
