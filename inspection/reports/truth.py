"""Comparing what inspection outlined with where a labelled defect truly is."""

from collections.abc import Iterable

import cv2
import numpy as np

from acquisition.errors import AcquisitionError
from acquisition.files import read_image
from grading.verdict import Defect, Inspection
from inspection.kinds import MEASURED_KINDS, Outline, outline_of
from inspection.reports.labelled import Labelled


def true_mask(slate: Labelled, shape: tuple[int, ...]) -> np.ndarray | None:
    """The defect's pixels as booleans, or None if none are marked. Raises AcquisitionError for an unusable mask."""
    if slate.mask is None:
        return filled([slate.outline], shape) if slate.outline else None
    pixels = read_image(slate.mask).pixels
    if pixels.shape[:2] != shape[:2]:
        raise AcquisitionError(
            f"{slate.mask}: is {pixels.shape[1]} x {pixels.shape[0]} px, but its image is {shape[1]} x {shape[0]}"
        )
    level = pixels if pixels.ndim == 2 else pixels.max(axis=2)
    mask = level > level.max() // 2  # Suits 0 and 1, 0 and 255, and a mask with smoothed borders.
    return mask if mask.any() else None


def filled(outlines: Iterable[Outline], shape: tuple[int, ...]) -> np.ndarray:
    """The pixels within any of the outlines, as booleans."""
    mask = np.zeros(shape[:2], np.uint8)
    for outline in outlines:  # One at a time, since polygons that overlap in one call cancel out.
        cv2.fillPoly(mask, [np.array(outline, np.int32)], 1)
    return mask.view(bool)


def located(inspection: Inspection) -> list[Defect]:
    """The defects that have a place on the slate, worst first."""
    return [defect for defect in inspection.defects if defect.kind not in MEASURED_KINDS]


def defect_meant(
    slate: Labelled, inspection: Inspection, truth: np.ndarray | None, shape: tuple[int, ...]
) -> Defect | None:
    """The defect that the slate's label describes: the worst at the labelled place, or with no place, the worst."""
    place = filled([slate.place], shape) if slate.place else truth
    for defect in located(inspection):
        if place is None or (place & filled([outline_of(defect)], shape)).any():
            return defect
    return None
