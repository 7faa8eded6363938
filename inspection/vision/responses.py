"""Running a bank of filters over a plane, and keeping only the extremes in each box of a grid."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from inspection.vision.filters import REACH, TAP_GROUP, Bank
from inspection.vision.kernels import finite_kernel, scratch

CELL_PX = 32
_STRIPS = 6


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
    """A plane with room for the taps, until this thread asks again. Nothing lies beyond the slate, so that is zero."""
    height, width = plane.shape[::-1] if transposed else plane.shape
    out = scratch("padded", (height + 2 * REACH + 1, width + 2 * REACH), np.float32)
    if not transposed:
        return cv2.copyMakeBorder(plane, REACH, REACH + 1, REACH, REACH, cv2.BORDER_CONSTANT, dst=out, value=0)
    out[:REACH] = out[REACH + height :] = out[:, :REACH] = out[:, REACH + width :] = 0
    cv2.transpose(plane, dst=out[REACH : REACH + height, REACH : REACH + width])
    return out


def extremes(
    plane: np.ndarray, level: int, bank: Bank, grid: Grid, transposed: bool, out: np.ndarray, which: slice = np.s_[:]
) -> None:
    """Fill `out` (2 x filters, rows, columns): for each filter, minus its least response in each box, then its most.

    `plane` is of `level` and `padded`. `which` chooses some of the filters.
    """
    rows, columns = (grid.columns, grid.rows) if transposed else (grid.rows, grid.columns)
    found = np.empty((len(out), len(rows) - 1, len(columns) - 1), np.float32)
    offsets = _offsets(bank, plane.shape[1])
    _extremes(
        plane.ravel(), plane.shape[1], level, offsets[which], bank.weights[which], bank.row_step, rows, columns, found
    )
    out[:] = found.transpose(0, 2, 1) if transposed else found


@lru_cache(maxsize=1024)
def _offsets(bank: Bank, stride: int) -> np.ndarray:
    return ((bank.rows + REACH) * stride + bank.columns + REACH).astype(np.uint64)


@finite_kernel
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
    height, width = len(plane) // stride - 2 * REACH - 1, stride - 2 * REACH
    round_up = (1 << level) - 1
    # Whole vectors cost less than a tail of single samples, and the margin leaves room for them.
    count = (width + 15) // 16 * 16
    partial, least, most = np.empty(count, np.float32), np.empty(count, np.float32), np.empty(count, np.float32)
    for row in range(len(rows) - 1):
        top, bottom = min(rows[row] >> level, height - 1), min((rows[row + 1] + round_up) >> level, height)
        for index in range(len(weights)):
            for x in range(count):
                least[x], most[x] = 1e30, -1e30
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
                    low = least[at] if least[at] < low else low
                    high = most[at] if most[at] > high else high
                out[2 * index, row, column], out[2 * index + 1, row, column] = -low, high


@finite_kernel
def _keep_samples(plane: np.ndarray, start: np.uint64, least: np.ndarray, most: np.ndarray) -> None:
    for at in range(np.uint64(len(least))):
        value = plane[start + at]
        least[at] = value if value < least[at] else least[at]
        most[at] = value if value > most[at] else most[at]


@finite_kernel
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
    # Unsigned indices spare numba its test for negative ones, which would stop the loops from vectorising.
    o0, o1, o2, o3 = (
        offsets[index, group],
        offsets[index, group + 1],
        offsets[index, group + 2],
        offsets[index, group + 3],
    )
    o4, o5, o6, o7 = (
        offsets[index, group + 4],
        offsets[index, group + 5],
        offsets[index, group + 6],
        offsets[index, group + 7],
    )
    w0, w1, w2, w3 = (
        weights[index, group],
        weights[index, group + 1],
        weights[index, group + 2],
        weights[index, group + 3],
    )
    w4, w5, w6, w7 = (
        weights[index, group + 4],
        weights[index, group + 5],
        weights[index, group + 6],
        weights[index, group + 7],
    )
    is_last = group + TAP_GROUP == weights.shape[1]
    for x in range(np.uint64(len(partial))):
        at = start + x
        near = w0 * plane[o0 + at] + w1 * plane[o1 + at] + w2 * plane[o2 + at] + w3 * plane[o3 + at]
        far = w4 * plane[o4 + at] + w5 * plane[o5 + at] + w6 * plane[o6 + at] + w7 * plane[o7 + at]
        value = near + far + (partial[x] if group else np.float32(0))
        if is_last:
            least[x] = value if value < least[x] else least[x]
            most[x] = value if value > most[x] else most[x]
        else:
            partial[x] = value
