"""Verifying and reading webhooks."""

import json
import pickle
import time
from datetime import datetime, timezone
from email.message import Message

import pytest
from support import BIG, HOOK_SECRET, fetch, signed

from interlog import InvalidNotice, Notice, NoticeData, read_notice

NOW = 1700000000
OTHER = "whsec_" + "B" * 32
DATA = {"session": "é/1", "part": 2, "kind": "tool", "tool": "pay", "state": "approved", "link": "http://l/2"}
FORM = {"type": "part.settled", "timestamp": "2026-01-02T04:04:05.678+01:00", "data": DATA}
BODY = json.dumps(FORM, ensure_ascii=False).encode()
NOTICE = Notice(
    id="msg_1",
    type="part.settled",
    timestamp=datetime(2026, 1, 2, 3, 4, 5, 678000, timezone.utc),
    data=NoticeData(**DATA),
)


@pytest.fixture
def stopped_clock(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: NOW + 0.9)


def read(body):
    return read_notice(body, signed(body), HOOK_SECRET)


def refusal(body, headers, secret=HOOK_SECRET):
    with pytest.raises(InvalidNotice) as raised:
        read_notice(body, headers, secret)
    return str(pickle.loads(pickle.dumps(raised.value)))


def test_a_known_signature(stopped_clock):
    headers = {
        "webhook-id": "msg_1",
        "webhook-timestamp": "1700000000",
        "webhook-signature": "v1,zFF8ApM1NuVxtFnvdjzqtxyTW89YCHdjudb4i1auee0=",
    }
    assert read_notice('{"type":"part.waiting"}', headers, HOOK_SECRET) == Notice(
        id="msg_1",
        type="part.waiting",
        timestamp=datetime.fromtimestamp(NOW, timezone.utc),
        data=NoticeData(),
    )


def test_a_body_and_headers_come_as_any_framework_has_them():
    headers, message = signed(BODY), Message()
    for name, value in headers.items():
        message[name.title()] = value
    asgi = [(name.upper().encode(), value.encode()) for name, value in headers.items()]
    for body in (BODY, BODY.decode(), bytearray(BODY), memoryview(BODY)):
        for given in (headers, message, asgi):
            assert read_notice(body, given, HOOK_SECRET) == NOTICE


def test_any_secret_and_any_signature_will_do_during_a_rotation():
    headers = signed(BODY)
    for secret in ([OTHER, HOOK_SECRET], (HOOK_SECRET, OTHER), f"{OTHER} {HOOK_SECRET}\n", HOOK_SECRET[6:-1]):
        assert read_notice(BODY, headers, secret) == NOTICE
    ours, other = headers["webhook-signature"], signed(BODY, OTHER)["webhook-signature"]
    for both in (f"{other} {ours}", f"{ours}, {other}", f"v1a,AAAA v1,é v1 {ours}"):
        assert read_notice(BODY, headers | {"webhook-signature": both}, HOOK_SECRET) == NOTICE
    assert read_notice(BODY, [*headers.items(), ("webhook-signature", other)], HOOK_SECRET) == NOTICE


def test_nothing_that_is_signed_can_be_changed(stopped_clock):
    headers = signed(BODY)
    ours = headers["webhook-signature"]
    assert "BAD_SIGNATURE" in refusal(BODY, headers, OTHER)
    for body in (BODY + b"\n", b"\xef\xbb\xbf" + BODY, b"\xff", "\ud83d"):
        assert "BAD_SIGNATURE" in refusal(body, headers)
    wrong = ["v1,", "é", ours[:-2], ours + "A", "x" + ours, ours.replace("v1,", "v2,"), ours[3:]]
    changes = [("webhook-id", "msg_2"), ("webhook-timestamp", str(NOW + 1))]
    for name, value in changes + [("webhook-signature", each) for each in wrong]:
        assert "BAD_SIGNATURE" in refusal(BODY, headers | {name: value})


def test_a_timestamp_may_be_off_by_five_minutes(stopped_clock):
    for at in (NOW - 300, NOW + 300):
        assert read_notice(BODY, signed(BODY, at=at), HOOK_SECRET) == NOTICE
    assert "301 seconds old" in refusal(BODY, signed(BODY, at=NOW - 301))
    assert "301 seconds in the future" in refusal(BODY, signed(BODY, at=NOW + 301))
    for text in ("nan", "1.7e9", f"{NOW}.0", f"-{NOW}", "\N{SUPERSCRIPT TWO}", "9" * 5000):
        assert "BAD_TIMESTAMP" in refusal(BODY, signed(BODY) | {"webhook-timestamp": text})


@pytest.mark.parametrize("header", ["webhook-id", "webhook-timestamp", "webhook-signature"])
def test_a_missing_header_is_named(header):
    headers = signed(BODY) | {header: " "}
    assert refusal(BODY, headers) == f"the header {header} is missing (MISSING_HEADER)"
    del headers[header]
    assert refusal(BODY, headers) == f"the header {header} is missing (MISSING_HEADER)"


def test_the_receivers_own_mistakes_are_not_blamed_on_the_sender():
    for secret in ("", " ", [], "whsec_", "whsec_c2hvcnQ=", "whsec_" + "é" * 40, [HOOK_SECRET, OTHER + "!"]):
        with pytest.raises(ValueError, match=r"^secret (is empty|must be whsec_[\w ]+24 bytes)$"):
            read_notice(BODY, signed(BODY), secret)
    for secret in (None, HOOK_SECRET.encode(), [None]):
        with pytest.raises(TypeError, match="secret must be a str"):
            read_notice(BODY, signed(BODY), secret)
    with pytest.raises(TypeError, match="already parsed"):
        read_notice(FORM, signed(BODY), HOOK_SECRET)


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"\xff",
        b"[]",
        b'{"type":1}',
        b'{"type":"t","timestamp":"now"}',
        b'{"type":"t","data":{"values":1}}',
    ],
)
def test_a_signed_body_that_is_no_notice(body):
    assert "BAD_BODY" in refusal(body, signed(body))


def test_what_a_newer_ledger_adds_passes():
    values = {"session": "s", "part": 2, "kind": "poll", "state": "paused", "later": {"a": 1}}
    notice = read(
        json.dumps(FORM | {"later": 1, "data": DATA | {"tool": None, "later": 1, "values": values}})
    )
    assert (notice.data.part, notice.data.tool) == (2, None)
    assert (notice.data.values.kind, notice.data.values.state) == ("unrecognized", "unknown")
    notice = read(json.dumps(FORM | {"type": "ledger.restored", "data": ["s"]}))
    assert (notice.type, notice.data) == ("ledger.restored", NoticeData())


def test_values_are_the_part_as_the_sdk_reads_it(server, ledger, session, turn, bank):
    session.configure(title="Refund", labels={"risk_level": "low"})
    schema = {"properties": {"size": {"enum": ["S", "M"]}, "n": {"type": "integer", "maximum": BIG}}}
    form = turn.ask("Which?", schema, wait=False, expires_in=3600).part
    args = {"order_id": BIG, "note": None}
    call = turn.run("pay", args, bank.pay, confirm=True, wait=False, attributes={"trace_id": "t"}).part
    ledger.answer(call, "accept", {"order_id": BIG + 2})
    for part in (form, call):
        values = fetch(f"{server.url}/v1/sessions/{session.name}/parts/{part.part}")[1]
        notice = read(b'{"type":"part.waiting","data":{"values":%s}}' % values)
        assert vars(notice.data.values) == vars(session.part(part.part))
    assert notice.data.values.args == args
