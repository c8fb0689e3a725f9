"""The harness's own view of a session. It uses HTTP, so it shares no code with what is tested."""

import json
import time
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

PATIENCE = 60
"""Seconds after which a case that hangs has failed. No case that passes waits for it."""

_open = build_opener(ProxyHandler({})).open


class Session:
    def __init__(self, server, name):
        self.server, self.name = server, name
        self._url = f"{server}/v1/sessions/{name}"

    def parts(self):
        return self._list("", "parts")

    def events(self):
        return self._list("/events", "events")

    def append(self, type, data):
        body = json.dumps({"events": [{"type": type, "data": data}]}).encode()
        request = Request(f"{self._url}/events", body, {"content-type": "application/json"})
        try:
            _open(request, timeout=PATIENCE).close()
        except HTTPError as error:
            raise AssertionError(f"{type} was refused: {error.read().decode()}") from None

    def await_parts(self, condition):
        """The parts, once they meet the condition. The session's stream says when to look again."""
        deadline = time.monotonic() + PATIENCE
        with _open(f"{self._url}/watch", timeout=PATIENCE) as stream:
            while not condition(parts := self.parts()):
                assert time.monotonic() < deadline and stream.readline(), f"the parts stayed {parts}"
        return parts

    def _list(self, path, name):
        try:
            with _open(self._url + path, timeout=PATIENCE) as response:
                return json.load(response).get(name, [])
        except HTTPError as error:
            if json.load(error)["error"]["reason"] != "SESSION_NOT_FOUND":
                raise
            return []
