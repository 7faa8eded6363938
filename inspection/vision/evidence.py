"""Every kind of evidence that is looked for, measured in each cell of the surface."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from inspection.vision import filters
from inspection.vision.distributions import Palette, colour_distances, texture_distances
from inspection.vision.flatten import Surface
from inspection.vision.kernels import each, scratch
from inspection.vision.planes import Planes, build_planes


@dataclass(frozen=True, eq=False)
class Search:
    """One bank of filters on one plane. Each filter gives two channels of evidence: negative, then positive."""

    group: str
    plane: str
    level: int
    bank: filters.Bank
    least: float = 0.0
    """A response under this is never a defect, however even the references: nobody could see it."""

    two_sided: bool = True
    """False for a distance, whose negative channel is left at 0."""


@dataclass(frozen=True, eq=False)
class Channel:
    """One sign of the response of one filter."""

    search: Search
    filter: int
    sign: int


@dataclass(frozen=True, eq=False)
class Evidence:
    """What was measured on one surface. It lasts until this thread measures another."""

    cells: np.ndarray
    """float32 (channels, rows, columns): each channel's strongest response in each cell."""

    grain: np.ndarray
    """The log strength of the whole slate's grain at three scales, fine to coarse."""

    planes: Planes


@cache
def searches(colour: bool) -> tuple[Search, ...]:
    """The searches, costliest first."""
    point, pairs, lines = filters.point(), filters.pairs(), filters.lines
    return (
        Search("lines", "band", 1, lines(12, 16)),
        Search("lines", "band", 2, lines(24, 24)),
        Search("spots", "band", 1, filters.specks()),
        Search("pairs", "band", 1, pairs),
        Search("lines", "band", 3, lines(16, 24)),
        *(Search("pairs", "band", level, pairs) for level in (2, 3, 4, 5)),
        *(Search("spots", "band", level, point) for level in (2, 3, 4, 5)),
        *(Search("spots", "lone", level, point) for level in (2, 3)),
        Search("spots", "light", 5, point),
        *(
            Search("texture", name, level, point)
            for name in ("fine", "coarse", "across", "along", "coarseness")
            for level in (3, 4, 5)
        ),
        *(
            Search("texture", f"{name} band", level, lines(8, 16))
            for name in ("across", "along", "direction")
            for level in (3, 4)
        ),
        *(
            Search("colour", name, level, point, least=0.03)
            for name in ("warmth", "green") * colour
            for level in (2, 3, 4, 5)
        ),
        *(Search("CTex", name, 5, point, two_sided=False) for name in ("LBP/C", "LBP/C wide", "labels", "labels wide")),
    )


@cache
def channels(colour: bool) -> tuple[Channel, ...]:
    """The channels of evidence, in order."""
    return tuple(
        Channel(search, index, sign)
        for search in searches(colour)
        for index in range(len(search.bank.weights))
        for sign in (-1, 1)
    )


def measure(surface: Surface, palette: Palette) -> Evidence:
    """Run every search over the whole surface."""
    colour = len(surface.chroma) > 0
    planes, grain = build_planes(surface)
    for found in each(lambda distances: distances(planes, surface, palette), (texture_distances, colour_distances)):
        planes |= found
    cells = scratch("cells", (len(channels(colour)), *filters.cell_grid(surface.lightness.shape)), np.float32)
    ends = np.cumsum([2 * len(search.bank.weights) for search in searches(colour)])

    def run(job: tuple[Search, np.ndarray]) -> None:
        search, out = job
        filters.strongest(filters.padded(planes[search.plane, search.level]), search.bank, out, 0, out.shape[1])
        if not search.two_sided:
            out[0] = 0

    each(run, list(zip(searches(colour), np.split(cells, ends[:-1]), strict=True)))
    return Evidence(cells, grain, planes)
