"""The four things that the cases run against. Each takes a worker's commands and gives its reports."""

import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from ledger import PATIENCE

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
FEATURES = {"turns", "keys", "effect_keys", "questions", "streamed_text", "counting", "full_replay"}


class Process:
    """A program that reads and writes one JSON object a line. `report` gets `None` when it ends."""

    def __init__(self, command, server, report, **variables):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("INTERLOG_")}
        env = inherited | {"INTERLOG_SERVER": server} | variables
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env)
        self._lock = threading.Lock()
        self._reader = threading.Thread(target=self._read, args=(report,), daemon=True)
        self._reader.start()

    def send(self, message):
        with self._lock, suppress(BrokenPipeError):  # The reader reports its end.
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()

    def kill(self):
        """SIGKILL. Whatever it had written is reported before this returns."""
        self._process.kill()
        self._process.wait()
        self._reader.join(PATIENCE)
        with suppress(BrokenPipeError):
            self._process.stdin.close()

    def _read(self, report):
        try:
            with self._process.stdout as lines:
                for line in lines:
                    report(json.loads(line))
        finally:
            report(None)


class Sdk:
    features = FEATURES

    def __init__(self, command, **variables):
        self._command, self._variables = command, variables

    def __call__(self, session, server, report, gated_tools):
        return Process([*self._command(), session.name], server, report, **self._variables)


class Bridge:
    """`interlog mcp`, with the harness as both its host and its server."""

    features = frozenset()

    def __init__(self, session, server, report, gated_tools):
        self._session, self._report, self._gated_tools = session, report, gated_tools
        self._requests = {}
        self._lock = threading.Lock()
        confirm = [word for tool in gated_tools for word in ("--confirm", tool)]
        command = [os.environ["INTERLOG_BIN"], "mcp", "--session", session.name, *confirm]
        command += ["--", sys.executable, "-IS", HERE / "mcp_server.py"]
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.settimeout(PATIENCE)
            port = str(listener.getsockname()[1])
            self._host = Process(command, server, self._on_response, REPLAY_HARNESS_PORT=port)
            self._server, _ = listener.accept()
        self._server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._serving = threading.Thread(target=self._serve, daemon=True)
        self._serving.start()
        about = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": _PROGRAM}
        self._to_bridge(id="initialize", method="initialize", params=about)

    def send(self, command):
        call = command.get("call")
        match command["op"]:
            case "run":
                params = {"name": command["tool"], "arguments": command["args"], "_meta": {"call": call}}
                self._to_bridge(id=call, method="tools/call", params=params)
            case "finish":
                self._respond(self._requests[call], _tool_result(command))
            case "drop":
                self._to_bridge(method="notifications/cancelled", params={"requestId": call})
                # A cancelled request gets no response, but the ping's shows that the bridge has read it.
                self._to_bridge(id=f"dropped {call}", method="ping")
            case other:
                raise AssertionError(f"the case must say that it needs what `{other}` does")

    def kill(self):
        self._host.kill()
        self._serving.join(PATIENCE)
        self._server.close()

    def _to_bridge(self, **message):
        self._host.send({"jsonrpc": "2.0"} | message)

    def _respond(self, id, result):
        with self._lock, suppress(OSError):
            self._server.sendall(json.dumps({"jsonrpc": "2.0", "id": id, "result": result}).encode() + b"\n")

    def _serve(self):
        tools = [{"name": name, "inputSchema": {"type": "object"}} for name in self._gated_tools]
        about = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": _PROGRAM}
        with suppress(ConnectionError), self._server.makefile("rb") as lines:
            for request in map(json.loads, lines):
                if request["method"] == "tools/call":
                    call = request["params"]["_meta"]["call"]
                    self._requests[call] = request["id"]
                    self._report({"call": call, "ran": request["params"]["arguments"]})
                elif "id" in request:
                    results = {"initialize": about, "tools/list": {"tools": tools}}
                    self._respond(request["id"], results.get(request["method"], {}))

    def _on_response(self, message):
        match message:
            case None:
                self._report(None)
            case {"id": "initialize"}:
                self._to_bridge(method="notifications/initialized")
                self._report({"turn": None})  # The bridge chooses its turn itself.
            case {"id": str(ping)}:
                self._report({"call": int(ping.split()[1]), "outcome": "dropped"})
            case {"id": call, "result": result}:
                self._report({"call": call} | self._outcome(result))
            case {"id": call, "error": error}:
                self._report({"call": call, "outcome": "error", "reason": error})

    def _outcome(self, result):
        """A host gets only words. They count as the outcome of the newest part that has those words."""
        text = result["content"][0]["text"]
        if not result.get("isError") and "structuredContent" in result:
            return {"outcome": "succeeded", "value": result["structuredContent"]["value"]}
        for part in reversed(self._session.parts()):
            if text in (part.get("error"), json.dumps(part.get("output"), separators=(",", ":"))):
                return {"outcome": part.get("outcome")}
        if "may or may not have taken effect" in text:
            return {"outcome": "unknown"}
        return {"outcome": "error", "reason": text}


_PROGRAM = {"name": "replay", "version": "1"}


def _tool_result(finish):
    if "error" in finish:
        return {"content": [{"type": "text", "text": finish["error"]}], "isError": True}
    value = "x" * (5 << 20) if finish.get("oversized") else finish["result"]
    return {"content": [{"type": "text", "text": "Done."}], "structuredContent": {"value": value}}


DRIVERS = {
    "python": Sdk(
        lambda: [sys.executable, HERE / "worker.py"],
        PYTHONPATH=str(ROOT / "clients/python/src"),
        # Without bytecode, compiling gRPC for each worker would take most of the suite's time.
        PYTHONPYCACHEPREFIX=str(ROOT / "target/pycache"),
        PYTHONDONTWRITEBYTECODE="",
    ),
    "typescript": Sdk(lambda: ["node", HERE / "worker.mjs"]),
    "rust": Sdk(lambda: [os.environ["INTERLOG_REPLAY_WORKER"]]),
    "mcp": Bridge,
}
