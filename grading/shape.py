"""A slate's size, squareness, edges and holes, against the outline that teaching learnt.

Lengths are in millimetres, or in the frame's columns where there is no scale.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grading.findings import Finding, polygon_area
from grading.limits import Limits
from grading.quadrilateral import out_of_square_deg, size_of

_STATIONS = np.linspace(0, 1, 256)
_LEAST_BITE_PX = 3.0
_MISSING_HOLE_SCORE = 3.0
_MOST_BITES = 8  # Listed for one side.


@dataclass(frozen=True, eq=False)
class Shape:
    """One slate's, as found in its frame. Points are (x, y) in the frame's pixels."""

    corners: np.ndarray
    """(4, 2), clockwise from the top left."""

    edges: tuple[np.ndarray, ...]
    """Top, right, bottom and left: points on the real edge, in order of rising x or y."""

    depths: tuple[np.ndarray, ...]
    """How many pixels inside the straight side each of those lies."""

    holes_expected: np.ndarray
    holes_found: np.ndarray
    """(holes, 2) each. A missing hole is NaN."""

    hole_radii: np.ndarray

    turned: tuple[bool, ...]
    """Whether it lies end for end against the outline. Both, where its holes do not tell."""


@dataclass(frozen=True, eq=False)
class Outline:
    """A product's."""

    scale: np.ndarray
    """The length of a pixel, across and along the belt."""

    size: np.ndarray

    size_doubt: np.ndarray
    """How far the true nominal size may be from `size`, which was measured on slates that vary."""

    out_of_square_deg: float

    profile: np.ndarray
    """(4 sides, stations): the usual depth of the edge in pixels. Zero, unless the product has dressed corners."""

    bite_px: float
    """A gap or spur beyond this is more than a rough edge."""


@dataclass(frozen=True, eq=False)
class ShapeCheck:
    """The result of `check_shape`."""

    findings: list[Finding]
    turned: tuple[bool, ...]
    """The ways round that holes and edges together allow."""


def learn_outline(shapes: Sequence[Shape], scale: np.ndarray) -> Outline:
    """Learn from references, by medians, so that a broken one does no harm."""
    sizes = np.array([size_of(shape.corners, scale) for shape in shapes])
    size = np.median(sizes, axis=0)
    doubt = 4 * 1.5 * np.median(np.abs(sizes - size), axis=0) / np.sqrt(len(shapes)) + scale / 2
    ways = [[_stations(shape.depths, turned) for turned in shape.turned] for shape in shapes]
    profile = ways[0][0]
    for _ in range(2):
        aligned = [options[np.abs(np.array(options) - profile).sum(axis=(1, 2)).argmin()] for options in ways]
        profile = np.median(aligned, axis=0)
    profile[np.abs(profile) < 1] = 0
    worst = [
        min(max(np.abs(side).max() for side in _gaps(shape, profile, turned)) for turned in shape.turned)
        for shape in shapes
    ]
    middle, upper = np.quantile(worst, (0.5, 0.75))
    bite = max(_LEAST_BITE_PX, 2.5 * middle, middle + 8 * (upper - middle))
    squareness = float(np.median([out_of_square_deg(shape.corners, scale) for shape in shapes]))
    return Outline(scale, size, doubt, squareness, profile, float(bite))


def check_shape(shape: Shape, outline: Outline, limits: Limits) -> ShapeCheck:
    """Score the size, each hole, and the worst gap in each side with any others that are over the limit."""
    size = (
        np.abs(size_of(shape.corners, outline.scale) - outline.size) / (limits.size_tolerance_mm + outline.size_doubt)
    ).max()
    square = out_of_square_deg(shape.corners, outline.scale) / (
        limits.squareness_tolerance_deg + outline.out_of_square_deg
    )
    findings = [Finding("size", float(max(size, square)), shape.corners, polygon_area(shape.corners))]

    turn = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    circle = np.column_stack([np.cos(turn), np.sin(turn)])
    for expected, found, radii in zip(shape.holes_expected, shape.holes_found, shape.hole_radii, strict=True):
        is_there = np.isfinite(found).all()
        off = np.linalg.norm((found - expected) * outline.scale) / limits.hole_tolerance_mm
        ring = (found if is_there else expected) + circle * radii
        findings.append(Finding("hole", float(off) if is_there else _MISSING_HOLE_SCORE, ring, np.pi * radii.prod()))

    ways = {turned: _gaps(shape, outline.profile, turned) for turned in shape.turned}
    worst = {turned: max(np.abs(side).max() for side in gaps) / outline.bite_px for turned, gaps in ways.items()}
    best = min(worst, key=worst.__getitem__)
    for side, gaps in enumerate(ways[best]):
        findings += _bites(shape.edges[side], shape.depths[side], gaps, side, outline.bite_px)
    return ShapeCheck(findings, tuple(turned for turned in ways if worst[turned] <= max(1, worst[best])))


def _stations(depths: Sequence[np.ndarray], turned: bool) -> np.ndarray:
    profile = np.array([np.interp(_STATIONS, np.linspace(0, 1, len(side)), side) for side in depths])
    return _turned(profile) if turned else profile


def _turned(profile: np.ndarray) -> np.ndarray:
    return np.roll(profile, 2, axis=0)[:, ::-1]


def _gaps(shape: Shape, profile: np.ndarray, turned: bool) -> list[np.ndarray]:
    """How far inside (or, negative, outside) the usual edge each point lies, where it does so for five in a row."""
    gaps = []
    for depths, usual in zip(shape.depths, _turned(profile) if turned else profile, strict=True):
        if usual.any():
            # Slates differ a little in size, so a shaped edge may lie a few stations to either side.
            near = np.lib.stride_tricks.sliding_window_view(np.pad(usual, 3, mode="edge"), 7)
            at = np.linspace(0, 1, len(depths))
            depths = depths - depths.clip(np.interp(at, _STATIONS, near.min(1)), np.interp(at, _STATIONS, near.max(1)))
        runs = [depths[start : len(depths) - 4 + start] for start in range(5)]
        sustained = np.zeros(len(depths))
        sustained[2:-2] = np.maximum(np.minimum.reduce(runs), 0) + np.minimum(np.maximum.reduce(runs), 0)
        gaps.append(sustained)
    return gaps


def _bites(edge: np.ndarray, depths: np.ndarray, gaps: np.ndarray, side: int, limit_px: float) -> list[Finding]:
    """The worst gap in one side, and any others over the limit."""
    strength = np.abs(gaps)
    inward = np.array([(0, 1), (-1, 0), (0, -1), (1, 0)][side])
    findings: list[Finding] = []
    while len(findings) < _MOST_BITES and (not findings or strength.max() > limit_px):
        peak = int(strength.argmax())
        sound = (
            np.flatnonzero(strength <= limit_px / 2) if strength[peak] > limit_px else np.array([peak - 1, peak + 1])
        )
        run = slice(max(sound[sound < peak].max(initial=0) - 2, 0), sound[sound > peak].min(initial=len(gaps)) + 3)
        straight = (edge[run] - depths[run, None] * inward)[[-1, 0]]
        points = np.vstack([edge[run], straight])
        findings.append(Finding("edge", float(strength[peak] / limit_px), points, polygon_area(points)))
        strength[run] = 0
    return findings
