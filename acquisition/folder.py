"""Image files as a source of frames."""

import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle
from pathlib import Path

import numpy as np

from acquisition.errors import AcquisitionError
from acquisition.files import find_images, read_image
from acquisition.image import Image
from acquisition.pacing import wait_until
from acquisition.source import Feature, Frame


class FolderSource:
    """Delivers the images under `paths` in order of name, one a frame. An unreadable file is a frame with a fault."""

    def __init__(
        self, paths: Iterable[Path | str], *, bits: int | None = None, interval_s: float = 0.0, repeat: bool = False
    ) -> None:
        self._paths, self._bits, self._interval_s, self._repeat = list(paths), bits, interval_s, repeat
        self._waiting: Iterator[Path] = iter(())
        self._due_s = 0.0

    def open(self) -> None:
        """List the files. Raises AcquisitionError if there are none."""
        if not (files := find_images(self._paths)):
            raise AcquisitionError(f"{', '.join(map(str, self._paths))}: holds no images")
        self._waiting = cycle(files) if self._repeat else iter(files)
        self._due_s = time.monotonic()

    def read(self, timeout_s: float) -> Frame | None:
        """Return the next picture, or None if it is not due in time. Raises EOFError after the last."""
        if not wait_until(self._due_s, time.monotonic() + timeout_s):
            return None
        if (path := next(self._waiting, None)) is None:
            raise EOFError
        self._due_s = time.monotonic() + self._interval_s
        try:
            image = read_image(path, self._bits)
        except AcquisitionError as error:
            image = Image(np.zeros((0, 0), np.uint8), 8, (str(error),))
        return Frame(image, time.monotonic())

    def configure(self, features: Sequence[Feature]) -> None:
        """There is no camera to set."""

    def close(self) -> None:
        """Deliver no more."""
        self._waiting = iter(())
