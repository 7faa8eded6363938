"""Cutting the strips of a line-scan camera into one image a slate."""

from collections import deque
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from acquisition.belt import Belt, cell_levels, measure_belt, repeats_itself, rows_with_slate
from acquisition.image import Image
from acquisition.source import Frame

__all__ = ["Assembler", "Belt", "LeadingEdge", "Slate", "measure_belt"]

LINES_LOST = "lines were lost"
TOO_LONG = "it is longer than any slate: slates touch, or the belt stopped"
ALREADY_THERE = "it was already under the camera"
FORMAT_CHANGED = "the camera's format changed"
BELT_DISTURBED = "the belt stopped or ran backwards"

_CONFIRM_ROWS = 24  # Anything shorter is a crumb.
_BELT_ROWS = 32


@dataclass(frozen=True)
class LeadingEdge:
    """A slate has come under the camera. Exactly one `Slate` follows."""

    seen_s: float
    """When the frame that showed it arrived."""


@dataclass(frozen=True)
class Slate:
    """A slate has passed, or has been given up."""

    image: Image

    first_s: float
    """The time of its `LeadingEdge`."""

    last_s: float
    """When the image's last line arrived."""


Event = LeadingEdge | Slate


@dataclass
class _InHand:
    first_s: float
    pieces: list[np.ndarray]
    levels: list[np.ndarray]
    rows: int
    faults: dict[str, None] = field(default_factory=dict)


class Assembler:
    """Takes strips in order, and gives each slate with `margin_rows` of belt before and after it.

    The images do not depend on the strips' heights. Slates less than `margin_rows` apart come as one image. One that
    reaches `max_rows` is given up there, with a fault. So is a loss of `shortest_rows` on an empty belt, since it may
    have hidden a slate. Not safe to share between threads, but for reading the properties.
    """

    def __init__(self, belt: Belt, *, max_rows: int = 8192, margin_rows: int = 48, shortest_rows: int = 256) -> None:
        self._belt, self._max_rows = self._next = belt, max_rows
        self._margin_rows, self._shortest_rows = margin_rows, shortest_rows
        self._slate: _InHand | None = None
        self._skipping = False  # The rest of a slate that was given up is still passing.
        self._recent: deque[np.ndarray] = deque(maxlen=margin_rows + _CONFIRM_ROWS)
        self._empty: tuple[np.ndarray, ...] = ()
        self._last_fault: tuple[int, tuple[str, ...]] = (0, ())
        self._row = self._slate_run = self._belt_run = self._lost_run = 0
        self._strip_rows = 1
        self._format = Image(np.zeros((0, len(belt.profile)), np.uint8), 8)
        self._now_s = 0.0

    @property
    def in_hand(self) -> bool:
        """Whether a `LeadingEdge` still waits for its `Slate`."""
        return self._slate is not None

    @property
    def belt_profile(self) -> np.ndarray | None:
        """The empty belt as it was last seen, in the unit of `Belt.profile`."""
        rows = self._empty
        return measure_belt(Image(np.stack(rows), self._format.bits)).profile if rows else None

    @property
    def belt_level(self) -> float | None:
        """The empty belt's brightness over that of the `Belt` given: 0.7 when the lamp has faded by 30 %."""
        profile = self.belt_profile
        return None if profile is None else float(profile.mean() / max(self._belt.profile.mean(), 1e-6))

    def set_belt(self, belt: Belt, max_rows: int | None = None) -> None:
        """Change the belt, and the cap on length, once no slate is in hand."""
        self._next = belt, max_rows or self._next[1]

    def disturb(self, cause: str) -> None:
        """Put a fault on the slate under the camera, if there is one."""
        if self._slate or self._slate_run:
            self._note((cause,))

    def flush(self, cause: str) -> list[Event]:
        """Give up the slate in hand, with this fault. If the rest of it comes, it is not counted again."""
        self.disturb(cause)
        return [self._finish(skip_rest=True)] if self._slate else []

    def push(self, frame: Frame) -> list[Event]:
        """Take the next strip, and return what it brought about, in order."""
        image, self._now_s = frame.image, frame.received_s
        self._strip_rows = max(self._strip_rows, len(image.pixels))
        events: list[Event] = []
        if frame.lost_before:
            events += self._lose(frame.lost_before * self._strip_rows, (LINES_LOST,))
        if image.faults:  # Its pixels may be stale, so they cannot say where a slate starts or ends.
            return events + self._lose(self._strip_rows, image.faults)
        if image.pixels.size == 0:
            return events
        self._lost_run = 0
        events += self._follow_format(image)
        if self._slate is None:
            self._belt, self._max_rows = self._next
        levels = cell_levels(image, self._belt)
        shows = rows_with_slate(levels, self._belt.least_contrast())
        changes = np.flatnonzero(shows[1:] != shows[:-1]) + 1
        for first, end in pairwise([0, *changes.tolist(), len(shows)]):
            while first < end:
                stop = min(end, first + self._rows_to_next_step(shows[first]))
                events += self._take(image.pixels[first:stop], levels[first:stop], shows[first])
                first = stop
        return events

    def _rows_to_next_step(self, shows_slate: bool) -> int:
        """Return how many more rows of this sort can be taken before something must be decided."""
        limits = [self._max_rows - self._slate.rows if self._slate else self._max_rows]
        if not shows_slate and (self._slate or self._skipping):
            limits.append(self._margin_rows - self._belt_run)
        if shows_slate and not (self._slate or self._skipping):
            limits.append(_CONFIRM_ROWS - self._slate_run)
        return max(1, min(limits))

    def _take(self, rows: np.ndarray, levels: np.ndarray, shows_slate: bool) -> list[Event]:
        self._row += len(rows)
        self._recent.extend(rows[-self._margin_rows - _CONFIRM_ROWS :])
        self._slate_run = self._slate_run + len(rows) if shows_slate else 0
        self._belt_run = 0 if shows_slate else self._belt_run + len(rows)
        if self._belt_run >= _BELT_ROWS:
            self._empty = tuple(self._recent)[-_BELT_ROWS:]
        passed = self._belt_run >= self._margin_rows
        if self._skipping:
            self._skipping = not passed
        elif self._slate:
            self._slate.pieces.append(rows)
            self._slate.levels.append(levels)
            self._slate.rows += len(rows)
            if passed:
                return [self._finish(skip_rest=False)]
            if self._slate.rows >= self._max_rows:
                return self.flush(TOO_LONG)
        elif self._slate_run >= _CONFIRM_ROWS:
            if len(self._recent) <= _CONFIRM_ROWS:
                self._note((ALREADY_THERE,))
            return [self._begin()]
        return []

    def _begin(self) -> LeadingEdge:
        self._slate = _InHand(self._now_s, [], [], len(self._recent))
        if self._recent:
            start = np.stack(self._recent)
            self._slate.pieces.append(start)
            self._slate.levels.append(cell_levels(Image(start, self._format.bits), self._belt))
        row, faults = self._last_fault
        if row >= self._row - len(self._recent):
            self._note(faults)
        return LeadingEdge(self._now_s)

    def _finish(self, skip_rest: bool) -> Slate:
        slate, self._slate, self._skipping = self._slate, None, skip_rest
        assert slate
        faults = tuple(slate.faults)
        if not faults and repeats_itself(np.concatenate(slate.levels), self._belt.least_contrast()):
            faults = (BELT_DISTURBED,)
        pixels = np.concatenate(slate.pieces or [self._format.pixels])
        return Slate(Image(pixels, self._format.bits, faults), slate.first_s, self._now_s)

    def _note(self, faults: tuple[str, ...]) -> None:
        """Put faults on the slate in hand, or keep them for one whose image turns out to include this row."""
        if self._slate:
            self._slate.faults.update(dict.fromkeys(faults))
        else:
            self._last_fault = self._row, faults

    def _lose(self, rows: int, faults: tuple[str, ...]) -> list[Event]:
        self._note(faults)
        self._lost_run += rows
        self._belt_run = 0
        if self._slate or self._skipping or self._lost_run < self._shortest_rows:
            return []
        # Held open until belt is seen, so that a slate whose start was lost is counted once.
        return [self._begin()]

    def _follow_format(self, image: Image) -> list[Event]:
        known, pixels = self._format, image.pixels
        if (known.pixels.shape[1:], known.pixels.dtype, known.bits) == (pixels.shape[1:], pixels.dtype, image.bits):
            return []
        events = self.flush(FORMAT_CHANGED)
        self._recent.clear()
        self._empty, self._slate_run, self._belt_run = (), 0, 0
        self._format, self._strip_rows = Image(pixels[:0].copy(), image.bits), len(pixels)
        return events
