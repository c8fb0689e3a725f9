"""Codex and Gemini CLI, each with an empty home and a scripted model on loopback."""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PROGRAMS = Path(__file__).parent / "node_modules" / ".bin"
REPLY = "All done."


class Agent:
    """The model runs each of `commands` in the shell, and then replies."""

    def __init__(self, folder):
        self.home, self.project = folder / "home", folder / "project"
        for path in (self.home / f".{self.name}", self.project):
            path.mkdir(parents=True)
        self.commands, self.requests, self.process = [], [], None
        agent = self

        class Model(BaseHTTPRequestHandler):
            def do_POST(self):
                agent.requests.append(self.rfile.read(int(self.headers["content-length"])).decode())
                frames = agent.respond(agent.commands.pop(0) if agent.commands else None)
                self.send_response(200)
                self.send_header("content-type", "text/event-stream")
                self.end_headers()
                self.wfile.write("".join(f"data: {json.dumps(it)}\n\n" for it in frames).encode())

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        # Whatever else it tries to reach ends at the model's server, which refuses to be a proxy.
        proxies = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"), self.url)
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "NO_PROXY": "127.0.0.1",
        } | proxies
        self.configure()

    def start(self, prompt, *commands):
        self.commands += commands
        self.process = subprocess.Popen(
            [PROGRAMS / self.name, *self.arguments, prompt],
            cwd=self.project,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def finish(self):
        """Returns all that the model has been told."""
        output = self.process.communicate(timeout=120)[0]
        assert self.process.returncode == 0 and REPLY in output, output
        return self.requests[-1]

    def stop(self):
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, 9)
            self.process.communicate()
        self.server.shutdown()


class Codex(Agent):
    name = "codex"
    arguments = (
        "exec",
        "--skip-git-repo-check",
        "--dangerously-bypass-hook-trust",
        "--sandbox=workspace-write",
    )

    def configure(self):
        self.more_arguments = {}
        (self.home / ".codex" / "config.toml").write_text(f"""
            model = "m"
            model_provider = "mock"
            check_for_update_on_startup = false
            analytics.enabled = false
            model_providers.mock = {{ name = "mock", base_url = "{self.url}/v1", wire_api = "responses" }}
        """)

    def respond(self, command):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": REPLY}]}
        if command:
            arguments = {"cmd": command, "login": False} | self.more_arguments
            call = {"name": "exec_command", "arguments": json.dumps(arguments)}
            item = {"type": "function_call", "call_id": f"call_{len(self.requests)}"} | call
        return [
            {"type": "response.created", "response": {"id": "r"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "r"}},
        ]


class Gemini(Agent):
    name = "gemini"
    arguments = ("--approval-mode=yolo", "--model=gemini-2.5-flash", "--prompt")

    def configure(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        (self.home / ".gemini" / "settings.json").write_text(json.dumps(settings))
        self.environment |= {
            "GOOGLE_GEMINI_BASE_URL": self.url,
            "GEMINI_API_KEY": "unused",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }

    def respond(self, command):
        part = (
            {"functionCall": {"name": "run_shell_command", "args": {"command": command}}}
            if command
            else {"text": REPLY}
        )
        return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]
