"""A loopback relay between one worker and the ledger, which can delay or lose a reply."""

import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit

from ledger import PATIENCE


class Relay:
    def __init__(self, session):
        self._session = session
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = []
        self._hold = None
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def hold_after(self, event_type):
        """Once the ledger has stored one more event of this type, nothing gets through to the worker."""
        self._hold = _Hold(self._session, event_type)

    def await_held(self):
        assert self._hold.begun.wait(PATIENCE), f"no reply followed a {self._hold.event_type}"

    def release(self):
        """Delivers what was held."""
        hold, self._hold = self._hold, None
        if hold:
            hold.over.set()

    def cut(self):
        """Breaks the connections, so what was held is lost. New connections work."""
        sockets, self._sockets = self._sockets, []
        _shut(*sockets)
        self.release()

    def close(self):
        _shut(self._listener)
        self._listener.close()
        self.cut()

    def _accept(self):
        ledger = urlsplit(self._session.server)
        with suppress(OSError):
            while True:
                worker, _ = self._listener.accept()
                server = socket.create_connection((ledger.hostname, ledger.port))
                for end in (worker, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._sockets += [worker, server]
                threading.Thread(target=self._serve, args=(worker, server), daemon=True).start()

    def _serve(self, worker, server):
        with worker, server:
            requests = threading.Thread(target=self._forward, args=(worker, server, False), daemon=True)
            requests.start()
            self._forward(server, worker, True)
            requests.join()

    def _forward(self, source, target, are_replies):
        with suppress(OSError):
            while chunk := source.recv(1 << 16):
                if are_replies and (hold := self._hold):
                    hold.wait_if_stored()
                target.sendall(chunk)
        _shut(source, target)


class _Hold:
    """A reply never leaves before its event is stored, so asking before each chunk cannot miss it."""

    def __init__(self, session, event_type):
        self._session, self.event_type = session, event_type
        self._before = self._count()
        self.begun, self.over = threading.Event(), threading.Event()

    def wait_if_stored(self):
        if self._count() > self._before:
            self.begun.set()
            self.over.wait()

    def _count(self):
        return sum(event["type"] == self.event_type for event in self._session.events())


def _shut(*sockets):
    for end in sockets:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
