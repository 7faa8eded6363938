"""Running a bank of filters over a plane, and keeping only the extremes in each box of a grid."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from inspection.vision.filters import REACH, TAP_GROUP, Bank
from inspection.vision.kernels import kernel, scratch

CELL_PX = 32
_STRIPS = 6
_STEPS = 16384  # To a unit of a plane, which saturates at 2: far beyond any limit.


@dataclass(frozen=True, eq=False)
class Grid:
    """Boxes that cover a surface. Each array is the pixel at which each box starts, and last the surface's size."""

    rows: np.ndarray
    columns: np.ndarray

    @classmethod
    def of_cells(cls, shape: tuple[int, ...]) -> "Grid":
        """Squares of CELL_PX. The last row and column take in what is left over."""
        return cls(*(np.append(np.arange(max(size // CELL_PX, 1)) * CELL_PX, size) for size in shape))

    @property
    def shape(self) -> tuple[int, int]:
        """How many rows and columns of boxes there are."""
        return len(self.rows) - 1, len(self.columns) - 1

    def in_strips(self) -> "Grid":
        """The same, with the columns between the two outermost joined into a few strips."""
        count = self.shape[1]
        if count <= _STRIPS:
            return self
        inner = 1 + np.arange(_STRIPS - 1) * (count - 2) // (_STRIPS - 2)
        return Grid(self.rows, self.columns[[0, *inner, count]])


def padded(plane: np.ndarray, transposed: bool) -> np.ndarray:
    """A plane as int16 with room for the taps, until this thread asks again. Beyond the slate it is zero."""
    height, width = plane.shape[::-1] if transposed else plane.shape
    out = scratch("padded", (height + 2 * REACH + 2, width + 2 * REACH), np.int16)
    out[:REACH] = out[REACH + height :] = out[:, :REACH] = out[:, REACH + width :] = 0
    middle = out[REACH : REACH + height, REACH : REACH + width]
    whole = scratch("to transpose", plane.shape, np.int16) if transposed else middle
    cv2.addWeighted(plane, _STEPS, plane, 0, 0, dst=whole, dtype=cv2.CV_16S)
    if transposed:
        cv2.transpose(whole, dst=middle)
    return out


def extremes(
    plane: np.ndarray, level: int, bank: Bank, grid: Grid, transposed: bool, out: np.ndarray, which: slice = np.s_[:]
) -> None:
    """Fill `out` (2 x filters, rows, columns): for each filter, minus its least response in each box, then its most.

    `plane` is of `level` and `padded`. `which` chooses some of the filters.
    """
    rows, columns = (grid.columns, grid.rows) if transposed else (grid.rows, grid.columns)
    found = np.empty((len(out), len(rows) - 1, len(columns) - 1), np.float32)
    offsets, weights = _taps(bank, plane.shape[1])
    _extremes(plane.ravel(), plane.shape[1], level, offsets[which], weights[which], bank.row_step, rows, columns, found)
    out[:] = found.transpose(0, 2, 1) if transposed else found


@lru_cache(maxsize=1024)
def _taps(bank: Bank, stride: int) -> tuple[np.ndarray, np.ndarray]:
    """Each tap's place in a flat plane, and its weight in 65,536ths. Only a lone tap weighs over a half."""
    offsets = ((bank.rows + REACH) * stride + bank.columns + REACH).astype(np.uint64)
    return offsets, np.rint(65536 * bank.weights).clip(-32767, 32767).astype(np.int16)


@kernel
def _extremes(
    plane: np.ndarray,
    stride: int,
    level: int,
    offsets: np.ndarray,
    weights: np.ndarray,
    row_step: int,
    rows: np.ndarray,
    columns: np.ndarray,
    out: np.ndarray,
) -> None:
    height, width = len(plane) // stride - 2 * REACH - 2, stride - 2 * REACH
    round_up = (1 << level) - 1
    # Whole vectors cost less than a tail of single samples, and the margin leaves room for them.
    count = (width + 31) // 32 * 32
    partial, least, most = np.empty(count, np.int16), np.empty(count, np.int16), np.empty(count, np.int16)
    for row in range(len(rows) - 1):
        top, bottom = min(rows[row] >> level, height - 1), min((rows[row + 1] + round_up) >> level, height)
        for index in range(len(weights)):
            lost = 0.0
            for weight in weights[index]:
                lost += 0.5 * (weight != 0)  # Each product is rounded down.
            for x in range(count):
                least[x], most[x] = 32767, -32768
            for y in range(top, bottom, row_step):
                start = np.uint64(y * stride)
                if weights.shape[1] == 1:
                    _keep_samples(plane, start + offsets[index, 0], least, most)
                    continue
                for group in range(0, weights.shape[1], TAP_GROUP):
                    _add_taps(plane, start, offsets, weights, index, group, partial, least, most)
            for column in range(len(columns) - 1):
                first = np.uint64(min(columns[column] >> level, width - 1))
                low, high = least[first], most[first]
                for at in range(first, np.uint64(min((columns[column + 1] + round_up) >> level, width))):
                    low, high = min(low, least[at]), max(high, most[at])
                out[2 * index, row, column] = -(low + lost) / _STEPS
                out[2 * index + 1, row, column] = (high + lost) / _STEPS


@kernel
def _keep_samples(plane: np.ndarray, start: np.uint64, least: np.ndarray, most: np.ndarray) -> None:
    for at in range(np.uint64(len(least))):
        least[at], most[at] = min(least[at], plane[start + at]), max(most[at], plane[start + at])


@kernel
def _weighed(sample: np.int16, weight: np.int16) -> np.int16:
    """The upper half of the product, which processors give for a whole vector of int16 in one step."""
    return np.int16(np.int32(np.int32(sample) * np.int32(weight)) >> np.int32(16))


@kernel
def _add_taps(
    plane: np.ndarray,
    start: np.uint64,
    offsets: np.ndarray,
    weights: np.ndarray,
    index: int,
    group: int,
    partial: np.ndarray,
    least: np.ndarray,
    most: np.ndarray,
) -> None:
    """Add one group of a filter's taps along a row. After the last, keep the extremes."""
    # Tuples stay in registers. Unsigned indices spare numba its test for negative ones, which stops vectorising.
    o, w = offsets[index, group:], weights[index, group:]
    taps = (
        (o[0], w[0]),
        (o[1], w[1]),
        (o[2], w[2]),
        (o[3], w[3]),
        (o[4], w[4]),
        (o[5], w[5]),
        (o[6], w[6]),
        (o[7], w[7]),
    )
    is_last = group + TAP_GROUP == weights.shape[1]
    for x in range(np.uint64(len(partial))):
        value = partial[x] if group else np.int16(0)
        for tap in range(TAP_GROUP):
            value = np.int16(value + _weighed(plane[taps[tap][0] + start + x], taps[tap][1]))
        if is_last:
            least[x], most[x] = min(least[x], value), max(most[x], value)
        else:
            partial[x] = value
