"""From cells of evidence over the limit to the outlines of defects.

The evidence's core is a protected seed, and CTex's split, merge and refinement shape a region around it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from inspection.vision import ctex
from inspection.vision.cores import contours, core_of, narrowed
from inspection.vision.crop import Crop
from inspection.vision.distributions import Palette, describe, to_bytes
from inspection.vision.evidence import Evidence
from inspection.vision.flatten import Surface
from inspection.vision.kernels import each
from inspection.vision.searches import Channel
from inspection.vision.tone import UNIT

NEARLY = 0.9
"""Wide texture that scores this much fails nothing, but may outline what other evidence failed."""

_MOST_SUSPECTS = 24  # Shaped one by one. Past that, the rest are outlined by their cells, which bounds the time.
_BY_TEXTURE = ("texture", "CTex")
_MOST_PIECES = 6
_CLEAR = (2.8, 3.3, 3.3, 3.3)  # At each level, how many standard deviations of the grain a half-way cut must clear.
_SETTINGS = ctex.Settings(window_px=3, passes=2)
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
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


def outline_defects(surface: Surface, evidence: Evidence, palette: Palette, suspects: Suspects) -> list[Region]:
    """At least one region for each group of cells that score over 1, the best of them with the group's score."""
    over = (suspects.scores > 1).view(np.uint8)
    if not over.any():
        return []
    # A strong defect also trips coarse filters a cell or two away.
    count, groups = cv2.connectedComponents(cv2.dilate(over, _SQUARE))
    groups *= over
    worst = np.zeros(count)
    np.maximum.at(worst, groups, suspects.scores)
    order = (1 + np.argsort(-worst[1:], kind="stable")).tolist()
    view = _View(surface, evidence, palette, suspects)
    shaped = each(lambda group: view.shape(groups == group), order[:_MOST_SUSPECTS])
    rest = [view.by_cells(groups == group) for group in order[_MOST_SUSPECTS:]]
    return [region for regions in shaped for region in regions] + rest


@dataclass(frozen=True, eq=False)
class _Seed:
    core: np.ndarray
    contrast: float = 0.0
    group: str = ""
    """The kind of evidence that showed it, where lightness alone did not."""


@dataclass(frozen=True, eq=False)
class _View:
    surface: Surface
    evidence: Evidence
    palette: Palette
    suspects: Suspects

    @cached_property
    def noise(self) -> list[float]:
        """The grain's standard deviation at each level of _CLEAR."""
        spreads = []
        for plane in (self.surface.lightness, *(self.evidence.planes["light", level] for level in (1, 2, 3))):
            sample = np.abs(plane[:: 1 + plane.shape[0] // 48, :: 1 + plane.shape[1] // 48]).ravel()
            spreads.append(1.48 * float(np.partition(sample, len(sample) // 2)[len(sample) // 2]))
        return [max(spread, 1e-3) for spread in (spreads[0] / UNIT, *spreads[1:])]

    def shape(self, cells: np.ndarray) -> list[Region]:
        """Outline what a group of cells holds."""
        crop = Crop.around_cells(cells, self.evidence.cells)
        light = self._light(crop, crop.level)
        scores = crop.of_grid(np.where(cells, self.suspects.scores, 0).astype(np.float32))
        scores = cv2.dilate(scores, np.ones((7, 7), np.uint8))
        seed = self._seed(cells, crop, light, scores > 0)
        shapes = sorted(contours(self._segment(crop, light, seed)), key=cv2.contourArea)[::-1][:_MOST_PIECES]
        samples, lightness, found = np.array([_measure(shape, light, scores) for shape in shapes]).T
        found = np.maximum(found, self.suspects.scores[cells].min())
        found[found.argmax()] = self.suspects.scores[cells].max()
        by_texture = seed.group in _BY_TEXTURE
        return [
            _region(
                crop.to_surface(shape[:, 0]), samples[index] * 4**crop.level, found[index], lightness[index], by_texture
            )
            for index, shape in enumerate(shapes)
            if index == found.argmax() or samples[index] > samples[0] / 20
        ]

    def by_cells(self, cells: np.ndarray) -> Region:
        """The box of a group of cells, as its outline."""
        box = Crop.of_cells(cells, self.evidence.cells)
        outline = box.to_surface(np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (np.array(box.shape[::-1]) - 1))
        lightness = cv2.mean(self.surface.lightness[box.top : box.bottom, box.left : box.right])[0] / UNIT
        area = cells.mean() * self.surface.lightness.size
        return _region(outline, area, self.suspects.scores[cells].max(), lightness, False)

    def _seed(self, cells: np.ndarray, crop: Crop, light: np.ndarray, suspect: np.ndarray) -> _Seed:
        """The sharpest level of lightness in which a defect stands clear of the grain gives its truest edge.

        Failing that, the filter that found it says where it is.
        """
        scores, channels = self.suspects.by_channel[cells].max(axis=0), self.suspects.channels
        seed = self._seed_by_lightness(crop, light, suspect)
        seed = seed or self._seed_by_filter(channels[scores.argmax()], crop, light, suspect)
        wide = scores * [channel.search.is_wide_texture for channel in channels]
        if wide.max() > max(NEARLY, 0.75 * scores.max()):
            patch = self._seed_by_filter(channels[wide.argmax()], crop, light, suspect)
            if patch.core.sum() > 5 * seed.core.sum():  # The rest showed only its coarsest dimples.
                return patch
        return seed

    def _seed_by_lightness(self, crop: Crop, light: np.ndarray, suspect: np.ndarray) -> _Seed | None:
        for level in range(crop.level, len(_CLEAR)):
            contrast = np.expm1(light if level == crop.level else self._light(crop, level))
            if found := core_of(contrast, suspect, _CLEAR[level] * self.noise[level]):
                core, strength = found
                return _Seed(narrowed(core, light) if level > max(crop.level, 1) else core, strength)
        return None

    def _seed_by_filter(self, channel: Channel, crop: Crop, light: np.ndarray, suspect: np.ndarray) -> _Seed:
        search = channel.search
        plane, weights = self.evidence.planes[search.plane, search.level], search.bank.dense(channel.filter)
        response = crop.of(plane, search.level, channel.sign * (weights.T if search.transposed else weights))
        found = core_of(np.maximum(response - (0 if search.two_sided else np.median(plane)), 0), suspect, 0)
        if found and search.group == "lines":
            return _Seed(narrowed(found[0], light))
        return _Seed(found[0] if found else suspect, group=search.group)

    def _segment(self, crop: Crop, light: np.ndarray, seed: _Seed) -> np.ndarray:
        """CTex's region around a seed, as a uint8 mask."""
        # Chroma is coarser than lightness, and would blur the edge of a defect that lightness shows.
        chroma = [
            crop.of(plane, 2) if seed.group == "colour" else np.zeros_like(light) for plane in self.surface.chroma
        ]
        # A strong defect is scaled to just reach the end of the palette, so that its blurred rim does not.
        spreads = [max(self.noise[crop.level], seed.contrast / 2.5), *self.palette.spreads[2:]]
        features = describe(to_bytes([light, *chroma], spreads), self.palette)
        # Refinement decides the rim, unless the rim is most of the defect.
        inner = cv2.erode(seed.core.view(np.uint8), _CROSS)
        protected = inner if 3 * cv2.countNonZero(inner) > seed.core.sum() else seed.core
        region = ctex.segment(features, _SETTINGS, protected.astype(np.int32)) == 1
        # Merging may hand a speck a whole block that is mostly sound.
        return region.view(np.uint8) & cv2.dilate(seed.core.view(np.uint8), _SQUARE, iterations=2)

    def _light(self, crop: Crop, level: int) -> np.ndarray:
        if level:
            return crop.of(self.evidence.planes["light", level], level)
        return crop.of(self.surface.lightness, 0) / UNIT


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
        outline,
        float(area_px),
        float(score),
        float(lightness),
        float(sides.max() ** 2 / area_px),
        float(roundness),
        by_texture,
    )
