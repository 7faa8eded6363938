"""The daemon's writes to its own database: in order, durable, and held in memory while the database refuses them."""

import logging
import threading
import time
from collections import deque
from collections.abc import Sequence
from itertools import islice

from sqlalchemy import Engine, Executable
from sqlalchemy.exc import DBAPIError, IntegrityError

from inspection.records.database import reason

log = logging.getLogger(__name__)

RETRY_S = 0.2
MOST_HELD = 20_000  # A slate takes up to four. Running out of memory would lose them all.
_WRITES_A_COMMIT = 100

Write = Sequence[Executable]
"""Statements that reach the disk together or not at all."""


class Ledger:
    """Any thread may `post` and `wait`. One thread alone calls the rest."""

    def __init__(self, engine: Engine, wait_s: float) -> None:
        """`wait_s` is how long a write may wait for another writer."""
        self.error: str | None = None
        """Why writes are being held, until all of them are on disk."""
        self._lost = 0
        self._connection = engine.connect()
        self._wait_s = wait_s
        self._retry_s = 0.0
        self._held: deque[Write] = deque()
        self._posted = self._written = 0
        self._progress = threading.Condition()

    @property
    def backlog(self) -> int:
        return len(self._held)

    def post(self, *statements: Executable) -> None:
        """Write soon, after all that was posted before. With MOST_HELD waiting, it is only counted as lost."""
        with self._progress:
            if self.backlog >= MOST_HELD:
                self._lost += 1
                return
            self._held.append(statements)
            self._posted += 1

    def take_lost(self) -> int:
        """Return how many posts were lost since the last call."""
        with self._progress:
            lost, self._lost = self._lost, 0
        return lost

    def wait(self, timeout_s: float) -> bool:
        """Wait until all that has been posted is on disk."""
        with self._progress:
            posted = self._posted
            return self._progress.wait_for(lambda: self._written >= posted, timeout_s)

    def write(self, *statements: Executable) -> bool:
        """Write now. If that cannot be done, return False and forget the statements."""
        try:
            return self.error is None and self._commit(self.backlog, statements)
        except IntegrityError:
            log.exception("the database refused a record")
            return False

    def flush(self) -> None:
        """Write some of what is held, without taking long."""
        if self.error is not None and time.monotonic() < self._retry_s:
            return
        if (self._held or self.error) and self._commit(_WRITES_A_COMMIT, ()) and not self._held:
            self.error = None

    def close(self) -> None:
        """Make a last try at what is held."""
        while self._held and self._commit(_WRITES_A_COMMIT, ()):
            pass
        if self._held:
            log.error("records were lost", extra={"fields": {"writes": self.backlog + self._lost, "cause": self.error}})
        self._connection.invalidate()  # Its short timeout must not return to the pool.
        self._connection.close()

    def _commit(self, most_held: int, statements: Write) -> bool:
        with self._progress:
            held = list(islice(self._held, most_held))
        try:
            with self._connection.begin():
                # Once the database is known to refuse, waiting on it would only hold up the rejects.
                wait_ms = 0 if self.error else round(self._wait_s * 1000)
                self._connection.exec_driver_sql(f"PRAGMA busy_timeout = {wait_ms}")
                self._connection.exec_driver_sql("BEGIN IMMEDIATE")
                for write in held:
                    self._execute_held(write)
                for statement in statements:
                    self._connection.execute(statement)
        except IntegrityError:
            raise
        except DBAPIError as error:
            self.error, self._retry_s = reason(error), time.monotonic() + RETRY_S
            self._connection.connection.rollback()  # SQLAlchemy leaves the transaction open if the commit fails.
            return False
        with self._progress:
            for _ in held:
                self._held.popleft()
            self._written += len(held)
            self._progress.notify_all()
        return True

    def _execute_held(self, write: Write) -> None:
        for statement in write:
            try:
                self._connection.execute(statement)
            except IntegrityError:  # No retry can cure this, and it must not block the writes behind it.
                log.exception("the database refused a record")
