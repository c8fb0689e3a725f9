"""One `AppendStream` for the batches of every task, on any event loop."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import Any

import grpc

from .v1.ledger_pb2 import AppendRequest, AppendStreamRequest, AppendStreamResponse

# An idle stream is closed, so that a client that nobody closes leaves no thread behind.
_IDLE_SECONDS = 5.0


class Pipeline:
    """Sends each batch once. Retrying is up to the caller."""

    def __init__(self, method: Any, metadata: object) -> None:
        self._method = method
        self._metadata = metadata
        self._lock = threading.Lock()
        self._stream: _Stream | None = None

    def submit(self, batch: AppendRequest) -> Future[AppendStreamResponse]:
        """The acknowledgement. It fails with `grpc.RpcError` or `EOFError` if the stream ends."""
        with self._lock:
            if self._stream is None or not self._stream.open:
                self._stream = _Stream(self._method, self._metadata, self._lock)
            return self._stream.submit(batch)

    def reset(self) -> None:
        """Gives up on a stream that has stopped answering."""
        if stream := self._stream:
            stream.call.cancel()


class _Stream:
    def __init__(self, method: Any, metadata: object, lock: threading.Lock) -> None:
        self.open = True
        self._lock = lock
        self._unsent: SimpleQueue[AppendRequest | None] = SimpleQueue()
        self._unanswered: deque[Future[AppendStreamResponse]] = deque()
        self.call = method(self._requests(), metadata=metadata)
        threading.Thread(target=self._receive, name="interlog-append", daemon=True).start()

    def submit(self, batch: AppendRequest) -> Future[AppendStreamResponse]:
        acknowledgement: Future[AppendStreamResponse] = Future()
        self._unanswered.append(acknowledgement)
        self._unsent.put(batch)
        return acknowledgement

    def _requests(self) -> Iterator[AppendStreamRequest]:
        while self.open:
            try:
                if (batch := self._unsent.get(timeout=_IDLE_SECONDS)) is not None:
                    yield AppendStreamRequest(batch=batch)
            except Empty:
                with self._lock:
                    self.open = self.open and bool(self._unanswered)

    def _receive(self) -> None:
        failure: Exception = EOFError()
        try:
            for acknowledgement in self.call:
                self._unanswered.popleft().set_result(acknowledgement)
        except grpc.RpcError as error:
            failure = error
        with self._lock:
            self.open = False
        self._unsent.put(None)
        for waiter in self._unanswered:
            waiter.set_exception(failure)
