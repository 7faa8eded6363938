"""All of CTex on any picture: as published, or with the departures that measured better."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from inspection.vision.ctex import segmentation
from inspection.vision.ctex.competition import compete_for_cells, pieces, sharpen
from inspection.vision.ctex.describe import (
    CELLS_A_BLOCK,
    Description,
    check_size,
    colour_samples,
    describe,
    eight_bit,
    grid_px,
    perceptual_planes,
    texture_codes,
    to_grey,
    to_planes,
)
from inspection.vision.ctex.diffusion import diffuse, grain_k
from inspection.vision.ctex.figure import prefer_figure
from inspection.vision.ctex.information import merge_cells
from inspection.vision.ctex.palette import label_colours, learn_palette
from inspection.vision.ctex.segmentation import to_pixels
from inspection.vision.ctex.settings import Cues, Features, Settings, check_regions
from inspection.vision.errors import PictureError

MOST_PIXELS = 64_000_000
MOST_REGIONS = 255
_CELLS_ACROSS = 64


@dataclass(frozen=True)
class Options:
    """How to segment a picture."""

    regions: int | None = None
    """Stop at this many regions. Otherwise `merge_threshold` decides."""

    merge_threshold: float | None = None
    """From 0 to 2: neighbours that differ by more stay apart. By default 0.7, or 0.9 if `published`."""

    colour: Literal["kmeans", "em"] = "kmeans"
    cues: Cues = "both"
    diffusion: bool = True

    published: bool = False
    """Follow the chapter, with none of the departures."""

    @property
    def threshold(self) -> float:
        """The merge threshold in force."""
        return (0.9 if self.published else 0.7) if self.merge_threshold is None else self.merge_threshold

    def __post_init__(self) -> None:
        Settings(regions=self.regions, merge_threshold=self.threshold, cues=self.cues)  # Checks these three.
        if self.colour not in ("kmeans", "em"):
            raise PictureError(f'colours are clustered by "kmeans" or "em", not "{self.colour}"')
        if (self.regions or 0) > MOST_REGIONS:
            raise PictureError(f"{self.regions} regions are too many; ask for at most {MOST_REGIONS}")


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The result, and the stages that led to it."""

    labels: np.ndarray
    """int32 (rows, columns), from 0 with no gaps, largest region first."""

    diffused: np.ndarray
    """uint8 (channels, rows, columns): RGB as published, otherwise stretched L*a*b*."""

    features: Features
    split: np.ndarray
    merged: np.ndarray
    """These two hold a label for each square of `square_px`."""

    square_px: int


def segment_picture(pixels: np.ndarray, options: Options | None = None) -> Segmentation:
    """Segment a uint8 or uint16 picture, mono (rows, columns) or RGB (rows, columns, 3).

    The same input always gives the same output. A flat picture is one region, however many are asked for.
    """
    options = options or Options()
    check_size(pixels, MOST_PIXELS)
    picture = eight_bit(pixels)
    planes = to_planes(picture) if options.published else perceptual_planes(picture)
    if options.diffusion:
        planes = diffuse(planes, 30, 10) if options.published else diffuse(planes, grain_k(planes[0]), 3)
    features = Features(texture_codes(to_grey(picture)), _colour_labels(planes, options))
    labels, split, merged, square_px = (_as_published if options.published else _improved)(picture, features, options)
    if (picture == picture[0, 0]).all():
        labels = np.zeros_like(labels)
    order = np.argsort(-np.bincount(labels.ravel()), kind="stable")
    return Segmentation(np.argsort(order).astype(np.int32).take(labels), planes, features, split, merged, square_px)


_Stages = tuple[np.ndarray, np.ndarray, np.ndarray, int]


def _colour_labels(planes: np.ndarray, options: Options) -> np.ndarray:
    colours = 10 if options.published else 30
    samples = colour_samples(planes)
    if options.colour == "kmeans":
        return label_colours(planes, learn_palette(samples, colours))
    from inspection.vision.ctex.mixture import label_by_mixture  # scikit-learn takes a second to import.

    return label_by_mixture(planes, samples, colours)


def _as_published(picture: np.ndarray, features: Features, options: Options) -> _Stages:
    settings = Settings(
        block_px=16 if min(picture.shape[:2]) < 200 else max(32, grid_px(picture.shape, 16)),
        split_threshold=0.05,
        merge_threshold=options.threshold,
        regions=options.regions,
        window_px=11,
        cues=options.cues,
        published=True,
    )
    blocks = segmentation.split_and_merge(features, settings, np.ones(picture.shape[:2], np.bool_))
    return segmentation.segment(features, settings), blocks.leaves, blocks.regions, settings.block_px


def _improved(picture: np.ndarray, features: Features, options: Options) -> _Stages:
    cell_px = max(2, grid_px(picture.shape, _CELLS_ACROSS))
    description = describe(to_grey(picture), features.texture, features.colour, options.cues, cell_px)
    blocks = description.blocks
    check_regions(options.regions, int(blocks.max()) + 1, cell_px * CELLS_A_BLOCK)
    merged = _form_regions(description, options)
    labels = sharpen(merged, description)
    if len(np.unique(labels[::cell_px, ::cell_px])) <= merged.max() and options.regions:
        labels = to_pixels(merged, cell_px, labels.shape)  # More were asked for than the picture's borders support.
    if options.regions == 2 and options.cues != "texture":
        labels = prefer_figure(picture, labels)
    return labels, blocks, merged, cell_px


def _form_regions(description: Description, options: Options) -> np.ndarray:
    """Merge part of the way, free the regions from the grid of blocks, and only then make the merges that matter."""
    wanted = options.regions or 1
    threshold = np.inf if options.regions else options.threshold
    labels = description.blocks
    for regions, limit in ((2 * wanted + 6 if options.regions else 32, 1.5 * threshold), (wanted, threshold)):
        labels = merge_cells(labels, description, regions, limit)
        contested = pieces(compete_for_cells(labels, description))
        labels = contested if contested.max() + 1 >= wanted else labels
    return merge_cells(labels, description, wanted, threshold)
