"""Saving what a camera sends as numbered files."""

import fcntl
import os
import re
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from acquisition.errors import AcquisitionError
from acquisition.files import write_image
from acquisition.image import Image
from acquisition.source import FrameSource

MOST_FAULTY_IN_A_ROW = 25


@dataclass
class Recording:
    """Whole images go to `folder`, numbered on from any that are there. The counts hold even after an error."""

    folder: Path
    noun: str
    """What an image is of, and the start of its name: frame or slate."""
    suffix: str
    warn: Callable[[str], None]
    saved: int = 0
    faulty: int = 0
    bits: int | None = None

    def take(self, images: Iterable[Image], count: int) -> None:
        """Save `count` images, or as many as there are. Faulty ones are reported and left out."""
        with _sole_use(self.folder):
            numbers = (re.fullmatch(rf"{self.noun}_(\d+)\.\w+", path.name, re.I) for path in self.folder.iterdir())
            number = max((int(match[1]) for match in numbers if match), default=0) + 1
            in_a_row = 0
            for image in images:
                if image.faults:
                    self.faulty += 1
                    in_a_row += 1
                    self.warn(f"a {self.noun} was not saved: {'; '.join(image.faults)}")
                    if in_a_row == MOST_FAULTY_IN_A_ROW:
                        raise AcquisitionError(f"{in_a_row} {self.noun}s in a row were faulty: {image.faults[0]}")
                    continue
                write_image(self.folder / f"{self.noun}_{number + self.saved:06}{self.suffix}", image)
                self.saved, self.bits, in_a_row = self.saved + 1, image.bits, 0
                if self.saved == count:
                    return

    def summary(self) -> str:
        """Say what was saved, and what teaching must be told, since a file does not hold the camera's depth."""
        text = f"Saved {self.saved} {self.noun}{'' if self.saved == 1 else 's'} in {self.folder}"
        text += f", and left out {self.faulty} faulty." if self.faulty else "."
        if self.bits not in (None, 8, 16):
            text += f" They have {self.bits} bits: teach with --bits {self.bits}."
        return text


def frame_images(source: FrameSource, timeout_s: float, warn: Callable[[str], None]) -> Generator[Image, None, None]:
    """Open a source and yield each frame's image. Raises AcquisitionError if none comes for `timeout_s`."""
    source.open()
    try:
        while True:
            deadline_s = time.monotonic() + timeout_s
            frame = None
            while frame is None:
                cause = "if the camera waits for a trigger or an encoder, run the belt or raise --timeout"
                try:
                    frame = source.read(0.1)
                except AcquisitionError as error:
                    cause = str(error)
                if frame is None and time.monotonic() > deadline_s:
                    raise AcquisitionError(f"no frame came in {timeout_s:g} s: {cause}")
            if frame.lost_before:
                warn(f"frames lost: {frame.lost_before}")
            yield frame.image
    finally:
        source.close()


@contextmanager
def _sole_use(folder: Path) -> Iterator[None]:
    """Two recordings at once would choose the same numbers."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise AcquisitionError(f"{folder}: cannot be used as a folder: {error.strerror}") from error
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise AcquisitionError(f"{folder}: another recording is being made there; choose another folder") from None
        yield
    finally:
        os.close(descriptor)
