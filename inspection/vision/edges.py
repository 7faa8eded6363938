"""Tracing a slate's edges, and fitting straight sides to them.

Sides are numbered clockwise from 0 at the top. A side's line is (a, b, c), where a x + b y + c is how many pixels
inside it a point lies, along a row or a column.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from inspection.vision.errors import PictureError
from inspection.vision.kernels import kernel
from inspection.vision.lanes import prefetch

SMALLEST_SIDE_PX = 32
NOT_A_SLATE = "what is on the belt is not one whole slate with four straight sides"

_CLEARANCE_PX = 3
_STRETCH_PX = 64


@dataclass(frozen=True, eq=False)
class Backdrop:
    """How a slate stands out in one frame."""

    channel: int

    belt: np.ndarray
    """float32: the empty belt's level in each column of that channel."""

    contrast: float
    """The log ratio of slate to belt."""


def _line(slope: float, offset: float, side: int) -> np.ndarray:
    line = np.array([1, -slope, -offset] if side % 2 else [-slope, 1, -offset])
    return line if side in (0, 3) else -line


def through(start: np.ndarray, end: np.ndarray, side: int) -> np.ndarray:
    """The side through two points."""
    along = side % 2
    slope = (end[1 - along] - start[1 - along]) / (end[along] - start[along])
    return _line(slope, start[1 - along] - slope * start[along], side)


def inside(line: np.ndarray, points: np.ndarray) -> np.ndarray:
    """How far inside a side each point lies."""
    return points[:, 0] * line[0] + points[:, 1] * line[1] + line[2]


def meet(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Where two sides cross; NaN if they are parallel."""
    (a, b, c), (d, e, f) = one.tolist(), other.tolist()
    return np.array([b * f - c * e, c * d - a * f]) / ((a * e - b * d) or np.nan)


def fit_side(points: np.ndarray, side: int) -> np.ndarray:
    """The straight side through points on an edge, some of which may lie in a bite."""
    if len(points) < 4:
        raise PictureError(NOT_A_SLATE)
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


def trace_side(
    pixels: np.ndarray, backdrop: Backdrop, rough: np.ndarray, side: int, slack: int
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
    scene = pixels, backdrop.channel, backdrop.belt, backdrop.contrast, along, inward
    levels = _edge_levels(*scene, 2 * slack + 8, position, start)
    # A stretch may lie in a bite or a defect, so each takes the median of its neighbours.
    near = (np.arange(len(levels)) - 3).clip(0, max(len(levels) - 7, 0))[:, None] + np.arange(min(7, len(levels)))
    levels = np.sort(levels[near])[:, near.shape[1] // 2][np.arange(len(position)) * len(levels) // len(position)]
    walk = partial(_trace, *scene, reach)
    found = walk(position, start, levels)
    points = np.column_stack([found, position] if along else [position, found])
    line = fit_side(points[2 * slack : -2 * slack : 2], side)

    # What lies outside the side is a crumb on the belt, unless slate reaches all the way to it.
    depths = inside(line, points)
    outside = np.flatnonzero(depths < -_CLEARANCE_PX)
    start = (found - inward * (depths + _CLEARANCE_PX))[outside].clip(0, size[1 - along] - 1).astype(np.int64)
    again = walk(position[outside], start, levels[outside])
    points[outside, 1 - along] = np.where(again == start, found[outside], again)
    if np.count_nonzero((points[:, 1 - along] == 0) | (points[:, 1 - along] == size[1 - along] - 1)) > 2:
        raise PictureError("the slate is cut off by the frame")
    return points, line


@kernel
def _edge_levels(
    pixels: np.ndarray,
    channel: int,
    belt: np.ndarray,
    contrast: float,
    along: int,
    inward: int,
    depth: int,
    position: np.ndarray,
    start: np.ndarray,
) -> np.ndarray:
    """For each stretch of a side, the level half way between the paint and what is beside it, over the belt's.

    Bow changes the one, and the slate's own shadow the other. So each stretch is read from the paint
    outwards, as far as its first clear step towards the belt.
    """
    stretches = max(len(position) // _STRETCH_PX, 1)
    halfway = np.full(stretches, (1 + np.exp(contrast)) / 2)
    clear = min(max(0.15, abs(contrast) / 4), 0.6 * abs(contrast))
    for stretch in range(stretches):
        profile = np.zeros(depth)
        lines = range(stretch * len(position) // stretches, (stretch + 1) * len(position) // stretches, 8)
        for index in lines:
            for step in range(depth):
                at = min(max(start[index] + inward * step, 0), pixels.shape[along] - 1)
                y, x = (position[index], at) if along else (at, position[index])
                profile[step] += pixels[y, x, channel] / belt[x]
        paint = profile[-6:].sum() / 6
        for step in range(depth - 7, 3, -1):
            if np.log(paint / profile[step]) * np.sign(contrast) > clear:
                halfway[stretch] = (paint + (profile[step - 3] + profile[step - 4]) / 2) / 2 / len(lines)
                break
    return halfway


@kernel
def _trace(
    pixels: np.ndarray,
    channel: int,
    belt: np.ndarray,
    contrast: float,
    along: int,
    inward: int,
    reach: int,
    position: np.ndarray,
    start: np.ndarray,
    levels: np.ndarray,
) -> np.ndarray:
    """Walk inward on each row or column to where three slate pixels in a row begin."""
    found = np.empty(len(position))
    size, sign = pixels.shape[along], np.sign(contrast)
    for index in range(len(position)):
        at, run = start[index], 0
        if along:
            for ahead in (0, 20):
                prefetch(pixels, ((position[index] + 8) * size + at + inward * ahead) * pixels.shape[2])
        before = crossing = 0.0
        for taken in range(reach):
            excess = 0.0  # Three neighbouring lines together see through the grain.
            for beside in range(position[index] - 1, position[index] + 2):
                y, x = (beside, at) if along else (at, beside)
                excess += sign * (pixels[y, x, channel] - levels[index] * belt[x])
            if excess > 0 and run == 0:
                crossing = at - inward * excess / (excess - before) if taken else at
            run = run + 1 if excess > 0 else 0
            if run == 3 or not 0 <= at + inward < size:
                break
            at, before = at + inward, excess
        found[index] = crossing if run == 3 else min(max(at, 1), size - 2)
    return found


def between(points: np.ndarray, line: np.ndarray, corners: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """The part of an edge between its corners, and its depths."""
    along = side % 2
    low, high = np.sort(corners[[side, (side + 1) % 4], along])
    points = points[(points[:, along] >= low) & (points[:, along] <= high)]
    if len(points) < SMALLEST_SIDE_PX:
        raise PictureError(NOT_A_SLATE)
    # Near a corner the walk may graze the next side, so a gap counts as no deeper than it is far from the corner.
    depths = inside(line, points)
    capped = np.minimum(depths, np.minimum(points[:, along] - low, high - points[:, along]))
    points[:, 1 - along] -= (depths - capped) * line[1 - along]
    return points, capped
