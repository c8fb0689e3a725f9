"""Streams that resume where they broke off."""

from __future__ import annotations

from collections.abc import AsyncGenerator
from contextlib import aclosing

from ._codec import build, decode
from ._connection import Connection, Retry
from ._damage import warn_of_gap
from .errors import LedgerError
from .replies import Damage, FeedItem
from .v1 import ledger_pb2 as pb
from .views import Update, View


async def watch(
    connection: Connection, session: str, after_seq: int | None
) -> AsyncGenerator[View | Update, None]:
    """One whole snapshot unless `after_seq` is given, then each update until the session ends.

    If the ledger is restored meanwhile, another snapshot comes, which replaces all that came before.
    """
    retry = Retry(connection)
    epoch: str | None = None
    while True:
        request = build(pb.WatchRequest, session=session, after_seq=after_seq, epoch=epoch)
        snapshot = View(session=session)  # A break between its pages starts it again.
        offered: str | None = None
        try:
            async with aclosing(connection.stream("Watch", request)) as frames:
                async for frame in frames:
                    if frame.end.reason == pb.END_REASON_CLOSED:
                        return
                    if frame.end.reason == pb.END_REASON_ERASED:
                        raise LedgerError("SESSION_ERASED", f"the session {session} was erased")
                    if not frame.HasField("end"):
                        retry.succeeded()
                    offered = offered or frame.epoch or None
                    epoch = epoch or offered
                    if frame.HasField("update"):
                        after_seq = frame.update.event.seq
                        yield decode(Update, frame.update)
                    elif frame.HasField("snapshot"):
                        snapshot = snapshot.with_page(decode(View, frame.snapshot))
                        if snapshot.next_page_token is None:
                            # Only now, or a break between pages would pair a new epoch with the old seq.
                            after_seq, epoch = snapshot.last_seq, offered
                            yield snapshot
        except LedgerError as error:
            await retry.failed(error)


async def tail(
    connection: Connection, request: pb.TailRequest, follow: bool, include_damage: bool
) -> AsyncGenerator[FeedItem, None]:
    """Each event and erasure of the feed. Readers expect no other item, so a gap is one only on request."""
    retry = Retry(connection)
    while True:
        try:
            async with aclosing(connection.stream("Tail", request)) as frames:
                async for frame in frames:
                    retry.succeeded()
                    request.cursor = frame.cursor
                    kind = frame.WhichOneof("frame")
                    is_gap = frame.HasField("damaged")
                    if is_gap and not include_damage:
                        warn_of_gap(decode(Damage, frame.damaged), frame.cursor)
                    if kind in ("event", "erased") or (is_gap and include_damage):
                        yield decode(FeedItem, frame)
                    elif kind == "caught_up" and not follow:
                        return
        except LedgerError as error:
            await retry.failed(error)
