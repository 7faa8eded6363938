"""One low-priority process for the short work that people wait on, such as a picture from the archive."""

import asyncio
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Executor, Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from typing import Any, TypeVar

from fastapi import HTTPException
from starlette.concurrency import run_in_threadpool

from inspection.reports.workers import processes

Result = TypeVar("Result")

IDLE_S = 300.0
"""The process starts when it is first needed, and gives its memory back after so long unused."""
MOST_WAITING = 128
KEPT_BYTES = 16 << 20


class Studio:
    """Runs calls one at a time, and keeps the latest pictures for the next viewer."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._exit = ExitStack()
        self._executor: Executor | None = None
        self._idle: threading.Timer | None = None
        self._waiting = 0
        self._kept_lock = threading.Lock()  # Of its own, since the live feed must never wait for a process.
        self._kept: OrderedDict[Hashable, bytes] = OrderedDict()

    async def run(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Call a module's function in the process. Raises what that raises, or HTTPException."""
        if self._waiting >= MOST_WAITING:
            raise HTTPException(503, "The station has too many pictures to make. Try again in a moment.")
        self._waiting += 1
        try:
            return await asyncio.wrap_future(await run_in_threadpool(self._submit, function, arguments))
        except BrokenProcessPool as error:
            await run_in_threadpool(self.close)
            raise HTTPException(503, "The process that makes pictures died. Try again.") from error
        finally:
            self._waiting -= 1

    async def picture(self, key: Hashable, function: Callable[..., bytes], *arguments: Any) -> bytes:
        """The picture kept under a key, or else `run`."""
        content = self.kept(key) or await self.run(function, *arguments)
        self.keep(key, content)
        return content

    def kept(self, key: Hashable) -> bytes | None:
        """A picture that need not be made again."""
        with self._kept_lock:
            return self._kept.get(key)

    def keep(self, key: Hashable, content: bytes) -> None:
        """Keep a picture, in place of those unused for longest."""
        with self._kept_lock:
            self._kept[key] = content
            self._kept.move_to_end(key)
            size = sum(map(len, self._kept.values()))
            while size > KEPT_BYTES:
                size -= len(self._kept.popitem(last=False)[1])

    def close(self) -> None:
        """End the process. Another starts if there is more work."""
        with self._lock:
            if self._idle:
                self._idle.cancel()
            self._executor = None
            self._exit.close()

    def _submit(self, function: Callable[..., Result], arguments: tuple[Any, ...]) -> Future[Result]:
        with self._lock:
            if self._idle:
                self._idle.cancel()
            self._idle = threading.Timer(IDLE_S, self.close)
            self._idle.daemon = True
            self._idle.start()
            self._executor = self._executor or self._exit.enter_context(processes(1))
            return self._executor.submit(function, *arguments)
