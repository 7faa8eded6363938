"""Filling what is not paint, so that filters see no step at an edge or a hole."""

import numpy as np

from inspection.vision.flatten import Surface
from inspection.vision.kernels import kernel, over_rows
from inspection.vision.tone import CHROMA_PX

_BLOCK_PX, _AROUND_PX = 32, 8


def fill_gaps(surface: Surface) -> None:
    """Give lightness off the paint, in place, the mean of the paint nearby. Mottling leaves that far from 0."""
    over_rows(_fill, len(surface.lightness), surface.lightness, surface.paint, band=512)


@kernel
def _fill(lightness: np.ndarray, paint: np.ndarray, first: int, end: int) -> None:
    width = lightness.shape[1]
    for top in range(first, end, _BLOCK_PX):
        bottom = min(top + _BLOCK_PX, end)
        for left in range(0, width, _BLOCK_PX):
            right, is_whole = min(left + _BLOCK_PX, width), True
            for v in range(top // CHROMA_PX, -(-bottom // CHROMA_PX)):
                for u in range(np.uint64(left // CHROMA_PX), np.uint64(-(-right // CHROMA_PX))):
                    is_whole &= paint[v, u] != 0
            if is_whole:
                continue
            total = count = 0
            # Rows beyond these may be another thread's.
            for v in range(max(top - _AROUND_PX, first), min(bottom + _AROUND_PX, end)):
                for u in range(np.uint64(max(left - _AROUND_PX, 0)), np.uint64(min(right + _AROUND_PX, width))):
                    total, count = total + lightness[v, u], count + (lightness[v, u] != 0)
            level = np.int16(total / (count + _BLOCK_PX))  # A few pixels say little.
            for v in range(top, bottom):
                for u in range(np.uint64(left), np.uint64(right)):
                    lightness[v, u] = lightness[v, u] if lightness[v, u] else level
