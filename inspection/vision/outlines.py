"""From cells of evidence over the limit to the outlines of defects.

The evidence's core is a protected seed, and CTex's split, merge and refinement shape a region around it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from inspection.vision import ctex
from inspection.vision.distributions import Palette, describe, to_bytes
from inspection.vision.searches import Channel
from inspection.vision.filters import REACH
from inspection.vision.flatten import Surface
from inspection.vision.kernels import each
from inspection.vision.planes import Planes
from inspection.vision.responses import CELL_PX, Grid
from inspection.vision.tone import UNIT

Box = tuple[slice, slice]

_MOST_SUSPECTS = 24  # Shaped one by one. Past that, the rest are outlined by their cells, which bounds the time.
_MOST_PIECES = 6
_LARGEST_CROP_PX = 160_000  # A larger defect is outlined at a coarser level.
_MARGIN_PX = 16
_CLEAR = (2.8, 3.3, 3.3, 3.3)  # At each level, how many standard deviations of the grain a half-way cut must clear.
_SETTINGS = ctex.Settings(window_px=3, passes=3)
_SQUARE = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class Region:
    """One defect on the surface."""

    outline: np.ndarray
    """(n, 2) int: a polygon of surface pixels (u, v)."""

    area_px: float
    score: float

    lightness: float
    """Its mean log ratio to sound paint."""

    elongation: float
    roundness: float
    """Its share of the ellipse that fills its box."""

    by_texture: bool
    """Whether it shows in texture, and not in lightness or colour."""


@dataclass(frozen=True, eq=False)
class Suspects:
    """The score of each cell, and the channels of evidence behind it."""

    scores: np.ndarray
    """(rows, columns) of cells; of strips, where none is over 1."""

    by_channel: np.ndarray
    """(rows, columns, channels)."""

    channels: Sequence[Channel]


def outline_defects(surface: Surface, planes: Planes, palette: Palette, suspects: Suspects) -> list[Region]:
    """At least one region for each group of cells that score over 1, the best of them with the group's score."""
    over = (suspects.scores > 1).view(np.uint8)
    if not over.any():
        return []
    # A strong defect also trips coarse filters a cell or two away.
    count, groups = cv2.connectedComponents(cv2.dilate(over, _SQUARE))
    groups *= over
    worst = np.zeros(count)
    np.maximum.at(worst, groups, suspects.scores)
    order = 1 + np.argsort(-worst[1:], kind="stable")
    view = _View(surface, planes, palette, suspects)
    shaped = each(lambda group: view.shape(groups == group), order[:_MOST_SUSPECTS])
    rest = [view.by_cells(groups == group) for group in order[_MOST_SUSPECTS:]]
    return [region for regions in shaped for region in regions] + rest


@dataclass(frozen=True, eq=False)
class _View:
    surface: Surface
    planes: Planes
    palette: Palette
    suspects: Suspects

    @cached_property
    def noise(self) -> list[float]:
        """The grain's standard deviation at levels 0 to 3."""
        spreads = []
        for plane in (self.surface.lightness, *(self.planes["light", level] for level in (1, 2, 3))):
            sample = np.abs(plane[:: 1 + plane.shape[0] // 48, :: 1 + plane.shape[1] // 48]).ravel()
            spreads.append(1.48 * float(np.partition(sample, len(sample) // 2)[len(sample) // 2]))
        return [max(spread, 1e-3) for spread in (spreads[0] / UNIT, *spreads[1:])]

    def shape(self, cells: np.ndarray) -> list[Region]:
        """Outline what a group of cells holds."""
        box = self._box(cells)
        area = (box[0].stop - box[0].start) * (box[1].stop - box[1].start)
        level = min(max(0, int(np.ceil(np.log(area / _LARGEST_CROP_PX) / np.log(4)))), 3)
        light = self._crop(self._light(level, box), level, box, level, is_cut=True)
        scores = self._scores(cells, box, level, light.shape)
        seeds, strength, by_texture = self._seeds(cells, box, level, scores > 0)

        planes = [light, *(self._crop(plane, 2, box, level) for plane in self.surface.chroma)]
        spreads = np.array([self.noise[level], *self.palette.spreads[2:]])
        # A strong defect is scaled to the end of the palette, so that its blurred rim is not.
        features = describe(to_bytes(planes, spreads * max(1, strength / 4 / spreads[0])), self.palette)
        labels = ctex.segment(features, _SETTINGS, seeds.astype(np.int32))
        shapes = cv2.findContours((labels == 1).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        shapes = sorted(shapes, key=cv2.contourArea, reverse=True)[:_MOST_PIECES]
        measured = [_measure(shape, light, scores) for shape in shapes]
        best = max(score for _, _, score in measured)
        lowest, highest = self.suspects.scores[cells].min(), self.suspects.scores[cells].max()
        origin = np.array([box[1].start, box[0].start]) + (1 << level) // 2
        return [
            _region((shape[:, 0] << level) + origin, pixels << 2 * level, float(highest if score == best else max(score, lowest)), lightness, by_texture)
            for shape, (pixels, lightness, score) in zip(shapes, measured, strict=True)
            if score == best or pixels > measured[0][0] / 20
        ]  # fmt: skip

    def by_cells(self, cells: np.ndarray) -> Region:
        """The box of a group of cells, as its outline."""
        rows, columns = self._box(cells, margin=0)
        outline = np.array(
            [
                (columns.start, rows.start),
                (columns.stop - 1, rows.start),
                (columns.stop - 1, rows.stop - 1),
                (columns.start, rows.stop - 1),
            ]
        )
        lightness = cv2.mean(self.surface.lightness[rows, columns])[0] / UNIT
        area = cells.mean() * self.surface.lightness.size
        return _region(outline, area, float(self.suspects.scores[cells].max()), lightness, False)

    def _seeds(self, cells: np.ndarray, box: Box, level: int, suspect: np.ndarray) -> tuple[np.ndarray, float, bool]:
        """The defect's core, its contrast, and whether it was told by texture.

        The sharpest level of lightness in which it stands clear of the grain gives the truest edge. Failing that,
        the filter that found it says where it is.
        """
        for sharpest in range(level, len(_CLEAR)):
            light = np.expm1(self._crop(self._light(sharpest, box), sharpest, box, level, is_cut=True))
            seeds, strength = _core(light, suspect, _CLEAR[sharpest] * self.noise[sharpest])
            if seeds is not None:
                return seeds, strength, False
        channel = self.suspects.channels[self.suspects.by_channel[cells].max(axis=0).argmax()]
        search = channel.search
        plane = self.planes[search.plane, search.level]
        weights = channel.sign * search.bank.dense(channel.filter)
        wider = self._grown(box, REACH << search.level, 1 << search.level)
        response = cv2.filter2D(
            _cut(plane, search.level, wider),
            -1,
            weights.T.copy() if search.transposed else weights,
            borderType=cv2.BORDER_CONSTANT,
        )
        within = np.s_[
            box[0].start - wider[0].start : box[0].stop - wider[0].start,
            box[1].start - wider[1].start : box[1].stop - wider[1].start,
        ]
        response = self._crop(response, search.level, within, level)
        if not search.two_sided:
            response -= np.median(plane)
        seeds, _ = _core(np.maximum(response, 0), suspect, 0)
        return suspect if seeds is None else seeds, 0.0, search.group in ("texture", "CTex")

    def _light(self, level: int, box: Box) -> np.ndarray:
        if level:
            return _cut(self.planes["light", level], level, box)
        return self.surface.lightness[box] * np.float32(1 / UNIT)

    @staticmethod
    def _crop(plane: np.ndarray, its_level: int, box: Box, level: int, is_cut: bool = False) -> np.ndarray:
        """The box of a plane, resampled to `level`. `is_cut` says that the plane already starts at the box."""
        size = (box[1].stop - box[1].start) >> level, (box[0].stop - box[0].start) >> level
        if is_cut and its_level == level and plane.shape[::-1] >= size and plane.shape[0] >= size[1]:
            return np.ascontiguousarray(plane[: size[1], : size[0]])
        ratio = 2.0 ** (level - its_level)
        x, y = (0 if is_cut else part.start / 2**its_level for part in box[::-1])
        # Each halving keeps even samples, so a plane's first sample is centred near the surface's first pixel.
        matrix = np.array([(ratio, 0, x - 0.5 / 2**its_level), (0, ratio, y - 0.5 / 2**its_level)])
        return cv2.warpAffine(
            plane, matrix, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REPLICATE
        )

    def _box(self, cells: np.ndarray, margin: int = _MARGIN_PX) -> Box:
        x, y, width, height = cv2.boundingRect(cells.view(np.uint8))
        grid = Grid.of_cells(self.surface.lightness.shape)
        box = np.s_[grid.rows[y] : grid.rows[y + height], grid.columns[x] : grid.columns[x + width]]
        return self._grown(box, margin + min(width, height, 4) * margin, 8) if margin else box

    def _grown(self, box: Box, margin: int, step: int) -> Box:
        """A box with a margin, starting on a whole sample of a coarser level."""
        rows, columns = (
            slice(max(part.start - margin, 0) // step * step, min(part.stop + margin, size))
            for part, size in zip(box, self.surface.lightness.shape, strict=True)
        )
        return rows, columns

    def _scores(self, cells: np.ndarray, box: Box, level: int, shape: tuple[int, ...]) -> np.ndarray:
        """Each sample of the crop's cell score, or 0 away from the group."""
        scores = np.where(cells, self.suspects.scores, 0).astype(np.float32)
        rows, columns = (
            np.minimum((part.start + (np.arange(count) << level)) // CELL_PX, last - 1)
            for part, count, last in zip(box, shape, cells.shape, strict=True)
        )
        return cv2.dilate(scores[:, columns][rows], np.ones((7, 7), np.uint8))


def _cut(plane: np.ndarray, level: int, box: Box) -> np.ndarray:
    rows, columns = (
        slice(min(part.start >> level, size - 1), (part.stop >> level) + 1)
        for part, size in zip(box, plane.shape, strict=True)
    )
    return plane[rows, columns]


def _core(contrast: np.ndarray, suspect: np.ndarray, least_half: float) -> tuple[np.ndarray | None, float]:
    """Where the strongest thing in the suspect area has over half its contrast, and that contrast.

    None if half of it is no more than `least_half`. A light and a dark lobe together are one thing.
    """
    low, high, _, _ = cv2.minMaxLoc(contrast, suspect.view(np.uint8))
    lobes = []
    for sign, peak in sorted(((-1, -low), (1, high)), key=lambda lobe: -lobe[1]):
        if peak <= 2 * least_half * (0.8 if lobes else 1) or peak < 0.4 * max(-low, high):
            break
        signed = sign * contrast
        strength = float(np.median(signed[suspect & (signed >= 0.6 * peak)]))
        if strength <= 2 * least_half and not lobes:
            break
        count, parts = cv2.connectedComponents((signed > strength / 2).view(np.uint8))
        is_strong = np.bincount(parts[suspect & (signed >= 0.8 * strength)], minlength=count) > 0
        lobes.append((is_strong[parts], strength))
    if not lobes:
        return None, 0.0
    core = np.logical_or.reduce([lobe for lobe, _ in lobes]).view(np.uint8)
    shapes = cv2.findContours(core, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if len(shapes) > 1:
        gap = 2 * int(min(np.sqrt(max(map(cv2.contourArea, shapes))) / 3 + 2, 12)) + 1
        core = cv2.morphologyEx(core, cv2.MORPH_CLOSE, np.ones((gap, gap), np.uint8))
        shapes = cv2.findContours(core, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.drawContours(core, shapes, -1, 1, cv2.FILLED) > 0, lobes[0][1]


def _measure(shape: np.ndarray, light: np.ndarray, scores: np.ndarray) -> tuple[int, float, float]:
    """The samples within a contour, their mean lightness, and their highest score."""
    x, y, width, height = cv2.boundingRect(shape)
    inside = cv2.drawContours(np.zeros((height, width), np.uint8), [shape], 0, 1, cv2.FILLED, offset=(-x, -y))
    box = np.s_[y : y + height, x : x + width]
    return cv2.countNonZero(inside), cv2.mean(light[box], inside)[0], cv2.minMaxLoc(scores[box], inside)[1]


def _region(outline: np.ndarray, area_px: float, score: float, lightness: float, by_texture: bool) -> Region:
    sides = np.array(cv2.minAreaRect(outline.astype(np.int32))[1]) + 1
    roundness = area_px / (np.pi / 4 * sides.prod())
    return Region(
        outline, float(area_px), score, lightness, float(sides.max() ** 2 / area_px), float(roundness), by_texture
    )
