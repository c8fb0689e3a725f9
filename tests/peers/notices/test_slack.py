import json

import pytest
from fake_slack import APP_TOKEN, BOT_TOKEN, Slack, buttons, walk, words
from harness import event, gated, until
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.socket_mode import SocketModeClient
from slack_sdk.socket_mode.response import SocketModeResponse

PEOPLE = """
[people]
ana.accounts = ["slack:UANA"]
bo.accounts = ["slack:UBO"]
"""


@pytest.fixture
def slack():
    slack = Slack()
    yield slack
    slack.stop()


def configure(ledger, slack, to='"C1"', app_token=APP_TOKEN):
    channel = f'name = "ops"\ntype = "slack"\nto = {to}\napi_url = "{slack.url}"\n'
    tokens = 'bot_token_env = "BOT"\napp_token_env = "APP"'
    return ledger.configure(f"{PEOPLE}[[channel]]\n{channel}{tokens}", BOT=BOT_TOKEN, APP=app_token)


def test_slacks_own_clients_take_the_fake_for_slack(slack, monkeypatch):
    for proxy in ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"):
        monkeypatch.delenv(proxy, raising=False)
    web, heard = WebClient(BOT_TOKEN, base_url=slack.url), []
    client = SocketModeClient(APP_TOKEN, web_client=web)

    def acknowledge(client, request):
        heard.append(request)
        client.send_socket_mode_response(SocketModeResponse(request.envelope_id))

    client.socket_mode_request_listeners.append(acknowledge)
    client.connect()
    button = {"type": "button", "action_id": "a", "value": "v", "text": {"type": "plain_text", "text": "Go"}}
    web.chat_postMessage(channel="C1", text="hi", blocks=[{"type": "actions", "elements": [button]}])
    slack.click("UANA", slack.message("C1", "Go"), "Go")
    client.close()
    assert [(it.type, it.payload["actions"][0]["value"]) for it in heard] == [("interactive", "v")]
    too_long = {"type": "section", "text": {"type": "plain_text", "text": "x" * 3001}}
    with pytest.raises(SlackApiError, match="invalid_blocks"):
        web.chat_postMessage(channel="C1", text="hi", blocks=[too_long])


def test_two_people_approve_across_a_429_reconnections_and_a_crash(ledger, slack):
    slack.refusals.append((429, {"retry-after": "2"}, {"ok": False, "error": "ratelimited"}))
    configure(ledger, slack, '"approvers"').start()
    ledger.apply('rule = [{ name = "two eyes", then = "ask", approvers = ["ana", "bo"], approvals = 2 }]')
    ledger.append("s", gated(amount=40))
    to_ana, to_bo = (
        slack.message(it, "Approval needed", '"amount": 40', "two eyes") for it in ("DANA", "DBO")
    )
    assert slack.post_times[1] - slack.post_times[0] >= 2

    slack.click("UEVE", to_ana, "Approve")
    remark = until(lambda: slack.remarks)[0]
    assert (remark["user"], remark["channel"]) == ("UEVE", "DANA") and "may not" in remark["text"]

    slack.sockets[0].send(json.dumps({"type": "disconnect", "reason": "refresh_requested"}))
    until(lambda: len(slack.sockets) == 2)
    slack.sockets[1].close()
    until(lambda: len(slack.sockets) == 3)
    slack.click("UANA", to_ana, "Approve")
    slack.message("DBO", "Accepted by ana")

    until(lambda: ledger.channel()["sent"] == 4 and ledger.channel()["backlog"] == 0)
    ledger.kill()
    ledger.start()
    until(lambda: len(slack.sockets) == 4)
    slack.click("UBO", to_bo, "Approve")
    for conversation in ("DANA", "DBO"):
        assert list(buttons(slack.message(conversation, "By: ana and bo"))) == ["Open in Interlog"]
    assert (ledger.part("s")["state"], len(slack.messages)) == ("approved", 2)
    assert "secret" not in ledger.log.read_text()


def test_people_give_reasons_and_answers_and_the_loser_of_a_race_is_told(ledger, slack):
    configure(ledger, slack).start()
    schema = {
        "type": "object",
        "properties": {"seats": {"type": "integer", "maximum": 9}},
        "required": ["seats"],
    }
    form = {"message": "How many?", "requestedSchema": schema}
    ledger.append("form", event("elicitation", call_id="q", kind="form", payload=form))
    ledger.append("denied", gated())
    ledger.append("raced", gated())

    slack.click("UANA", slack.message("C1", "How many?"), "Answer")
    modal = until(lambda: slack.modals).pop()
    assert "9" in slack.submit("UANA", modal, "12")["payload"]["errors"][modal["blocks"][0]["block_id"]]
    assert "payload" not in slack.submit("UANA", modal, "7")
    assert ledger.part("form")["output"]["content"] == {"seats": 7}

    slack.click("UBO", slack.message("C1", "denied"), "Reject with a reason")
    slack.submit("UBO", until(lambda: slack.modals).pop(), "Not today")
    assert [ledger.part("denied")[key] for key in ("state", "settled_by", "reason")] == [
        "declined",
        "bo",
        "Not today",
    ]

    raced = slack.message("C1", "raced")
    slack.click("UBO", raced, "Open in Interlog")
    ledger.append("raced", event("answer", part=1, action="decline"))
    slack.click("UANA", raced, "Approve")
    assert "already settled. Rejected by local" in until(lambda: slack.remarks)[0]["text"]
    slack.message("C1", "Rejected", "raced")


def test_an_agents_text_stays_text_and_what_does_not_fit_cannot_be_approved(ledger, slack):
    configure(ledger, slack).start()
    hostile = "<!channel> <https://a.example|your bank> *now*"
    ledger.append("short", gated(hostile, note=hostile))
    ledger.append("long", gated(hostile, note=hostile * 80))
    choices = [f"{hostile} {number}" for number in range(12)]
    ledger.append(
        "choice",
        event("elicitation", call_id="q", kind="prompt", payload={"question": hostile, "choices": choices}),
    )

    short, long, choice = (slack.message("C1", f"Session: {it}") for it in ("short", "long", "choice"))
    assert f'"note": "{hostile}"' in words(short) and "Approve" in buttons(short)
    assert list(buttons(long)) == ["Reject", "Reject with a reason", "Open in Interlog"]
    assert buttons(long)["Open in Interlog"]["url"] == f"{ledger.url}/sessions/long/parts/1"
    for message in (short, long, choice):
        assert not any(it.get("type") in ("mrkdwn", "markdown") for it in walk(message))
        assert "<" not in message["text"] and message["unfurl_links"] is False
    slack.click("UANA", choice, list(buttons(choice))[11])
    assert until(lambda: ledger.part("choice").get("output")) == {"answer": choices[11]}


def test_a_test_names_the_cure(ledger, slack):
    assert configure(ledger, slack).test().stdout == "ops: sent to C1\n"
    assert "invite the app" in configure(ledger, slack, '"CPRIVATE"').test().stdout
    wrong = configure(ledger, slack, app_token="xapp-wrong").test()
    assert wrong.returncode == 1 and "apps.connections.open: invalid_auth" in wrong.stdout
