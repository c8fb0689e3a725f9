import pytest
from harness import Ledger
from receiver import Receiver


@pytest.fixture
def ledger(tmp_path):
    ledger = Ledger(tmp_path)
    yield ledger
    for process in ledger.processes:
        process.kill()
        process.communicate()


@pytest.fixture
def receiver(request):
    receiver = Receiver(getattr(request, "param", "http/protobuf"))
    receiver.start()
    yield receiver
    receiver.stop()
    receiver.reservation.close()
