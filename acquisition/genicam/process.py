"""Starting, hearing from and ending a camera process."""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, Self

from acquisition.errors import AcquisitionError
from acquisition.genicam.messages import Failed, Open, Survey

SEARCH_PATH = "GENICAM_GENTL64_PATH"

LONGEST_START_S = 30.0
"""Producers take seconds to search a network."""
LONGEST_CLOSE_S = 2.0
_LOOK_UP_EVERY_S = 0.05


def find_producers(cti: Path | None) -> tuple[str, ...]:
    """Return the producer named, or else those on the standard search path, which harvesters itself ignores."""
    if cti is not None:
        if not cti.is_file():
            raise AcquisitionError(f"{cti}: no such file; name the .cti file that the camera maker's software installs")
        return (str(cti.absolute()),)
    folders = [Path(folder) for folder in os.environ.get(SEARCH_PATH, "").split(os.pathsep) if folder]
    found = dict.fromkeys(str(path.resolve()) for folder in folders for path in sorted(folder.glob("*.cti")))
    if not found:
        raise AcquisitionError(
            f"no GenTL producer was named, and {SEARCH_PATH} leads to none; name the camera maker's .cti file"
        )
    return tuple(found)


class CameraProcess:
    """A fresh interpreter that loads the camera's driver. The kernel kills it if the thread that made it ends."""

    def __init__(self, request: Open | Survey) -> None:
        if sys.platform != "linux":
            raise AcquisitionError("cameras can be used only on Linux")
        self._hung = False
        self._sending = threading.Lock()
        self._connection, theirs = Pipe()
        shared = [request.pool_descriptor] if isinstance(request, Open) else []
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "acquisition.genicam.worker", str(theirs.fileno()), str(os.getpid())],
                pass_fds=[theirs.fileno(), *shared],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,  # Drivers chatter, and our own output may be JSON.
                env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
                process_group=0,  # Out of reach of Ctrl-C from the start.
            )
        self.pid = self._process.pid
        self.send(request)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._sending:
            self._connection.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0 if self._hung else LONGEST_CLOSE_S)
        self._process.kill()
        self._process.wait()

    def send(self, message: object) -> None:
        """Any thread may send. If the process has gone, `receive` says so."""
        with self._sending, suppress(OSError):
            self._connection.send(message)

    def receive(self, timeout_s: float, closing: threading.Event | None = None) -> Any:
        """Return the next message. Raises AcquisitionError if the process fails, dies or hangs, or on `closing`."""
        deadline_s = time.monotonic() + timeout_s
        while closing is None or not closing.is_set():
            overdue = time.monotonic() > deadline_s  # Before looking, in case it is this process that was held up.
            if self._connection.poll(_LOOK_UP_EVERY_S):
                return self._take()
            if overdue:
                self._hung = True
                raise AcquisitionError(f"the camera's driver hung for {timeout_s:g} s")
        raise AcquisitionError("the camera was closed")

    def _take(self) -> Any:
        try:
            message = self._connection.recv()
        except (EOFError, OSError):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(LONGEST_CLOSE_S)
            raise AcquisitionError(f"the camera's process died with status {self._process.returncode}") from None
        if isinstance(message, Failed):
            raise AcquisitionError(message.cause)
        return message
