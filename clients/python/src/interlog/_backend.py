"""The two ways to wait.

All logic is written once, as coroutines that wait only through a `Backend`. Under `ASYNCIO` they
suspend. Under `BLOCKING` they never do, so `run_blocking` runs one to its end with no event loop.
"""

from __future__ import annotations

import asyncio
import inspect
import threading
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import Future, wait
from contextlib import AbstractAsyncContextManager, suppress
from queue import SimpleQueue
from typing import Any, Protocol, TypeVar

T = TypeVar("T")


class Backend(Protocol):
    """Everything that takes time."""

    async def sleep(self, seconds: float) -> None:
        """Pauses."""

    async def wait(self, future: Future[Any], timeout: float | None = None) -> None:
        """Returns once the future is done or the time is up. Never cancels the future."""

    async def unary(self, method: Any, request: object, **options: object) -> Any:
        """Makes one RPC."""

    def messages(self, stream: Iterator[T]) -> AsyncGenerator[T, None]:
        """The messages of a streaming RPC."""

    async def invoke(self, function: Callable[[], Any]) -> Any:
        """Calls the user's function."""

    def spawn(self, work: Coroutine[Any, Any, None]) -> object:
        """Starts work in the background. Keep what is returned until the work is done."""

    def lock(self) -> AbstractAsyncContextManager[None]:
        """A new mutex."""


def run_blocking(work: Awaitable[T]) -> T:
    """Runs a coroutine that waits only through `BLOCKING`."""
    try:
        next(work.__await__())
    except StopIteration as end:
        result: T = end.value
        return result
    raise RuntimeError("blocking code awaited an event loop")


class _ThreadLock:
    def __init__(self) -> None:
        self._lock = threading.Lock()

    async def __aenter__(self) -> None:
        self._lock.acquire()

    async def __aexit__(self, *_: object) -> None:
        self._lock.release()


class _Blocking:
    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251

    async def wait(self, future: Future[Any], timeout: float | None = None) -> None:
        wait([future], timeout)

    async def unary(self, method: Any, request: object, **options: object) -> Any:
        return method(request, **options)

    async def messages(self, stream: Iterator[T]) -> AsyncGenerator[T, None]:
        for message in stream:
            yield message

    async def invoke(self, function: Callable[[], Any]) -> Any:
        result = function()
        if inspect.iscoroutine(result):
            result.close()
            raise TypeError("the function returned a coroutine, which only AsyncLedger can run")
        return result

    def spawn(self, work: Coroutine[Any, Any, None]) -> object:
        thread = threading.Thread(target=run_blocking, args=(work,), name="interlog-text")
        thread.start()
        return thread

    def lock(self) -> AbstractAsyncContextManager[None]:
        return _ThreadLock()


class _Asyncio:
    """Uses gRPC's threaded channel, which unlike `grpc.aio` is tied to no one event loop."""

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def wait(self, future: Future[Any], timeout: float | None = None) -> None:
        loop, done = asyncio.get_running_loop(), asyncio.Event()

        def wake(_: object) -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(done.set)

        future.add_done_callback(wake)
        timer = None if timeout is None else loop.call_later(timeout, done.set)
        try:
            await done.wait()
        finally:
            if timer:
                timer.cancel()

    async def unary(self, method: Any, request: object, **options: object) -> Any:
        call = method.future(request, **options)
        try:
            await self.wait(call)
            return call.result()
        finally:
            call.cancel()

    async def messages(self, stream: Iterator[T]) -> AsyncGenerator[T, None]:
        # Not the loop's executor: a few quiet streams would occupy all of its threads.
        wanted: SimpleQueue[Future[T | None] | None] = SimpleQueue()
        threading.Thread(target=_read_on_demand, args=(stream, wanted), daemon=True).start()
        try:
            while True:
                coming: Future[T | None] = Future()
                wanted.put(coming)
                await self.wait(coming)
                if (message := coming.result()) is None:
                    return
                yield message
        finally:
            wanted.put(None)

    async def invoke(self, function: Callable[[], Any]) -> Any:
        if inspect.iscoroutinefunction(function):
            return await function()
        result = await asyncio.to_thread(function)
        return await result if inspect.isawaitable(result) else result

    def spawn(self, work: Coroutine[Any, Any, None]) -> object:
        return asyncio.create_task(work)

    def lock(self) -> AbstractAsyncContextManager[None]:
        return asyncio.Lock()


def _read_on_demand(stream: Iterator[T], wanted: SimpleQueue[Future[T | None] | None]) -> None:
    while coming := wanted.get():
        try:
            coming.set_result(next(stream, None))
        except Exception as error:
            coming.set_exception(error)


BLOCKING: Backend = _Blocking()
ASYNCIO: Backend = _Asyncio()
