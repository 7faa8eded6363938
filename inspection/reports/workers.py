"""Spreading offline work over this machine's cores at low priority, or over a Dask cluster."""

import itertools
import multiprocessing
import os
import re
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

from inspection.errors import UserError
from inspection.line.background import LOWEST_PRIORITY, become_worker

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[int, int], None]
"""Called with how many slates are done, and how many there are."""

CONNECT_TIMEOUT_S = 10.0
SLATES_WORTH_A_PROCESS = 16
TASKS_AHEAD = 4
"""Tasks submitted for each worker: enough that none waits, and few enough that memory does not grow with the job."""


@dataclass(frozen=True)
class Workers:
    """Where the work runs."""

    count: int | None = None
    """Processes on this machine. None is one a core, and 1 is the calling process."""

    scheduler: str | None = None
    """A Dask scheduler's address, to use its workers instead."""

    def for_only(self, slates: int) -> "Workers":
        """The same, but with no more processes than so few slates repay the starting of."""
        return replace(self, count=self.count or max(min(_cores(), slates // SLATES_WORTH_A_PROCESS), 1))

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result, None, None]:
        """Yield `work(item)` for each item, in order. Items are drawn only a little ahead of the results."""
        count = self.count or _cores()
        if self.scheduler:
            with _cluster(self.scheduler) as (executor, count):
                yield from _in_order(executor, work, items, count * TASKS_AHEAD)
        elif count == 1:
            yield from map(work, items)
        else:
            with processes(count) as executor:
                yield from _in_order(executor, work, items, count * TASKS_AHEAD)


HERE = Workers(1)


def give_way() -> None:
    """Put the calling thread, and the threads and processes that it starts, behind everything else on the machine."""
    os.nice(LOWEST_PRIORITY)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _in_order(
    executor: Executor, work: Callable[[Item], Result], items: Iterable[Item], ahead: int
) -> Iterator[Result]:
    submitted = (executor.submit(work, item) for item in items)
    pending: deque[Future[Result]] = deque(itertools.islice(submitted, ahead))
    while pending:
        result = pending.popleft().result()
        pending.extend(itertools.islice(submitted, 1))
        yield result


@contextmanager
def processes(count: int) -> Iterator[Executor]:
    """A pool of spawned processes, each with one thread at the lowest priority."""
    executor = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), become_worker)
    try:
        yield executor
    except BrokenProcessPool as error:
        raise UserError("a worker process died, perhaps for lack of memory; run again with fewer --workers") from error
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def _cluster(address: str) -> Iterator[tuple[Executor, int]]:
    try:
        from distributed import Client, KilledWorker, Security
    except ImportError as error:
        raise UserError("--scheduler needs Dask; install slatecheck[cluster]") from error
    from inspection.vision.kernels import use_threads

    if not re.fullmatch(r"(\w+://)?[^/\s]+:\d+/?", address):
        raise UserError(f"--scheduler {address!r} is not an address; write it as tcp://HOST:8786")
    if address.startswith("tls://") and not Security().tls_client_cert:
        raise UserError(f"{address} needs a certificate; give this machine the cluster's dask.yaml and key")
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"no Dask scheduler answers at {address}: {error}") from error
    with client:
        threads = sum(client.nthreads().values())
        if not threads:
            raise UserError(f"the Dask scheduler at {address} has no workers; start some with `dask worker {address}`")
        client.run(use_threads, 1)
        try:
            yield client.get_executor(pure=False), threads
        except KilledWorker as error:
            raise UserError(f"the same task killed several workers of {address}; see their logs") from error
