"""Showing the progress of a long command on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOG_EVERY_S = 10.0


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function to call with the count done and the total. A terminal gets a bar, and a log a line at times."""
    if not sys.stderr.isatty():
        yield _logged(description)
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    # Rich would send printed lines to the bar's stream, which is right only where both are the terminal.
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _logged(description: str) -> Callable[[int, int], None]:
    due_s = time.monotonic() + LOG_EVERY_S

    def report(done: int, total: int) -> None:
        nonlocal due_s
        if time.monotonic() >= due_s:
            due_s = time.monotonic() + LOG_EVERY_S
            print(f"{description}: {done:,} of {total:,}", file=sys.stderr, flush=True)

    return report
