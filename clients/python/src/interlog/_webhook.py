"""The signature of a Standard Webhook."""

from __future__ import annotations

import base64
import hmac
import re
import time
from collections.abc import Iterable, Sequence
from typing import Protocol, TypeAlias

from .errors import InvalidNotice

TOLERANCE_S = 300
SHORTEST_KEY = 24

# A framework joins a repeated header with commas.
_SIGNATURE = re.compile(r"(?<![^\s,])v1,([A-Za-z0-9+/=]+)")

_Pairs: TypeAlias = Iterable[tuple[str | bytes, str | bytes]]


class _HasItems(Protocol):
    def items(self) -> _Pairs: ...


Headers: TypeAlias = _HasItems | _Pairs
"""A mapping, a framework's object of headers, or pairs as ASGI has them."""


def verify(body: bytes | str, headers: Headers, secret: str | Sequence[str]) -> tuple[str, int]:
    """The webhook's id and the time of this attempt, if one of the secrets signed it lately."""
    keys, raw = _keys(secret), _raw(body)
    id, timestamp, signatures = _required(headers, "webhook-id", "webhook-timestamp", "webhook-signature")
    if not re.fullmatch(r"[0-9]{1,15}", timestamp):
        raise InvalidNotice("BAD_TIMESTAMP", "webhook-timestamp is not a whole number of seconds")
    signed = _raw(f"{id}.{timestamp}.") + raw
    expected = [base64.b64encode(hmac.digest(key, signed, "sha256")).decode() for key in keys]
    if not any(
        hmac.compare_digest(ours, given) for given in _SIGNATURE.findall(signatures) for ours in expected
    ):
        advice = "Check that the secret is the channel's, and that the body is exactly as it was received"
        raise InvalidNotice("BAD_SIGNATURE", f"no v1 signature in webhook-signature matches. {advice}")
    age = int(time.time()) - int(timestamp)
    if abs(age) > TOLERANCE_S:
        when = f"{age} seconds old" if age > 0 else f"{-age} seconds in the future"
        fault = f"webhook-timestamp is {when}, and at most {TOLERANCE_S} are allowed. Check both clocks"
        raise InvalidNotice("BAD_TIMESTAMP", fault)
    return id, int(timestamp)


def _keys(secret: str | Sequence[str]) -> list[bytes]:
    secrets = secret if isinstance(secret, list | tuple) else [secret]
    if not all(isinstance(each, str) for each in secrets):
        raise TypeError("secret must be a str, or a list of them")
    keys = [_key(word) for each in secrets for word in str(each).split()]
    if not keys:
        raise ValueError("secret is empty")
    return keys


def _key(secret: str) -> bytes:
    encoded = secret.removeprefix("whsec_").rstrip("=")
    try:
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if len(key) < SHORTEST_KEY:
        raise ValueError(f"secret must be whsec_ and then the base64 of at least {SHORTEST_KEY} bytes")
    return key


def _raw(body: object) -> bytes:
    if isinstance(body, str):
        return body.encode(errors="surrogatepass")
    if isinstance(body, bytes | bytearray | memoryview):
        return bytes(body)
    raise TypeError(
        f"body must be the bytes or the text that was received, not {type(body).__name__}: "
        "a body that was already parsed cannot be verified"
    )


def _required(headers: Headers, *names: str) -> list[str]:
    pairs = headers.items() if hasattr(headers, "items") else headers
    given = [(_text(name).lower(), _text(value).strip()) for name, value in pairs]
    found = [" ".join(value for name, value in given if name == wanted) for wanted in names]
    for name, value in zip(names, found, strict=True):
        if not value:
            raise InvalidNotice("MISSING_HEADER", f"the header {name} is missing")
    return found


def _text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)
