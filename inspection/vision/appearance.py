"""Describing how one defect looks, for a classifier to name it.

Brightness is the logarithm of a pixel over the sound surface nearby, so the lamp, the paint and the bit depth cancel.
An outline may hold only part of a soft defect, so some figures are taken over its neighbourhood too.
"""

import math

import cv2
import numpy as np

VERSION = 1
"""Raise it whenever a feature changes: a classifier holds for one version only."""

FEATURES = (
    *("area", "length", "breadth", "elongation", "solidity", "off_slate", "edge_distance"),
    *("mean", "core", "darkest", "brightest", "polarity", "unevenness", "skew"),
    *("rim", "halo", "rim_over_core", "sharpness", "sharpness_over_contrast"),
    *("pair_along", "pair_across", "wide_pair_along", "wide_pair_across", "pairing", "wide_pairing"),
    *("fine_texture", "medium_texture", "coarse_texture", "coarseness", "speckle"),
    *("red", "blue"),
)

LARGEST_REACH_PX = 112
"""A larger defect is described by the part within this distance of its middle, which bounds the time taken."""

_TINY = 1e-4


def describe(pixels: np.ndarray, outline: np.ndarray, slate: np.ndarray | None = None) -> np.ndarray:
    """Return float32 of `len(FEATURES)`, all finite.

    `pixels` is (rows, columns) or (rows, columns, 3), of any depth. `outline` and `slate` are polygons, (n, 2) of
    (x, y) in those pixels: the defect's, and the slate's corners where there is a belt to leave out.
    """
    outline = np.asarray(outline, np.int32).reshape(-1, 2)
    window, origin = _window(pixels, outline)
    inside = _filled(window.shape[:2], outline - origin)
    surface = np.ones_like(inside) if slate is None else _filled(inside.shape, np.rint(slate) - origin)
    # Depth is positive inside the outline and negative outside, in pixels.
    depth = cv2.distanceTransform(inside, cv2.DIST_L2, 3) - cv2.distanceTransform(1 - inside, cv2.DIST_L2, 3)
    np.clip(depth, -LARGEST_REACH_PX, LARGEST_REACH_PX, out=depth)
    radius = max(float(depth.max()), 1.0)
    sound = cv2.erode(surface, np.ones((7, 7), np.uint8)) > 0
    around = _first_with_pixels(sound & (depth < -3 - radius / 3), sound & (depth < 0), depth < 0, inside > 0)
    core = _first_with_pixels(depth >= min(radius / 2, 4), inside > 0)

    colour = window.astype(np.float32) + 1
    grey = colour if colour.ndim == 2 else cv2.transform(colour, np.full((1, 3), 1 / 3))
    brightness = cv2.log(grey)
    brightness -= np.median(brightness[around][::3])
    on_slate = np.where(sound | (inside > 0), brightness, np.float32(0))
    smooth = cv2.GaussianBlur(on_slate, (0, 0), min(max(radius / 8, 0.7), 3))

    features = (
        *_shape(outline, slate, inside, surface),
        *_contrast(smooth, inside > 0, core),
        *_border(smooth, depth, core),
        *_pairing(smooth, inside > 0, depth > -2 - radius / 2),
        *_texture(on_slate, core, around),
        *_colour(colour, core, around),
    )
    return np.nan_to_num(np.array(features, np.float32), posinf=0, neginf=0)


def _window(pixels: np.ndarray, outline: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The defect with a margin of sound surface, and the (x, y) of the window's corner."""
    size = np.array(pixels.shape[1::-1])
    low, high = outline.min(axis=0), outline.max(axis=0)
    middle = (low + high) // 2
    if (high - low).max() > LARGEST_REACH_PX and cv2.pointPolygonTest(outline, middle.tolist(), False) < 0:
        middle = outline[np.abs(outline - middle).sum(axis=1).argmin()]  # A curved mark is not at its own middle.
    middle = np.clip(middle, 0, size - 1)
    reach = np.minimum((high - low) // 2 + (high - low).min() // 2 + 16, LARGEST_REACH_PX)
    first, end = np.maximum(middle - reach, 0), np.minimum(middle + reach + 1, size)
    return pixels[first[1] : end[1], first[0] : end[0]], first


def _filled(shape: tuple[int, ...], polygon: np.ndarray) -> np.ndarray:
    mask = np.zeros(shape, np.uint8)
    cv2.fillPoly(mask, [polygon.astype(np.int32)], 1)
    if not mask.any():
        mask[shape[0] // 2, shape[1] // 2] = 1
    return mask


def _first_with_pixels(*masks: np.ndarray) -> np.ndarray:
    return next(mask for mask in masks if mask.any())


def _mean(values: np.ndarray, mask: np.ndarray) -> float:
    return cv2.mean(values, mask.view(np.uint8))[0]


def _spread(values: np.ndarray, mask: np.ndarray) -> float:
    return float(cv2.meanStdDev(values, mask=mask.view(np.uint8))[1][0, 0]) + _TINY


def _shape(outline: np.ndarray, slate: np.ndarray | None, inside: np.ndarray, surface: np.ndarray) -> list[float]:
    length = max(cv2.minAreaRect(outline)[1]) + 1
    rim = cv2.arcLength(outline, True) / 2 + 1  # The polygon runs through the outermost pixels' centres.
    area = cv2.contourArea(outline) + rim
    solidity = area / (cv2.contourArea(cv2.convexHull(outline)) + rim)
    to_edge = float(LARGEST_REACH_PX)
    if slate is not None:
        corners = np.asarray(slate, np.float32)
        some = outline[:: len(outline) // 16 + 1].tolist()
        to_edge = min(to_edge, *(cv2.pointPolygonTest(corners, point, True) for point in some))
    logs = np.log([area, length, area / length, length * length / area])
    return [*logs, solidity, 1 - _mean(surface, inside), math.log1p(max(to_edge, 0))]


def _contrast(smooth: np.ndarray, inside: np.ndarray, core: np.ndarray) -> list[float]:
    values = smooth[inside]
    mean, spread = float(values.mean()), float(values.std()) + _TINY
    darkest, brightest = float(values.min()), float(values.max())
    polarity = mean / (float(np.abs(values).mean()) + _TINY)
    unevenness = math.log(spread / (abs(mean) + spread))
    return [mean, _mean(smooth, core), darkest, brightest, polarity, unevenness, _skew(values)]


def _skew(values: np.ndarray) -> float:
    centred = values - values.mean()
    return float((centred * centred * centred).mean()) / (float(centred.std()) + _TINY) ** 3


def _border(smooth: np.ndarray, depth: np.ndarray, core: np.ndarray) -> list[float]:
    rim, halo = _mean(smooth, (depth > 0) & (depth < 2.5)), _mean(smooth, (depth < 0) & (depth > -3.5))
    near = (depth > -3).view(np.uint8)
    slope = cv2.magnitude(cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1))
    steepest = cv2.minMaxLoc(slope, near)[1] / 8 + _TINY
    darkest, brightest, *_ = cv2.minMaxLoc(smooth, near)
    contrast = max(-darkest, brightest) + _TINY
    return [rim, halo, rim - _mean(smooth, core), math.log(steepest), math.log(steepest / contrast)]


def _pairing(smooth: np.ndarray, inside: np.ndarray, near: np.ndarray) -> list[float]:
    """A slope faces the lamp on one side and turns from it on the other; which side tells a lump from a hollow."""
    directions, balances = [], []
    for mask in (inside, near):
        kept = smooth * mask
        light, dark = (cv2.moments(np.square(np.maximum(side, 0))) for side in (kept, -kept))
        weights = light["m00"] + _TINY**2, dark["m00"] + _TINY**2
        balance = 2 * math.sqrt(weights[0] * weights[1]) / sum(weights)
        size = math.sqrt(np.count_nonzero(mask))
        directions += [balance * (light[axis] / weights[0] - dark[axis] / weights[1]) / size for axis in ("m01", "m10")]
        balances.append(balance)
    return directions + balances


def _texture(brightness: np.ndarray, core: np.ndarray, around: np.ndarray) -> list[float]:
    """The grain's strength in three octaves, against the sound surface's, and whether it is bright specks."""
    fine, medium, coarse = (cv2.GaussianBlur(brightness, (0, 0), sigma) for sigma in (0.8, 1.6, 3.2))
    bands = (brightness - fine, fine - medium, medium - coarse)
    ratios = [math.log(_spread(band, core) / _spread(band, around)) for band in bands]
    return [*ratios, ratios[2] - ratios[0], _skew((fine - coarse)[core])]


def _colour(colour: np.ndarray, core: np.ndarray, around: np.ndarray) -> list[float]:
    if colour.ndim == 2:
        return [0.0, 0.0]
    red, green, blue = np.log(np.divide(*(cv2.mean(colour, mask.view(np.uint8))[:3] for mask in (core, around))))
    return [red - green, blue - green]
