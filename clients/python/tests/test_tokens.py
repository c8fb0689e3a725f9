"""An admin's calls on tokens, and the audit log."""

from datetime import timedelta

import grpc
import pytest
from support import Server, background, refused, until

from interlog import Caller, Unavailable
from interlog._connection import Retry
from interlog._transport import Transport


class Cut(grpc.RpcError):
    """The status of a call whose connection broke."""

    def code(self):
        return grpc.StatusCode.UNAVAILABLE

    def details(self):
        return "Socket closed"

    def trailing_metadata(self):
        return ()


@pytest.fixture
def cut(monkeypatch):
    """Breaks the next call of a method, after the ledger has carried it out or before it has got it."""

    def cut(name, arrives=True):
        method = Transport.method

        def broken(transport, asked):
            if asked != name:
                return method(transport, asked)
            monkeypatch.setattr(Transport, "method", method)

            def send(request, **options):
                if arrives:
                    method(transport, asked)(request, **options)
                raise Cut

            send.future = send
            return send

        monkeypatch.setattr(Transport, "method", broken)

    return cut


def states(admin, name):
    return [token.state for token in admin.tokens() if token.name == name]


def test_a_token_is_made_used_and_revoked(connect, closed, admin, name):
    made = admin.create_token(name, "agent", session_prefix="a-", own_sessions=True, expires_in=3600)
    assert made.info.expires_at - made.info.created_at == timedelta(hours=1)
    assert admin.tokens()[-1] == made.info
    assert made.token not in repr(made)
    agent = connect(closed.url, token=made.token)
    assert agent.whoami() == Caller(
        actor=name, role="agent", session_prefix="a-", own_sessions=True, expires_at=made.info.expires_at
    )
    with refused("ID_CONFLICT"):
        admin.create_token(name, "reader")
    admin.revoke_token(name)
    assert states(admin, name) == ["revoked"]
    with refused("UNAUTHENTICATED"):
        agent.whoami()
    with refused("NOT_FOUND"):
        admin.revoke_token(name)


def test_the_first_token_closes_an_open_ledger(connect, own_server):
    anyone = connect(own_server.url)
    assert (anyone.whoami().actor, anyone.tokens()) == ("local", [])
    first = anyone.create_token("ada", "admin")
    with refused("UNAUTHENTICATED"):
        anyone.tokens()
    assert connect(own_server.url, token=first.token).whoami().person == "ada"


@pytest.mark.parametrize("at_once", [0, timedelta()])
def test_both_secrets_work_until_the_overlap_ends(connect, closed, admin, name, at_once):
    made = [admin.create_token(name, "reader"), admin.rotate_token(name, expires_in=timedelta(days=2))]
    assert made[1].info.expires_at - made[1].info.created_at == timedelta(days=2)
    assert made[1].token not in repr(made)
    old = [connect(closed.url, token=each.token) for each in made]
    assert [reader.whoami().actor for reader in old] == [name, name]
    assert connect(closed.url, token=admin.rotate_token(name, overlap=at_once).token).whoami().actor == name
    assert states(admin, name) == ["expired", "expired", "active"]
    for reader in old:
        with refused("UNAUTHENTICATED"):
            reader.whoami()


def test_revoking_ends_a_stream_and_can_withdraw_what_waits(admin, client, name):
    agent = client("agent")
    part = agent.session(name).turn("m1").ask("Go on?", wait=False).part
    views = agent.watch(name)
    next(views)
    admin.revoke_token(agent.whoami().actor, withdraw=True)
    assert admin.wait(part).state == "withdrawn"
    with refused("UNAUTHENTICATED"):
        list(views)


def test_only_an_admin_with_no_prefix_manages_tokens(client):
    for other in (client("delegate"), client("admin", session_prefix="a-")):
        for call, *args in [
            (other.create_token, "new", "admin"),
            (other.tokens,),
            (other.rotate_token, "root"),
            (other.revoke_token, "root"),
            (next, other.audit()),
        ]:
            with refused("PERMISSION_DENIED"):
                call(*args)


def test_a_bad_request_makes_no_token(admin, name):
    for role, options in [("guest", {}), ("boss", {}), ("reader", {"own_sessions": True})]:
        with refused("INVALID_REQUEST"):
            admin.create_token(name, role, **options)
    with pytest.raises(ValueError, match="expires_in"):
        admin.create_token(name, "agent", expires_in=0)
    with pytest.raises(TypeError, match="session_prefix"):
        admin.create_token(name, "agent", session_prefix=None)
    with pytest.raises(ValueError, match="overlap"):
        admin.rotate_token(name, overlap=-1)
    assert states(admin, name) == []


def test_a_secret_that_was_lost_is_not_asked_for_again(admin, name, cut):
    cut("CreateToken")
    with refused("OUTCOME_UNKNOWN", "may have been made") as raised:
        admin.create_token(name, "agent")
    assert isinstance(raised.value, Unavailable)
    cut("RotateToken")
    with refused("OUTCOME_UNKNOWN", "may have been rotated"):
        admin.rotate_token(name)
    assert states(admin, name) == ["active", "active"]


@pytest.mark.parametrize("arrives", [True, False])
def test_a_revocation_that_was_cut_off_is_completed(admin, name, cut, arrives):
    admin.create_token(name, "agent")
    cut("RevokeToken", arrives)
    admin.revoke_token(name)
    assert states(admin, name) == ["revoked"]
    cut("RevokeToken", arrives=False)
    with refused("NOT_FOUND"):
        admin.revoke_token(f"{name}-misspelt")


def test_a_token_that_revokes_itself_cannot_learn_of_a_lost_reply(client, cut):
    leaving = client("admin")
    cut("RevokeToken")
    with refused("OUTCOME_UNKNOWN"):
        leaving.revoke_token(leaving.whoami().actor)


def test_making_a_token_rides_out_an_outage(connect, tmp_path, request, monkeypatch):
    server = Server(tmp_path / "data")
    secret = server.token("root", "admin")
    admin = connect(server.start().url, token=secret, retry_for=300)
    request.addfinalizer(server.stop)
    admin.whoami()
    failures = []
    monkeypatch.setattr(Retry, "note", lambda _, error: failures.append(error))
    server.stop()
    made = background(admin.create_token, "bot", "agent")
    until(lambda: failures)
    server.start()
    assert made().info.name == "bot"
    assert states(admin, "bot") == ["active"]


def test_the_audit_log_comes_newest_first_through_all_pages(admin, name):
    admin.create_token(name, "agent")
    for _ in range(3):
        admin.rotate_token(name)
    admin.revoke_token(name)
    records = list(admin.audit())
    actions = ["token_revoked", *["token_rotated"] * 3, "token_created"]
    assert [(it.actor, it.action, it.subject) for it in records[:5]] == [("root", it, name) for it in actions]
    assert (records[-1].actor, records[-1].subject) == ("local", "root")
    assert list(admin.audit(page_size=1)) == records
    assert list(admin.audit(before=records[1].number)) == records[2:]
