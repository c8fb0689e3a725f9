"""Each command and each line of code in the README."""

import json
import re

from pages import Page

FIRST, INSTALL, PROGRAM, NO_CODE = [text for _, text in Page("README.md").blocks()]
WHEN_ONE_WAITS = 'until [ "$(interlog pending --count)" = 1 ]; do sleep 0.1; done'

MCP_SERVER = """\
#!/usr/bin/env python
import json, sys
for line in sys.stdin:
    result = {"content": [{"type": "text", "text": "deleted"}]}
    if "id" in (request := json.loads(line)):
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""

# Runs a command in a pseudo-terminal, until its screen has some text.
SCREEN = """\
import fcntl, os, pty, struct, sys, termios
child, screen = pty.fork()
if not child:
    fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 40, 100, 0, 0))
    os.execvp(sys.argv[2], sys.argv[2:])
shown = b""
while sys.argv[1].encode() not in shown:
    shown += os.read(screen, 4096)
print("shown")
"""


def commands(block):
    return [re.sub(r" +# .*", "", line) for line in block.splitlines()]


def approve(terminal):
    """Approves the one part that waits, as soon as it does."""
    (waiting,) = terminal.type(f"{WHEN_ONE_WAITS}; interlog pending --json")
    part = json.loads(waiting)
    terminal.type(f"interlog answer {part['session']} {part['part']} --accept > /dev/null")
    return part


def test_the_first_two_commands_are_the_demo_and_these_tests(terminal):
    demo, tests = commands(FIRST)
    terminal.type(f"touch demo.txt; {demo} --listen 127.0.0.1:7420 --speed 100 > demo.txt 2>&1 &")
    (link,) = terminal.type("until grep -m 1 -o 'http://.*/parts/.*' demo.txt; do sleep 0.1; done")
    assert "Approve" in "".join(terminal.type(f"curl -s {link}"))
    assert tests == "cargo xtask test"


def test_each_use_does_what_it_says(terminal):
    *install, serve = commands(INSTALL)
    assert terminal.type(" && ".join(install) + "; echo $?")[-1] == "0"
    terminal.follow(f"$ {serve} 2> serve.log &\ninterlog listening on http://127.0.0.1:7420")
    ask, inbox, show, mcp, hook = commands(NO_CODE)

    terminal.save("program.py", PROGRAM)
    terminal.type("python program.py > first.txt &")
    assert terminal.type(f"{WHEN_ONE_WAITS}; cat first.txt") == []
    terminal.save("screen.py", SCREEN)
    assert terminal.type(f"python screen.py 88213 {inbox}") == ["shown"]
    approve(terminal)
    assert terminal.type("wait $!; cat first.txt; python program.py") == ["Refunded 40 for order 88213."] * 2
    assert len([line for line in terminal.type(show) if "refund  succeeded" in line]) == 1

    terminal.save("deploy", "#!/bin/sh\necho deployed")
    terminal.type(f"chmod +x deploy; ({ask}) > ask.txt 2> ask.log &")
    assert terminal.type(f"{WHEN_ONE_WAITS}; cat ask.txt") == []
    approve(terminal)
    assert terminal.type("wait $!; cat ask.txt") == ["yes", "deployed"]

    terminal.save(".venv/bin/my-server", MCP_SERVER)
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "delete_all"}}
    host = f"echo '{json.dumps(call)}'; until [ -s mcp.txt ]; do sleep 0.1; done"
    terminal.type(f"chmod +x .venv/bin/my-server; ({host}) | {mcp} > mcp.txt 2> mcp.log &")
    assert approve(terminal)["tool"] == "delete_all"
    (reply,) = terminal.type("wait $!; cat mcp.txt")
    assert json.loads(reply)["result"]["content"][0]["text"] == "deleted"

    terminal.type(f"env -u XDG_CONFIG_HOME -u CLAUDE_CONFIG_DIR HOME=$PWD {hook}")
    settings = json.loads((terminal.folder / ".claude/settings.json").read_text())
    assert "--confirm Bash" in json.dumps(settings["hooks"]["PreToolUse"])
    assert "UNAUTHENTICATED" in "".join(terminal.type(show))
