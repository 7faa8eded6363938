"""First use: finding a folder for the compiled kernels, and saying that they are being compiled.

The command line imports this before every command, so numba is imported only where it is needed.
"""

import atexit
import functools
import logging
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

NOTICE = "compiling the image kernels for this machine; that can take a minute, and they are kept for next time"

_MARKER = "SLATECHECK_COMPILE_MARKER"
_log = logging.getLogger(__name__)


def provide_cache_folder() -> None:
    """Give a user with no writable home a cache under the temporary folder, for this process and its children.

    numba tries NUMBA_CACHE_DIR, the package's own folder and then the user's cache, and raises if it can write to none.
    """
    wanted = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "numba")  # noqa: PTH111 - never raises
    if any(os.access(path, os.W_OK) for path in [*filter(os.path.exists, (wanted, *wanted.parents))][:1]):
        return
    folder = _private_folder()
    os.environ["XDG_CACHE_HOME"] = str(folder)
    os.environ.setdefault("MPLCONFIGDIR", str(folder / "matplotlib"))  # It would warn, and list the fonts each time.


def _private_folder() -> Path:
    """The same folder each time, unless others could have written to it: what numba loads from there is code."""
    folder = Path(tempfile.gettempdir(), f"slatecheck-cache-{os.getuid()}")
    with suppress(FileExistsError):
        folder.mkdir(0o700)
    status = folder.lstat()
    if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o077:
        return folder
    folder = Path(tempfile.mkdtemp(prefix="slatecheck-cache-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@contextmanager
def announcing() -> Iterator[None]:
    """Print the notice on standard error, once, if this process or any that it starts has to compile."""
    marker = Path(tempfile.gettempdir(), f"slatecheck-compiling-{os.urandom(8).hex()}")
    os.environ[_MARKER] = str(marker)
    try:
        yield
    finally:
        del os.environ[_MARKER]
        marker.unlink(missing_ok=True)


@functools.cache
def watch_compiling() -> None:
    """Give notice of the first of our kernels that is not in the cache."""
    from numba.core import event

    class Watcher(event.Listener):
        def on_start(self, compiling: Any) -> None:
            if compiling.data["dispatcher"].py_func.__module__.startswith(("inspection.", "acquisition.")):
                _give_notice()

        def on_end(self, compiling: Any) -> None:
            """numba requires it."""

    event.register("numba:compile", Watcher())


@functools.cache
def _give_notice() -> None:
    _log.info(NOTICE)
    if marker := os.environ.get(_MARKER):
        with suppress(OSError):  # Of a command's processes, the one that makes the marker speaks.
            Path(marker).touch(exist_ok=False)
            print(f"slatecheck: {NOTICE}", file=sys.stderr, flush=True)
