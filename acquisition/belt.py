"""Telling slate from belt, a row at a time.

A row is judged by its own contrast, once the belt's profile is divided out. So the lamp's level does not matter, nor
whether the belt is the lighter of the two, nor which strip the row came in.
"""

from dataclasses import dataclass

import numpy as np

from acquisition.errors import AcquisitionError
from acquisition.image import Image

_CELL_PX = 16
_NARROWEST_CELLS = 3  # Anything narrower is a crumb, or dirt on the lens.
_WIDEST_MARK_CELLS = 32
_CORNER_SLOPE = 0.25  # Rows that a skewed corner takes to widen by a column: 15°, or 10° with oblong pixels.
_DARK = 0.01  # Of full scale. Added to both sides of a ratio, so that noise in the dark is not contrast.
_USUAL_CONTRAST = 1.33  # Above a belt's own texture, and low enough to see a slate of the wrong shade.
_MIRROR_ROWS = range(4, 36, 4)  # Far enough apart for the grain to be independent.

BARE, MARKED, COVERED = range(3)
"""What a row shows: belt alone; something narrow, such as a stain or a slate's corner; something as wide as a slate."""

MOST_CORNER_ROWS = round(_WIDEST_MARK_CELLS * _CELL_PX * _CORNER_SLOPE)


@dataclass(frozen=True, eq=False)
class Belt:
    """What the empty belt looks like. Levels are grey (the mean of the channels), as shares of full scale."""

    profile: np.ndarray
    """One level a column."""

    slate_level: float | None = None
    """A slate's level in the middle of the frame, where it is known."""

    slate_columns: float | None = None
    """A slate's size across the frame, where it is known."""

    def least_cells(self) -> int:
        """Return how many cells of slate, and of belt beside it, a row needs to count as covered."""
        columns, slate = len(self.profile), self.slate_columns
        least_px = columns / 16 if slate is None else min(slate / 6, (columns - slate) / 3)
        return int(np.clip(least_px // _CELL_PX, _NARROWEST_CELLS, _WIDEST_MARK_CELLS))

    def corner_rows(self) -> int:
        """Return how many rows a skewed slate's corner may mark before it covers one."""
        return round((self.least_cells() - _NARROWEST_CELLS) * _CELL_PX * _CORNER_SLOPE)

    def least_contrast(self) -> float:
        """Return the ratio of light to dark that shows a slate in a row: at most half way to the slate's own."""
        if self.slate_level is None:
            return _USUAL_CONTRAST
        middle = np.median(self.profile[len(self.profile) // 3 : len(self.profile) * 2 // 3 + 1])
        ratio = (self.slate_level + _DARK) / (middle + _DARK)
        return float(np.clip(np.sqrt(max(ratio, 1 / ratio)), 1.15, _USUAL_CONTRAST))


def measure_belt(image: Image) -> Belt:
    """Measure a strip of empty belt. Crumbs do no harm, nor a slate in under half of its rows."""
    if image.pixels.size == 0:
        raise AcquisitionError("the belt cannot be measured from an empty frame")
    rows = image.pixels[:: 1 + len(image.pixels) // 256]
    grey = rows.reshape(*rows.shape[:2], -1).mean(axis=2, dtype=np.float32)
    return Belt((np.median(grey, axis=0) / _full_scale(image)).astype(np.float32))


def cell_levels(image: Image, belt: Belt) -> np.ndarray:
    """Return the brightness over the belt's, float32 (rows, cells), from four pixels of every sixteen in a row."""
    rows, columns = image.pixels.shape[:2]
    cell_px = min(_CELL_PX, columns)
    count, picked = columns // cell_px, range(cell_px // 8, cell_px, 4)
    cells = image.pixels[:, : count * cell_px].reshape(rows, count, cell_px, -1)
    total = np.zeros((rows, count), np.float32)
    for column in picked:
        for channel in range(cells.shape[3]):
            total += cells[:, :, column, channel]
    profile = np.interp(np.linspace(0, 1, columns), np.linspace(0, 1, len(belt.profile)), belt.profile)
    expected = profile[: count * cell_px].reshape(count, cell_px)[:, picked].mean(axis=1, dtype=np.float32)
    return (total / (len(picked) * cells.shape[3] * _full_scale(image)) + _DARK) / (expected + _DARK)


def row_kinds(levels: np.ndarray, belt: Belt) -> np.ndarray:
    """Return BARE, MARKED or COVERED for each row of `cell_levels`."""
    ordered = np.sort(levels, axis=1)
    ranks = np.minimum([_NARROWEST_CELLS, belt.least_cells()], (levels.shape[1] + 1) // 2)
    return np.sum(ordered[:, -ranks] > belt.least_contrast() * ordered[:, ranks - 1], axis=1)


def repeats_itself(levels: np.ndarray, least_contrast: float) -> bool:
    """Say whether the belt stopped or turned back under a slate, from the `cell_levels` of its whole image.

    Either way, the rows after that moment mirror those before it, and differ from them by the sensor's noise alone.
    """
    if len(levels) <= 2 * (_MIRROR_ROWS[-1] + 1):
        return False
    logs = np.log(levels[:, :: 1 + levels.shape[1] // 48])
    on_slate = np.abs(logs - np.median(logs[-8:])) > np.log(least_contrast)
    on_slate &= np.roll(on_slate, 1, axis=1) & np.roll(on_slate, -1, axis=1)  # An edge would outweigh the grain.
    return any(_has_mirror(logs, on_slate, between) for between in (0, 1))


def _has_mirror(logs: np.ndarray, on_slate: np.ndarray, between: int) -> bool:
    """Look for a mirror that lies on a row, or with `between` at 1, half way to the next."""
    reach = _MIRROR_ROWS[-1] + between
    change, pairs = np.zeros((2, len(logs) - 2 * reach))
    for distance in _MIRROR_ROWS:
        before, after = (slice(reach + step, len(logs) - reach + step) for step in (-distance, distance + between))
        both = on_slate[before] & on_slate[after]
        count = np.count_nonzero(both, axis=1)
        difference = (logs[after] - logs[before]) * both
        difference -= (difference.sum(axis=1) / np.maximum(count, 1))[:, None] * both  # Vibration moves whole rows.
        change += np.abs(difference).sum(axis=1)
        pairs += count
    judged = change[pairs >= 100] / pairs[pairs >= 100]
    return judged.size > 0 and bool(judged.min() < 0.5 * np.median(judged))


def _full_scale(image: Image) -> int:
    return (1 << (image.bits or 8 * image.pixels.itemsize)) - 1
