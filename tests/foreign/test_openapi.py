"""The OpenAPI document: valid by a third party's reading, and true of the server in both directions."""

import copy
import json
import re
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode, urljoin

import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import OpenAPIV31SpecValidator

JSON = "application/json"
WIRE = [
    fixture
    for file in (Path(__file__).parents[1] / "wire").glob("*.json")
    for fixture in json.loads(file.read_text())
]
POLICY = """
[people.ana]
tokens = ["root"]

[groups]
finance = ["ana", "bo"]

[[rule]]
name = "large"
tool = "pay"
when = "args.amount > 100"
then = "ask"
approvers = ["group:finance"]
approvals = 2
"""


def closed(schema):
    """The document allows fields of a later server. Today's must send none that it does not name."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if "allOf" in schema:
        envelope, cases = schema["allOf"]
        envelope = {**envelope, "properties": {**envelope["properties"], "type": {}, "data": {}}}
        return {"allOf": [closed(envelope), cases]}
    rest = {"additionalProperties": False} if schema.get("type") == "object" and "properties" in schema else {}
    return {**rest, **{key: closed(value) for key, value in schema.items()}}


class Api:
    """A client that knows only the document, and checks each request and each reply against it."""

    def __init__(self, address):
        self.address, self.token, self.called = address, None, set()
        self.document = json.load(self.send("GET", "/v1/openapi.json"))
        self.schemas = self.document["components"]["schemas"]
        self.operations = {
            operation["operationId"]: {**operation, "method": method.upper(), "path": path}
            for path, methods in self.document["paths"].items()
            for method, operation in methods.items()
        }
        self.components = {"schemas": closed(self.schemas)}

    def send(self, method, path, body=None):
        headers = {"content-type": JSON, **({"authorization": f"Bearer {self.token}"} if self.token else {})}
        connection = HTTPConnection(self.address, timeout=300)
        connection.request(method, path, None if body is None else json.dumps(body), headers)
        return connection.getresponse()

    def check(self, value, schema):
        whole = {**closed(schema), "components": self.components}
        Draft202012Validator(whole, format_checker=Draft202012Validator.FORMAT_CHECKER).validate(value)
        return value

    def refusal(self, name, query="", body=None):
        """The error for a request that is not checked, with any value in its path."""
        operation = self.operations[name]
        reply = self.send(operation["method"], re.sub(r"{\w+}", "1", operation["path"]) + query, body)
        return json.load(reply).get("error", {}) if reply.getheader("content-type") == JSON else {}

    def __call__(self, operation_id, body=None, status=200, **values):
        operation = self.operations[operation_id]
        parameters = {parameter["name"]: parameter for parameter in operation.get("parameters", [])}
        query = {}
        for name, value in values.items():
            self.check(value, parameters[name]["schema"])
            if parameters[name]["in"] == "query":
                is_joined = parameters[name].get("explode") is False
                query[name] = ",".join(value) if is_joined else "true" if value is True else value
        if body is not None:
            self.check(body, operation["requestBody"]["content"][JSON]["schema"])
        path = f"{operation['path'].format(**values)}?{urlencode(query, doseq=True)}"
        reply = self.send(operation["method"], path, body)
        assert reply.status == status, reply.read()
        if status != 200:
            return self.check(json.load(reply), {"$ref": "#/components/schemas/Refusal"})
        self.called.add(operation_id)
        media_type = reply.getheader("content-type").split(";")[0]
        schema = operation["responses"]["200"]["content"][media_type].get("schema")
        if media_type == "text/event-stream":
            return (self.check(json.loads(line[6:]), schema) for line in reply if line.startswith(b"data: "))
        return self.check(json.load(reply), schema) if schema else reply.read()


@pytest.fixture(scope="module")
def api(address):
    return Api(address)


def expected(error):
    """The names that the server lists when it refuses one that it does not know."""
    assert "unknown field `zz`" in error["message"], error
    return set(re.findall(r"`(\w+)`", error["message"])) - {"zz"}


def event(kind, /, **data):
    return {"type": kind, "data": data}


def until(frames, kind):
    seen = set()
    for frame in frames:
        seen |= frame.keys()
        if kind in frame:
            return seen
    raise AssertionError(f"no {kind} frame came")


def test_the_validator_accepts_it_and_would_refuse_a_wrong_one(api):
    OpenAPIV31SpecValidator(api.document).validate()
    wrong = copy.deepcopy(api.document)
    del wrong["paths"]["/v1/sessions/{session}"]["get"]["parameters"][0]
    assert not OpenAPIV31SpecValidator(wrong).is_valid()


def test_it_leads_to_its_server_under_any_path(api):
    [server] = api.document["servers"]
    assert urljoin("https://example.com/ledger/v1/openapi.json", server["url"]) == "https://example.com/ledger/"


def test_every_operation_and_field_is_described(api):
    fields = [field for schema in api.schemas.values() for field in schema.get("properties", {}).items()]
    assert {name for name, field in fields if not field.get("description")} == {"error"}
    assert all(operation["description"] for operation in api.operations.values())


def test_each_query_has_exactly_the_parameters_that_the_server_takes(api):
    for name, operation in api.operations.items():
        documented = {each["name"] for each in operation.get("parameters", []) if each["in"] == "query"}
        if documented:
            assert expected(api.refusal(name, "?zz=1")) == documented, name
        else:
            assert "zz" not in api.refusal(name, "?zz=1").get("message", ""), name


def test_each_body_has_exactly_the_fields_that_the_server_takes(api):
    for name, operation in api.operations.items():
        if "requestBody" in operation:
            documented = operation["requestBody"]["content"][JSON]["schema"]["properties"]
            assert expected(api.refusal(name, body={"zz": 1})) == documented.keys(), name


def test_each_type_of_event_has_exactly_the_fields_that_the_server_takes_and_needs(api):
    examples = {it["json"]["type"]: it["json"] for it in WIRE if it["name"] == f"new {it['json'].get('type')}"}
    cases = {it["properties"]["type"]["const"]: it for it in api.schemas["NewEvent"]["allOf"][1]["oneOf"]}
    assert cases.keys() == examples.keys()

    def refusal(kind, data):
        # The second event is never read as one, so nothing is stored.
        return api.refusal("Append", body={"events": [event(kind, **data), None]})

    for kind, case in cases.items():
        schema, data = api.schemas[case["properties"]["data"]["$ref"].split("/")[-1]], examples[kind]["data"]
        assert expected(refusal(kind, {"zz": 1})) == schema["properties"].keys(), kind
        without = {name: {key: data[key] for key in data if key != name} for name in data}
        needed = {name for name in data if refusal(kind, without[name])["event"] == 0}
        assert needed == set(schema["required"]), kind


@pytest.mark.parametrize("fixture", WIRE, ids=lambda fixture: fixture["name"])
def test_the_golden_wire_fixtures_fit(api, fixture):
    api.check(fixture["json"], {"$ref": f"#/components/schemas/{fixture['message'].split('.')[-1]}"})


def test_the_real_reply_of_every_operation_fits(api):
    api.called.clear()
    api.token = api("CreateToken", {"name": "root", "role": "admin"})["token"]
    api("CreateToken", {"name": "bot", "role": "agent", "expires_in_ms": 60_000_000, "own_sessions": True})
    api("RotateToken", name="bot")
    api("RevokeToken", name="bot", withdraw=True)
    api("PutPolicy", {"text": POLICY})

    def append(*events, status=200):
        return api("Append", {"events": list(events)}, status, session="s")

    schema = {"properties": {"count": {"type": "integer", "maximum": 5}, "size": {"enum": ["s", "m"]}}}
    form = {"message": "How many?", "requestedSchema": schema}
    append(
        event("session_configured", title="Order", labels={"team": "billing"}, requester="cy"),
        event("turn_started", text="Refund my order"),
        event("text", message_id="m", delta="Looking"),
        event("tool_started", call_id="look", tool="look", args={"order": 7}),
        event("tool_started", call_id="pay", tool="pay", args={"amount": 500}, obey_policy=True),
        event("elicitation", call_id="q", kind="form", payload=form, audience="requester"),
        event("render_hint", call_id="look", render={"kind": "card"}),
        event("tool_progress", call_id="look", done=1, total=2.5, output="half"),
        event("feedback", rating="worked", tool="look"),
        event("tool_requested", name="ship", description="Ships"),
    )
    assert len(api("ListPending", labels=["team=billing"], order="deadline")["parts"]) == 2
    assert append(event("answer", part=6, action="accept", content={"count": 9}), status=422)["error"]["fields"]
    append(event("answer", part=5, action="accept"))
    append(event("answer", part=6, action="accept", content={"count": 2}))
    assert append(event("answer", part=6, action="decline"), status=409)["error"]["part"]
    append(event("tool_ended", call_id="look", ok=True, output=None, usage={"cost_usd": 0.25}))
    assert api("Lookup", {"tool": "pay", "args": {"amount": 500}}, session="s")["part"]["votes"]
    append(event("turn_ended", usage={"input_tokens": 1200}))

    assert api("GetSession", session="s")["turns"][0]["usage"]
    assert api("ReadEvents", session="s")["events"]
    assert api("WaitPart", session="s", part=5, wait_ms=0)["policy"]
    assert api("ListTools", session="s")["tools"]
    assert api("ListSessions", since="2h", text="looking")["sessions"][0]["hit"]
    assert api("ListParts", tool="pay")["parts"]
    assert api("ListDecisions", mine=True)["decisions"]
    stats = api("GetStats", since="2h", step_ms=3_600_000)
    assert all(stats[key] for key in ("tools", "rules", "trend", "people", "agents", "usage", "usage_by_tool"))
    assert api("CheckForm", {"payload": form})["form"] and api("CheckForm", {"payload": 1})["error"]
    assert api("TryPolicy", {"text": POLICY})["calls"]
    assert api("GetPolicy")["rules"] and api("ListPolicies")["versions"]
    assert api("HoldChannels", {"holder": "h", "channels": [{"name": "wake"}]})["held"]
    api("HoldChannels", {"holder": "h", "channels": [{"name": "wake"}], "renew": True, "release": True})
    assert api("ListChannels")["channels"]
    api("DeleteChannel", name="wake")

    assert until(api("Watch", session="s", with_epoch=True), "caught_up") == {"snapshot", "caught_up"}
    guest, root = api("CreateGuest", {"person": "cy"}, session="s")["token"], api.token
    api.token = guest
    assert api("GetSession", session="s")["parts"] and api("ReadEvents", session="s")["events"]
    api.token = root
    append(event("session_closed"))
    assert "update" in until(api("Watch", session="s", after_seq=0), "end")
    for options in ({}, {"include_values": True}, {"types": ["answer", "text"]}):
        assert "event" in until(api("Tail", **options), "caught_up")
    api("CommitCheckpoint", {"cursor": next(api("Tail"))["cursor"]}, name="mine")
    api("DeleteCheckpoint", name="mine")
    api("EraseSession", session="s")
    assert "erased" in until(api("Tail"), "caught_up")
    for name in ("Backup", "GetCaller", "ListTokens", "ListAudit", "CheckHealth", "GetMetrics", "GetOpenApi"):
        assert api(name)
    assert api.called == api.operations.keys()
