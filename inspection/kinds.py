"""Giving defects the plant's own names. This comes after the verdict, and has no say in it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from acquisition.image import Image
from grading import kinds
from grading.verdict import Defect, Inspection
from inspection.vision import appearance

Outline = tuple[tuple[int, int], ...]
"""A closed polygon of (x, y), in the image's pixels."""

MOST_NAMED = 16
"""On a slate with more defects, the lesser ones are "unknown", so that a ruined slate does not miss its deadline."""

MEASURED_KINDS = frozenset({"size", "shade"})
"""These concern the whole slate and have no look of their own. Their plain kind is their name."""

_FLAGGED_KINDS = ("edge", "hole")

# A faint defect is often outlined in part, and a strong one with its surroundings. Each view is a scale, and a shift
# across and along the belt as shares of the outline's half size.
_VIEWS = ((1, 0, 0), (0.5, 0, 0.45), (0.5, 0, -0.45), (0.25, 0.4, 0), (1.5, 0, 0), (3, 0.8, 0))


def describe_defects(image: Image, inspection: Inspection, defects: Sequence[Defect]) -> np.ndarray:
    """The classifier's input: (defects, features)."""
    slate = np.array(inspection.corners) if inspection.corners else None
    looks = [appearance.describe(image.pixels, np.array(outline_of(defect)), slate) for defect in defects]
    flags = [[defect.kind == kind for kind in _FLAGGED_KINDS] for defect in defects]
    return np.hstack([looks, flags], dtype=np.float32)


def describe_example(image: Image, inspection: Inspection, defect: Defect) -> np.ndarray:
    """A defect to learn from, as it was outlined and as it might have been: (views, features)."""
    outline = np.array(outline_of(defect))
    half_size = np.ptp(outline, axis=0) / 2
    middle = outline.min(axis=0) + half_size
    moved = (np.rint(middle + (outline - middle) * scale + half_size * shift) for scale, *shift in _VIEWS)
    return describe_defects(image, inspection, [replace(defect, outline=tuple(map(tuple, view))) for view in moved])


def outline_of(defect: Defect) -> Outline:
    """The defect's outline, or its box where it has none."""
    return defect.outline or box_outline(defect.x, defect.y, defect.width, defect.height)


def box_outline(left: int, top: int, width: int, height: int) -> Outline:
    """A box as a polygon through its outermost pixels."""
    right, bottom = left + max(width - 1, 0), top + max(height - 1, 0)
    return (left, top), (right, top), (right, bottom), (left, bottom)


def learn_kinds(features: np.ndarray, names: Sequence[str]) -> dict[str, np.ndarray]:
    """The arrays that a recipe keeps, from each defect's `describe_example` and name."""
    return kinds.train(features, names) | {"version": np.array(appearance.VERSION)}


def name_kinds(image: Image, inspection: Inspection, arrays: kinds.Model) -> Inspection:
    """Fill in each defect's `plant_kind`, and change nothing else."""
    nameable = [index for index, defect in enumerate(inspection.defects) if defect.kind not in MEASURED_KINDS]
    names = dict.fromkeys(nameable, kinds.UNKNOWN)
    # Arrays learnt from another version's features would give confident, wrong names.
    if nameable and np.array_equal(arrays.get("version", 0), appearance.VERSION):
        worst = nameable[:MOST_NAMED]
        features = describe_defects(image, inspection, [inspection.defects[index] for index in worst])
        names.update(zip(worst, kinds.predict(arrays, features), strict=True))
    defects = (replace(defect, plant_kind=names.get(index)) for index, defect in enumerate(inspection.defects))
    return replace(inspection, defects=tuple(defects))
