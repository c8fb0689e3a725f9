"""`examinee.py URL` is the conformance suite's client: a host on stdio, with the bridge doing all the HTTP."""

import json
import os
import subprocess
import sys
import uuid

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


command = [os.environ["INTERLOG_BIN"], "mcp", "--session", uuid.uuid4().hex, "--no-meta-tools"]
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
