"""The accuracy report's figures, from scored slates."""

import bisect
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

import numpy as np

from grading import accuracy
from grading.accuracy import Rate
from grading.kinds import UNKNOWN
from inspection.reports.scoring import Scored

SENSITIVITY_STEPS = (0.5, 0.7, 0.8, 0.9, 1.0, 1.05, 1.1, 1.15, 1.25, 1.35, 1.5, 2.0)
"""Multiples of the sensitivity in force."""
SIZES_MM2 = (2, 10, 50, 200)
SIZES_PX = (30, 200, 1000, 4000)
_NOT_SURFACE = frozenset({"size", "shade", "hole", "edge"})


@dataclass(frozen=True)
class Tally:
    """Labelled slates by verdict. Uninspected slates are in neither rate."""

    misses: Rate
    false_rejects: Rate
    uninspected_good: int
    uninspected_defective: int

    @classmethod
    def of(cls, scored: Sequence[Scored]) -> "Tally":
        sides = [[one for one in scored if one.slate.defective == side] for side in (True, False)]
        rates = [Rate(sum(one.wrong for one in side), sum(one.inspected for one in side)) for side in sides]
        return cls(rates[0], rates[1], len(sides[1]) - rates[1].total, len(sides[0]) - rates[0].total)

    @property
    def uninspected(self) -> int:
        return self.uninspected_good + self.uninspected_defective

    @property
    def right(self) -> Rate:
        total = self.misses.total + self.false_rejects.total
        return Rate(total - self.misses.count - self.false_rejects.count, total)

    @property
    def kappa(self) -> float | None:
        good, defective = self.false_rejects, self.misses
        return accuracy.kappa(
            [[good.total - good.count, good.count], [defective.count, defective.total - defective.count]]
        )


def scores(scored: Sequence[Scored], *, defective: bool) -> np.ndarray:
    """The scores of the inspected slates with that label."""
    return np.array(
        [one.inspection.score for one in scored if one.inspected and one.slate.defective == defective], float
    )


def sensitivity_costs(scored: Sequence[Scored]) -> list[tuple[float, Rate, Rate]]:
    """For each of SENSITIVITY_STEPS, the misses and the false rejects that it would give."""
    good, defective = (
        np.array([_scaling_score(one) for one in scored if one.inspected and one.slate.defective == side])
        for side in (False, True)
    )
    thresholds = 1 / np.array(SENSITIVITY_STEPS)
    found, rejected = (accuracy.count_over(side, thresholds).tolist() for side in (defective, good))
    return [
        (step, Rate(defective.size - over, defective.size), Rate(wrongly, good.size))
        for step, over, wrongly in zip(SENSITIVITY_STEPS, found, rejected, strict=True)
    ]


def _scaling_score(scored: Scored) -> float:
    """The score that sensitivity multiplies; infinite for a slate that fails whatever the sensitivity."""
    inspection = scored.inspection
    whole = inspection.score or 0.0
    surface = inspection.measurements.get("surface_score", whole)
    fixed = whole > max(surface, 1) or any(defect.kind in _NOT_SURFACE for defect in inspection.defects)
    return math.inf if fixed else surface


@dataclass(frozen=True)
class Detection:
    """How one group of defective slates fared."""

    found: Rate
    in_place: Rate
    """Of the found slates whose defect's extent is known, those with an outline on it."""
    precision: float | None
    recall: float | None
    """Both are means over the slates that have an outline and a known extent, so a speck counts as a patch does."""

    @classmethod
    def of(cls, scored: Sequence[Scored]) -> "Detection":
        overlaps = [one.overlap for one in scored if one.overlap and one.overlap.outlined]
        return cls(
            Rate(sum(one.failed for one in scored), len(scored)),
            Rate(sum(overlap.both > 0 for overlap in overlaps), len(overlaps)),
            fmean(overlap.precision or 0 for overlap in overlaps) if overlaps else None,
            fmean(overlap.recall or 0 for overlap in overlaps) if overlaps else None,
        )


def by_kind(defective: Sequence[Scored]) -> dict[str, Detection]:
    """Detection for each labelled kind."""
    groups = defaultdict(list)
    for one in defective:
        groups[one.slate.kind or "not named"].append(one)
    return {kind: Detection.of(groups[kind]) for kind in sorted(groups)}


def by_size(defective: Sequence[Scored], mm_per_pixel: tuple[float, float] | None) -> dict[str, Detection]:
    """Detection by the defect's true area, where that is known."""
    limits, unit, per_pixel = (SIZES_MM2, "mm²", math.prod(mm_per_pixel)) if mm_per_pixel else (SIZES_PX, "px", 1.0)
    names = [f"under {limits[0]}", *(f"{low:,} to {high:,}" for low, high in pairwise(limits)), f"over {limits[-1]:,}"]
    groups = defaultdict(list)
    for one in defective:
        if one.overlap:
            groups[bisect.bisect(limits, one.overlap.true * per_pixel)].append(one)
    return {f"{names[index]} {unit}": Detection.of(groups[index]) for index in sorted(groups)}


@dataclass(frozen=True)
class Naming:
    """The kind classifier's confusion matrix."""

    columns: list[str]
    rows: dict[str, list[int]]
    right: Rate
    """Among defects of the kinds that were learnt. "unknown" is not right."""
    trained_on: int
    """Slates that were left out, since the classifier learnt from them."""


def naming(defective: Sequence[Scored], learnt: Sequence[str], trained_on: Collection[str]) -> Naming | None:
    """Compare the kinds given with the kinds labelled; None if none was given."""
    named = [one for one in defective if one.named]
    if not named:
        return None
    pairs = [(one.slate.kind, one.named or UNKNOWN) for one in named if one.digest not in trained_on]
    columns = [*sorted({*learnt, *(given for _, given in pairs)} - {UNKNOWN}), UNKNOWN]
    labelled = sorted({true for true, _ in pairs}, key=lambda kind: (kind not in columns, kind))
    counts = Counter(pairs)
    judged = [true == given for true, given in pairs if true in learnt or not learnt]
    rows = {true: [counts[true, given] for given in columns] for true in labelled}
    return Naming(columns, rows, Rate(sum(judged), len(judged)), len(named) - len(pairs))
