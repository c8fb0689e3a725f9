"""A reader's shell, into which the tests type what a page says."""

import os
import queue
import re
import signal
import socket
import subprocess
import threading
from contextlib import ExitStack

PATIENCE = 180
DONE = "-- the command has ended --"
DURATION = re.compile(r"\b(waited|ran) [\d.]+m?s\b")
KILLED_JOB = re.compile(r"^bash: line \d+: +\d+ (Killed|Terminated)")


class Terminal:
    def __init__(self, folder, environment):
        self.folder = folder
        with ExitStack() as stack:
            free = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(2)]
            self._ports = dict(zip(["7420", "8000"], [str(it.getsockname()[1]) for it in free], strict=True))
        address = self.localized("127.0.0.1:7420")
        self.environment = environment | {"INTERLOG_LISTEN": address, "INTERLOG_SERVER": f"http://{address}"}
        self._shell = subprocess.Popen(
            ["bash"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=folder,
            env=self.environment,
            text=True,
            start_new_session=True,
        )
        self._lines = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()

    def localized(self, text):
        """The text with free ports in place of the pages' fixed ones."""
        return re.sub(r"\b(7420|8000)\b", lambda port: self._ports[port[0]], text)

    def type(self, command, lines=0):
        """What the command prints. It waits for at least `lines`, which may come from the background."""
        self._shell.stdin.write(f"{{ {self.localized(command)}\n}} < /dev/null; echo '{DONE}'\n")
        self._shell.stdin.flush()
        printed, has_ended = [], False
        while not has_ended or len(printed) < lines:
            try:
                line = self._lines.get(timeout=PATIENCE)
            except queue.Empty:
                raise AssertionError(f"`{command}` printed only {printed}") from None
            has_ended |= line.endswith(DONE)
            if line != DONE and not KILLED_JOB.match(line):
                printed.append(line.removesuffix(DONE))
        return printed

    def follow(self, block):
        """Types each command of a `console` block, and expects the lines below it, with any timings."""
        before, *steps = re.split(r"^\$ ", block, flags=re.MULTILINE)
        assert steps and not before
        for step in steps:
            command, *shown = self.localized(step).splitlines()
            while command.count("'") % 2 or command.endswith("|"):
                command += "\n" + shown.pop(0)
            printed = self.type(command, len(shown))
            assert untimed(printed) == untimed(shown), command

    def save(self, name, text):
        (folder,) = self.type("pwd")
        (self.folder / folder / name).write_text(self.localized(text))

    def close(self):
        os.killpg(self._shell.pid, signal.SIGKILL)
        self._shell.wait()

    def _read(self):
        for line in self._shell.stdout:
            self._lines.put(line.removesuffix("\n"))


def untimed(lines):
    return [DURATION.sub(r"\1", line).rstrip() for line in lines]
