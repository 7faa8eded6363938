"""Everything that is normal passes, and everything that is wrong fails, on a colour rig and on a mono one."""

import numpy as np
import pytest

from acquisition.image import Image
from acquisition.simulator.defects import KINDS
from acquisition.simulator.odd_cases import ODD_FRAMES
from acquisition.simulator.render import render
from acquisition.simulator.scenes import SCENES
from inspection.inspector import inspect
from tests.inspection.scenes import outlined, recipe_for

pytestmark = pytest.mark.parametrize("name", ["small", "small-mono"])

NORMAL = [
    {"skew_deg": 10},
    {"skew_deg": -10},
    {"skew_deg": 0},
    {"across": -1, "along": 1},
    {"across": 1, "along": -1},
    {"turned": True},
    {"turned": False},
    {"brightness": 0.07},
    {"brightness": -0.07},
    {"bow": 0.15, "bow_ramp": 1},
    {"bow": -0.15, "bow_ramp": 0},
    {"vibration": 0.015},
    {"grain": 0.1},
    {"grain": -0.1},
    {"mottle": 0.02},
    {"roughness_mm": 0.1},
    {"hole_offset_mm": 2},
    {"dust": 6, "dust_mm2": (0.2, 0.249)},
    {"size_error_mm": (2.9, -2.9)},
    {"crumbs": 8},
    {"batch": 5},
    {"batch": 6},
]


def inspected(name, seed, **forced):
    sample = render(SCENES[name], (32, seed), **forced)
    return sample, inspect(sample.image, recipe_for(name))


@pytest.mark.parametrize("forced", NORMAL, ids=str)
def test_normal_variation_passes(name, forced):
    _, inspection = inspected(name, NORMAL.index(forced), **forced)
    assert (inspection.verdict, inspection.defects) == ("pass", ())
    assert 0 < inspection.score <= 1


@pytest.mark.parametrize("place", ["face", "edge", "hole"])
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "incomplete_slate"])
def test_a_defect_fails_and_is_outlined_where_it_lies(name, kind, place):
    area, contrast = np.sqrt(np.prod(KINDS[kind].area_mm2)), np.mean(KINDS[kind].contrast)
    sample, inspection = inspected(name, len(kind), defect=kind, place=place, area_mm2=area, contrast=contrast)
    assert inspection.verdict == "fail"
    assert inspection.score == inspection.defects[0].score > 1
    assert outlined(inspection, sample.mask.shape)[sample.mask].mean() > 0.25


@pytest.mark.parametrize("seed", range(6))
def test_the_smallest_missing_piece_fails(name, seed):
    sample, inspection = inspected(name, seed, defect="incomplete_slate", area_mm2=10)
    assert "edge" in [defect.kind for defect in inspection.defects]
    assert outlined(inspection, sample.mask.shape)[sample.mask].mean() > 0.5


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["debris", "no_paint"])
def test_one_square_millimetre_is_found(name, kind, seed):
    sample, inspection = inspected(name, seed, defect=kind, area_mm2=1, place="face")
    assert outlined(inspection, sample.mask.shape)[sample.mask].any()


@pytest.mark.parametrize(
    ("case", "kinds"),
    [
        ("band", {"line", "dark spot", "bright patch"}),
        ("streak", {"line"}),
        ("missing_hole", {"hole"}),
        ("extra_hole", {"hole"}),
        ("wrong_size", {"size"}),
        ("wrong_shade", {"shade"}),
        ("wrong_texture", {"texture"}),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_an_odd_slate_fails_for_its_reason(name, case, kinds, seed):
    _, inspection = inspected(name, seed, defect=case)
    assert inspection.verdict == "fail"
    assert kinds & {defect.kind for defect in inspection.defects}


@pytest.mark.parametrize("case", ["band", "streak"])
def test_flattening_does_not_erase_a_faint_stripe_along_the_frames_own_rows_or_columns(name, case):
    for across in (-1, 0, 1):
        assert inspected(name, 3, defect=case, contrast=-0.1, skew_deg=0, across=across)[1].verdict == "fail"


def test_the_wrong_colour_fails_and_a_picture_of_the_other_kind_is_not_inspected(name):
    picture = render(SCENES["small"], 1, defect="wrong_colour").image
    if name == "small":
        assert [defect.kind for defect in inspect(picture, recipe_for(name)).defects] == ["shade"]
        picture = Image(picture.pixels[..., 1], 8)
    assert "but the recipe is for" in inspect(picture, recipe_for(name)).cause


@pytest.mark.parametrize("case", ODD_FRAMES)
@pytest.mark.parametrize("seed", range(4))
def test_an_odd_frame_never_passes(name, case, seed):
    _, inspection = inspected(name, seed, defect=case)
    assert inspection.verdict != "pass"
    causes = {"empty_belt": "no slate", "cut_off": "cut off", "black": "black", "saturated": "saturated"}
    if case in causes:
        assert causes[case] in inspection.cause
        assert (inspection.score, inspection.defects) == (None, ())


def test_measurements_and_corners_are_true(name):
    sample, inspection = inspected(name, 1, skew_deg=-7, turned=False, brightness=0.06, size_error_mm=(1, -2))
    found = inspection.measurements
    assert (found["width_mm"], found["length_mm"]) == pytest.approx(sample.truth.size_mm, abs=0.15)
    assert found["skew_deg"] == pytest.approx(-7, abs=0.05)
    assert found["squareness_deg"] < 0.15
    assert found["holes"] == len(sample.truth.holes_px)
    assert found["shade"] == pytest.approx(1.06, abs=0.03)
    assert found["belt_level"] == pytest.approx(1, abs=0.03)
    apart = np.linalg.norm(np.array(inspection.corners)[:, None] - sample.truth.corners_px, axis=2)
    assert apart.min(axis=1).max() < 0.7


def test_a_sharp_patch_has_a_true_outline_and_area(name):
    sample, inspection = inspected(name, 2, defect="no_paint", area_mm2=30, place="face")
    (defect,) = inspection.defects
    found = outlined(inspection, sample.mask.shape)
    assert defect.kind == "bright patch"
    assert (found & sample.mask).sum() / (found | sample.mask).sum() > 0.85
    assert defect.area_mm2 == pytest.approx(sample.truth.area_mm2, rel=0.2)
