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


def describe_defects(image: Image, inspection: Inspection, defects: Sequence[Defect]) -> np.ndarray:
    """The classifier's input: (defects, features)."""
    slate = np.array(inspection.corners) if inspection.corners else None
    looks = [appearance.describe(image.pixels, np.array(outline_of(defect)), slate) for defect in defects]
    flags = [[defect.kind == kind for kind in _FLAGGED_KINDS] for defect in defects]
    return np.hstack([looks, flags], dtype=np.float32)


def outline_of(defect: Defect) -> Outline:
    """The defect's outline, or its box where it has none."""
    return defect.outline or box_outline(defect.x, defect.y, defect.width, defect.height)


def box_outline(left: int, top: int, width: int, height: int) -> Outline:
    """A box as a polygon through its outermost pixels."""
    right, bottom = left + max(width - 1, 0), top + max(height - 1, 0)
    return (left, top), (right, top), (right, bottom), (left, bottom)


def learn_kinds(features: np.ndarray, names: Sequence[str]) -> dict[str, np.ndarray]:
    """The arrays that a recipe keeps, from `describe_defects` and each defect's name."""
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
