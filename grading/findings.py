"""Possible defects, before they become a verdict."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Finding:
    """Something measured against a limit. It is a defect if its score is over 1."""

    kind: str
    score: float

    outline: np.ndarray
    """(n, 2): a polygon of (x, y) in the frame's pixels."""

    area_px: float

    def touches(self, other: "Finding", slack_px: float = 6) -> bool:
        """Whether the two boxes meet."""
        apart = np.maximum(self.outline.min(0) - other.outline.max(0), other.outline.min(0) - self.outline.max(0))
        return bool(apart.max() <= slack_px)


def polygon_area(points: np.ndarray) -> float:
    """The area within a polygon of (x, y)."""
    x, y = (points - points[0]).T  # From there, the side that closes the polygon adds nothing.
    return float(abs(x[1:] @ y[:-1] - y[1:] @ x[:-1]) / 2)


def plain_kind(*, elongation: float, lightness: float, by_texture: bool, like_a_hole: bool) -> str:
    """Name a region of the surface by its look. `lightness` is its mean log ratio to sound paint."""
    if like_a_hole:
        return "hole"
    if elongation > 6:
        return "line"
    if by_texture:
        return "texture"
    return "dark spot" if lightness < 0 else "bright patch"
