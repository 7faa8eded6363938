"""The core of a defect in a map of contrast: where it has over half its strength."""

import cv2
import numpy as np

_ALONG_A_LINE = np.arange(-12, 13, 3)


def core_of(contrast: np.ndarray, suspect: np.ndarray, least_half: float) -> tuple[np.ndarray, float] | None:
    """The boolean core of the strongest thing in the `suspect` area, and its contrast.

    None if half of that is no more than `least_half`. A light and a dark lobe together are one thing, and so are the
    specks of a bloom, or a rim and what it surrounds.
    """
    low, high, _, _ = cv2.minMaxLoc(contrast, suspect.view(np.uint8))
    (sign, peak), (other_sign, other_peak) = sorted(((-1, -low), (1, high)), key=lambda lobe: -lobe[1])
    if peak <= 2 * least_half:
        return None
    core, strength = _lobe(sign * contrast, suspect, peak)
    if strength <= 2 * least_half:
        return None
    is_pair = other_peak > max(0.4 * peak, 1.6 * least_half)
    if is_pair:
        core |= _lobe(other_sign * contrast, suspect, other_peak)[0]
    solid = core.view(np.uint8)
    if len(shapes := contours(solid)) > 1:
        gap = 2 * int(min(np.sqrt(max(map(cv2.contourArea, shapes))) / (1.5 if is_pair else 3) + 2, 20)) + 1
        shapes = contours(cv2.morphologyEx(solid, cv2.MORPH_CLOSE, np.ones((gap, gap), np.uint8)))
    return cv2.drawContours(solid, shapes, -1, 1, cv2.FILLED) > 0, strength


def narrowed(core: np.ndarray, contrast: np.ndarray) -> np.ndarray:
    """A core from a coarse level, cut down to its true width if it is a straight line.

    Averaging the sharp `contrast` along the line quiets the grain and keeps the line's edges.
    """
    shape = max(contours(core.view(np.uint8)), key=cv2.contourArea)
    _, (width, length), degrees = cv2.minAreaRect(shape)
    if max(width, length) < 5 * min(width, length) or cv2.contourArea(shape) < 0.4 * width * length:
        return core
    angle = np.radians(degrees + 90 * (length > width))
    reach = _ALONG_A_LINE[-1]
    wide, smooth = cv2.copyMakeBorder(contrast, *(reach,) * 4, cv2.BORDER_REPLICATE), np.zeros_like(contrast)
    for x, y in np.rint(np.outer(_ALONG_A_LINE, (np.cos(angle), np.sin(angle)))).astype(int) + reach:
        smooth += wide[y : y + len(smooth), x : x + smooth.shape[1]]
    smooth *= np.sign(smooth[core].mean())
    line = (core & (smooth > np.quantile(smooth[core], 0.8) / 2)).view(np.uint8)
    line = cv2.morphologyEx(line, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)) > 0
    return line if line.any() else core


def contours(mask: np.ndarray) -> list[np.ndarray]:
    """The outer contours of a uint8 mask."""
    return list(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])


def _lobe(signed: np.ndarray, suspect: np.ndarray, peak: float) -> tuple[np.ndarray, float]:
    strength = float(np.median(signed[suspect & (signed >= 0.6 * peak)]))
    count, parts = cv2.connectedComponents((signed > strength / 2).view(np.uint8))
    is_strong = np.bincount(parts[suspect & (signed >= 0.8 * strength)], minlength=count) > 0
    return is_strong.take(parts), strength
