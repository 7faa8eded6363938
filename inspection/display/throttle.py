"""Slowing down repeated failures to sign in."""

import threading
import time
from collections.abc import Callable

LONGEST_WAIT_S = 300.0
FORGOTTEN_AFTER_S = 900.0
MOST_KEYS = 10_000


class Throttle:
    """After `free_tries` failures under one key, each further try must wait twice as long as the one before."""

    def __init__(self, free_tries: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._free_tries = free_tries
        self._clock = clock
        self._lock = threading.Lock()
        self._tries: dict[str, tuple[int, float]] = {}  # How many, and when the last was; oldest first.

    def admit(self, key: str) -> float:
        """Count a try and return 0, or return how many seconds it must still wait.

        A try counts as a failure until it is forgiven, so that many sent at once gain nothing.
        """
        with self._lock:
            now_s = self._clock()
            count, last_s = self._tries.get(key, (0, now_s))
            if now_s - last_s > FORGOTTEN_AFTER_S:
                count = 0
            if count >= self._free_tries:
                wait_s = last_s + min(2.0 ** min(count - self._free_tries + 1, 16), LONGEST_WAIT_S) - now_s
                if wait_s > 0:
                    return wait_s
            self._tries.pop(key, None)
            self._tries[key] = (count + 1, now_s)
            if len(self._tries) > MOST_KEYS:
                del self._tries[next(iter(self._tries))]
            return 0.0

    def forgive(self, key: str) -> None:
        """Forget the failures under a key."""
        with self._lock:
            self._tries.pop(key, None)
