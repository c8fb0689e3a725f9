"""`examinee.py URL` is the conformance suite's client: a host on stdio, whose bridge does all the HTTP."""

import json
import os
import subprocess
import sys
import threading
import time
import uuid
from urllib.request import ProxyHandler, Request, build_opener

BINARY, SESSION = os.environ["INTERLOG_BIN"], uuid.uuid4().hex
REVISION = os.environ["MCP_CONFORMANCE_PROTOCOL_VERSION"]
CONTEXT = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
INFO = {"name": "examinee", "version": "1"}
CAPABILITIES = {"roots": {}, "sampling": {}}
META = {"protocolVersion": REVISION, "clientInfo": INFO, "clientCapabilities": CAPABILITIES}
HAS_HANDSHAKE = REVISION < "2026-07-28"


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), file=bridge.stdin, flush=True)


def request(method, **params):
    if not HAS_HANDSHAKE:
        params["_meta"] = {f"io.modelcontextprotocol/{key}": value for key, value in META.items()}
    send(id=uuid.uuid4().hex, method=method, params=params)
    response = next(message for message in map(json.loads, bridge.stdout) if "method" not in message)
    return response.get("result", {})


def ledger(path, body=None):
    url, headers = os.environ["INTERLOG_SERVER"] + path, {"content-type": "application/json"}
    with build_opener(ProxyHandler({})).open(
        Request(url, body and json.dumps(body).encode(), headers)
    ) as reply:
        return json.load(reply)


def be_the_person():
    """Accepts each form. It ticks the boxes that have no default, and leaves the rest to the ledger."""
    while True:
        for part in ledger(f"/v1/pending?session_prefix={SESSION}")["parts"]:
            fields = part["args"]["requestedSchema"]["properties"]
            content = {name: True for name, field in fields.items() if "default" not in field}
            answer = {
                "type": "answer",
                "data": {"part": part["part"], "action": "accept", "content": content},
            }
            ledger(f"/v1/sessions/{SESSION}/events", {"events": [answer]})
        time.sleep(0.1)


threading.Thread(target=be_the_person, daemon=True).start()
command = [BINARY, "mcp", "--session", SESSION, "--no-meta-tools"]
pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
with subprocess.Popen([*command, "--url", sys.argv[1]], **pipes) as bridge:
    if HAS_HANDSHAKE:
        server = request("initialize", protocolVersion=REVISION, capabilities=CAPABILITIES, clientInfo=INFO)
        send(method="notifications/initialized")
    else:
        # One scenario refuses the first try, to see whether there is a second.
        server = request("server/discover") or request("server/discover")
    tools = request("tools/list").get("tools", [])
    samples = {"add_numbers": {"a": 2, "b": 3}}
    calls = [{"name": tool["name"], "arguments": samples.get(tool["name"], {})} for tool in tools]
    for call in CONTEXT.get("toolCalls", calls):
        request("tools/call", **call)
    if "resources" in server.get("capabilities", {}):
        for resource in request("resources/list").get("resources", []):
            request("resources/read", uri=resource["uri"])
    if "prompts" in server.get("capabilities", {}):
        for prompt in request("prompts/list").get("prompts", []):
            request("prompts/get", name=prompt["name"])
