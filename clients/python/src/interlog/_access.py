"""The ledger's calls on tokens, guests and the audit log."""

from __future__ import annotations

from collections.abc import AsyncGenerator
from datetime import timedelta

from ._codec import build, decode
from ._connection import Connection
from ._options import millis
from .access import AuditRecord, Caller, GuestToken, NewToken, Role, TokenInfo
from .errors import LedgerError
from .v1 import access_pb2 as pb


class AccessCalls:
    """A part of `AsyncLedger`. All but `whoami` and `create_guest` need an admin's token with no prefix."""

    _connection: Connection

    async def whoami(self) -> Caller:
        """Who this client is to the ledger, and what it reaches."""
        return decode(Caller, await self._connection.call("GetCaller", pb.GetCallerRequest()))

    async def create_token(
        self,
        name: str,
        role: Role,
        *,
        session_prefix: str = "",
        own_sessions: bool = False,
        expires_in: float | timedelta | None = None,
    ) -> NewToken:
        """Makes a token, whose secret is never shown again. `ID_CONFLICT` if an active one has the name.

        With `own_sessions`, an agent reaches only the sessions that it creates and their subagents, and no
        other agent writes to those. If the reply is lost, it raises `OUTCOME_UNKNOWN` and is not sent again.
        """
        request = pb.CreateTokenRequest(
            name=name,
            role=role,
            session_prefix=_prefix(session_prefix),
            own_sessions=own_sessions,
            expires_in_ms=millis("expires_in", expires_in),
        )
        doubt = f"The token {name!r} may have been made. If `tokens()` lists it, rotate it to get a secret"
        return decode(NewToken, await self._connection.call_once("CreateToken", request, doubt))

    async def tokens(self) -> list[TokenInfo]:
        """Every token that was ever made, oldest first. A rotated one has an entry for each secret."""
        reply = await self._connection.call("ListTokens", pb.ListTokensRequest())
        return [decode(TokenInfo, token) for token in reply.tokens]

    async def rotate_token(
        self,
        name: str,
        *,
        overlap: float | timedelta | None = None,
        expires_in: float | timedelta | None = None,
    ) -> NewToken:
        """Gives a token a new secret. The old one works for `overlap` more seconds, or else for an hour.

        Without `expires_in`, the new secret lives as long as the old one was made to. If the reply is lost,
        it raises `OUTCOME_UNKNOWN` and is not sent again.
        """
        request = pb.RotateTokenRequest(
            name=name,
            overlap_ms=0 if overlap in (0, timedelta()) else millis("overlap", overlap),
            expires_in_ms=millis("expires_in", expires_in),
        )
        doubt = f"The token {name!r} may have been rotated, so its old secret may end. Rotate it again"
        return decode(NewToken, await self._connection.call_once("RotateToken", request, doubt))

    async def revoke_token(self, name: str, *, withdraw: bool = False) -> None:
        """Stops every secret of a token, and its guests. `NOT_FOUND` if no active token has the name.

        `withdraw` also withdraws the parts that it has opened and that still wait, within a second or so.
        """
        request = pb.RevokeTokenRequest(name=name, withdraw=withdraw)
        try:
            await self._connection.call_once("RevokeToken", request, f"The token {name!r} may still work")
        except LedgerError as error:
            if error.reason != "OUTCOME_UNKNOWN":
                raise
            await _revoke_again(self._connection, request, error)

    async def create_guest(
        self, session: str, person: str, *, expires_in: float | timedelta | None = None
    ) -> GuestToken:
        """Makes a token for one person in one session. It needs a delegate's or an admin's token.

        It works for an hour unless `expires_in` says otherwise, and for a day at most.
        """
        request = pb.CreateGuestRequest(
            session=session, person=person, expires_in_ms=millis("expires_in", expires_in)
        )
        return decode(GuestToken, await self._connection.call("CreateGuest", request))

    async def audit(
        self, *, before: int | None = None, page_size: int | None = None
    ) -> AsyncGenerator[AuditRecord, None]:
        """Who has changed what, newest first. `before` starts below the record with that number."""
        request = build(pb.ListAuditRequest, before=before, limit=page_size)
        while True:
            page = await self._connection.call("ListAudit", request)
            for record in page.records:
                yield decode(AuditRecord, record)
            if not page.HasField("next_before"):
                return
            request.before = page.next_before


async def _revoke_again(connection: Connection, request: pb.RevokeTokenRequest, doubt: LedgerError) -> None:
    """A token must not stay alive for a lost request, but a refusal now may be the first try's doing."""
    try:
        await connection.call("RevokeToken", request)
    except LedgerError as error:
        if error.reason != "NOT_FOUND":
            raise doubt from error
        listed = await connection.call("ListTokens", pb.ListTokensRequest())
        if all(token.name != request.name for token in listed.tokens):
            raise error from None


def _prefix(prefix: object) -> str:
    """Protobuf would leave `None` out, and the token would reach every session."""
    if not isinstance(prefix, str):
        raise TypeError(f"session_prefix must be a str, not {type(prefix).__name__}")
    return prefix
