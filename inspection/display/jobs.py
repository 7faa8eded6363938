"""Long work that a page starts and then follows. It runs in a process of its own, behind the line."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from inspection.errors import UserError

_log = logging.getLogger(__name__)


@dataclass(eq=False)
class Job:
    """One piece of work. Only its own thread writes to it."""

    slot: str
    title: str
    about: Any = None
    """Whatever the page that started it needs to show the result."""
    running: bool = True
    done: int = 0
    total: int = 0
    result: Any = None
    go: str | None = None
    """The page to turn to afterwards, if not the same."""
    problem: str | None = None
    stop: threading.Event = field(default_factory=threading.Event)

    def advance(self, done: int, total: int) -> None:
        """The work's progress callback."""
        self.done, self.total = done, total


class Jobs:
    """Holds the latest job of each slot. A slot runs one at a time, which bounds what the display takes."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._latest: dict[str, tuple[Job, threading.Thread]] = {}

    def latest(self, slot: str) -> Job | None:
        """The slot's running job, or its last."""
        return self._latest.get(slot, (None,))[0]

    def start(self, job: Job, work: Callable[[Job], Any]) -> None:
        """Run `work(job)` on a thread, which should only wait for a process. Raises UserError if the slot is busy."""
        with self._lock:
            if (present := self.latest(job.slot)) and present.running:
                raise UserError(f"wait for this to finish, or cancel it: {present.title}")
            thread = threading.Thread(target=_run, args=(job, work), name=f"display {job.slot}", daemon=True)
            self._latest[job.slot] = (job, thread)
            thread.start()

    def forget(self, job: Job) -> None:
        """Stop a job, and show no more of it."""
        job.stop.set()
        with self._lock:
            if self.latest(job.slot) is job:
                del self._latest[job.slot]

    def close(self) -> None:
        """Stop all work."""
        with self._lock:
            for job, thread in self._latest.values():
                job.stop.set()
                thread.join(5)


def _run(job: Job, work: Callable[[Job], Any]) -> None:
    try:
        job.result = work(job)
    except (UserError, OSError) as error:
        job.problem = "it was cancelled" if job.stop.is_set() else str(error)
    except Exception as error:
        _log.exception("%s failed", job.title)
        job.problem = f"{type(error).__name__}; the station's log has the details"
    finally:
        job.running = False
