"""Heavy work beside a running line: in a process of its own, at the lowest priority."""

import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from acquisition.errors import AcquisitionError
from inspection.errors import UserError
from inspection.vision.errors import PictureError

Result = TypeVar("Result")

LOWEST_PRIORITY = 19


def run_in_background(
    function: Callable[..., Result],
    *arguments: Any,
    progress: Callable[[int, int], None] | None = None,
    stop: threading.Event | None = None,
) -> Result:
    """Call a module's function in a spawned process, and wait for its result.

    With `progress`, the function gets a keyword of that name, whose calls are passed back. Setting `stop` ends the
    process. Raises UserError for that, for a cause that a user can put right, and if the process dies; RuntimeError
    for any other exception.
    """
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs,), daemon=True)
    process.start()
    theirs.close()
    try:
        os.setpriority(os.PRIO_PROCESS, process.pid or -1, LOWEST_PRIORITY)  # From here, so that it covers imports.
        ours.send((function, arguments, progress is not None))
        while stop is None or not stop.is_set():
            if not ours.poll(0.1):
                continue
            kind, value = ours.recv()
            if kind == "result":
                return value
            if kind == "error":
                raise value
            if progress:
                progress(*value)
        raise UserError("the work was stopped before it finished")
    except (EOFError, ConnectionError) as error:
        raise UserError("the work's process died; the machine may be out of memory") from error
    finally:
        process.kill()
        process.join()
        ours.close()


def become_worker() -> None:
    """Make this spawned process one that yields to the line, uses one core and never outlives its parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and the parent decides.
    os.setpriority(os.PRIO_PROCESS, 0, LOWEST_PRIORITY)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # The first is for numerical libraries that are loaded later, and the second for those that are loaded already.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    threadpool_limits(1)
    from inspection.vision.kernels import use_threads

    use_threads(1)


def _serve(connection: Connection) -> None:
    become_worker()
    try:
        function, arguments, reports = connection.recv()
        keywords = {"progress": lambda done, total: connection.send(("progress", (done, total)))} if reports else {}
        connection.send(("result", function(*arguments, **keywords)))
    except (UserError, AcquisitionError, PictureError, OSError) as error:
        connection.send(("error", UserError(str(error))))
    except Exception:
        connection.send(("error", RuntimeError(traceback.format_exc())))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        wait([parent.sentinel])
        os._exit(1)
