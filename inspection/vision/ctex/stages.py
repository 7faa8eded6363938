"""A picture of each stage of a segmentation, for people to look at."""

import cv2
import numpy as np

from inspection.vision.ctex.describe import eight_bit
from inspection.vision.ctex.general import Segmentation
from inspection.vision.ctex.histograms import region_histograms
from inspection.vision.ctex.segmentation import to_pixels
from inspection.vision.ctex.texture import CONTRAST_BINS

_BORDER = (255, 255, 0)


def draw_stages(pixels: np.ndarray, result: Segmentation) -> dict[str, np.ndarray]:
    """Return uint8 pictures, mono or RGB, by name and in the order of the stages."""
    picture = eight_bit(pixels)
    rgb = picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)
    patterns, contrasts = np.divmod(result.features.texture, CONTRAST_BINS)
    return {
        "patterns": patterns.astype(np.uint8),
        "contrast": (contrasts * 255 // (CONTRAST_BINS - 1)).astype(np.uint8),
        "diffused": np.hstack(list(result.diffused)),
        "colours": _mean_colours(rgb, result.features.colour.astype(np.int32)),
        "split": _outlined(rgb, to_pixels(result.split, result.square_px, rgb.shape)),
        "merged": _outlined(rgb, to_pixels(result.merged, result.square_px, rgb.shape)),
        "refined": _outlined(rgb, result.labels),
    }


def _mean_colours(rgb: np.ndarray, labels: np.ndarray) -> np.ndarray:
    counts = np.stack([region_histograms(plane, 256, labels, int(labels.max()) + 1) for plane in cv2.split(rgb)], 1)
    return (counts @ np.arange(256) // np.maximum(counts.sum(axis=2), 1)).astype(np.uint8)[labels]


def _outlined(rgb: np.ndarray, labels: np.ndarray) -> np.ndarray:
    drawn = rgb.copy()
    drawn[:, 1:][labels[:, 1:] != labels[:, :-1]] = drawn[1:][labels[1:] != labels[:-1]] = _BORDER
    return drawn
