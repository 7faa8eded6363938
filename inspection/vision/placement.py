"""Where the upright surface lies in the frame."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Placement:
    """Two whole-pixel shears that stand a skewed slate upright.

    Surface pixel (u, v) is frame pixel x = left + u + round(lean * v), y = top + v + round(tilt * (x - left)).
    Unlike a rotation, this takes every pixel exactly once and blends none, so grain and areas do not depend on skew.
    """

    left: int
    top: int
    width: int
    height: int
    lean: float = 0.0
    tilt: float = 0.0

    @classmethod
    def around(cls, corners: np.ndarray) -> "Placement":
        """The smallest placement that holds four (x, y) corners, given clockwise from the top left."""
        across = corners[1] - corners[0] + corners[2] - corners[3]
        along = corners[3] - corners[0] + corners[2] - corners[1]
        tilt, slope = float(across[1] / across[0]), float(along[0] / along[1])
        lean = slope / (1 - slope * tilt)
        at_origin = cls(0, 0, 0, 0, lean, tilt)
        upright = at_origin.to_surface(corners)
        left, top = at_origin.to_frame(upright.min(axis=0)).round().astype(int).tolist()
        width, height = (np.ptp(upright, axis=0).round().astype(int) + 1).tolist()
        return cls(left, top, width, height, lean, tilt)

    def to_frame(self, points: np.ndarray) -> np.ndarray:
        """(..., 2) surface points as frame points, unrounded."""
        x = points[..., 0] + self.lean * points[..., 1]
        return np.stack([x + self.left, points[..., 1] + self.tilt * x + self.top], axis=-1)

    def to_surface(self, points: np.ndarray) -> np.ndarray:
        """(..., 2) frame points as surface points, unrounded."""
        x = points[..., 0] - self.left
        v = points[..., 1] - self.top - self.tilt * x
        return np.stack([x - self.lean * v, v], axis=-1)

    def row_starts(self, rows: np.ndarray) -> np.ndarray:
        """The frame column at which each of the surface's rows starts."""
        return self.left + np.rint(self.lean * rows).astype(np.int64)

    def column_drops(self, columns: np.ndarray) -> np.ndarray:
        """The frame row at which the surface's first row crosses each frame column."""
        return self.top + np.rint(self.tilt * (columns - self.left)).astype(np.int64)

    def pixels_in_frame(self, u: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The frame's (x, y) that whole surface pixels came from."""
        x = self.row_starts(v) + u
        return x, self.column_drops(x) + v
