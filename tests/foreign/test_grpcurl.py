"""grpcurl, which knows the API only through reflection."""

import json
import subprocess

import pytest

LEDGER = "interlog.v1.LedgerService"


@pytest.fixture
def grpcurl(address):
    def grpcurl(*words, request=None):
        data = [] if request is None else ["-d", json.dumps(request)]
        command = ["grpcurl", "-plaintext", "-max-time", "60", *data, address, *words]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    return grpcurl


def test_list(grpcurl):
    assert {LEDGER, "interlog.v1.AdminService", "grpc.health.v1.Health"} <= set(grpcurl("list").split())
    assert f"{LEDGER}.Watch" in grpcurl("list", LEDGER).split()


def test_describe(grpcurl):
    assert "rpc AppendStream ( stream .interlog.v1.AppendStreamRequest )" in grpcurl("describe", LEDGER)
    assert "bool require_confirmation = 10;" in grpcurl("describe", "interlog.v1.ToolStarted")


def test_call(grpcurl):
    call = {
        "call_id": "c1",
        "tool": "refund",
        "args": '{"z":9007199254740993,"a":1}',
        "require_confirmation": True,
    }
    grpcurl(f"{LEDGER}/Append", request={"session": "s", "events": [{"tool_started": call}]})
    (part,) = json.loads(grpcurl(f"{LEDGER}/GetSession", request={"session": "s"}))["view"]["parts"]
    assert (part["state"], part["args"]) == ("PART_STATE_PENDING", call["args"])


def test_an_error_shows_its_reason(grpcurl):
    with pytest.raises(subprocess.CalledProcessError) as failed:
        grpcurl(f"{LEDGER}/GetSession", request={"session": "missing"})
    assert "Code: NotFound" in failed.value.stderr
    assert '"SESSION_NOT_FOUND"' in failed.value.stderr


@pytest.mark.parametrize("service", ["", LEDGER])
def test_health(grpcurl, service):
    reply = grpcurl("grpc.health.v1.Health/Check", request={"service": service})
    assert json.loads(reply) == {"status": "SERVING"}
