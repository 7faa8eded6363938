"""Banks of small matched filters, and their strongest response in each cell of a grid."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from inspection.vision.kernels import kernel

CELL_PX = 32
"""The side of a cell, at full resolution. Evidence is kept as one number a cell."""

REACH = 8
"""How far from its centre a filter's taps may lie."""

_GROUP = 8  # Taps summed in one pass over a row of cells.
_Y, _X = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1]


@dataclass(frozen=True, eq=False)
class Bank:
    """Sparse filters. Each array is (filters, taps); unused taps come last and weigh nothing."""

    rows: np.ndarray
    columns: np.ndarray
    weights: np.ndarray

    def dense(self, index: int) -> np.ndarray:
        """One filter as a square correlation kernel."""
        square = np.zeros((2 * REACH + 1,) * 2, np.float32)
        np.add.at(square, (self.rows[index] + REACH, self.columns[index] + REACH), self.weights[index])
        return square


def _bank(squares: list[np.ndarray], taps: int) -> Bank:
    """Keep the heaviest `taps` of each square kernel, scaled to a total weight of 1."""
    flat = np.array(squares).reshape(len(squares), -1)
    heaviest = np.argsort(-np.abs(flat).round(9), axis=1, kind="stable")[:, :taps]
    weights = np.take_along_axis(flat, heaviest, axis=1).round(9)
    weights /= np.abs(weights).sum(axis=1, keepdims=True)
    return Bank(_Y.ravel()[heaviest], _X.ravel()[heaviest], weights.astype(np.float32))


def _axes(count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each tap's distance along and across `count` directions, spread over half a turn from the horizontal."""
    angles = np.arange(count) * np.pi / count
    return [(_X * np.cos(angle) + _Y * np.sin(angle), _Y * np.cos(angle) - _X * np.sin(angle)) for angle in angles]


@cache
def point() -> Bank:
    """The plane itself."""
    return _bank([(_X == 0) * (_Y == 0) * 1.0], _GROUP)


@cache
def specks() -> Bank:
    """The plane itself, and the mean of each square of four samples."""
    return _bank([(_X == 0) * (_Y == 0) * 1.0, np.isin(_X, (0, 1)) * np.isin(_Y, (0, 1)) * 1.0], _GROUP)


@cache
def lines(directions: int, taps: int) -> Bank:
    """Means along straight lines one sample wide, as long as `taps` allows."""
    half = min(REACH, 0.3 * taps + 1)
    return _bank(
        [
            np.clip(1 - np.abs(across), 0, 1) * np.clip(half - np.abs(along), 0, 1)
            for along, across in _axes(directions)
        ],
        taps,
    )


@cache
def pairs() -> Bank:
    """A light lobe beside a dark one, in four directions."""
    return _bank([along * np.exp(-(along**2 + across**2) / 1.6) for along, across in _axes(4)], _GROUP)


def cell_grid(shape: tuple[int, ...]) -> tuple[int, int]:
    """How many rows and columns of cells cover a surface. They share it evenly, so both borders are alike."""
    return max(1, round(shape[0] / CELL_PX)), max(1, round(shape[1] / CELL_PX))


def padded(plane: np.ndarray) -> np.ndarray:
    """A plane with room for the taps: nothing lies beyond the slate, so the margin is zero."""
    return cv2.copyMakeBorder(plane, REACH, REACH + 1, REACH, REACH, cv2.BORDER_CONSTANT, value=0)


def strongest(plane: np.ndarray, bank: Bank, out: np.ndarray, first: int, end: int) -> None:
    """Fill rows of cells `first` to `end` of `out` with each filter's most negative and most positive response.

    `plane` is float32 and `padded`. `out` is (2 x filters, rows, columns): for each filter, minus its least
    response in the cell, then its greatest.
    """
    offsets = (bank.rows + REACH) * plane.shape[1] + bank.columns + REACH
    _strongest(plane.ravel(), plane.shape[1], offsets.astype(np.uint64), bank.weights, out, first, end)


@kernel
def _strongest(
    plane: np.ndarray, stride: int, offsets: np.ndarray, weights: np.ndarray, out: np.ndarray, first: int, end: int
) -> None:
    height, width = len(plane) // stride - 2 * REACH - 1, stride - 2 * REACH
    rows, columns = out.shape[1:]
    response = np.empty((height // rows + 2) * stride, np.float32)
    least, most = np.empty(stride, np.float32), np.empty(stride, np.float32)
    edges = np.arange(columns + 1) * width // columns
    for row in range(first, end):
        top = row * height // rows
        depth = max((row + 1) * height // rows - top, 1)
        for index in range(len(weights)):
            # A row of cells is filtered as one long run, margins included, which suits the vector unit.
            for group in range(0, weights.shape[1], _GROUP):
                _add_taps(plane, top * stride, offsets[index, group:], weights[index, group:], response,
                          depth * stride, group > 0)  # fmt: skip
            for x in range(stride):
                least[x] = most[x] = response[x]
            for line in range(1, depth):
                start = np.uint64(line * stride)
                for at in range(np.uint64(stride)):
                    value = response[start + at]
                    least[at] = value if value < least[at] else least[at]
                    most[at] = value if value > most[at] else most[at]
            for column in range(columns):
                left = np.uint64(edges[column])
                low, high = least[left], most[left]
                for at in range(left, np.uint64(edges[column + 1])):
                    low = least[at] if least[at] < low else low
                    high = most[at] if most[at] > high else high
                out[2 * index, row, column] = -low
                out[2 * index + 1, row, column] = high


@kernel
def _add_taps(
    plane: np.ndarray, start: int, offsets: np.ndarray, weights: np.ndarray, total: np.ndarray, count: int, keep: bool
) -> None:
    # Unsigned indices spare numba its test for negative ones, which would stop the loop from vectorising.
    base = np.uint64(start)
    o0, o1, o2, o3 = base + offsets[0], base + offsets[1], base + offsets[2], base + offsets[3]
    o4, o5, o6, o7 = base + offsets[4], base + offsets[5], base + offsets[6], base + offsets[7]
    w0, w1, w2, w3 = weights[0], weights[1], weights[2], weights[3]
    w4, w5, w6, w7 = weights[4], weights[5], weights[6], weights[7]
    for at in range(np.uint64(count)):
        near = w0 * plane[o0 + at] + w1 * plane[o1 + at] + w2 * plane[o2 + at] + w3 * plane[o3 + at]
        far = w4 * plane[o4 + at] + w5 * plane[o5 + at] + w6 * plane[o6 + at] + w7 * plane[o7 + at]
        total[at] = near + far + (total[at] if keep else np.float32(0))
