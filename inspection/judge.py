"""Holding a slate's measurements against its recipe: first cell by cell, then as a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from grading import whole
from grading.findings import Finding, plain_kind, polygon_area
from grading.quadrilateral import out_of_square_deg, size_of, skew_deg
from grading.references import References, summarise
from grading.shape import check_shape
from grading.verdict import Defect, Inspection, Verdict
from grading.zones import limits_along
from inspection.examine import Examination
from inspection.recipe import Recipe
from inspection.vision.evidence import Evidence
from inspection.vision.outlines import NEARLY, Region, Suspects

MOST_DEFECTS = 200
"""Listed for one slate, worst first."""

_MOST_MAPPED = 16  # Channels.
_FEW_PIXELS = 64  # So many may be saturated on any slate: glints on dust.
_OFF_CENTRE = 0.02  # Holes whose mean place is nearer the middle than this do not tell head from tail.


@dataclass(frozen=True, eq=False)
class Comparison:
    """A slate against its references and limits, before any outline is drawn."""

    suspects: Suspects

    smallest_px: np.ndarray
    """For each row of cells, the area under which a region passes."""

    findings: list[Finding]
    """Of its shape and its whole appearance."""


def compare(seen: Examination, recipe: Recipe, every_channel: bool = False) -> Comparison:
    """Score the slate's surface, its shape and its whole appearance.

    Only the channels that fail it are mapped cell by cell, unless `every_channel`.
    """
    learnt, rows = recipe.learnt, seen.evidence.cells.shape[0]
    findings = _whole_findings(seen, recipe)
    turned: tuple[bool, ...] = (False, True)
    length = seen.slate.placement.height * (recipe.setup.mm_per_pixel or (1, 1))[1]
    if seen.shape and learnt.outline:
        check = check_shape(seen.shape, learnt.outline, recipe.limits)
        findings, turned, length = findings + check.findings, check.turned, learnt.outline.size[1]
    sensitivity, smallest = limits_along(recipe.limits, length, rows, _tail_first(recipe, turned))

    suspects = _suspects(seen.evidence, learnt.references, sensitivity, every_channel)
    return Comparison(suspects, smallest / recipe.pixel_area, findings)


def _suspects(evidence: Evidence, references: References, sensitivity: np.ndarray, every_channel: bool) -> Suspects:
    """Score the strips, and then find which cells hold each strip's best evidence."""
    summary = summarise(evidence.strips)
    peaks = references.score(references.excess(summary)).max(axis=0)
    if not np.isfinite(peaks).all():
        raise FloatingPointError("a score is not a number")
    # Any other channel can neither fail a strip nor set the slate's score.
    telling = np.flatnonzero(peaks * sensitivity.max() >= 0.999 * min(1, peaks.max() * sensitivity.min()))
    by_strip = references.box_scores(evidence.strips[telling], summary, telling)
    strips = by_strip.max(axis=2) * sensitivity[:, None]
    failing = np.argwhere(strips > 1)[np.argsort(-strips[strips > 1], kind="stable")]
    worst_first = telling[by_strip.argmax(axis=2)[tuple(failing.T)]]
    mapped = list(range(len(peaks))) if every_channel else list(dict.fromkeys(worst_first.tolist()))[:_MOST_MAPPED]
    near = np.flatnonzero(peaks * sensitivity.max() > NEARLY).tolist()
    wide = [index for index in near if evidence.channels[index].search.is_wide_texture]
    if mapped and wide:  # It may outline a patch of which the others see only specks.
        mapped = list(dict.fromkeys([*mapped, max(wide, key=peaks.__getitem__)]))
    if not mapped:
        return Suspects(strips, np.zeros((*strips.shape, 0)), [])
    by_cell = references.box_scores(evidence.in_cells(mapped), summary, np.array(mapped))
    cells = np.maximum(
        by_cell.max(axis=2) * sensitivity[:, None], 0 if every_channel else strips[strips <= 1].max(initial=0)
    )
    starts = np.searchsorted(evidence.cells.columns, evidence.cells.in_strips().columns)
    for row, strip in failing:  # So no failing strip is lost, whichever channels were mapped.
        within = cells[row, starts[strip] : starts[strip + 1]]
        within[within.argmax()] = strips[row, strip]
    return Suspects(cells, by_cell, [evidence.channels[index] for index in mapped])


def judge(seen: Examination, comparison: Comparison, regions: Sequence[Region], recipe: Recipe) -> Inspection:
    """Give the verdict: fail if anything scores over 1, and pass only if all of the slate could be seen."""
    marks = [_surface_finding(region, seen, comparison, recipe) for region in regions]
    findings, cells = comparison.findings + marks, comparison.suspects.scores
    surface_score = float(np.max([cells[~(cells > 1)].max(initial=0), *(mark.score for mark in marks)]))
    score = float(np.max([surface_score, *(_ranked(finding.score) for finding in comparison.findings)]))
    if not np.isfinite(score):
        raise FloatingPointError("the score is not a number")
    measurements = _measurements(seen, recipe) | {"surface_score": surface_score}
    corners = tuple((x, y) for x, y in seen.slate.corners.tolist())
    if score <= 1 and seen.surface.tone.clipped > recipe.learnt.clipped + _FEW_PIXELS / seen.surface.lightness.size:
        cause = f"glare: {seen.surface.tone.clipped:.2%} of the slate is saturated"
        return Inspection(Verdict.UNINSPECTED, None, cause, (), measurements, corners)
    failing = sorted((finding for finding in findings if finding.score > 1), key=lambda finding: -finding.score)
    defects = tuple(_defect(finding, seen, recipe) for finding in _joined(failing[:MOST_DEFECTS]))
    return Inspection(Verdict.FAIL if score > 1 else Verdict.PASS, score, None, defects, measurements, corners)


def _ranked(score: float) -> float:
    """Half a tolerance is ordinary, and must not outrank a mark that nearly fails: the surface's scores start high."""
    return score if score > 1 else score**6


def _tail_first(recipe: Recipe, turned: Sequence[bool]) -> list[bool]:
    """The ways round that the slate may lie. Its tail is the end farther from the holes."""
    places = recipe.learnt.holes.places
    off_centre = places[:, 1].mean() - 0.5 if len(places) else 0.0
    return [bool(off_centre > 0) != way for way in turned] if abs(off_centre) > _OFF_CENTRE else [False, True]


def _whole_findings(seen: Examination, recipe: Recipe) -> list[Finding]:
    scores = recipe.learnt.appearance.scores(seen.whole, recipe.limits)
    corners, kinds = seen.slate.corners, np.array(whole.KINDS)
    area = polygon_area(corners)
    return [Finding(kind, float(scores[kinds == kind].max()), corners, area) for kind in dict.fromkeys(whole.KINDS)]


def _surface_finding(region: Region, seen: Examination, comparison: Comparison, recipe: Recipe) -> Finding:
    """A region as a finding. One under the smallest defect's area scores by its share of that."""
    place, holes = seen.slate.placement, recipe.learnt.holes
    first, last = (
        np.array([region.outline[:, 1].min(), region.outline[:, 1].max()]) * len(comparison.smallest_px) // place.height
    )
    smallest = comparison.smallest_px[min(first, len(comparison.smallest_px) - 1) : last + 1].min()
    # Dust was sized pixel by pixel and faded, so what is left over the limit is a defect however it was outlined.
    passes = smallest > max(recipe.dust_px, 1) and region.area_px < smallest
    like_a_hole = _is_like_a_hole(region, holes.level or -seen.slate.contrast, holes.radii)
    kind = plain_kind(
        elongation=region.elongation, lightness=region.lightness, by_texture=region.by_texture, like_a_hole=like_a_hole
    )
    outline = np.column_stack(place.pixels_in_frame(*region.outline.T))
    return Finding(kind, region.area_px / smallest if passes else region.score, outline, region.area_px)


def _is_like_a_hole(region: Region, level: float, radii: np.ndarray) -> bool:
    """Whether a region is round, shows the belt, and is about the size of the product's holes if it has any."""
    ratios = region.area_px / (np.pi * radii.prod(axis=1))
    is_the_size = ((ratios > 0.7) & (ratios < 1.4)).any() if len(radii) else region.area_px > 100
    is_round = region.roundness > 0.9 and region.elongation < 1.8
    return bool(is_the_size and is_round and abs(region.lightness - level) < 0.3 * abs(level))


def _joined(findings: Sequence[Finding]) -> list[Finding]:
    """Make one defect of a broken edge and the smaller findings that touch it: a missing corner shows on two sides."""
    kept = list(findings)
    for edge in sorted((one for one in findings if one.kind == "edge"), key=lambda one: -one.area_px):
        if edge in kept:
            parts = [one for one in kept if one.area_px <= edge.area_px and one.touches(edge)]
            sides = [one.outline for one in parts if one.kind == "edge"]
            outline = edge.outline if len(sides) == 1 else cv2.convexHull(np.vstack(sides).astype(np.float32))[:, 0]
            joined = replace(
                edge, score=max(one.score for one in parts), outline=outline, area_px=polygon_area(outline)
            )
            kept = [one for one in kept if one not in parts] + [joined]
    return sorted(kept, key=lambda one: -one.score)


def _defect(finding: Finding, seen: Examination, recipe: Recipe) -> Defect:
    height, width = seen.surface.tone.lightness.shape
    points = np.rint(finding.outline).clip(0, (width - 1, height - 1)).astype(np.int32)
    x, y, box_width, box_height = cv2.boundingRect(points)
    if len(points) > 24:
        points = cv2.approxPolyDP(points, max(0.5, max(box_width, box_height) / 400), closed=True)[:, 0]
    across, along = seen.slate.shares(np.array([x + box_width / 2, y + box_height / 2])).clip(0, 1).tolist()
    area_mm2 = float(finding.area_px * recipe.pixel_area) if recipe.setup.mm_per_pixel else None
    outline = tuple((px, py) for px, py in points.tolist())
    return Defect(finding.kind, x, y, box_width, box_height, area_mm2, float(finding.score), outline, across, along)


def _measurements(seen: Examination, recipe: Recipe) -> dict[str, float]:
    measurements = recipe.learnt.appearance.ratios(seen.whole)
    if seen.shape and (outline := recipe.learnt.outline):
        unit, corners = "mm" if recipe.setup.mm_per_pixel else "px", seen.shape.corners
        width, length = size_of(corners, outline.scale).tolist()
        measurements |= {
            f"length_{unit}": length,
            f"width_{unit}": width,
            "squareness_deg": out_of_square_deg(corners, outline.scale),
            "skew_deg": skew_deg(corners, outline.scale),
            "holes": float(np.isfinite(seen.shape.holes_found[:, 0]).sum()),
            "belt_level": seen.slate.belt_level,
        }
    return measurements
