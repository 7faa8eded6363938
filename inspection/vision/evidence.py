"""Running every search over a surface.

Every sample of every plane is filtered, but only the extremes of wide strips are kept. That settles the verdict.
Where in a strip the evidence lies is worked out afterwards, for the few channels that are over their limit.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from inspection.vision import planes as build
from inspection.vision.distributions import Palette, colour_distances, texture_distances
from inspection.vision.flatten import Surface
from inspection.vision.kernels import each
from inspection.vision.planes import Planes
from inspection.vision.responses import Grid, extremes, padded
from inspection.vision.searches import CHANNELS, SEARCHES, Channel, Search


@dataclass(frozen=True, eq=False)
class Evidence:
    """What was measured on one surface. It lasts until this thread measures another."""

    strips: np.ndarray
    """float32 (channels, rows of cells, strips): each channel's strongest response in each strip."""

    channels: tuple[Channel, ...]

    grain: np.ndarray
    """The log strength of the whole slate's grain at three scales, fine to coarse."""

    planes: Planes
    cells: Grid

    def in_cells(self, chosen: Sequence[int]) -> np.ndarray:
        """float32 (len(chosen), rows, columns): these channels' strongest response in each cell."""

        def cells_of(index: int) -> np.ndarray:
            search, number = self.channels[index].search, self.channels[index].filter
            out = np.empty((2, *self.cells.shape), np.float32)
            plane = padded(self.planes[search.plane, search.level], search.transposed)
            _run(search, plane, self.cells, out, slice(number, number + 1))
            return out[index % 2]

        return np.array(each(cells_of, chosen))


def measure(surface: Surface, palette: Palette) -> Evidence:
    """Build each plane and search it while it is still in the cache."""
    colour = len(surface.chroma) > 0
    cells = Grid.of_cells(surface.lightness.shape)
    grid, where = cells.in_strips(), _by_plane(colour)
    # Any channel that no search fills stays NaN, which grading refuses.
    strips = np.full((len(CHANNELS[colour]), *grid.shape), np.nan, np.float32)
    light, steps = build.halve(surface)
    grain = np.full(3, np.nan)

    def search_all(make: Callable[[], Planes]) -> Planes:
        planes = make()
        for key, plane in planes.items():
            for transposed in (False, True):
                if found := where.get((*key, transposed)):
                    room = padded(plane, transposed)
                    for search, its_channels in found:
                        _run(search, room, grid, strips[its_channels])
        return planes

    # In an order that runs each maker of many small calls, which hold the GIL, beside one of a few long kernels.
    makers: list[Callable[[], Planes]] = [
        partial(build.band_planes, light, 1, build.room_for_band(light)),
        partial(build.texture_planes, steps, light[2], surface.paint, grain),
        partial(build.unstreaked_planes, light, surface.paint),
        *(partial(build.colour_planes, name, plane) for name, plane in zip(build.CHROMA, surface.chroma, strict=False)),
        *(partial(build.band_planes, light, level) for level in (4, 5)),
        lambda: {("light", level): plane for level, plane in light.items()},
        partial(texture_distances, light[1], surface, palette),
        partial(colour_distances, light[2], surface, palette),
        partial(build.band_planes, light, 3),
    ]
    planes = {key: plane for made in each(search_all, makers) for key, plane in made.items()}
    return Evidence(strips, CHANNELS[colour], grain, planes, cells)


def _run(search: Search, plane: np.ndarray, grid: Grid, out: np.ndarray, which: slice = np.s_[:]) -> None:
    extremes(plane, search.level, search.bank, grid, search.transposed, out, which)
    if not search.two_sided:
        out[0] = 0


@cache
def _by_plane(colour: bool) -> dict[tuple[str, int, bool], list[tuple[Search, slice]]]:
    """The searches of each plane, either way round, each with its channels."""
    found: dict[tuple[str, int, bool], list[tuple[Search, slice]]] = {}
    first = 0
    for search in SEARCHES[colour]:
        end = first + 2 * len(search.bank.weights)
        found.setdefault((search.plane, search.level, search.transposed), []).append((search, slice(first, end)))
        first = end
    return found
