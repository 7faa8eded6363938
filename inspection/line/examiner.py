"""The second of the line's three threads: inspection, one slate at a time."""

import logging
import queue
import threading
import time
from collections.abc import Callable

from acquisition.image import Image
from grading.verdict import Inspection
from inspection import inspector
from inspection.line.tickets import Examined, Ticket
from inspection.recipe import Recipe

log = logging.getLogger(__name__)

CRASHED = "inspection failed"
"""How the cause starts when inspection has raised an exception, whether or not `inspect` caught it."""


class Examiner:
    """Inspects apart from the verdict loop, so that the loop keeps its deadlines whatever inspection does."""

    def __init__(self, deliver: Callable[[Examined], None]) -> None:
        self._deliver = deliver
        self._began_s: float | None = None
        self._waiting: queue.SimpleQueue[tuple[Ticket, Image, Recipe] | None] = queue.SimpleQueue()
        threading.Thread(target=self._run, name="inspect", daemon=True).start()

    @property
    def waiting(self) -> int:
        return self._waiting.qsize()

    @property
    def busy_s(self) -> float:
        """How long the present slate has taken."""
        began_s = self._began_s
        return 0.0 if began_s is None else time.monotonic() - began_s

    def submit(self, ticket: Ticket, image: Image, recipe: Recipe) -> None:
        self._waiting.put((ticket, image, recipe))

    def close(self) -> None:
        self._waiting.put(None)

    def _run(self) -> None:
        for ticket, image, recipe in iter(self._waiting.get, None):
            self._began_s = time.monotonic()
            try:
                examined = Examined(ticket, inspector.inspect(image, recipe))
            except Exception as error:
                log.exception("inspection failed", extra={"fields": {"slate": ticket.number}})
                examined = Examined(ticket, Inspection.uninspected(f"{CRASHED}: {error!r}"))
            self._began_s = None
            self._deliver(examined)
