from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.errors import AcquisitionError
from acquisition.simulator.defects import KINDS
from acquisition.simulator.noise import smooth_noise
from acquisition.simulator.odd_cases import odd_cases_of
from acquisition.simulator.render import empty_belt, render
from acquisition.simulator.scenes import SCENES
from acquisition.simulator.variation import draw_variation

SMALL = SCENES["small"]
PLAIN = {"skew_deg": 0, "across": 0, "along": 0, "brightness": 0, "bow": 0, "vibration": 0, "mottle": 0, "grain": 0}
PLAIN |= {"dust": 0, "crumbs": 0, "falloff": 0}


def grey(image):
    return image.pixels.reshape(*image.pixels.shape[:2], -1).mean(axis=2) / (2**image.bits - 1)


def change(seed, **options):
    """The defect's mask, and each pixel's relative change from the same slate without it."""
    sample = render(SMALL, seed, **options)
    return sample.mask, grey(sample.image) / grey(render(SMALL, seed).image) - 1


def test_a_seed_fixes_the_slate_and_grain_is_fresh():
    assert np.array_equal(render(SMALL, 1).image.pixels, render(SMALL, 1).image.pixels)
    first, second = (grey(render(SMALL, seed, **PLAIN).image)[80:200, 100:400] for seed in (1, 2))
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.1


def test_noise_is_standard_and_does_not_repeat():
    field = smooth_noise(np.random.default_rng(0), (512, 512), (1, 1))
    assert (field.mean(), field.std()) == pytest.approx((0, 1), abs=0.03)
    echoes = np.fft.irfft2(np.abs(np.fft.rfft2(field)) ** 2) / field.size
    assert np.abs(np.roll(echoes, (8, 8), (0, 1))[17:]).max() < 0.04


@pytest.mark.parametrize("name", SCENES)
def test_each_scene_has_its_format_level_and_grain(name):
    scene = SCENES[name]
    sample = render(scene, 0, **PLAIN)
    rig, pixels = scene.rig, sample.image.pixels
    assert pixels.shape == (rig.rows, rig.columns, 3)[: 2 if rig.channels == 1 else 3]
    assert (sample.image.bits, pixels.dtype) == (rig.bits, np.uint8 if rig.bits == 8 else np.uint16)
    row, column = rig.rows // 2, rig.columns // 2
    middle = grey(replace(sample.image, pixels=pixels[row - 80 : row + 80, column - 80 : column + 80]))
    assert middle.mean() == pytest.approx(np.mean(scene.product.paint), rel=0.03)
    assert 0.04 < middle.std() / middle.mean() < 0.075
    assert not sample.mask.any()


@settings(derandomize=True, deadline=None, max_examples=20, database=None)
@given(st.sampled_from([-10, 10]) | st.floats(-10, 10), st.sampled_from([-1, 1]), st.sampled_from([-1, 1]))
def test_a_good_slate_is_whole_and_where_the_truth_says(skew_deg, across, along):
    options = PLAIN | {"skew_deg": skew_deg, "across": across, "along": along, "size_error_mm": (1, 1)}
    sample = render(SMALL, 3, **options)
    slate = grey(sample.image) < 0.44
    assert not slate[[0, -1]].any() and not slate[:, [0, -1]].any()
    assert slate.sum() * 0.23**2 == pytest.approx(91 * 141 - 2 * np.pi * 2.25**2, rel=0.003)
    assert np.argwhere(slate).mean(axis=0)[::-1] == pytest.approx(sample.truth.corners_px.mean(axis=0), abs=0.5)
    assert not any(slate[round(row), round(column)] for column, row in sample.truth.holes_px)


def test_variation_fills_its_ranges_and_batches_stay_inside_them():
    rng = np.random.default_rng(0)
    drawn = {batch: [draw_variation(rng, SMALL.rig, 1e4, batch) for _ in range(200)] for batch in range(6)}
    for name, limit in {"skew_deg": 10, "brightness": 0.07, "bow": 0.15, "grain": 0.1}.items():
        values = np.array([[getattr(each, name) for each in batch] for batch in drawn.values()])
        assert np.abs(values).max() <= limit
        assert np.ptp(values[0]) > 1.9 * limit
    assert np.ptp([np.mean([each.brightness for each in batch]) for batch in drawn.values()]) > 0.03


def test_bow_falloff_and_lamp_have_their_stated_strength():
    def over_plain(**options):
        return grey(render(SMALL, 0, **PLAIN | options).image) / grey(render(SMALL, 0, **PLAIN).image)

    ends = over_plain(bow=0.15, bow_ramp=1)[[55, 648], 100:400].mean(axis=1)
    assert sorted(ends) == pytest.approx([0.85, 1.15], abs=0.01)
    assert over_plain(falloff=0.3)[:, [0, 256, -1]].mean(axis=0) == pytest.approx([0.7, 1, 0.7], abs=0.01)
    assert over_plain(lamp=0.8).mean() == pytest.approx(0.8, abs=0.01)


def test_column_gains_belong_to_the_rig():
    first, second = (np.diff(grey(empty_belt(SMALL, 1500, seed)).mean(axis=0)) for seed in (1, 2))
    assert np.corrcoef(first, second)[0, 1] > 0.95


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("end", [0, 1])
def test_the_faintest_of_each_kind_shows_at_its_mask_and_nowhere_else(kind, end):
    area_mm2 = KINDS[kind].area_mm2[end]
    mask, changed = change(end, defect=kind, area_mm2=area_mm2, contrast=KINDS[kind].contrast[0])
    assert mask.sum() * 0.23**2 == pytest.approx(area_mm2, rel=0.05, abs=0.25)
    assert np.sqrt(np.mean(changed[mask] ** 2)) > 0.04
    distance_px = cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 3)
    assert not changed[distance_px > 6 + 0.6 * np.sqrt(mask.sum())].any()


@pytest.mark.parametrize(
    ("kind", "contrast", "expected"),
    [("insufficient_paint", 0.25, -0.25), ("efflorescence", 0.2, 0.2), ("orange_peel", 1.8, 0), ("lump", 0.3, 0)],
)
def test_mean_contrast_in_the_middle_of_soft_defects(kind, contrast, expected):
    mask, changed = change(4, defect=kind, area_mm2=400, contrast=contrast)
    middle = cv2.erode(mask.astype(np.uint8), np.ones((21, 21))) > 0
    assert changed[middle].mean() == pytest.approx(expected, abs=0.04)


@pytest.mark.parametrize("seed", range(4))
def test_defects_can_be_put_beside_an_edge_or_a_hole(seed):
    by_edge, by_hole = (render(SMALL, seed, defect="debris", place=place) for place in ("edge", "hole"))
    outline = by_edge.truth.corners_px.astype(np.float32)
    inside_px = [cv2.pointPolygonTest(outline, (x, y), True) for y, x in np.argwhere(by_edge.mask).tolist()]
    assert 0 <= min(inside_px) * 0.23 < 1.3
    from_holes_px = np.linalg.norm(np.argwhere(by_hole.mask)[:, None, ::-1] - by_hole.truth.holes_px, axis=2)
    assert 0 <= from_holes_px.min() * 0.23 - 2.25 < 1.3


@pytest.mark.parametrize("case", odd_cases_of(SMALL))
def test_each_odd_case_is_what_it_says(case):
    sample, good = render(SMALL, 5, defect=case, **PLAIN if "wrong" not in case else {}), render(SMALL, 5)
    pixels, truth, (rows, columns) = sample.image.pixels, sample.truth, np.nonzero(sample.mask)
    slate = (grey(sample.image) < 0.44).astype(np.uint8)
    holes = cv2.connectedComponents(1 - slate)[0] - 2
    face, good_face = (each.image.pixels[300:400, 220:290].astype(float) for each in (sample, good))
    colours = face.mean(axis=(0, 1)) / good_face.mean(axis=(0, 1))
    holds = {
        "band": lambda: np.ptp(columns) > 385,
        "streak": lambda: np.ptp(rows) > 600,
        "missing_hole": lambda: holes == 1,
        "extra_hole": lambda: holes == 3,
        "wrong_size": lambda: np.abs(np.subtract(truth.size_mm, (90, 140))).max() >= 5,
        "wrong_shade": lambda: abs(colours.mean() - 1) > 0.1,
        "wrong_colour": lambda: np.ptp(colours) > 0.1,
        "wrong_texture": lambda: abs(np.log(np.diff(face, axis=0).std() / np.diff(good_face, axis=0).std())) > 0.2,
        "empty_belt": lambda: not slate.any(),
        "cut_off": lambda: slate[[0, -1]].any() or slate[:, [0, -1]].any(),
        "touching": lambda: cv2.connectedComponents(slate)[0] == 2 and holes == 4,
        "black": lambda: pixels.mean() < 2,
        "saturated": lambda: pixels.min() == 255,
        "glare": lambda: np.median(pixels[sample.mask]) == 255,
    }
    assert holds[case]()


def test_what_cannot_be_shown_is_refused():
    with pytest.raises(AcquisitionError, match="wrong_colour"):
        render(SCENES["small-mono"], 0, defect="wrong_colour")
    with pytest.raises(AcquisitionError, match="has none"):
        render(replace(SMALL, product=replace(SMALL.product, holes_mm=())), 0, defect="debris", place="hole")
