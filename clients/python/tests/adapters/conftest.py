import pytest

from interlog import Ledger, current_idempotency_key


@pytest.fixture
def ledger(server):
    with Ledger(server.url) as ledger:
        yield ledger


@pytest.fixture
def paid():
    return []


@pytest.fixture
def refund(paid):
    def refund(amount: int) -> str:
        """Pays money back."""
        paid.append(amount)
        return f"paid {amount} as {current_idempotency_key().rpartition(':')[2]}"

    return refund


@pytest.fixture
def make(framework, ledger, name, refund):
    """Makes an agent of the framework, by default with the tool `refund`."""

    def make(*script, tools=(refund,), using=ledger, **options):
        return framework(using, name, script, list(tools), **options)

    return make
