"""Progress, the `display` tool, and finding what waits and what was decided."""

import asyncio
import threading
import time
from datetime import timedelta

import pytest
from support import Person

from interlog import AsyncLedger, ToolFailed, reporter
from interlog.events import ToolProgress, ToolStarted


def test_reports_are_joined_and_the_last_is_stored_before_a_failure(connect, own_server):
    ledger = connect(own_server.url)
    session = ledger.session("s")

    def build():
        progress = reporter()
        progress.message("Compiling")
        for done in range(1, 2001):
            progress.amount(done, 2000)
            progress.output("é" * 499 + "\ud83d")
        raise OSError("the linker failed")

    Person(ledger, "s").will()
    with pytest.raises(ToolFailed) as failure:
        session.turn("m1").run("build", {}, build, confirm=True)
    progress = session.part(failure.value.part.part).progress
    assert (progress.message, progress.done, progress.total) == ("Compiling", 2000, 2000)
    assert 2**20 - 1 <= len(progress.output.encode()) <= 2**20
    assert sum(event.type == "tool_progress" for event in session.events()) < 200


def test_a_recorded_tool_is_seen_while_it_runs_and_works_on_its_own_too(turn, session):
    seen = threading.Event()

    def copy():
        reporter().amount(float("nan"), 3)
        reporter().output("one\n")
        seen.wait()
        return "copied"

    worker = threading.Thread(target=turn.recorded(copy))
    worker.start()
    try:
        view = next(view for view in session.watch() if view.parts and view.parts[0].progress)
        assert (view.parts[0].state, view.parts[0].progress.total) == ("running", 3)
    finally:
        seen.set()
        worker.join()
    assert session.view().parts[0].progress is None
    assert copy() == "copied"


def test_calls_that_run_at_once_each_have_their_own_reporter(server, session, name):
    async def work(tool):
        await asyncio.sleep(0)
        reporter().output(tool)
        raise OSError

    async def main():
        async with AsyncLedger(server.url) as ledger:
            turn = await ledger.session(name).turn("m1")
            runs = (turn.run(tool, {"tool": tool}, work) for tool in "ab")
            return await asyncio.gather(*runs, return_exceptions=True)

    parts = [session.part(failure.part.part) for failure in asyncio.run(main())]
    assert [part.progress.output for part in parts] == ["a", "b"]


def test_a_watched_view_follows_progress_as_the_servers_does(session):
    session.record(ToolStarted(call_id="c", tool="build"))
    watching = session.watch()
    views = [next(watching)]
    for report in ({"output": "a"}, {"message": "m", "done": 0}, {"output": "b"}, {"total": 2}, {}):
        time.sleep(0.002)
        session.record(ToolProgress(call_id="c", **report))
    session.close()
    views += watching
    assert views == [session.view(seq) for seq in range(1, 9)]
    assert views[-1].parts[0].progress.output == "ab"


def test_display_waits_for_nobody_and_a_replay_does_not_repeat_it(session):
    with pytest.raises(ToolFailed, match="meta_tools"):
        session.turn("m0").display({"text": "Hello"})
    session.configure(meta_tools=["display"])
    for _ in range(2):
        turn = session.turn("m1")
        turn.display({"title": "Order", "fields": {"Total": 40}})
        assert turn.dispatch("display", '{"rows": [[1]]}') == {"displayed": True}
        assert turn.dispatch("display", "{broken")["error"].startswith("Nothing was shown")
    assert [part.state for part in session.view().parts[1:]] == ["succeeded", "succeeded", "failed"]


def test_waiting_parts_decisions_subagents_and_trends_are_found(ledger, session, turn, name):
    session.configure(labels={"team": name})
    pay = turn.run("pay", {"to": "Zoë"}, print, confirm=True, wait=False).part
    soon = turn.prompt("Which?", wait=False, expires_in=600).part
    ledger.session(f"{name}/child").configure(parent=name)
    team = f"team: {name}"

    assert [part.part for part in ledger.pending(labels=team, order="deadline")] == [soon.part, pay.part]
    assert [part.part for part in ledger.pending(root=name, search="zoë", for_me=True)] == [pay.part]
    assert ledger.count_pending(session_prefix=name, kind="prompt") == 1
    with pytest.raises(TypeError, match="tools"):
        ledger.pending(tools="pay")
    ledger.answer(pay, "decline", message="No")
    ledger.answer(soon, "accept", {"answer": "That"})
    decided = [(it.action, it.message, it.part.part) for it in ledger.decisions(labels=team, page_size=1)]
    assert decided == [("accept", None, soon.part), ("decline", "No", pay.part)]
    assert [info.session for info in ledger.sessions(parent=name)] == [f"{name}/child"]
    trend = ledger.stats(labels=team, step=timedelta(days=1)).trend
    assert sum(point.declined for point in trend) == 1
