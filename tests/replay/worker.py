"""Carries out the harness's commands with the Python SDK. README.md lists them."""

import asyncio
import sys

import interlog
from interlog import AsyncLedger, LedgerError, parse_json, stringify_json

# `Declined` comes before its base class.
OUTCOMES = {
    interlog.ResultNotRecorded: "result_lost",
    interlog.ToolFailed: "failed",
    interlog.Declined: "declined",
    interlog.NotRun: "not_run",
    interlog.OutcomeUnknown: "unknown",
}


def report(**message):
    print(stringify_json(message), flush=True)


async def run(turn, command, ending, news):
    async def function(**args):
        report(call=command["call"], ran=args)
        finish = await ending
        if "error" in finish:
            raise RuntimeError(finish["error"])
        return "x" * (5 << 20) if finish.get("oversized") else finish["result"]

    news["args_differ"] = False
    news["value"] = await turn.run(
        command["tool"],
        command["args"],
        function,
        grace=command["grace_ms"] / 1000,
        on_args_differ=lambda _: news.update(args_differ=True),
        **{name: command[name] for name in ("confirm", "key", "effect_key") if name in command},
    )
    return "succeeded"


async def ask(turn, command, *_):
    return (await turn.ask(command["message"], key=command.get("key"))).part.state


async def stream(turn, command, *_):
    async with turn.stream_text(id=command["id"]) as text:
        for piece in command["pieces"]:
            await text.write(piece)
    return "succeeded"


async def call(turn, command, ending):
    news = {}
    try:
        outcome = await {"run": run, "ask": ask, "stream": stream}[command["op"]](turn, command, ending, news)
    except interlog.CallError as error:
        outcome = next(name for kind, name in OUTCOMES.items() if isinstance(error, kind))
    except LedgerError as error:
        outcome, news["reason"] = "error", error.reason
    except asyncio.CancelledError:
        outcome = "dropped"
    report(call=command["call"], outcome=outcome, **news)


async def main(name):
    session, turn, tasks, endings = AsyncLedger().session(name), None, {}, {}
    while line := await asyncio.to_thread(sys.stdin.readline):
        command = parse_json(line)
        number = command.get("call")
        match command["op"]:
            case "turn":
                turn = await session.turn(command["id"])
                report(turn=turn.number)
            case "finish":
                endings[number].set_result(command)
            case "drop":
                tasks[number].cancel()
            case _:
                endings[number] = asyncio.get_running_loop().create_future()
                tasks[number] = asyncio.create_task(call(turn, command, endings[number]))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
