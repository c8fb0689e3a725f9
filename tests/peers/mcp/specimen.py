"""A server on stdio with what the conformance suite asks for by name, in 2025-11-25 and in 2026-07-28.

It asks no questions, since those would go to the ledger and not to the suite.
"""

import json
import sys
import time

META = "io.modelcontextprotocol/"
REVISION = "2026-07-28"
INFO = {"name": "specimen", "version": "1"}
CAPABILITIES = {
    "tools": {"listChanged": True},
    "prompts": {"listChanged": True},
    "resources": {},
    "logging": {},
    "completions": {},
}
HANDSHAKE_ONLY = {"initialize", "ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"}
IMAGE = {"type": "image", "data": "aW1hZ2U=", "mimeType": "image/png"}
AUDIO = {"type": "audio", "data": "YXVkaW8=", "mimeType": "audio/wav"}
NOTE = {"type": "resource", "resource": {"uri": "test://note", "mimeType": "text/plain", "text": "A note"}}
subscriptions = {}


class RefusalError(Exception):
    pass


def text(words):
    return {"type": "text", "text": words}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def sampling(prompt):
    messages = [{"role": "user", "content": text(prompt)}]
    return {"method": "sampling/createMessage", "params": {"messages": messages, "maxTokens": 9}}


def log(params):
    if META + "protocolVersion" not in params["_meta"] or META + "logLevel" in params["_meta"]:
        for step in range(3):
            send(method="notifications/message", params={"level": "info", "data": step})


def progress(params):
    for done in (0, 50, 100):
        token = params["_meta"]["progressToken"]
        send(method="notifications/progress", params={"progressToken": token, "progress": done, "total": 100})
    # The suite's client drops progress that it reads together with the response.
    time.sleep(0.5)


def sample(params):
    send(id="sample", **sampling(params["arguments"]["prompt"]))
    return {"content": [json.loads(sys.stdin.readline())["result"]["content"]]}


def require_sampling(params):
    if "sampling" not in params["_meta"][META + "clientCapabilities"]:
        raise RefusalError(-32021, {"requiredCapabilities": {"sampling": {}}})


def needing(key, request):
    asking = {"resultType": "input_required", "inputRequests": {key: request}}
    return lambda params: None if key in params.get("inputResponses", {}) else asking


def changing(kind):
    def change(params):
        for subscription, wanted in subscriptions.items():
            if wanted.get(f"{kind}ListChanged"):
                meta = {META + "subscriptionId": subscription}
                send(method=f"notifications/{kind}/list_changed", params={"_meta": meta})

    return change


TOOLS = {
    "test_simple_text": lambda _: None,
    "test_image_content": lambda _: {"content": [IMAGE]},
    "test_audio_content": lambda _: {"content": [AUDIO]},
    "test_embedded_resource": lambda _: {"content": [NOTE]},
    "test_multiple_content_types": lambda _: {"content": [text("All three"), IMAGE, NOTE]},
    "test_error_handling": lambda _: {"content": [text("It failed")], "isError": True},
    "test_tool_with_logging": log,
    "test_logging_tool": log,
    "test_tool_with_progress": progress,
    "test_sampling": sample,
    "test_missing_capability": require_sampling,
    "test_streaming_elicitation": lambda _: None,
    "test_trigger_tool_change": changing("tools"),
    "test_trigger_prompt_change": changing("prompts"),
    "test_input_required_result_sampling": needing("capital_question", sampling("Which capital?")),
    "test_input_required_result_list_roots": needing("client_roots", {"method": "roots/list", "params": {}}),
    "test_input_required_result_capabilities": needing("greeting", sampling("Say hello")),
}
MIRRORED = {"type": "object", "properties": {"region": {"type": "string", "x-mcp-header": "Region"}}}
PROMPTS = {
    "test_simple_prompt": lambda _: text("Hello"),
    "test_prompt_with_arguments": lambda params: text(" ".join(params["arguments"].values())),
    "test_prompt_with_embedded_resource": lambda _: NOTE,
    "test_prompt_with_image": lambda _: IMAGE,
}
RESOURCES = {
    "test://static-text": {"mimeType": "text/plain", "text": "Static"},
    "test://static-binary": {"mimeType": "image/png", "blob": IMAGE["data"]},
    "test://template/123/data": {"mimeType": "text/plain", "text": "Data for 123"},
}


def find(things, key, name):
    if name not in things:
        raise RefusalError(-32602, {key: name})
    return things[name]


def listed(names, **more):
    return [{"name": name, "description": name, **more} for name in names]


def result(request_id, method, params):
    revision = params["_meta"].get(META + "protocolVersion")
    if revision not in (None, REVISION):
        raise RefusalError(-32022, {"supported": [REVISION], "requested": revision})
    cached = {"ttlMs": 0, "cacheScope": "private"} if revision else {}
    match None if revision and method in HANDSHAKE_ONLY else method:
        case "initialize":
            return {"protocolVersion": "2025-11-25", "capabilities": CAPABILITIES, "serverInfo": INFO}
        case "server/discover":
            named = {"_meta": {META + "serverInfo": INFO}}
            return {"supportedVersions": [REVISION], "capabilities": CAPABILITIES, **named, **cached}
        case "ping" | "logging/setLevel" | "resources/subscribe" | "resources/unsubscribe":
            return {}
        case "completion/complete":
            return {"completion": {"values": []}}
        case "tools/list":
            plain = listed(TOOLS, inputSchema={"type": "object"})
            return {"tools": plain + listed(["mirror"], inputSchema=MIRRORED), **cached}
        case "tools/call":
            tool = find(TOOLS | {"mirror": lambda _: None}, "name", params["name"])
            return tool(params) or {"content": [text("Done")]}
        case "prompts/list":
            return {"prompts": listed(PROMPTS), **cached}
        case "prompts/get":
            return {"messages": [{"role": "user", "content": find(PROMPTS, "name", params["name"])(params)}]}
        case "resources/list":
            return {"resources": [{"uri": it["name"], **it} for it in listed(RESOURCES)], **cached}
        case "resources/templates/list":
            return {"resourceTemplates": [], **cached}
        case "resources/read":
            return {"contents": [{"uri": params["uri"], **find(RESOURCES, "uri", params["uri"])}], **cached}
        case "subscriptions/listen":
            subscriptions[request_id] = params["notifications"]
            taken = {"notifications": params["notifications"], "_meta": {META + "subscriptionId": request_id}}
            return send(method="notifications/subscriptions/acknowledged", params=taken)
    raise RefusalError(-32601, None)


for request in map(json.loads, sys.stdin):
    if "id" not in request:
        continue
    params = {"_meta": {}, **request.get("params", {})}
    complete = {"resultType": "complete"} if META + "protocolVersion" in params["_meta"] else {}
    try:
        if (outcome := result(request["id"], request["method"], params)) is not None:
            send(id=request["id"], result=complete | outcome)
    except RefusalError as refusal:
        send(id=request["id"], error={"code": refusal.args[0], "message": "Refused", "data": refusal.args[1]})
