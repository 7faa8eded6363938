"""Fixing holes: learning where a product has them, finding them on a slate, and taking them out of its surface."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from inspection.vision.flatten import Surface
from inspection.vision.locate import Slate
from inspection.vision.tone import CHROMA_PX, UNIT

_SMALLEST_PX = 24  # The area of the smallest thing that teaching takes for a hole.
_SAME_PLACE = 0.04  # Holes of two references are the same hole within this share of the slate's shorter side.
_LEAST_OPEN = 0.35  # Of the taught contrast between hole and paint.
_MOST = 16
_BLUR_PX = 2.5


@dataclass(frozen=True, eq=False)
class Holes:
    """A product's holes."""

    places: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))
    """(n, 2): shares of the way across and along the slate."""

    radii: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))
    """(n, 2): half the width and height, in pixels."""

    level: float = 0.0
    """The log ratio of what shows through a hole to the paint."""


@dataclass(frozen=True, eq=False)
class Face:
    """A slate's face, as holes are looked for in it."""

    surface: Surface
    slate: Slate
    pixels: np.ndarray

    channel: int | None
    """The channel that shows the belt, where lightness does not: a green belt may be just as light as the paint."""

    def within(self, box: tuple[slice, slice]) -> np.ndarray:
        """UNIT x the log ratio to even paint, and 0 off the paint."""
        lightness = self.surface.lightness[box]
        if self.channel is None or not lightness.size:
            return lightness
        v, u = np.arange(len(lightness))[:, None], np.arange(lightness.shape[1])
        x, y = self.slate.placement.pixels_in_frame(u + (box[1].start or 0), v + (box[0].start or 0))
        colours = self.pixels[y.clip(0, len(self.pixels) - 1), x.clip(0, self.pixels.shape[1] - 1)] + np.float32(1)
        share = np.log(colours[..., self.channel] / (colours @ np.ones(3, np.float32)))
        return np.where(lightness, lightness + UNIT * (share - np.median(share[::4, ::4])), 0)


@dataclass(frozen=True, eq=False)
class HoleMatch:
    """A product's holes as found on one slate."""

    expected: np.ndarray
    """(n, 2): where each should be, in surface pixels."""

    found: np.ndarray
    """(n, 2): where each is; NaN for one that is missing or blocked."""

    turned: tuple[bool, ...]
    """Whether the slate lies end for end against the taught places. Both, where the holes do not tell."""


def candidate_holes(face: Face) -> np.ndarray:
    """Round things unlike the paint, a row each: place (2), radii (2) and level, as in `Holes`."""
    slate, lightness = face.slate, face.within(np.s_[:, :])
    smooth = cv2.blur(lightness, (3, 3))
    unlike = np.abs(smooth) > UNIT * min(0.35, abs(slate.contrast) / 2)
    found = []
    for outline in cv2.findContours(unlike.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(outline)
        if cv2.contourArea(outline) < max(_SMALLEST_PX, 0.55 * width * height) or not 1 / 3 < width / height < 3:
            continue
        box = np.s_[y : y + height, x : x + width]
        level = float(np.median(smooth[box][unlike[box]])) / UNIT
        v, u = np.nonzero(_openness(lightness[box], level) > 0.5)
        if len(u) >= _SMALLEST_PX:
            centre = slate.shares(slate.placement.to_frame(np.array([x + u.mean(), y + v.mean()])))
            found.append([*centre, 2 * u.std(), 2 * v.std(), level])
    return np.array(sorted(found, key=lambda hole: -hole[2] * hole[3])[:_MOST]).reshape(-1, 5)


def learn_holes(candidates: Sequence[np.ndarray], size_px: np.ndarray) -> Holes:
    """The holes that most references share, whichever end came first."""
    scale = size_px / size_px.min()

    def distances(places: np.ndarray, holes: np.ndarray) -> np.ndarray:
        return np.linalg.norm((places[:, None] - holes[None, :, :2]) * scale, axis=2)

    def matched(places: np.ndarray, holes: np.ndarray) -> np.ndarray:
        """For each place, the reference's hole there, or NaN, with the reference turned the better way."""
        holes = np.vstack([holes, np.full(5, 9.0)])
        turned = np.column_stack([1 - holes[:, :2], holes[:, 2:]])
        best = min(holes, turned, key=lambda way: distances(places, way).min(axis=1).clip(0, _SAME_PLACE).sum())
        apart = distances(places, best)
        return np.where(apart.min(axis=1, keepdims=True) < _SAME_PLACE, best[apart.argmin(axis=1)], np.nan)

    def shared(places: np.ndarray) -> np.ndarray:
        rows = np.array([matched(places, holes) for holes in candidates])
        return np.nanmedian(rows[:, np.isfinite(rows[..., 0]).mean(axis=0) > 0.6], axis=0)

    holes = max((shared(model[:, :2]) for model in candidates[:8]), key=len)
    if not len(holes):
        return Holes()
    holes = shared(holes[:, :2])
    return Holes(holes[:, :2], holes[:, 2:4], float(np.median(holes[:, 4])))


def match_holes(face: Face, holes: Holes) -> HoleMatch:
    """Look for each hole near its place, with the slate either way round."""
    slate = face.slate
    reach = max(8, round(_SAME_PLACE * min(face.surface.lightness.shape)), round(2.5 * holes.radii.max(initial=0)))
    ways = []
    for places in (holes.places, 1 - holes.places):
        expected = slate.placement.to_surface(slate.points(places))
        found = [
            _find(face, centre, radii, holes.level, reach) for centre, radii in zip(expected, holes.radii, strict=True)
        ]
        ways.append((expected, np.reshape(found, (-1, 2))))
    misses = [np.fmin(np.hypot(*(found - expected).T), 4 * reach).sum() for expected, found in ways]
    turned = bool(misses[1] < misses[0])
    return HoleMatch(*ways[turned], (turned,) if abs(misses[0] - misses[1]) > 2 * reach else (turned, not turned))


def blank_holes(surface: Surface, holes: Holes, match: HoleMatch) -> None:
    """Mark the holes that were found as no paint, in place. A rim that is chipped wider stays, as evidence."""
    for centre, radii in zip(match.found, holes.radii + _BLUR_PX, strict=True):
        if np.isfinite(centre).all():
            _blank(surface.lightness, centre, radii)
            for plane in (surface.paint, *surface.chroma):
                _blank(plane, (centre + 0.5) / CHROMA_PX - 0.5, radii / CHROMA_PX + 1)


def _openness(lightness: np.ndarray, level: float) -> np.ndarray:
    """How much of each pixel is hole, from 0 to 1."""
    return (np.expm1(lightness * np.float32(1 / UNIT)) / np.float32(np.expm1(level))).clip(0, 1)


def _around(shape: tuple[int, ...], centre: np.ndarray, reach: np.ndarray) -> tuple[slice, slice]:
    (left, top), (right, bottom) = np.maximum(centre - reach, 0), np.maximum(centre + reach + 2, 0)
    return np.s_[int(top) : min(int(bottom), shape[0]), int(left) : min(int(right), shape[1])]


def _radius(box: tuple[slice, slice], centre: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Each pixel's squared distance from the centre, where the ellipse's edge is 1."""
    v, u = np.arange(box[0].start, box[0].stop), np.arange(box[1].start, box[1].stop)
    return ((u - centre[0]) / radii[0]) ** 2 + (((v - centre[1]) / radii[1]) ** 2)[:, None]


def _blank(plane: np.ndarray, centre: np.ndarray, radii: np.ndarray) -> None:
    box = _around(plane.shape, centre, radii)
    plane[box][_radius(box, centre, radii) <= 1] = 0


def _find(face: Face, expected: np.ndarray, radii: np.ndarray, level: float, reach: int) -> np.ndarray:
    """The centre of the open hole near `expected`, or NaN."""
    missing = np.full(2, np.nan)
    box = _around(face.surface.lightness.shape, expected, radii + reach)
    lightness = face.within(box)
    if not lightness.size:
        return missing
    # What shows through keeps its level while the paint's varies, so the hole's own middle says what open is.
    linear = np.expm1(lightness * np.float32(1 / UNIT)) / np.float32(np.expm1(level))
    square = cv2.blur(linear.clip(0, 1.2), tuple((2 * np.rint(0.9 * radii).astype(int) + 1).tolist()))
    x, y = peak = cv2.minMaxLoc(square)[3]
    middle = statistics.median(linear[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3].ravel().tolist())
    if middle < _LEAST_OPEN:
        return missing
    near = _around(linear.shape, np.array(peak), 1.5 * radii + 3)
    corner = np.array([near[1].start, near[0].start])
    openness = (linear[near] / np.float32(middle)).clip(0, 1)
    centre, whole = (peak - corner).astype(float), np.s_[0 : openness.shape[0], 0 : openness.shape[1]]
    for _ in range(2):
        moments = cv2.moments(openness * (_radius(whole, centre, radii + 1.5) <= 1))
        centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    is_open = openness[_radius(whole, centre, radii) <= 1].mean() > 0.7
    return centre + corner + np.array([box[1].start, box[0].start]) if is_open else missing
