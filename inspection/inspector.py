"""The one function that decides."""

import logging
import time
from dataclasses import dataclass, replace

import cv2
import numpy as np

from acquisition.files import read_image
from acquisition.image import Image
from grading.verdict import Inspection
from inspection.examine import Examination, examine, samples_of
from inspection.judge import Comparison, compare, judge
from inspection.kinds import name_kinds
from inspection.recipe import Recipe
from inspection.vision.errors import PictureError
from inspection.vision.outlines import outline_defects

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Explanation:
    """A result with the layers behind it, each the size of the input."""

    inspection: Inspection

    regions: np.ndarray
    """int32: the number of the defect that each pixel lies in, from 1, or 0 for sound surface and belt."""

    evidence: np.ndarray
    """float32: the score of each pixel's cell, where 1 is the limit; 0 off the slate."""


def inspect(image: Image, recipe: Recipe) -> Inspection:
    """Pass or fail one slate. Whatever goes wrong, the result is `uninspected` with its cause.

    The same image and recipe give the same result on any number of threads, and several threads may call at once.
    """
    started = time.perf_counter()
    try:
        inspection = _inspect(image, recipe)
    except PictureError as error:
        inspection = Inspection.uninspected(str(error))
    except Exception as error:
        _log.exception("inspection failed")
        inspection = Inspection.uninspected(f"inspection failed: {type(error).__name__}: {error}")
    return replace(inspection, ms=1000 * (time.perf_counter() - started))


def _inspect(image: Image, recipe: Recipe) -> Inspection:
    seen = examine_with(image, recipe)
    comparison = compare(seen, recipe)
    regions = outline_defects(seen.surface, seen.evidence, recipe.learnt.palette, comparison.suspects)
    inspection = judge(seen, comparison, regions, recipe)
    return name_kinds(image, inspection, recipe.kinds) if recipe.kinds else inspection


def examine_with(image: Image, recipe: Recipe) -> Examination:
    """Locate, flatten and measure an image as the recipe says. Raises PictureError."""
    samples = samples_of(image, recipe.bits)
    if samples.pixels.shape[2] != recipe.channels:
        raise PictureError(
            "the image is mono, but the recipe is for colour"
            if recipe.channels == 3
            else "the image is in colour, but the recipe is for mono"
        )
    learnt = recipe.learnt
    return examine(samples, recipe.lighting, learnt.holes, learnt.palette, recipe.dust_px)


def explain(image: Image, recipe: Recipe) -> Explanation:
    """Inspect, and also return where the evidence and the regions lie."""
    inspection = inspect(image, recipe)
    regions = np.zeros(image.pixels.shape[:2], np.int32)
    evidence = np.zeros(regions.shape, np.float32)
    for number, defect in reversed(list(enumerate(inspection.defects, 1))):
        cv2.fillPoly(regions, [np.array(defect.outline, np.int32)], number)
    if inspection.score is not None:
        seen = examine_with(image, recipe)
        _spread_cells(compare(seen, recipe, every_channel=True), seen, evidence)
    return Explanation(inspection, regions, evidence)


def _spread_cells(comparison: Comparison, seen: Examination, out: np.ndarray) -> None:
    place, scores = seen.slate.placement, comparison.suspects.scores
    grid = seen.evidence.cells
    upright = scores.astype(np.float32).repeat(np.diff(grid.rows), axis=0).repeat(np.diff(grid.columns), axis=1)
    origin, across, along = place.to_frame(np.array([(0.0, 0.0), (1, 0), (0, 1)]))
    cv2.warpAffine(upright, np.column_stack([across - origin, along - origin, origin]), out.shape[::-1], dst=out)


def warm_up(recipe: Recipe) -> None:
    """Compile or load every kernel that this recipe needs, by inspecting a reference with marks drawn on it."""
    image = read_image(recipe.references[0], recipe.bits)
    pixels = image.pixels.copy()
    y, x = pixels.shape[0] // 2, pixels.shape[1] // 2
    for side, dx in ((2, -60), (8, 0), (48, 60)):
        pixels[y : y + side, max(x + dx, 0) : max(x + dx, 0) + side] //= 4
        inspect(replace(image, pixels=pixels), recipe)
