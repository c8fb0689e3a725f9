"""A throwaway ledger for tests. It runs the real binary, which `interlog[server]` installs."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from .._blocking import Ledger
from ..views import Part

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["TemporaryLedger", "next_waiting"]


class TemporaryLedger:
    """An `interlog serve` on a free loopback port. A `with` block starts it, and leaves nothing behind."""

    def __init__(
        self, *flags: str | os.PathLike[str], data: str | os.PathLike[str] | None = None, timeout: float = 60
    ) -> None:
        """`flags` go to `serve`. A `data` folder that you name is used in place of a new one, and kept.

        A server that takes more than `timeout` seconds to start or to stop is killed.
        """
        self._binary = _find_binary()
        self._owns_data = data is None
        self._clients: list[Ledger] = []
        self.flags = flags
        self.timeout = timeout
        self.data = Path(tempfile.mkdtemp(prefix="interlog-") if data is None else data)
        self.url = "http://127.0.0.1:0"
        self.process: subprocess.Popen[str] | None = None

    def start(self) -> Self:
        """Returns once it listens. After a `stop`, it has the same address and data."""
        if self.process:
            raise RuntimeError("the ledger is running already")
        command = [self._binary, "serve", "--listen", self.url.partition("//")[2], *self.flags]
        self.process = subprocess.Popen(
            command, env=self._environment(), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
        )
        with self._in_time(self.process, "start"):
            words = self.process.stdout.readline().split() if self.process.stdout else []
        if not words:
            self.stop()
            raise RuntimeError("the ledger did not start; its reason is on stderr")
        self.url = words[-1]
        return self

    def stop(self, gently: bool = True) -> None:
        """Ends the server and keeps its data. Unless it does so gently, it is a crash."""
        if self.process:
            self.process.terminate() if gently else self.process.kill()
            with self._in_time(self.process, "stop"):
                self.process.communicate()
            self.process = None

    def close(self) -> None:
        """Closes its clients, ends the server and removes its data."""
        for client in self._clients:
            client.close()
        try:
            self.stop()
        finally:
            if self._owns_data:
                shutil.rmtree(self.data, ignore_errors=True)

    def client(self, token: str = "") -> Ledger:
        """A client of the running ledger, with no token unless you give one."""
        self._clients.append(Ledger(self.url, token=token))
        return self._clients[-1]

    def token(self, name: str, role: str) -> str:
        """Makes a token. From then on every client needs one."""
        command = [self._binary, "token", "create", "--name", name, "--role", role]
        made = subprocess.run(command, env=self._environment(), capture_output=True, text=True)
        if made.returncode:
            raise ValueError(made.stderr.strip())
        return made.stdout.strip()

    def __enter__(self) -> Self:
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *error: object) -> None:
        self.close()

    @contextmanager
    def _in_time(self, process: subprocess.Popen[str], action: str) -> Iterator[None]:
        is_late = threading.Event()

        def give_up() -> None:
            is_late.set()
            process.kill()

        watchdog = threading.Timer(self.timeout, give_up)
        watchdog.start()
        try:
            yield
        finally:
            watchdog.cancel()
        if is_late.is_set():
            self.process = None
            with process:
                raise TimeoutError(f"the ledger did not {action} within {self.timeout} seconds")

    def _environment(self) -> dict[str, str]:
        """It has none of the developer's settings: `INTERLOG_STORE` would aim it at a real ledger."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("INTERLOG_")}
        return {**inherited, "INTERLOG_DATA": str(self.data), "INTERLOG_LOG": "error"}


def next_waiting(ledger: Ledger, *, timeout: float = 30) -> Part:
    """The oldest part that waits for a person, as soon as there is one."""
    deadline = time.monotonic() + timeout
    while not (waiting := ledger.pending()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"nothing came to wait for a person within {timeout} seconds")
        time.sleep(0.01)
    return waiting[0]


def _find_binary() -> str:
    if named := os.environ.get("INTERLOG_BIN"):
        return named
    if find_spec("interlog_cli"):
        return str(import_module("interlog_cli").binary())
    if on_path := shutil.which("interlog"):
        return on_path
    raise FileNotFoundError(
        "there is no interlog binary; install the wheel interlog-cli, or name one in INTERLOG_BIN"
    )
