"""Measures of a slate's four corners.

Corners are (4, 2) of (x, y) in pixels, clockwise from the top left. `scale` is a pixel's length across and along.
"""

from collections.abc import Sequence

import numpy as np


def size_of(corners: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Across and along the belt."""
    lengths = np.hypot(*_sides(corners, scale).T)
    return (lengths[:2] + lengths[2:]) / 2


def out_of_square_deg(corners: np.ndarray, scale: np.ndarray) -> float:
    """How far the worst corner is from a right angle."""
    angles = np.degrees(np.arctan2(*_sides(corners, scale).T[::-1]))
    return float(np.abs((angles[[1, 2, 3, 0]] - angles) % 360 - 90).max())


def skew_deg(corners: np.ndarray, scale: np.ndarray) -> float:
    """The slate's angle on the belt."""
    _, right, _, left = _sides(corners, scale)
    return float(np.degrees(np.arctan2(left[0] - right[0], right[1] - left[1])))


def pixel_aspect(slates: Sequence[np.ndarray]) -> float | None:
    """A pixel's length over its width, from how skewed slates lean. None if they are not skewed enough to tell."""
    sides = np.array([_sides(corners, np.ones(2)) for corners in slates])
    across, along = sides[:, 0] - sides[:, 2], sides[:, 1] - sides[:, 3]
    tilts, leans = across[:, 1] / across[:, 0], -along[:, 0] / along[:, 1]
    # A line of best fit, since a camera that is not quite square to the belt adds the same to every tilt.
    if len(slates) < 5 or min(tilts.std(), leans.std()) < 0.015 or np.corrcoef(tilts, leans)[0, 1] < 0.99:
        return None
    return float(np.sqrt(leans.std() / tilts.std()))


def _sides(corners: np.ndarray, scale: np.ndarray) -> np.ndarray:
    return (corners[[1, 2, 3, 0]] - corners) * scale
