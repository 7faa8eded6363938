"""From any picture to the planes and per-pixel cues that general segmentation works on."""

from dataclasses import dataclass
from functools import cached_property, reduce

import cv2
import numpy as np

from inspection.vision.ctex.arrays import spread_sample
from inspection.vision.ctex.histograms import block_histograms
from inspection.vision.ctex.settings import Cues
from inspection.vision.ctex.texture import CONTRAST_BINS, contrast_edges, lbp_contrast, oriented_folding
from inspection.vision.errors import PictureError

CELLS_A_BLOCK = 4

# Chroma counts for more than lightness, which shadows change within one material.
_LAB_WEIGHTS = np.array([1.0, 3.0, 3.0])
# What a pixel's colour, its pattern and contrast, and those at half size, each count for. Neighbours share much of
# their contrast, and four pixels share a code at half size.
_CUE_WEIGHTS = {
    "both": (1.0, 1.0, 0.5, 0.5, 0.25),
    "colour": (1.0, 0.0, 0.0, 0.0, 0.0),
    "texture": (0.0, 1.0, 1.0, 0.5, 0.5),
}


@dataclass(frozen=True, eq=False)
class Description:
    """Several codes for each pixel, numbered so that their histograms lie end to end."""

    codes: np.ndarray
    """uint8 (cues, rows, columns): each pixel's bin for each cue."""

    cues: Cues

    first_bins: np.ndarray
    """Where each cue's histogram starts."""

    weights: np.ndarray
    """float32 (bins,): how much a count in each bin weighs as evidence."""

    cell_px: int
    """Side of the cells on which regions are first formed: a power of 2."""

    @cached_property
    def cells(self) -> np.ndarray:
        """int32 (cell rows, cell columns, bins): each cell's histograms."""
        return reduce(np.add, (block_histograms(cue, len(self.weights), self.cell_px) for cue in self.codes))

    @cached_property
    def blocks(self) -> np.ndarray:
        """int32 (cell rows, cell columns): the square blocks that merging starts from."""
        rows, columns = np.indices(self.cells.shape[:2], np.int32) // CELLS_A_BLOCK
        return rows * (columns.max() + 1) + columns

    def sizes(self, counts: np.ndarray) -> np.ndarray:
        """Return the number of pixels behind each row of `counts`."""
        return counts.sum(axis=-1) / len(self.codes)


def check_picture(pixels: np.ndarray) -> None:
    """Raise PictureError unless `pixels` is uint8 or uint16, and (rows, columns) or (rows, columns, 3)."""
    shaped = pixels.size and pixels.ndim >= 2 and pixels.shape[2:] in ((), (3,))
    if not shaped or pixels.dtype not in (np.uint8, np.uint16):
        raise PictureError(f"a picture must be mono or RGB, of 8 or 16 bits, not {pixels.shape} of {pixels.dtype}")


def check_size(pixels: np.ndarray, most: int) -> None:
    """Raise PictureError unless `pixels` is a picture of at most `most` pixels."""
    check_picture(pixels)
    if pixels.shape[0] * pixels.shape[1] > most:
        size = f"{pixels.shape[1]} x {pixels.shape[0]} px"
        raise PictureError(
            f"the picture is {size}, over the limit of {most // 10**6} million pixels; crop or reduce it"
        )


def grid_px(shape: tuple[int, ...], across: int) -> int:
    """Return the power of 2 that divides a picture into about `across` by `across` squares."""
    side = max(np.sqrt(shape[0] * shape[1]) / across, max(shape[:2]) / (8 * across), 1)
    return 1 << round(np.log2(side))


def colour_samples(planes: np.ndarray) -> np.ndarray:
    """Return (n, channels): enough pixels to learn one picture's colours from."""
    return planes.reshape(len(planes), -1).T[spread_sample(planes[0].size, 6000)]


def eight_bit(pixels: np.ndarray) -> np.ndarray:
    """Return a picture as uint8. A 16-bit one is scaled to its brightest part, so its depth need not be known."""
    check_picture(pixels)
    if pixels.dtype == np.uint8:
        return np.ascontiguousarray(pixels)
    # Not the maximum, which one hot pixel would set.
    bright = np.quantile(pixels.ravel()[spread_sample(pixels.size, 100_000)], 0.999) or pixels.max()
    return cv2.convertScaleAbs(np.ascontiguousarray(pixels), alpha=255 / max(float(bright), 1.0))


def to_planes(picture: np.ndarray) -> np.ndarray:
    """Return (channels, rows, columns) for a mono or colour picture."""
    return np.stack(cv2.split(picture))


def to_grey(picture: np.ndarray) -> np.ndarray:
    """Return the luma of a mono or RGB picture."""
    return picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


def perceptual_planes(picture: np.ndarray) -> np.ndarray:
    """Return uint8 planes of L*a*b* (or of grey), all stretched by one factor until the widest fills the range."""
    planes = to_planes(picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2Lab))
    low, high = np.array([cv2.minMaxLoc(plane)[:2] for plane in planes]).T
    gains = _LAB_WEIGHTS[: len(planes)]
    gains = gains * 255 / max((gains * (high - low)).max(), 64)
    for plane, gain, least in zip(planes, gains, low, strict=True):
        cv2.convertScaleAbs(plane, plane, gain, -gain * least)
    return planes


def texture_codes(grey: np.ndarray) -> np.ndarray:
    """Return LBP/C codes, with contrast bins learnt from the picture itself."""
    return lbp_contrast(grey, contrast_edges(grey))


def describe(grey: np.ndarray, texture: np.ndarray, colour: np.ndarray, cues: Cues, cell_px: int) -> Description:
    """Gather colour labels, and LBP patterns and contrasts at full and half size, as far as `cues` asks for them."""
    rows, columns = grey.shape
    halved = texture_codes(cv2.pyrDown(grey))
    patterns, contrasts = oriented_folding(), np.tile(np.arange(CONTRAST_BINS, dtype=np.uint8), 256)
    maps = [colour, patterns.take(texture), contrasts.take(texture)]
    for table in (patterns, contrasts):
        maps.append(cv2.resize(table.take(halved), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)[:rows, :columns])
    weights = np.array(_CUE_WEIGHTS[cues], np.float32)
    maps = [cue for cue, weight in zip(maps, weights, strict=True) if weight]
    bins = np.array([int(cue.max()) + 1 for cue in maps])
    starts = (np.cumsum(bins) - bins).astype(np.uint8)
    return Description(np.stack(maps) + starts[:, None, None], cues, starts, weights[weights > 0].repeat(bins), cell_px)
