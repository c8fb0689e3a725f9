"""Slack's Web API and Socket Mode, on loopback. Slack's own SDK judges every block that it is sent."""

import contextlib
import itertools
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import until
from slack_sdk.errors import SlackObjectFormationError
from slack_sdk.models.blocks import Block
from slack_sdk.models.views import View
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

BOT_TOKEN, APP_TOKEN = "xoxb-secret", "xapp-secret"


def walk(value):
    """Every object within a JSON value."""
    if isinstance(value, dict):
        yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from walk(item)


def words(message):
    return "\n".join(it["text"] for it in walk(message["blocks"]) if it.get("type") == "plain_text")


def buttons(message):
    return {it["text"]["text"]: it for it in walk(message["blocks"]) if it.get("type") == "button"}


class Slack:
    def __init__(self):
        self.messages, self.remarks, self.modals, self.acks = {}, [], [], {}
        self.sockets, self.tickets, self.post_times, self.refusals = [], set(), [], []
        self.numbers = itertools.count(1)
        fake = self

        class Api(BaseHTTPRequestHandler):
            def do_POST(self):
                text = self.rfile.read(int(self.headers.get("content-length", 0)))
                body = json.loads(text) if text.startswith(b"{") else {}
                status, headers, reply = fake.answer(self.path, self.headers["authorization"], body)
                self.send_response(status)
                for name, value in ({"content-type": "application/json"} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

            def log_message(self, *_):
                pass

        self.servers = [ThreadingHTTPServer(("127.0.0.1", 0), Api), serve(self.converse, "127.0.0.1", 0)]
        self.url = f"http://127.0.0.1:{self.servers[0].server_port}/api/"
        for server in self.servers:
            threading.Thread(target=server.serve_forever, daemon=True).start()

    def stop(self):
        for connection in self.sockets:
            connection.close()
        for server in self.servers:
            server.shutdown()

    def answer(self, path, authorization, body):
        method = path.removeprefix("/api/")
        if authorization != f"Bearer {APP_TOKEN if method == 'apps.connections.open' else BOT_TOKEN}":
            return 200, {}, {"ok": False, "error": "invalid_auth"}
        if method == "chat.postMessage":
            self.post_times.append(time.monotonic())
            if self.refusals:
                return self.refusals.pop()
        try:
            assert len(body.get("blocks", [])) <= 50
            for block in body.get("blocks", []):
                Block.parse(block).to_dict()
            return 200, {}, {"ok": True} | self.call(method, body)
        except SlackObjectFormationError:
            return 200, {}, {"ok": False, "error": "invalid_blocks"}

    def call(self, method, body):
        match method:
            case "apps.connections.open":
                self.tickets.add(ticket := f"/link?ticket={next(self.numbers)}")
                return {"url": f"ws://127.0.0.1:{self.servers[1].socket.getsockname()[1]}{ticket}"}
            case "chat.postMessage" if body["channel"] == "CPRIVATE":
                return {"ok": False, "error": "not_in_channel"}
            case "chat.postMessage":
                # A message to a member goes into a conversation with an id of its own.
                place = {
                    "channel": body["channel"].replace("U", "D", 1),
                    "ts": f"1700000000.{next(self.numbers):05}0",
                }
                self.messages[place["channel"], place["ts"]] = body | place
                return place
            case "chat.update" if (body["channel"], body["ts"]) in self.messages:
                self.messages[body["channel"], body["ts"]] = body
            case "chat.postEphemeral":
                self.remarks.append(body)
            case "views.open" if body["trigger_id"] == "trigger":
                View(**body["view"]).to_dict()
                self.modals.append(body["view"])
            case _:
                return {"ok": False, "error": "unknown_method"}
        return {}

    def converse(self, connection):
        self.tickets.remove(connection.request.path)
        connection.send(json.dumps({"type": "hello", "num_connections": 1}))
        self.sockets.append(connection)
        with contextlib.suppress(ConnectionClosed):
            for frame in map(json.loads, connection):
                self.acks[frame["envelope_id"]] = frame

    def message(self, channel, *wanted):
        def fits(it):
            return it["channel"] == channel and all(piece in words(it) for piece in wanted)

        return until(lambda: next(filter(fits, list(self.messages.values())), None))

    def send(self, user, payload):
        """Returns the acknowledgement."""
        id_ = f"envelope-{next(self.numbers)}"
        payload |= {"user": {"id": user, "team_id": "T1"}, "team": {"id": "T1"}}
        frame = {
            "type": "interactive",
            "envelope_id": id_,
            "accepts_response_payload": True,
            "payload": payload,
        }
        until(lambda: self.sockets)[-1].send(json.dumps(frame))
        return until(lambda: self.acks.get(id_))

    def click(self, user, message, label):
        action = buttons(message)[label] | {"block_id": "b", "action_ts": f"{time.time():.6f}"}
        container = {"message_ts": message["ts"], "channel_id": message["channel"]}
        place = {"container": container, "channel": {"id": message["channel"]}}
        return self.send(
            user, {"type": "block_actions", "trigger_id": "trigger", "actions": [action]} | place
        )

    def submit(self, user, modal, text):
        (block,) = modal["blocks"]
        values = {
            block["block_id"]: {block["element"]["action_id"]: {"type": "plain_text_input", "value": text}}
        }
        return self.send(
            user, {"type": "view_submission", "view": modal | {"id": "V1", "state": {"values": values}}}
        )
