"""Running a bank of filters over a plane, and keeping only the extremes in each box of a grid."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from inspection.vision.filters import REACH, Bank
from inspection.vision.kernels import kernel, scratch
from inspection.vision.lanes import LANES, add, greater, greatest, high_product, lesser, load, repeat, store, subtract

CELL_PX = 32
_STRIPS = 6
_SPARE_ROWS = 5  # Two vectors fit in these, however narrow the plane.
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
    out = scratch("padded", (height + 2 * REACH + _SPARE_ROWS, width + 2 * REACH), np.int16)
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
    found = np.empty((len(out) // 2, 2, len(rows) - 1, len(columns) - 1), np.float32)
    offsets, weights, lost = (part[which] for part in _taps(bank, plane.shape[1]))
    _extremes(plane.ravel(), plane.shape[1], level, offsets, weights, lost, bank.row_step, rows, columns, found)
    out[:] = (found.transpose(0, 1, 3, 2) if transposed else found).reshape(out.shape)


@lru_cache(maxsize=1024)
def _taps(bank: Bank, stride: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each tap's place in a flat plane, and its weight in 65,536ths. Only a lone tap weighs over a half.

    Also what each filter loses, on average, by rounding its products down.
    """
    offsets = ((bank.rows + REACH) * stride + bank.columns + REACH).astype(np.int32)
    weights = np.rint(65536 * bank.weights).clip(-32767, 32767).astype(np.int16)
    return offsets, weights, np.count_nonzero(weights, axis=1) / 2


@kernel
def _extremes(
    plane: np.ndarray,
    stride: int,
    level: int,
    offsets: np.ndarray,
    weights: np.ndarray,
    lost: np.ndarray,
    row_step: int,
    rows: np.ndarray,
    columns: np.ndarray,
    out: np.ndarray,
) -> None:
    height, width = len(plane) // stride - 2 * REACH - _SPARE_ROWS, stride - 2 * REACH
    round_up, taps = (1 << level) - 1, np.uint64(weights.shape[1])
    # Each column's least, then its most. The last vectors overshoot, into the margin and the rows below.
    room = width + 3 * LANES
    kept = np.empty(2 * room, np.int16)
    for row in range(len(rows) - 1):
        top, bottom = min(rows[row] >> level, height - 1), min((rows[row + 1] + round_up) >> level, height)
        for index in range(np.uint64(len(weights))):
            for x in range(0, width, 2 * LANES):
                low = next_low = repeat(32767)
                high = next_high = repeat(-32767)
                for y in range(top, bottom, row_step):
                    start = y * stride + x
                    if taps == 1:
                        at = start + offsets[index, 0]
                        value, next_value = load(plane, at), load(plane, at + LANES)
                    else:
                        value = next_value = repeat(0)
                        for tap in range(taps):
                            weight, at = repeat(weights[index, tap]), start + offsets[index, tap]
                            value = add(value, high_product(load(plane, at), weight))
                            next_value = add(next_value, high_product(load(plane, at + LANES), weight))
                    low, next_low = lesser(low, value), lesser(next_low, next_value)
                    high, next_high = greater(high, value), greater(next_high, next_value)
                store(kept, x, low)
                store(kept, x + LANES, next_low)
                store(kept, room + x, high)
                store(kept, room + x + LANES, next_high)
            for column in range(len(columns) - 1):
                first = min(columns[column] >> level, width - 1)
                count = min((columns[column + 1] + round_up) >> level, width) - first
                low, high = load(kept, first), load(kept, room + first)
                for at in range(first + count - LANES, first, -LANES):
                    low, high = lesser(low, load(kept, at)), greater(high, load(kept, room + at))
                used = min(count, LANES)
                out[index, 0, row, column] = (greatest(subtract(repeat(-1), low), used) + 1 - lost[index]) / _STEPS
                out[index, 1, row, column] = (greatest(high, used) + lost[index]) / _STEPS
