"""What split, merge and refinement work on, and how they are set."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from inspection.vision.errors import PictureError

Cues = Literal["both", "colour", "texture"]


@dataclass(frozen=True, eq=False)
class Features:
    """What CTex knows of each pixel. Both arrays are (rows, columns), and may be views."""

    texture: np.ndarray
    """uint16 LBP/C codes, from `lbp_contrast`."""

    colour: np.ndarray
    """uint8 colour labels, from `label_colours`."""

    def crop(self, rows: slice, columns: slice) -> "Features":
        """Return a view of part of the picture."""
        return Features(self.texture[rows, columns], self.colour[rows, columns])


@dataclass(frozen=True)
class Settings:
    """How `segment` works. Distances between distributions run from 0 (the same) to 2 (nothing in common)."""

    block_px: int = 16
    """Side of the smallest block."""

    levels: int = 2
    """How often the largest block can be halved."""

    split_threshold: float = 0.15
    """A block is split if two of its quarters differ by more. If `published`, the ratio of eq. 15, less 1."""

    merge_threshold: float = 0.5
    """Neighbours are merged until all differ by more."""

    regions: int | None = None
    """Merge until this many regions are left, whatever the threshold."""

    window_px: int = 5
    """Side of the window that judges a border pixel; odd."""

    passes: int = 64
    """Bound on refinement. A border moves by about a pixel in each pass."""

    cues: Cues = "both"
    """Weigh colour and texture adaptively (eq. 17-18), or use one alone."""

    published: bool = False
    """Follow the chapter to the letter: 2,048 texture bins, no allowance for sample size, one merge at a time."""

    def __post_init__(self) -> None:
        if self.block_px < 2 or self.levels < 0:
            raise PictureError(f"blocks must be at least 2 px wide, not {self.block_px}, with 0 or more levels")
        if self.window_px < 1 or self.window_px % 2 == 0:
            raise PictureError(f"the refinement window must be an odd number of pixels, not {self.window_px}")
        if self.regions is not None and self.regions < 1:
            raise PictureError(f"the number of regions must be at least 1, not {self.regions}")
        if not 0 <= self.merge_threshold <= 2:
            raise PictureError(f"the merge threshold must lie between 0 and 2, not {self.merge_threshold}")
        if self.cues not in ("both", "colour", "texture"):
            raise PictureError(f'cues must be "both", "colour" or "texture", not "{self.cues}"')


def check_regions(regions: int | None, blocks: int, block_px: int) -> None:
    """Raise PictureError if more regions are asked for than there are blocks to make them from."""
    if regions is not None and regions > blocks:
        raise PictureError(f"cannot make {regions} regions from {blocks} blocks of {block_px} px; ask for fewer")
