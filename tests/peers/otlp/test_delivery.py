"""That spans arrive, whatever happens to the exporter and the collector."""

import subprocess
import threading

import pytest
from harness import PATIENCE, answer, call, derived, end, event, question, until
from receiver import Reply, attributes

both_protocols = pytest.mark.parametrize("receiver", ["grpc", "http/protobuf"], indirect=True)


def append_turn(ledger, session, calls):
    """Returns the ids of its spans."""
    ledger.append(session, event("turn_started"), *[call(), end()] * calls, event("turn_ended"))
    return {derived("turn", 1, session), *(derived("part", 2 + 2 * n, session) for n in range(calls))}


def kill(process):
    process.kill()
    process.wait()


@both_protocols
def test_every_span_arrives_despite_kills_and_an_outage(ledger, receiver):
    def arrived():
        return {span.span_id for span in receiver.spans}

    traceparent = f"00-{'ab' * 16}-{'cd' * 8}-01"
    ledger.append("open", event("turn_started", attributes={"traceparent": traceparent}), question())
    exporter = ledger.exporter(receiver)
    expected = append_turn(ledger, "before", 30)
    until(lambda: arrived() == expected)

    # Killed after the receiver has a batch, and before it says so.
    def kill_before_the_reply(spans):
        kill(exporter)
        return Reply()

    receiver.judge = kill_before_the_reply
    expected |= append_turn(ledger, "unacknowledged", 30)
    until(lambda: len(receiver.spans) > 31)
    receiver.judge = lambda spans: Reply()

    # Killed while the receiver is down.
    receiver.stop()
    for unsent_turns, session in enumerate(("down-1", "down-2"), start=2):
        expected |= append_turn(ledger, session, 30)
        kill(exporter)
        exporter = ledger.exporter(receiver)
        until(lambda log=exporter.log: "trying again" in log())
        # A turn has 62 events. The mark may pass the first two, which end no span, and no more.
        assert ledger.behind("otlp.sent") >= unsent_turns * 62 - 2

    receiver.start()
    ledger.append("open", answer(2), event("turn_ended"))
    expected |= {derived("turn", 1, "open"), derived("part", 2, "open")}
    until(lambda: ledger.behind("otlp") == 0)
    assert arrived() == expected
    assert len(receiver.spans) > len(expected), "the unacknowledged batch comes twice"
    assert len({span.SerializeToString() for span in receiver.spans}) == len(expected), (
        "each copy is the same"
    )
    (asked,) = receiver.named("ask request_input")
    assert (asked.trace_id.hex(), attributes(asked)["interlog.state"]) == ("ab" * 16, "submitted")
    assert (
        asked.end_time_unix_nano - asked.start_time_unix_nano
        == attributes(asked)["interlog.wait_ms"] * 10**6
        > 0
    )


def test_an_open_span_does_not_make_a_restart_send_anything_again(ledger, receiver):
    ledger.append("open", question())
    for run in range(1, 4):
        append_turn(ledger, f"s{run}", 4)
        ledger.export(receiver)
        assert (len(receiver.spans), ledger.behind("otlp")) == (5 * run, 1 + 10 * run)
    ledger.request("DELETE", "/v1/checkpoints/otlp").close()
    ledger.export(receiver)
    assert receiver.spans[15:] == receiver.spans[:15]


def test_nothing_is_lost_when_the_last_event_sent_is_erased(ledger, receiver):
    ledger.append("open", question())
    append_turn(ledger, "gone", 1)
    ledger.export(receiver)
    ledger.request("DELETE", "/v1/sessions/gone").close()
    ledger.append("open", answer(1))
    assert "sent again" in ledger.export(receiver)
    assert [span.name for span in receiver.spans[2:]] == ["ask request_input"]


def test_sigterm_finishes_the_export_and_records_it(ledger, receiver):
    def terminate_and_refuse_once(spans):
        exporter.terminate()
        receiver.judge = lambda spans: Reply()
        return Reply(503)

    receiver.judge = terminate_and_refuse_once
    exporter = ledger.exporter(receiver)
    ledger.append("s", call(), end())
    assert exporter.wait(PATIENCE) == 0
    assert (len(receiver.spans), ledger.behind("otlp")) == (1, 0)


def test_sigterm_does_not_wait_for_ever_for_the_collector(ledger, receiver):
    receiver.stop()
    ledger.append("s", call(), end())
    exporter = ledger.exporter(receiver)
    until(lambda: "trying again" in exporter.log())
    exporter.terminate()
    assert (exporter.wait(PATIENCE), ledger.behind("otlp")) == (0, 2)
    assert "the next run sends them" in exporter.log()


@both_protocols
def test_throttling_is_obeyed_and_a_partial_success_is_not_repeated(ledger, receiver):
    replies = [Reply(429, retry_after=1), Reply(rejected=1, message="too old")]
    receiver.judge = lambda spans: replies.pop(0)
    ledger.append("s", call(), end())
    assert 'rejected 1 of 1 spans ("too old")' in ledger.export(receiver)
    first, second = receiver.requests
    assert second - first >= 1
    assert ledger.behind("otlp") == 0


@both_protocols
def test_a_silent_collector_is_tried_again(ledger, receiver):
    retried = threading.Event()

    def stall(spans):
        receiver.judge = lambda spans: retried.set() or Reply()
        retried.wait(PATIENCE)
        return Reply(500)

    receiver.judge = stall
    ledger.append("s", call(), end())
    assert "trying again" in ledger.export(receiver, OTEL_EXPORTER_OTLP_TIMEOUT="1000")
    assert receiver.spans


@both_protocols
def test_a_refusal_stops_the_exporter_and_shows_no_header(ledger, receiver):
    ledger.append("s", call(), end())
    for tries, status in enumerate((400, 401, 500), 1):
        receiver.judge = lambda spans, status=status: Reply(status, "no such key: s3cret")
        log = ledger.export(receiver, exit_code=1, OTEL_EXPORTER_OTLP_HEADERS="authorization=Bearer%20s3cret")
        assert "refused" in log and "s3cret" not in log
        assert (len(receiver.requests), ledger.behind("otlp")) == (tries, 2)
    receiver.judge = lambda spans: Reply(400)
    assert "skipped" in ledger.export(receiver, "--skip-rejected")
    assert ledger.behind("otlp") == 0


@both_protocols
def test_a_batch_that_is_too_large_is_split(ledger, receiver):
    receiver.judge = lambda spans: Reply(413 if len(spans) > 3 else 200)
    expected = append_turn(ledger, "s", 10)
    ledger.export(receiver)
    assert sorted(span.span_id for span in receiver.spans) == sorted(expected)


def test_a_backlog_goes_in_bounded_batches(ledger, receiver):
    sizes = []
    receiver.judge = lambda spans: sizes.append(len(spans)) or Reply()
    ledger.append("s", *[event("feedback", rating="worked")] * 600)
    ledger.export(receiver)
    assert (sum(sizes), ledger.behind("otlp")) == (600, 0)
    assert max(sizes) <= 512


def test_the_exporter_outlives_the_ledger(ledger, receiver):
    ledger.append("s", question())
    ledger.exporter(receiver)
    until(lambda: ledger.behind("otlp.sent") == 0)
    kill(ledger.server)
    ledger.serve(ledger.url.removeprefix("http://"))
    ledger.append("s", answer(1))
    until(lambda: ledger.behind("otlp") == 0)
    assert [span.name for span in receiver.spans] == ["ask request_input"]


@both_protocols
def test_the_standard_variables_with_mutual_tls(ledger, receiver, tmp_path):
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
    leaf = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    for flags in (
        "-subj /CN=ca -keyout ca.key -out ca",
        "-subj /CN=stranger -keyout stranger.key -out stranger",
        f"-subj /CN=peer -keyout key -out cert -CA ca -CAkey ca.key {leaf}",
    ):
        subprocess.run(f"{new} {flags}".split(), cwd=tmp_path, check=True)
    receiver.stop()
    receiver.start(tmp_path)
    ledger.append("s", call(), end())
    distrustful = ledger.exporter(receiver, OTEL_EXPORTER_OTLP_CERTIFICATE=tmp_path / "stranger")
    until(lambda: "invalid peer certificate" in distrustful.log())
    kill(distrustful)
    ledger.export(
        receiver,
        OTEL_EXPORTER_OTLP_CERTIFICATE=tmp_path / "ca",
        OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE=tmp_path / "cert",
        OTEL_EXPORTER_OTLP_TRACES_CLIENT_KEY=tmp_path / "key",
        OTEL_EXPORTER_OTLP_COMPRESSION="gzip",
        OTEL_EXPORTER_OTLP_HEADERS="X-Key=a%20b=,x-team=t",
        OTEL_SERVICE_NAME="agents",
        OTEL_RESOURCE_ATTRIBUTES="service.name=other,deployment.environment.name=test",
    )
    assert len(receiver.spans) == 1
    assert (receiver.headers["x-key"], receiver.headers["x-team"]) == ("a b=", "t")
    assert receiver.resource == {"service.name": "agents", "deployment.environment.name": "test"}
    assert receiver.protocol == "grpc" or receiver.headers["content-encoding"] == "gzip"
