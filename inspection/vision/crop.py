"""A box of the surface, seen at one level of detail."""

from dataclasses import dataclass

import cv2
import numpy as np

from inspection.vision.filters import REACH
from inspection.vision.responses import CELL_PX, Grid

_LARGEST_SAMPLES = 160_000  # A larger box is seen at a coarser level, which bounds the time.
_COARSEST = 3
_MARGIN_PX = 16


@dataclass(frozen=True)
class Crop:
    """Pixels `top` to `bottom` and `left` to `right` of the surface, in samples of 2**level pixels."""

    top: int
    bottom: int
    left: int
    right: int
    level: int = 0

    @classmethod
    def of_cells(cls, cells: np.ndarray, grid: Grid) -> "Crop":
        """The box of a boolean group of cells."""
        x, y, width, height = cv2.boundingRect(cells.view(np.uint8))
        return cls(*grid.rows[[y, y + height]].tolist(), *grid.columns[[x, x + width]].tolist())

    @classmethod
    def around_cells(cls, cells: np.ndarray, grid: Grid) -> "Crop":
        """That box with enough sound surface around it to compare with, at a level that suits its size."""
        box = cls.of_cells(cells, grid)
        margin = _MARGIN_PX * (1 + min(min(box.shape) // CELL_PX, 4))
        top, left = max(box.top - margin, 0), max(box.left - margin, 0)
        bottom, right = min(box.bottom + margin, int(grid.rows[-1])), min(box.right + margin, int(grid.columns[-1]))
        level = np.ceil(np.log((bottom - top) * (right - left) / _LARGEST_SAMPLES) / np.log(4))
        return cls(top, bottom, left, right, int(level.clip(0, _COARSEST)))

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns of samples."""
        return (self.bottom - self.top) >> self.level, (self.right - self.left) >> self.level

    def of(self, plane: np.ndarray, level: int, weights: np.ndarray | None = None) -> np.ndarray:
        """This box of a plane of `level`, as float32 samples, after correlating it with `weights` if given."""
        rows, columns = self.shape
        if level == self.level and weights is None:
            return plane[self.top >> level :, self.left >> level :][:rows, :columns].astype(np.float32)
        top, left = (max((start >> level) - REACH, 0) for start in (self.top, self.left))
        part = plane[top : (self.bottom >> level) + REACH, left : (self.right >> level) + REACH]
        if weights is not None:
            part = cv2.filter2D(part, -1, weights, borderType=cv2.BORDER_CONSTANT)
        # Halving keeps the even samples, so every level's first is centred half a pixel into the surface.
        x, y = (self.left - 0.5) / 2**level - left, (self.top - 0.5) / 2**level - top
        step = 2.0 ** (self.level - level)
        to_part, flags = np.array([(step, 0, x), (0, step, y)]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(part, to_part, (columns, rows), flags=flags, borderMode=cv2.BORDER_REPLICATE)

    def of_grid(self, values: np.ndarray) -> np.ndarray:
        """Each sample's value, from one for each cell."""
        rows, columns = (
            np.minimum((start + (np.arange(count) << self.level)) // CELL_PX, cells - 1)
            for start, count, cells in zip((self.top, self.left), self.shape, values.shape, strict=True)
        )
        return values[:, columns][rows]

    def to_surface(self, points: np.ndarray) -> np.ndarray:
        """(n, 2) samples as (u, v) pixels."""
        return (points << self.level) + np.array([self.left, self.top])
