"""Cutting the strips of a line-scan camera into one image a slate."""

from collections import deque
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from acquisition.belt import BARE, COVERED, MOST_CORNER_ROWS, Belt, cell_levels, measure_belt, repeats_itself, row_kinds
from acquisition.image import Image
from acquisition.source import Frame

__all__ = ["Assembler", "Belt", "LeadingEdge", "Slate", "measure_belt"]

LINES_LOST = "lines were lost"
TOO_LONG = "it is longer than any slate: slates touch, or the belt stopped"
ALREADY_THERE = "it was already under the camera"
FORMAT_CHANGED = "the camera's format changed"
BELT_DISTURBED = "the belt stopped or ran backwards"

_CONFIRM_ROWS = 24  # Anything shorter is a crumb.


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
    have hidden a slate. A narrow mark on the belt neither starts a slate nor keeps one from ending. Not thread-safe.
    """

    def __init__(self, belt: Belt, *, max_rows: int = 8192, margin_rows: int = 48, shortest_rows: int = 256) -> None:
        self._belt, self._max_rows = self._next = belt, max_rows
        self._margin_rows, self._shortest_rows = margin_rows, shortest_rows
        self._corner_rows = belt.corner_rows()
        self._slate: _InHand | None = None
        self._skipping = False  # The rest of a slate that was given up is still passing.
        self._recent: deque[np.ndarray] = deque(maxlen=margin_rows + MOST_CORNER_ROWS + _CONFIRM_ROWS)
        self._last_fault: tuple[int, tuple[str, ...]] = (0, ())
        self._row = self._lost_run = self._skipped_rows = 0
        # How many rows on end were covered, were not, were bare, and were not.
        self._slate_run = self._open_run = self._bare_run = self._mark_run = 0
        self._strip_rows = 1
        self._format = Image(np.zeros((0, len(belt.profile)), np.uint8), 8)
        self._now_s = 0.0

    @property
    def overrun(self) -> float:
        """How much has gone by with no gap since a slate was given up, in multiples of `max_rows`."""
        return self._skipped_rows / self._max_rows

    def set_belt(self, belt: Belt, max_rows: int | None = None) -> None:
        """Change the belt, and the cap on length, once no slate is in hand."""
        self._next = belt, max_rows or self._next[1]

    def disturb(self, cause: str) -> None:
        """Put a fault on the slate under the camera, if there is one."""
        if self._slate or self._mark_run:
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
            self._corner_rows = self._belt.corner_rows()
        levels = cell_levels(image, self._belt)
        kinds = row_kinds(levels, self._belt)
        changes = np.flatnonzero(kinds[1:] != kinds[:-1]) + 1
        for first, end in pairwise([0, *changes.tolist(), len(kinds)]):
            while first < end:
                stop = min(end, first + self._rows_to_next_step(kinds[first]))
                events += self._take(image.pixels[first:stop], levels[first:stop], kinds[first])
                first = stop
        return events

    def _rows_to_next_step(self, kind: int) -> int:
        """Return how many more rows of this kind can be taken before something must be decided."""
        limits = [self._max_rows - self._slate.rows if self._slate else self._max_rows]
        if kind != COVERED and (self._slate or self._skipping):
            limits.append(self._rows_to_gap())
        if kind == COVERED and not (self._slate or self._skipping):
            limits.append(_CONFIRM_ROWS - self._slate_run)
        return max(1, min(limits))

    def _rows_to_gap(self) -> int:
        """A gap is a margin of bare belt, or of marked belt beyond where the slate's corner could reach."""
        return self._margin_rows - max(self._bare_run, self._open_run - self._corner_rows)

    def _take(self, rows: np.ndarray, levels: np.ndarray, kind: int) -> list[Event]:
        count = len(rows)
        self._row += count
        self._recent.extend(rows[-self._margin_rows - MOST_CORNER_ROWS - _CONFIRM_ROWS :])
        self._slate_run, self._open_run = (
            (self._slate_run + count, 0) if kind == COVERED else (0, self._open_run + count)
        )
        self._bare_run, self._mark_run = (self._bare_run + count, 0) if kind == BARE else (0, self._mark_run + count)
        passed = self._rows_to_gap() <= 0
        if self._skipping:
            self._skipping, self._skipped_rows = (False, 0) if passed else (True, self._skipped_rows + count)
        elif self._slate:
            self._slate.pieces.append(rows)
            self._slate.levels.append(levels)
            self._slate.rows += count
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
        passed_rows = min(self._mark_run, _CONFIRM_ROWS + self._corner_rows)
        rows = list(self._recent)[-self._margin_rows - passed_rows :]
        self._slate = _InHand(self._now_s, [], [], len(rows))
        if rows:
            start = np.stack(rows)
            self._slate.pieces.append(start)
            self._slate.levels.append(cell_levels(Image(start, self._format.bits), self._belt))
        row, faults = self._last_fault
        if row >= self._row - len(rows):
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
        self._open_run = self._bare_run = 0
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
        self._slate_run = self._open_run = self._bare_run = self._mark_run = 0
        self._format, self._strip_rows = Image(pixels[:0].copy(), image.bits), len(pixels)
        return events
