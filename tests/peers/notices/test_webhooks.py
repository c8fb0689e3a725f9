import base64
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from harness import event, gated, until
from standardwebhooks import Webhook, WebhookVerificationError

OLD, NEW, OTHER = (f"whsec_{base64.b64encode(bytes([byte]) * 32).decode()}" for byte in range(3))


def test_the_reference_library_verifies_each_attempt_under_either_secret(ledger):
    attempts = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            attempts.append((self.rfile.read(int(self.headers["content-length"])), dict(self.headers)))
            self.send_response(500 if len(attempts) == 1 else 204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        channel = (
            'name = "wake"\ntype = "webhook"\nurl_env = "URL"\nsecret_env = "HOOK_SECRET"\nvalues = true'
        )
        url = f"http://127.0.0.1:{server.server_port}/hook"
        ledger.configure(f"[[channel]]\n{channel}", URL=url, HOOK_SECRET=f"{NEW} {OLD}").start()
        ledger.append("s", gated(to="Zoë", cents=2**70), event("answer", part=1, action="accept"))
        until(lambda: len(attempts) == 3)
        server.shutdown()

    for secret in (OLD, NEW):
        notices = [Webhook(secret).verify(*attempt) for attempt in attempts]
        assert [it["type"] for it in notices] == ["part.waiting", "part.waiting", "part.settled"]
        assert notices[2]["data"]["values"]["args"] == {"to": "Zoë", "cents": 2**70}
    first, again, other = (headers["webhook-id"] for _, headers in attempts)
    assert first == again != other
    with pytest.raises(WebhookVerificationError):
        Webhook(OTHER).verify(*attempts[0])
