"""Carries out the steps of one case. Each public method is a step that README.md describes."""

import threading
from dataclasses import dataclass, field

from ledger import PATIENCE
from relay import Relay

ARGS = {"amount": 5}


@dataclass
class Worker:
    relay: Relay
    process: object = None
    turns: list = field(default_factory=list)
    has_ended: bool = False


@dataclass
class Call:
    number: int
    worker: Worker
    ending: dict | None = None
    run_number: int = 0
    """Which of the case's runs it is, from 1; 0 until its function is called."""
    report: dict | None = None
    is_checked: bool = False


class Steps:
    def __init__(self, driver, session, gated_tools):
        self._driver, self._session, self._gated_tools = driver, session, gated_tools
        self._workers, self._calls = {}, {}
        self._news = threading.Condition()
        self.ran = []

    def turn(self, id, worker="a"):
        self._enter(self._worker(worker), id)

    def run(
        self, call, worker="a", function="returns", outcome=None, value=None, args_differ=False, **options
    ):
        endings = {"returns": {}, "raises": {"error": "no funds"}, "oversized": {"oversized": True}}
        ending = None if function == "blocks" else endings[function]
        self._begin(call, worker, {"op": "run", "tool": "pay", "args": ARGS, "grace_ms": 0} | options, ending)
        if outcome:
            self.expect(call, outcome, value, args_differ)

    def ask(self, call, worker="a", outcome=None, **options):
        self._begin(call, worker, {"op": "ask", "message": "Go?"} | options)
        if outcome:
            self.expect(call, outcome)

    def stream(self, call, pieces, id="t", worker="a", outcome=None):
        self._begin(call, worker, {"op": "stream", "id": id, "pieces": pieces})
        if outcome:
            self.expect(call, outcome)

    def running(self, name):
        call = self._calls[name]
        self._wait(lambda: call.run_number or call.report, call.worker)
        assert call.run_number, call.report

    def race(self, names, winner, loser):
        calls = [self._calls[name] for name in names]
        self._wait(lambda: any(call.run_number for call in calls), *(call.worker for call in calls))
        self._calls[loser], self._calls[winner] = sorted(calls, key=lambda call: call.run_number)

    def finish(self, name):
        self.running(name)
        self._finish(self._calls[name], {})

    def drop(self, name):
        call = self._calls[name]
        call.worker.process.send({"op": "drop", "call": call.number})
        self.expect(name, "dropped")

    def expect(self, name, outcome, value=None, args_differ=False, reason=None):
        call = self._calls[name]
        report = self._wait(lambda: call.report, call.worker)
        call.is_checked = True
        assert report["outcome"] == outcome, report
        assert (report.get("args_differ", False), report.get("reason")) == (args_differ, reason), report
        if value is not None:
            assert report["value"] == value

    def crash(self, worker):
        crashed = self._workers.pop(worker)
        crashed.process.kill()
        crashed.relay.close()

    def hold_replies_after(self, event_type, worker="a"):
        self._worker(worker).relay.hold_after(event_type)

    def held(self, worker):
        self._workers[worker].relay.await_held()

    def cut(self, worker):
        self.held(worker)
        self._workers[worker].relay.cut()

    def release(self, worker):
        self._workers[worker].relay.release()

    def states(self, states):
        self._session.await_parts(lambda parts: [part.get("state") for part in parts] == states)

    def answer(self, action, part=0, **data):
        self.append("answer", part, action=action, **data)

    def append(self, event_type, part=None, **data):
        if part is not None:
            found = self._session.await_parts(lambda parts: len(parts) > part)[part]
            data["part"] = found["part"]
            if event_type == "tool_ended" and "worker" in found:
                data["worker"] = found["worker"]
        self._session.append(event_type, data)

    def unchecked(self):
        """The calls whose outcome no step looked at, though their worker lives."""
        live = [id(worker) for worker in self._workers.values()]
        return [name for name, call in self._calls.items() if id(call.worker) in live and not call.is_checked]

    def close(self):
        for name in list(self._workers):
            self.crash(name)

    def _worker(self, name):
        if name not in self._workers:
            worker = Worker(Relay(self._session))
            worker.process = self._driver(
                self._session, worker.relay.url, lambda news: self._hear(worker, news), self._gated_tools
            )
            self._workers[name] = worker
            if "turns" in self._driver.features:
                self._enter(worker, "m1")
            self._wait(lambda: worker.turns, worker)
        return self._workers[name]

    def _enter(self, worker, id):
        before = len(worker.turns)
        worker.process.send({"op": "turn", "id": id})
        self._wait(lambda: len(worker.turns) > before, worker)

    def _begin(self, name, worker, command, ending=None):
        assert name not in self._calls, f"two calls are named {name}"
        call = Call(len(self._calls) + 1, self._worker(worker), ending)
        with self._news:
            self._calls[name] = call
        call.worker.process.send(command | {"call": call.number})

    def _finish(self, call, ending):
        result = ending or {"result": f"receipt {call.run_number}"}
        call.worker.process.send({"op": "finish", "call": call.number} | result)

    def _hear(self, worker, news):
        with self._news:
            self._news.notify_all()
            if news is None:
                worker.has_ended = True
            elif "turn" in news:
                worker.turns.append(news["turn"])
            else:
                call = next(call for call in list(self._calls.values()) if call.number == news["call"])
                if "ran" not in news:
                    call.report = news
                    return
                self.ran.append(news["ran"])
                call.run_number = len(self.ran)
                if call.ending is not None:
                    self._finish(call, call.ending)

    def _wait(self, condition, *workers):
        with self._news:
            self._news.wait_for(lambda: condition() or any(each.has_ended for each in workers), PATIENCE)
            assert condition(), f"the worker ended or hangs; the parts are {self._session.parts()}"
            return condition()
