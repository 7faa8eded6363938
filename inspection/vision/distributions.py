"""CTex's block distributions of texture and colour, and how far each lies from the references'."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from inspection.vision.ctex.diffusion import diffuse
from inspection.vision.ctex.histograms import block_histograms
from inspection.vision.ctex.palette import label_colours, learn_palette
from inspection.vision.ctex.settings import Features
from inspection.vision.ctex.texture import contrast_edges, lbp_contrast, uniform_folding
from inspection.vision.flatten import Surface
from inspection.vision.kernels import scratch
from inspection.vision.planes import Planes, halve
from inspection.vision.responses import CELL_PX
from inspection.vision.tone import UNIT

GRAIN_LEVELS = 12
"""CTex works on bytes, scaled so that the references' standard deviation is this many levels about 128."""

_DIFFUSION_STEPS = 2
_SAMPLES = 20_000
_LEAST_SPREAD = 0.002


@dataclass(frozen=True, eq=False)
class Palette:
    """What CTex learns once from the references, so that distributions compare between slates."""

    grain: float
    """The standard deviation of log lightness at full resolution."""

    spreads: np.ndarray
    """The same for lightness at level 1, then for lightness and any chroma at level 2."""

    edges: np.ndarray
    """Between the bins of local contrast."""

    centres: np.ndarray
    """(colours, channels)."""

    texture: np.ndarray
    """The share of each folded LBP/C code on good slates."""

    colour: np.ndarray
    """The share of each colour label."""


def palette_sample(surface: Surface) -> list[np.ndarray]:
    """A piece from the middle of a reference, at levels 0 and 1, and then each plane of level 2."""

    def middle(plane: np.ndarray, side: int) -> np.ndarray:
        top, left = (max(0, (size - side) // 2) for size in plane.shape)
        return plane[top : top + side, left : left + side].copy()

    light, _ = halve(surface)
    quarter = [middle(plane, 128) for plane in _with_chroma(light[2], surface)]
    return [middle(surface.lightness, 256) / UNIT, middle(light[1], 192), *quarter]


def learn_distributions(samples: Sequence[list[np.ndarray]]) -> Palette:
    """Learn the contrast bins and the K-means palette, and the distributions over them, from `palette_sample`s."""
    spreads = np.median([[np.quantile(np.abs(piece), 0.683) for piece in sample] for sample in samples], axis=0)
    spreads = np.maximum(spreads, _LEAST_SPREAD)
    greys = [to_bytes([sample[1]], spreads[1:2])[0] for sample in samples]
    colours = [_diffused(to_bytes(sample[2:], spreads[2:])) for sample in samples]
    edges = np.median([contrast_edges(grey) for grey in greys], axis=0).astype(np.float32)
    pixels = np.hstack([planes.reshape(len(planes), -1) for planes in colours]).T
    centres = learn_palette(np.ascontiguousarray(pixels[:: 1 + len(pixels) // _SAMPLES]))
    table = uniform_folding()
    texture = _shares([table[lbp_contrast(grey, edges)] for grey in greys], table.max() + 1)
    colour = _shares([label_colours(planes, centres) for planes in colours], len(centres))
    return Palette(float(spreads[0]), spreads[1:], edges, centres, texture, colour)


def _shares(pictures: Sequence[np.ndarray], bins: int) -> np.ndarray:
    counts = np.bincount(np.concatenate(pictures, axis=None), minlength=bins)
    return counts / counts.sum()


def to_bytes(planes: Sequence[np.ndarray], spreads: Sequence[float] | np.ndarray) -> np.ndarray:
    """uint8 (planes, rows, columns), with each plane's spread at GRAIN_LEVELS."""
    scaled = np.empty((len(planes), *planes[0].shape), np.uint8)
    for plane, spread, out in zip(planes, spreads, scaled, strict=True):
        cv2.addWeighted(plane, GRAIN_LEVELS / spread, plane, 0, 128, dst=out, dtype=cv2.CV_8U)
    return scaled


def describe(planes: np.ndarray, palette: Palette) -> Features:
    """CTex's features of a crop from `to_bytes`, lightness first."""
    return Features(lbp_contrast(planes[0], palette.edges), label_colours(_diffused(planes), palette.centres))


def texture_distances(half: np.ndarray, surface: Surface, palette: Palette) -> Planes:
    """How far the LBP/C distribution of each 32 px block, and each 64 px block, lies from the references'.

    `half` is lightness at level 1.
    """
    grey = to_bytes([half], palette.spreads[:1])[0]
    inside = cv2.erode(surface.paint, np.ones((3, 3), np.uint8))
    twice = (inside * np.uint16(0x0101)).view(np.bool_).repeat(2, axis=0)  # Ten times as quick as cv2.resize.
    valid = np.ascontiguousarray(twice[: len(grey), : grey.shape[1]])
    codes = lbp_contrast(grey, palette.edges, out=scratch("codes", grey.shape, np.uint16))
    counts = block_histograms(codes, len(palette.texture), CELL_PX // 2, uniform_folding(), valid)
    return _distances("LBP/C", counts, palette.texture)


def colour_distances(quarter: np.ndarray, surface: Surface, palette: Palette) -> Planes:
    """The same for the colour labels of the diffused surface. `quarter` is lightness at level 2."""
    planes = to_bytes(_with_chroma(quarter, surface), palette.spreads[1:])
    labels = label_colours(_diffused(planes), palette.centres)
    valid = np.ascontiguousarray(surface.paint[: len(quarter), : quarter.shape[1]]).view(np.bool_)
    counts = block_histograms(labels, len(palette.colour), CELL_PX // 4, None, valid)
    return _distances("labels", counts, palette.colour)


def _with_chroma(quarter: np.ndarray, surface: Surface) -> list[np.ndarray]:
    """Lightness at level 2 and the chroma, which may have a part square more, at one size."""
    return [quarter, *surface.chroma[:, : len(quarter), : quarter.shape[1]]]


def _diffused(planes: np.ndarray) -> np.ndarray:
    return diffuse(planes, 2.0 * GRAIN_LEVELS, _DIFFUSION_STEPS)


def _distances(name: str, counts: np.ndarray, shares: np.ndarray) -> Planes:
    """Hellinger distances, scaled by the root of the sample's size so that a part block is no more often far."""
    root_shares = np.sqrt(shares).astype(np.float32)

    def distance(blocks: np.ndarray) -> np.ndarray:
        total = blocks @ np.ones_like(root_shares)
        return np.sqrt(np.maximum(total - np.sqrt(total) * (np.sqrt(blocks) @ root_shares), 0) / CELL_PX**2)

    small = counts.astype(np.float32)
    large = small.copy()
    large[:-1] += small[1:]
    large[:, :-1] += large[:, 1:].copy()
    return {(name, 5): distance(small), (f"{name} wide", 5): distance(large)}
