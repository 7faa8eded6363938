"""The promises of `inspect`."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acquisition.image import Image
from acquisition.simulator.defects import DEFECT_KINDS
from acquisition.simulator.render import render
from acquisition.simulator.scenes import SCENES
from grading.limits import Limits, Zone
from grading.references import summarise
from inspection.inspector import examine_with, explain, inspect
from inspection.vision import kernels
from tests.inspection.scenes import recipe_for

SMALL = SCENES["small"]


@pytest.fixture
def recipe():
    return recipe_for("small")


@pytest.fixture
def threads():
    before = kernels.thread_count()
    yield kernels.use_threads
    kernels.use_threads(before)


def test_the_result_does_not_depend_on_threads_or_on_what_came_before(recipe, threads):
    images = [render(SMALL, seed, defect=kind).image for seed, kind in enumerate((None, *DEFECT_KINDS))]
    threads(1)
    alone = [inspect(image, recipe) for image in images]
    threads(5)
    with ThreadPoolExecutor(3) as callers:
        assert list(callers.map(lambda image: inspect(image, recipe), images[::-1])) == alone[::-1]


def test_the_same_picture_in_another_layout_or_depth_gets_the_same_result(recipe):
    image = render(SMALL, 1, defect="debris", area_mm2=5).image
    expected = inspect(image, recipe)
    assert inspect(Image(np.asfortranarray(image.pixels)), recipe) == expected
    wide = inspect(Image(image.pixels.astype(np.uint16) * 257), recipe)
    assert wide.score == pytest.approx(expected.score, rel=1e-5)
    assert wide.defects[0].outline == expected.defects[0].outline


def test_a_sixteen_bit_picture_takes_the_recipes_depth_and_never_a_guess():
    recipe, image = recipe_for("small-mono"), render(SCENES["small-mono"], 1).image
    assert inspect(Image(image.pixels), recipe).verdict == "pass"
    assert inspect(Image(image.pixels, bits=16), recipe).verdict != "pass"
    assert "more than 12 bits" in inspect(Image(image.pixels << 4), recipe).cause


def test_an_acquisition_fault_is_the_cause(recipe):
    inspection = inspect(replace(render(SMALL, 1).image, faults=("3 lines were lost",)), recipe)
    assert (inspection.verdict, inspection.cause, inspection.score) == ("uninspected", "3 lines were lost", None)


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (np.full((700, 512, 3), np.nan, np.float32), "float32"),
        (np.zeros((700, 512, 4), np.uint8), "not 8 or 16 bit mono or RGB"),
        (np.full((700, 500, 3), 90, np.uint8), "500 px wide"),
        (np.full((1, 512, 3), 90, np.uint8), "at least 32"),
        (np.zeros((0, 512, 3), np.uint8), "at least 32"),
    ],
)
def test_a_picture_that_does_not_fit_is_uninspected(recipe, pixels, cause):
    assert cause in inspect(Image(pixels), recipe).cause


@pytest.mark.parametrize("part", ["centre", "spread"])
def test_a_nan_never_passes(recipe, part):
    table = getattr(recipe.learnt.references, part).copy()
    table[0, 7] = np.nan
    learnt = replace(recipe.learnt, references=replace(recipe.learnt.references, **{part: table}))
    inspection = inspect(render(SMALL, 1).image, replace(recipe, learnt=learnt))
    assert "not a number" in inspection.cause


def test_glare_never_passes_however_lax_the_limits(recipe):
    lax = replace(recipe, limits=Limits(sensitivity=0.1, smallest_defect_mm2=5000))
    inspection = inspect(render(SMALL, 1, defect="glare", area_mm2=60).image, lax)
    assert inspection.cause.startswith("glare")


@given(st.integers(0, 2**32), st.integers(0, 700), st.integers(0, 500), st.integers(12, 700), st.integers(12, 500))
def test_no_blot_on_a_slate_passes_or_breaks_inspection(seed, top, left, height, width):
    sample = render(SMALL, 1, skew_deg=4)
    pixels, box = sample.image.pixels.copy(), np.s_[top : top + height, left : left + width]
    pixels[box] = np.random.default_rng(seed).choice([0, 25, 110, 255])
    inspection = inspect(Image(pixels, 8), recipe_for("small"))
    assert "inspection failed" not in (inspection.cause or "")
    assert (inspection.verdict == "fail") == (inspection.score is not None and inspection.score > 1)
    assert bool(inspection.defects) == (inspection.verdict == "fail")
    paint = sample.image.pixels[box][..., 1] < 85
    if paint.sum() > 100:
        assert inspection.verdict != "pass"


@pytest.mark.parametrize("kind", [None, *DEFECT_KINDS])
def test_keeping_only_strips_gives_the_score_of_every_channel_in_every_cell(recipe, kind):
    image = render(SMALL, 4, defect=kind).image
    short_cut = inspect(image, recipe).measurements["surface_score"]
    evidence = examine_with(image, recipe).evidence
    every = np.arange(len(evidence.channels))
    scores = recipe.learnt.references.box_scores(evidence.in_cells(every), summarise(evidence.strips), every)
    assert short_cut == pytest.approx(scores.max(), rel=1e-5)


def test_a_slate_covered_in_marks_lists_a_bounded_number(recipe):
    pixels = render(SMALL, 1, skew_deg=0, across=0, along=0).image.pixels.copy()
    for y in range(80, 620, 18):
        for x in range(90, 420, 18):
            pixels[y : y + 5, x : x + 5] //= 3
    inspection = inspect(Image(pixels, 8), recipe)
    assert inspection.verdict == "fail"
    assert 0 < len(inspection.defects) <= 200


def test_explain_shows_the_region_and_the_evidence_on_the_defect(recipe):
    sample = render(SMALL, 2, defect="no_paint", area_mm2=20, skew_deg=9, place="face")
    explanation = explain(sample.image, recipe)
    assert explanation.inspection == inspect(sample.image, recipe)
    assert (explanation.regions[sample.mask] == 1).mean() > 0.9
    assert explanation.evidence[sample.mask].min() > 1
    assert 0 < np.median(explanation.evidence) < 1
    assert explanation.evidence[0, 0] == 0


class TestLimits:
    def marked(self, along, **forced):
        """A slate with a speck of 8 mm², `along` pixels from the frame's top."""
        pixels = render(SMALL, 1, skew_deg=0, across=0, along=0, **forced).image.pixels.copy()
        pixels[along : along + 12, 250:262] //= 2
        return Image(pixels, 8)

    def verdict(self, image, name="small", **limits):
        return inspect(image, replace(recipe_for(name), limits=Limits(**limits))).verdict

    def test_sensitivity_multiplies_the_score(self, recipe):
        image = render(SMALL, 1).image
        keener = replace(recipe, limits=Limits(sensitivity=1.1))
        assert inspect(image, keener).score == pytest.approx(1.1 * inspect(image, recipe).score)
        assert self.verdict(image, sensitivity=2) == "fail"

    def test_the_smallest_defect(self):
        assert self.verdict(self.marked(150), smallest_defect_mm2=5) == "fail"
        assert self.verdict(self.marked(150), smallest_defect_mm2=12) == "pass"

    def test_dust_fails_once_the_limit_is_under_its_size(self):
        pixels = render(SMALL, 1, dust=0).image.pixels.copy()
        pixels[350:352, 250:252] = 200
        assert self.verdict(Image(pixels, 8)) == "pass"
        assert self.verdict(Image(pixels, 8), smallest_defect_mm2=0.05) == "fail"

    def test_size_shade_and_hole_tolerances(self):
        image = render(SMALL, 1, size_error_mm=(0, 2.5), brightness=0.07, hole_offset_mm=2).image
        assert self.verdict(image) == "pass"
        for tighter in ({"size_tolerance_mm": 1}, {"shade_tolerance_percent": 3}, {"hole_tolerance_mm": 1}):
            assert self.verdict(image, **tighter) == "fail"

    @pytest.mark.parametrize("turned", [False, True])
    def test_a_zone_is_measured_from_the_end_farther_from_the_holes(self, turned):
        zones = [Zone(from_mm=60, to_mm=140, smallest_defect_mm2=50)]
        head, tail = (550, 150) if turned else (150, 550)
        assert self.verdict(self.marked(head, turned=turned), zones=zones) == "pass"
        assert self.verdict(self.marked(tail, turned=turned), zones=zones) == "fail"
