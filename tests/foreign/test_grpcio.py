"""Plain `grpcio`, with stubs that `protoc` makes from `proto/` here and now."""

import json
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import grpc
import pytest

PROTO = Path(__file__).parents[2] / "proto"
PATIENCE = 60
BIG = 9007199254740993


@pytest.fixture(scope="module")
def pb(tmp_path_factory):
    out = tmp_path_factory.mktemp("stubs")
    flags = [f"--proto_path={PROTO}", f"--python_out={out}", f"--grpc_python_out={out}"]
    subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *flags, *PROTO.rglob("*.proto")], check=True)
    sys.path.insert(0, str(out))
    messages = import_module("interlog.v1.ledger_pb2")
    assert Path(messages.__file__).is_relative_to(out)
    return messages


@pytest.fixture
def client(pb, address):
    """Makes clients, each with a connection of its own."""
    stub = import_module("interlog.v1.ledger_pb2_grpc").LedgerServiceStub
    return lambda: stub(grpc.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1)]))


def test_a_runtime_asks_and_waits_while_a_second_client_watches_and_answers(pb, client):
    events = import_module("interlog.v1.events_pb2")
    runtime, inbox = client(), client()
    frames = inbox.Watch(pb.WatchRequest(session="s"), timeout=PATIENCE)
    assert [next(frames).WhichOneof("frame") for _ in range(2)] == ["snapshot", "caught_up"]

    form = {"message": "Which order?", "requestedSchema": {"properties": {"order": {"type": "integer"}}}}
    question = {"call_id": "c1", "kind": "ELICITATION_KIND_FORM", "payload": json.dumps(form)}
    asked = runtime.Append(
        pb.AppendRequest(session="s", events=[{"turn_started": {}}, {"elicitation": question}])
    )
    assert asked.results[1].state == events.PART_STATE_PENDING
    wait = pb.WaitPartRequest(session="s", part=asked.results[1].part, wait_ms=PATIENCE * 1000)
    waiting = runtime.WaitPart.future(wait)

    change = next(frame.update.change for frame in frames if frame.update.change.awaiting_human)
    assert (change.part.message, change.part.fields[0].name) == ("Which order?", "order")
    assert not waiting.done()
    answer = {"part": change.part.part, "action": "ACTION_ACCEPT", "content": json.dumps({"order": BIG})}
    answering = pb.AppendRequest(session="s", events=[{"answer": answer}])
    inbox.Append(answering)

    part = waiting.result(PATIENCE).part
    assert json.loads(part.output) == {"action": "accept", "content": {"order": BIG}}
    assert next(frame for frame in frames if frame.HasField("update")).update.change.part == part

    with pytest.raises(grpc.RpcError) as late:
        inbox.Append(answering)
    assert late.value.code() == grpc.StatusCode.FAILED_PRECONDITION
    assert b"ALREADY_SETTLED" in dict(late.value.trailing_metadata())["grpc-status-details-bin"]

    runtime.Append(pb.AppendRequest(session="s", events=[{"session_closed": {}}]))
    assert list(frames)[-1].end.reason == pb.END_REASON_CLOSED


def test_a_refused_batch_does_not_end_an_append_stream(pb, client):
    batches = [
        {"session": "t", "events": [{"text": {"message_id": id, "delta": "x"}}]} for id in ("a", "", "a")
    ]
    acks = list(client().AppendStream((pb.AppendStreamRequest(batch=batch) for batch in batches), PATIENCE))
    assert [(ack.reply.last_seq, list(ack.error.fields)) for ack in acks] == [
        (1, []),
        (0, ["message_id"]),
        (2, []),
    ]
