"""Describing how one defect looks, for a classifier to name it.

Brightness is the logarithm of a pixel over the sound surface nearby, so the lamp, the paint and the bit depth cancel.
An outline may hold only part of a soft defect, or much sound surface round a speck, so some figures ignore it.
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
    *("strong_area", "strong_breadth", "strong_elongation", "strong_middle"),
    *("pair_along", "pair_across", "pairing", "wide_pair_along", "wide_pair_across", "wide_pairing"),
    *("fine_texture", "medium_texture", "coarse_texture", "coarseness", "speckle"),
    *("fine_texture_around", "medium_texture_around", "coarse_texture_around"),
    *("red", "blue"),
)

LARGEST_REACH_PX = 96
"""A larger defect is described by the part within this distance of its middle, which bounds the time taken."""

_TILE_PX = 32
_STRONGEST_GRAIN = 0.3  # Beyond this a pixel is a hole or a mark, and would swamp a measure of texture.
_TINY = 1e-4


def describe(pixels: np.ndarray, outline: np.ndarray, slate: np.ndarray | None = None) -> np.ndarray:
    """Return float32 of `len(FEATURES)`, all finite.

    `pixels` is (rows, columns) or (rows, columns, 3), of any depth. `outline` and `slate` are polygons, (n, 2) of
    (x, y) in those pixels: the defect's, and the slate's corners where there is a belt to leave out.
    """
    pixels, outline = np.atleast_3d(pixels), np.asarray(outline, np.int32).reshape(-1, 2)
    window, origin = _window(pixels, outline)
    inside = _filled(window.shape[:2], outline - origin)
    surface = np.ones_like(inside) if slate is None else _filled(inside.shape, np.rint(slate) - origin)
    sound = cv2.erode(surface, np.ones((7, 7), np.uint8)) > 0
    # Depth is positive inside the outline and negative outside, in pixels.
    depth = cv2.distanceTransform(inside, cv2.DIST_L2, 3) - cv2.distanceTransform(1 - inside, cv2.DIST_L2, 3)
    np.clip(depth, -LARGEST_REACH_PX, LARGEST_REACH_PX, out=depth)
    radius = max(float(depth.max()), 1.0)
    body = _first_with_pixels(sound & (depth > 0), inside > 0)
    core = _first_with_pixels(body & (depth >= min(radius / 2, 4)), body)
    around = _first_with_pixels(sound & (depth < -3 - radius / 3), sound & (depth < 0), depth < 0, body)

    brightness = _brightness(window)
    brightness -= np.median(brightness[around][::7])
    brightness *= sound | body
    smooth = cv2.GaussianBlur(brightness, (0, 0), min(max(radius / 8, 0.7), 2))
    soft = cv2.GaussianBlur(smooth, (0, 0), min(radius / 4, 2))
    features = (
        *_shape(outline, slate, inside, surface),
        *_contrast(smooth, body, core),
        *_border(smooth, depth, core),
        *_strong_part(smooth, body),
        *_pairing(smooth, body),
        *_pairing(soft, depth > -4 - 2 * radius),
        *_texture(brightness, core, around, _distant_tiles(pixels, origin + np.array(inside.shape[::-1]) // 2, slate)),
        *_colour(window, core, around),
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
    reach = np.minimum((high - low) // 2 + (high - low).min() // 2 + 20, LARGEST_REACH_PX)
    first, end = np.maximum(middle - reach, 0), np.minimum(middle + reach + 1, size)
    return pixels[first[1] : end[1], first[0] : end[0]], first


def _distant_tiles(pixels: np.ndarray, middle: np.ndarray, slate: np.ndarray | None) -> list[np.ndarray]:
    """Squares of the slate just beyond the largest window, for a grain that the defect has not touched."""
    tiles = []
    for angle in np.arange(8) * math.pi / 4:
        x, y = (middle + (LARGEST_REACH_PX + _TILE_PX) * np.array([math.cos(angle), math.sin(angle)])).tolist()
        left, top = round(x) - _TILE_PX // 2, round(y) - _TILE_PX // 2
        on_slate = slate is None or cv2.pointPolygonTest(slate.astype(np.float32), (x, y), True) > 0.8 * _TILE_PX
        if on_slate and 0 <= left <= pixels.shape[1] - _TILE_PX and 0 <= top <= pixels.shape[0] - _TILE_PX:
            tiles.append(pixels[top : top + _TILE_PX, left : left + _TILE_PX])
    return tiles


def _brightness(pixels: np.ndarray) -> np.ndarray:
    return cv2.log(cv2.transform(pixels.astype(np.float32), np.ones((1, pixels.shape[2]))) + 1)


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


def _contrast(smooth: np.ndarray, body: np.ndarray, core: np.ndarray) -> list[float]:
    values = smooth[body]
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


def _strong_part(smooth: np.ndarray, body: np.ndarray) -> list[float]:
    """The size and shape of what has half the peak's contrast, and the contrast at its middle: a ring has none."""
    strength = np.abs(smooth) * body
    peak = float(strength.max())
    moments = cv2.moments((body & (strength >= peak / 2)).view(np.uint8))
    area = moments["m00"]
    spread = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]]) / area
    minor, major = np.sqrt(np.linalg.eigvalsh(spread) + 1 / 12)  # A twelfth is a pixel's own spread.
    middle = smooth[round(moments["m01"] / area), round(moments["m10"] / area)] / (peak + _TINY)
    return [math.log(area), math.log(area / major), math.log(major / minor), middle]


def _pairing(smooth: np.ndarray, mask: np.ndarray) -> list[float]:
    """A slope faces the lamp on one side and turns from it on the other; which side tells a lump from a hollow."""
    kept = smooth * mask
    # The fourth power lets the two lobes outweigh the grain, which covers far more pixels.
    light, dark = (cv2.moments(np.square(np.square(np.maximum(side, 0)))) for side in (kept, -kept))
    weights = light["m00"] + _TINY**4, dark["m00"] + _TINY**4
    balance = (min(weights) / max(weights)) ** 0.25
    offset = np.array([light[axis] / weights[0] - dark[axis] / weights[1] for axis in ("m01", "m10")])
    return [*balance * offset / (np.hypot(*offset) + 2), balance]


def _bands(brightness: np.ndarray) -> list[np.ndarray]:
    fine, medium, coarse = (cv2.GaussianBlur(brightness, (size, size), size / 5) for size in (3, 7, 15))
    return [brightness - fine, fine - medium, medium - coarse]


def _texture(brightness: np.ndarray, core: np.ndarray, around: np.ndarray, tiles: list[np.ndarray]) -> list[float]:
    """The grain in three octaves, within and around the defect, over the slate's own; and whether it is specks."""
    bands = _bands(np.clip(brightness, -_STRONGEST_GRAIN, _STRONGEST_GRAIN))
    within, near = (np.array([_mean(np.abs(band), mask) for band in bands]) + _TINY for mask in (core, around))
    usual = near
    if tiles:
        # Each tile's own level is taken off, so that their joins make no edges.
        stack = _brightness(np.concatenate(tiles)).reshape(len(tiles), -1)
        levelled = (stack - stack.mean(axis=1, keepdims=True)).reshape(-1, _TILE_PX)
        usual = np.median(np.abs(_bands(levelled)).reshape(3, len(tiles), -1).mean(axis=2), axis=1) + _TINY
    ratios = np.log(within / usual)
    return [*ratios, ratios[2] - ratios[0], _skew((bands[1] + bands[2])[core]), *np.log(near / usual)]


def _colour(window: np.ndarray, core: np.ndarray, around: np.ndarray) -> list[float]:
    if window.shape[2] == 1:
        return [0.0, 0.0]
    within, near = (np.log1p(cv2.mean(window, mask.view(np.uint8))[:3]) for mask in (core, around))
    red, green, blue = within - near
    return [red - green, blue - green]
