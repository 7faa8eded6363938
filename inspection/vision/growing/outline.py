"""Outline a region from one box."""

from collections.abc import Sequence

import cv2
import numpy as np

from inspection.vision.ctex.competition import compete_for_cells, sharpen
from inspection.vision.ctex.describe import check_picture, check_size, eight_bit
from inspection.vision.ctex.histograms import block_histograms
from inspection.vision.errors import PictureError
from inspection.vision.growing.box import Box, connected_to, paste, view
from inspection.vision.growing.multistep import grow_in_steps
from inspection.vision.growing.spreading import describe_picture, spread
from inspection.vision.growing.standout import standing_out

MOST_PIXELS = 25_000_000
"""Limit on a picture where all of it is worked on."""

_WORKING_PX = 160_000
_REACH = 16  # How far a region is first looked for, in sides of the box.


def grow(
    pixels: np.ndarray,
    box: Sequence[int],
    *,
    around: bool = False,
    everywhere: bool = False,
    published: bool = False,
    bits: int | None = None,
) -> np.ndarray:
    """Return the boolean mask of the region that `box` (x, y, width, height) points at.

    `pixels` is uint8 or uint16, mono (rows, columns) or RGB (rows, columns, 3). The box lies inside the region, or
    `around` it. `everywhere` adds all other regions of the same look; `published` follows the paper, without the
    departures. Only that method needs `bits`, a 16-bit picture's depth; without it the brightest part is white.

    Raises PictureError if the box is too small or outside the picture, or is `around` nothing that stands out.
    """
    check_picture(pixels)
    box = Box(*map(int, box))
    box.check(pixels.shape)
    if published or everywhere:
        check_size(pixels, MOST_PIXELS)
    if published:
        return _as_published(pixels, box, around, everywhere, bits)
    mask = _around(pixels, box) if around else _from_inside(pixels, box)
    return mask | _matching(eight_bit(pixels), mask) if everywhere else mask


def _around(pixels: np.ndarray, box: Box) -> np.ndarray:
    mask = _outstanding(pixels, box)
    if not mask[box.slices].any():
        raise PictureError("nothing in the box stands out from the surface around it; drag it around the whole defect")
    return mask


def _outstanding(pixels: np.ndarray, box: Box) -> np.ndarray:
    window = box.widened(max(16, box.side_px // 3), pixels.shape)
    part, inside = view(pixels, window, box, _WORKING_PX)
    rows, columns = (slice(side // 4, side - side // 4, 1 + side // 64) for side in pixels.shape[:2])
    middle = pixels[rows, columns]
    gain = 1.0 if pixels.dtype == np.uint8 else 255 / max(int(part.max()), 1)
    return paste(standing_out(part * np.float32(gain), inside, gain * float(np.median(middle))), window, pixels.shape)


def _from_inside(pixels: np.ndarray, box: Box) -> np.ndarray:
    """Look near the box first, so that a small region of a large picture is found fast and in full detail."""
    margin_px = _REACH * box.side_px
    while True:
        window = box.widened(margin_px, pixels.shape)
        if 4 * window.width * window.height > pixels.shape[0] * pixels.shape[1]:
            window = Box(0, 0, pixels.shape[1], pixels.shape[0])
        part, inside = view(pixels, window, box, _WORKING_PX)
        mask = paste(spread(eight_bit(part), inside), window, pixels.shape)
        if not _reaches_rim(mask, window):
            mask[box.slices] = True
            return mask
        if margin_px == _REACH * box.side_px and (defect := _defect_holding(pixels, box)) is not None:
            return defect
        margin_px *= 4


def _defect_holding(pixels: np.ndarray, box: Box) -> np.ndarray | None:
    """Return a small or faint patch that holds the box, which growth passes over for the stronger edge of the slate."""
    for sides in (2, 5):
        wider = box.widened(sides * box.side_px, pixels.shape)
        mask = _outstanding(pixels, wider)
        if mask[box.slices].mean() > 0.6 and not _reaches_rim(mask, wider):
            return mask
    return None


def _reaches_rim(mask: np.ndarray, window: Box) -> bool:
    """Return whether `mask` is cut off by a side of `window` beyond which the picture goes on."""
    part, (rows, columns) = mask[window.slices], window.slices
    sides = (part[0], part[-1], part[:, 0], part[:, -1])
    goes_on = (rows.start > 0, rows.stop < mask.shape[0], columns.start > 0, columns.stop < mask.shape[1])
    return any(more and side.any() for more, side in zip(goes_on, sides, strict=True))


def _matching(picture: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return all that is likelier under the colours and texture of `mask` than under those of the rest."""
    description = describe_picture(picture)
    cover = block_histograms(mask.view(np.uint8), 2, description.cell_px)
    known = cover[..., 1] >= min(description.cell_px**2 / 2, cover[..., 1].max())
    labels = known.astype(np.int32)
    for _ in range(2):  # At first the other matching regions still count among the rest.
        labels = compete_for_cells(labels, description) | known
    return sharpen(labels, description) > 0


def _as_published(pixels: np.ndarray, box: Box, around: bool, everywhere: bool, bits: int | None) -> np.ndarray:
    sample = np.zeros(pixels.shape[:2], np.bool_)
    sample[box.slices] = True
    if around:
        sample = _around(pixels, box)
    window = box.widened(max(pixels.shape) if everywhere or not around else box.side_px, pixels.shape)
    part = pixels[window.slices]
    picture = (
        cv2.convertScaleAbs(part, alpha=255 / (2**bits - 1)) if bits and part.dtype != np.uint8 else eight_bit(part)
    )
    mask = paste(
        grow_in_steps(picture, sample[window.slices], box.side_px) | sample[window.slices], window, pixels.shape
    )
    return mask if everywhere else connected_to(mask, sample)
