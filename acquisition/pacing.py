"""The waiting that sources with no camera do, to deliver at a line's speed."""

import time
from collections.abc import Callable


def wait_until(
    due_s: float,
    deadline_s: float,
    clock: Callable[[], float] = time.monotonic,
    sleep: Callable[[float], None] = time.sleep,
) -> bool:
    """Sleep until `due_s` or `deadline_s`, whichever is first, and say whether what was due has come."""
    now_s = clock()
    if due_s <= now_s:
        return True
    sleep(max(0.0, min(due_s, deadline_s) - now_s))
    return due_s <= deadline_s
