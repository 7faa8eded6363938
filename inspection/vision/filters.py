"""Banks of small matched filters."""

from dataclasses import dataclass
from functools import cache

import numpy as np

REACH = 8
"""How far from its centre a filter's taps may lie."""

_Y, _X = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1]


@dataclass(frozen=True, eq=False)
class Bank:
    """Sparse filters. Each array is (filters, taps)."""

    rows: np.ndarray
    columns: np.ndarray
    weights: np.ndarray

    row_step: int = 1
    """Filters that are long down the columns give much the same on neighbouring rows, so some may be passed over."""

    def dense(self, index: int) -> np.ndarray:
        """One filter as a square correlation kernel."""
        square = np.zeros((2 * REACH + 1,) * 2, np.float32)
        np.add.at(square, (self.rows[index] + REACH, self.columns[index] + REACH), self.weights[index])
        return square


@cache
def point() -> Bank:
    """The plane itself."""
    return _bank([(_X == 0) * (_Y == 0) * 1.0], 1)


@cache
def square() -> Bank:
    """The mean of each square of four samples."""
    return _bank([np.isin(_X, (0, 1)) * np.isin(_Y, (0, 1)) * 1.0], 4)


@cache
def pairs(taps: int) -> Bank:
    """A light lobe beside a dark one, in four directions. More taps make wider lobes."""
    axes = map(_axes, np.arange(4) * np.pi / 4)
    return _bank([along * np.exp(-(along**2 + across**2) / (0.2 * taps)) for along, across in axes], taps)


@cache
def lines(directions: int, taps: int) -> Bank:
    """Means along straight lines one sample wide and as long as `taps` allows, over half a turn."""
    return _bank([_line(angle, taps) for angle in np.arange(directions) * np.pi / directions], taps)


@cache
def steep_lines(directions: int, taps: int, row_step: int) -> Bank:
    """The half of `lines` that lie within 45 degrees of the columns. On a transposed plane they give the rest.

    With `directions` twice an odd number, one of them is upright and none is diagonal.
    """
    angles = ((np.arange(directions // 2) + 0.5) / directions + 1 / 4) * np.pi
    return _bank([_line(angle, taps) for angle in angles], taps, row_step)


def _axes(angle: float) -> tuple[np.ndarray, np.ndarray]:
    """Each tap's distance along and across a direction."""
    return _X * np.cos(angle) + _Y * np.sin(angle), _Y * np.cos(angle) - _X * np.sin(angle)


def _line(angle: float, taps: int) -> np.ndarray:
    along, across = _axes(angle)
    return np.clip(1 - np.abs(across), 0, 1) * np.clip(min(REACH, 0.3 * taps + 1) - np.abs(along), 0, 1)


def _bank(squares: list[np.ndarray], taps: int, row_step: int = 1) -> Bank:
    """Keep the heaviest `taps` of each square kernel, scaled to a total weight of 1."""
    flat = np.array(squares).reshape(len(squares), -1).round(9)
    heaviest = np.argsort(-np.abs(flat), axis=1, kind="stable")[:, :taps]
    weights = np.take_along_axis(flat, heaviest, axis=1)
    weights /= np.abs(weights).sum(axis=1, keepdims=True)
    return Bank(_Y.ravel()[heaviest], _X.ravel()[heaviest], weights.astype(np.float32), row_step)
