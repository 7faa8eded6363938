"""Choosing where on a slate a defect lies."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from acquisition.errors import AcquisitionError
from acquisition.simulator.scenes import HOLE_MM
from acquisition.simulator.shapes import DIAMOND, Shape, blob, ragged
from acquisition.simulator.surface import Surface
from acquisition.simulator.variation import either_sign, log_uniform

Place = Literal["face", "edge", "hole", "corner"]
"""Anywhere on the face, or within 1 mm of an edge, of a hole or of two edges."""

_TRIES = 2000


def on_face(rng: np.random.Generator, surface: Surface, draw: Callable[[], Shape], place: Place | None) -> Shape:
    """Draw a shape, and put all of it on the slate. With no `place`, one in ten is by an edge and one by a hole."""
    if place == "hole" and not surface.holes_mm:
        raise AcquisitionError("a defect cannot lie beside a hole, since this product has none")
    chance = rng.uniform()
    for attempt in range(_TRIES):
        usual: Place = "edge" if chance < 0.1 else "hole" if chance < 0.2 and surface.holes_mm else "face"
        shape = _moved(rng, surface, draw(), place or (usual if attempt < 50 else "face"))
        if surface.pose.inside_mm(shape.outline()).min() >= -1e-6 and _clear_of_holes(surface, shape):
            return shape
    raise AcquisitionError("a defect of that size does not fit on this product")


def broken_off(rng: np.random.Generator, surface: Surface, area_mm2: float, place: Place | None) -> Shape:
    """Draw a missing corner, or with `place="edge"` a bite, that takes `area_mm2` from the slate."""
    half = np.array(surface.pose.size_mm) / 2
    corner = place == "corner" or (place != "edge" and rng.uniform() < 0.5)
    for _ in range(_TRIES):
        centre = half * (either_sign(rng), either_sign(rng))
        if corner:
            shape = Shape((log_uniform(rng, 0.4, 2.5), 1), norm=DIAMOND, waves=ragged(rng, 0.1))
        else:
            shape = blob(rng, 1)
            centre[rng.integers(2)] *= rng.uniform(0, 0.9)
        shape = shape.at(complex(*centre)).with_area(1e-4)
        outline = shape.outline()
        counted = surface.pose.inside_mm((outline + np.roll(outline, -1)) / 2) > 0
        shape = shape.with_area(area_mm2, counted)
        if surface.pose.inside_mm(shape.outline()[counted]).min() > -1e-6 and _clear_of_holes(surface, shape):
            return shape
    raise AcquisitionError("a piece of that size cannot be broken from this product")


def _moved(rng: np.random.Generator, surface: Surface, shape: Shape, place: Place) -> Shape:
    """Move a shape that is centred on the slate. The result may not fit."""
    outline, gap_mm = shape.outline(), rng.uniform(0, 1)
    if place == "hole":
        direction = np.exp(2j * np.pi * rng.uniform())
        nearest = outline[np.argmin((outline / direction).real)]
        return shape.at(
            surface.holes_mm[rng.integers(len(surface.holes_mm))] + direction * (HOLE_MM / 2 + gap_mm) - nearest
        )
    half = np.array(surface.pose.size_mm) / 2
    low, high = -half - (outline.real.min(), outline.imag.min()), half - (outline.real.max(), outline.imag.max())
    centre = low + (high - low) * rng.uniform(size=2)
    for axis in {"face": [], "edge": [int(rng.integers(2))], "corner": [0, 1]}[place]:
        centre[axis] = low[axis] + gap_mm if rng.integers(2) else high[axis] - gap_mm
    return shape.at(complex(*centre))


def _clear_of_holes(surface: Surface, shape: Shape) -> bool:
    rim = HOLE_MM / 2 * np.exp(2j * np.pi * np.arange(32) / 32)
    points = np.add.outer(np.array(surface.holes_mm), np.concatenate([rim, rim / 2, [0]])).ravel()
    return bool(np.all(shape.radius(points.real, points.imag) >= 1))
