"""Where the ledger is, and the gRPC channel to it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import grpc

from ._pipeline import Pipeline
from .v1.access_pb2_grpc import AccessServiceStub
from .v1.ledger_pb2_grpc import LedgerServiceStub
from .v1.policy_pb2_grpc import PolicyServiceStub

DEFAULT_SERVER = "http://127.0.0.1:7420"

_HOST = r"(?:[\w.-]+|\[[\da-fA-F:.]+\])"
_PATH = r"(?:/[A-Za-z0-9._~%!$&'()*+,;=:@-]+)*"

_OPTIONS = {
    "grpc.max_receive_message_length": -1,
    # Without pings, a wait or a stream would never notice a peer that vanished.
    "grpc.keepalive_time_ms": 15_000,
    "grpc.keepalive_timeout_ms": 15_000,
    "grpc.http2.max_pings_without_data": 0,
    # gRPC's own pauses grow to two minutes, and are shared by all channels to one address.
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1_000,
    "grpc.use_local_subchannel_pool": 1,
}


class Transport:
    """One gRPC channel, opened on first use and shared by all threads and tasks."""

    def __init__(self, server: str | None, token: str | None, ca_cert: str | os.PathLike[str] | None) -> None:
        self.server = _server_url(server or os.environ.get("INTERLOG_SERVER") or DEFAULT_SERVER)
        self.metadata = _metadata(os.environ.get("INTERLOG_TOKEN", "") if token is None else token)
        self._channel = _open(self.server, ca_cert or os.environ.get("INTERLOG_CA_CERT"))
        channel = _UnderPath(self._channel, urlsplit(self.server).path)
        services: list[Callable[[Any], object]] = [LedgerServiceStub, PolicyServiceStub, AccessServiceStub]
        self._stubs = [service(channel) for service in services]
        self.pipeline = Pipeline(self.method("AppendStream"), self.metadata)

    def method(self, name: str) -> Any:
        """The RPC of this name, in whichever service has it."""
        return next(getattr(stub, name) for stub in self._stubs if hasattr(stub, name))

    def close(self) -> None:
        """Ends every call and stream. Later ones raise `ValueError`."""
        self._channel.close()


class _UnderPath:
    """A channel as a stub uses it. gRPC has no base URL, so the path goes before each method's name."""

    def __init__(self, channel: grpc.Channel, path: str) -> None:
        self._channel = channel
        self._path = path

    def __getattr__(self, kind: str) -> Callable[..., Any]:
        make = getattr(self._channel, kind)
        return lambda method, **options: make(self._path + method, **options)


def _server_url(given: str) -> str:
    server = given.strip().rstrip("/")
    server = server if "://" in server else f"http://{server}"
    found = re.fullmatch(rf"https?://{_HOST}(?::(\d+))?({_PATH})", server)
    if not found or int(found[1] or 0) >= 2**16:
        raise ValueError(f"expected a server address like {DEFAULT_SERVER}, not {given!r}")
    if found[2].endswith("/v1"):
        raise ValueError(
            f"the server address {given!r} ends in /v1, which is the HTTP API's own path; "
            f"use {server.removesuffix('/v1')}"
        )
    return server


def _metadata(token: str) -> tuple[tuple[str, str], ...]:
    token = token.strip()
    if not (token.isascii() and token.isprintable()):
        raise ValueError("the token holds characters that no token has; copy it again")
    return (("authorization", f"Bearer {token}"),) if token else ()


def _open(server: str, ca_cert: str | os.PathLike[str] | None) -> grpc.Channel:
    url = urlsplit(server)
    secure = url.scheme == "https"
    target = url.netloc if url.port else f"{url.netloc}:{443 if secure else 80}"
    is_local = url.hostname in ("localhost", "127.0.0.1", "::1")
    options = [*_OPTIONS.items(), ("grpc.enable_http_proxy", int(not is_local))]
    if not secure:
        return grpc.insecure_channel(target, options)
    roots = Path(ca_cert).read_bytes() if ca_cert else None
    if roots is not None and b"-----BEGIN CERTIFICATE-----" not in roots:
        raise ValueError(f"{ca_cert} holds no certificate in PEM format")
    return grpc.secure_channel(target, grpc.ssl_channel_credentials(roots), options)
