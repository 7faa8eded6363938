"""Finding the slate on the belt, to sub-pixel edges."""

from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from inspection.vision.errors import PictureError
from inspection.vision.kernels import each, kernel
from inspection.vision.placement import Placement

SMALLEST_SIDE_PX = 32
LEAST_CONTRAST = 0.15
"""The least log ratio between slate and belt at which edges can be traced through the grain."""

_BLUR_PX = 2  # How far inside an edge the lens still mixes in the belt.
_CLEARANCE_PX = 3
_SECOND_SLATE = 0.1  # Another object of this share of the slate's area is no crumb.


@dataclass(frozen=True, eq=False)
class Slate:
    """A slate's place in its frame."""

    corners: np.ndarray
    """(4, 2): where its straight sides meet, as (x, y), clockwise from the top left."""

    placement: Placement

    edges: tuple[np.ndarray, ...] = ()
    """Top, right, bottom and left: (n, 2) points on the real edge, one a pixel, in order of rising x or y."""

    depths: tuple[np.ndarray, ...] = ()
    """For each of those points, how many pixels inside the straight side it lies."""

    belt_level: float = 1.0
    """The belt's brightness, as a ratio to the profile given."""

    contrast: float = 0.0
    """The log ratio of slate to belt."""

    def inner_corners(self) -> np.ndarray:
        """The corners, drawn in far enough that the sides between them are clear of rough and blurred edges."""
        return self.corners + (4 if self.edges else 0) * np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])

    def shares(self, points: np.ndarray) -> np.ndarray:
        """(..., 2) frame points as shares of the way across and along the slate."""
        axes = self._axes()
        return (points - self.corners.mean(axis=0)) @ np.linalg.inv(axes) + 0.5

    def points(self, shares: np.ndarray) -> np.ndarray:
        """The inverse of `shares`."""
        return (shares - 0.5) @ self._axes() + self.corners.mean(axis=0)

    def _axes(self) -> np.ndarray:
        return np.array([(-1, 1, 1, -1), (-1, -1, 1, 1)]) @ self.corners / 2

    def bounds(self) -> tuple[np.ndarray, ...]:
        """What is clear of the edges, in surface pixels: top and bottom by column, left and right by row.

        Bottom and right are exclusive.
        """
        size = self.placement.width, self.placement.height
        bounds = []
        for side in (0, 2, 3, 1):
            along, inward = side % 2, 1 if side in (0, 3) else -1
            limit = np.full(size[along], 0 if inward > 0 else size[1 - along], np.float32)
            if self.edges:
                points = self.placement.to_surface(self.edges[side])
                limit[:] = np.interp(
                    np.arange(size[along]), np.maximum.accumulate(points[:, along]), points[:, 1 - along]
                )
                innermost = inward * cv2.dilate(inward * limit[:, None], np.ones((5, 1), np.uint8)).ravel()
                limit = np.rint(innermost + inward * _BLUR_PX + 0.5)
            bounds.append(limit.clip(0, size[1 - along]).astype(np.int32))
        return tuple(bounds)


def whole_frame(shape: tuple[int, ...]) -> Slate:
    """A picture that shows only surface."""
    height, width = shape[:2]
    if min(height, width) < SMALLEST_SIDE_PX:
        raise PictureError(f"the image is {width} x {height} px; each side needs at least {SMALLEST_SIDE_PX}")
    corners = np.array([(0, 0), (width, 0), (width, height), (0, height)]) - 0.5
    return Slate(corners, Placement(0, 0, width, height))


def locate(pixels: np.ndarray, belt: np.ndarray, channel: int) -> Slate:
    """Find the one slate in a frame, or raise PictureError with the reason why there is none to inspect.

    `pixels` is (rows, columns, channels). `belt` is the empty belt's level in each column of `channel`, in the
    pixels' units; the lamp may since have changed.
    """
    whole_frame(pixels.shape)
    step = int(np.clip(min(pixels.shape[:2]) // 128, 2, 8))
    coarse = (pixels[step // 2 :: step, step // 2 :: step, channel] + np.float32(0.5)) / belt[step // 2 :: step]
    coarse = cv2.log(cv2.blur(coarse.astype(np.float32, copy=False), (2, 2), anchor=(0, 0)))
    lamp = float(np.median(np.concatenate([coarse[0], coarse[-1], coarse[::2, 0], coarse[::2, -1]])))
    contrast = _contrast(coarse[::3, ::3] - lamp)
    halfway = np.log((1 + np.exp(contrast)) / 2) + lamp
    rough = _rough_corners(coarse > halfway if contrast > 0 else coarse < halfway) * step + step // 2 + step / 2

    threshold = (belt * np.exp(halfway)).astype(np.float32)
    traced = each(lambda side: _trace_side(pixels, channel, threshold, contrast, rough, side, 3 * step), range(4))
    corners = np.array([_meet(traced[side - 1][1], traced[side][1]) for side in range(4)])
    if not (np.isfinite(corners).all() and np.abs(corners - rough).max() < 0.25 * np.ptp(rough, axis=0).min()):
        raise PictureError("the object on the belt does not have four straight sides")
    if (corners < 0).any() or (corners > np.array(pixels.shape[1::-1]) - 1).any():
        raise PictureError("the slate is cut off by the frame")
    edges, depths = zip(*(_between(*traced[side], corners, side) for side in range(4)), strict=True)
    return Slate(corners, Placement.around(corners), edges, depths, float(np.exp(lamp)), contrast)


def _contrast(ratios: np.ndarray) -> float:
    """The slate's log ratio to the belt, from samples of both."""
    away = cv2.convertScaleAbs(ratios, alpha=100)
    unlike_belt = ratios[away > cv2.threshold(away, 0, 1, cv2.THRESH_OTSU)[0]]
    contrast = float(np.median(unlike_belt)) if len(unlike_belt) else 0.0
    if abs(contrast) < LEAST_CONTRAST:
        raise PictureError("no slate stands out from the belt")
    return contrast


def _rough_corners(mask: np.ndarray) -> np.ndarray:
    """The corners of the one large object in a coarse mask, clockwise from the top left."""
    solid = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    shapes = sorted(cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=cv2.contourArea)
    if not shapes or cv2.contourArea(shapes[-1]) < 0.01 * mask.size:
        raise PictureError("no slate stands out from the belt")
    if len(shapes) > 1 and cv2.contourArea(shapes[-2]) > _SECOND_SLATE * cv2.contourArea(shapes[-1]):
        raise PictureError("the frame holds more than one slate, or one in pieces")
    points = shapes[-1][:, 0].astype(np.float64)
    box = cv2.boxPoints(cv2.minAreaRect(shapes[-1])).astype(np.float64)
    turn = np.arctan2(*(box - box.mean(axis=0)).T[::-1])
    box = box[np.argsort(turn)]
    first = np.argmax([(box[(index + 1) % 4] - box[index])[0] / np.linalg.norm(box[(index + 1) % 4] - box[index])
                       for index in range(4)])  # fmt: skip
    box = np.roll(box, -first, axis=0)
    if np.linalg.norm(box - np.roll(box, 1, axis=0), axis=1).min() < 4:
        raise PictureError("no slate stands out from the belt")
    # With pixels that are not square a skewed slate is a parallelogram, so each side gets a line of its own.
    nearest = np.argmin(
        [np.abs(_inside(_through(box[side], box[(side + 1) % 4], side), points)) for side in range(4)], 0
    )
    sides = [_fit_side(points[nearest == side], side) for side in range(4)]
    corners = np.array([_meet(sides[side - 1], sides[side]) for side in range(4)])
    if not np.abs(corners - box).max() < 0.5 * np.ptp(box, axis=0).min():
        raise PictureError("the object on the belt does not have four straight sides")
    return corners


# A side is a line (a, b, c): a x + b y + c is how many pixels inside it a point lies, along a row or a column.


def _line(slope: float, offset: float, side: int) -> np.ndarray:
    line = np.array([1, -slope, -offset] if side % 2 else [-slope, 1, -offset])
    return line if side in (0, 3) else -line


def _through(start: np.ndarray, end: np.ndarray, side: int) -> np.ndarray:
    along = side % 2
    slope = (end[1 - along] - start[1 - along]) / (end[along] - start[along])
    return _line(slope, start[1 - along] - slope * start[along], side)


def _inside(line: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points[:, 0] * line[0] + points[:, 1] * line[1] + line[2]


def _meet(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    (a, b, c), (d, e, f) = one.tolist(), other.tolist()
    return np.array([b * f - c * e, c * d - a * f]) / ((a * e - b * d) or np.nan)


def _fit_side(points: np.ndarray, side: int) -> np.ndarray:
    if len(points) < 4:
        raise PictureError("the object on the belt does not have four straight sides")
    along = side % 2
    order = np.argsort(points[:, along], kind="stable")
    return _line(*_fit_line(points[order, along], points[order, 1 - along]), side)


@kernel
def _fit_line(position: np.ndarray, value: np.ndarray) -> tuple[float, float]:
    """Slope and offset by Tukey's biweight, with a reach that narrows until bites have no say."""
    slope = offset = 0.0
    reach = 1e9
    for _ in range(12):
        total = sum_p = sum_v = sum_pp = sum_pv = sum_error = 0.0
        for index in range(len(position)):
            error = value[index] - slope * position[index] - offset
            weight = max(1 - (error / reach) ** 2, 0.0) ** 2
            total += weight
            sum_p += weight * position[index]
            sum_v += weight * value[index]
            sum_pp += weight * position[index] ** 2
            sum_pv += weight * position[index] * value[index]
        slope = (total * sum_pv - sum_p * sum_v) / (total * sum_pp - sum_p**2)
        offset = (sum_v - slope * sum_p) / total
        for index in range(len(position)):
            sum_error += min(abs(value[index] - slope * position[index] - offset), reach / 2)
        reach = max(3 * sum_error / len(position), 3.0)
    return slope, offset


def _trace_side(
    pixels: np.ndarray, channel: int, threshold: np.ndarray, contrast: float, rough: np.ndarray, side: int, slack: int
) -> tuple[np.ndarray, np.ndarray]:
    """Points on one edge, from a little beyond each corner, and the straight side through them."""
    along, inward = side % 2, 1 if side in (0, 3) else -1
    ends = rough[[side, (side + 1) % 4]]
    ends = ends[np.argsort(ends[:, along])]
    size = pixels.shape[1::-1]
    position = np.arange(max(int(ends[0, along]) - slack, 1), min(int(ends[1, along]) + slack, size[along] - 1))
    start = np.interp(position, ends[:, along], ends[:, 1 - along]) - inward * slack
    start = start.clip(0, size[1 - along] - 1).astype(np.int64)
    reach = int(np.ptp(rough[:, 1 - along])) // 3
    walk = partial(_trace, pixels, channel, threshold, 1.0 if contrast > 0 else -1.0, along, inward, reach)
    found = walk(position, start)
    points = np.column_stack([found, position] if along else [position, found])
    line = _fit_side(points[2 * slack : -2 * slack : 2], side)

    # What lies outside the side is a crumb on the belt, unless slate reaches all the way to it.
    depths = _inside(line, points)
    outside = np.flatnonzero(depths < -_CLEARANCE_PX)
    start = (found - inward * (depths + _CLEARANCE_PX))[outside].clip(0, size[1 - along] - 1).astype(np.int64)
    again = walk(position[outside], start)
    points[outside, 1 - along] = np.where(again == start, found[outside], again)
    if np.count_nonzero((points[:, 1 - along] == 0) | (points[:, 1 - along] == size[1 - along] - 1)) > 2:
        raise PictureError("the slate is cut off by the frame")
    return points, line


@kernel
def _trace(
    pixels: np.ndarray,
    channel: int,
    threshold: np.ndarray,
    sign: float,
    along: int,
    inward: int,
    reach: int,
    position: np.ndarray,
    start: np.ndarray,
) -> np.ndarray:
    """Walk inward on each row or column to where three slate pixels in a row begin."""
    found = np.empty(len(position))
    size = pixels.shape[along]
    for index in range(len(position)):
        at, run = start[index], 0
        before = crossing = 0.0
        for taken in range(reach):
            excess = 0.0  # Three neighbouring lines together see through the grain.
            for beside in range(position[index] - 1, position[index] + 2):
                y, x = (beside, at) if along else (at, beside)
                excess += sign * (pixels[y, x, channel] - threshold[x])
            if excess > 0 and run == 0:
                crossing = at - inward * excess / (excess - before) if taken else at
            run = run + 1 if excess > 0 else 0
            if run == 3 or not 0 <= at + inward < size:
                break
            at, before = at + inward, excess
        found[index] = crossing if run == 3 else min(max(at, 1), size - 2)
    return found


def _between(points: np.ndarray, line: np.ndarray, corners: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """The part of an edge between its corners, and its depths."""
    along = side % 2
    low, high = np.sort(corners[[side, (side + 1) % 4], along])
    points = points[(points[:, along] >= low) & (points[:, along] <= high)]
    if len(points) < SMALLEST_SIDE_PX:
        raise PictureError("no slate stands out from the belt")
    # Near a corner the walk may graze the next side, so a gap counts as no deeper than it is far from the corner.
    depths = _inside(line, points)
    capped = np.minimum(depths, np.minimum(points[:, along] - low, high - points[:, along]))
    points[:, 1 - along] -= (depths - capped) * line[1 - along]
    return points, capped
