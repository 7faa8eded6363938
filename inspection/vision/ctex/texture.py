"""Local binary patterns with contrast, LBP/C (Whelan and Ghita, eq. 1-2).

A code is `8 * pattern + contrast bin`. Bit 0 of the pattern is the top left neighbour, and the bits go clockwise.
"""

from functools import cache

import cv2
import numpy as np
from numpy import int16

from inspection.vision.ctex.arrays import checked, output, spread_sample
from inspection.vision.kernels import kernel, over_rows

CONTRAST_BINS = 8
TEXTURE_CODES = 256 * CONTRAST_BINS

_CLOCKWISE = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))
_SAMPLES = 20_000


def contrast_edges(grey: np.ndarray) -> np.ndarray:
    """Return the 7 contrasts, in grey levels, that cut a sample of surface into 8 equally filled bins.

    `grey` is uint8: one picture (rows, columns), or a stack of patches (patches, rows, columns).
    """
    patches = grey.reshape(-1, *grey.shape[-2:])
    if min(patches.shape[1:]) < 3:
        patches = np.pad(patches, ((0, 0), (1, 1), (1, 1)), mode="edge")
    inner = (len(patches), patches.shape[1] - 2, patches.shape[2] - 2)
    patch, row, column = np.unravel_index(spread_sample(int(np.prod(inner)), _SAMPLES), inner)
    centre = patches[patch, row + 1, column + 1]
    ring = np.stack([patches[patch, row + down, column + across] for down, across in _CLOCKWISE]).astype(np.float32)
    high = ring >= centre
    count = high.sum(axis=0)
    upper = np.where(count > 0, (ring * high).sum(axis=0) / np.maximum(count, 1), centre)
    lower = np.where(count < 8, (ring * ~high).sum(axis=0) / np.maximum(8 - count, 1), centre)
    edges = np.quantile(upper - lower, np.arange(1, CONTRAST_BINS) / CONTRAST_BINS)
    return (np.round(edges * 8) / 8).astype(np.float32)


def lbp_contrast(grey: np.ndarray, edges: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Return the uint16 LBP/C code of each pixel of a uint8 picture (rows, columns).

    Contrast is the mean of the neighbours at or above the centre, less the mean of those below; where one side is
    empty, the centre stands in for it. Its bin is the number of `edges` under it, which count to 1/8 of a grey level.
    The picture's rim is repeated outwards.
    """
    grey = checked(grey, np.uint8, 2)
    codes = output(out, grey.shape, np.uint16)
    if len(edges) != CONTRAST_BINS - 1:
        raise ValueError(f"expected {CONTRAST_BINS - 1} contrast edges, not {len(edges)}")
    eighths = tuple(np.round(np.clip(edges, 0, 255) * 8).astype(int16))

    def band(first: int, end: int) -> None:
        top, bottom = int(first == 0), int(end == len(grey))
        padded = cv2.copyMakeBorder(grey[first - 1 + top : end + 1], top, bottom, 1, 1, cv2.BORDER_REPLICATE)
        _lbp_contrast(padded, eighths, codes[first:end])

    over_rows(band, len(grey))
    return codes


@cache
def uniform_folding(contrasts: int = 4) -> np.ndarray:
    """Return the uint8 table that folds the 2,048 codes into `10 * contrasts` bins; `contrasts` is 1, 2, 4 or 8.

    A pattern whose ones form a single arc is known by their number, whichever way it is turned; all others share a
    tenth class (Ojala's rotation-invariant uniform patterns). The bin is `class * contrasts + coarser contrast`.
    """
    classes = np.where(_single_arcs(), np.bitwise_count(np.arange(256)), 9).astype(int)
    coarse = np.arange(CONTRAST_BINS) * contrasts // CONTRAST_BINS
    return (classes[:, None] * contrasts + coarse).astype(np.uint8).ravel()


@cache
def oriented_folding() -> np.ndarray:
    """Return the uint8 table that folds the codes into 59 patterns: one for all that are not a single arc."""
    return (np.cumsum(_single_arcs()) * _single_arcs()).astype(np.uint8).repeat(CONTRAST_BINS)


def _single_arcs() -> np.ndarray:
    bits = (np.arange(256)[:, None] >> np.arange(8)) & 1
    return (bits != np.roll(bits, 1, axis=1)).sum(axis=1) <= 2


@kernel
def _lbp_contrast(padded: np.ndarray, eighths: tuple[int16, ...], codes: np.ndarray) -> None:
    # Every value is cast back to 16 bits, or numba widens it to 64 and a vector holds a quarter as many pixels.
    zero = int16(0)
    for row in range(codes.shape[0]):
        above, level, below, line = padded[row], padded[row + 1], padded[row + 2], codes[row]
        for x in range(codes.shape[1]):
            centre = level[x + 1]
            ring = (above[x], above[x + 1], above[x + 2], level[x + 2], below[x + 2], below[x + 1], below[x], level[x])
            code = count = upper = total = zero
            for bit in range(8):
                value = int16(ring[bit])
                high = value >= int16(centre)
                code = int16(code | (int16(8 << bit) if high else zero))
                count = int16(count + int16(high))
                upper = int16(upper + (value if high else zero))
                total = int16(total + value)
            # The contrast is gap / pairs, and is compared with the edges without dividing.
            pairs = int16(count * int16(8 - count))
            one_sided = pairs == zero
            gap = abs(int16(total - 8 * centre)) if one_sided else int16(8 * upper - count * total)
            pairs = int16(8) if one_sided else pairs
            for edge in range(7):
                code = int16(code + int16(int16(8 * gap) > int16(eighths[edge] * pairs)))
            line[x] = code
