"""The throwaway ledger. `tests/packages` runs it from the wheels, with its pytest fixture."""

import signal

import pytest
from support import refused

from interlog.testing import TemporaryLedger, next_waiting


def test_it_keeps_its_address_and_data_until_it_is_closed():
    with TemporaryLedger() as server:
        ledger, url = server.client(), server.url
        ledger.session("s").turn("m1").run("pay", {}, print, confirm=True, wait=False)
        server.stop(gently=False)
        assert (server.start().url, next_waiting(ledger).tool) == (url, "pay")
        process = server.process
        with pytest.raises(RuntimeError, match="running already"):
            server.start()
    assert (process.returncode, server.data.exists()) == (0, False)


def test_it_takes_none_of_the_developers_settings(monkeypatch, tmp_path):
    monkeypatch.setenv("INTERLOG_STORE", "not a database")
    monkeypatch.setenv("INTERLOG_DATA", str(tmp_path / "real"))
    with TemporaryLedger() as server:
        monkeypatch.setenv("INTERLOG_TOKEN", server.token("bot", "agent"))
        with refused("UNAUTHENTICATED"):
            server.client().whoami()
    assert not (tmp_path / "real").exists()


def test_each_failure_says_why(monkeypatch, tmp_path):
    with pytest.raises(RuntimeError, match="did not start"):
        TemporaryLedger("--heartbeat", "0s", data=tmp_path).start()
    with TemporaryLedger() as server:
        with pytest.raises(TimeoutError, match="nothing came"):
            next_waiting(server.client(), timeout=0)
        with pytest.raises(ValueError, match="not one of"):
            server.token("x", "king")
    monkeypatch.delenv("INTERLOG_BIN")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(FileNotFoundError, match="interlog-cli"):
        TemporaryLedger()


def test_a_server_that_hangs_is_killed(monkeypatch, tmp_path):
    server = TemporaryLedger().start()
    process, server.timeout = server.process, 0.1
    process.send_signal(signal.SIGSTOP)
    with pytest.raises(TimeoutError, match="did not stop"):
        server.close()
    assert (process.returncode, server.data.exists()) == (-signal.SIGKILL, False)

    mute = tmp_path / "mute"
    mute.write_text("#!/bin/sh\nexec sleep 600\n")
    mute.chmod(0o700)
    monkeypatch.setenv("INTERLOG_BIN", str(mute))
    with pytest.raises(TimeoutError, match="did not start"):
        TemporaryLedger(data=tmp_path, timeout=0.1).start()
