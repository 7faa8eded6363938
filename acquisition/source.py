"""The interface that cameras, the simulator and folders share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from acquisition.image import Image

Feature = tuple[str, bool | int | float | str]
"""A camera feature's GenICam name, and the value to give it."""


@dataclass(frozen=True, eq=False)
class Frame:
    """One delivery from a source: a strip of a line-scan camera, or a whole picture."""

    image: Image
    """The pixels, which the receiver may keep. Its faults are this frame's own, such as being incomplete."""

    received_s: float
    """`time.monotonic()` when its last line arrived."""

    lost_before: int = 0
    """How many frames went missing since the one before; at least 1 after a break of unknown length."""

    camera_s: float | None = None
    """The camera's own timestamp, where it has one."""


class FrameSource(Protocol):
    """Something that delivers frames in order, and says when any were lost."""

    def open(self) -> None:
        """Start delivering. Raises AcquisitionError if that cannot be done."""

    def read(self, timeout_s: float) -> Frame | None:
        """Return the next frame, or None if none came in time.

        Raises EOFError when a finite source has ended. Raises AcquisitionError while the source is lost; it
        recovers by itself, so keep reading.
        """

    def configure(self, features: Sequence[Feature]) -> None:
        """Set camera features in order, without closing. Sources with no camera ignore them."""

    def close(self) -> None:
        """Stop delivering and release everything. Safe to call twice."""
