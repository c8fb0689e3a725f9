"""The golden fixtures that the Rust and TypeScript tests assert too."""

import dataclasses
import json
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import pytest
from google.protobuf import descriptor_pool, message_factory

from interlog import Event, JsonText, Part, View, _codec, events
from interlog._generated import CLASSES
from interlog._http_form import decode_http
from interlog._json import dumps, loads
from interlog._status import error_from_message
from interlog.v1 import events_pb2, views_pb2
from interlog.v1.ledger_pb2 import AppendRequest, Update

FILES = sorted((Path(__file__).parents[3] / "tests/wire").glob("*.json"))
FIXTURES = [fixture for file in FILES for fixture in json.loads(file.read_text(encoding="utf-8"))]
NEW = [fixture for fixture in FIXTURES if fixture["message"] == "interlog.v1.NewEvent"]
POOL = descriptor_pool.Default()


def each(fixtures):
    assert fixtures
    return pytest.mark.parametrize("fixture", fixtures, ids=lambda fixture: fixture["name"])


def assert_same(value, form):
    """The JSON form leaves out what is empty. Values inside it must match with their keys in order."""
    if dataclasses.is_dataclass(value) or isinstance(value, Exception):
        assert form.keys() <= vars(value).keys()
        for name, item in vars(value).items():
            if name in form:
                assert_same(item, form[name])
            else:
                assert item is None or item is False or item in ([], {}), name
    elif isinstance(value, list):
        for pair in zip(value, form, strict=True):
            assert_same(*pair)
    elif isinstance(value, datetime):
        assert value == datetime.fromisoformat(form.replace("Z", "+00:00"))
    else:
        assert repr(value) == repr(form)


@each([fixture for fixture in FIXTURES if fixture not in NEW])
def test_what_is_read(fixture):
    descriptor = POOL.FindMessageTypeByName(fixture["message"])
    message = message_factory.GetMessageClass(descriptor).FromString(bytes.fromhex(fixture["hex"]))
    is_error = descriptor.name == "Error"
    value = error_from_message(message) if is_error else _codec.decode(CLASSES[descriptor.name], message)
    assert_same(value, fixture["json"])


@each([fixture for fixture in FIXTURES if fixture["message"] == "interlog.v1.Part"])
def test_a_part_in_a_notice_is_read_as_over_grpc(fixture):
    expected = _codec.decode(Part, views_pb2.Part.FromString(bytes.fromhex(fixture["hex"])))
    assert decode_http(views_pb2.Part.DESCRIPTOR, fixture["json"]) == expected


@each(NEW)
def test_what_is_written(fixture):
    form = fixture["json"]
    data = {name: JsonText("null") if item is None else item for name, item in form["data"].items()}
    if "options" in data:
        data["options"] = [events.PermissionOption(**option) for option in data["options"]]
    event = events.NewEvent(getattr(events, form["type"].title().replace("_", ""))(**data), form["id"])
    assert _codec.build(AppendRequest, events=[event]).events[0].SerializeToString().hex() == fixture["hex"]


@pytest.mark.parametrize("name", sorted(CLASSES.keys() - {"TailResponse"}))
def test_no_field_of_the_contract_is_missing(name):
    fields = POOL.FindMessageTypeByName(f"interlog.v1.{name}").fields
    wanted = {field.name for field in fields}
    if name == "Event":
        types = {field.name for field in events_pb2.NewEvent.DESCRIPTOR.oneofs_by_name["data"].fields}
        assert types <= wanted
        wanted = wanted - types - {"later_type"} | {"type", "data"}
    assert wanted <= {field.name for field in dataclasses.fields(CLASSES[name])}


@pytest.mark.parametrize(
    "text", ["9007199254740993", "0.1", "1.0", "1e400", "1e-400", "9" * 5000, "0." + "3" * 40]
)
def test_no_number_is_rounded(text):
    assert Decimal(dumps(loads(text))) == Decimal(text)


def test_values_that_json_cannot_hold():
    assert dumps("\ud83d") == '"\\ud83d"'
    cycle = []
    cycle.append(cycle)
    with pytest.raises(ValueError, match="contains itself"):
        dumps(cycle)


@pytest.mark.parametrize("text", ['{"a": 1,}', "[1 ,\n ]", '{"a": [",", 2,]}'])
def test_a_trailing_comma_is_named(text):
    with pytest.raises(json.JSONDecodeError, match="trailing comma") as raised:
        loads(text)
    assert raised.value.pos == text.rindex(",")


@pytest.mark.parametrize("text", ['{"a": }', '["a,]', "[1],]", "}", '{"a",}'])
def test_no_other_fault_is_taken_for_a_trailing_comma(text):
    with pytest.raises(json.JSONDecodeError) as raised:
        loads(text)
    assert "trailing" not in str(raised.value)


def test_what_a_newer_server_adds_to_a_part_is_passed_over():
    sent = views_pb2.Part(session="s", part=2, kind=99, state=99, outcome=99).SerializeToString()
    field_1000 = bytes.fromhex("c03e01")
    part = _codec.decode(Part, views_pb2.Part.FromString(sent + field_1000))
    assert (part.part, part.kind, part.state, part.outcome) == (2, "unrecognized", "unknown", "unknown")


@pytest.mark.parametrize(
    ("fields", "type"), [({"later_type": "rule_set", "session_configured": {}}, "rule_set"), ({}, None)]
)
def test_an_event_of_a_newer_type_has_no_data_and_breaks_no_view(fields, type):
    event = events_pb2.Event(session="s", seq=7, **fields)
    decoded = _codec.decode(Event, event)
    assert (decoded.type, decoded.data) == (type, None)
    update = _codec.decode(CLASSES["Update"], Update(event=event))
    assert View(session="s").updated(update) == View(session="s", last_seq=7)
