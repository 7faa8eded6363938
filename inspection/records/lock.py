"""One daemon to a data folder."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from inspection.errors import UserError


@contextmanager
def locked(data: Path) -> Iterator[None]:
    """Hold a data folder. The kernel lets go however the process ends, so no lock goes stale. Raises UserError."""
    try:
        data.mkdir(parents=True, exist_ok=True)
        file = (data / "daemon.lock").open("a")
    except OSError as error:
        raise UserError(f"{data}: cannot be used as a data folder: {error.strerror}") from error
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"{data}: another slatecheck is running on it; stop that, or use another folder") from None
        yield
