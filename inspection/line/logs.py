"""The daemon's log: one JSON object a line, written where it cannot hold up a verdict."""

import json
import logging
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import TextIO

from inspection.line.status import Outcome

log = logging.getLogger(__name__)

_MOST_WAITING = 10_000


class _Lines(logging.Handler):
    """Formats each record and queues it. When the reader has stalled for long, lines are dropped."""

    def __init__(self) -> None:
        super().__init__()
        self.waiting: queue.SimpleQueue[str | None] = queue.SimpleQueue()

    def emit(self, record: logging.LogRecord) -> None:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        } | getattr(record, "fields", {})
        if record.exc_info:
            entry["traceback"] = logging.Formatter().formatException(record.exc_info)
        if self.waiting.qsize() < _MOST_WAITING:
            self.waiting.put(json.dumps(entry, default=str))


@contextmanager
def json_logs(stream: TextIO) -> Iterator[None]:
    """Send our own log, and other libraries' warnings, to a stream."""
    handler = _Lines()

    def write() -> None:
        for line in iter(handler.waiting.get, None):
            with suppress(OSError):  # A full disk must not end the log for good.
                print(line, file=stream, flush=True)

    writer = threading.Thread(target=write, name="log", daemon=True)
    writer.start()
    logging.getLogger().addHandler(handler)
    for package in ("acquisition", "inspection"):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        yield
    finally:
        logging.getLogger().removeHandler(handler)
        handler.waiting.put(None)
        writer.join(2.0)


def log_slate(outcome: Outcome) -> None:
    fields = {
        "slate": outcome.slate_number,
        "told": outcome.told,
        "cause": outcome.cause,
        "score": outcome.inspection.score,
        "latency_ms": round(outcome.latency_ms, 1),
    }
    log.info("verdict", extra={"fields": fields})
