"""How hot loops are compiled and spread over cores.

Kernels release the GIL and run on a pool of plain threads. Unlike numba's own threading layer, that is safe when
several threads call at once, and compiles several times faster.

numba's cache misses edits to a callee in another file, so a kernel calls only kernels of its own file.
"""

import math
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, TypeVar

import cv2
import numba
import numpy as np
from threadpoolctl import threadpool_limits

from inspection.vision.compiling import provide_cache_folder, watch_compiling

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

# Sums may be reordered so that they vectorise, but NaN and infinity keep their meaning.
_RELAXED = {"reassoc", "contract", "arcp", "nsz"}

_threads = 1
_kept = threading.local()
_sharing = ContextVar("sharing", default=False)
_pool = ThreadPoolExecutor(31, thread_name_prefix="vision")

provide_cache_folder()
watch_compiling()


def kernel(function: Function) -> Function:
    """Compile a loop on first use, and keep the machine code on disk."""
    return numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=_RELAXED)(function)


def use_threads(count: int) -> None:
    """Set how many threads one call may use in this process. Results do not depend on it."""
    global _threads
    _threads = max(1, count)


def thread_count() -> int:
    """How many threads one call may use."""
    return _threads


def each(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Return `[work(item) for item in items]`, computed on the calling thread and the pool together."""
    if len(items) < 2 or _sharing.get():  # Within another such call, every core is already busy.
        return [work(item) for item in items]
    results: list[Any] = [None] * len(items)
    waiting = iter(range(len(items)))

    def drain() -> None:
        before = _sharing.set(True)
        try:
            for index in waiting:
                results[index] = work(items[index])
        finally:
            _sharing.reset(before)

    others = [_pool.submit(drain) for _ in range(min(_threads, len(items)) - 1)]
    try:
        drain()
    finally:
        for other in others:
            if not other.cancel():  # One that never started is not waited for.
                other.result()
    return results


def alongside(main: Callable[[], Result], other: Callable[[], Item]) -> tuple[Result, Item]:
    """Call `main` on this thread, and `other` meanwhile on the pool. So only `main` may return `scratch`."""
    if _threads == 1 or _sharing.get():
        return main(), other()
    started = _pool.submit(other)
    result = main()
    return result, other() if started.cancel() else started.result()


def over_rows(loop: Callable[..., Result], rows: int, *arguments: Any, band: int = 128) -> list[Result]:
    """Call `loop(*arguments, first_row, end_row)` for each band of rows.

    The bands are the same on any number of threads, so sums over them are too.
    """
    return each(lambda first: loop(*arguments, first, min(first + band, rows)), range(0, rows, band))


def scratch(name: str, shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """An uncleared array that lasts until this thread asks for `name` again.

    Fresh memory for each slate would cost more in page faults than some whole stages.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = vars(_kept).get(name)
    if memory is None or len(memory) < size:
        memory = vars(_kept)[name] = np.zeros(size + size // 8, np.uint8)
    return memory[:size].view(dtype).reshape(shape)


# glibc keeps freed blocks for reuse only up to the largest that it has seen freed (mallopt(3), M_MMAP_THRESHOLD).
# Without this, each slate's smaller arrays come from the kernel afresh, a page fault at a time.
np.empty(30 << 20, np.uint8)

# OpenCV's and BLAS's own pools would compete with ours, and BLAS's sums vary with its threads.
cv2.setNumThreads(1)
threadpool_limits(1, "blas")
use_threads(min(8, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1))
