"""The file in which a replay notes each finished batch, so that it can resume after an interruption."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import BinaryIO

from pydantic import TypeAdapter, ValidationError

from inspection.errors import UserError
from inspection.reports.replay_batches import Outcome

VERSION = 1
_line = TypeAdapter(Outcome)


class Journal:
    """A line of JSON for each batch, in order. Whatever follows the last whole line is done again."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def earlier(self) -> Iterator[Outcome]:
        """The outcomes of an interrupted run. Read them all before adding any."""
        self._file.seek(0)
        whole_bytes = 0
        for line in self._file:
            try:
                outcome = _line.validate_python(json.loads(line[: line.rindex(b"\n")]))
            except (ValidationError, ValueError):
                break
            whole_bytes += len(line)
            yield outcome
        self._file.truncate(whole_bytes)

    def add(self, outcome: Outcome) -> None:
        """Note a finished batch."""
        self._file.write(json.dumps(asdict(outcome), default=str).encode() + b"\n")
        self._file.flush()


def default_folder() -> Path:
    """The user's cache: replay writes nothing in a station's data folder."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "slatecheck"


@contextmanager
def open_journal(folder: Path, key: str) -> Iterator[Journal]:
    """Open the journal of one plan. It is deleted when the block ends with no exception."""
    path = folder / f"replay-{VERSION}-{key}.jsonl"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        file = path.open("a+b")
    except OSError as error:
        raise UserError(f"{folder}: cannot hold replay's progress ({error.strerror}); give --state FOLDER") from error
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError("the same replay is already running; wait for it, or stop it and run again") from None
        yield Journal(file)
        path.unlink(missing_ok=True)
