"""The webhooks that `interlog notify` sends."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime, timezone
from typing import Literal

from ._http_form import decode_http, parse_time
from ._json import Json, loads
from ._webhook import Headers, verify
from .errors import InvalidNotice
from .v1 import views_pb2
from .views import Part, PartKind, PartState

NoticeType = Literal["part.waiting", "part.settled", "part.escalated", "call.unknown", "notice.test"]
"""What a notice says. A newer ledger may send other types."""


@dataclass(frozen=True, kw_only=True)
class NoticeData:
    """The part that a notice is about. A field that a newer type of notice lacks is empty."""

    session: str = ""
    """The session's name."""
    part: int = 0
    """The part's number."""
    kind: PartKind | None = None
    """A tool call, or one of the kinds of question."""
    tool: str | None = None
    """The tool's name."""
    state: PartState | None = None
    """Its state when the notice was made. It may have moved on since."""
    link: str = ""
    """The part's page."""
    values: Part | None = None
    """The whole part, if the channel has `values = true`."""


@dataclass(frozen=True, kw_only=True)
class Notice:
    """A webhook whose signature holds."""

    id: str
    """It is the same in each delivery of one notice, so a receiver can drop repeats by it."""
    type: NoticeType
    """What has happened."""
    timestamp: datetime
    """When it happened."""
    data: NoticeData
    """What it happened to."""


def read_notice(body: bytes | str, headers: Headers, secret: str | Sequence[str]) -> Notice:
    """Verifies a webhook and reads it. `body` must be exactly as it was received.

    During a rotation, give several secrets, as a list or parted by spaces. It raises `InvalidNotice` for a
    request that is not to be trusted, and `TypeError` or `ValueError` for a parsed body or a bad secret.
    """
    id, sent = verify(body, headers, secret)
    try:
        return _notice(id, sent, loads(body if isinstance(body, str) else bytes(body).decode()))
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InvalidNotice("BAD_BODY", f"the body is signed, but it is not a notice: {error}") from error


def _notice(id: str, sent: int, form: Json) -> Notice:
    if not isinstance(form, dict) or not isinstance(form.get("type"), str):
        raise ValueError("it must be an object with a `type`")
    given = form["data"] if isinstance(form.get("data"), dict) else {}
    data = {
        field.name: given[field.name] for field in fields(NoticeData) if given.get(field.name) is not None
    }
    if "values" in data:
        data["values"] = decode_http(views_pb2.Part.DESCRIPTOR, data["values"])
    time = form.get("timestamp")
    timestamp = datetime.fromtimestamp(sent, timezone.utc) if time is None else parse_time(time)
    return Notice(id=id, type=form["type"], timestamp=timestamp, data=NoticeData(**data))
