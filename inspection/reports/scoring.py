"""Scoring one labelled slate. This runs in a worker."""

from dataclasses import dataclass, replace

import numpy as np

from acquisition.errors import AcquisitionError
from acquisition.image import Image
from grading.accuracy import Overlap
from grading.verdict import Inspection, Verdict
from inspection.inspector import inspect
from inspection.kinds import outline_of
from inspection.recipe import pixel_digest
from inspection.reports import pictures
from inspection.reports.labelled import Labelled
from inspection.reports.regrading import RecipeRef, read_any
from inspection.reports.truth import defect_meant, filled, located, true_mask


@dataclass(frozen=True)
class Scored:
    """A labelled slate, and what inspection made of it."""

    slate: Labelled
    inspection: Inspection

    digest: str = ""
    """Of its pixels, where they were read."""

    overlap: Overlap | None = None
    """Of the outlines with the labelled defect, where its extent is known."""

    named: str | None = None
    """The plant's kind that was given to the labelled defect, if that was found and named."""

    mask_problem: str = ""
    views: tuple[str, ...] = ()
    """Pictures, if the verdict is wrong."""

    @property
    def failed(self) -> bool:
        return self.inspection.verdict == Verdict.FAIL

    @property
    def inspected(self) -> bool:
        return self.inspection.verdict != Verdict.UNINSPECTED

    @property
    def wrong(self) -> bool:
        return self.inspected and self.failed != self.slate.defective


def score(recipe: RecipeRef | None, slate: Labelled) -> Scored:
    """Inspect a slate with a recipe or, given none, take its recorded result."""
    recorded = slate.recorded.inspection if slate.recorded and recipe is None else None
    if recorded and not slate.defective and recorded.verdict != Verdict.FAIL:
        return Scored(slate, recorded)  # There is nothing to compare or to show, so its image is not needed.
    try:
        image = read_any(slate.path)
    except AcquisitionError as error:
        return Scored(slate, recorded or Inspection.uninspected(str(error)))
    inspection = inspect(image, recipe.load()) if recipe else recorded
    assert inspection is not None, "a slate with no record needs a recipe"
    scored = Scored(slate, inspection, pixel_digest(image))
    try:
        truth = true_mask(slate, image.pixels.shape) if slate.defective else None
    except AcquisitionError as error:
        truth, scored = None, replace(scored, mask_problem=str(error))
    return _compared(scored, image, truth)


def _compared(scored: Scored, image: Image, truth: np.ndarray | None) -> Scored:
    inspection, shape = scored.inspection, image.pixels.shape
    if truth is not None:
        scored = replace(scored, overlap=Overlap.of(filled(map(outline_of, located(inspection)), shape), truth))
    if scored.slate.kind and (defect := defect_meant(scored.slate, inspection, truth, shape)):
        scored = replace(scored, named=defect.plant_kind)
    if scored.wrong:
        shown = inspection if truth is None else pictures.as_inspection(truth)
        scored = replace(scored, views=pictures.views(image, shown))
    return scored
